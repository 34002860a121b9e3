"""DQN in Tianshou, on the one-seat form. Tianshou reads the mask from the observation, so a wrapper puts it there."""

import argparse

import gymnasium
import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import authors_env

# A small deck, so that a flat network learns within a minute.
RULES = authors_env.Rules.preset("authors", players=3, ranks=4)
ENVS = 8


class WithMask(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        mask_space = gymnasium.spaces.MultiBinary(int(env.action_space.n))
        self.observation_space = gymnasium.spaces.Dict(obs=env.observation_space, mask=mask_space)

    def observation(self, observation):
        return {"obs": observation, "mask": self.unwrapped.action_masks()}


def make_env():
    keywords = {"opponents": "random", "reward": "books", "on_illegal": "raise", "history_length": 0}
    return WithMask(gymnasium.make("authors_env:Authors-v0", game=RULES, **keywords))


def main(steps: int, games: int) -> None:
    np.random.seed(0)  # noqa: NPY002  (Tianshou explores with NumPy's global generator)
    torch.manual_seed(0)
    envs, spaces = DummyVectorEnv([make_env] * ENVS), make_env()
    network = Net(state_shape=spaces.observation_space["obs"].shape, action_shape=RULES.num_actions, hidden_sizes=[128])
    policy = DiscreteQLearningPolicy(model=network, action_space=spaces.action_space, eps_training=0.2)
    dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=0.8, target_update_freq=100)
    collector = Collector(dqn, envs, VectorReplayBuffer(50_000, ENVS), exploration_noise=True)
    envs.seed(0)
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=16 * ENVS,
            update_step_num_gradient_steps_per_sample=0.125,
            batch_size=128,
            show_progress=False,
        )
    )

    @torch.no_grad()
    def play(observations, masks):
        return policy(Batch(obs=Batch(obs=observations, mask=masks), info={})).act

    print(authors_env.evaluate(play, against=["random", "closer"], game=RULES, games=games, seed=0, history_length=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--games", type=int, default=900)
    main(**vars(parser.parse_args()))
