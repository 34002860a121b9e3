"""A report's folder: one self-contained page, the figures as JSON, and a CSV row for each game."""

import csv
import io
import json
import os
import secrets
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np

from authors_env.arena.matches import PARTNER, WHOLE_WIN, Round, Schedule
from authors_env.arena.outcome import Outcome
from authors_env.arena.page import page as drawn_page
from authors_env.errors import AuthorsError
from authors_env.support.files import PathLike, user_path, write_atomically

PAGE, FIGURES, GAMES = "report.html", "results.json", "games.csv"
_COLUMNS = ("deal", "seat", "agent", "against", "partner", "win_share", "books", "truncated", "actions")


def as_cell(name: str) -> str:
    """A name that a spreadsheet would take for a formula, a number or a date gets a leading apostrophe."""
    return name if name[:1].isalpha() or name.startswith(("/", "./", "../", "~", "_")) else f"'{name}"


def _settings(values: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items() if key != "name")


def page(outcome: Outcome, *, with_games: bool = True) -> str:
    """The HTML of an outcome's report."""
    footer = [
        f"Seed: {outcome.seed}" + (f"; batch size: {outcome.batch_size}" if outcome.batch_size else ""),
        f"Rules: {_settings(outcome.rules.to_dict(resolved=True))}",
        f"Versions: {_settings(outcome.versions)}",
        *(f"{agent['name']}: {_settings(agent)}" for agent in outcome.agents if len(agent) > 1),
        f"Beside this page, {FIGURES} holds these figures{f', and {GAMES} a row for each game' * with_games}.",
    ]
    return drawn_page(
        outcome.kind.capitalize(),
        outcome.heading,
        summary=outcome.summary,
        notes=outcome.notes,
        plots=outcome.plots(),
        tables=outcome.tables(full=True),
        footer=footer,
    )


class Report:
    """Games stream into a draft, which becomes the CSV only once the run has figures to go with it.

    If the disk fills, the draft gives up its room to the figures, and the games go on.
    """

    def __init__(
        self,
        folder: PathLike,
        schedule: Schedule,
        *,
        overwrite: bool,
        columns: Mapping[str, Sequence[object]] | None = None,
    ) -> None:
        self._columns, self._games_lost = columns or {}, ""
        self.folder, self._schedule, self._overwrite = user_path(folder), schedule, overwrite
        for path in (self.folder / name for name in (PAGE, FIGURES, GAMES)):
            if os.path.isdir(path) or (os.path.lexists(path) and not overwrite):
                raise AuthorsError(f"{path} already exists; choose another folder, or pass --overwrite")
        self._draft = self.folder / f".{secrets.token_hex(6)}.partial"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._file = self._draft.open("xb", buffering=0)
        except OSError as error:
            raise self._unwritable(error) from None
        self._round_start = 0, 0  # the last round's first deal, and its place in the file

    def _unwritable(self, error: OSError) -> AuthorsError:
        return AuthorsError(f"cannot write a report in {self.folder}: {error.strerror}")

    def __enter__(self) -> "Report":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._discard_draft()

    def _discard_draft(self) -> None:
        self._file.close()
        self._draft.unlink(missing_ok=True)

    def _rows(self, played: Round) -> Any:
        schedule, sides = self._schedule, self._schedule.rules.sides
        if not played.deals.start:
            yield [*_COLUMNS, *(f"books_{side}" for side in range(sides)), *self._columns]
        cells = np.array([as_cell(agent.name) for agent in schedule.agents], object)
        names = cells[np.array(schedule.matches)]
        if not schedule.partnered:
            names[:, PARTNER] = ""
        # By deal first, so that the file does not depend on the size of a round.
        deal, match, seat = np.indices((len(played.deals), len(names), schedule.seatings)).reshape(3, -1)
        game, seated = (match, deal, seat), names[match]
        if schedule.mixed_partners:
            teammates = schedule.lineups(played.deals)[game][schedule.roles[seat] == PARTNER].reshape(len(seat), -1)
            seated[:, PARTNER] = [as_cell(" + ".join(schedule.agents[one].name for one in team)) for team in teammates]
        columns = (
            *(played.deals.start + deal, seat, *seated.T, played.shares[game] / WHOLE_WIN),
            *(played.books[*game, seat % sides], played.truncated[game].astype(int), played.actions[game]),
            *played.books[game].T,
            *(np.array(by_match)[match] for by_match in self._columns.values()),
        )
        yield from zip(*(column.tolist() for column in columns), strict=True)

    def add_games(self, played: Round) -> None:
        if self._games_lost:
            return
        text = io.StringIO()
        csv.writer(text).writerows(self._rows(played))
        self._round_start = played.deals.start, self._file.tell()
        # Without a byte-order mark, Excel misreads accents.
        data = memoryview(text.getvalue().encode("utf-8" if played.deals.start else "utf-8-sig"))
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            self._games_lost = f"{self._unwritable(error)}, so {GAMES} is left out"
            self._discard_draft()
            with suppress(OSError):  # the log may be on the same disk
                print(f"authors-env: {self._games_lost}; the games go on.", file=sys.stderr)

    def finish(self, outcome: Outcome) -> Path:
        """Write the three files, and give `outcome` the page's path."""
        figures = json.dumps(outcome.to_dict(full=True), indent=1, ensure_ascii=False, allow_nan=False) + "\n"
        html = page(outcome, with_games=not self._games_lost)
        write_atomically(self.folder / FIGURES, figures, overwrite=self._overwrite)
        try:
            if self._games_lost:
                (self.folder / GAMES).unlink(missing_ok=True)  # an earlier report's would not match the figures
            else:
                if self._round_start[0] == outcome.deals:  # Ctrl-C came before this round was counted
                    self._file.truncate(self._round_start[1])
                self._file.close()
                self._draft.replace(self.folder / GAMES)
        except OSError as error:
            raise self._unwritable(error) from None
        outcome.report = write_atomically(self.folder / PAGE, html, overwrite=self._overwrite)
        if self._games_lost:
            raise AuthorsError(self._games_lost)
        return outcome.report
