"""Tables and plots as plain data, and figures as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from authors_env.arena.statistics import Interval
from authors_env.rules import Rules


@dataclass(frozen=True)
class Table:
    """Rows of text under a header. It prints with its columns aligned.

    Attributes:
        labels: How many of the first columns name the row. The others hold figures.
        note: Explains the columns, on a report's page.
        shades: For each figure, from -1 to 1. They make the table a heat map on the page.
        over: On the page, says what the columns of figures stand for.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    note: str = ""
    shades: Sequence[Sequence[float]] | None = None
    over: str = ""

    def __str__(self) -> str:
        rows = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [self.title]
        for row in rows:
            names = map(str.ljust, row[: self.labels], widths)
            figures = map(str.rjust, row[self.labels :], widths[self.labels :])
            lines.append("  ".join(["", *names, *figures]).rstrip())
        return "\n".join(lines)

    def markdown(self) -> str:
        """The table in Markdown. Its cells are taken to be Markdown already."""
        alignment = ["---" if column < self.labels else "--:" for column in range(len(self.header))]
        return "\n".join(f"| {' | '.join(row)} |" for row in [self.header, alignment, *self.rows])


class Estimate(NamedTuple):
    """One mark of a plot. `position` is its place along a curve."""

    label: str
    value: float
    interval: Interval | None
    position: float = 0


@dataclass(frozen=True)
class Plot:
    """Estimates with their intervals, one to a row.

    Attributes:
        axis: What the values measure.
        reference: The name and the value of a dashed line.
        along: Names the estimates' positions, and makes the plot one of curves, with one for each label.
    """

    title: str
    axis: str
    estimates: Sequence[Estimate]
    reference: tuple[str, float] | None = None
    along: str | None = None


def in_points(label: str, share: float, interval: Interval | None, position: float = 0) -> Estimate:
    """A win share, or a difference of two, as a mark in points of percent."""
    return Estimate(label, 100 * share, interval and (100 * interval[0], 100 * interval[1]), position)


def percent(share: float | None) -> str:
    """A share as a percentage, which is never rounded to all or nothing unless it is so."""
    if share is None:
        return "-"
    text = f"{share:.1%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text) if 0 < share < 1 else text


def percent_span(interval: Interval | None) -> str:
    """The interval of a share, like "22.1% to 27.9%"."""
    return f"{interval[0]:.1%} to {interval[1]:.1%}" if interval else "-"


def points(difference: float | None) -> str:
    """A difference of shares in points of percent, with its sign."""
    return "-" if difference is None else f"{100 * difference:+z.1f}"


def points_span(interval: Interval | None) -> str:
    """The interval of a difference, like "-1.2 to +4.0"."""
    return " to ".join(map(points, interval)) if interval else "-"


def rules_text(rules: Rules) -> str:
    """The preset, the number of players and any other option that was set."""
    options = [f"{key}={value}" for key, value in rules.overrides.items() if key != "players"]
    return ", ".join([rules.game, f"{rules.players} players", *options])
