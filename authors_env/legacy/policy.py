"""Our network as a policy for sb3-contrib's MaskablePPO."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule

from authors_env.errors import AuthorsError
from authors_env.legacy.choosing import pick
from authors_env.legacy.layers import sum_by
from authors_env.legacy.network import Architecture, CardNetwork, Output, dense_logits, log_probabilities
from authors_env.legacy.tokens import Tokens, tokenise, whole_batch
from authors_env.networks.checkpoint import Checkpoint, checked_sizes
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules
from authors_env.support.files import PathLike


def policy_kwargs(env: Any, **sizes: int) -> dict[str, Any]:
    """What `CardPolicy` must know of one of our environments, vectorised or not; `sizes` are its widths and depth."""
    settings = env.get_attr("settings", [0])[0] if hasattr(env, "get_attr") else env.unwrapped.settings
    return {"rules": settings.rules.to_dict(), "encoding": asdict(settings.encoding), **sizes}


def _as_array(values: Any) -> Any:
    return values.cpu().numpy() if isinstance(values, torch.Tensor) else np.asarray(values)


class CardPolicy(MaskableActorCriticPolicy):
    """Shares its weights across cards, books and seats. It needs `policy_kwargs=policy_kwargs(env)`."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        rules: dict[str, Any] | None = None,
        encoding: dict[str, Any] | None = None,
        width: int = 64,
        action_width: int = 32,
        depth: int = 0,
        **keywords: Any,
    ) -> None:
        if rules is None:
            raise AuthorsError("CardPolicy needs policy_kwargs=authors_env.sb3.policy_kwargs(env)")
        self.rules, self.encoding = Rules.from_dict(rules), Encoding(**(encoding or {}))
        self.architecture = Architecture.fitting(self.rules, *checked_sizes(width, action_width, depth))
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = CardNetwork(self.architecture, self._sb3_seed())
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    @staticmethod
    def _sb3_seed() -> int:
        """SB3 seeds a model through torch's generator, so its policy has to draw from that."""
        return int(torch.randint(2**62, ()))

    def _get_constructor_parameters(self) -> dict[str, Any]:
        ours = {"rules": self.rules.to_dict(), "encoding": asdict(self.encoding)}
        return super()._get_constructor_parameters() | ours | self.architecture.sizes

    def _run(self, observations: Any, masks: Any) -> tuple[Tokens, Output]:
        shape = len(observations), self.rules.num_actions
        masks = np.ones(shape, np.int8) if masks is None else _as_array(masks).reshape(shape)
        source = whole_batch(self.rules, self.encoding, _as_array(observations), masks)
        tokens = tokenise([source], self.device, deep=self.architecture.deep)
        return tokens, self.network(tokens)

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        tokens, output = self._run(obs, action_masks)
        picked = pick(tokens, output.logits, None if deterministic else np.random.default_rng(self._sb3_seed()))
        if picked.min() < 0:
            raise AuthorsError(f"env {picked.argmin()} has no legal action")
        picks = torch.from_numpy(picked).to(self.device)
        return tokens.action_numbers[picks], output.values[:, None], log_probabilities(tokens, output.logits)[picks]

    def evaluate_actions(
        self, obs: torch.Tensor, actions: torch.Tensor, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        tokens, output = self._run(obs, action_masks)
        logs, rows = log_probabilities(tokens, output.logits), tokens.action_rows
        taken = tokens.action_numbers == actions.flatten().index_select(0, rows)
        return output.values[:, None], sum_by(rows, logs * taken, len(obs)), -sum_by(rows, logs * logs.exp(), len(obs))

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        tokens, output = self._run(obs, action_masks)
        return self.action_dist.proba_distribution(dense_logits(tokens, output.logits, self.rules.num_actions))

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self._run(obs, np.zeros((len(obs), self.rules.num_actions), np.int8))[1].values[:, None]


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
    Checkpoint(policy.network, policy.rules, policy.encoding, training).save(path, overwrite=overwrite)
