"""The examples for other libraries, run as a user runs them. `make test-integrations` runs the slow ones too."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import authors_env
from authors_env.jit.cache import cache_root

EXAMPLES = Path(__file__).parents[2] / "examples"
LIBRARIES = {"maskable_ppo": "sb3_contrib", "torchrl": "torchrl", "tianshou": "tianshou", "rllib": "ray"}


def run_example(name, folder, *arguments):
    """What the example printed, and its win share's interval against each opponent."""
    library = LIBRARIES[name.removesuffix("_cards")]
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed; `make test-integrations` installs it")
    # RLlib makes a results folder in the home folder.
    environment = {**os.environ, "HOME": str(folder), "AUTHORS_CACHE_DIR": str(cache_root())}
    command = [sys.executable, EXAMPLES / f"train_{name}.py", *arguments]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=1200)
    assert run.returncode == 0, run.stderr[-4000:]
    print(run.stdout)
    rows = re.findall(r"(random|counter|closer) .* ([\d.]+)% to ([\d.]+)%", run.stdout)
    return run.stdout, {against: (float(low), float(high)) for against, low, high in rows}


@pytest.mark.parametrize("name", ["maskable_ppo", "torchrl_cards", "torchrl", "tianshou"])
@pytest.mark.slow
def test_a_light_example_trains_with_masks_and_is_scored(name, tmp_path):
    # The examples raise on a masked action, and so does the evaluation.
    _, intervals = run_example(name, tmp_path, "--steps", "256", "--games", "30")
    assert list(intervals) == ["counter" if name.endswith("cards") else "random", "closer"]


@pytest.mark.slow
@pytest.mark.parametrize("name", LIBRARIES)
def test_an_example_learns_to_beat_random_play(name, tmp_path):
    printed, intervals = run_example(name, tmp_path)
    assert intervals["random"][0] > 100 / 3 + 5
    assert name != "rllib" or "2 env runners played" in printed


@pytest.mark.slow
def test_the_cards_network_learns_the_full_game_in_torchrl(tmp_path):
    printed, _ = run_example("torchrl_cards", tmp_path)
    rows = re.findall(r"(\w+) +closer .* ([\d.]+)% to ([\d.]+)%", printed)
    intervals = {name: (float(low), float(high)) for name, low, high in rows}
    assert intervals["trained"][0] > max(25, intervals["untrained"][1])


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
@pytest.mark.parametrize("game", ["go-fish", "literature"])
def test_torchrls_own_check_passes(game):
    envs = pytest.importorskip("torchrl.envs")
    env = envs.PettingZooWrapper(authors_env.env(game, max_asks=10), use_mask=True, return_state=True, seed=0)
    envs.check_env_specs(env)
    assert env.rollout(200)["next", "done"][-1]


@pytest.mark.slow
def test_tianshous_multi_agent_collector_plays_whole_games():
    pytest.importorskip("tianshou")
    from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
    from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
    from tianshou.data import Collector
    from tianshou.env import DummyVectorEnv, PettingZooEnv

    def make():
        return PettingZooEnv(authors_env.env("go-fish", ranks=7, reward="books"))

    env = make()
    seats = [MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space) for _ in env.agents]
    collector = Collector(MultiAgentOffPolicyAlgorithm(algorithms=seats, env=env), DummyVectorEnv([make] * 2))
    returns = collector.collect(n_episode=4, reset_before_collect=True).returns
    assert returns.shape == (4, 4)
    assert returns.any()
    assert returns.sum(axis=1) == pytest.approx(0, abs=1e-6)
