"""Self-play PPO in RLlib, through its `PettingZooEnv`, with several env runners. One network plays every seat."""

import argparse
import os
from unittest import mock

# Ray reads these as it is imported. With clusters off it binds to loopback and does not look for an outside route.
os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env
from torch import nn

import authors_env

# A small deck, so that a flat network learns within a minute or two.
RULES = authors_env.Rules.preset("authors", players=3, ranks=4)
BATCH = 1024


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        size = self.observation_space["observation"].shape[0]
        self.actor = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, int(self.action_space.n)))
        self.critic = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 1))

    def _forward(self, batch, **_):
        seen = batch[Columns.OBS]
        # Finite, because the mask is all zero once the game is over.
        return {Columns.ACTION_DIST_INPUTS: self.actor(seen["observation"]).masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch, embeddings=None):
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def start_local_ray(runners: int) -> None:
    # Even with the dashboard and usage statistics off, Ray starts a server that asks the cloud providers'
    # metadata addresses where it is running. No option stops that, and training has no use for the server.
    with mock.patch("ray._private.node.Node.start_api_server"):
        ray.init(address="local", num_cpus=runners + 1, include_dashboard=False, object_store_memory=200 * 2**20)


def main(steps: int, games: int, runners: int, address: str | None) -> None:
    if address:
        ray.init(address=address)
    else:
        start_local_ray(runners)
    keywords = {"reward": "books", "history_length": 0}
    register_env("authors", lambda _: PettingZooEnv(authors_env.env(RULES, **keywords)))
    config = (
        PPOConfig()
        .environment("authors", disable_env_checking=True)  # RLlib's check plays an action without the mask
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=4, batch_mode="complete_episodes")
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(train_batch_size_per_learner=BATCH, minibatch_size=256, num_epochs=4, lr=3e-3, lambda_=0.8)
        .env_runners(sample_timeout_s=None)  # on a busy machine, wait for samples rather than drop them
        .fault_tolerance(restart_failed_env_runners=False)
        .debugging(seed=0)
    )
    algorithm = config.build_algo()
    for _ in range(0, steps, BATCH):
        result = algorithm.train()
    sampled = result["env_runners"]["num_env_steps_sampled_lifetime"]
    print(f"{algorithm.env_runner_group.num_healthy_remote_workers()} env runners played {sampled:,.0f} steps")
    module = algorithm.get_module("shared")

    def play(observations, masks):
        seen = {"observation": torch.as_tensor(observations), "action_mask": torch.as_tensor(masks)}
        logits = module.forward_inference({Columns.OBS: seen})[Columns.ACTION_DIST_INPUTS]
        return torch.distributions.Categorical(logits=logits).sample().numpy()

    print(authors_env.evaluate(play, against=["random", "closer"], game=RULES, games=games, seed=0, history_length=0))
    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--games", type=int, default=900)
    parser.add_argument("--runners", type=int, default=2)
    parser.add_argument("--address", help="a Ray cluster to join; by default Ray runs on this machine alone")
    main(**vars(parser.parse_args()))
