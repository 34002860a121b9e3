"""The environments in other processes: forked, spawned, and without torch."""

import multiprocessing
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from env_helpers import assert_same, threaded_results
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from authors_env import frozen_copy

START_METHODS = [method for method in ("fork", "spawn") if method in multiprocessing.get_all_start_methods()]
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded, use of fork")


@pytest.mark.parametrize("method", START_METHODS)
def test_threaded_batches_run_in_a_child_of_a_process_that_has_run_them(method):
    expected = threaded_results()
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_same(pool.apply_async(threaded_results).get(timeout=300), expected)


@pytest.mark.parametrize(
    "method", [pytest.param(method, marks=[pytest.mark.slow] * (method == "spawn")) for method in START_METHODS]
)
def test_maskable_ppo_trains_on_eight_player_literature_in_subprocesses(method):
    threaded_results()
    env = make_vec_env(
        "authors_env:Literature-v0",
        n_envs=2,
        env_kwargs={"players": 8, "on_illegal": "raise"},
        vec_env_cls=SubprocVecEnv,
        vec_env_kwargs={"start_method": method},
    )
    try:
        model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0)
        before = model.policy.parameters_to_vector()
        model.learn(256)
    finally:
        env.close()
    after = model.policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert not np.array_equal(before, after)
    assert model.ep_info_buffer


def test_gymnasiums_async_vector_env_plays_the_native_games():
    native, separate = (gymnasium.make_vec("GoFish-v0", 2, mode) for mode in ("vector_entry_point", "async"))
    try:
        assert_same(native.reset(seed=[1, 2]), separate.reset(seed=[1, 2]))
    finally:
        separate.close()


@pytest.mark.skipif("fork" not in START_METHODS, reason="needs fork")
@pytest.mark.parametrize("kind", ["champion", "save", "model"])
def test_networks_play_in_workers_forked_after_torch_has_run_on_several_threads(kind, tmp_path):
    model = MaskablePPO("MlpPolicy", "authors_env:GoFish-v0")
    model.save(tmp_path / "model.zip")
    opponents = {"champion": "champion", "save": tmp_path / "model.zip", "model": frozen_copy(model)}[kind]
    keywords, threads = {"opponents": opponents, "trust_pickle": True, "seat": 3}, torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        torch.ones(512, 512).matmul(torch.ones(512, 512)).exp()
        # A pool comes first, since Gymnasium's constructor would wait for ever on a worker that hangs.
        with multiprocessing.get_context("fork").Pool(1) as pool:
            alone = pool.apply_async(first_observation, [keywords]).get(timeout=300)
        separate = gymnasium.make_vec("GoFish-v0", 2, "async", vector_kwargs={"context": "fork"}, **keywords)
        try:
            separate.reset_async(seed=[1, 2])
            assert_same(separate.reset_wait(timeout=300)[0][0], alone)
        finally:
            separate.close(terminate=True)
    finally:
        torch.set_num_threads(threads)


def first_observation(keywords):
    return gymnasium.make("GoFish-v0", **keywords).reset(seed=1)[0]


WITHOUT_TORCH = """
import sys

class Absent:
    def find_spec(name, *_):
        if name in ("torch", "stable_baselines3", "sb3_contrib", "matplotlib", "safetensors"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent)
import gymnasium, authors_env

env = authors_env.env(render_mode="rgb_array")
env.reset()
env.step(env.last()[0]["action_mask"].argmax())
env.render()
authors_env.parallel_env().reset()
batch = authors_env.BatchEnv(num_envs=2)
batch.step(batch.reset().action_mask.argmax(axis=1))
for env in (gymnasium.make("Authors-v0"), gymnasium.make_vec("Authors-v0", num_envs=2)):
    env.step(env.reset()[1]["action_mask"].argmax(axis=-1))
try:
    import authors_env.sb3
except ImportError as error:
    print(error)
"""


def test_the_environments_run_without_torch_and_sb3_says_how_to_install_it():
    run = subprocess.run([sys.executable, "-c", WITHOUT_TORCH], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    assert 'pip install ".[train]"' in run.stdout
