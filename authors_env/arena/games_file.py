"""A report's games.csv, which has a row for each game and is written as they finish."""

import csv
import io
import secrets
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from authors_env.arena.matches import AGAINST, PARTNER, Schedule
from authors_env.arena.playing import WHOLE_WIN, Round
from authors_env.arena.report import unwritable
from authors_env.arena.table_files import as_csv_text

GAMES = "games.csv"
_COLUMNS = ("deal", "seat", "agent", "against", "partner", "win_share", "books", "truncated", "actions")


class GamesFile:
    """Games stream into a draft, which becomes the file only once the run has figures to go with it.

    If the disk fills, the draft gives up its room to the figures, the games go on, and `lost` says why.

    Args:
        folder: The report's.
        schedule: The matches whose games will be added.
        columns: Further columns by name, each with a value for each match.
    """

    def __init__(self, folder: Path, schedule: Schedule, columns: Mapping[str, Sequence[object]]) -> None:
        self._folder, self._schedule, self._columns = folder, schedule, columns
        self.lost = ""
        self._draft = folder / f".{secrets.token_hex(6)}.partial"
        self._last_round = 0, 0  # its first game, and its place in the file
        try:
            self._file = self._draft.open("xb", buffering=0)
        except OSError as error:
            raise unwritable(folder, error) from None

    def close(self) -> None:
        """Delete the draft, unless it was finished."""
        self._file.close()
        self._draft.unlink(missing_ok=True)

    def _rows(self, played: Round) -> Iterator[Sequence[object]]:
        schedule, sides = self._schedule, self._schedule.rules.sides
        if not played.games.start:
            yield [*_COLUMNS, *(f"books_{side}" for side in range(sides)), *self._columns]

        def drawn(lineup: np.ndarray, seat: int, role: int) -> str:
            return " + ".join(schedule.agents[place].name for place in lineup[schedule.roles[seat] == role])

        deals = schedule.deal_numbers(played.games).tolist()
        shares, books = (played.shares / WHOLE_WIN).tolist(), played.books.tolist()
        truncated, actions = played.truncated.astype(int).tolist(), played.actions.tolist()
        # By game first, so that the file does not depend on the size of a round.
        for game in range(len(played.games)):
            seat = game % schedule.seatings
            for number, match in enumerate(schedule.matches):
                against, partner = match.against, match.partner
                if len(match.opponents) > 1:
                    against += f": {drawn(played.lineups[number, game], seat, AGAINST)}"
                if len(match.partners) > 1:
                    partner = drawn(played.lineups[number, game], seat, PARTNER)
                names = map(as_csv_text, (match.agent.name, against, partner or ""))
                by_side = books[number][game]
                figures = shares[number][game], by_side[seat % sides], truncated[number][game], actions[number][game]
                more = (values[number] for values in self._columns.values())
                yield [deals[number][game], seat, *names, *figures, *by_side, *more]

    def add(self, played: Round) -> None:
        """Write the games of one more round."""
        if self.lost:
            return
        text = io.StringIO()
        csv.writer(text).writerows(self._rows(played))
        self._last_round = played.games.start, self._file.tell()
        # Without a byte-order mark, Excel misreads accents.
        data = memoryview(text.getvalue().encode("utf-8" if played.games.start else "utf-8-sig"))
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            self.lost = f"{unwritable(self._folder, error)}, so {GAMES} is left out"
            self.close()
            with suppress(OSError):  # the log may be on the same disk
                print(f"authors-env: {self.lost}; the games go on.", file=sys.stderr)

    def finish(self, games: int) -> None:
        """Give the file its name, with the first `games` of each match in it."""
        first_game, place = self._last_round
        try:
            if self.lost:
                (self._folder / GAMES).unlink(missing_ok=True)  # an earlier report's would not match the figures
                return
            if first_game == games:  # Ctrl-C came before the last round was counted
                self._file.truncate(place)
            self._file.close()
            self._draft.replace(self._folder / GAMES)
        except OSError as error:
            raise unwritable(self._folder, error) from None
