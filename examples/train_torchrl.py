"""Self-play PPO in TorchRL, through its `PettingZooWrapper`. One network plays every seat."""

import argparse

import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value.functional import generalized_advantage_estimate

import authors_env

# A small deck, so that a flat network learns within a few minutes.
RULES = authors_env.Rules.preset("authors", players=3, ranks=4)
ROLLOUT, MINIBATCH, EPOCHS = 512, 128, 4
VECTOR = ("observation", "observation")


def masked_actor(network, *group):
    """The policy over a group's entries; without a group, over a batch that was taken out of one."""
    return ProbabilisticActor(
        TensorDictModule(network, in_keys=[(*group, *VECTOR)], out_keys=[(*group, "logits")]),
        in_keys={"logits": (*group, "logits"), "mask": (*group, "action_mask")},
        out_keys=[(*group, "action")],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )


def main(steps: int, games: int) -> None:
    torch.manual_seed(0)
    aec = authors_env.env(RULES, reward="books", history_length=0)
    env = PettingZooWrapper(aec, use_mask=True, group_map={"seats": aec.possible_agents}, seed=0)
    size = aec.observation_space("player_0")["observation"].shape[0]
    network = MLP(size, RULES.num_actions, num_cells=[64])
    critic = TensorDictModule(MLP(size, 1, num_cells=[64]), in_keys=[VECTOR], out_keys=["state_value"])
    loss = ClipPPOLoss(masked_actor(network), critic, normalize_advantage=True)
    optimiser = torch.optim.Adam(loss.parameters(), lr=3e-3)

    for _ in range(0, steps, ROLLOUT):
        with torch.no_grad():
            rollout = env.rollout(ROLLOUT, masked_actor(network, "seats"), break_when_any_done=False)
            # Every seat observes and is paid at every step, so each has a trajectory of its own: [step, seat].
            seats, after = critic(rollout["seats"]), critic(rollout["next", "seats"])
            values = seats["state_value"], after["state_value"]
            # A game that is cut off is paid in full too, so nothing is bootstrapped past its end.
            seats["advantage"], seats["value_target"] = generalized_advantage_estimate(
                1.0, 0.8, *values, after["reward"], after["done"], time_dim=0
            )
        for _ in range(EPOCHS):
            for rows in torch.randperm(ROLLOUT).split(MINIBATCH):
                batch = seats[rows]
                # The policy learns from the seat on turn, which `mask` marks; the critic from all of them.
                losses = loss(batch[batch["mask"]])
                optimiser.zero_grad()
                (losses["loss_objective"] + losses["loss_entropy"] + loss(batch)["loss_critic"]).backward()
                optimiser.step()

    @torch.no_grad()
    def play(observations, masks):
        logits = network(torch.as_tensor(observations))
        return MaskedCategorical(logits, mask=torch.as_tensor(masks).bool()).sample().numpy()

    print(authors_env.evaluate(play, against=["random", "closer"], game=RULES, games=games, seed=0, history_length=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--games", type=int, default=900)
    main(**vars(parser.parse_args()))
