"""A table as a file for a paper or a spreadsheet: Markdown, LaTeX or CSV. Names stay plain text in each."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from authors_env.arena.display import Table
from authors_env.errors import AuthorsError

_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    # After the end of a row, a bracket or a star would be read as its option.
    **{letter: f"{{{letter}}}" for letter in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}


def as_csv_text(name: str) -> str:
    """A name that a spreadsheet would take for a formula, a number or a date gets a leading apostrophe."""
    return name if not name or name[0].isalpha() or name.startswith(("/", "./", "../", "~", "_")) else f"'{name}"


def _escaped(table: Table, name: Callable[[str], str], figure: Callable[[str], str]) -> Table:
    rows = [[*map(name, row[: table.labels]), *map(figure, row[table.labels :])] for row in table.rows]
    return replace(table, header=list(map(name, table.header)), rows=rows)


def _markdown(table: Table) -> str:
    def name(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", text)

    return f"{_escaped(table, name, name).markdown()}\n"


def _latex(table: Table) -> str:
    def name(text: str) -> str:
        return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_LATEX)))

    def figure(text: str) -> str:
        return re.sub(r"[+-](?=\d)", r"$\g<0>$", name(text))

    table = _escaped(table, name, figure)
    header, *rows = (rf"{' & '.join(row)} \\" for row in [table.header, *table.rows])
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join([*lines, ""])


def _csv(table: Table) -> str:
    table = _escaped(table, as_csv_text, str)
    text = io.StringIO()
    csv.writer(text).writerows([table.header, *table.rows])
    return f"\N{BYTE ORDER MARK}{text.getvalue()}"


_WRITERS = {".md": _markdown, ".tex": _latex, ".csv": _csv}


def table_writer(path: Path) -> Callable[[Table], str]:
    """The function that gives a table the form which the suffix of `path` names."""
    if path.suffix.lower() not in _WRITERS:
        raise AuthorsError(f"{path}: the name of a table's file must end in {', '.join(_WRITERS)}")
    return _WRITERS[path.suffix.lower()]
