"""The tables that several kinds of report share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from authors_env.agents.usage import Usage
from authors_env.arena.display import Table, percent, percent_span
from authors_env.arena.results import Habits, Result
from authors_env.rules import Rules

_TERMINAL_WIDTH = 110
_LONGEST_HEAD = 24


def short_names(names: Sequence[str]) -> list[str]:
    """Names for the heads of columns: paths lose the folders and the file name that they all share."""
    paths = {name: name.replace(".safetensors", "").replace("\\", "/").split("/") for name in names}
    paths = {name: parts for name, parts in paths.items() if len(parts) > 1}
    fewest_parts = 2 if len(paths) == 1 else 1
    for end in (0, -1):
        while len({parts[end] for parts in paths.values()}) == 1 and min(map(len, paths.values())) > fewest_parts:
            for parts in paths.values():
                del parts[end]
    short = ["/".join(paths.get(name, [name])).replace("checkpoints/step-", "step-") for name in names]
    return [name if len(name) <= _LONGEST_HEAD else f"…{name[1 - _LONGEST_HEAD :]}" for name in short]


def square_table(title: str, names: Sequence[str], shares: Sequence[Sequence[float | None]], *, full: bool) -> Table:
    """The win `shares` of agents by agents. Unless `full`, columns too wide for a terminal are headed by numbers."""
    heads = [f"{number} {name}" for number, name in enumerate(short_names(names), 1)]
    width = max(map(len, names)) + sum(max(len(head), len("100.0%")) + 2 for head in heads)
    if not full and width > _TERMINAL_WIDTH:
        heads = [str(number) for number in range(1, len(names) + 1)]
    rows = [[f"{row + 1} {name}", *map(percent, shares[row])] for row, name in enumerate(names)]
    return Table(title, ["agent", *heads], rows)


def with_usage(table: Table, usage: Sequence[Mapping[str, Usage]]) -> Table:
    """If a language model played, adds its replaced moves and its tokens after the table's first two figures.

    `usage` has the models of each row.
    """
    if not any(usage):
        return table
    place = table.labels + 2
    rows = []
    for row, models in zip(table.rows, usage, strict=True):
        replaced = " / ".join(percent(used.replaced_share) for used in models.values())
        tokens = " / ".join(f"{used.tokens:,}" for used in models.values())
        rows.append([*row[:place], replaced, tokens, *row[place:]])
    note = (
        "Replaced is the share of a language model's moves for which it gave no legal reply, so that a random one "
        "was played. Where a row has several models, the agent's figures come first."
    )
    header = [*table.header[:place], "replaced", "tokens", *table.header[place:]]
    return replace(table, header=header, rows=rows, note=f"{table.note} {note}".strip())


def results_table(title: str, results: Sequence[Result], other: str = "against") -> Table:
    """A row for each result. `other` is the attribute that names it beside its agent: "against" or "partner"."""
    rows = []
    for result in results:
        shares = [percent(result.win_share), percent_span(result.interval), percent(result.parity)]
        counts = [f"{result.games:,}", f"{result.books:.2f}", f"{result.truncated:,}"]
        rows.append([result.agent, getattr(result, other), *shares, *counts])
    header = ["agent", other, "win share", "95% interval", "parity", "games", "books", "cut off"]
    note = "Parity is the win share of equal players. Games that are cut off are scored as they stand."
    return with_usage(Table(title, header, rows, 2, note), [result.usage for result in results])


def seat_table(results: Sequence[Result], rules: Rules) -> Table:
    """Each result's books and win share in each of the agent's places at the table."""
    place = "team" if rules.teams and not results[0].partner else "seat"
    rows = []
    for result in results:
        by_seat = zip(result.books_by_seat, result.win_share_by_seat, strict=True)
        rows.append([result.agent, result.against, *(f"{books:.2f} ({percent(share)})" for books, share in by_seat)])
    header = ["agent", "against", *(f"{place} {seat}" for seat in range(len(results[0].books_by_seat)))]
    return Table(f"Books (and win share) by {place}", header, rows, 2)


def habits_table(header: Sequence[str], rows: Iterable[tuple[Sequence[str], Habits]], *, claims: bool) -> Table:
    """How agents play. Each of the `rows` has its names, under `header`, and its habits; `claims` adds Literature's."""
    columns = ["asks", "hit rate", "asks a book", "left unasked", "known misses", "shown, lost"]
    note = (
        "Asks are for one seat in one game. Left unasked: at a miss, how many other asks were sure to hit. "
        "Known misses: asks that the seat could tell would miss. "
        "Shown, lost: of the books that it asked in, those that another side scored."
    )
    if claims:
        columns += ["claims right", "void", "lost", "no chance", "ask left"]
        note += (
            " Claims are for one seat in one game. No chance: in all the games together, claims that the seat could "
            "tell were wrong. Ask left: those of them made while an ask could still hit."
        )
    lines = []
    for names, habits in rows:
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
        lines.append([*names, *figures[: len(columns)]])
    return Table("How they play", [*header, *columns], lines, len(header), note)


def explanation_tables(results: Sequence[Result], rules: Rules) -> list[Table]:
    """What `explain` adds for these results: the habits of each role, and the figures by seat."""
    rows = [
        ([f"{result.agent} v {result.against}", role.replace("against", "opponent")], habits)
        for result in results
        for role, habits in (result.habits or {}).items()
    ]
    return [habits_table(["match", "seat of"], rows, claims=rules.teams), seat_table(results, rules)] if rows else []
