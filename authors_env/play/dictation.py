"""A transcript typed line by line during a game, with advice whenever the seat is on turn."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from authors_env.errors import AuthorsError
from authors_env.play.real_table import Advice
from authors_env.support.files import user_path, write_atomically
from authors_env.transcripts.lines import Incomplete, TranscriptError
from authors_env.transcripts.reading import Reader
from authors_env.view import View

HELP = """\
Type what you see, a line at a time. Seats are numbered from 0 in the order of play, or named.
  game authors players=4        first; then, if you like:  names Ann Bob Cy Dee
  seat 2                        your own seat
  hand 2C 5D JH ...             the cards dealt to you
  0 ask 1 JC yes                or no; by rank:  0 ask 1 J yes 2  (how many)
  0 book J                      after the deal, hit or draw that made it
  draw 7H                       what you drew
  0 claim low-C 0 0 2 4 4 2 yes     or no, and the true holders;  0 pass 2
undo takes a line back, show repeats the advice, save FILE keeps the transcript, and quit or Ctrl-D leaves."""


class Dictation:
    """Takes a transcript from standard input, one line at a time.

    Args:
        lines: The lines that there are already.
        advise: Gives the advice for the transcript so far.
        path: Where the transcript is written after every change, if anywhere.
        overwrite: Whether a file that is already at `path` may be replaced.
    """

    def __init__(
        self, lines: list[str], advise: Callable[[Reader], Advice], path: Path | None, *, overwrite: bool = False
    ) -> None:
        self._reader, self._advise, self._path = Reader(lines), advise, path
        self._own_files = {path.absolute()} if path and overwrite else set()
        with suppress(Incomplete):
            self._reader.check()

    def run(self) -> None:
        """Read lines until the person quits."""
        print(HELP)
        self._report()
        with suppress(EOFError):
            while (typed := self._read_line()).lower() != "quit":
                try:
                    self._obey(typed)
                except AuthorsError as error:
                    print(f"Refused: {error}")
        print()
        if self._path and self._path.absolute() in self._own_files:
            print(f"The transcript is in {self._path}.")

    def _read_line(self) -> str:
        turn = ""
        with suppress(TranscriptError):
            view = View.from_reader(self._reader)
            turn = "" if view.over else f" {self._reader.vocabulary.who(view.turn)} to move"
        return input(f"[{len(self._reader.lines) + 1}]{turn}> ").removeprefix("\ufeff").strip()

    def _obey(self, typed: str) -> None:
        word, _, rest = typed.partition(" ")
        if word.lower() == "save":
            if not (rest.strip() or self._path):
                raise AuthorsError("say where, like 'save friday.txt'")
            self._save(user_path(rest.strip()) if rest.strip() else self._path)
            print(f"Saved in {self._path}, as is each line from now on.")
        elif typed.lower() in ("help", "?"):
            print(HELP)
        elif typed.lower() == "show":
            self._report(always=True)
        elif typed:
            if typed.lower() == "undo":
                self._undo()
            else:
                self._add(typed)
            try:
                self._save(self._path)
            except AuthorsError as error:
                print(f"Not saved: {error}", file=sys.stderr)
            self._report()

    def _undo(self) -> None:
        if not self._reader.lines:
            raise AuthorsError("there is no line to take back")
        *kept, last = self._reader.lines
        self._reader = Reader(kept)
        print(f"Took back line {len(kept) + 1}: {last}")

    def _add(self, typed: str) -> None:
        kept = self._reader.lines.copy()
        try:
            self._reader.add(typed)
            with suppress(Incomplete):
                self._reader.check()
        except TranscriptError as error:
            self._reader = Reader(kept)
            raise AuthorsError(error.reason if error.line > len(kept) else error) from None

    def _save(self, path: Path | None) -> None:
        if path:
            text = "".join(f"{line}\n" for line in self._reader.lines)
            write_atomically(path, text, overwrite=path.absolute() in self._own_files)
            self._own_files.add(path.absolute())
            self._path = path

    def _report(self, *, always: bool = False) -> None:
        try:
            view = View.from_reader(self._reader)
            if always or view.over or view.turn == view.seat:
                print(self._advise(self._reader))
        except Incomplete as need:
            print(f"Next: {need.reason}")
        except AuthorsError as error:
            print(f"No advice: {error}")
