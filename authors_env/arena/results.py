"""The figures that measurements return. Every interval is a 95% confidence interval."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from authors_env.agents.usage import Usage
from authors_env.arena import counting
from authors_env.arena.statistics import Interval


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True)
class Habits:
    """How an agent played. A rate is None where nothing was tried.

    Attributes:
        asks: By one seat in one game.
        hit_rate: The share of asks that got cards.
        asks_per_book: For each book that the seat completed in play or claimed rightly.
        certain_left_unasked: At a miss, the mean number of asks that were certain to hit.
        known_miss_rate: The share of asks that were certain to miss.
        shown_books_lost_rate: Of the books that the seat asked in, the share that another side scored.
        claims_right: By one seat in one game, as are `claims_void` and `claims_lost`.
        no_chance_claims: In all the games together, the claims that their maker could tell were wrong.
        no_chance_claims_with_an_ask_left: Those of them made while an ask of its own could still hit.
    """

    asks: float
    hit_rate: float | None
    asks_per_book: float | None
    certain_left_unasked: float | None
    known_miss_rate: float | None
    shown_books_lost_rate: float | None
    claims_right: float
    claims_void: float
    claims_lost: float
    no_chance_claims: int = 0
    no_chance_claims_with_an_ask_left: int = 0

    @classmethod
    def of(cls, counts: Sequence[int], seats: int) -> "Habits":
        """The habits behind these `counts`, which are summed over so many `seats` of so many games."""
        asks = counts[counting.ASKS]
        return cls(
            asks=asks / seats,
            hit_rate=_ratio(counts[counting.HITS], asks),
            asks_per_book=_ratio(asks, counts[counting.BOOKS]),
            certain_left_unasked=_ratio(counts[counting.UNASKED], counts[counting.MISSES]),
            known_miss_rate=_ratio(counts[counting.KNOWN_MISSES], asks),
            shown_books_lost_rate=_ratio(counts[counting.SHOWN_LOST], counts[counting.SHOWN]),
            claims_right=counts[counting.RIGHT] / seats,
            claims_void=counts[counting.VOID] / seats,
            claims_lost=counts[counting.LOST] / seats,
            no_chance_claims=counts[counting.NO_CHANCE],
            no_chance_claims_with_an_ask_left=counts[counting.NO_CHANCE_WITH_ASK],
        )


@dataclass(frozen=True)
class Result:
    """One agent at a table of another.

    Attributes:
        agent: The name of the agent that was measured.
        against: The name of its opponent.
        games: How many games were played.
        win_share: The mean over games of 1 for a sole win and 1/k for a tie of k sides.
        interval: The 95% interval of `win_share`.
        parity: The win share of an agent as good as its opponent.
        books: The mean for the agent's side.
        truncated: How many games were cut off. They are scored as they stood.
        deals: How many different deals were played. Each game has its own, which training seeds may share.
        win_share_by_seat: For each of the agent's seats in turn, or in Literature without a partner, its teams.
        books_by_seat: Likewise.
        partner: Its teammates' name, where they are other agents; several are joined by " + ".
        habits: With `explain`, by role: "agent", "against" and "partner".
        usage: For each language model at the table, by name: its replaced moves, requests and tokens.
    """

    agent: str
    against: str
    games: int
    win_share: float
    interval: Interval
    parity: float
    books: float
    truncated: int
    deals: int
    win_share_by_seat: tuple[float, ...]
    books_by_seat: tuple[float, ...]
    partner: str | None = None
    habits: dict[str, Habits] | None = None
    usage: dict[str, Usage] = field(default_factory=dict)


@dataclass(frozen=True)
class PanelResult(Result):
    """A match of the gauntlet. `trained_against` says that the checkpoint, or its teacher, met this opponent."""

    trained_against: bool = False


@dataclass(frozen=True)
class Share:
    """A mean win share over several matches, with its 95% interval."""

    win_share: float
    interval: Interval


@dataclass(frozen=True)
class Gap:
    """How much more a team wins when its players are all one agent.

    Attributes:
        self_play: The win share beside copies of oneself.
        cross_play: The win share beside other agents.
        difference: The first less the second.
        interval: Of the difference. Those of the single agents hold all together at 95%.
    """

    self_play: Share
    cross_play: Share
    difference: float
    interval: Interval


@dataclass(frozen=True)
class Comparison:
    """The win share of `agent` less that of `other`, each over so many `games` against the same opponent.

    The intervals of all the comparisons in one evaluation hold together at 95%.
    """

    agent: str
    other: str
    against: str
    games: int
    difference: float
    interval: Interval


@dataclass(frozen=True)
class Rating:
    """One agent's strength in a tournament.

    Attributes:
        rating: On the Elo scale, where 400 points more mean ten times the odds of winning.
        interval: The 95% interval of `rating`.
        behind: How far it is below the highest rating.
        behind_interval: The interval of `behind`, which allows for all the pairs of agents.
        steps: A checkpoint's training steps.
        run: The folder of a checkpoint's run.
        habits: With `explain`, over all the seats that it had.
    """

    agent: str
    rating: float
    interval: Interval
    behind: float
    behind_interval: Interval
    steps: int | None = None
    run: str | None = None
    habits: Habits | None = None


@dataclass(frozen=True)
class SeedResults:
    """One agent of a gauntlet: its `results` against each opponent, and their `mean`, with intervals over the deals."""

    agent: str
    results: list[PanelResult]
    mean: Share


@dataclass(frozen=True)
class MethodResults:
    """The training seeds of one method in a gauntlet, or an agent that stands alone.

    Attributes:
        name: What tables call it.
        agents: The names of its seeds.
        results: The mean over the seeds against each opponent. Intervals cover both the seeds and the deals.
        mean: Over the opponents.
        worst: The result with the lowest win share. Its interval allows for its having been picked as the lowest.
    """

    name: str
    agents: list[str]
    results: list[PanelResult]
    mean: Share
    worst: PanelResult
