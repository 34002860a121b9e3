"""A network with a memory. Train it with: authors train study --set network.name=examples/memory_network.py:Net"""

import torch
from torch import nn


class Net(nn.Module):
    """An LSTM that takes a step at each of its seat's decisions."""

    def __init__(self, spec, width=64):
        super().__init__()
        self.width = width
        # Parts of the observation have different ranges, so each is divided by its upper bound.
        self.register_buffer("scale", torch.ones(spec.observation_size))
        for part in spec.layout.values():
            self.scale[part.slice] = 1 / part.high
        self.encoder = nn.Sequential(nn.Linear(spec.observation_size, width), nn.ReLU())
        self.cell = nn.LSTMCell(width, width)
        self.policy = nn.Linear(2 * width, spec.actions)
        self.value = nn.Linear(2 * width, 1)

    def initial_state(self, n):
        """The state is one tensor with a row for each game, so the LSTM's two halves lie side by side."""
        return self.scale.new_zeros(n, 2 * self.width)

    def forward(self, observation, mask, state):
        seen = self.encoder(observation * self.scale)
        hidden, cell = self.cell(seen, state.chunk(2, dim=1))
        both = torch.cat([seen, hidden], dim=1)
        # The caller masks the logits.
        return self.policy(both), self.value(both).squeeze(1), torch.cat([hidden, cell], dim=1)
