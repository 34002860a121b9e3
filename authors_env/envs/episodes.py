"""The core of every form that runs on tables: it deals, seats the agents, and plays up to the caller's next move."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from authors_env.agents.seating import Seating
from authors_env.envs.opponents import DrawnFor, Opponents
from authors_env.envs.resets import Start, closed, not_reset, unplayable
from authors_env.envs.settings import Settings
from authors_env.errors import AuthorsError, IllegalMove, MalformedMove
from authors_env.game import Game
from authors_env.moves import checked_action
from authors_env.observation.layout import compiled_layout
from authors_env.support.values import is_none, whole
from authors_env.tables.kernels import MAX_REDEALS, WAIT, draw_rows
from authors_env.tables.tables import Flags, Rows, Tables

_BOOKKEEPING_BYTES = 512  # a row's seats, streams, rewards, flags and info


class Outcome(NamedTuple):
    """What a step brought about in each game."""

    rewards: NDArray[np.float32]
    terminated: Flags
    truncated: Flags


class Episodes:
    """A batch of games between the caller and agents.

    Each row has random streams of its own, so against baselines it plays the same games in a batch of any size.

    Args:
        settings: The environment's keywords.
        count: The number of games.
        opponents, partner, drawn_for, trust_pickle, trust_code: As for `Opponents`.
        record: Keeps each game's history, so that `tables.game(row)` can show it.
        buffers: How many steps' arrays the caller reuses, or 0 if each step makes new ones.
        threads: None follows `set_threads`.
        extra_bytes: What else the caller will allocate for each game, for the check against free memory.

    Attributes:
        seats: The learner's seat in each game. Where the caller plays a whole side, one of its seats.
        ready: Whether every game is over or waits on the caller, which only a reset brings about after a failure.
        may_wait: How many games a step, or a deal, may leave waiting on an agent. Only a trainer allows any.
    """

    def __init__(
        self,
        settings: Settings,
        count: int,
        opponents: object,
        partner: object,
        *,
        drawn_for: DrawnFor,
        trust_pickle: bool,
        trust_code: bool,
        record: bool = False,
        buffers: int = 0,
        threads: int | None = None,
        extra_bytes: int = 0,
    ) -> None:
        self.settings, rules = settings, settings.rules
        self.observation_size = compiled_layout(rules, settings.encoding)[1]
        step_bytes = 4 * self.observation_size + 2 * rules.num_actions + _BOOKKEEPING_BYTES
        # Without buffers, the caller still holds one step's arrays while the next are written.
        extra_bytes += step_bytes * (buffers or 2)
        record = record or settings.render_mode is not None
        self.tables = Tables(rules, count, record=record, threads=threads, extra_bytes=extra_bytes)
        self.count = self.tables.count
        self.seating = Seating(self.tables)
        self.opponents = Opponents(
            self.seating, opponents, partner, drawn_for=drawn_for, trust_pickle=trust_pickle, trust_code=trust_code
        )
        self.seats = np.zeros(self.count, np.int64)
        self.fixed_seat: int | None = None
        self.ready = False
        self.may_wait = 0
        self._agent_streams = np.zeros(self.count, np.int64)

    def fix_seat(self, seat: int | None) -> None:
        """Set where the learner sits in the games to come. None draws it for each."""
        self.fixed_seat = None if is_none(seat) else whole("seat", seat, 0, self.settings.rules.players - 1)

    def set_streams(
        self, rows: int | Rows, deal_streams: int | Rows, agent_streams: int | Rows, first_game: int
    ) -> None:
        """Give these rows the keys of their deals and of their other random choices, and number their next game."""
        self.tables.table_states["deal_stream"][rows] = deal_streams
        self.tables.table_states["game_number"][rows] = first_game - 1
        self._agent_streams[rows] = agent_streams

    def deal(self, rows: Rows, starts: Sequence[Start] | None = None) -> None:
        """Start new games in `rows`, and play each up to the caller's first move. One that ends sooner is dealt again.

        `starts` has an entry for every row of the batch.
        """
        given = {} if starts is None else {row: start for row in rows.tolist() if (start := starts[row]) is not None}
        if any(isinstance(start, Game) and len(start._fixed) > len(start.decks) for start in given.values()):
            raise AuthorsError("the given game fixes the decks of later hands, which only the PettingZoo forms deal")
        self.ready = False
        who = "the learner" if self.seating.agents else "anyone"
        for redeals in range(MAX_REDEALS):
            self._deal_once(rows, given)
            if self.seating.agents:
                self.seating.play(rows=rows, may_wait=0 if redeals else self.may_wait)
            rows = rows[self.tables.over[rows]]
            if not len(rows):
                self.ready = True
                return
            if failed := given.keys() & rows.tolist():
                raise unplayable(self.settings.rules, who, given[min(failed)])
            given = {}
        raise unplayable(self.settings.rules, who)

    def _deal_once(self, rows: Rows, given: dict[int, Start]) -> None:
        tables, rules = self.tables, self.settings.rules
        numbers = tables.table_states["game_number"][rows] + 1
        tables.table_states["game_number"][rows] = numbers
        deal_keys = tables.table_states["deal_stream"][rows] ^ numbers
        noise = np.empty((len(rows), rules.players + 2), np.int64)
        draw_rows(self._agent_streams[rows] ^ numbers, noise)
        lineup_noise, seat_noise, agent_keys = noise[:, :-2], noise[:, -2], noise[:, -1]

        self.seats[rows] = seat_noise % rules.players if self.fixed_seat is None else self.fixed_seat
        positions = {row: start for row, start in given.items() if isinstance(start, Game)}
        if self.fixed_seat is None:
            for row, game in positions.items():
                self.seats[row] = game.turn
        self.seating.deal(rows, self.opponents.draw(self.seats[rows], lineup_noise), deal_keys, agent_keys)

        for row, start in given.items():
            deal_key = tables.games["secret"]["deal_key"].item(row)
            tables.load(row, start if isinstance(start, Game) else Game(rules, deck=start, deal_key=deal_key))
        if positions:
            # What was won before a position is no reward for a move after it.
            tables.collect(self.settings.weights, np.array(list(positions), np.int64))

    def require_ready(self) -> None:
        """Raise unless there are games to show."""
        if not self.ready:
            raise not_reset()

    def require_open(self) -> None:
        """Raise unless a step may be played."""
        if self.settings.closed:
            raise closed()
        self.require_ready()

    def checked(self, actions: ArrayLike, ignored: Flags | None = None) -> tuple[Rows, Flags]:
        """The caller's actions as a new array of legal ones, and which are replacements. `ignored` rows wait."""
        checked = self._within_space(actions)
        if ignored is not None:
            checked[ignored] = WAIT
        illegal = self.tables.find_illegal(checked, replace=self.settings.replace_illegal)
        if illegal.any():
            if not self.settings.replace_illegal:
                row = int(illegal.argmax())
                raise IllegalMove(f"env {row}: {self.tables.refusal(row, int(checked[row]))}")
            self.settings.warn_of_replacement()
        return checked, illegal

    def _within_space(self, actions: ArrayLike) -> Rows:
        rules = self.settings.rules
        try:
            given = np.asarray(actions)
        except (TypeError, ValueError) as error:
            raise MalformedMove(f"actions must be {self.count} whole numbers, one for each env: {error}") from None
        if given.shape != (self.count,):
            raise MalformedMove(f"actions must have shape ({self.count},), one for each env, not {given.shape}")
        if given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= rules.num_actions:
            for row, action in enumerate(np.asarray(actions, object)):
                try:
                    checked_action(rules, action)
                except MalformedMove as error:
                    raise MalformedMove(f"env {row}: {error}") from None
        return given.astype(np.int64)

    def play(self, actions: Rows) -> Outcome:
        """Play legal actions, and the agents' moves after them. The rewards are [game, seat]."""
        # An agent that fails leaves games half played, and only a reset mends that.
        self.ready = False
        self.seating.play(actions, may_wait=self.may_wait)
        self.ready = True
        rewards, over, truncated = self.tables.collect(self.settings.weights, self.tables.all_rows)
        return Outcome(rewards, self.settings.terminated(over, truncated), truncated)

    def state(self) -> NDArray[np.float32]:
        """The whole truth of each game."""
        self.require_ready()
        return self.tables.state()

    def close(self) -> None:
        """Close the window, and end the agents' programs."""
        self.settings.close()
        self.seating.close()
