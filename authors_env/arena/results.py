"""The figures that evaluations and tournaments return."""

from dataclasses import dataclass
from typing import Any

from authors_env.arena import counting
from authors_env.arena.statistics import Interval


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True)
class Habits:
    """How an agent played. Asks and claims are for one seat in one game; a rate is None where nothing was tried."""

    asks: float
    hit_rate: float | None
    asks_per_book: float | None
    certain_left_unasked: float | None  # at a miss
    known_miss_rate: float | None
    shown_books_lost_rate: float | None
    claims_right: float
    claims_void: float
    claims_lost: float

    @classmethod
    def of(cls, totals: Any, seats: int) -> "Habits":
        """From the counters summed over `seats` seats."""
        counts = [int(total) for total in totals]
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
        )


@dataclass(frozen=True)
class Result:
    """One agent at a table of another. `books` is its side's mean, and `truncated` counts the games cut off."""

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
    habits: dict[str, Habits] | None = None  # by role: "agent", "against" and "partner"


@dataclass(frozen=True)
class Comparison:
    """The win share of `agent` less that of `other`, on the same deals and against the same opponent."""

    agent: str
    other: str
    against: str
    games: int
    difference: float
    interval: Interval


@dataclass(frozen=True)
class Rating:
    """On the Elo scale. `behind` is the gap to the best agent, and `steps` a checkpoint's training steps."""

    agent: str
    rating: float
    interval: Interval
    behind: float
    behind_interval: Interval
    steps: int | None = None
    run: str | None = None
    habits: Habits | None = None
