"""Any network that keeps the contract, as a policy for sb3-contrib's MaskablePPO."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import gymnasium
import numpy as np
import torch
from numpy.typing import ArrayLike
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize
from torch import Tensor, nn

from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import Checkpoint
from authors_env.networks.contract import (
    BrokenNetwork,
    Prepared,
    initial_state,
    move_probabilities,
    prepare,
    run,
    sample,
)
from authors_env.networks.factory import STORED_NETWORK, NetworkClass, NetworkFactory
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.stalling import without_stalling
from authors_env.networks.validation import check_network
from authors_env.networks.wrappers import are_unchanged, changing_wrapper
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules

_CHECKED_ROWS = 4  # a wrapper changes every row, so a few show it


def _changed_observations(how: str) -> AuthorsError:
    return AuthorsError(
        f"CardPolicy reads the observation as the environment gives it, and {how}. Drop any wrapper that changes "
        "observations, such as RescaleObservation or VecFrameStack, and give VecNormalize norm_obs=False"
    )


def policy_kwargs(
    env: VecEnv | gymnasium.Env[Any, Any], network: str | NetworkClass = "cards", **options: Any
) -> dict[str, Any]:
    """The `policy_kwargs` with which MaskablePPO builds a `CardPolicy`.

    Args:
        env: One of our one-seat environments, vectorised or not. Its wrappers must leave the observation as it is.
        network: A shipped network's name, "file.py:Net" or a class.
        **options: The keywords of the network's constructor.
    """
    if wrapper := changing_wrapper(env):
        raise _changed_observations(f"{wrapper} changes it")
    if isinstance(env, VecEnv):
        if getattr(unwrap_vec_normalize(env), "norm_obs", False):
            raise _changed_observations("VecNormalize rescales it")
        settings = env.get_attr("settings", [0])[0]
    else:
        settings = env.get_wrapper_attr("settings")
    table = {"rules": settings.rules.to_dict(), "encoding": asdict(settings.encoding)}
    return table | {"network": network or "cards", "options": options}


def state_size(network: nn.Module) -> int:
    """The number of entries in a seat's memory; 0 if the network has none."""
    state = initial_state(network, 1)
    return 0 if state is None else state.numel()


