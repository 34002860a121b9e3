"""The one shape of every result, which is tables and a finding, with its writers for text, JSON and the page."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import is_dataclass
from importlib import resources
from pathlib import Path
from typing import Any, ClassVar

from authors_env.arena.charts import chart_of
from authors_env.arena.display import Plot, Table
from authors_env.errors import AuthorsError
from authors_env.rules import Rules
from authors_env.support.files import PathLike, user_path, write_atomically

FORMAT_VERSION = 2
PAGE, FIGURES = "report.html", "results.json"


def plain(figures: object) -> Any:
    """Figures as JSON would give them back: dicts in place of dataclasses and rules, and lists in place of tuples."""
    if isinstance(figures, Rules):
        return figures.to_dict(resolved=True)
    if is_dataclass(figures):
        figures = vars(figures)
    if isinstance(figures, dict):
        return {key: plain(value) for key, value in figures.items()}
    return [plain(value) for value in figures] if isinstance(figures, list | tuple) else figures


def settings_text(settings: Mapping[str, object]) -> str:
    """Settings in a line, like "numpy=2.1, torch=2.13"."""
    return ", ".join(f"{key}={value}" for key, value in settings.items())


class Report(ABC):
    """What a measurement found. It prints as text, and also gives JSON and a page.

    Attributes:
        notes: What a reader of the figures should know.
        report: The path of the report's page, if one was written.
    """

    kind: ClassVar[str]
    notes: list[str]
    report: Path | None = None

    @property
    @abstractmethod
    def heading(self) -> str:
        """The games that were played, in a line."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """The finding, in a sentence or two."""

    @abstractmethod
    def tables(self, *, full: bool = False) -> list[Table]:
        """The figures as tables; with `full`, also those that only the page has room for."""

    def plots(self) -> list[Plot]:
        """What the page draws."""
        return []

    @abstractmethod
    def _figures(self, *, full: bool) -> dict[str, object]:
        """What `to_dict` holds, before it is made plain."""

    def _footer(self) -> list[str]:
        """The lines of the page that say how to repeat the measurement."""
        return []

    def to_dict(self, *, full: bool = False) -> dict[str, Any]:
        """What `--json` prints; with `full`, what a report's results.json holds."""
        figures = self._figures(full=full)
        if full:
            figures = {"format": f"authors-{self.kind}", "version": FORMAT_VERSION, **figures, "finding": self.summary}
        if full or self.notes:
            figures["notes"] = self.notes
        return dict(plain(figures))

    def html(self) -> str:
        """The report as one page, with no scripts and nothing to fetch."""
        import jinja2

        environment = jinja2.Environment(
            autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        template = environment.from_string(resources.files(__package__).joinpath("report.html").read_text("utf-8"))
        charts = [chart_of(plot) for plot in self.plots() if plot.estimates]
        return template.render(report=self, charts=charts, tables=self.tables(full=True), footer=self._footer())

    def __str__(self) -> str:
        return "\n\n".join([self.heading, *map(str, self.tables()), self.summary, *self.notes])

    __repr__ = __str__


def refuse_to_replace(path: Path, *, overwrite: bool) -> None:
    """Raise if a file at `path` would be lost, so that this is known before any game is played."""
    if os.path.isdir(path) or (os.path.lexists(path) and not overwrite):
        raise AuthorsError(f"{path} already exists; choose another name, or pass --overwrite")


def unwritable(folder: Path, error: OSError) -> AuthorsError:
    """The error for a report's `folder` in which the system refused to write."""
    return AuthorsError(f"cannot write a report in {folder}: {error.strerror}")


def report_folder(path: PathLike, *more_files: str, overwrite: bool) -> Path:
    """Make the folder for a report, which will also hold `more_files`. An earlier report there needs `overwrite`."""
    if path == "":
        raise AuthorsError("--report needs the name of a folder")
    folder = user_path(path)
    for name in (PAGE, FIGURES, *more_files):
        refuse_to_replace(folder / name, overwrite=overwrite)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(folder, error) from None
    return folder


def save_report(report: Report, folder: Path, *, overwrite: bool) -> None:
    """Write the JSON and the page into `folder`, and give `report` the page's path."""
    figures = json.dumps(report.to_dict(full=True), indent=1, ensure_ascii=False, allow_nan=False)
    write_atomically(folder / FIGURES, f"{figures}\n", overwrite=overwrite)
    report.report = write_atomically(folder / PAGE, report.html(), overwrite=overwrite)
