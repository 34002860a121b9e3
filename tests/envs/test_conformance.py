"""The checkers of PettingZoo, Gymnasium and Stable-Baselines3, on every preset and observation level."""

import functools
import warnings

import gymnasium
import pettingzoo
import pytest
from env_helpers import env_id, every_level, every_preset, replacing
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, render_test, seed_test
from pettingzoo.test.state_test import state_test
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import authors_env


@pytest.fixture(autouse=True)
def _no_window(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    warnings.filterwarnings("ignore", "cannot open a window")


@every_preset
@every_level
@pytest.mark.filterwarnings("ignore:Observation (is not|space for each)", "ignore:Action mask numpy array is all zeros")
def test_aec_api_and_seeding(game, level):
    make = functools.partial(pettingzoo.make, "aec", f"authors/{env_id(game)}", observation=level, max_asks=40)
    api_test(make(), num_cycles=100)
    seed_test(make, num_cycles=20)


@every_preset
@every_level
@replacing
def test_parallel_api_and_seeding(game, level):
    make = functools.partial(pettingzoo.make, "parallel", f"authors/{env_id(game)}", observation=level, max_asks=40)
    parallel_api_test(make(), num_cycles=100)
    parallel_seed_test(functools.partial(make, on_illegal="replace"), num_cycles=20)


@every_preset
@replacing
def test_state(game):
    keywords = {"game": game, "on_illegal": "replace"}
    state_test(authors_env.env(**keywords), authors_env.parallel_env(**keywords), num_cycles=5)


@every_preset
def test_rendering(game):
    render_test(functools.partial(authors_env.env, game))


@every_preset
@every_level
@replacing
def test_gymnasium_and_sb3_checkers(game, level):
    env = gymnasium.make(f"authors_env:{env_id(game)}", observation=level)
    check_env(env.unwrapped)
    sb3_check_env(env)


@pytest.mark.parametrize("opponent", ["search,samples=4", "planner"])
@replacing
def test_gymnasium_checker_with_opponents_that_have_their_own_generator(opponent):
    check_env(gymnasium.make("Authors-v0", opponents=opponent, ranks=5).unwrapped, skip_render_check=True)


def test_older_spellings_give_the_same_forms():
    from authors_env import authors_v0

    assert isinstance(authors_v0.env(players=5), pettingzoo.AECEnv)
    assert authors_v0.raw_env(game="Go Fish").unwrapped.rules.game == "go-fish"
    assert isinstance(authors_v0.parallel_env(), pettingzoo.ParallelEnv)
