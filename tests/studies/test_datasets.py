"""`authors record`, and the example that learns from what it writes."""

import os
import re
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from authors_env import AuthorsError, Rules
from authors_env.cli.main import main
from authors_env.envs.dataset import record

minari = pytest.importorskip("minari")
ROOT = Path(__file__).parents[2]
SMALL = Rules.preset("authors", players=3, ranks=3)


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "datasets"


def assert_replays(dataset):
    """The recovered environment gives every episode again, from its seed and actions."""
    env = dataset.recover_environment()
    assert (env.observation_space, env.action_space) == (dataset.observation_space, dataset.action_space)
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(dataset.episode_indices), strict=True):
        observation, info = env.reset(seed=about["seed"])
        seen, outcomes = [(observation, info["action_mask"])], []
        for action in episode.actions:
            observation, *outcome, info = env.step(action)
            assert not info["illegal_action"]
            seen.append((observation, info["action_mask"]))
            outcomes.append(tuple(outcome))
        observations, masks = zip(*seen, strict=True)
        np.testing.assert_array_equal(episode.observations, observations)
        np.testing.assert_array_equal(episode.infos["action_mask"], masks)
        assert outcomes == list(zip(episode.rewards, episode.terminations, episode.truncations, strict=True))
        assert [about[key] for key in ("seat", "win_share", "books")] == [
            info["seat"],
            info["win_share"],
            info["books"],
        ]


@pytest.mark.parametrize(
    "words",
    [
        "closer",
        "counter --game go-fish --set players=2 --against random --against greedy --observation history --reward books",
        "closer --game literature --partner counter --against forgetful --seat 1 --history-length 3 --recall",
        "random --against random --set max_asks=20 --observation Knowledge",
    ],
)
def test_minari_opens_a_dataset_and_its_environment_plays_it_again(words, capsys):
    assert main(["record", *words.split(), "--games", "5", "--dataset", "cards/mine-v0"]) == 0
    assert "from 5 games" in capsys.readouterr().out
    assert list(minari.list_local_datasets()) == ["cards/mine-v0"]
    dataset = minari.load_dataset("cards/mine-v0")
    assert dataset.total_episodes == 5
    assert (dataset[0].terminations[-1], dataset[0].truncations[-1]) == (True, "max_asks" in words)
    assert_replays(dataset)


def test_the_dataset_holds_its_own_level_and_the_agents_own_moves():
    sizes, made = set(), []

    def last_legal(observations, masks):
        sizes.add(observations.shape[1])
        made.extend(actions := masks.shape[1] - 1 - masks[:, ::-1].argmax(1))
        return actions

    dataset = record(last_legal, "mine-v0", game=SMALL, games=6, observation="history", history_length=2)
    assert sizes.isdisjoint(dataset.observation_space.shape)
    assert dataset.total_steps == len(made)
    for episode in dataset:
        assert episode.actions.tolist() == [np.flatnonzero(mask)[-1] for mask in episode.infos["action_mask"][:-1]]


def test_a_seed_fixes_the_dataset():
    def actions(name, seed):
        return [episode.actions.tolist() for episode in record("random", name, game=SMALL, games=4, seed=seed)]

    assert actions("a-v0", 1) == actions("b-v0", 1) != actions("c-v0", 2)


def test_memory_does_not_grow_with_the_games(monkeypatch):
    monkeypatch.setattr("authors_env.envs.dataset._SIDE_BY_SIDE", 4)

    def peak(games):
        tracemalloc.start()
        dataset = record("closer", f"games-v{games}", games=games, history_length=512)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        about = dataset.storage.get_episode_metadata(range(games))
        assert len({each["seed"] for each in about}) == games
        return most

    record("closer", "warm-v0", games=1)
    assert peak(42) < 1.5 * peak(8)


