"""A batch of games whose seats are played by baselines in compiled code, or from Python."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from authors_env.bots.baselines import OUTSIDE
from authors_env.engine.faults import refused_action
from authors_env.engine.records import OVER, spec_of
from authors_env.errors import IllegalMove
from authors_env.game import Game, states
from authors_env.jit.compile import Array
from authors_env.jit.threads import MAX_THREADS, run_sliced
from authors_env.knowledge.state import GAME, fault_of
from authors_env.observation.layout import Encoding, compiled_layout
from authors_env.observation.rows import observe_rows_up_to, wanted_parts
from authors_env.rules import Rules
from authors_env.support.values import whole
from authors_env.tables.kernels import (
    TABLE,
    WAIT,
    advance_rows,
    baseline_rows,
    check_rows,
    collect_rows,
    load_row,
    start_rows,
)
from authors_env.tables.memory import refuse_unless_it_fits

Rows = NDArray[np.int64]
Flags = NDArray[np.bool_]
Observed = tuple[NDArray[np.float32], NDArray[np.int8]]  # observations and action masks, a row each
MAX_TABLES = 10**15
_FIRST_LOG_CAPACITY = 256


class Tables:
    """Many games under one set of rules, one in each row. It trusts its caller: check actions with `find_illegal`.

    Args:
        rules: The rules of every game.
        count: The number of rows.
        record: Logs every action, so that `game(row)` can show any row as a `Game`.
        threads: None follows `set_threads`.
        extra_bytes: What the caller will allocate for each row, for the check against free memory.
    """

    def __init__(
        self, rules: Rules, count: int, *, record: bool = False, threads: int | None = None, extra_bytes: int = 0
    ) -> None:
        self.rules = rules
        self.count = whole("num_envs", count, 1, MAX_TABLES)
        self.threads = None if threads is None else whole("threads", threads, 1, MAX_THREADS)
        capacity = _FIRST_LOG_CAPACITY if record else 0
        refuse_unless_it_fits("num_envs", self.count, GAME.itemsize + TABLE.itemsize + 2 * capacity + extra_bytes)
        self.spec = spec_of(rules)
        self.games = np.zeros(self.count, GAME)
        self.table_states = np.zeros(self.count, TABLE)
        self.log = np.zeros((self.count, capacity), np.int16)
        self.all_rows = np.arange(self.count, dtype=np.int64)
        # Until a baseline is seated, their code need not be compiled.
        self._has_baselines = False
        # By row: its `Game`, the row's `games_started` for that game, and how many logged actions it has played.
        self._mirrors: dict[int, tuple[Game, int, int]] = {}
        # The last one observed with, since looking up its layout takes longer than a move.
        self._encoding: Encoding | None = None
        self.games["public"]["phase"] = OVER  # until it is dealt, nothing moves in a row

    def start(self, rows: Rows, deal_keys: ArrayLike, agent_keys: ArrayLike, drivers: ArrayLike = OUTSIDE) -> None:
        """Deal new games. Nobody moves until `advance`.

        Args:
            rows: Where to deal.
            deal_keys: For each of `rows`, the key that shuffles its cards.
            agent_keys: For each of `rows`, the key of its players' random choices.
            drivers: [row, seat]: the baseline that plays each seat, or OUTSIDE.
        """
        self.table_states["drivers"][rows, : self.rules.players] = drivers
        self.agent_keys[rows] = agent_keys
        self._has_baselines = self._has_baselines or bool(np.any(drivers))
        start_rows(self.spec, self.games, self.table_states, rows, np.ascontiguousarray(deal_keys, np.int64))

    def load(self, row: int, game: Game) -> None:
        """Put a copy of `game` in place of the one that `start` dealt in this row."""
        load_row(self.spec, self.games, self.table_states, row, game._records)
        if self.recording:
            self._mirrors[row] = game.copy(), self.games_started.item(row), 0

    @property
    def recording(self) -> bool:
        """Whether actions are logged."""
        return self.log.shape[1] > 0

    def start_recording(self) -> None:
        """Log the actions of the games that are dealt from now on."""
        if not self.recording:
            capacity = _FIRST_LOG_CAPACITY + int(self.actions_played.max())
            self.log = np.zeros((self.count, capacity), np.int16)

    def reserve_log(self) -> None:
        """Make sure that every row can log one more action."""
        if self.recording and self.actions_played.max() == self.log.shape[1]:
            self.log = np.concatenate([self.log, np.zeros_like(self.log)], axis=1)

    def waiting(self) -> Rows:
        """An array of actions in which every row waits."""
        return np.full(self.count, WAIT, np.int64)

    def find_illegal(self, actions: Rows, *, replace: bool = False) -> Flags:
        """Which rows' actions, all within the action space or WAIT, are illegal. `replace` mends them in place."""
        illegal = np.empty(self.count, np.bool_)
        check_rows(self.spec, self.games, self.table_states, actions, replace, illegal)
        return illegal

    def refusal(self, row: int, action: int) -> IllegalMove:
        """The error that names the rule which an illegal action breaks."""
        seat = int(self.turn[row])
        return refused_action(self.rules, seat, action, fault_of(self.spec, self.games, row, seat, action))

    def advance(self, actions: Rows | None = None, rows: Rows | None = None) -> None:
        """Play each row's action and then its baselines, until another seat is on turn or the game is over.

        Args:
            actions: An action or WAIT for every row of the batch. With None, all wait.
            rows: The rows that move; by default, all.
        """
        actions = self.waiting() if actions is None else actions
        rows = self.all_rows if rows is None else rows
        baselines = self._has_baselines or None
        out_of_log: list[int] = []

        def job(start: int, stop: int) -> None:
            out_of_log.append(
                advance_rows(self.spec, self.games, self.table_states, rows, actions, self.log, start, stop, baselines)
            )

        self.reserve_log()
        run_sliced(job, len(rows), self.threads)
        if any(out_of_log):
            self.advance(None, rows)

    def observe(
        self, encoding: Encoding, rows: Rows, seats: ArrayLike | None = None, out: Observed | None = None
    ) -> Observed:
        """The observations and masks of `seats`, by default those on turn, in `rows`. They are written into `out`."""
        if encoding is not self._encoding:
            self._layout, self._size = compiled_layout(self.rules, encoding)
            self._parts = wanted_parts(self._layout)
            self._encoding = encoding
        observers = np.ascontiguousarray(self.games["public"]["turn"][rows] if seats is None else seats, np.int64)
        vectors, masks = out or (
            np.empty((len(rows), self._size), np.float32),
            np.empty((len(rows), self.rules.num_actions), np.int8),
        )
        arguments = self.spec, self._layout, self.games, rows, observers, vectors, masks

        def job(start: int, stop: int) -> None:
            observe_rows_up_to(*arguments, start, stop, *self._parts)

        run_sliced(job, len(rows), self.threads)
        return vectors, masks

    def collect(self, weights: tuple[float, float], rows: Rows) -> tuple[NDArray[np.float32], Flags, Flags]:
        """The rewards [row, seat] of `rows` since the last call or the deal; which games are over; which are cut off.

        `weights` are those of the `books` reward and of the `win` reward.
        """
        rewards = np.empty((len(rows), self.rules.players), np.float32)
        over, truncated = np.empty(len(rows), np.bool_), np.empty(len(rows), np.bool_)
        collect_rows(self.spec, self.games, self.table_states, rows, weights, rewards, over, truncated)
        return rewards, over, truncated

    def baseline_actions(self, rows: Rows, drivers: ArrayLike, key: int) -> Rows:
        """What these baselines would play for the seats on turn in `rows`. Pass a fresh `key` each time."""
        actions = np.empty(len(rows), np.int64)
        keys, numbers = np.full(len(rows), key, np.int64), np.arange(len(rows), dtype=np.int64)
        baseline_rows(self.spec, self.games, rows, np.ascontiguousarray(drivers, np.int64), keys, numbers, actions)
        return actions

    def actions(self, row: int) -> list[int]:
        """Every action that was played at this row's table in its present game. Needs `record`."""
        return list(self.log[row, : self.actions_played[row]].tolist())

    def game(self, row: int) -> Game:
        """This row as a `Game`, kept level by playing the logged actions into it. Read it; do not play it."""
        if not self.recording:
            raise RuntimeError("only tables made with record=True can show their games")
        started, played = self.games_started.item(row), self.actions_played.item(row)
        game, mirrored, shown = self._mirrors.get(row, (None, None, 0))
        if game is None or mirrored != started:
            game = Game(self.rules, deal_key=self.games["secret"]["deal_key"].item(row))
            shown = 0
        for action in self.log[row, shown:played].tolist():
            game.play_action(action)
        self._mirrors[row] = game, started, played
        return game

    def state(self) -> NDArray[np.float32]:
        """The whole truth of each game, laid out by `state_layout`."""
        return states(self.rules, self.spec, self.games)

    @property
    def actions_played(self) -> Rows:
        """By row, how many actions its present game has taken. This is a view, and changes with the games."""
        return self.table_states["actions_played"]

    @property
    def agent_keys(self) -> Rows:
        """By row, the key of its players' random choices, as a view. It says nothing of the deal."""
        return self.table_states["agent_key"]

    @property
    def games_started(self) -> Rows:
        """By row, a count that goes up with each new game, as a view."""
        return self.table_states["games_started"]

    @property
    def turn(self) -> Rows:
        """By row, the seat on turn."""
        return np.array(self.games["public"]["turn"], np.int64)

    @property
    def over(self) -> Flags:
        """By row, whether the game has ended or been cut off."""
        return np.asarray(self.games["public"]["phase"] == OVER)

    @property
    def truncated(self) -> Flags:
        """By row, whether the game was cut off."""
        return np.array(self.games["public"]["truncated"])

    @property
    def books(self) -> NDArray[np.int64]:
        """[row, side], summed over a match."""
        return np.array(self.games["public"]["totals"][:, : self.rules.sides], np.int64)

    @property
    def win_shares(self) -> NDArray[np.float64]:
        """[row, side]; zero until the game is over."""
        return win_shares(self.rules, self.games, self.all_rows)


def win_shares(rules: Rules, games: Array, rows: Rows) -> NDArray[np.float64]:
    """[row, side]: each side's share of the win in these rows of an array of games."""
    won = games["public"]["winners"][rows, None] >> np.arange(rules.sides) & 1
    return np.asarray(won / np.maximum(won.sum(axis=1, keepdims=True), 1))
