"""The file that `--save` keeps up to date with one game."""

import os
import sys
import threading
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from authors_env.errors import AuthorsError
from authors_env.game import Game
from authors_env.replay import save_replay


def _free_path(wanted: Path) -> Path:
    path, numbers = wanted, count(2)
    while os.path.lexists(path):
        path = wanted.with_stem(f"{wanted.stem}-{next(numbers)}")
    return path


class ReplayFile:
    """Takes a free name at the first write, and from then on replaces only that file."""

    def __init__(self) -> None:
        self._path: Path | None = None
        self._moves: list[str] | None = None
        self._failing = self._announced = False
        # The command's last save may meet a request that is still writing.
        self._lock = threading.Lock()

    def write(self, game: Game, wanted: Path, names: Sequence[str]) -> None:
        """Write `game`, with the players' `names`, to the path `wanted` or to the first free name after it.

        A failure is told once and ends nothing, since the game can still be saved later.
        """
        with self._lock:
            moves = game.moves
            if moves == self._moves or not (moves or game.over):
                return
            try:
                path = self._path or _free_path(wanted)
                self._path = save_replay(game, path, names=names, overwrite=self._path is not None)
            except AuthorsError as error:
                if not self._failing:
                    print(f"authors: {error}", file=sys.stderr)
                self._failing = True
            else:
                self._moves, self._failing = moves, False

    def announce(self) -> bool:
        """Whether the latest write is on disk. The first time that it is, say where."""
        saved = self._path is not None and not self._failing
        if saved and not self._announced:
            self._announced = True
            print(f"Saved {self._path}", flush=True)
        return saved
