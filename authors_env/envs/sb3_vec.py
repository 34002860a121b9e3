"""The native Stable-Baselines3 VecEnv. Import it through `authors_env.sb3`, which checks for the extra."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from authors_env.envs.learner_forms import LearnerBatch
from authors_env.envs.learners import KEYWORDS, Learners
from authors_env.envs.resets import given_start, given_starts
from authors_env.envs.settings import RENDER_FPS, Frame, Settings
from authors_env.errors import AuthorsError
from authors_env.rules import Rules
from authors_env.support.values import flag
from authors_env.tables.tables import Flags, Rows


class OneSeatVecEnv(LearnerBatch, VecEnv):
    """Many one-seat games, with masks for MaskablePPO and the episode statistics that `Monitor` would add.

    A finished game is dealt again in the same step. Its info has `win_share`, `books`, and `cut_off`, which says
    whether it reached `max_asks`. The class takes the arguments of `OneSeatEnv`, and these.

    Args:
        n_envs: The number of games.
        seed: Seeds the first `reset`.
        max_episode_steps: Truncates an episode after this many of the learner's steps, as `TimeLimit` does.
        reuse_buffers: Lets two sets of arrays take turns, in place of new ones at each step.
        threads: None follows `set_threads`. Results do not depend on it.
    """

    def __init__(
        self,
        game: str | Rules = "authors",
        n_envs: int = 1,
        seed: int | None = None,
        *,
        opponents: object = "closer",
        partner: object = None,
        seat: int | None = None,
        trust_pickle: bool = False,
        trust_code: bool = False,
        max_episode_steps: int | None = None,
        reuse_buffers: bool = False,
        threads: int | None = None,
        **keywords: Any,
    ) -> None:
        also = (*KEYWORDS, "n_envs", "seed", "max_episode_steps", "reuse_buffers", "threads")
        self.settings = settings = Settings.read(game, keywords, on_illegal="replace", also=also)
        self.rules, self.render_mode = settings.rules, settings.render_mode
        # SB3 stores a step's observation only after the next step, so two buffers take turns.
        buffers = 2 * flag("reuse_buffers", reuse_buffers)
        self._episodes = Learners(
            settings,
            n_envs,
            opponents,
            partner,
            seat=seat,
            trust_pickle=trust_pickle,
            trust_code=trust_code,
            buffers=buffers,
            threads=threads,
            max_episode_steps=max_episode_steps,
        )
        super().__init__(self._episodes.count, settings.observation_space(), settings.action_space())
        self.metadata["render_fps"] = RENDER_FPS  # type: ignore[assignment]
        self._actions: ArrayLike = ()
        self._returns = np.zeros(self.num_envs)
        self._started = time.time()
        if seed is not None:
            self.seed(seed)
        self._seal()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. Returns the seeds with which single envs would play the same games."""
        self._seeds = list(self._episodes.spread(seed))
        return self._seeds

    def reset(self) -> NDArray[np.float32]:
        """Start every game anew, by the last `seed` and `set_options`. An env's options are those of `OneSeatEnv`."""
        if len(self._options) != self.num_envs:
            raise AuthorsError(f"a list of options needs one for each of the {self.num_envs} envs")
        # One dict is copied for every env, and may itself have a list with an entry for each.
        if self._options[0] and self._options[0].keys() & {"decks", "games"}:
            starts = given_starts(self.rules, self._options[0], self.num_envs)
        else:
            starts = [given_start(self.rules, options) for options in self._options]
        seeds = self._seeds
        self._reset_seeds()
        self._reset_options()
        self._episodes.reset(self._episodes.tables.all_rows, seeds, starts)
        self._returns[:] = 0
        observations, self.reset_infos = self._report(np.zeros(self.num_envs, np.bool_))
        return observations

    def step_async(self, actions: ArrayLike) -> None:
        """Keep an action for each game, for `step_wait` to play."""
        self._episodes.require_open()
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play the kept actions, and the others' up to each learner's next turn."""
        outcome, replaced = self._episodes.step(self._actions)
        self._returns += outcome.rewards
        dones = outcome.terminated | outcome.truncated
        ended = np.flatnonzero(dones)
        endings = self._end(ended, ~outcome.terminated[ended]) if len(ended) else []
        observations, infos = self._report(replaced)
        for row, ending in zip(ended.tolist(), endings, strict=True):
            self.reset_infos[row] = {**infos[row], "illegal_action": False}
            infos[row] |= ending
        return observations, outcome.rewards, dones, infos

    def _end(self, rows: Rows, timed_out: Flags) -> list[dict[str, Any]]:
        """Deal again in these rows. Returns what their infos say of the episodes that ended."""
        episodes = self._episodes
        elapsed = round(time.time() - self._started, 6)
        vectors, _ = episodes.observe_some(rows)
        results = episodes.results(rows) | {"cut_off": episodes.tables.truncated[rows]}
        decided = set(episodes.decided(rows).tolist())
        endings = []
        for index, row in enumerate(rows.tolist()):
            ending = {
                "terminal_observation": vectors[index],
                "TimeLimit.truncated": bool(timed_out[index]),
                "episode": {"r": round(float(self._returns[row]), 6), "l": int(episodes.steps[row]), "t": elapsed},
            }
            if row in decided:
                ending |= {name: values[index].item() for name, values in results.items()}
            endings.append(ending)
        self._returns[rows] = 0
        episodes.deal(rows)
        return endings

    def _report(self, replaced: Flags) -> tuple[NDArray[np.float32], list[dict[str, Any]]]:
        observations, masks = self._episodes.observe()
        self._episodes.show()
        return observations, [
            {"action_mask": mask, "seat": seat, "illegal_action": illegal, "TimeLimit.truncated": False}
            for mask, seat, illegal in zip(masks, self._episodes.seats.tolist(), replaced.tolist(), strict=True)
        ]

    def get_images(self) -> Sequence[NDArray[np.uint8] | None]:
        """A picture of each game in `rgb_array` mode, and otherwise None for each."""
        if self.render_mode != "rgb_array":
            return [None] * self.num_envs
        return self.env_method("render")

    def render(self, mode: str | None = None) -> Frame:  # type: ignore[override]
        """The pictures of all the games, tiled; in the `ansi` and `human` modes, the first game."""
        if self.render_mode in ("ansi", "human") and mode in (None, self.render_mode):
            return self._episodes.render(0)
        return super().render(mode)

    def close(self) -> None:
        """Close the window and end the agents' programs. `step` is then refused until the next `reset`."""
        self._episodes.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Each env's attribute. They differ in `seat` and `players`, and share the rest."""
        return self._attribute_of_each(attr_name, list(self._get_indices(indices)))

    def has_attr(self, attr_name: str) -> bool:
        """Whether `get_attr` knows this name."""
        return attr_name in ("seat", "players") or super().has_attr(attr_name)

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        """Set `opponents`, `partner` or `seat`, for all the envs. The other settings are refused."""
        self._require_all("set_attr", self._get_indices(indices))
        self._set_for_all(attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any) -> list[Any]:
        """Call `action_masks`, `state`, `render`, `set_opponents` or `set_partner`."""
        return self._call_each(method_name, list(self._get_indices(indices)), args, keywords)

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """Only `Monitor` counts as present, so that SB3 reads the episode statistics."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]
