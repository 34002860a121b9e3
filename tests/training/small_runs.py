"""Configs and networks for runs that take a moment."""

import csv
from pathlib import Path

import torch

from authors_training.config_file import config_from

DATA = Path(__file__).parents[1] / "data"
TRAINERS = ["maskable-ppo", "self-play"]
NET = """
import pathlib
import torch

pathlib.Path(__file__).with_name("ran").touch()


class Net(torch.nn.Module):
    def __init__(self, spec, width=4):
        super().__init__()
        self.body = torch.nn.Linear(spec.observation_size, width)
        self.heads = torch.nn.Linear(width, spec.actions + 1)

    def forward(self, observation, mask):
        out = self.heads(self.body(observation).tanh())
        return out[:, 1:], out[:, 0]
"""


def small(trainer="self-play", **overrides):
    settings = {"trainer": trainer, "steps": 600, "games": 16, "rollout_steps": 8, "network.name": "cards"}
    settings |= {"options.width": 8, "checkpoints": 2, "check_games": 0, "every_seconds": 0}
    if trainer == "self-play":
        settings |= {"opponents": ["self"]}
    return config_from({}, settings | overrides)


def rows(folder):
    with (folder / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


def updates(folder):
    """The rows without that of the check at step 0."""
    return [row for row in rows(folder) if row["steps"] != "0"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def weights(network):
    return torch.cat([each.detach().flatten() for each in network.parameters()])
