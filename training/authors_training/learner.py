"""What the three trainers have in common."""

import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from authors_env.errors import AuthorsError
from authors_env.networks.factory import NetworkFactory
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.validation import check_network
from authors_env.tables.memory import refuse_unless_it_fits
from authors_training.config import Config
from authors_training.soap import Soap

Tensors = dict[str, torch.Tensor]
PHASES = ("environment", "inference", "update")
_COPIES_OF_WEIGHTS = 12  # gradients, the optimiser's moments and bases, and the copies that saving makes


class Diverged(AuthorsError):
    """A loss or a weight has left all bounds."""


class Stopwatch:
    """Adds up the seconds that are spent in each phase. Use it as `with stopwatch("update"):`."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def __call__(self, phase: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[phase] += time.perf_counter() - start


def prefixed(prefix: str, tensors: Mapping[str, torch.Tensor]) -> Tensors:
    """The `tensors`, with `prefix/` before each name."""
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, torch.Tensor]) -> Tensors:
    """Those of the `tensors` that `prefixed` put under `prefix`, by their own names."""
    return {name[len(prefix) + 1 :]: tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}/")}


def optimiser_for(config: Config, device: torch.device) -> tuple[type[Soap | torch.optim.Adam], dict[str, Any]]:
    """The class of the optimiser that `config` names, and its keywords for weights on `device`."""
    if config.ppo.optimiser == "soap":
        return Soap, {}
    # The fused step is several times faster for a network of many small tensors.
    return torch.optim.Adam, {"eps": 1e-5, "fused": device.type in ("cpu", "cuda")}


def refuse_unless_it_trains(config: Config, factory: NetworkFactory, network: nn.Module, minibatch: int) -> None:
    """Raise unless the network keeps the contract, and a rollout and `minibatch` decisions fit in memory."""
    spec, games = NetworkSpec(config.rules, config.encoding), config.env.games
    kept, working = check_network(factory, network, spec)
    weights = sum(each.nbytes for each in network.parameters()) * _COPIES_OF_WEIGHTS
    refuse_unless_it_fits(f"the network {factory.name}, with processes", config.processes or 1, weights)
    # SB3 holds its rollout twice while it reshapes it.
    decision = kept + 8 * (spec.observation_size + spec.actions)
    rollout = (config.ppo.rollout_steps + config.rules.sides) * decision
    refuse_unless_it_fits("env.games", games, rollout + (2 * working * minibatch + weights) // games)


class Learner(ABC):
    """One learning algorithm, which the runner calls until the run is over.

    Args:
        config: The run's settings.
        steps: The decisions learnt from so far. They seed the games too, so a resumed run meets new deals.
    """

    network: nn.Module
    optimiser: torch.optim.Optimizer

    def __init__(self, config: Config, steps: int) -> None:
        self.config = config
        self.steps = steps
        self.stopwatch = Stopwatch()

    @property
    def progress(self) -> float:
        """How much of the run is done, from 0 to 1."""
        return min(self.steps / self.config.steps, 1.0)

    @property
    def player(self) -> nn.Module:
        """The network that checkpoints hold."""
        return self.network

    @abstractmethod
    def iterate(self) -> dict[str, float]:
        """Play one rollout and learn from it. Return the metrics."""

    def close(self) -> None:  # noqa: B027
        """End the programs and connections of the agents that it has seated."""

    def state(self) -> Tensors:
        """All that resuming needs, beside the config and the step."""
        tensors = prefixed("network", self.network.state_dict())
        for index, moments in self.optimiser.state_dict()["state"].items():
            tensors |= prefixed(f"optimiser/{index}", moments)
        return tensors

    def restore(self, tensors: Tensors) -> None:
        """Go on from the `tensors` that `state` gave."""
        self.network.load_state_dict(under("network", tensors))
        saved = self.optimiser.state_dict()
        moments = {index: under(f"optimiser/{index}", tensors) for index in saved["param_groups"][0]["params"]}
        self.optimiser.load_state_dict(saved | {"state": {index: found for index, found in moments.items() if found}})
