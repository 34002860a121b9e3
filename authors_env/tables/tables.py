"""A batch of games whose seats are driven by baselines in compiled code, or from Python."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from authors_env.engine.faults import refused_action
from authors_env.engine.records import OVER, spec_of
from authors_env.errors import IllegalMove
from authors_env.game import Game, states
from authors_env.jit.compile import Array
from authors_env.jit.threads import MAX_THREADS, run_sliced
from authors_env.knowledge.state import GAME, fault_of
from authors_env.observation.layout import Encoding, compiled_layout
from authors_env.observation.rows import observe_rows
from authors_env.rules import Rules
from authors_env.support.values import whole
from authors_env.tables.kernels import (
    SEATING,
    WAIT,
    advance_rows,
    baseline_rows,
    check_rows,
    collect_rows,
    play_rows,
    start_rows,
)
from authors_env.tables.memory import refuse_unless_it_fits

Rows = NDArray[np.int64]
MAX_TABLES = 10**15
_FIRST_LOG_CAPACITY = 256


class Tables:
    """`count` games under one set of rules. It trusts its caller: check actions with `find_illegal` first.

    With `record`, every action is logged, so that `game(row)` can show any row as a `Game`.
    `extra_bytes` is what the caller will allocate for each row, for the check against free memory.
    """

    _scripted = False  # whether a baseline was ever seated here

    def __init__(
        self, rules: Rules, count: int, *, record: bool = False, threads: int | None = None, extra_bytes: int = 0
    ) -> None:
        self.rules = rules
        self.count = whole("num_envs", count, 1, MAX_TABLES)
        self.threads = None if threads is None else whole("threads", threads, 1, MAX_THREADS)
        capacity = _FIRST_LOG_CAPACITY if record else 0
        refuse_unless_it_fits("num_envs", self.count, GAME.itemsize + SEATING.itemsize + 2 * capacity + extra_bytes)
        self.spec = spec_of(rules)
        self.games = np.zeros(self.count, GAME)
        self.games["public"]["phase"] = OVER
        self.seatings = np.zeros(self.count, SEATING)
        self.log = np.zeros((self.count, capacity), np.int16)
        self.all_rows = np.arange(self.count, dtype=np.int64)
        self._mirrors: dict[int, tuple[Game, int, int]] = {}

    def start(
        self,
        rows: Rows,
        deal_keys: ArrayLike,
        agent_keys: ArrayLike,
        drivers: ArrayLike = 0,
        deck: Iterable[str] | None = None,
    ) -> None:
        """Deal new games. `drivers` is [row, seat]. Nobody moves until `advance`."""
        order = None if deck is None else self.rules.deck.order(deck)
        if order is not None:
            self.games["secret"]["deck"][rows, : len(order)] = order
        self.seatings["drivers"][rows, : self.rules.players] = drivers
        self.seatings["agent_key"][rows] = agent_keys
        start_rows(self.spec, self.games, self.seatings, rows, np.ascontiguousarray(deal_keys, np.int64), order is None)

    def abandon(self) -> None:
        """End every game where it stands, so that nothing moves in it until it is dealt again."""
        self.games["public"]["phase"] = OVER

    def start_recording(self) -> None:
        """As `record`, for the games dealt from now on."""
        if not self.log.shape[1]:
            capacity = _FIRST_LOG_CAPACITY + int(self.seatings["actions_played"].max())
            self.log = np.zeros((self.count, capacity), np.int16)

    def waiting(self) -> Rows:
        """An array of actions in which every row waits."""
        return np.full(self.count, WAIT, np.int64)

    def find_illegal(self, actions: Rows, *, replace: bool = False) -> NDArray[np.bool_]:
        """Which rows' actions, all within the action space or WAIT, are illegal. `replace` mends them in place."""
        illegal = np.empty(self.count, np.bool_)
        check_rows(self.spec, self.games, self.seatings, actions, replace, illegal)
        return illegal

    def refusal(self, row: int, action: int) -> IllegalMove:
        """The error that names the rule which an illegal action breaks."""
        seat = int(self.turn[row])
        return refused_action(self.rules, seat, action, fault_of(self.spec, self.games, row, seat, action))

    def advance(self, actions: Rows | None = None) -> None:
        """Play each row's action, then its scripted seats, until a seat driven from Python is on turn or the end."""
        if actions is None:
            actions = self.waiting()
        full: list[int] = []

        self._scripted = self._scripted or bool(self.seatings["drivers"].any())
        advance = advance_rows if self._scripted else play_rows

        def job(start: int, stop: int) -> None:
            full.append(advance(self.spec, self.games, self.seatings, actions, self.log, start, stop))

        self.reserve_log()
        run_sliced(job, self.count, self.threads)
        if any(full):
            self.advance()

    def reserve_log(self) -> None:
        """Make sure that every row can log one more action."""
        if (capacity := self.log.shape[1]) and self.seatings["actions_played"].max() == capacity:
            self.log = np.concatenate([self.log, np.zeros_like(self.log)], axis=1)

    def observe(
        self, encoding: Encoding, rows: Rows, seats: ArrayLike | None = None, out: tuple[Array, Array] | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        """The observations and masks of `seats`, by default those on turn, in `rows`."""
        layout, size = compiled_layout(self.rules, encoding)
        who = np.ascontiguousarray(self.turn[rows] if seats is None else seats, np.int64)
        vectors, masks = out or (
            np.empty((len(rows), size), np.float32),
            np.empty((len(rows), self.rules.num_actions), np.int8),
        )

        def job(start: int, stop: int) -> None:
            observe_rows(self.spec, layout, self.games, rows, who, vectors, masks, start, stop)

        run_sliced(job, len(rows), self.threads)
        return vectors, masks

    def collect(
        self, book_weight: float, win_weight: float
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_], NDArray[np.bool_]]:
        """Rewards [row, seat] since the last call or the deal; and which games are terminated, and truncated."""
        rewards = np.empty((self.count, self.rules.players), np.float32)
        terminated, truncated = np.empty(self.count, np.bool_), np.empty(self.count, np.bool_)
        results = rewards, terminated, truncated, self.games[:0], np.empty(self.count, np.int64)
        collect_rows(self.spec, self.games, self.seatings, (book_weight, win_weight), *results, 0, self.count)
        return rewards, terminated, truncated

    def baseline_actions(self, rows: Rows, drivers: ArrayLike, key: int) -> Rows:
        """What these baselines would play for the seats on turn in `rows`. Pass a fresh `key` each time."""
        actions = np.empty(len(rows), np.int64)
        baseline_rows(self.spec, self.games, rows, np.ascontiguousarray(drivers, np.int64), key, 0, actions)
        return actions

    def actions(self, row: int) -> Sequence[int]:
        """Every action of this row's game so far. Needs `record`."""
        return list(self.log[row, : self.seatings["actions_played"][row]].tolist())

    def game(self, row: int) -> Game:
        """This row as a `Game`, kept level by playing the logged actions into it. Read it; do not play it."""
        if not self.log.shape[1]:
            raise RuntimeError("only tables made with record=True can show their games")
        number, played = self.seatings["games_started"].item(row), self.seatings["actions_played"].item(row)
        game, mirrored, shown = self._mirrors.get(row, (None, None, 0))
        if game is None or mirrored != number:
            order = self.seatings["first_deck"][row, : len(self.rules.deck.cards)].tolist()
            game, shown = Game._from_order(self.rules, self.games["secret"]["deal_key"].item(row), order), 0
        for action in self.log[row, shown:played].tolist():
            game.play_action(action)
        self._mirrors[row] = game, number, played
        return game

    def state(self) -> NDArray[np.float32]:
        return states(self.rules, self.spec, self.games)

    def _public(self, field: str) -> Any:
        return self.games["public"][field]

    @property
    def turn(self) -> Rows:
        return np.array(self._public("turn"), np.int64)

    @property
    def over(self) -> NDArray[np.bool_]:
        return np.asarray(self._public("phase") == OVER)

    @property
    def truncated(self) -> NDArray[np.bool_]:
        return np.array(self._public("truncated"))

    @property
    def books(self) -> NDArray[np.int64]:
        """[row, side], summed over a match."""
        return np.array(self._public("totals")[:, : self.rules.sides], np.int64)

    @property
    def win_shares(self) -> NDArray[np.float64]:
        """[row, side]; zero until the game is over."""
        return win_shares(self.rules, self.games)


def win_shares(rules: Rules, games: Array) -> NDArray[np.float64]:
    won = games["public"]["winners"][:, None] >> np.arange(rules.sides) & 1
    return np.asarray(won / np.maximum(won.sum(axis=1, keepdims=True), 1))
