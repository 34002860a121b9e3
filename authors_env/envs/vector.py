"""The native Gymnasium vector env: many one-seat games, stepped together in compiled code."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from authors_env.envs.learner_forms import GeneratorSeeded, LearnerBatch
from authors_env.envs.learners import KEYWORDS, Learners
from authors_env.envs.resets import given_starts
from authors_env.envs.settings import RENDER_FPS, RENDER_MODES, Settings
from authors_env.errors import AuthorsError, IllegalMove, brief
from authors_env.rules import Rules
from authors_env.support.values import choice, flag
from authors_env.tables.tables import Flags, Rows

Infos = dict[str, Any]
Vectors = NDArray[np.float32]


def _autoreset_mode(mode: object) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    return AutoresetMode(choice("autoreset_mode", mode, [known.value for known in AutoresetMode]))


class OneSeatVectorEnv(GeneratorSeeded, LearnerBatch, VectorEnv[Vectors, Any, Any]):
    """What `gymnasium.make_vec("authors_env:Authors-v0", num_envs=N)` makes: many one-seat games in one call.

    It gives what `SyncVectorEnv` gives over `OneSeatEnv`s, except that one seed is hashed into a seed for each env.
    It takes the arguments of `OneSeatEnv`, and these.

    Args:
        num_envs: The number of games.
        autoreset_mode: "next_step", "same_step" or "disabled", or an `AutoresetMode`.
        max_episode_steps: Truncates an episode after this many of the learner's steps, as `TimeLimit` does.
        disable_env_checker: Accepted as `gymnasium.make` accepts it. A native batch has no checker.
        reuse_buffers: Lets each step overwrite the arrays that the last one returned.
        threads: None follows `set_threads`. Results do not depend on it.
    """

    metadata = {  # noqa: RUF012
        "render_modes": list(RENDER_MODES),
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        game: str | Rules = "authors",
        num_envs: int = 1,
        *,
        opponents: object = "closer",
        partner: object = None,
        seat: int | None = None,
        trust_pickle: bool = False,
        trust_code: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,
        reuse_buffers: bool = False,
        threads: int | None = None,
        **keywords: Any,
    ) -> None:
        also = (*KEYWORDS, "num_envs", "autoreset_mode", "max_episode_steps", "reuse_buffers", "threads")
        self.settings = settings = Settings.read(game, keywords, on_illegal="replace", also=also)
        self.rules, self.render_mode = settings.rules, settings.render_mode
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        buffers = int(flag("reuse_buffers", reuse_buffers))
        self._episodes = Learners(
            settings,
            num_envs,
            opponents,
            partner,
            seat=seat,
            trust_pickle=trust_pickle,
            trust_code=trust_code,
            buffers=buffers,
            threads=threads,
            max_episode_steps=max_episode_steps,
        )
        self.num_envs = self._episodes.count
        self.single_observation_space = settings.observation_space()
        self.single_action_space = settings.action_space()
        self.single_state_space = settings.state_space()
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._over = np.zeros(self.num_envs, np.bool_)  # the games that wait to be dealt again
        self._everywhere = np.ones(self.num_envs, np.bool_)
        self._seal()

    @cached_property
    def observation_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        """The space of a batch of observations. It is built on first use, since its bounds outweigh the games."""
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vectors, Infos]:
        """Start new games, and play each up to its learner's first move.

        Args:
            seed: One seed for the batch, or a list. With a list, env i plays the games of a single env with seed i.
            options: `"deck"` or `"game"` as for a single env, or `"decks"` or `"games"` with one for each env.
                `"reset_mask"` has a bool for each env, and only those that are true start anew.
        """
        episodes = self._episodes
        starts = given_starts(self.rules, options, self.num_envs)
        chosen = self._reset_mask((options or {}).get("reset_mask"))
        seeds: Sequence[int | None] | None = None
        if isinstance(seed, list | tuple | range) or (isinstance(seed, np.ndarray) and seed.ndim):
            seeds = episodes.checked_seeds(seed)
            self._generator_assigned = False
        elif (batch_seed := self._seed_of_reset(seed)) is not None:
            seeds = episodes.spread(batch_seed)
        episodes.reset(np.flatnonzero(chosen), seeds, starts)
        self.closed = False
        self._over &= ~chosen
        return self._report(np.zeros(self.num_envs, np.bool_))

    def _reset_mask(self, given: ArrayLike | None) -> Flags:
        mask = np.ones(self.num_envs, np.bool_) if given is None else np.asarray(given)
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise AuthorsError(f"reset_mask must be {self.num_envs} bools, one for each env, not {brief(given)}")
        return mask

    def step(self, actions: ArrayLike) -> tuple[Vectors, NDArray[np.float64], Flags, Flags, Infos]:
        """Play one action in each game, and the others' up to each learner's next turn.

        If any action is refused, no game moves.
        """
        episodes = self._episodes
        episodes.require_open()
        ended_before = self._over.nonzero()[0]
        if len(ended_before) and self.autoreset_mode == AutoresetMode.DISABLED:
            raise IllegalMove(f"env {ended_before[0]}: the game is over; call reset(options={{'reset_mask': ...}})")
        (rewards, terminated, truncated), replaced = episodes.step(actions, self._over if len(ended_before) else None)
        if len(ended_before):
            terminated[ended_before] = truncated[ended_before] = False
            episodes.deal(ended_before)
        over = terminated | truncated
        ended = over.nonzero()[0]
        endings = self._outcome_infos(ended) if len(ended) else {}
        if self.autoreset_mode != AutoresetMode.SAME_STEP:
            self._over = over
        elif len(ended):
            endings = self._final_infos(endings, ended, replaced)
            replaced[ended] = False
            episodes.deal(ended)
        observations, infos = self._report(replaced)
        return observations, rewards.astype(np.float64), terminated, truncated, infos | endings

    def _for_some(self, rows: Rows, columns: dict[str, NDArray[Any]]) -> Infos:
        """Infos for some rows, in Gymnasium's form: an array over all envs, beside a `_name` that says where."""
        present = np.zeros(self.num_envs, np.bool_)
        present[rows] = True
        infos = {}
        for name, values in columns.items():
            shape = self.num_envs, *values.shape[1:]
            infos[name] = np.empty(shape, object) if values.dtype == object else np.zeros(shape, values.dtype)
            infos[name][rows] = values
            infos[f"_{name}"] = present.copy()
        return infos

    def _outcome_infos(self, ended: Rows) -> Infos:
        decided = self._episodes.decided(ended)
        return self._for_some(decided, self._episodes.results(decided)) if len(decided) else {}

    def _final_infos(self, outcomes: Infos, ended: Rows, replaced: Flags) -> Infos:
        vectors, masks = self._episodes.observe_some(ended)
        last: Infos = {"action_mask": masks, "seat": self._episodes.seats[ended], "illegal_action": replaced[ended]}
        infos = self._for_some(ended, {"final_obs": np.fromiter(vectors, object, len(ended))})
        return infos | {"final_info": self._for_some(ended, last) | outcomes, "_final_info": infos["_final_obs"].copy()}

    def _report(self, replaced: Flags) -> tuple[Vectors, Infos]:
        observations, masks = self._episodes.observe()
        self._episodes.show()
        infos = {"action_mask": masks, "seat": self._episodes.seats.copy(), "illegal_action": replaced}
        return observations, infos | {f"_{name}": self._everywhere.copy() for name in infos}

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Each env's attribute, or the result of its method.

        The methods are `action_masks`, `state`, `render`, `set_opponents` and `set_partner`.
        """
        rows = list(range(self.num_envs))
        if callable(getattr(type(self), name, None)):
            return tuple(self._call_each(name, rows, arguments, keywords))
        return tuple(self._attribute_of_each(name, rows))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Each env's attribute. They differ in `seat` and `players`, and share the rest."""
        return self.call(name)

    def set_attr(self, name: str, values: object) -> None:
        """Set `opponents`, `partner` or `seat`. A list has a value for each env, and they must be the same."""
        if isinstance(values, list | tuple):
            if len(values) != self.num_envs or any(value != values[0] for value in values):
                raise AuthorsError(
                    f"set_attr reads a list as a value for each of the {self.num_envs} envs, and a native batch has "
                    "one for all. For agents to draw from, call set_opponents or set_partner"
                )
            values = values[0]
        self._set_for_all(name, values)

    def render(self) -> tuple[Any, ...] | None:
        """A frame for each env; in `human` mode the first env is shown."""
        if self.render_mode in (None, "human"):
            self._episodes.show()
            return None
        return tuple(self._episodes.render(row) for row in range(self.num_envs))

    def close_extras(self, **_keywords: object) -> None:
        """What `close` does: it closes the window and ends the agents' programs."""
        # Gymnasium also closes an env when it is collected, even one whose constructor refused its keywords.
        if hasattr(self, "_episodes"):
            self._episodes.close()
