"""A game that reaches `max_asks` is paid its outcome, so no learner may add an estimate of more to come."""

import numpy as np
import pytest
import torch
from env_helpers import Aec, Batch, OneSeat, Parallel, Vector, forms, pick, started
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

import authors_env.sb3

ESTIMATE = 100.0


def stored_rewards(native, **keywords):
    """The rewards in a rollout of MaskablePPO, whose critic expects `ESTIMATE` everywhere."""
    keywords |= {"observation": "history", "seat": 0}
    if native:
        env = authors_env.sb3.make_vec_env("authors", 4, seed=0, **keywords)
    else:
        env = make_vec_env("authors_env:Authors-v0", 4, seed=0, env_kwargs=keywords)
    model = MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, gamma=1, seed=0)
    torch.nn.init.zeros_(model.policy.value_net.weight)
    torch.nn.init.constant_(model.policy.value_net.bias, ESTIMATE)
    model.learn(64)
    assert len(model.ep_info_buffer) >= 4
    return model.rollout_buffer.rewards


@pytest.mark.parametrize("native", [True, False])
def test_sb3_pays_a_game_that_is_cut_off_once_and_estimates_the_rest_of_one_that_is_only_stopped(native):
    cut_off = stored_rewards(native, max_asks=20)
    assert cut_off.any()
    assert np.abs(cut_off).max() <= 1
    assert set(stored_rewards(native, max_episode_steps=3).flat) == {0, ESTIMATE}


def test_the_native_vec_env_says_which_games_were_cut_off():
    env, flags = authors_env.sb3.make_vec_env("go-fish", 16, seed=0, ranks=6, max_asks=14), set()
    env.reset()
    for _ in range(20):
        *_, dones, infos = env.step(env.action_masks().argmax(axis=1))
        flags |= {(infos[row]["cut_off"], infos[row]["TimeLimit.truncated"]) for row in np.flatnonzero(dones)}
    assert flags == {(True, False), (False, False)}


def first_ending(made):
    """Whether the first game to end was terminated, and truncated."""
    rng = np.random.default_rng(0)
    while True:
        action = pick(made.mask, rng)
        if isinstance(made, Aec):
            made.env.step(action)
            observation, _, *flags, _ = made.env.last()
            made.mask = observation["action_mask"]
        else:
            step = made.step(action)
            step = step[0] if len(step) == 2 else step  # followed by a reset
            flags = step[4:6] if isinstance(made, Batch) else step[2:4]
        flags = tuple(bool(np.any(list(flag.values()) if isinstance(flag, dict) else flag)) for flag in flags)
        if any(flags):
            return flags


@forms(Aec, Parallel, OneSeat, Vector, Batch)
@pytest.mark.parametrize("terminate", [False, True])
def test_a_cut_off_is_a_truncation_and_by_default_a_termination_too(form, terminate):
    keywords = {} if terminate else {"terminate_on_cut_off": False}
    assert first_ending(started(form, "authors", max_asks=20, **keywords)) == (terminate, True)
