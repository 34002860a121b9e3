"""What only `BatchEnv` does: every seat's rewards, and a new game in the same step."""

import numpy as np
import pytest
from env_helpers import assert_same, every_preset, pick

from authors_env import BatchEnv, Game, Rules
from authors_env.bots.baselines import CLOSER


@every_preset
@pytest.mark.parametrize("reward", ["win", "books"])
def test_an_ending_describes_the_old_game_and_shows_the_new(game, reward):
    rules, rng = Rules.preset(game, max_asks=120), np.random.default_rng(0)
    deck = Game(rules, seed=1).decks[0]
    batch, games = BatchEnv(rules, 3, seed=0, reward=reward), {row: Game(rules, deck=deck) for row in range(3)}
    step, returns = batch.reset(options={"deck": deck}), np.zeros((3, rules.players))
    while games:
        actions = pick(step.action_mask, rng)
        step = batch.step(actions)
        returns += step.rewards
        assert step.action_mask.any(axis=1).all()
        for row, mirror in list(games.items()):
            mirror.play_action(actions[row])
            assert (step.terminated[row], step.truncated[row]) == (
                mirror.over and not mirror.truncated,
                mirror.truncated,
            )
            if mirror.over:
                seen = np.stack([mirror.view(seat).observation() for seat in range(rules.players)])
                assert_same(batch.final_observations()[row], seen)
                assert np.flatnonzero(batch.final_win_shares()[row]).tolist() == list(mirror.winners)
                assert returns[row] == pytest.approx(mirror.earned(reward == "books", reward == "win"), abs=1e-5)
                assert not np.array_equal(batch.state()[row], mirror.state())
                del games[row]
            else:
                assert step.seat[row] == mirror.turn
                assert_same(step.observation[row], mirror.view(mirror.turn).observation())
                assert_same(batch.state()[row], mirror.state())
                assert not batch.final_observations()[row].any()


@every_preset
def test_a_match_is_one_episode_in_a_batch(game):
    batch = BatchEnv(game, 4, seed=0, target_books=14, reward="books", observation="history")
    step, steps, tables = batch.reset(), 0, batch.tables
    while not step.terminated.any():
        steps += 1
        hands, best = tables.games["public"]["hand_number"].copy(), tables.books.max(axis=1)
        step = batch.step(tables.baseline_actions(tables.all_rows, [CLOSER] * 4, steps))
    assert hands[step.terminated].min() > 0
    assert best[step.terminated].min() >= 13


def test_the_constructors_seed_is_that_of_the_first_reset():
    assert_same(tuple(BatchEnv(num_envs=4, seed=3).reset()), tuple(BatchEnv(num_envs=4).reset(seed=3)))
