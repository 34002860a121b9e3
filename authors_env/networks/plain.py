"""The `mlp` and `gru` networks: baselines on the raw vector, with no knowledge of the game."""

import torch
from torch import Tensor, nn

from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import bounds
from authors_env.support.values import whole


class Mlp(nn.Module):
    """`depth` layers of `width` units, on the observation divided by its upper bounds.

    Args:
        spec: The table that it will play. Its weights fit no other size of observation.
        width: The units in each layer.
        depth: The number of hidden layers.
    """

    scale: Tensor

    def __init__(self, spec: NetworkSpec, width: int = 128, depth: int = 2) -> None:
        super().__init__()
        self.width, depth = whole("width", width, 1, 4096), whole("depth", depth, 1, 12)
        self.register_buffer("scale", 1 / torch.from_numpy(bounds(spec.layout)[1]))
        self.body = nn.Sequential()
        for inputs in [spec.observation_size] + [self.width] * (depth - 1):
            self.body.extend([nn.Linear(inputs, self.width), nn.ReLU()])
        self.policy, self.value = nn.Linear(self.width, spec.actions), nn.Linear(self.width, 1)

    def forward(self, observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the values, for a batch of observations and their masks."""
        hidden = self.body(observation * self.scale)
        return self.policy(hidden), self.value(hidden)[:, 0]


class Gru(Mlp):
    """As `Mlp`, plus a GRU cell that carries a state from each of a seat's decisions to its next.

    It takes the arguments of `Mlp`. The state has `width` entries.
    """

    def __init__(self, spec: NetworkSpec, width: int = 128, depth: int = 2) -> None:
        super().__init__(spec, width, depth)
        self.cell = nn.GRUCell(self.width, self.width)

    def initial_state(self, n: int) -> Tensor:
        """The state of `n` seats before their first decision."""
        return torch.zeros(n, self.width, device=self.scale.device)

    def forward(self, observation: Tensor, mask: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:  # type: ignore[override]
        """The logits, the values and the next state, for a batch of observations, masks and states."""
        hidden = self.body(observation * self.scale)
        state = self.cell(hidden, state)
        return self.policy(hidden + state), self.value(hidden + state)[:, 0], state
