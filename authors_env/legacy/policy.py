"""What `CardPolicy` does when it is given no `network`: it has the network of release 0.1."""

from functools import cache
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution

from authors_env.errors import AuthorsError
from authors_env.legacy.checkpoint import Checkpoint, checked_sizes
from authors_env.legacy.choosing import pick
from authors_env.legacy.layers import sum_by
from authors_env.legacy.network import Architecture, CardNetwork, Output, dense_logits, log_probabilities
from authors_env.legacy.tokens import Tokens, tokenise, whole_batch
from authors_env.networks.policy import CardPolicy as CardPolicy
from authors_env.networks.policy import policy_kwargs as policy_kwargs
from authors_env.networks.policy import save_checkpoint as save_checkpoint


def _as_array(values: Any) -> Any:
    return values.cpu().numpy() if isinstance(values, torch.Tensor) else np.asarray(values)


class FirstCardPolicy(CardPolicy):
    def _take_network(
        self, width: int = 64, action_width: int = 32, depth: int = 0, *_: int, **keywords: Any
    ) -> dict[str, Any]:
        self.architecture = Architecture.fitting(self.rules, *checked_sizes(width, action_width, depth))
        return keywords

    def _network_keywords(self) -> dict[str, int]:
        return self.architecture.sizes

    def _new_network(self) -> CardNetwork:
        return CardNetwork(self.architecture, self._sb3_seed())

    def checkpoint(self, training: dict[str, Any]) -> Checkpoint:
        return Checkpoint(self.network, self.rules, self.encoding, training)

    def _run(self, observations: Any, masks: Any) -> tuple[Tokens, Output]:
        shape = len(observations), self.rules.num_actions
        masks = np.ones(shape, np.int8) if masks is None else _as_array(masks).reshape(shape)
        source = whole_batch(self.rules, self.encoding, _as_array(observations), masks)
        self._refuse_if_rescaled(torch.as_tensor(observations))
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


@cache
def with_the_first_network(kind: type[CardPolicy]) -> Any:
    """`CardPolicy`, or a user's subclass of it, with the methods above in place of its own."""
    if issubclass(kind, FirstCardPolicy):
        return kind
    return FirstCardPolicy if kind is CardPolicy else type(kind.__name__, (kind, FirstCardPolicy), {})
