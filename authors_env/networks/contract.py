"""What a network is given, what it must return, and the one way in which we call it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from authors_env.errors import AuthorsError
from authors_env.observation.layout import Encoding, Part, observation_layout, vector_size
from authors_env.rules import Rules

MASKED_LOGIT = -1e8


class BrokenNetwork(AuthorsError):
    """A network that does not keep the contract."""


@dataclass(frozen=True)
class NetworkSpec:
    """The first argument of a network's constructor: the table that it will play."""

    rules: Rules
    encoding: Encoding = field(default_factory=Encoding)

    @cached_property
    def layout(self) -> dict[str, Part]:
        """The parts of the observation by name, each with its `slice`, `shape`, `low` and `high`."""
        return observation_layout(self.rules, **vars(self.encoding))

    @property
    def observation_size(self) -> int:
        """The length of an observation."""
        return vector_size(self.layout)

    @property
    def actions(self) -> int:
        """The number of actions, and so of logits."""
        return self.rules.num_actions


class Forecast(NamedTuple):
    """What a network's optional `forecast(features)` returns, for the self-play trainer to learn with less noise."""

    logits: Tensor
    values: Tensor  # [n, book + 1]: the value's share of each book of the deck, and the rest
    hits: Tensor  # [n, ask]: the log-odds that each legal ask hits
    swings: Callable[[Tensor], Tensor]  # from an ask in each row to [n, book + 1]: what a hit gains over a miss


def remembers(network: nn.Module) -> bool:
    return hasattr(network, "initial_state")


def prepare(network: Any, observation: Tensor, mask: Tensor) -> Any:
    """The part of a call that has no weights, so that a trainer can keep it from the rollout for the update."""
    return network.features(observation, mask) if splits(network) else observation


def run(network: Any, prepared: Any, mask: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor, Any]:
    """Masked logits, values, and the next state or None."""
    if state is not None:
        logits, value, state = network(prepared, mask, state)
    else:
        logits, value = network.from_features(prepared) if splits(network) else network(prepared, mask)
    return masked(logits, mask), value, state


def masked(logits: Tensor, mask: Tensor) -> Tensor:
    return torch.where(mask, logits, MASKED_LOGIT)


def _author(network: nn.Module) -> type:
    """A subclass with a `forward` of its own must not be bypassed by the parts that it inherits."""
    return next(kind for kind in type(network).__mro__ if {"forward", "from_features"} & vars(kind).keys())


def splits(network: nn.Module) -> bool:
    return "from_features" in vars(_author(network)) and not remembers(network)


def forecasts(network: nn.Module) -> bool:
    return "forecast" in vars(_author(network)) and splits(network)


def sample(probabilities: Tensor, draws: Tensor) -> Tensor:
    """An action for each row, from its uniform draw in [0, 1). One with no probability is never drawn."""
    cumulative = probabilities.cumsum(1)
    return torch.searchsorted(cumulative, (1 - draws[:, None]).clamp(min=1e-9) * cumulative[:, -1:])[:, 0]
