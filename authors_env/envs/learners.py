"""Games in which the caller plays one seat: the core of the Gymnasium env, the vector env and the SB3 VecEnv."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from authors_env.envs.episodes import Episodes, Outcome
from authors_env.envs.resets import Start
from authors_env.envs.settings import Frame, Settings
from authors_env.errors import AuthorsError
from authors_env.support.seeds import checked_seed, stream_key, stream_keys
from authors_env.support.values import whole
from authors_env.tables.tables import Flags, Observed, Rows, win_shares

KEYWORDS = ("game", "opponents", "partner", "seat", "trust_pickle", "trust_code")


class Learners(Episodes):
    """`Episodes` with one learner in each game, who is shown only its own observations and rewards.

    Args:
        seat: The learner's seat. None draws it for each game.
        buffers: Observations are written into this many arrays in turn; with 0, into new ones.
        max_episode_steps: Truncates an episode after this many of the learner's steps.

    The other arguments are those of `Episodes`.
    """

    def __init__(
        self,
        settings: Settings,
        count: int,
        opponents: object,
        partner: object = None,
        *,
        seat: int | None,
        trust_pickle: bool,
        trust_code: bool,
        record: bool = False,
        buffers: int = 0,
        threads: int | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        super().__init__(
            settings,
            count,
            opponents,
            partner,
            drawn_for="seat",
            trust_pickle=trust_pickle,
            trust_code=trust_code,
            record=record,
            buffers=buffers,
            threads=threads,
        )
        self.fix_seat(seat)
        unlimited = max_episode_steps in (None, -1)  # as Gymnasium spells it
        self._step_limit = None if unlimited else whole("max_episode_steps", max_episode_steps, 1)
        self.steps = np.zeros(self.count, np.int64)
        self._masks = np.zeros((self.count, settings.rules.num_actions), np.int8)
        self._buffers: deque[Observed] = deque(
            (np.empty((self.count, self.observation_size), np.float32), np.empty_like(self._masks))
            for _ in range(buffers)
        )
        self._seeded = np.zeros(self.count, np.bool_)
        self._played = self._was_reset = False

    def spread(self, seed: int | None) -> list[int]:
        """A seed for each row, hashed so that batches seeded 0 and 1 have no row in common."""
        return list(stream_keys(checked_seed(seed), "env", range(self.count)).tolist())

    def checked_seeds(self, seeds: Sequence[int | None]) -> list[int | None]:
        """The caller's list of a seed or None for each row."""
        if len(seeds) != self.count:
            raise AuthorsError(f"a list of seeds needs one for each of the {self.count} envs, not {len(seeds)}")
        return [None if seed is None else checked_seed(seed) for seed in seeds]

    def reset(self, rows: Rows, seeds: Sequence[int | None] | None, starts: Sequence[Start] | None = None) -> None:
        """Start new episodes in `rows`. `seeds` and `starts` have an entry for every row of the batch.

        A row whose seed is None goes on with its streams. Until it is seeded or played it gets fresh ones, so that
        copies of a new environment deal apart.
        """
        everywhere = len(rows) == self.count
        if not everywhere:
            self.require_open()
        self.settings.closed = False
        for row in rows.tolist():
            seed = None if seeds is None else seeds[row]
            if seed is None and (self._seeded[row] or self._played):
                continue
            self._seeded[row] = seed is not None
            seed = checked_seed(seed)
            self.set_streams(row, stream_key(seed, "deal"), stream_key(seed, "agent"), first_game=0)
            if everywhere and row == 0 and (self._seeded[row] or not self._was_reset):
                self.ready = False
                self.opponents.reseed(seed)
        self._was_reset = True
        self.deal(rows, starts)

    def deal(self, rows: Rows, starts: Sequence[Start] | None = None) -> None:
        """Start new games in `rows`, and play each up to its learner's first move."""
        super().deal(rows, starts)
        self.steps[rows] = 0

    def play(self, actions: Rows) -> Outcome:
        """Play the learners' legal actions, and the agents' moves after them. The rewards are the learners' own."""
        rewards, terminated, truncated = super().play(actions)
        self._played = True
        return Outcome(rewards[self.tables.all_rows, self.seats], terminated, truncated)

    def step(self, actions: ArrayLike, ignored: Flags | None = None) -> tuple[Outcome, Flags]:
        """Check and play an action in each game that is not `ignored`. Also returns which actions were replaced."""
        self.require_open()
        checked, replaced = self.checked(actions, ignored)
        outcome = self.play(checked)
        self.steps += 1
        if self._step_limit is not None:
            outcome.truncated[self.steps >= self._step_limit] = True
        return outcome, replaced

    def observe(self) -> Observed:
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

    def observe_some(self, rows: Rows) -> Observed:
        """The observations and masks of these rows' learners, in new arrays."""
        return self.tables.observe(self.settings.encoding, rows, self.seats[rows])

    def decided(self, ended: Rows) -> Rows:
        """Those of these ended episodes that have an outcome, which one that the step limit stopped has not."""
        return ended if self._step_limit is None else ended[self.tables.over[ended]]

    def results(self, rows: Rows) -> dict[str, NDArray[np.generic]]:
        """The learners' win shares and books in these finished games."""
        rules, games = self.settings.rules, self.tables.games
        sides = self.seats[rows] % rules.sides
        shares = win_shares(rules, games, rows)[np.arange(len(rows)), sides]
        return {"win_share": shares, "books": games["public"]["totals"][rows, sides].astype(np.int64)}

    def render(self, row: int) -> Frame:
        """One game, as its learner sees it."""
        if self.settings.render_mode is None:
            return None
        self.require_ready()
        return self.settings.render(self.tables.game(row).view(int(self.seats[row])))

    def show(self) -> None:
        """Show the first game if the mode is `human`, in which every step does so unasked."""
        if self.settings.render_mode == "human":
            self.render(0)
