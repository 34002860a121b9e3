"""What a network must return, the one way in which we call it, and how its logits become a move."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from authors_env.errors import AuthorsError
from authors_env.networks.modules import device_of, tolerating_one_row
from authors_env.networks.spec import NetworkSpec as NetworkSpec

MASKED_LOGIT = -1e8
_TIE = 1e-5  # rounding differs with a card's place and a batch's size, and must not choose among equal moves

# What a network's `features` returns is its own affair. For a network without that method, it is the observation.
Prepared = Any


class BrokenNetwork(AuthorsError):
    """A network that does not keep the contract."""


class Forecast(NamedTuple):
    """What a network's optional `forecast(features)` returns, for the self-play trainer to learn with less noise."""

    logits: Tensor
    values: Tensor  # [n, book + 1]: the value's share of each book of the deck, and the rest
    hits: Tensor  # [n, ask]: the log-odds that each legal ask hits
    swings: Callable[[Tensor], Tensor]  # from an ask in each row to [n, book + 1]: what a hit gains over a miss


def method(network: nn.Module, name: str) -> Callable[..., Any]:
    """One of the contract's optional methods. To a type checker, torch declares any such attribute a tensor."""
    found: Callable[..., Any] = getattr(network, name)
    return found


def remembers(network: nn.Module) -> bool:
    """Whether the network has a memory."""
    return hasattr(network, "initial_state")


def _defining_class(network: nn.Module) -> type:
    """A subclass with a `forward` of its own must not be bypassed by the parts that it inherits."""
    return next(kind for kind in type(network).__mro__ if {"forward", "from_features"} & vars(kind).keys())


def splits(network: nn.Module) -> bool:
    """Whether the network offers its `forward` in two parts, `features` and `from_features`."""
    return "from_features" in vars(_defining_class(network)) and not remembers(network)


def forecasts(network: nn.Module) -> bool:
    """Whether the network offers a `forecast`."""
    return "forecast" in vars(_defining_class(network)) and splits(network)


def initial_state(network: nn.Module, count: int) -> Tensor | None:
    """The memory of `count` seats before their first decision, on the network's device. None if it has no memory."""
    if not remembers(network):
        return None
    state: Tensor = method(network, "initial_state")(count)
    return state.detach().to(device_of(network))


def prepare(network: nn.Module, observation: Tensor, mask: Tensor) -> Prepared:
    """The part of a call that has no weights, so that a trainer can keep it from the rollout for the update."""
    return method(network, "features")(observation, mask) if splits(network) else observation


def run(
    network: nn.Module, prepared: Prepared, mask: Tensor, state: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The rest of the call: the masked logits, the values, and the next state if there is one."""
    with tolerating_one_row(network, len(mask)):
        if state is not None:
            logits, value, state = network(prepared, mask, state)
        elif splits(network):
            logits, value = method(network, "from_features")(prepared)
        else:
            logits, value = network(prepared, mask)
    return masked(logits, mask), value, state


def masked(logits: Tensor, mask: Tensor) -> Tensor:
    """The logits, with those of illegal actions so low that they have no probability."""
    return torch.where(mask, logits, MASKED_LOGIT)


def move_probabilities(network: nn.Module, prepared: Prepared, logits: Tensor, *, sample: bool) -> Tensor:
    """How a network plays, from its masked logits: by their softmax with `sample`, or else evenly among the best.

    To prefer the first of several equal asks would tell the table that one holds the cards before it.
    """
    if sample:
        probabilities = logits.softmax(1)
    else:
        best = (logits >= logits.amax(1, keepdim=True) - _TIE).to(logits.dtype)
        probabilities = best / best.sum(1, keepdim=True)
    if splits(network) and hasattr(network, "share_ties"):
        probabilities = method(network, "share_ties")(prepared, probabilities)
    return probabilities


def sample(probabilities: Tensor, draws: Tensor) -> Tensor:
    """An action for each row, from its uniform draw in [0, 1). One with no probability is never drawn."""
    cumulative = probabilities.cumsum(1)
    return torch.searchsorted(cumulative, (1 - draws[:, None]).clamp(min=1e-9) * cumulative[:, -1:])[:, 0]
