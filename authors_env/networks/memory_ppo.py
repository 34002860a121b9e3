"""MaskablePPO for a network with a memory."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from authors_env.errors import AuthorsError
from authors_env.networks.contract import NetworkSpec, remembers
from authors_env.networks.design import Design
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules


def _initial_states(network: Any, count: int) -> Any:
    return network.initial_state(count).detach().flatten(1).cpu().numpy()


class _WithState(VecEnvWrapper):
    """Puts the seat's state after each observation, so that SB3 stores and shuffles the two together."""

    policy: Any
    venv: Any

    def __init__(self, env: VecEnv, width: int) -> None:
        super().__init__(env, spaces.Box(-np.inf, np.inf, (width,), np.float32))

    def reset(self) -> Any:
        return np.hstack([self.venv.reset(), _initial_states(self.policy.network, self.num_envs)])

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        states = self.policy.next_state.flatten(1).cpu().numpy()
        for row in np.flatnonzero(dones):
            infos[row]["terminal_observation"] = np.hstack([infos[row]["terminal_observation"], states[row]])
        states = np.where(dones[:, None], _initial_states(self.policy.network, self.num_envs), states)
        return np.hstack([observations, states]), rewards, dones, infos


class MemoryMaskablePPO(MaskablePPO):
    """MaskablePPO that carries each game's state from step to step. With no memory to carry, it is MaskablePPO.

    It learns from the states that were played with, so a gradient reaches back one decision and no further.
    """

    def __init__(self, policy: Any, env: Any, *arguments: Any, **keywords: Any) -> None:
        set_up, keywords["_init_setup_model"] = keywords.get("_init_setup_model", True), False
        super().__init__(policy, env, *arguments, **keywords)
        if set_up:
            self._setup_model()

    def _setup_model(self) -> None:
        given = self.policy_kwargs
        if given.get("network") is not None and self.env is not None:
            spec = NetworkSpec(Rules.from_dict(given["rules"]), Encoding(**given["encoding"]))
            network = Design.of(given["network"], given["options"]).build(spec)
            if remembers(network) and not isinstance(self.env, _WithState):
                self.env = _WithState(self.env, spec.observation_size + _initial_states(network, 1).size)
                self.observation_space = self.env.observation_space
        super()._setup_model()
        if isinstance(self.env, _WithState):
            self.env.policy = self.policy

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """Train on in this environment. A saved model is loaded without one, and given it here."""
        if remembers(getattr(self.policy, "network", self.policy)):
            env = _WithState(self._wrap_env(env, self.verbose), int(np.prod(self.observation_space.shape or ())))
            env.policy = self.policy
        super().set_env(env, force_reset)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, *arguments: Any, **keywords: Any
    ) -> Any:
        """Actions and the next state. Hand that state back with the next observations, as SB3's recurrent models do."""
        policy: Any = self.policy
        if not remembers(getattr(policy, "network", policy)):
            return super().predict(observation, state, episode_start, *arguments, **keywords)
        rows = np.atleast_2d(observation)
        if rows.shape[1] != policy.spec.observation_size:
            raise AuthorsError("predict takes the observations of the environment as it was made, without a state")
        first = _initial_states(policy.network, len(rows))
        starts = np.reshape(False if episode_start is None else episode_start, (-1, 1))
        joined = np.hstack([rows, first if state is None else np.where(starts, first, state)])
        with torch.no_grad():
            actions, _ = super().predict(joined, None, None, *arguments, **keywords)
        return actions.reshape(np.shape(observation)[:-1]), policy.next_state.flatten(1).cpu().numpy()
