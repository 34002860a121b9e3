"""`mask="info"` in the PettingZoo forms, and the SuperSuit wrappers that need it."""

import numpy as np
import pytest
from env_helpers import assert_same, every_preset, pick, replacing
from pettingzoo.test import api_test, parallel_api_test

import authors_env

supersuit = pytest.importorskip("supersuit")


@every_preset
def test_the_mask_in_the_info_is_the_mask_in_the_observation(game):
    usual, bare = (authors_env.env(game, mask=mask, max_asks=25) for mask in ("observation", "info"))
    together = authors_env.parallel_env(game, mask="info", max_asks=25)
    usual.reset(seed=0)
    bare.reset(seed=0)
    vectors, infos = together.reset(seed=0)
    rng = np.random.default_rng(0)
    while True:
        for agent in usual.agents:
            seen = usual.observe(agent)
            assert_same(seen, {"observation": bare.observe(agent), "action_mask": bare.infos[agent]["action_mask"]})
            assert_same(seen, {"observation": vectors[agent], "action_mask": infos[agent]["action_mask"]})
        if usual.game.over:
            return
        action = pick(bare.last()[-1]["action_mask"], rng)
        vectors, *_, infos = together.step({usual.agent_selection: action})
        usual.step(action)
        bare.step(action)


@replacing
@pytest.mark.filterwarnings("ignore:Action mask numpy array is all zeros")
def test_pettingzoos_checks_pass():
    api_test(authors_env.env(mask="info", max_asks=40), num_cycles=100)
    parallel_api_test(authors_env.parallel_env(mask="info", max_asks=40, on_illegal="replace"), num_cycles=100)


def wrapped(env):
    return supersuit.frame_stack_v2(supersuit.agent_indicator_v0(supersuit.dtype_v0(env, np.float64)), 3)


def assert_latest_frame(env, agent, stacked):
    space, (vector, indicator) = env.observation_space(agent), np.split(stacked.reshape(3, -1)[-1], [-4])
    assert (stacked.shape, stacked.dtype) == (space.shape, np.float64)
    assert np.array_equal(vector, env.unwrapped.observe(agent))
    assert np.flatnonzero(indicator).tolist() == [env.possible_agents.index(agent)]


def test_the_aec_form_plays_a_game_through_supersuits_wrappers():
    env, rng = wrapped(authors_env.env("go-fish", mask="info", ranks=7)), np.random.default_rng(0)
    env.reset(seed=0)
    for agent in env.agent_iter():
        stacked, _, terminated, _, info = env.last()
        assert_latest_frame(env, agent, stacked)
        env.step(None if terminated else pick(info["action_mask"], rng))
    assert sum(env.unwrapped.game.books) == 7


def test_the_parallel_form_plays_a_game_through_supersuits_wrappers():
    env, rng = wrapped(authors_env.parallel_env("go-fish", mask="info", ranks=7)), np.random.default_rng(0)
    stacks, infos = env.reset(seed=0)
    while env.agents:
        mover = infos["player_0"]["active_agent"]
        assert_latest_frame(env, mover, stacks[mover])
        stacks, *_, infos = env.step({agent: pick(infos[agent]["action_mask"], rng) for agent in env.agents})
    assert sum(env.unwrapped.game.books) == 7


def test_concatenated_copies_play_games_of_their_own():
    env = supersuit.pettingzoo_env_to_vec_env_v1(authors_env.parallel_env(mask="info", max_asks=3))
    envs = supersuit.concat_vec_envs_v1(env, 8)
    observations, infos = envs.reset()
    for _ in range(5):
        assert len(np.unique(observations, axis=0)) == 32
        observations, *_, infos = envs.step(np.array([info["action_mask"].argmax() for info in infos]))