class CardPolicy(MaskableActorCriticPolicy):
    """Seats a network in MaskablePPO: `MaskablePPO(CardPolicy, env, policy_kwargs=policy_kwargs(env))`.

    SB3 gives the first three arguments, and `policy_kwargs` the next four.

    Args:
        observation_space: The environment's.
        action_space: The environment's.
        lr_schedule: The learning rate, by the progress that remains.
        rules: The rules, as `Rules.to_dict` gives them.
        encoding: The settings of the observation.
        network: The network's name or class.
        options: The keywords of its constructor.
        **keywords: Those of SB3's own policies, such as `optimizer_class`.
    """

    network: nn.Module
    next_state: Tensor | None
    """The memory after the latest call, which `MemoryMaskablePPO` carries on."""

    def __init__(
        self,
        observation_space: gymnasium.Space[Any],
        action_space: gymnasium.Space[Any],
        lr_schedule: Schedule,
        rules: dict[str, Any] | None = None,
        encoding: dict[str, Any] | None = None,
        network: str | NetworkClass | None = None,
        options: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        if rules is None:
            raise AuthorsError("CardPolicy needs policy_kwargs=authors_env.sb3.policy_kwargs(env)")
        if network is None:
            # `policy_kwargs` always names a network, so this is a save from when there was only one.
            network = STORED_NETWORK
            options = {key: keywords.pop(key) for key in ("width", "action_width", "depth") if key in keywords}
        self.rules, self.encoding = Rules.from_dict(rules), Encoding(**(encoding or {}))
        self.spec = NetworkSpec(self.rules, self.encoding)
        self.factory = NetworkFactory.of(network, options)
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def _build(self, lr_schedule: Schedule) -> None:
        # SB3 seeds a model through torch's generator, so its policy has to draw from that.
        seed = int(torch.randint(2**62, ()))
        self.network = self.factory.build(self.spec, seed)
        self._tie_breaks = np.random.default_rng(seed)
        check_network(self.factory, self.network, self.spec)
        self._check_observation_space()
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def _check_observation_space(self) -> None:
        shape, size, memory = self.observation_space.shape, self.spec.observation_size, state_size(self.network)
        if memory and shape == (size,):
            raise AuthorsError(
                f"the network {self.factory.name} has a memory, which MaskablePPO does not carry from step to step. "
                "Use authors_env.sb3.MemoryMaskablePPO in its place"
            )
        if shape != (size + memory,):
            raise _changed_observations(f"this one has the shape {shape} in place of ({size},)")

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {
            "rules": self.rules.to_dict(),
            "encoding": asdict(self.encoding),
            "network": self.factory.network_class,
            "options": self.factory.options,
        }

    def to_checkpoint(self, training: dict[str, Any]) -> Checkpoint:
        """The live network as a checkpoint, with this record of its `training`."""
        return Checkpoint(self.network, self.rules, self.encoding, training, factory=self.factory)

    def _run(self, obs: PyTorchObs, masks: ArrayLike | None) -> tuple[Prepared, Tensor, Tensor, Tensor | None]:
        """The features, logits, values and next state. Any columns after the observation are the seat's state."""
        assert isinstance(obs, Tensor)
        spec = self.spec
        observation = obs[:, : spec.observation_size].float()
        if not are_unchanged(spec, observation[:_CHECKED_ROWS].detach().cpu().numpy()):
            raise _changed_observations("this one has been changed")
        state = initial_state(self.network, len(obs))
        if state is not None:
            state = obs[:, spec.observation_size :].float().reshape(state.shape)
        shape = len(obs), spec.actions
        mask = torch.as_tensor(np.ones(shape) if masks is None else masks, device=obs.device).reshape(shape) != 0
        mask = without_stalling(spec, observation, mask)
        prepared = prepare(self.network, observation, mask)
        return prepared, *run(self.network, prepared, mask, state)

    def forward(
        self, obs: PyTorchObs, deterministic: bool = False, action_masks: ArrayLike | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Actions, values and log probabilities. With `deterministic`, each action is one of the best, at random."""
        prepared, logits, value, self.next_state = self._run(obs, action_masks)
        if logits.isnan().any():
            raise BrokenNetwork(f"the logits of the network {self.factory.name} came out NaN")
        if deterministic:
            probabilities = move_probabilities(self.network, prepared, logits, sample=False)
            draws = torch.from_numpy(self._tie_breaks.random(len(logits))).to(value)
        else:
            probabilities, draws = logits.softmax(1), torch.rand_like(value)
        actions = sample(probabilities, draws)
        return actions, value[:, None], logits.log_softmax(1).gather(1, actions[:, None])[:, 0]

    def _predict(
        self, observation: PyTorchObs, deterministic: bool = False, action_masks: ArrayLike | None = None
    ) -> Tensor:
        return self.forward(observation, deterministic, action_masks)[0]

    def evaluate_actions(
        self, obs: PyTorchObs, actions: Tensor, action_masks: ArrayLike | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Values, the log probabilities of the `actions`, and entropies."""
        _, logits, value, _ = self._run(obs, action_masks)
        log_probabilities = logits.log_softmax(1)
        entropy = -(log_probabilities * logits.softmax(1)).sum(1)
        return value[:, None], log_probabilities.gather(1, actions.view(-1, 1))[:, 0], entropy

    def get_distribution(self, obs: PyTorchObs, action_masks: ArrayLike | None = None) -> MaskableDistribution:
        """The softmax of the masked logits."""
        _, logits, _, self.next_state = self._run(obs, action_masks)
        return self.action_dist.proba_distribution(logits)

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        """SB3 gives no mask here, so the value is that with every action allowed."""
        _, _, value, _ = self._run(obs, None)
        return value[:, None]
