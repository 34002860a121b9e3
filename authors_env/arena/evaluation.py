"""Measures agents against others."""

from collections.abc import Iterator
from typing import Any

from authors_env.arena.dealing import Dealer, pairing
from authors_env.arena.defaults import EVALUATION_GAMES
from authors_env.arena.display import Plot, Table, in_points, percent, percent_span, points, points_span
from authors_env.arena.entrants import MAX_AGENTS, Entrants, split_options, table_rules
from authors_env.arena.findings import by_side, lead_in_win_share, side_of
from authors_env.arena.matches import Match
from authors_env.arena.outcome import Outcome
from authors_env.arena.result_tables import explanation_tables, results_table
from authors_env.arena.results import Comparison, Result
from authors_env.arena.running import Arena
from authors_env.arena.scoreboard import Scoreboard
from authors_env.arena.statistics import Interval
from authors_env.errors import AuthorsError
from authors_env.rules import OPTIONS, Rules
from authors_env.support.files import PathLike

MAX_MATCHES = 2000
_PARITY = {1: "above parity against {}", 0: "within chance of parity against {}", -1: "below parity against {}"}


class Evaluation(Outcome):
    """What `evaluate` found. It prints as a table, and can be indexed for its results.

    Attributes:
        results: One for each agent and opponent.
        comparisons: With `compare`, the differences between the agents.
        best: The name of the agent that beats every other by more than chance, or None.
    """

    kind = "evaluation"
    results: list[Result]

    def __init__(self, board: Scoreboard, opponents: int, measured: int) -> None:
        super().__init__(board)
        self.results = [board.result(match) for match in range(len(board.schedule.matches))]
        by_agent = [range(first, first + opponents) for first in range(0, len(self), opponents)]
        pairs = [
            pair
            for ours in by_agent[:measured]
            for others in by_agent[measured:]
            for pair in zip(ours, others, strict=True)
        ]
        self.comparisons = []
        for ours, other in pairs:
            names = self[ours].agent, self[other].agent, self[ours].against
            self.comparisons.append(Comparison(*names, self.games, *board.difference([[ours]], [[other]], len(pairs))))
        self.best: str | None = None
        if len(by_agent) > 1:
            contenders = [(self[matches[0]].agent, [matches]) for matches in by_agent]
            self.best, self._finding = lead_in_win_share(board, contenders)
        else:
            self._finding = self._against_parity(board)
        self._ranked = [
            result
            for matches in sorted(by_agent, key=board.win_share, reverse=True)
            for result in sorted((self[match] for match in matches), key=lambda result: -result.win_share)
        ]
        if partners := [partner.name for partner in board.schedule.matches[0].partners]:
            mixed = f"for each game, each other seat of its team is drawn from: {', '.join(partners)}"
            team = mixed if len(partners) > 1 else f"{partners[0]} the others of its team"
            self.notes.append(f"The agent has one seat, and {team}.")

    def _against_parity(self, board: Scoreboard) -> str:
        first, sides = self[0], []
        for match, result in enumerate(self):
            sides.append((result.against, side_of(board.share([[match]], len(self)).interval, result.parity)))
        verdict, parity = by_side(sides, _PARITY), percent(first.parity)
        if len(self) > 1:
            return f"{first.agent} is {verdict}. Parity is {parity}."
        share = f"{percent(first.win_share)} ({percent_span(first.interval)})"
        return f"{first.agent} wins {share}, which is {verdict}. Parity is {parity}."

    def __getitem__(self, index: int) -> Result:
        return self.results[index]

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def _only(self) -> Result:
        if len(self) > 1:
            raise AuthorsError(f"this evaluation has {len(self)} results; pick one from its .results")
        return self[0]

    @property
    def win_share(self) -> float:
        """The win share, where there is only one result."""
        return self._only().win_share

    @property
    def interval(self) -> Interval:
        """The 95% interval of `win_share`."""
        return self._only().interval

    @property
    def summary(self) -> str:
        """The finding, in a sentence or two."""
        return self._finding

    def _figures(self, *, full: bool) -> dict[str, object]:
        figures = super()._figures(full=full)
        if full or self.comparisons:
            figures |= {"comparisons": self.comparisons, "best": self.best}
        return figures

    def tables(self, *, full: bool = False) -> list[Table]:
        """The results and their differences. With `full`, the highest come first."""
        results = self._ranked if full else self.results
        tables = [results_table("Results", results)]
        if self.comparisons:
            rows = [
                [pair.agent, pair.other, pair.against, points(pair.difference), points_span(pair.interval)]
                for pair in self.comparisons
            ]
            header = ["agent", "compared with", "against", "points", "95% interval"]
            note = "Where there are several differences, their intervals are widened for their number."
            tables.append(Table("Difference in win share", header, rows, 3, note))
        return [*tables, *explanation_tables(results, self.rules)]

    def plots(self) -> list[Plot]:
        """The win shares, and their differences."""
        shares = [in_points(f"{each.agent} v {each.against}", each.win_share, each.interval) for each in self._ranked]
        gaps = [
            in_points(f"{pair.agent} − {pair.other}, v {pair.against}", pair.difference, pair.interval)
            for pair in self.comparisons
        ]
        return [
            Plot("Win share", "win share, %", shares, ("parity", 100 * self[0].parity)),
            Plot("Difference", "points of win share", gaps, ("no difference", 0)),
        ]


