"""MaskablePPO for a network with a memory."""

import io
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor

from authors_env.errors import AuthorsError
from authors_env.networks.contract import initial_state, remembers
from authors_env.networks.factory import NetworkFactory
from authors_env.networks.policy import CardPolicy, state_size
from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules


def _as_rows(state: Tensor | None) -> NDArray[np.float32]:
    assert state is not None
    return state.detach().reshape(len(state), -1).cpu().numpy()


class WithState(VecEnvWrapper):
    """Puts a state of `size` entries after each observation, so that SB3 stores and shuffles the two together."""

    policy: CardPolicy

    def __init__(self, env: VecEnv, size: int) -> None:
        width = int(np.prod(env.observation_space.shape or ())) + size
        super().__init__(env, spaces.Box(-np.inf, np.inf, (width,), np.float32))

    def _first_states(self) -> NDArray[np.float32]:
        return _as_rows(initial_state(self.policy.network, self.num_envs))

    def reset(self) -> NDArray[np.float32]:
        return np.hstack([np.asarray(self.venv.reset()), self._first_states()])

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        states = _as_rows(self.policy.next_state)
        for row in np.flatnonzero(dones):
            infos[row]["terminal_observation"] = np.hstack([infos[row]["terminal_observation"], states[row]])
        states = np.where(dones[:, None], self._first_states(), states)
        return np.hstack([np.asarray(observations), states]), rewards, dones, infos


class MemoryMaskablePPO(MaskablePPO):
    """MaskablePPO that carries each game's state from step to step. It takes MaskablePPO's arguments.

    It learns from the states that were played with, so a gradient reaches back one decision and no further.
    With no memory to carry, it is MaskablePPO.
    """

    @property
    def _policy_with_memory(self) -> CardPolicy | None:
        return self.policy if isinstance(self.policy, CardPolicy) and remembers(self.policy.network) else None

    def _with_state(self, env: GymEnv, size: int) -> WithState:
        return env if isinstance(env, WithState) else WithState(self._wrap_env(env, self.verbose), size)

    def _setup_model(self) -> None:
        given = self.policy_kwargs
        if given.get("network") is not None and self.env is not None:
            # The policy is built for the widened space, so a first network has to say how wide that is.
            spec = NetworkSpec(Rules.from_dict(given["rules"]), Encoding(**given["encoding"]))
            if size := state_size(NetworkFactory.of(given["network"], given["options"]).build(spec)):
                self.env = self._with_state(self.env, size)
                self.observation_space = self.env.observation_space
        super()._setup_model()
        if isinstance(self.env, WithState) and (policy := self._policy_with_memory):
            self.env.policy = policy

    def set_env(self, env: GymEnv, force_reset: bool = True) -> None:
        """As MaskablePPO's: go on in `env`, which must have as many games as the present one."""
        if policy := self._policy_with_memory:
            env = self._with_state(env, state_size(policy.network))
            env.policy = policy
        super().set_env(env, force_reset)

    @classmethod
    def load(
        cls, path: str | Path | io.BufferedIOBase, env: GymEnv | None = None, *arguments: Any, **keywords: Any
    ) -> Self:
        """As MaskablePPO's: read the save at `path`, to go on in `env`, which may have any number of games."""
        if env is not None:
            saved = super().load(path, None, *arguments, **keywords)
            if policy := saved._policy_with_memory:
                env = saved._with_state(env, state_size(policy.network))
        return super().load(path, env, *arguments, **keywords)

    def predict(  # type: ignore[override]
        self,
        observation: NDArray[np.float32],
        state: NDArray[np.float32] | None = None,
        episode_start: NDArray[np.bool_] | None = None,
        deterministic: bool = False,
        action_masks: NDArray[np.bool_] | None = None,
    ) -> tuple[NDArray[np.int64], object]:
        """Actions and the next state. Hand that state back with the next observations, as for SB3's recurrent models.

        Args:
            observation: One observation, or one for each game.
            state: What the last call returned, or None to begin.
            episode_start: For each game, whether it has just begun, so that its state starts afresh.
            deterministic: Whether to play a best move, and not a drawn one.
            action_masks: True for the legal actions.
        """
        policy = self._policy_with_memory
        if policy is None:
            return super().predict(observation, None, episode_start, deterministic, action_masks)
        rows = np.atleast_2d(observation)
        if rows.shape[1] != policy.spec.observation_size:
            raise AuthorsError("predict takes the observations of the environment as it was made, without a state")
        states = _as_rows(initial_state(policy.network, len(rows)))
        if state is not None:
            states = state if episode_start is None else np.where(np.reshape(episode_start, (-1, 1)), states, state)
        actions, _ = super().predict(np.hstack([rows, states]), None, None, deterministic, action_masks)
        return actions.reshape(np.shape(observation)[:-1]), _as_rows(policy.next_state)
