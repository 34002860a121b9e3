"""Whatever goes wrong in a run, what it had finished is kept, and the message gives a way on."""

import shlex
import shutil
import signal
from pathlib import Path

import pytest
import torch
from small_runs import DATA, TRAINERS, contents, rows, small

from authors_env import AuthorsError, load_checkpoint
from authors_env.cli.main import main
from authors_env.networks.tensor_file import read_tensor_file
from authors_env.tables import memory
from authors_training import compare, load_config, train
from authors_training.config_file import config_from
from authors_training.run_folder import RunFolder, unrecorded_schedule_change


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(small(opponents=["self", "past"], average=0.5), tmp_path_factory.mktemp("finished")).parent


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def resume(run, *settings):
    return main(["train", str(run / "config.toml"), "--resume", *(f"--set={each}" for each in settings)])


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])])
def test_a_missing_or_damaged_state_is_refused_with_a_way_forward(run, damage, capsys):
    (run / "final.safetensors").unlink()
    damage(run / "resume.state")
    before = contents(run)
    assert resume(run, "game=go-fish") == 2
    assert contents(run) == before
    way = shlex.split(capsys.readouterr().err.partition("folder: authors ")[2])
    assert main(way) == 0
    assert load_checkpoint(Path(way[-1]) / "final.safetensors").training["started_from"]["steps"] >= 600


@pytest.mark.parametrize("trainer", TRAINERS)
def test_weights_that_diverge_never_replace_a_good_save(tmp_path, trainer, capsys):
    train(small(trainer, steps=200), tmp_path)
    before = contents(tmp_path)
    assert resume(tmp_path, "steps=900", "learning_rate=3e4", "every_seconds=0") == 2
    assert "diverged" in capsys.readouterr().err
    assert contents(tmp_path) == before
    assert resume(tmp_path, "steps=500") == 0


def test_ctrl_c_does_not_wait_for_the_check(tmp_path):
    (tmp_path / "impatient.py").write_text(
        "import pathlib, signal\n"
        "def agent(observations, masks):\n"
        "    with pathlib.Path(__file__).with_name('calls').open('a') as file:\n"
        "        file.write('.')\n"
        f"    signal.raise_signal({int(signal.SIGINT)})\n"
        "    return masks.argmax(1)\n"
    )
    config = small(check_against=f"{tmp_path}/impatient.py:agent", check_games=1e5)
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "run")
    assert (tmp_path / "calls").read_text() == "."
    saved = RunFolder(tmp_path / "run").peek(config, resume=True)
    assert saved.steps == int(rows(tmp_path / "run")[-1]["steps"]) > 0


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ", "),
        lambda text: "\ufeff" + text.upper().replace("\n", "\r\n"),
        lambda text: text + "," * 15 + "\n\n",
    ],
)
def test_metrics_as_people_save_them_survive_resuming(run, resave):
    before, path = rows(run), run / "metrics.csv"
    path.write_bytes(resave(path.read_text()).encode())
    assert resume(run, "steps=900") == 0
    assert rows(run)[: len(before)] == before


@pytest.mark.parametrize("resave", [lambda text: text.replace(",", ";"), lambda text: text.replace("\n", ",mine\n")])
def test_metrics_that_resuming_would_lose_are_refused(run, resave, capsys):
    (run / "metrics.csv").write_text(resave((run / "metrics.csv").read_text()))
    before = contents(run)
    assert resume(run, "steps=900") == 2
    assert "metrics.csv" in capsys.readouterr().err
    assert contents(run) == before


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("quick", {"games": 1e6}),
        ("demo", {"games": 1e6, "processes": 1}),
        ("demo", {"games": 1024, "processes": 1, "options.width": 1024, "minibatch_steps": 32}),
        ("quick", {"games": 1e6, "format": 1}),
    ],
)
def test_a_run_too_large_for_memory_is_refused_before_its_games_are_made(tmp_path, monkeypatch, name, settings):
    monkeypatch.setattr(memory, "usable_memory", lambda: 2 << 30)
    with pytest.raises(AuthorsError, match=r"env\.games=.* would fit"):
        train(load_config(name, settings), tmp_path)


def test_an_sb3_save_is_no_start(tmp_path):
    with pytest.raises(AuthorsError, match="save_checkpoint"):
        train(small(start_from="model.zip"), tmp_path)


@pytest.mark.parametrize("name", ["run-v1", "run-v1-maskable-ppo", "run-v2", "run-v3"])
def test_a_stored_run_resumes_from_its_weights_and_step(tmp_path, name):
    run = shutil.copytree(DATA / name, tmp_path / "run")
    before, stored = rows(run), read_tensor_file(run / "resume.state", "saved run", 2)
    steps = stored.description["steps"]
    assert resume(run, f"steps={steps + 1}", "learning_rate=0", "check_games=0") == 0
    assert rows(run)[: len(before)] == before
    assert steps < load_checkpoint(run / "final.safetensors").steps < steps + 200
    now = read_tensor_file(run / "resume.state", "saved run", 2).tensors
    for key in (key for key in stored.tensors if key.startswith("network/")):
        assert torch.equal(now[key].float(), stored.tensors[key].float())


def test_an_old_run_resumes_by_a_config_that_names_no_network(tmp_path):
    run = shutil.copytree(DATA / "run-v1-maskable-ppo", tmp_path / "run")
    config = config_from({}, {"steps": 300, "games": 16, "rollout_steps": 8, "optimiser": "adam", "check_games": 0})
    assert load_checkpoint(train(config, run, resume=True)).factory.name == "cards-v0"


def test_a_lookahead_run_loads_and_plays_and_only_its_training_is_refused(tmp_path, capsys):
    run = shutil.copytree(DATA / "run-v1-lookahead", tmp_path / "run")
    assert load_config(run / "config.toml").retired == {"lookahead.blocks": 1}
    before = contents(run)
    assert resume(run) == 2
    assert 'trainer = "self-play" and start_from' in capsys.readouterr().err
    assert contents(run) == before


@pytest.mark.slow
def test_a_lookahead_run_compares_and_is_a_start(tmp_path):
    run = DATA / "run-v1-lookahead"
    assert len(compare(run, games=4, curve_games=0).groups) == 1
    config = load_config("exploit", {"start_from": run, "steps": 1, "games": 4, "rollout_steps": 4, "check_games": 0})
    assert load_checkpoint(train(config, tmp_path)).training["started_from"]["trainer"] == "lookahead"


def test_the_record_says_whether_a_run_was_extended_or_its_rate_changed(run):
    def changes():
        return load_checkpoint(run / "final.safetensors").training["schedule_changes"]

    steps = load_checkpoint(run / "final.safetensors").steps
    assert changes() == []
    assert not unrecorded_schedule_change(run, load_config(run / "config.toml"))
    assert resume(run, "steps=900", "checkpoints=1") == 0
    assert changes() == [{"step": steps, "changed": {"steps": [600, 900]}}]
    assert unrecorded_schedule_change(run, load_config(run / "config.toml"))
    assert resume(run, "steps=1200", "learning_rate=0.001") == 0
    assert changes()[1]["changed"] == {"steps": [900, 1200], "ppo.learning_rate": [0.003, 0.001]}


@pytest.mark.parametrize("name", ["run-v1", "run-v1-maskable-ppo", "run-v2"])
def test_a_straight_run_of_an_earlier_release_is_known_by_its_rates(name):
    assert not unrecorded_schedule_change(DATA / name, load_config(DATA / name / "config.toml"))
    assert unrecorded_schedule_change(DATA / name, load_config(DATA / name / "config.toml", {"steps": 5000}))
