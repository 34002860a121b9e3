"""Behaviour cloning: record `closer` as a Minari dataset, fit a network to its moves, and score the clone."""

import argparse

import minari
import numpy as np
import torch
from torch import nn

import authors_env

# A small deck, so that a flat network learns within a minute.
RULES = authors_env.Rules.preset("authors", players=3, ranks=4)
SEEN = {"observation": "belief", "history_length": 0}


def decisions(episodes):
    """Observations, masks and actions. An episode ends with one more observation, on which nobody acts."""
    columns = [(each.observations[:-1], each.infos["action_mask"][:-1] == 1, each.actions) for each in episodes]
    return [torch.from_numpy(np.concatenate(column)) for column in zip(*columns, strict=True)]


def main(recorded: int, epochs: int, games: int) -> None:
    name = f"authors/small-deck-closer-{recorded}-v0"
    if name not in minari.list_local_datasets():
        authors_env.record("closer", name, against="counter", game=RULES, games=recorded, **SEEN)
    dataset = minari.load_dataset(name)
    # Whole games are held out, since the decisions of one game resemble each other.
    held_out, taught = map(
        decisions, minari.split_dataset(dataset, [recorded // 10, recorded - recorded // 10], seed=0)
    )

    torch.manual_seed(0)
    size, actions = dataset.observation_space.shape[0], dataset.action_space.n
    network = nn.Sequential(nn.Linear(size, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, actions))
    optimiser = torch.optim.AdamW(network.parameters(), lr=2e-3, weight_decay=0.1)

    def logits(observations, masks):
        return network(observations).masked_fill(~masks, -torch.inf)

    for _ in range(epochs):
        for rows in torch.randperm(len(taught[0])).split(256):
            observations, masks, moves = (column[rows] for column in taught)
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits(observations, masks), moves).backward()
            optimiser.step()

    @torch.no_grad()
    def clone(observations, masks):
        return logits(torch.as_tensor(observations), torch.as_tensor(masks).bool()).argmax(1).numpy()

    observations, masks, moves = held_out
    agreement = np.mean(clone(observations, masks) == moves.numpy())
    print(f"The clone makes closer's move in {agreement:.1%} of {len(moves):,} held-out decisions.\n")
    print(authors_env.evaluate(clone, ["random", "counter"], RULES, games, seed=0, compare="closer", **SEEN))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recorded", type=int, default=3000, help="games in the dataset")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--games", type=int, default=3000, help="games against each opponent")
    main(**vars(parser.parse_args()))
