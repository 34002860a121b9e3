"""What the trainers have in common."""

import math
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from authors_env.errors import AuthorsError
from authors_env.networks.contract import NetworkSpec
from authors_env.networks.design import Design
from authors_env.networks.trial import refuse_unless_it_keeps_the_contract
from authors_env.tables.memory import refuse_unless_it_fits
from authors_training.config import FORMAT, Config
from authors_training.soap import Soap

Tensors = dict[str, torch.Tensor]
PHASES = ("environment", "inference", "update")
_MAX_ROTATED_SIDE = 256
_COPIES_OF_WEIGHTS = 12  # gradients, the optimiser's moments and bases, and the copies that saving makes


class Diverged(AuthorsError):
    """A loss or a weight has left all bounds."""


class Stopwatch:
    """Seconds spent in each phase."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def __call__(self, phase: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[phase] += time.perf_counter() - start


def prefixed(prefix: str, tensors: Mapping[str, torch.Tensor]) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, torch.Tensor]) -> Tensors:
    return {name[len(prefix) + 1 :]: tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}/")}


def optimiser_for(config: Config, device: torch.device) -> tuple[Any, dict[str, Any]]:
    """The optimiser's class, and its keywords."""
    if config.ppo.optimiser == "soap":
        return Soap, {"max_side": _MAX_ROTATED_SIDE} if config.format == FORMAT else {}
    # The fused step is several times faster for a network of many small tensors.
    return torch.optim.Adam, {"eps": 1e-5, "fused": device.type in ("cpu", "cuda")}


def refuse_unless_it_trains(config: Config, design: Design, network: torch.nn.Module, minibatch: int) -> None:
    """The network must keep the contract, and a rollout and a minibatch of that many moves must fit in memory."""
    spec, games = NetworkSpec(config.rules, config.encoding), config.env.games
    kept, working = refuse_unless_it_keeps_the_contract(design.name, network, spec)
    weights = sum(each.nbytes for each in network.parameters()) * _COPIES_OF_WEIGHTS
    refuse_unless_it_fits(f"the network {design.name}, with processes", config.processes or 1, weights)
    # SB3 holds its rollout twice while it reshapes it.
    held = (config.ppo.rollout_steps + config.rules.sides) * (kept + 8 * (spec.observation_size + spec.actions))
    refuse_unless_it_fits("env.games", games, held + (2 * working * minibatch + weights) // games)


class Learner(ABC):
    """One algorithm. Its games are seeded by `steps` too, so a resumed run does not meet the same deals again."""

    network: Any
    design: Design | None = None  # None in the trainers of release 0.1
    optimiser: torch.optim.Optimizer
    strategist: Any = None
    weight_limit = math.inf

    def __init__(self, config: Config, steps: int) -> None:
        self.config, self.steps, self.stopwatch = config, steps, Stopwatch()

    @property
    def progress(self) -> float:
        return min(self.steps / self.config.steps, 1.0)

    @property
    def player(self) -> Any:
        """The network that checkpoints hold."""
        return self.network

    def start_from(self, network: Any) -> None:
        self.network.load_state_dict(network.state_dict())

    def keep(self, strategist: Any) -> None:
        raise AuthorsError("only the lookahead trainer can go on from a strategist")

    @abstractmethod
    def iterate(self) -> dict[str, float]:
        """Play one rollout and learn from it. Returns the metrics."""

    def state(self) -> Tensors:
        """All that resuming needs, beside the config and the step."""
        tensors = prefixed("network", self.network.state_dict())
        for index, moments in self.optimiser.state_dict()["state"].items():
            tensors |= prefixed(f"optimiser/{index}", moments)
        return tensors

    def restore(self, tensors: Tensors) -> None:
        self.network.load_state_dict(under("network", tensors))
        saved = self.optimiser.state_dict()
        moments = {index: under(f"optimiser/{index}", tensors) for index in saved["param_groups"][0]["params"]}
        self.optimiser.load_state_dict(saved | {"state": {index: found for index, found in moments.items() if found}})
