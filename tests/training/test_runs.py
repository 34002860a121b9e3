import errno
import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from filelock import FileLock
from PIL import Image
from small_runs import TRAINERS, rows, small, updates, weights
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from authors_env import AuthorsError, load_checkpoint
from authors_env.agents.mixture import mixture
from authors_env.cli.main import main
from authors_env.jit.threads import get_threads
from authors_env.networks.tensor_file import read_tensor_file
from authors_training import load_config, runner, train
from authors_training.cluster import Cluster
from authors_training.config_file import config_from
from authors_training.job import Job
from authors_training.lineage import agents_met
from authors_training.run_folder import STATE_FORMAT, RunFolder


def tiny(trainer, **overrides):
    settings = {"steps": 1000, "games": 64, "rollout_steps": 2, "check_games": 3, "players": 3, "ranks": 5}
    if trainer == "self-play":
        settings |= {"opponents": ["self", "past", "closer"], "snapshots": 4, "average": 0.5}
    return small(trainer, **settings | overrides)


def saved(folder):
    return read_tensor_file(folder / "resume.state", "saved run", STATE_FORMAT)


def after_iterations(monkeypatch, count, happen):
    real, calls = runner._iterate, []

    def iterate(trainee, *rest):
        calls.append(trainee.learner)
        if len(calls) == count + 1:
            happen(trainee.learner)
        return real(trainee, *rest)

    monkeypatch.setattr(runner, "_iterate", iterate)
    return calls


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_runs_folder_holds_everything_and_is_never_overwritten(tmp_path, monkeypatch, trainer):
    monkeypatch.undo()  # this test looks at the picture
    config = tiny(trainer, seed=7)
    final = load_checkpoint(train(config, tmp_path, progress=False))
    assert load_config(tmp_path / "config.toml") == config == config_from(final.training["config"])
    about = json.loads((tmp_path / "run.json").read_text())
    assert (about["seed"], about["versions"]["torch"]) == (7, torch.__version__)
    assert int(rows(tmp_path)[-1]["steps"]) == final.steps >= 1000
    checkpoints = sorted(load_checkpoint(path).steps for path in tmp_path.glob("checkpoints/*"))
    assert [int(row["steps"]) for row in rows(tmp_path) if row["win_share"]] == [0, *checkpoints]
    assert len(checkpoints) == 2
    assert len(EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("entropy")) == len(updates(tmp_path))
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
    resumed = Job(config, tmp_path).trainee(RunFolder(tmp_path).peek(config, resume=True), Cluster("cpu")).learner
    assert resumed.steps == stopped.steps < config.steps
    torch.testing.assert_close(resumed.state(), stopped.state(), rtol=0, atol=0)
    kinds = {name.split("/")[0] for name in resumed.state()}
    assert kinds >= {"network", "optimiser", *(["snapshot", "averaged"] if trainer == "self-play" else [])}
    assert main(["train", str(tmp_path / "config.toml"), "--resume", "--quiet"]) == 0
    rates = [float(row["learning_rate"]) for row in updates(tmp_path)]
    assert rates == sorted(set(rates), reverse=True)
    assert load_checkpoint(tmp_path / "final.safetensors").training["schedule_changes"] == []
    assert len(EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("entropy")) == len(rates) > 5


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("fault", ["NaN", "No space left"])
def test_a_nan_or_a_full_disk_stops_the_run_and_keeps_the_last_save(tmp_path, monkeypatch, trainer, fault):
    def no_space(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def happen(learner):
        kept.append(saved(tmp_path).sha256)
        if fault == "NaN":
            next(learner.network.parameters()).register_hook(lambda gradient: gradient * float("nan"))
        else:
            monkeypatch.setattr(os, "fsync", no_space)

    kept = []
    after_iterations(monkeypatch, 6, happen)
    with pytest.raises(AuthorsError, match=fault):
        train(tiny(trainer, checkpoints=8, check_games=0), tmp_path, progress=False)
    monkeypatch.undo()
    assert [saved(tmp_path).sha256] == kept
    assert min(load_checkpoint(path).steps for path in tmp_path.glob("checkpoints/*")) >= 125
    assert not list(tmp_path.glob("**/*.partial"))
    assert load_checkpoint(train(tiny(trainer, learning_rate=1e-3, check_games=0), tmp_path, resume=True)).steps >= 1000


@pytest.mark.slow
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


def test_the_progress_line_counts_from_the_first_weights(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("authors_env.support.progress.SECONDS_BETWEEN_LINES", 0)
    train(small(check_games=8, check_against="random"), tmp_path)
    first, *_, last = (float(row["win_share"]) for row in rows(tmp_path) if row["win_share"])
    said = capsys.readouterr().err
    assert f"wins {first:.0%} against random at the start" in said
    assert f"wins {last:.0%} against random, from {first:.0%}" in said


def test_the_opponent_of_the_checks_never_meets_a_deal_twice(tmp_path):
    hands = []

    class Remembers:
        def __init__(self):
            self.is_new = True

        def act(self, view):
            if self.is_new:
                hands.append(view.dealt[0])
            self.is_new = False
            return view.legal_moves()[0]

    train(small(check_games=4, check_against=Remembers, max_asks=12), tmp_path)
    assert len(hands) == len(set(hands)) > 12


class Dropping(torch.nn.Module):
    def __init__(self, spec, width):
        super().__init__()
        self.body = torch.nn.Sequential(torch.nn.Linear(spec.observation_size, width), torch.nn.Dropout(0.5))
        self.heads = torch.nn.Linear(width, spec.actions + 1)

    def forward(self, observation, mask):
        out = self.heads(self.body(observation).tanh())
        return out[:, 1:], out[:, 0]


@pytest.mark.parametrize("trainer", TRAINERS)
def test_runs_on_threads_repeat_and_leave_the_global_generators_alone(tmp_path, trainer):
    def trained(name):
        final = train(small(trainer, checkpoints=1), tmp_path / name, network=Dropping, progress=False)
        return weights(load_checkpoint(final, network=Dropping).network)

    def generators():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002

    before = generators(), get_threads()
    alone = trained("alone")
    with ThreadPoolExecutor(2) as pool:
        assert all(torch.equal(alone, each) for each in pool.map(trained, ["one", "other"]))
    assert (generators(), get_threads()) == before


def test_a_state_that_could_not_be_read_back_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr("authors_training.run_folder.MAX_STATE_BYTES", 1000)
    with pytest.raises(AuthorsError, match="at most 1,000 bytes"):
        train(small(), tmp_path)
    assert not (tmp_path / "resume.state").exists()


def test_a_folder_with_a_comma_is_a_run_like_any_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train(small(steps=1), "lr=1,wide")
    sizes = ["--set=steps=1", "--set=games=16", "--set=rollout_steps=4", "--set=check_games=4"]
    uses = ["--set=start_from=lr=1,wide", "--set=opponents=['lr=1,wide',closer]", "--set=check_against=lr=1,wide"]
    assert main(["train", "exploit", *sizes, *uses, "--out", "next,one"]) == 0
    assert main(["train", "next,one/config.toml", "--resume"]) == 0
    met = load_checkpoint("next,one/final.safetensors").training["met"]
    assert met[0] == {"name": "lr=1,wide", "sha256": load_checkpoint("lr=1,wide/final.safetensors").sha256}
    for command in ("eval", "compare"):
        assert main([command, "lr=1,wide", "--against", "next,one", "--games", "4"]) == 0


def test_a_student_has_met_its_teacher_and_whom_that_met_but_an_opponent_passes_nobody_on():
    def met(**settings):
        return {each["name"] for each in agents_met(small(**settings))}

    student = met(trainer="imitation", teacher="champion-v0", opponents=["self", "greedy"])
    assert student == {"champion-v0", "closer", "counter", "greedy"}
    assert met(opponents=["champion-v0", "past"]) == {"champion-v0"}
    assert met(opponents=[mixture(["greedy", "counter"])]) > {"greedy", "counter"}


def test_a_device_takes_any_letter_case():
    assert Cluster("CPU").device == torch.device("cpu")
    assert Cluster("Auto").device == Cluster("auto").device
