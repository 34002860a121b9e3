"""Many games at once, in which the caller plays every seat or whole sides: the form for self-play."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from authors_env.envs.attributes import WithOpponents
from authors_env.envs.episodes import Episodes
from authors_env.envs.opponents import SELF
from authors_env.envs.resets import Options, given_starts, unplayable
from authors_env.envs.settings import Frame, Settings
from authors_env.errors import AuthorsError
from authors_env.jit.threads import run_sliced
from authors_env.knowledge.state import GAME
from authors_env.observation.layout import compiled_layout
from authors_env.observation.rows import observe_rows, wanted_parts
from authors_env.rules import Rules
from authors_env.support.seeds import checked_seed, stream_keys
from authors_env.support.values import flag, is_none
from authors_env.tables.kernels import self_play_rows
from authors_env.tables.tables import Flags, Rows, win_shares

_KEYWORDS = (
    "num_envs", "seed", "opponents", "partner", "mixed_tables", "trust_pickle", "trust_code", "reuse_buffers",
    "threads",
)  # fmt: skip
_GAME_BYTES = np.dtype((np.void, GAME.itemsize))  # games are copied far faster as bytes than field by field


class BatchStep(NamedTuple):
    """What a `BatchEnv` returns, with a row for each env.

    Where a game has just ended, the rewards and flags describe that game, and the other fields the next one.

    Attributes:
        observation: What the seat on turn sees.
        action_mask: 1 for each of its legal actions.
        seat: The seat on turn, which is always one of the caller's.
        rewards: [env, seat], by absolute seat: all that was paid since the step before.
        terminated: Whether the game ended in this step.
        truncated: Whether it was cut off at `max_asks`.
        illegal_action: Whether the caller's action was replaced.
    """

    observation: NDArray[np.float32]
    action_mask: NDArray[np.int8]
    seat: Rows
    rewards: NDArray[np.float32]
    terminated: Flags
    truncated: Flags
    illegal_action: Flags


class BatchEnv(WithOpponents):
    """Many games for self-play. Each row shows the seat on turn, and a finished game is dealt again in the same step.

    Args:
        game: A preset's name, or `Rules`.
        num_envs: The number of games.
        seed: Seeds the first `reset`.
        opponents: An agent as `make_agent` takes it, or a list of them. The caller then has one side of each game,
            and each other side draws from the list, in which "self" is the caller again. With None, the caller
            plays every seat. A model or a module is copied, so it does not change as the original learns.
        partner: In Literature, the caller has one seat of its team, and each teammate is drawn from these agents.
        mixed_tables: Whether each other side draws its own opponent. If not, one draw fills them all.
        trust_pickle: Allows a `.zip` as an agent. Loading one runs code from the file.
        trust_code: Allows a checkpoint that names the code of its network.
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
        opponents: object = None,
        partner: object = None,
        mixed_tables: bool = True,
        trust_pickle: bool = False,
        trust_code: bool = False,
        reuse_buffers: bool = False,
        threads: int | None = None,
        **keywords: Any,
    ) -> None:
        self.settings = settings = Settings.read(game, keywords, also=_KEYWORDS)
        self.rules, self.render_mode = settings.rules, settings.render_mode
        self.reuse_buffers = flag("reuse_buffers", reuse_buffers)
        self._seed = None if seed is None else checked_seed(seed)
        self._episodes = Episodes(
            settings,
            num_envs,
            SELF if is_none(opponents) else opponents,
            partner,
            drawn_for="side" if flag("mixed_tables", mixed_tables) else "table",
            trust_pickle=trust_pickle,
            trust_code=trust_code,
            buffers=int(self.reuse_buffers),
            threads=threads,
            extra_bytes=GAME.itemsize,
        )
        self.tables, self.num_envs = self._episodes.tables, self._episodes.count
        self.single_observation_space = settings.observation_space()
        self.single_action_space = settings.action_space()
        self._layout, self._size = compiled_layout(self.rules, settings.encoding)
        self._buffers: BatchStep | None = None
        self._ended = np.zeros(self.num_envs, np.bool_)  # by the last step
        self._finals = np.zeros(self.num_envs, GAME)  # those games, as they ended
        self._keeps_streams = False  # once it has been seeded or played
        self._seal()

    def reset(self, seed: int | None = None, options: Options = None) -> BatchStep:
        """Start every game anew, and return the caller's first decisions.

        Args:
            seed: Fixes these games and all that follow. Without one, the deals go on from where they are.
            options: `"deck"` gives the first hand's cards, and `"game"` a `Game` to go on from; the caller has the
                side that is on turn in it. `"decks"` and `"games"` are lists with one of those for each env.
        """
        episodes, rows = self._episodes, self.tables.all_rows
        starts = given_starts(self.rules, options, self.num_envs)
        seed = self._seed if seed is None else checked_seed(seed)
        # Until it is seeded or played, each reset draws afresh, so that copies of a new batch deal apart.
        if seed is not None or not self._keeps_streams:
            self._keeps_streams = seed is not None
            seed, envs = checked_seed(seed), range(self.num_envs)
            episodes.ready = False
            episodes.set_streams(rows, stream_keys(seed, "deal", envs), stream_keys(seed, "agent", envs), first_game=1)
            episodes.opponents.reseed(seed)
        self._seed = None
        self.settings.closed = False
        episodes.deal(rows, starts)

        step = self._outputs()
        if episodes.seating.agents:
            self._observe(step)
        else:
            self._self_play(self.tables.waiting(), step)
        for result in (step.rewards, step.terminated, step.truncated, step.illegal_action, self._ended):
            result.fill(0)
        self.tables.table_states["last_paid_books"] = 0
        return self._rendered(step)

    def step(self, actions: ArrayLike) -> BatchStep:
        """Play one action in each game, then the agents' moves up to the caller's next decision.

        If any action is refused, no game moves.
        """
        return self._step(actions)

    def _step(self, actions: ArrayLike, ignored: Flags | None = None) -> BatchStep:
        episodes = self._episodes
        episodes.require_open()
        checked, replaced = episodes.checked(actions, ignored)
        self._keeps_streams = True
        step = self._outputs()
        if episodes.seating.agents:
            self._play_among_agents(checked, step)
        else:
            self._self_play(checked, step)
            step.terminated[:] = self.settings.terminated(self._ended, step.truncated)
        step.illegal_action[:] = replaced
        return self._rendered(step)

    def _outputs(self) -> BatchStep:
        if self._buffers is not None:
            return self._buffers
        count = self.num_envs
        step = BatchStep(
            observation=np.empty((count, self._size), np.float32),
            action_mask=np.empty((count, self.rules.num_actions), np.int8),
            seat=np.empty(count, np.int64),
            rewards=np.empty((count, self.rules.players), np.float32),
            terminated=np.empty(count, np.bool_),
            truncated=np.empty(count, np.bool_),
            illegal_action=np.empty(count, np.bool_),
        )
        if self.reuse_buffers:
            self._buffers = step
        return step

    def _play_among_agents(self, actions: Rows, step: BatchStep) -> None:
        step.rewards[:], step.terminated[:], step.truncated[:] = self._episodes.play(actions)
        self._ended = step.terminated | step.truncated
        if len(ended := self._ended.nonzero()[0]):
            self._finals.view(_GAME_BYTES)[ended] = self.tables.games.view(_GAME_BYTES)[ended]
            self._episodes.deal(ended)
        self._observe(step)

    def _observe(self, step: BatchStep) -> None:
        tables = self.tables
        step.seat[:] = tables.turn
        tables.observe(self.settings.encoding, tables.all_rows, step.seat, (step.observation, step.action_mask))

    def _self_play(self, actions: Rows, step: BatchStep) -> None:
        """With no agent to ask, one kernel plays, pays, deals again and observes."""
        tables = self.tables
        tables.reserve_log()
        inputs = (
            tables.spec,
            self._layout,
            tables.games,
            tables.table_states,
            actions,
            tables.log,
            self.settings.weights,
        )
        outputs = self._finals, step.observation, step.action_mask, step.seat, step.rewards, self._ended, step.truncated
        parts = wanted_parts(self._layout)
        unplayable_rows: list[int] = []

        def job(start: int, stop: int) -> None:
            unplayable_rows.append(self_play_rows(*inputs, *outputs, start, stop, *parts))

        run_sliced(job, self.num_envs, tables.threads)
        if any(unplayable_rows):
            self._episodes.ready = False
            raise unplayable(self.rules, "anyone")

    def _ended_rows(self) -> Rows:
        self._episodes.require_ready()
        return self._ended.nonzero()[0]

    def state(self) -> NDArray[np.float32]:
        """The whole truth of each game, for critics; see `state_layout`."""
        return self._episodes.state()

    def final_observations(self) -> NDArray[np.float32]:
        """[env, seat, :]: each seat's last observation of the games that the last step ended; zero in other envs."""
        ended, players = self._ended_rows(), self.rules.players
        rows = np.repeat(ended, players)
        seats = np.tile(np.arange(players, dtype=np.int64), len(ended))
        vectors = np.empty((len(rows), self._size), np.float32)
        masks = np.empty((len(rows), self.rules.num_actions), np.int8)
        observe_rows(self.tables.spec, self._layout, self._finals, rows, seats, vectors, masks, 0, len(rows))
        finals = np.zeros((self.num_envs, players, self._size), np.float32)
        finals[rows, seats] = vectors
        return finals

    def final_win_shares(self) -> NDArray[np.float64]:
        """[env, side]: the outcome of the games that the last step ended; zero in other envs."""
        ended = self._ended_rows()
        shares = np.zeros((self.num_envs, self.rules.sides))
        shares[ended] = win_shares(self.rules, self._finals, ended)
        return shares

    def rewards_by_book(self) -> NDArray[np.float32]:
        """[env, side, book + 1]: the last step's rewards, split by the book that paid them.

        The last column is the win bonus. This needs `reward="books"`, and games of one hand.
        """
        rules, sides = self.rules, self.rules.sides
        book_weight, win_weight = self.settings.weights
        if not book_weight or rules.target_books or rules.tiebreak:
            raise AuthorsError("rewards by book need reward='books', and neither target_books nor tiebreak")
        ended, books = self._ended_rows(), len(rules.deck.books)
        won_bits = self.tables.table_states["last_paid_books"][:, :sides]
        paid = np.unique(won_bits.nonzero()[0])
        won = won_bits[paid, :, None] >> np.arange(books) & 1
        rewards = np.zeros((self.num_envs, sides, books + 1), np.float32)
        rewards[paid, :, :-1] = (sides * won - won.sum(axis=1, keepdims=True)) / (sides - 1)
        if win_weight:
            rewards[ended, :, -1] = win_weight * (sides * win_shares(rules, self._finals, ended) - 1) / (sides - 1)
        return rewards

    def _rendered(self, step: BatchStep) -> BatchStep:
        if self.render_mode == "human":
            self.render()
        return step

    def render(self) -> Frame:
        """The first game, as the seat on turn sees it."""
        if self.render_mode is None:
            return None
        self._episodes.require_ready()
        game = self.tables.game(0)
        return self.settings.render(game.view(game.turn))

    def close(self) -> None:
        """Close the window and end the agents' programs. `step` is then refused until the next `reset`."""
        self._episodes.close()
