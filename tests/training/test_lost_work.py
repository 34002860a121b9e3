"""Whatever goes wrong in a run, what it had finished is kept, and the message gives a way on."""

import shlex
import shutil
import signal
from pathlib import Path

import pytest
from small_runs import TRAINERS, contents, rows, small

from authors_env import AuthorsError, Rules, load_checkpoint, make_agent
from authors_env.cli.main import main
from authors_env.tables import memory
from authors_training import load_config, train
from authors_training.exploit import exploit

DATA = Path(__file__).parents[1] / "data"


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
@pytest.mark.parametrize("format_1", [False, True])
def test_weights_that_diverge_never_replace_a_good_save(tmp_path, trainer, format_1, capsys):
    sizes = {"steps": 200, "games": 16, "rollout_steps": 8, "check_games": 0, "trainer": trainer, "threads": 1}
    train(load_config("exploit", sizes | {"width": 8}) if format_1 else small(trainer, steps=200), tmp_path)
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
    with pytest.raises(KeyboardInterrupt):
        train(small(check_against=f"{tmp_path}/impatient.py:agent", check_games=1e5), tmp_path / "run")
    assert (tmp_path / "calls").read_text() == "."
    assert [load_checkpoint(path).steps for path in tmp_path.glob("run/checkpoints/*")] == [
        int(rows(tmp_path / "run")[-1]["steps"])
    ]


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
        ("quick", {"games": 1e6, "width": 64}),
        ("exploit", {"games": 1024, "width": 1024, "depth": 12}),
    ],
)
def test_a_run_too_large_for_memory_is_refused_before_its_games_are_made(tmp_path, monkeypatch, name, settings):
    monkeypatch.setattr(memory, "usable_memory", lambda: 2 << 30)
    with pytest.raises(AuthorsError, match=r"env\.games=.* would fit"):
        train(load_config(name, settings), tmp_path)


def test_an_sb3_save_is_no_start(tmp_path):
    with pytest.raises(AuthorsError, match="save_checkpoint"):
        train(small(start_from="model.zip"), tmp_path)


def test_the_stored_format_2_run_resumes(tmp_path):
    run = shutil.copytree(DATA / "run-v2", tmp_path / "run")
    before = rows(run)
    assert resume(run, "steps=900") == 0
    assert rows(run)[: len(before)] == before
    assert load_checkpoint(run / "final.safetensors").steps >= 900


def test_a_shipped_name_keeps_its_first_meaning_where_only_that_can_be_meant(tmp_path):
    assert load_config("quick").format == 2
    for settings in ({"width": 96}, {"format": 1}, {"start_from": "champion"}):
        assert load_config("quick-go-fish", settings).format == 1
    sizes = {"steps": 200, "games": 16, "rollout_steps": 8, "check_games": 0, "threads": 1}
    train(load_config("quick", sizes | {"format": 1}), tmp_path)
    final = train(load_config("quick", sizes | {"steps": 400}), tmp_path, resume=True)
    assert load_checkpoint(final).network.architecture.width == 64


@pytest.mark.slow
def test_an_exploiter_starts_from_todays_champion_and_an_old_one_resumes_from_its_own(tmp_path):
    rules, old = Rules("go-fish"), make_agent("champion-v0", "go-fish").checkpoint
    settings = {"game": "go-fish", "steps": 1, "start_from": "champion", "opponents": ["counter"]}
    settings |= {"check_against": "counter", "history_length": old.encoding.history_length}
    train(load_config("exploit", settings | old.network.architecture.sizes), tmp_path / "old", progress=False)
    for folder, champion in (("old", "champion-v0"), ("new", "champion")):
        found = exploit(
            "counter", rules, tmp_path / folder, steps=2, games=4, start_from="champion", resume=folder == "old"
        )
        assert load_checkpoint(found.checkpoint).design == make_agent(champion, rules).checkpoint.design
