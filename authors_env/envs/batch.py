"""Many games at once with every seat played by the caller: the form for self-play."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from authors_env.envs.actions import legal_actions
from authors_env.envs.attributes import Configured
from authors_env.envs.deals import closed, given_deck, not_reset, unplayable
from authors_env.envs.settings import Settings
from authors_env.jit.threads import run_sliced
from authors_env.knowledge.state import GAME
from authors_env.observation.layout import compiled_layout
from authors_env.observation.rows import observe_rows, wanted_parts
from authors_env.rules import Rules
from authors_env.support.seeds import checked_seed, stream_keys
from authors_env.support.values import flag
from authors_env.tables.kernels import NEVER_PAID, advance_rows, collect_rows, step_rows
from authors_env.tables.tables import Rows, Tables, win_shares

_CHUNK = 512  # rows that stay in the cache from one kernel to the next


class BatchStep(NamedTuple):
    """Where a game has just ended, the rewards and flags describe it, and the rest its successor."""

    observation: NDArray[np.float32]
    action_mask: NDArray[np.int8]
    seat: Rows
    rewards: NDArray[np.float32]  # [env, seat], with absolute seats
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    illegal_action: NDArray[np.bool_]


class BatchEnv(Configured):
    """Many games for self-play: each row shows the seat on turn, and a finished game is dealt again in the same step.

    Args:
        game: A preset's name, or `Rules`.
        num_envs: The number of games.
        seed: Seeds the first `reset`.
        reuse_buffers: Lets each step overwrite the arrays that the last one returned.
        threads: None follows `set_threads`. Results do not depend on it.
        **keywords: As for `env`.
    """

    def __init__(
        self,
        game: str | Rules = "authors",
        num_envs: int = 1,
        seed: int | None = None,
        *,
        reuse_buffers: bool = False,
        threads: int | None = None,
        **keywords: Any,
    ) -> None:
        self.settings = Settings.read(game, keywords, also=("num_envs", "seed", "reuse_buffers", "threads"))
        self.rules, self.render_mode = self.settings.rules, self.settings.render_mode
        self.reuse_buffers = flag("reuse_buffers", reuse_buffers)
        self._seed, self._settled = None if seed is None else checked_seed(seed), False
        self._layout, self._size = compiled_layout(self.rules, self.settings.encoding)
        # The caller still holds one step's arrays while the next are written.
        step_bytes = (4 * self._size + self.rules.num_actions + 128) * (1 if self.reuse_buffers else 2)
        self.tables = Tables(
            self.rules, num_envs, record=bool(self.render_mode), threads=threads, extra_bytes=GAME.itemsize + step_bytes
        )
        self.num_envs = self.tables.count
        self.single_observation_space = self.settings.observation_space()
        self.single_action_space = self.settings.action_space()
        self._finals = np.zeros(self.num_envs, GAME)
        self._buffers: BatchStep | None = None
        self._finished: NDArray[np.bool_] | None = None
        self._seal()

    def _outputs(self) -> BatchStep:
        if self._buffers is not None:
            return self._buffers
        count = self.num_envs
        step = BatchStep(
            np.empty((count, self._size), np.float32),
            np.empty((count, self.rules.num_actions), np.int8),
            np.empty(count, np.int64),
            np.empty((count, self.rules.players), np.float32),
            *(np.empty(count, np.bool_) for _ in range(3)),
        )
        self._buffers = step if self.reuse_buffers else None
        return step

    def _run(self, actions: Rows | None) -> BatchStep:
        tables, settings, step = self.tables, self.settings, self._outputs()
        state, weights = (tables.spec, tables.games, tables.seatings), (settings.book_weight, settings.win_weight)
        results = step.rewards, step.terminated, step.truncated, self._finals, step.seat
        seen, parts = (step.observation, step.action_mask), wanted_parts(self._layout)
        played = tables.waiting() if actions is None else actions
        failures = []

        def job(first: int, last: int) -> None:
            given = tables.spec, self._layout, tables.games, tables.seatings, played, tables.log, weights
            first, failed = step_rows(*given, *results, *seen, first, last, *parts)
            failures.append(failed)
            # Rows are left only where a trainer has seated baselines.
            for start in range(first, last, _CHUNK):
                span = start, min(start + _CHUNK, last)
                if actions is not None:
                    advance_rows(*state, actions, tables.log, *span)
                failures.append(collect_rows(*state, weights, *results, *span))
                observe_rows(tables.spec, self._layout, tables.games, tables.all_rows, step.seat, *seen, *span)

        tables.reserve_log()
        run_sliced(job, self.num_envs, tables.threads)
        if any(failures):
            self._finished = None
            raise unplayable(self.rules, "anyone", None)
        return step

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> BatchStep:
        """Start every game anew. Without a seed, the streams of deals go on from where they are."""
        tables, deck = self.tables, given_deck(self.rules, options)
        seed = self._seed if seed is None else checked_seed(seed)
        self._settled, self.settings.closed = self._settled or seed is not None, False
        # Until it is seeded or played, each reset draws afresh, so that copies of a new batch deal apart.
        if seed is not None or not self._settled:
            seed = checked_seed(seed)
            tables.seatings["deal_stream"] = stream_keys(seed, "deal", range(self.num_envs))
            tables.seatings["agent_key"] = stream_keys(seed, "agent", range(self.num_envs))
            tables.seatings["games_dealt"], self._seed = 0, None
        tables.seatings["games_dealt"] += 1
        keys = tables.seatings["deal_stream"] ^ tables.seatings["games_dealt"]
        tables.start(tables.all_rows, keys, tables.seatings["agent_key"], deck=deck)
        if deck is not None and tables.over.any():
            self._finished = None
            raise unplayable(self.rules, "anyone", deck)
        step = self._run(None)
        for result in (step.rewards, step.terminated, step.truncated, step.illegal_action):
            result.fill(0)
        # Dealt books count with the first step, so they are owed again.
        tables.seatings["paid"], tables.seatings["paid_at"] = 0, NEVER_PAID
        self._finished = np.zeros(self.num_envs, np.bool_)
        return self._rendered(step)

    def step(self, actions: Any) -> BatchStep:
        """Play one action in each game. If any is refused, no game moves."""
        if self.settings.closed:
            raise closed()
        if self._finished is None:
            raise not_reset()
        checked, replaced = legal_actions(self.tables, self.settings, actions)
        step = self._run(checked)
        step.illegal_action[:] = replaced
        self._finished, self._settled = step.terminated | step.truncated, True
        if self.settings.terminate_on_cut_off:
            step.terminated[:] = self._finished
        return self._rendered(step)

    def _ended(self) -> Rows:
        if self._finished is None:
            raise not_reset()
        return self._finished.nonzero()[0]

    def state(self) -> NDArray[np.float32]:
        """The whole truth of each game, for critics; see `state_layout`."""
        self._ended()
        return self.tables.state()

    def final_observations(self) -> NDArray[np.float32]:
        """[env, seat, :]: each seat's last observation of the games that the last step ended; zero in other envs."""
        ended, players = self._ended(), self.rules.players
        rows, seats = np.repeat(ended, players), np.tile(np.arange(players, dtype=np.int64), len(ended))
        vectors, masks = (
            np.empty((len(rows), self._size), np.float32),
            np.empty((len(rows), self.rules.num_actions), np.int8),
        )
        observe_rows(self.tables.spec, self._layout, self._finals, rows, seats, vectors, masks, 0, len(rows))
        finals = np.zeros((self.num_envs, players, self._size), np.float32)
        finals[rows, seats] = vectors
        return finals

    def final_win_shares(self) -> NDArray[np.float64]:
        """[env, side]: the outcome of the games that the last step ended; zero in other envs."""
        ended, shares = self._ended(), np.zeros((self.num_envs, self.rules.sides))
        shares[ended] = win_shares(self.rules, self._finals[ended])
        return shares

    def _rendered(self, step: BatchStep) -> BatchStep:
        if self.render_mode == "human":
            self.render()
        return step

    def render(self) -> Any:
        """The first game, as its mover sees it."""
        if self.render_mode is None:
            return None
        self._ended()
        game = self.tables.game(0)
        return self.settings.render(game.view(game.turn))

    def close(self) -> None:
        """Close the window, if any. `step` is then refused until the next `reset`."""
        self.settings.close()
