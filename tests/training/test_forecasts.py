import numpy as np
import pytest
import torch
from small_runs import small
from test_ppo import learner_of

from authors_env import AuthorsError, BatchEnv, Rules, evaluate, untrained
from authors_env.networks.deep_cards import DeepCards
from authors_env.rules import PRESETS
from authors_training import train
from authors_training.advantages import estimate_advantages
from authors_training.forecasts import true_hits, true_holders

pytestmark = pytest.mark.usefixtures("as_in_a_run")

NETWORKS = ["deep-cards", "reader"]
DEEP = {"network.name": "deep-cards"}
OPTIONS = {"options.miss_cost": True, "options.read_team": True}


def at_random(mask, generator):
    return (mask * generator.random(mask.shape)).argmax(1)


@pytest.mark.parametrize("game", ["authors", "go-fish", "literature"])
def test_the_true_hits_are_the_asks_that_hit(game):
    env, generator, outcomes = BatchEnv(game, 2, seed=0), np.random.default_rng(0), []
    env.tables.start_recording()
    step = env.reset()
    for _ in range(6):
        hits = true_hits(env.rules, torch.from_numpy(true_holders(env.tables)))[1]
        for action in np.flatnonzero(step.action_mask[1, : len(hits)])[::2]:
            played = env.tables.game(1).copy()
            before = len(played.history)
            played.play_action(int(action))
            assert hits[action] == bool(played.history[before].given)
            outcomes.append(int(hits[action]))
        step = env.step(at_random(step.action_mask[:, : len(hits)], generator))
    assert set(outcomes) == {0, 1}


@pytest.mark.parametrize("opponent", ["self", "counter"])
@pytest.mark.parametrize("game", ["authors", "literature"])
def test_each_book_pays_its_own_part_once_and_the_parts_sum_to_the_reward(game, opponent):
    size = {"suits": 2} if game == "literature" else {"ranks": 4}
    env = BatchEnv(game, 32, seed=0, opponents=opponent, reward="books", win_bonus=3, **size)
    step, generator, sides = env.reset(), np.random.default_rng(0), env.rules.sides
    earned, finished = 0, []
    while len(finished) < 20:
        step = env.step(at_random(step.action_mask, generator))
        parts = env.rewards_by_book()
        np.testing.assert_allclose(parts.sum(2), step.rewards[:, :sides], atol=1e-5)
        earned = earned + parts
        shares = env.final_win_shares()
        finished += [(earned[row].copy(), shares[row]) for row in np.flatnonzero(step.terminated)]
        earned[step.terminated] = 0
    for parts, shares in finished:
        np.testing.assert_allclose(parts[:, -1], 3 * (sides * shares - 1) / (sides - 1), atol=1e-5)
        assert np.isclose(parts[:, :-1, None], [1, 0, -1 / (sides - 1)], atol=1e-5).any(2).all()


@pytest.mark.parametrize("network", NETWORKS)
def test_a_sure_answer_is_no_surprise_and_the_noise_leaves_the_advantage(network):
    rollouts = learner_of(small(**{"network.name": network}, games=64)).rollouts[0]
    steps, beliefs = [], []
    for _ in range(12):
        beliefs.append(torch.from_numpy(rollouts._latest.observation[:, rollouts.spec.layout["belief"].slice]))
        steps += rollouts.collect(1)
    decisions = [step.decisions for step in steps]
    chance = torch.cat(beliefs)[:, 52:].gather(1, torch.cat([each.action for each in decisions])[:, None])
    surprise = torch.cat([each.surprise for each in decisions])
    assert surprise[chance == 1].abs().max() < 0.01
    assert surprise.std() > 0.3 > 6 * surprise.mean().abs()

    advantages, complete = estimate_advantages(steps, 1, 0)[0][0]
    noise = decisions[0].noise.clone()
    decisions[0].noise.zero_()
    assert noise[complete].any()
    noisy = estimate_advantages(steps, 1, 0)[0][0].advantages
    torch.testing.assert_close(noisy[complete], (advantages + noise)[complete])


@pytest.mark.parametrize(
    ("settings", "by_book"),
    [
        *(({"game": game, "network.name": network}, True) for game in PRESETS for network in NETWORKS),
        *(({"game": game, **DEEP, **OPTIONS}, True) for game in PRESETS),
        ({"reward": "win", **DEEP}, False),
        ({"tiebreak": True, **DEEP}, False),
    ],
    ids=str,
)
def test_it_trains_in_a_league_and_by_book_wherever_a_book_pays_once(settings, by_book):
    learner = learner_of(small(**settings, opponents=["self", "past"], mixed_tables=True, games=3, rollout_steps=3))
    assert all(np.isfinite(value) for _ in range(2) for value in learner.iterate().values())
    books = len(Rules(settings.get("game", "authors")).deck.books)
    assert learner.rollouts[0].collect(1)[-1].decisions.value.shape[1] == 1 + books * by_book


@pytest.mark.slow
@pytest.mark.parametrize("network", NETWORKS)
def test_it_learns_to_beat_its_first_weights(tmp_path, network):
    settings = {"steps": 50_000, "games": 256, "rollout_steps": 16, "learning_rate": 0.008, "ranks": 7}
    settings |= {"network.name": network, "options.width": 24}
    config = small(**settings, processes=1, every_seconds=100, checkpoints=1)
    first = untrained(config.rules, network, config.network.options)
    result = evaluate(train(config, tmp_path, progress=False), first, games=1000, seed=5)[0]
    assert result.interval[0] > result.parity


def test_a_forecast_of_the_wrong_shape_is_refused():
    class Net(DeepCards):
        def from_features(self, given):
            return super().from_features(given)

        def forecast(self, given):
            forecast = super().forecast(given)
            return forecast._replace(hits=forecast.hits[:, 1:])

    with pytest.raises(AuthorsError, match=r"the forecast's hits must be .* \[n, asks\]"):
        learner_of(small(), Net)
