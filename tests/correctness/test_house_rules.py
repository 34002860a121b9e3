"""Literature's house rules, beyond the engine: agents, environments and pictures."""

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import api_test

import authors_env
from authors_env import Game, Rules, evaluate, make_agent
from authors_env.bots.baselines import BASELINES
from authors_env.render import sprites
from authors_env.render.picture import draw_table

TABLES = [
    {"players": 4, "suits": 2},
    {"players": 8, "suits": 3, "misplaced": "lost"},
    {"players": 4, "eights": True},
    {"players": 8, "eights": True, "misplaced": "lost"},
]
every_table = pytest.mark.parametrize("options", TABLES, ids=str)


@every_table
def test_scripted_games_end_and_counting_pays(options):
    rules = Rules("literature", **options)
    for agent in BASELINES:
        assert evaluate(agent, agent, rules, games=100, seed=1)[0].truncated == 0, agent
    assert evaluate("closer", "random", rules, games=200, seed=1)[0].interval[0] > 0.5


@every_table
def test_search_and_planner_play_a_whole_game(options):
    rules = Rules("literature", **options)
    game, agents = Game(rules, seed=1), [make_agent(name, rules, seed=0) for name in ("search,samples=4", "planner")]
    while not game.over:
        game.play(agents[rules.side(game.turn)].act(game.view(game.turn)))
    assert not game.truncated
    assert game.books_in_play == ()


@every_table
def test_the_environments_keep_to_their_spaces(options):
    api_test(authors_env.env("literature", **options), num_cycles=30)
    envs, rng = gymnasium.make_vec("authors_env:Literature-v0", num_envs=8, **options), np.random.default_rng(0)
    (observations, info), ended = envs.reset(seed=0), 0
    for _ in range(60):
        assert observations in envs.observation_space
        mask = info["action_mask"]
        observations, _, terminated, _, info = envs.step((mask * (1 + rng.random(mask.shape))).argmax(axis=1))
        ended += terminated.sum()
    assert ended


@every_table
def test_the_parallel_single_and_sb3_forms_play_them_too(options):
    parallel = authors_env.parallel_env("literature", **options)
    observations, infos = parallel.reset(seed=0)
    while parallel.agents:
        mover = infos["player_0"]["active_agent"]
        assert observations[mover] in parallel.observation_space(mover)
        observations, rewards, *_, infos = parallel.step({mover: observations[mover]["action_mask"].nonzero()[0][-1]})
    assert sum(rewards.values()) == 0

    single = gymnasium.make("authors_env:Literature-v0", on_illegal="raise", **options)
    (observation, info), over = single.reset(seed=0), False
    while not over:
        assert observation in single.observation_space
        observation, _, over, _, info = single.step(info["action_mask"].nonzero()[0][-1])

    envs, ended = authors_env.sb3.make_vec_env("literature", n_envs=4, seed=0, on_illegal="raise", **options), False
    envs.reset()
    while not np.any(ended):
        observations, _, ended, _ = envs.step([mask.nonzero()[0][-1] for mask in envs.action_masks()])
        assert observations[0] in envs.observation_space


def test_every_card_of_the_large_deck_has_a_face_of_its_own():
    rules = Rules("literature", eights=True, players=4)
    assert len({sprites.card_face(card).tobytes() for card in rules.deck.cards}) == 54
    game = Game(rules, seed=0)
    assert len({draw_table(game.view(seat)).tobytes() for seat in range(4)}) == 4
