"""Tables and plots as plain data, which the terminal, Markdown and the report each draw in their own way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from authors_env.arena.results import Habits, Result
from authors_env.arena.statistics import Interval
from authors_env.rules import Rules


@dataclass(frozen=True)
class Table:
    """The first `labels` columns hold names, and the rest figures. `shades`, from -1 to 1, colour the figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    note: str = ""
    shades: Sequence[Sequence[float]] | None = None
    over: str = ""  # in a report, says what the columns of figures stand for

    def _padded(self) -> list[list[str]]:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return [
            [(cell.ljust if at < self.labels else cell.rjust)(widths[at]) for at, cell in enumerate(line)]
            for line in lines
        ]

    def __str__(self) -> str:
        return "\n".join([self.title, *("  " + "  ".join(line).rstrip() for line in self._padded())])

    def markdown(self) -> str:
        rule = ["---" if at < self.labels else "--:" for at in range(len(self.header))]
        return "\n".join(f"| {' | '.join(line)} |" for line in [self.header, rule, *self.rows])


class Estimate(NamedTuple):
    label: str
    value: float
    interval: Interval | None
    position: float = 0  # along a curve


@dataclass(frozen=True)
class Plot:
    """Estimates with their intervals: one to a row, or with `along` as curves, one for each label."""

    title: str
    axis: str
    estimates: Sequence[Estimate]
    reference: tuple[str, float] | None = None  # a dashed line, and its name
    along: str | None = None


def percent(share: float | None) -> str:
    """Never rounded to all or nothing unless it is so."""
    if share is None:
        return "-"
    text = f"{share:.1%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text) if 0 < share < 1 else text


def percent_span(interval: Interval) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def in_points(label: str, share: float, interval: Interval) -> Estimate:
    return Estimate(label, 100 * share, (100 * interval[0], 100 * interval[1]))


def results_table(results: Sequence[Result], title: str = "Results") -> Table:
    rows = [
        [
            *(one.agent, one.against, f"{one.games:,}", percent(one.win_share), percent_span(one.interval)),
            *(percent(one.parity), f"{one.books:.2f}", f"{one.truncated:,}"),
        ]
        for one in results
    ]
    header = ["agent", "against", "games", "win share", "95% interval", "parity", "books", "cut off"]
    note = "Each deal is played with the agent in every seat. Games that are cut off are scored as they stand."
    return Table(title, header, rows, 2, note)


def seat_table(results: Sequence[Result], rules: Rules) -> Table:
    place = "team" if rules.teams and not results[0].partner else "seat"
    rows = []
    for one in results:
        figures = zip(one.books_by_seat, one.win_share_by_seat, strict=True)
        rows.append([one.agent, one.against, *(f"{books:.2f} ({percent(share)})" for books, share in figures)])
    header = ["agent", "against", *(f"{place} {seat}" for seat in range(len(rows[0]) - 2))]
    return Table(f"Books (and win share) by {place}", header, rows, 2)


def habits_table(header: Sequence[str], rows: Iterable[tuple[Sequence[str], Habits]], *, claims: bool) -> Table:
    columns = ["asks", "hit rate", "asks a book", "left unasked", "known misses", "shown, lost"]
    if claims:
        columns += ["claims right", "void", "lost"]
    lines = []
    for labels, habits in rows:
        figures = [
            f"{habits.asks:.1f}",
            percent(habits.hit_rate),
            "-" if habits.asks_per_book is None else f"{habits.asks_per_book:.1f}",
            "-" if habits.certain_left_unasked is None else f"{habits.certain_left_unasked:.2f}",
            percent(habits.known_miss_rate),
            percent(habits.shown_books_lost_rate),
            *(f"{count:.2f}" for count in (habits.claims_right, habits.claims_void, habits.claims_lost)),
        ]
        lines.append([*labels, *figures[: len(columns)]])
    note = (
        "Asks and claims are for one seat in one game. Left unasked: at a miss, how many asks were sure to hit. "
        "Known misses: asks that the seat could tell would miss. "
        "Shown, lost: of the books that it asked in, those that another side scored."
    )
    return Table("How they play", [*header, *columns], lines, len(header), note)
