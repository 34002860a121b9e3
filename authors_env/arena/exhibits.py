"""Tables and plots as plain data, which the terminal, Markdown and the report each draw in their own way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from authors_env.arena.results import Habits, Result
from authors_env.arena.statistics import Interval
from authors_env.rules import Rules

TERMINAL_WIDTH = 110
_COLUMN_NAME = 24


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


def points_span(interval: Interval) -> str:
    return f"{100 * interval[0]:+.1f} to {100 * interval[1]:+.1f}"


def luck_of(lead: Interval) -> str:
    """Whether a lead with this interval is more than chance, as the end of a sentence."""
    return f"which is {'within' if lead[0] <= 0 <= lead[1] else 'beyond'} the luck of the deals"


def short_names(names: Sequence[str]) -> list[str]:
    """For the heads of columns: paths without the folders and the file name that they all share."""
    paths = {name: name.replace(".safetensors", "").split("/") for name in names if "/" in name}
    for end in (0, -1):
        while paths and min(map(len, paths.values())) > 1 and len({parts[end] for parts in paths.values()}) == 1:
            if len(paths) == 1 and min(map(len, paths.values())) == 2:
                break
            for parts in paths.values():
                del parts[end]
    short = ["/".join(paths.get(name, [name])).replace("checkpoints/step-", "step-") for name in names]
    return [name if len(name) <= _COLUMN_NAME else f"…{name[1 - _COLUMN_NAME :]}" for name in short]


def square_table(
    title: str, names: Sequence[str], cells: Sequence[Sequence[str]], *, fit: int | None = None, **more: Any
) -> Table:
    """Agents by agents. Where the columns' names would not `fit` in so many letters, their numbers stand alone."""
    heads = [f"{number} {name}" for number, name in enumerate(short_names(names), 1)]
    if fit is not None and max(map(len, names)) + sum(max(len(head), len("100.0%")) + 2 for head in heads) > fit:
        heads = [str(number) for number in range(1, len(names) + 1)]
    rows = [[str(number), name, *row] for number, (name, row) in enumerate(zip(names, cells, strict=True), 1)]
    return Table(title, ["#", "agent", *heads], rows, 2, **more)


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
    note = (
        "Each deal is played with the agent in every seat. Parity is the win share of equals. "
        "Games that are cut off are scored as they stand."
    )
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
        columns += ["claims right", "void", "lost", "no chance", "ask left"]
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
            *(f"{count:,}" for count in (habits.no_chance_claims, habits.no_chance_claims_with_an_ask_left)),
        ]
        lines.append([*labels, *figures[: len(columns)]])
    note = (
        "Asks and claims are for one seat in one game. Left unasked: at a miss, how many asks were sure to hit. "
        "Known misses: asks that the seat could tell would miss. "
        "Shown, lost: of the books that it asked in, those that another side scored."
    )
    if claims:
        note += (
            " No chance: in all the games together, claims that the seat could tell were wrong. "
            "Ask left: those of them made while an ask could still hit."
        )
    return Table("How they play", [*header, *columns], lines, len(header), note)


def habits_by_role(results: Iterable[tuple[str, Result]], rules: Rules) -> Table:
    """`results` come each with the label of its match."""
    rows = [
        ([match, role.replace("against", "opponent")], habits)
        for match, result in results
        for role, habits in (result.habits or {}).items()
    ]
    return habits_table(["match", "role"], rows, claims=rules.teams)
