"""Self-play PPO on `BatchEnv` in one file, for those who would rather own the loop. One network plays every seat."""

import argparse

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import authors_env

# A small deck, so that a flat network learns within a minute.
RULES = authors_env.Rules.preset("authors", players=3, ranks=4)
OBSERVATION = {"observation": "belief", "history_length": 0}
ENVS, ROLLOUT_STEPS, EPOCHS, MINIBATCH = 256, 32, 2, 1024
LEARNING_RATE, GAE_LAMBDA, CLIP, VALUE_WEIGHT, ENTROPY_WEIGHT = 2e-3, 0.8, 0.2, 0.5, 0.02


class Network(nn.Module):
    def __init__(self, env, width=128):
        super().__init__()
        size = env.single_observation_space.shape[0]
        self.body = nn.Sequential(nn.Linear(size, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.policy, self.value = nn.Linear(width, env.single_action_space.n), nn.Linear(width, 1)

    def forward(self, observation, mask):
        hidden = self.body(observation)
        logits = self.policy(hidden).masked_fill(mask == 0, -1e8)
        return Categorical(logits=logits, validate_args=False), self.value(hidden).squeeze(1)


@torch.no_grad()
def roll_out(env, network, step):
    """Play ROLLOUT_STEPS moves in every game. Returns tensors of [time, env, ...], and the step to go on from."""
    moves = []
    for _ in range(ROLLOUT_STEPS):
        observation, mask, seat = map(torch.from_numpy, (step.observation, step.action_mask, step.seat))
        policy, value = network(observation, mask)
        action = policy.sample()
        step = env.step(action.numpy())
        rewards, ended = torch.from_numpy(step.rewards), torch.from_numpy(step.terminated)
        moves.append((observation, mask, action, policy.log_prob(action), value, seat, rewards, ended))
    return [torch.stack(column) for column in zip(*moves, strict=True)], step


def advantages(values, seats, rewards, ended):
    """GAE along each seat's own moves: a seat may move several times in a row, and is also paid off turn.

    A seat's last move in the rollout has no value to bootstrap from, unless its game ends. `known` marks the rest.
    """
    envs = torch.arange(values.shape[1])
    advantage = torch.zeros_like(values)
    known = torch.zeros_like(ended)
    # For each [env, seat]: the λ-return from this moment on, and whether it ends in a value or in the game's end.
    returns = torch.zeros_like(rewards[0])
    returns_known = torch.zeros_like(rewards[0], dtype=torch.bool)
    for time in reversed(range(len(values))):
        returns[ended[time]] = 0
        returns_known[ended[time]] = True
        returns += rewards[time]
        mover = envs, seats[time]
        known[time] = returns_known[mover]
        advantage[time] = (returns[mover] - values[time]) * known[time]
        returns[mover] = values[time] + GAE_LAMBDA * advantage[time]
        returns_known[mover] = True
    return advantage, known


def update(network, optimiser, *batch):
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(batch[0])).split(MINIBATCH):
            observation, mask, action, old_log_prob, advantage, target = (column[rows] for column in batch)
            policy, value = network(observation, mask)
            ratio = (policy.log_prob(action) - old_log_prob).exp()
            policy_loss = -torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
            value_loss = (value - target).square().mean()
            loss = policy_loss + VALUE_WEIGHT * value_loss - ENTROPY_WEIGHT * policy.entropy().mean()
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()


def main(steps: int, games: int, seed: int) -> None:
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # a network this small gains nothing from more
    env = authors_env.BatchEnv(RULES, num_envs=ENVS, seed=seed, reward="books", **OBSERVATION)
    network, step = Network(env), env.reset()
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)

    def report(when):
        def play(observations, masks):
            with torch.no_grad():
                return network(torch.as_tensor(observations), torch.as_tensor(masks))[0].sample().numpy()

        results = authors_env.evaluate(play, ["random", "counter"], RULES, games, seed=0, **OBSERVATION)
        print(f"{when}: {results}\n")

    report("Before training")
    for rate in np.linspace(LEARNING_RATE, 0, -(-steps // (ENVS * ROLLOUT_STEPS)), endpoint=False):
        optimiser.param_groups[0]["lr"] = rate
        (*moves, values, seats, rewards, ended), step = roll_out(env, network, step)
        advantage, known = advantages(values, seats, rewards, ended)
        normalised = (advantage - advantage[known].mean()) / (advantage[known].std() + 1e-8)
        update(network, optimiser, *(column[known] for column in (*moves, normalised, advantage + values)))
    report("After training")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--games", type=int, default=1500, help="games against each opponent")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