def evaluate(
    agent: Any,
    against: Any = "closer",
    game: str | Rules | None = None,
    games: int = EVALUATION_GAMES,
    seed: int | None = 0,
    *,
    compare: Any = None,
    partner: Any = None,
    sample: bool | None = None,
    trust_pickle: bool = False,
    trust_code: bool = False,
    explain: bool = False,
    report: PathLike | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    batch_size: int | None = None,
    threads: int | None = None,
    **options: Any,
) -> Evaluation:
    """Play `agent` at a table of each of `against`. Each game has a new deal, and moves the agent on by a seat.

    Args:
        agent: Anything that `make_agent` takes. Here and below, a list or a glob stands for several.
        against: Fills the other sides. Each one is a match.
        game: A preset or `Rules`. Without it, checkpoints bring their own rules, which must agree.
        games: For each match, rounded up so that the agent has each seat equally often.
        seed: Fixes the deals and the agents' random choices. None draws one.
        compare: Plays the same matches on the same deals, for a paired difference.
        partner: In Literature, the agent's teammates. Of several, one is drawn for each seat and game.
        sample: Whether networks draw their moves or play their best. By default each plays as its file says.
        trust_pickle: Allows `.zip` saves, which can run any code.
        trust_code: Allows checkpoints that name the code of their network.
        explain: Also counts how each agent plays, as `Result.habits`.
        report: A folder for report.html, results.json and games.csv.
        overwrite: Replaces an earlier report there.
        progress: False hides the progress on standard error.
        batch_size: How many games are played side by side.
        threads: For the games; by default every core.
        **options: Those of `Rules`, and `agent`'s own, such as `name`, `observation` and `history_length`.

    Returns:
        The results. After Ctrl-C they are those of the games finished, and `interrupted` is true.

    Raises:
        AuthorsError: For a wrong argument, an agent that fails or a report that cannot be written.
            If any games were finished, its `outcome` has their results.
    """
    arena = Arena(
        games, seed, sample, trust_pickle, trust_code, explain, report, overwrite, progress, batch_size, threads
    )
    entrants = [Entrants(agents) for agents in (agent, compare, against, partner)]
    notes = [note for each in entrants for note in each.notes]
    measured, compared, opponents, partners = (each.specs for each in entrants)
    candidate_specs, other_specs = [*measured, *compared], [*opponents, *partners]
    if not measured or not opponents:
        raise AuthorsError("against names no opponent" if measured else "no agent is named")
    if len(candidate_specs) * len(opponents) > MAX_MATCHES or len(partners) > MAX_AGENTS:
        raise AuthorsError(f"an evaluation takes at most {MAX_MATCHES:,} matches and {MAX_AGENTS} partners")
    agent_options, rules_options = split_options(options, OPTIONS)
    rules = table_rules([*candidate_specs, *other_specs], game, rules_options)
    if partners and not rules.teams:
        raise AuthorsError(f"a partner needs a game with teams, like literature; {rules.game} has none")

    candidates = [arena.agent(spec, rules, 0, **agent_options) for spec in measured]
    candidates += [arena.agent(spec, rules, 0) for spec in compared]
    others = [arena.agent(spec, rules, place) for place, spec in enumerate(other_specs, 1)]
    paired = False
    if compared:
        paired, pairing_notes = pairing(candidate_specs, candidates, other_specs, others)
        notes += pairing_notes

    dealer, matches = Dealer(len(opponents)), list[Match]()
    for candidate in candidates:
        if paired and matches:
            # The same deals again, at a table that is built anew.
            dealer = Dealer(len(opponents))
            for place, spec in enumerate(other_specs):
                if others[place].runs_user_code:
                    others[place] = arena.agent(spec, rules, place + 1)
        teammates = others[len(opponents) :]
        matches += [dealer.match(candidate, [others[place]], teammates, place) for place in range(len(opponents))]
    schedule = arena.schedule(rules, matches)
    return arena.run(schedule, lambda board: Evaluation(board, len(opponents), len(measured)), notes)
