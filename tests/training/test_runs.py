import csv
import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from authors_env import AuthorsError, load_checkpoint
from authors_env.cli.main import main
from authors_env.networks.tensor_file import read_tensor_file
from authors_training import load_config, runner, train
from authors_training.cluster import Cluster
from authors_training.config_file import config_from
from authors_training.run_folder import RunFolder

TRAINERS = ["maskable-ppo", "self-play"]


def tiny(trainer, **overrides):
    settings = {"trainer": trainer, "steps": 1000, "games": 16, "rollout_steps": 8, "width": 8, "threads": 1}
    settings |= {"checkpoints": 2, "check_games": 8, "every_seconds": 0}
    if trainer == "self-play":
        settings |= {"opponents": ["self", "past", "closer"], "snapshots": 4, "average": 0.5}
    if trainer == "lookahead":
        start = load_checkpoint(Path(__file__).parents[1] / "data" / "checkpoint-v2.safetensors")
        settings |= {"start_from": str(start.path), "history_length": start.encoding.history_length}
        settings |= start.network.architecture.sizes | {"revision": 2, "branches": 0.5, "remove_luck": True}
    return config_from({}, settings | overrides)


def rows(folder):
    with (folder / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


def saved(folder):
    return read_tensor_file(folder / "resume.state", "saved run", 1)


def after_iterations(monkeypatch, count, happen):
    real, calls = runner._iterate, []

    def iterate(learner, cluster):
        calls.append(learner)
        if len(calls) == count + 1:
            happen(learner)
        return real(learner, cluster)

    monkeypatch.setattr(runner, "_iterate", iterate)
    return calls


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_runs_folder_holds_everything_and_is_never_overwritten(tmp_path, trainer):
    config = tiny(trainer, seed=7)
    final = load_checkpoint(train(config, tmp_path, progress=False))
    assert load_config(tmp_path / "config.toml") == config == config_from(final.training["config"])
    about = json.loads((tmp_path / "run.json").read_text())
    assert (about["seed"], about["versions"]["torch"]) == (7, torch.__version__)
    assert int(rows(tmp_path)[-1]["steps"]) == final.steps >= 1000
    assert sum(bool(row["win_share"]) for row in rows(tmp_path)) == len(list(tmp_path.glob("checkpoints/*"))) == 2
    assert len(EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("entropy")) == len(rows(tmp_path))
    assert Image.open(tmp_path / "learning-curve.png").width > 500
    with pytest.raises(AuthorsError, match="--resume"):
        train(config, tmp_path)
    with pytest.raises(AuthorsError, match=r"ppo\.clip was 0\.2 and is 0\.3"):
        train(tiny(trainer, seed=7, clip=0.3), tmp_path, resume=True)
    with pytest.raises(AuthorsError, match="cannot cut"):
        train(tiny(trainer, seed=7, steps=900), tmp_path, resume=True)
    with FileLock(tmp_path / ".lock"), pytest.raises(AuthorsError, match="another process"):
        train(config, tmp_path, resume=True)
    assert load_checkpoint(train(config, tmp_path, resume=True)).sha256 == final.sha256


@pytest.mark.parametrize("trainer", TRAINERS)
def test_ctrl_c_saves_and_resume_restores_optimiser_schedule_and_pool(tmp_path, monkeypatch, trainer):
    config = tiny(trainer, every_seconds=1000, checkpoints=1)
    calls = after_iterations(monkeypatch, 4, lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path, progress=False)
    stopped = calls[-1]
    resumed = runner._learner(config, None, RunFolder(tmp_path).peek(config, resume=True), Cluster("cpu"))[0]
    assert resumed.steps == stopped.steps < config.steps
    torch.testing.assert_close(resumed.state(), stopped.state(), rtol=0, atol=0)
    kinds = {name.split("/")[0] for name in resumed.state()}
    assert kinds >= {"network", "optimiser", *(["snapshot", "averaged"] if trainer == "self-play" else [])}
    assert main(["train", str(tmp_path / "config.toml"), "--resume", "--quiet"]) == 0
    rates = [float(row["learning_rate"]) for row in rows(tmp_path)]
    assert rates == sorted(set(rates), reverse=True)
    assert len(EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("entropy")) == len(rates) > 5


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("fault", ["NaN", "No space left"])
def test_a_nan_or_a_full_disk_stops_the_run_and_keeps_the_last_save(tmp_path, monkeypatch, trainer, fault):
    def no_space(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def happen(learner):
        kept.append(saved(tmp_path).sha256)
        if fault == "NaN":
            learner.network.book_in.weight.data.fill_(float("nan"))
        else:
            monkeypatch.setattr(os, "fsync", no_space)

    kept = []
    after_iterations(monkeypatch, 6, happen)
    with pytest.raises(AuthorsError, match=fault):
        train(tiny(trainer, checkpoints=4), tmp_path, progress=False)
    monkeypatch.undo()
    assert [saved(tmp_path).sha256] == kept
    assert min(load_checkpoint(path).steps for path in tmp_path.glob("checkpoints/*")) >= 250
    assert not list(tmp_path.glob("**/*.partial"))
    assert load_checkpoint(train(tiny(trainer, learning_rate=1e-3), tmp_path, resume=True)).steps >= 1000


def test_a_killed_run_goes_on_from_its_last_save(tmp_path):
    run, config = tmp_path / "run", tiny("self-play", steps=3000)
    (tmp_path / "long.toml").write_text(config.to_toml())
    command = [sys.executable, "-m", "authors_env", "train", str(tmp_path / "long.toml"), "--out", str(run), "--quiet"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not ((run / "resume.state").exists() and len(rows(run)) > 3):
            time.sleep(0.05)
        process.kill()
    steps = saved(run).description["steps"]
    assert steps < 3000 <= load_checkpoint(train(config, run, resume=True, progress=False)).steps
    logged = [int(row["steps"]) for row in rows(run)]
    assert steps in logged
    assert logged == sorted(set(logged))


@pytest.mark.parametrize("name", ["config.toml", "run.json"])
@pytest.mark.parametrize("resume", [False, True])
def test_a_folder_of_the_users_own_files_is_left_alone(tmp_path, name, resume):
    (tmp_path / name).write_text("mine")
    with pytest.raises(AuthorsError, match="holds"):
        train(tiny("self-play"), tmp_path, resume=resume)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_the_stored_format_1_run_resumes(tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "data" / "run-v1", tmp_path / "run")
    before = rows(run)
    assert main(["train", str(run / "config.toml"), "--resume", "--set", "steps=1500", "--quiet"]) == 0
    assert rows(run)[: len(before)] == before
    assert load_checkpoint(run / "final.safetensors").steps >= 1500


RANK_SCRIPT = """
import os, sys, torch
from authors_training import load_config, runner
real = runner._iterate
def iterate(learner, cluster):
    row = real(learner, cluster)
    tables = learner.games.tables if learner.strategist else learner.rooms[0].env.tables
    deals = torch.from_numpy(tables.games["secret"]["deal_key"].copy())
    torch.save(((learner.strategist or learner.network).state_dict(), deals), f"{sys.argv[1]}/rank{cluster.rank}.pt")
    return row
runner._iterate = iterate
from authors_env.cli.main import main
sys.exit(main(["train", f"{sys.argv[1]}/two.toml", "--out", f"{sys.argv[1]}/run", "--quiet"]))
"""


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["self-play", "lookahead"])
def test_two_processes_under_torchrun_play_apart_and_learn_as_one(tmp_path, trainer):
    (tmp_path / "two.toml").write_text(tiny(trainer).to_toml())
    (tmp_path / "rank.py").write_text(RANK_SCRIPT)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    loopback = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    subprocess.run([*launch, f"--master-port={port}", tmp_path / "rank.py", tmp_path], check=True, env=loopback)
    (first, first_deals), (second, second_deals) = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert not set(first_deals.tolist()) & set(second_deals.tolist())
    assert load_checkpoint(tmp_path / "run" / "final.safetensors").training["processes"] == 2


def test_a_device_takes_any_letter_case():
    assert Cluster("CPU").device == torch.device("cpu")
    assert Cluster("Auto").device == Cluster("auto").device
