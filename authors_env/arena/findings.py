"""The sentences that open a report. None names a leader or a gap unless a test supports it."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from authors_env.arena.display import points_span
from authors_env.arena.scoreboard import Scoreboard, Seeds
from authors_env.arena.statistics import Interval

_MOST_NAMES = 4


class Lead(NamedTuple):
    """The agent that beats every other by more than chance, if there is one, and a sentence that says so."""

    best: str | None
    sentence: str


def listing(names: Sequence[str]) -> str:
    """Names as part of a sentence, like "a, b and c". A long list is cut short."""
    if len(names) > _MOST_NAMES:
        names = [*names[: _MOST_NAMES - 1], f"{len(names) - _MOST_NAMES + 1} others"]
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else names[0]


def side_of(interval: Interval, value: float = 0) -> int:
    """1 if the whole `interval` lies above `value`, -1 if it lies below, and otherwise 0."""
    return (interval[0] > value) - (interval[1] < value)


def lead_of(names: Sequence[str], gaps: Sequence[Interval], first_gap: str, where: str = "") -> Lead:
    """Whether the first of `names` leads all the rest.

    Args:
        names: The agents, from the highest figure down.
        gaps: The interval of the first one's lead over each other. They must allow for every pair compared.
        first_gap: Its lead over the second, in words.
        where: Says in what it leads, like " in mixed teams".
    """
    level = [name for name, gap in zip(names[1:], gaps, strict=True) if side_of(gap) <= 0]
    if level:
        return Lead(None, f"No agent is shown to lead{where}: {listing([names[0], *level])} cannot be told apart.")
    return Lead(names[0], f"{names[0]} does best{where}, and leads {names[1]} by {first_gap}.")


def lead_in_win_share(board: Scoreboard, contenders: Sequence[tuple[str, Seeds]], where: str = "") -> Lead:
    """`lead_of` for `contenders`, each a name with its matches on the `board`; `where` is as there."""
    names, ranked = zip(*sorted(contenders, key=lambda pair: -board.share(pair[1]).win_share), strict=True)
    gaps = [board.difference(ranked[0], other, math.comb(len(ranked), 2)) for other in ranked[1:]]
    difference, interval = gaps[0]
    first_gap = f"{100 * difference:.1f} points of win share ({points_span(interval)})"
    return lead_of(names, [interval for _, interval in gaps], first_gap, where)


def by_side(sides: Sequence[tuple[str, int]], phrases: Mapping[int, str]) -> str:
    """Sorts names by their `side_of`, and joins the `phrases` of those sides, each with its names in place of {}."""
    parts = []
    for side, phrase in phrases.items():
        if names := [name for name, found in sides if found == side]:
            parts.append(phrase.format(listing(names)))
    return "; ".join(parts)
