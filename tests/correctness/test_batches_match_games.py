"""`Tables` and `BatchEnv` play the same games as `Game`, and the baselines play them legally to the end."""

import numpy as np
import pytest
from mixes import lively_action, mixes

from authors_env import AuthorsError, BatchEnv, Game, Rules, make_agent
from authors_env.bots.baselines import BASELINES
from authors_env.observation.layout import Encoding
from authors_env.rules import PRESETS
from authors_env.tables.tables import Tables


def mirror(batch, row):
    """A fresh `Game` with the deals of the game that this row has just begun."""
    return Game(batch.rules, deal_key=int(batch.tables.games["secret"]["deal_key"][row]))


def test_a_batch_shows_and_pays_what_its_games_do():
    finished = 0
    for first, rng in mixes(60, "batch"):
        rules, reward = first.rules, rng.choice(("win", "books"))
        weights = (1, 0) if reward == "books" else (0, 1)
        batch = BatchEnv(rules, num_envs=2, seed=rng.getrandbits(32), reward=reward)
        try:
            step = batch.reset()
        except AuthorsError:
            assert first.over
            continue
        games, paid = [mirror(batch, row) for row in range(2)], np.zeros((2, rules.players))
        for _ in range(60):
            for row, game in enumerate(games):
                view = game.view(game.turn)
                assert step.seat[row] == game.turn
                assert np.array_equal(step.observation[row], view.observation())
                assert np.array_equal(step.action_mask[row], view.action_mask())
                assert np.array_equal(batch.state()[row], game.state())
            actions = [lively_action(game, rng) for game in games]
            step = batch.step(actions)
            paid += step.rewards
            assert np.abs(step.rewards.sum(axis=1)).max() < 1e-4
            for row, game in enumerate(games):
                game.play_action(actions[row])
                assert np.abs(paid[row] - game.earned(*weights)).max() < 1e-4, rules
                assert (step.terminated[row], step.truncated[row]) == (game.over, game.truncated)
                if game.over:
                    finals = [game.view(seat).observation() for seat in range(rules.players)]
                    assert np.array_equal(batch.final_observations()[row], finals)
                    games[row], paid[row], finished = mirror(batch, row), 0, finished + 1
    assert finished > 300


def test_baselines_in_compiled_tables_move_legally_under_any_rules():
    for first, rng in mixes(120, "tables"):
        rules, tables = first.rules, Tables(first.rules, 2, record=True)
        drivers = [[rng.randint(1, len(BASELINES)) for _ in range(rules.players)] for _ in range(2)]
        tables.start(tables.all_rows, [rng.getrandbits(60), rng.getrandbits(60)], [1, 2], drivers)
        tables.advance()
        vectors, _ = tables.observe(Encoding(), tables.all_rows, [0, 0])
        for row in range(2):
            # Mirroring checks every action that the compiled loop took on trust.
            game = tables.game(row)
            assert game.over
            assert (tables.truncated[row], tuple(tables.books[row])) == (game.truncated, game.books)
            assert tuple(np.flatnonzero(tables.win_shares[row])) == game.winners
            assert np.array_equal(vectors[row], game.view(0).observation())


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("preset", PRESETS)
def test_tables_of_one_baseline_finish_their_games(preset, name):
    rules = Rules.preset(preset)
    game, agent = Game(rules, seed=2), make_agent(name, rules, seed=2)
    while not game.over:
        game.play(agent.act(game.view(game.turn)))
    assert not game.books_in_play
    tables = Tables(rules, 200)
    tables.start(tables.all_rows, tables.all_rows, tables.all_rows + 1000, agent.driver)
    tables.advance()
    assert tables.over.all()
    assert not tables.truncated.any()