def test_an_opponents_file_is_found_from_another_folder(tmp_path, monkeypatch):
    (tmp_path / "first.py").write_text("def play(observations, masks):\n    return masks.argmax(1)\n")
    dataset = record("closer", "mine-v0", against="first.py:play", game=SMALL.replace(max_asks=30), games=2)
    monkeypatch.chdir(tmp_path / "datasets")
    monkeypatch.setenv("MINARI_DATASETS_PATH", ".")
    assert_replays(minari.load_dataset(dataset.id))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("closer --dataset mine", "NAME-vNUMBER"),
        ("closer --dataset ../mine-v0", "NAME-vNUMBER"),
        ("closer --dataset mine-v0 --games 0", "games must be"),
        ("closer --dataset mine-v0 --observation all", "unknown observation"),
        ("closer --dataset mine-v0 --seat 4", "seat must be"),
        ("closer --dataset mine-v0 --partner counter", "partner"),
        ("closr --dataset cards/mine-v0", "did you mean 'closer'"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(words, message, store, capsys):
    assert main(["record", *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(store.glob("*"))


@pytest.mark.parametrize("failure", [KeyboardInterrupt, AuthorsError])
def test_a_recording_that_stops_leaves_nothing(failure, store):
    def stops(observations, masks):
        if failure is KeyboardInterrupt:
            raise KeyboardInterrupt
        return masks.argmin(1)

    with pytest.raises(failure):
        record(stops, "cards/mine-v0", games=2)
    assert not os.listdir(store)


def test_a_dataset_is_never_overwritten():
    record("closer", "mine-v0", game=SMALL, games=1)
    with pytest.raises(AuthorsError, match="minari delete mine-v0"):
        record("closer", "mine-v0", game=SMALL, games=2)
    assert minari.load_dataset("mine-v0").total_episodes == 1


@pytest.mark.parametrize("namespace", ["t", "data", "cards/data"])
def test_a_namespace_that_would_break_minaris_listing_is_folded_into_the_name(namespace):
    stored_id = namespace.replace("/", "-") + "-full-v0"
    with pytest.warns(UserWarning, match=f"the ID will be {stored_id}"):
        dataset = record("closer", f"{namespace}/full-v0", game=SMALL, games=1)
    assert list(minari.list_local_datasets()) == [dataset.spec.dataset_id] == [stored_id]


@pytest.mark.parametrize("limit", [100, 30_000, 400_000])
def test_a_file_that_cannot_grow_is_reported_and_leaves_nothing(limit, store, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr("authors_env.envs.dataset._SIDE_BY_SIDE", 2)
    record("closer", "warm-v0", game=SMALL, games=1)  # so that no kernel is saved under the limit
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limits[1]))
    try:
        with pytest.raises(AuthorsError, match=r"cannot write the dataset mine-v0: .*too large"):
            record("closer", "mine-v0", game=SMALL, games=100, progress=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(store) == ["warm-v0"]


def test_a_run_folder_with_a_comma_in_its_name_plays_on_both_sides(tmp_path):
    (tmp_path / "lr=1,wide").mkdir()
    shutil.copy(ROOT / "checkpoints" / "panel-v1" / "go-fish-self-play.safetensors", "lr=1,wide/final.safetensors")
    assert main(["record", "lr=1,wide", "--against", "lr=1,wide", "--games", "1", "--dataset", "mine-v0"]) == 0
    assert minari.load_dataset("mine-v0").recover_environment().reset(seed=0)[1]["action_mask"].any()


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_dataset_of_each_format_still_replays(version, store):
    shutil.copytree(ROOT / "tests" / "data" / f"dataset-v{version}", store / f"dataset-v{version}")
    dataset = minari.load_dataset(f"dataset-v{version}")
    assert dataset.storage.metadata["authors_env"]["format"] == version
    assert_replays(dataset)


@pytest.mark.slow
def test_the_clone_of_closer_plays_far_better_than_chance():
    run = subprocess.run([sys.executable, ROOT / "examples" / "clone_closer.py"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert float(re.search(r"move in ([\d.]+)%", run.stdout)[1]) > 50
    assert float(re.search(r"clone +random .* ([\d.]+)% to", run.stdout)[1]) > 70
