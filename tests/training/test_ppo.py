from functools import partial

import numpy as np
import pytest
import torch
from small_runs import TRAINERS, small, weights

from authors_env import evaluate, load_checkpoint
from authors_env.agents.seating import CALLER
from authors_env.networks.checkpoint import untrained
from authors_env.networks.factory import NetworkFactory
from authors_training import train
from authors_training.advantages import estimate_advantages
from authors_training.cluster import Cluster
from authors_training.objective import replay_memories
from authors_training.ppo import PpoLearner
from authors_training.rollout import Step


class Counting(torch.nn.Module):
    """Its value is the number of decisions that the seat has made in this game."""

    def __init__(self, spec):
        super().__init__()
        self.logits = torch.nn.Parameter(torch.zeros(spec.actions))
        self.scale = torch.nn.Parameter(torch.ones(()))

    def initial_state(self, n):
        return torch.zeros(n, 1)

    def forward(self, observation, mask, state):
        return self.logits.expand_as(mask), self.scale * state[:, 0], state + 1


def learner_of(config, network=None):
    factory = NetworkFactory.of(network) if network else NetworkFactory.of(config.network.name, config.network.options)
    return PpoLearner(config, factory, 0, Cluster("cpu"))


def with_advantages(rollouts, steps, gae_lambda=1.0):
    targets, paid_since = estimate_advantages(steps, 1.0, gae_lambda)
    rollouts.carry_over(steps, [each.complete for each in targets], paid_since)
    return targets


def advantages_of(steps, targets):
    """The advantage of each complete decision, by its game, its value and its move's probability."""
    return {
        (int(game), float(value), float(log_probability)): float(advantage)
        for step, each in zip(steps, targets, strict=True)
        for game, value, log_probability, advantage, complete in zip(
            step.decisions.game, step.decisions.value, step.decisions.log_probability, *each, strict=True
        )
        if complete
    }


def tables_of(**settings):
    """Who sits in each seat of 64 games, by name. The learner is None."""
    seating = learner_of(small(games=64, **settings)).rollouts[0].env._episodes.seating
    return [seating.names(row) for row in range(64)]


@pytest.mark.parametrize("trainer", [pytest.param("maskable-ppo", marks=pytest.mark.slow), "self-play"])
def test_cards_learns_to_beat_its_first_weights(tmp_path, trainer):
    settings = {"steps": 80_000, "games": 256, "rollout_steps": 16, "learning_rate": 0.008, "ranks": 7}
    config = small(trainer, **settings, processes=1, every_seconds=100, checkpoints=1, **{"options.width": 24})
    first = untrained(config.rules, "cards", config.network.options)
    result = evaluate(train(config, tmp_path, progress=False), first, games=4000, seed=5)[0]
    assert result.interval[0] > result.parity


@pytest.mark.usefixtures("as_in_a_run")
def test_a_side_is_credited_with_what_it_is_paid_off_turn_even_after_the_rollout():
    def step(seat, value, rewards, ended=False):
        decisions = real._replace(seat=torch.tensor([seat]), value=torch.full((1, 1), value))
        return Step(decisions, None, np.array([rewards], np.float32)[..., None], np.array([ended]))

    rollouts = learner_of(small(game="go-fish", players=2, games=1, reward="win")).rollouts[0]
    real = rollouts.collect(1)[0].decisions
    first = with_advantages(rollouts, [step(0, 0.5, [0, 0]), step(0, 0.25, [1, -1]), step(1, -1.0, [-2, 2])], 0.5)
    assert [(each.advantages.item(), each.complete.item()) for each in first] == [(-0.25, True), (0, False), (0, False)]
    second = with_advantages(rollouts, [*rollouts.collect(0), step(1, 3.0, [4, -4], ended=True)], 0.5)
    assert all(each.complete.item() for each in second)
    assert [each.advantages.item() for each in second] == [1 - 2 + 4 - 0.25, 2 + 3 + 0.5 * -7 + 1, -4 - 3]


@pytest.mark.parametrize("game", ["authors-asked", "literature"])
@pytest.mark.usefixtures("as_in_a_run")
def test_every_move_of_a_learner_is_learnt_from(game):
    learner = learner_of(small(game=game, rollout_steps=3, opponents=["self", "counter"]))
    for _ in range(20):
        learner.iterate()
    waiting = sum(len(step.decisions.game) for step in learner.rollouts[0].collect(0))
    assert learner.steps + waiting == 20 * 3 * 16
    assert waiting <= 16 * learner.config.rules.sides


@pytest.mark.usefixtures("as_in_a_run")
def test_games_wait_on_a_network_so_that_it_is_asked_seldom_and_for_many_at_once():
    rollouts = learner_of(small(games=64, opponents=["past"], ranks=6)).rollouts[0]
    seating, sizes = rollouts.env._episodes.seating, []
    ask = seating.ask
    seating.ask = lambda agent, rows: sizes.append(len(rows)) or ask(agent, rows)
    for _ in range(30):
        its_seats = (seating.lineups == CALLER).argmax(1)
        decisions = rollouts.collect(1)[0].decisions
        assert len(decisions.game) >= 32
        assert decisions.seat.tolist() == its_seats[decisions.game].tolist()
    assert np.percentile(sizes, 10) > 16


