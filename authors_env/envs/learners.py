"""Games in which the caller plays one seat: the core of the Gymnasium env, the vector env and the SB3 VecEnv.

Each row has streams of its own, so against baselines it plays the same games whatever the size of its batch.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from authors_env.envs.actions import legal_actions
from authors_env.envs.deals import Deck, closed, not_reset, unplayable
from authors_env.envs.noise import draws
from authors_env.envs.opponents import Opponents
from authors_env.envs.settings import Settings
from authors_env.errors import AuthorsError
from authors_env.observation.layout import compiled_layout
from authors_env.support.seeds import checked_seed, stream_key, stream_keys
from authors_env.support.values import flag, is_none, whole
from authors_env.tables.kernels import MAX_REDEALS
from authors_env.tables.tables import Rows, Tables

Flags = NDArray[np.bool_]
Seen = tuple[NDArray[np.float32], NDArray[np.int8]]
KEYWORDS = ("game", "opponents", "partner", "seat", "trust_pickle", "trust_code")
_BOOKKEEPING_BYTES = 512  # a row's seats, streams, rewards, flags and info


class Outcome(NamedTuple):
    """What a step brought each learner."""

    rewards: NDArray[np.float32]
    terminated: Flags
    truncated: Flags
    replaced: Flags


class Learners:
    def __init__(
        self,
        settings: Settings,
        count: int,
        opponents: Any,
        seat: int | None,
        *,
        trust_pickle: bool,
        trust_code: bool = False,
        partner: Any = None,
        record: bool = False,
        buffers: int = 0,
        threads: int | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        """Observations are written into `buffers` arrays in turn; with none, into fresh ones."""
        self.settings, rules = settings, settings.rules
        self.fix_seat(seat)
        # Gymnasium spells no limit as None or -1.
        unlimited = max_episode_steps in (None, -1)
        self._step_limit = None if unlimited else whole("max_episode_steps", max_episode_steps, 1)
        size = compiled_layout(rules, settings.encoding)[1]
        # The caller still holds one step's arrays while the next are written.
        step_bytes = (4 * size + 2 * rules.num_actions + _BOOKKEEPING_BYTES) * (buffers or 2)
        record = record or bool(settings.render_mode)
        self.tables = Tables(rules, count, record=record, threads=threads, extra_bytes=step_bytes)
        self.count = count = self.tables.count
        self.opponents = Opponents(
            self.tables,
            opponents,
            partner,
            trust_pickle=flag("trust_pickle", trust_pickle),
            trust_code=flag("trust_code", trust_code),
        )
        self.seats = np.zeros(count, np.int64)
        self._deal_streams, self._agent_streams = np.zeros(count, np.int64), np.zeros(count, np.int64)
        self._games_dealt, self.steps = np.zeros(count, np.int64), np.zeros(count, np.int64)
        self._buffers: deque[Seen] = deque(
            (np.empty((count, size), np.float32), np.empty((count, rules.num_actions), np.int8)) for _ in range(buffers)
        )
        self._masks = np.zeros((count, rules.num_actions), np.int8)
        self._seeded = np.zeros(count, np.bool_)
        self.ready = self._played = False

    def fix_seat(self, seat: int | None) -> None:
        """Where the learners sit in the games to come. None draws it."""
        self.fixed_seat = None if is_none(seat) else whole("seat", seat, 0, self.settings.rules.players - 1)

    def spread(self, seed: int | None) -> list[int]:
        """A seed for each row, hashed so that batches seeded 0 and 1 have no row in common."""
        return list(stream_keys(checked_seed(seed), "env", range(self.count)).tolist())

    def checked_seeds(self, seeds: Sequence[int | None]) -> list[int | None]:
        if len(seeds) != self.count:
            raise AuthorsError(f"a list of seeds needs one for each of the {self.count} envs, not {len(seeds)}")
        return [None if seed is None else checked_seed(seed) for seed in seeds]

    def reset(self, seeds: Sequence[int | None] | None, decks: dict[Deck | None, Rows]) -> None:
        """Deal anew in the rows listed under each deck.

        A row whose seed is None goes on with its streams. Until it is seeded or played it gets fresh ones, so that
        copies of a new environment deal apart.
        """
        rows = np.concatenate(list(decks.values())).tolist()
        everywhere = len(rows) == self.count
        if not everywhere:
            self.require_open()
        first = not self._games_dealt.any()
        self.ready = self.settings.closed = False
        for row in rows:
            seed = None if seeds is None else seeds[row]
            if seed is not None or not (self._seeded[row] or self._played):
                self._seeded[row], seed = seed is not None, checked_seed(seed)
                self._deal_streams[row] = stream_key(seed, "deal")
                self._agent_streams[row] = stream_key(seed, "agent")
                self._games_dealt[row] = 0
                if everywhere and row == 0 and (first or self._seeded[row]):
                    self.opponents.reseed(seed)
        if everywhere:
            self.tables.abandon()
        for deck, its_rows in decks.items():
            self.deal(its_rows, deck)

    def deal(self, rows: Rows, deck: Deck | None = None) -> None:
        """Start new games in `rows`, and play each up to its learner's first move."""
        tables, players = self.tables, self.tables.rules.players
        self.ready, self.steps[rows] = False, 0
        for _ in range(MAX_REDEALS if deck is None else 1):
            numbers = self._games_dealt[rows]
            self._games_dealt[rows] += 1
            noise = draws(self._agent_streams[rows] ^ numbers, players + 2)
            self.seats[rows] = noise[:, -2] % players if self.fixed_seat is None else self.fixed_seat
            drivers = self.opponents.seat(rows, self.seats[rows], noise[:, :players])
            tables.start(rows, self._deal_streams[rows] ^ numbers, noise[:, -1], drivers, deck)
            self.opponents.advance()
            rows = rows[tables.over[rows]]
            if not len(rows):
                self.ready = True
                return
        raise unplayable(tables.rules, "the learner", deck)

    def require_ready(self) -> None:
        if not self.ready:
            raise not_reset()

    def require_open(self) -> None:
        if self.settings.closed:
            raise closed()
        self.require_ready()

    def step(self, actions: Any, ignored: Flags | None = None) -> Outcome:
        """Play one action in each game that is not `ignored`. If any is refused, no game moves."""
        self.require_open()
        outcome = self.play(*legal_actions(self.tables, self.settings, actions, ignored))
        self.steps += 1
        if self._step_limit is None:
            return outcome
        return outcome._replace(truncated=outcome.truncated | (self.steps >= self._step_limit))

    def play(self, actions: Rows, replaced: Flags) -> Outcome:
        # An opponent that fails leaves games half played, and only a reset mends that.
        self.ready = False
        self.opponents.advance(actions)
        self.ready = self._played = True
        rewards, terminated, truncated = self.tables.collect(self.settings.book_weight, self.settings.win_weight)
        if self.settings.terminate_on_cut_off:
            terminated |= truncated
        return Outcome(rewards[self.tables.all_rows, self.seats], terminated, truncated, replaced)

    def observe(self) -> Seen:
        """Every learner's observation and mask."""
        self._buffers.rotate()
        out = self._buffers[0] if self._buffers else None
        vectors, masks = self.tables.observe(self.settings.encoding, self.tables.all_rows, self.seats, out)
        # The caller may write into the array that it is given.
        np.copyto(self._masks, masks)
        return vectors, masks

    def masks(self) -> NDArray[np.int8]:
        """A copy of the masks last observed."""
        self.require_ready()
        return self._masks.copy()

    def observe_some(self, rows: Rows) -> Seen:
        return self.tables.observe(self.settings.encoding, rows, self.seats[rows])

    def results(self, rows: Rows) -> dict[str, NDArray[Any]]:
        """The learners' win shares and books in these finished games."""
        # Only these two fields are gathered: a whole game is kilobytes.
        public, sides = self.tables.games["public"], self.seats[rows] % self.tables.rules.sides
        won = public["winners"][rows, None] >> np.arange(self.tables.rules.sides) & 1
        shares = won[np.arange(len(rows)), sides] / np.maximum(won.sum(axis=1), 1)
        return {"win_share": shares, "books": public["totals"][rows, sides].astype(np.int64)}

    def state(self) -> NDArray[np.float32]:
        self.require_ready()
        return self.tables.state()

    def render(self, row: int) -> Any:
        """One game, as its learner sees it."""
        if self.settings.render_mode is None:
            return None
        self.require_ready()
        return self.settings.render(self.tables.game(row).view(int(self.seats[row])))

    def show(self) -> None:
        """In `human` mode every step shows the first game, unasked."""
        if self.settings.render_mode == "human":
            self.render(0)

    def close(self) -> None:
        self.settings.close()
        self.opponents.close()
