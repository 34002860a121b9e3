"""Networks for tests, as users write them."""

import torch
from torch import nn


class Flat(nn.Module):
    """`middle` makes the layer between the first and the last."""

    def __init__(self, spec, width=4):
        super().__init__()
        self.first = nn.Linear(spec.observation_size, width)
        self.layer = self.middle(width)
        self.last = nn.Linear(width, spec.actions + 1)

    def middle(self, width):
        return nn.Tanh()

    def forward(self, observation, mask):
        out = self.last(self.layer(self.first(observation)))
        return out[:, 1:], out[:, 0]


class Counting(nn.Module):
    """Its value is the number of decisions that its seat has made; and its move depends on that."""

    def __init__(self, spec):
        super().__init__()
        self.order = nn.Parameter(torch.randn(7, spec.actions))

    def initial_state(self, n):
        return torch.zeros(n, 1)

    def forward(self, observation, mask, state):
        return self.order[state[:, 0].long() % 7], state[:, 0], state + 1


class Patient(nn.Module):
    """It never claims, and asks for what it knows to miss. Where it knows nothing, it repeats its first ask."""

    def __init__(self, spec):
        super().__init__()
        self.known, self.asks = spec.layout.get("known"), spec.rules.num_asks
        self.order = nn.Parameter(-torch.arange(spec.actions) / spec.actions)

    def forward(self, observation, mask):
        logits = self.order + 0 * observation[:, :1]
        if self.known:
            misses = torch.unflatten(observation[:, self.known.slice], 1, (self.asks, -1)).amax(2) < 0
            logits = logits + nn.functional.pad(2.0 * misses, (0, mask.shape[1] - self.asks))
        return logits, logits[:, 0]
