"""Self-play with an auxiliary loss: a second head of the network learns who holds each card.

python examples/auxiliary_loss.py runs/auxiliary
"""

import sys

import torch
from torch import nn

import authors_env
import authors_training


class Net(nn.Module):
    """A small network with the usual policy and value, and one more head that only the loss below reads."""

    def __init__(self, spec, width=128):
        super().__init__()
        self.seats, self.cards = spec.rules.players, len(spec.rules.deck.cards)
        self.body = nn.Sequential(nn.Linear(spec.observation_size, width), nn.LayerNorm(width), nn.ReLU())
        self.policy = nn.Linear(width, spec.actions)
        self.value = nn.Linear(width, 1)
        self.holder_head = nn.Linear(width, self.seats * self.cards)

    def forward(self, observation, mask):
        hidden = self.body(observation)
        return self.policy(hidden), self.value(hidden)[:, 0]

    def holder_logits(self, observation):
        """[n, seat, card]: the log-odds that the seat holds the card."""
        return self.holder_head(self.body(observation)).view(-1, self.seats, self.cards)


class PredictHolders(authors_training.Hooks):
    """The true hands are a target and never an input, so the trained network sees no more than any player."""

    def __init__(self, weight=1.0):
        self.weight = weight

    def loss(self, batch):
        logits = batch.network.holder_logits(batch.observation)
        # Seat 0 is the mover, who sees its own hand.
        error = nn.functional.binary_cross_entropy_with_logits(logits[:, 1:], batch.holders[:, 1:])
        return {"holder_loss": self.weight * error}


def main(out, steps=600_000, games=2000, **overrides):
    config = authors_training.load_config("study", {"steps": steps, **overrides})
    path = authors_training.train(config, out, network=Net, hooks=PredictHolders())
    checkpoint = authors_env.load_checkpoint(path, network=Net)
    print(authors_env.evaluate(checkpoint, against="greedy", games=games))

    def predict(view):
        observation = torch.from_numpy(view.observation(history_length=config.env.history_length))[None]
        with torch.no_grad():
            from_the_mover = checkpoint.network.holder_logits(observation)[0].sigmoid()
        return from_the_mover.roll(view.seat, 0).numpy()

    print(authors_env.score_belief(predict, players=checkpoint, game=config.rules, games=games // 10))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "runs/auxiliary")
