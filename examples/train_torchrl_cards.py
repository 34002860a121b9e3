"""PPO in TorchRL on the full game of Authors, with the `cards` network and the native vector env."""

import argparse
import math

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.data import Binary, Composite
from torchrl.envs import GymWrapper, default_info_dict_reader
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import authors_env
from authors_env.networks.cards import Cards

RULES = authors_env.Rules.preset("authors")
ENVS, ROLLOUT, MINIBATCH = 256, 16, 512
LEARNING_RATE = 1e-2


def make_env():
    # With autoreset off, TorchRL resets each finished game itself, and so reads the mask that goes with it.
    keywords = {"reward": "books", "on_illegal": "raise", "autoreset_mode": "disabled"}
    batch = gymnasium.make_vec("authors_env:Authors-v0", ENVS, opponents="closer", **keywords)
    env = GymWrapper(batch, categorical_action_encoding=True)
    masks = Composite(action_mask=Binary(shape=(ENVS, RULES.num_actions), dtype=torch.int8), shape=(ENVS,))
    env.set_info_dict_reader(default_info_dict_reader(["action_mask"], spec=masks))
    env.set_seed(0)
    return env


def score(network, name: str, games: int) -> None:
    print(authors_env.evaluate(network, against=["counter", "closer"], game=RULES, games=games, seed=0, name=name))


class Adapter(torch.nn.Module):
    """Our networks take one batch dimension and a bool mask. TorchRL has [env, time], and a column for the value."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, observation, action_mask):
        mask = action_mask.bool()
        logits, value = self.network(observation.flatten(0, -2), mask.flatten(0, -2))
        return logits.view(mask.shape), value.view(*mask.shape[:-1], 1), mask


def main(steps: int, games: int) -> None:
    torch.manual_seed(0)
    network = Cards(authors_env.network_spec(RULES))
    score(network, "untrained", games)
    body = TensorDictModule(Adapter(network), ["observation", "action_mask"], ["logits", "state_value", "mask"])
    actor = ProbabilisticActor(body, ["logits", "mask"], distribution_class=MaskedCategorical, return_log_prob=True)
    estimate_advantages = GAE(gamma=1.0, lmbda=0.7, value_network=body, shifted=True)
    loss = ClipPPOLoss(actor, body, normalize_advantage=True, entropy_coeff=0.01, functional=False)
    optimiser = torch.optim.Adam(network.parameters(), lr=LEARNING_RATE)
    rollouts = math.ceil(steps / (ENVS * ROLLOUT))
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, rollouts)
    frames = {"frames_per_batch": ENVS * ROLLOUT, "total_frames": rollouts * ENVS * ROLLOUT}
    collector = Collector(make_env(), actor, auto_register_policy_transforms=False, **frames)

    for rollout in collector:
        with torch.no_grad():
            samples = estimate_advantages(rollout).exclude("next").flatten()
        for rows in torch.randperm(len(samples)).split(MINIBATCH):
            losses = loss(samples[rows])
            optimiser.zero_grad()
            (losses["loss_objective"] + losses["loss_entropy"] + losses["loss_critic"]).backward()
            optimiser.step()
        schedule.step()
    collector.shutdown()
    score(network, "trained", games)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300_000)
    parser.add_argument("--games", type=int, default=2000)
    main(**vars(parser.parse_args()))
