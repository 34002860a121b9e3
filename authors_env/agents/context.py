"""Which game and seat each decision belongs to, for agents that remember."""

import threading
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from authors_env.tables.tables import Rows, Tables
from authors_env.view import View

_NO_GAME = -1


@dataclass(frozen=True)
class Context:
    """Says whose decision each row of a batch is. Keep a memory under `(game, seat)`, and start it where `first`."""

    game: NDArray[np.int64]
    """An id for each row's game, which no other game in this process has. It says nothing of the deal."""
    seat: NDArray[np.int64]
    """The absolute seat on turn."""
    first: NDArray[np.bool_]
    """Whether this is the first decision that the agent makes for this seat in this game."""
    finished: NDArray[np.int64]
    """Not by row: ids of earlier games that will not come again, whose memory may go. Each is listed once."""


class _Numbering:
    """Ids for the games at a set of tables. All agents share them, since one function may play several parts."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unused = 0
        self._known: weakref.WeakKeyDictionary[object, tuple[Rows, Rows]] = weakref.WeakKeyDictionary()

    def ids(self, source: object, count: int, rows: Rows, started: Rows) -> Rows:
        """The ids of the games in `rows` of the `count` tables of `source`, which have `started` so many games."""
        with self._lock:
            if source not in self._known:
                self._known[source] = np.full(count, _NO_GAME), np.full(count, _NO_GAME)
            numbered, ids = self._known[source]
            new = rows[numbered[rows] != started]
            numbered[rows] = started
            ids[new] = self._unused + np.arange(len(new))
            self._unused += len(new)
            return ids[rows]

    def reserve(self, ids: Rows) -> None:
        """Never give out these `ids`, which an unpickled agent has brought from another process."""
        with self._lock:
            self._unused = max(self._unused, int(ids.max()) + 1)


_NUMBERING = _Numbering()


class _Visits:
    """For each table: how many games it had started when last seen, that game's id, and who has decided in it."""

    def __init__(self, count: int, players: int) -> None:
        self.started, self.ids = np.full(count, _NO_GAME), np.full(count, _NO_GAME)
        self.decided = np.zeros((count, players), np.bool_)


class ContextTracker:
    """Follows one agent through its games. It keeps none of them alive, and copies and pickles along with them.

    A game is listed as `finished` once the agent meets the next game at its table, or after its `Tables` or `Game`
    has been freed. So whoever drops those keeps no more memories than there are tables.
    """

    def __init__(self) -> None:
        self._visits: dict[weakref.ref[object], _Visits] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"visits": [(source(), visits) for source, visits in self._visits.items()]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._visits = {}
        # A source that was already freed gets a stand-in, which dies at once, so its games are still reported.
        for source, visits in state["visits"]:
            self._visits[weakref.ref(_Numbering() if source is None else source)] = visits
            _NUMBERING.reserve(visits.ids)

    def of_rows(self, tables: Tables, rows: Rows) -> Context:
        """The context of the seats on turn in the `rows` of `tables`, which are taken to decide now."""
        started, seats = tables.games_started[rows], tables.turn[rows]
        return self._context(tables, (tables.count, tables.rules.players), rows, started, seats, deciding=True)

    def of_view(self, view: View, *, deciding: bool = True) -> Context:
        """The context, of one row, of a view's seat. Without `deciding`, the next call is `first` if this one was."""
        row, seat = np.zeros(1, np.int64), np.full(1, view.seat, np.int64)
        # All views of a game share its log, so the log stands for the game.
        return self._context(view._log, (1, view.rules.players), row, row, seat, deciding=deciding)

    def _context(
        self, source: object, shape: tuple[int, int], rows: Rows, started: Rows, seats: Rows, *, deciding: bool
    ) -> Context:
        key, gone = weakref.ref(source), []
        if key not in self._visits:
            gone = [self._visits.pop(freed).ids for freed in list(self._visits) if freed() is None]
            self._visits[key] = _Visits(*shape)
        visits = self._visits[key]
        is_new = visits.started[rows] != started
        new = rows[is_new]
        finished = np.concatenate([*gone, visits.ids[new]])
        if len(new):
            visits.started[new] = started[is_new]
            visits.decided[new] = False
            visits.ids[new] = _NUMBERING.ids(source, shape[0], new, started[is_new])
        first = ~visits.decided[rows, seats]
        visits.decided[rows, seats] |= deciding
        return Context(visits.ids[rows], seats, first, finished[finished != _NO_GAME])