@pytest.mark.usefixtures("as_in_a_run")
def test_a_decision_keeps_its_observation_and_its_pay_while_its_game_waits():
    config = small(opponents=["self", "past"], mixed_tables=True, ranks=5, **{"network.name": "gru"})
    rollouts, played, learnt = learner_of(config).rollouts[0], [], {}
    for _ in range(20):
        steps = [step for step in rollouts.collect(3) if len(step.decisions.game)]
        played += steps[-3:]
        for step, replayed in zip(steps, replay_memories(rollouts.network, steps, 4), strict=True):
            torch.testing.assert_close(replayed.values, step.decisions.value)
        learnt |= advantages_of(steps, with_advantages(rollouts, steps, 0.0))
    in_one_rollout = advantages_of(played, estimate_advantages(played, 1.0, 0.0)[0])
    assert len(learnt) > 600
    assert learnt == pytest.approx(in_one_rollout, abs=1e-5)


@pytest.mark.usefixtures("as_in_a_run")
def test_the_update_replays_the_memories_that_played():
    rollouts = learner_of(small(game="go-fish", ranks=4, players=3, hand_size=2), Counting).rollouts[0]
    with_advantages(rollouts, rollouts.collect(5))
    steps = [step for step in rollouts.collect(20) if len(step.decisions.game)]
    assert any(step.ended.any() for step in steps)
    assert max(step.decisions.value.max() for step in steps) > 2
    for step, replayed in zip(steps, replay_memories(rollouts.network, steps, 3), strict=True):
        assert torch.equal(replayed.values, step.decisions.value)


@pytest.mark.usefixtures("as_in_a_run")
def test_a_gradient_follows_a_memory_back_through_its_seats_decisions():
    rollouts = learner_of(small(**{"network.name": "gru"})).rollouts[0]
    steps = rollouts.collect(8)
    steps[0].features.requires_grad_()
    list(replay_memories(rollouts.network, steps, 4))[-1].values.sum().backward()
    assert steps[0].features.grad.any()


@pytest.mark.parametrize("trainer", TRAINERS)
def test_the_same_seed_gives_the_same_weights_whatever_the_callers_torch_settings(tmp_path, trainer, request):
    def trained(name, seed):
        return weights(load_checkpoint(train(small(trainer, seed=seed, steps=200), tmp_path / name)).network)

    first, state = trained("first", 1), torch.get_rng_state()
    products = torch.backends.cuda.matmul
    request.addfinalizer(partial(setattr, products, "fp32_precision", products.fp32_precision))
    products.fp32_precision = "tf32"
    assert torch.equal(first, trained("again", 1))
    assert not torch.equal(first, trained("other", 2))
    assert torch.equal(state, torch.get_rng_state())
    assert products.fp32_precision == "tf32"


@pytest.mark.usefixtures("as_in_a_run")
def test_several_tables_and_every_kind_of_opponent_and_partner_train_on_from_a_checkpoint(tmp_path):
    start = train(small(game="literature", opponents=["greedy"], steps=1), tmp_path / "start")
    settings = {"tables": [4, 6, 8], "opponents": ["self", "past", "closer", str(start)], "average": 0.5}
    settings |= {"partner": ["self", "counter"], "start_from": str(start), "learning_rate": 1e-4}
    config = small(game="literature", eights=True, games=24, check_against="start", check_games=4, **settings)
    trained = load_checkpoint(train(config, tmp_path / "run"))
    assert 0 < (weights(trained.network) - weights(load_checkpoint(start).network)).abs().max() < 0.01
    met = {each["name"]: each["sha256"] for each in trained.training["met"]}
    assert met == {"closer": None, "counter": None, str(start): load_checkpoint(start).sha256}
    assert trained.training["started_from"]["met"] == [{"name": "greedy", "sha256": None}]
    learner = learner_of(config)
    assert all(each.network.book_in.weight is learner.network.book_in.weight for each in learner.rollouts)


def test_with_a_partner_the_learner_has_one_seat_of_its_team():
    tables = tables_of(game="literature", opponents=["greedy"], partner=["counter"])
    assert {table.index(None) for table in tables} == set(range(6))
    from_the_learner = {tuple(np.roll(table, -table.index(None))) for table in tables}
    assert from_the_learner == {(None, "greedy", "counter", "greedy", "counter", "greedy")}


@pytest.mark.parametrize(("mixed", "kinds_at_a_table"), [(False, {1}), (True, {1, 2})])
def test_each_side_draws_its_own_opponent_only_at_mixed_tables(mixed, kinds_at_a_table):
    tables = tables_of(opponents=["greedy", "counter"], mixed_tables=mixed)
    assert all(table.count(None) == 1 for table in tables)
    assert {len(set(table) - {None}) for table in tables} == kinds_at_a_table


def test_a_team_at_a_mixed_table_is_of_one_kind():
    tables = tables_of(game="literature", opponents=["greedy", "counter"], mixed_tables=True)
    assert {frozenset(table) for table in tables} == {frozenset({None, "greedy"}), frozenset({None, "counter"})}


@pytest.mark.usefixtures("as_in_a_run")
def test_a_past_self_breaks_its_ties_evenly():
    rollouts = learner_of(small(opponents=["past"], games=400)).rollouts[0]
    (past,), tables = rollouts.env._episodes.seating.agents, rollouts.env.tables
    probabilities = past.batch_probabilities(tables, tables.all_rows)
    tied = np.flatnonzero((probabilities > 0).sum(1) > 1)
    took_the_first = past.choose(tables, tied) == probabilities[tied].argmax(1)
    assert len(tied) > 100
    assert took_the_first.mean() == pytest.approx(probabilities[tied].max(1).mean(), abs=0.12)
