import numpy as np
import pytest
import torch
from small_runs import small, weights

from authors_env import AuthorsError
from authors_env.networks.factory import NetworkFactory
from authors_training import Hooks
from authors_training.cluster import Cluster
from authors_training.ppo import PpoLearner

pytestmark = pytest.mark.usefixtures("as_in_a_run")


def learner_with(hooks, network="cards", **overrides):
    return PpoLearner(small(**overrides), NetworkFactory.of(network), 0, Cluster("cpu"), hooks)


def hooks_of(**methods):
    return type("Mine", (Hooks,), {name: staticmethod(method) for name, method in methods.items()})()


def test_hooks_that_change_nothing_give_the_same_weights():
    def trained(hooks):
        learner = learner_with(hooks)
        learner.iterate()
        return weights(learner.network)

    idle = hooks_of(reward=lambda step: step.rewards, loss=lambda batch: {})
    assert torch.equal(trained(None), trained(idle))
    assert not torch.equal(trained(None), trained(hooks_of(reward=lambda step: step.rewards + 1)))


@pytest.mark.parametrize("network", ["cards", "deep-cards"])
def test_a_side_is_paid_the_mean_of_what_the_hook_gives_its_seats(network):
    def by_seat(step):
        step.rewards[:] = np.arange(6)
        return step.rewards

    for step in learner_with(hooks_of(reward=by_seat), network, game="literature").rollouts[0].collect(3):
        assert np.allclose(step.rewards.sum(2), [2, 3])


class WithAHead(torch.nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.hand = spec.layout["hand"].slice
        self.body, self.extra = torch.nn.Linear(spec.observation_size, spec.actions + 1), torch.nn.Linear(1, 1)

    def initial_state(self, n):
        return torch.zeros(n, 1)

    def forward(self, observation, mask, state):
        outputs = self.body(observation) / 100 + state
        self.kept = self.extra(outputs[:, :1])[:, 0]
        return outputs[:, 1:], outputs[:, 0], outputs[:, :1].tanh()


def test_a_loss_trains_an_extra_head_of_a_network_with_a_memory_and_sees_the_true_holders():
    def loss(batch):
        assert torch.equal(batch.holders[:, 0], batch.observation[:, batch.network.hand])
        assert batch.holders.sum(1).amax() == 1
        assert batch.logits.requires_grad
        assert batch.value.shape == batch.advantage.shape == batch.action.shape == batch.network.kept.shape
        return {"mine": (batch.network.kept - 5).square().mean()}

    learner = learner_with(hooks_of(loss=loss), WithAHead, learning_rate=0.1, final_learning_rate=0.1)
    first, *_, last = (learner.iterate()["mine"] for _ in range(6))
    assert last < first - 5


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"reward": lambda step: step.rewards[:, 0]}, r"\[env, seat\], \(16, 4\); it gave the shape \(16,\)"),
        ({"reward": lambda step: step.rewards * np.nan}, "NaN"),
        ({"loss": lambda batch: batch.value.mean()}, "must return a dict"),
        ({"loss": lambda batch: {"mine": batch.value}}, "'mine' must be a scalar"),
        ({"loss": lambda batch: {"entropy": batch.value.mean()}}, "give it another name"),
    ],
)
def test_a_hook_that_returns_the_wrong_thing_is_told_so(methods, message):
    with pytest.raises(AuthorsError, match=message):
        learner_with(hooks_of(**methods)).iterate()
