"""Any network that keeps the contract, as a policy for sb3-contrib's MaskablePPO."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize
from torch import Tensor

from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import Checkpoint
from authors_env.networks.contract import NetworkSpec, prepare, remembers, run, sample
from authors_env.networks.design import Design
from authors_env.networks.stalling import without_stalling
from authors_env.networks.trial import refuse_unless_it_keeps_the_contract
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules
from authors_env.support.files import PathLike

_UNNORMALISED = (
    "CardPolicy reads the observation as the environment gives it, and {}. Drop VecNormalize, or give it norm_obs=False"
)


def policy_kwargs(env: Any, network: Any = None, **options: Any) -> dict[str, Any]:
    """What `CardPolicy` must know of one of our environments, vectorised or not.

    `network` is "cards", "deep-cards", "mlp", "gru", "file.py:Net" or a class, which is built with `options`.
    Without one, the policy has the network of release 0.1, and `options` are its widths and depth.
    """
    if isinstance(env, VecEnv) and getattr(unwrap_vec_normalize(env), "norm_obs", False):
        raise AuthorsError(_UNNORMALISED.format("VecNormalize rescales it"))
    settings = env.get_attr("settings", [0])[0] if isinstance(env, VecEnv) else env.unwrapped.settings
    table = {"rules": settings.rules.to_dict(), "encoding": asdict(settings.encoding)}
    return table | (options if network is None else {"network": network, "options": options})


class CardPolicy(MaskableActorCriticPolicy):
    """Seats a network in MaskablePPO. It needs `policy_kwargs=policy_kwargs(env, network=...)`."""

    network: Any

    def __new__(cls, *_arguments: Any, **keywords: Any) -> Self:
        if keywords.get("network") is None and (keywords or _arguments):
            from authors_env.legacy.policy import with_the_first_network

            cls = with_the_first_network(cls)
        return super().__new__(cls)

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        rules: dict[str, Any] | None = None,
        encoding: dict[str, Any] | None = None,
        *sizes: int,
        **keywords: Any,
    ) -> None:
        if rules is None:
            raise AuthorsError("CardPolicy needs policy_kwargs=authors_env.sb3.policy_kwargs(env, network='cards')")
        self.rules, self.encoding = Rules.from_dict(rules), Encoding(**(encoding or {}))
        self.spec = NetworkSpec(self.rules, self.encoding)
        super().__init__(observation_space, action_space, lr_schedule, **self._take_network(*sizes, **keywords))

    def _take_network(self, *_: int, **keywords: Any) -> dict[str, Any]:
        """Returns the keywords that are SB3's."""
        self.design = Design.of(keywords.pop("network"), keywords.pop("options", None))
        return keywords

    def _network_keywords(self) -> Mapping[str, Any]:
        return {"network": self.design.kind, "options": self.design.options}

    def _new_network(self) -> Any:
        network = self.design.build(self.spec, self._sb3_seed())
        refuse_unless_it_keeps_the_contract(self.design.name, network, self.spec)
        if remembers(network) and self.observation_space.shape == (self.spec.observation_size,):
            raise AuthorsError(
                f"the network {self.design.name} has a memory, which MaskablePPO does not carry from step to step. "
                "Use authors_env.sb3.MemoryMaskablePPO in its place"
            )
        return network

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = self._new_network()
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    @staticmethod
    def _sb3_seed() -> int:
        """SB3 seeds a model through torch's generator, so its policy has to draw from that."""
        return int(torch.randint(2**62, ()))

    def _get_constructor_parameters(self) -> dict[str, Any]:
        table = {"rules": self.rules.to_dict(), "encoding": asdict(self.encoding)}
        return {**super()._get_constructor_parameters(), **table, **self._network_keywords()}

    def checkpoint(self, training: dict[str, Any]) -> Checkpoint:
        """The live network, with this record of its training."""
        return Checkpoint(self.network, self.rules, self.encoding, training, design=self.design)

    def _refuse_if_rescaled(self, observations: Tensor) -> None:
        hands = observations[:, self.spec.layout["hand"].slice]
        if (hands * (1 - hands)).any():
            raise AuthorsError(_UNNORMALISED.format("this one has been rescaled"))

    def _outputs(self, obs: Any, masks: Any) -> tuple[Tensor, Tensor, Tensor | None]:
        """Any columns after the observation are the seat's state, which `MemoryMaskablePPO` puts there."""
        spec, state, shape = self.spec, None, (len(obs), self.spec.actions)
        self._refuse_if_rescaled(obs)
        observation = obs[:, : spec.observation_size].float()
        if remembers(self.network):
            state = obs[:, spec.observation_size :].reshape(self.network.initial_state(len(obs)).shape)
        mask = torch.as_tensor(np.ones(shape) if masks is None else masks, device=obs.device).reshape(shape) != 0
        mask = without_stalling(spec, observation, mask)
        return run(self.network, prepare(self.network, observation, mask), mask, state)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, value, self.next_state = self._outputs(obs, action_masks)
        actions = logits.argmax(1) if deterministic else sample(logits.softmax(1), torch.rand_like(value))
        return actions, value[:, None], logits.log_softmax(1).gather(1, actions[:, None])[:, 0]

    def evaluate_actions(self, obs: Tensor, actions: Tensor, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        logits, value, _ = self._outputs(obs, action_masks)
        logs = logits.log_softmax(1)
        return value[:, None], logs.gather(1, actions.view(-1, 1))[:, 0], -(logs * logits.softmax(1)).sum(1)

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        logits, _, self.next_state = self._outputs(obs, action_masks)
        return self.action_dist.proba_distribution(logits)

    def predict_values(self, obs: Any) -> Tensor:
        """SB3 gives no mask here, so the value is that with every action allowed."""
        return self._outputs(obs, None)[1][:, None]


def save_checkpoint(model: Any, path: PathLike, *, overwrite: bool = False) -> None:
    """Save a MaskablePPO model that uses `CardPolicy`, or the policy itself, as a checkpoint."""
    policy = getattr(model, "policy", model)
    if not isinstance(policy, CardPolicy):
        raise AuthorsError(
            f"only a CardPolicy can be saved as a checkpoint, not a {type(policy).__name__}; "
            "save other models with model.save(), and load them with trust_pickle"
        )
    training = {
        "trainer": "user",
        "steps": int(getattr(model, "num_timesteps", 0)),
        "seed": getattr(model, "seed", None),
    }
    policy.checkpoint(training).save(path, overwrite=overwrite)
