"""`authors sweep` and `authors compare`, from the commands of docs/ablations.md on."""

import contextlib
import io
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from authors_env import load_checkpoint
from authors_env.cli.main import main
from authors_env.cli.sweep import varied
from authors_training import load_config
from authors_training.job import Job
from authors_training.sweeps import _finish, plan, sweep

ROOT = Path(__file__).parents[2]
TINY = "--set steps=400 --set env.games=16 --set ppo.rollout_steps=8 --set checkpoints=2 --set check_games=0"


def authors(line):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(shlex.split(line)) == 0
    return printed.getvalue()


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """The folder in which the page's commands have run at a small size, and what each printed."""
    text = (ROOT / "docs" / "ablations.md").read_text(encoding="utf-8")
    smaller = {
        "sweep": f"{TINY} --seeds 2 --jobs 1",
        "compare": "--games 3 --curve-games 0",
        "eval": "--games 3 --json",
    }
    with contextlib.chdir(folder := tmp_path_factory.mktemp("page")):
        lines = re.findall(r"^authors ((\w+) .*)", text, re.MULTILINE)
        return folder, {command: authors(f"{line} {smaller[command]}") for line, command in lines}


@pytest.fixture
def runs(page):
    return page[0] / "runs" / "entropy"


def test_a_sweep_trains_every_combination_as_an_ordinary_run(runs, page):
    found = set()
    for folder in runs.iterdir():
        config = load_config(folder / "config.toml")
        assert folder.name == f"network.name={config.network.name}_ppo.entropy={config.ppo.entropy}_seed={config.seed}"
        assert (config.processes, config.threads) == (1, 1)
        assert load_checkpoint(folder / "final.safetensors").steps >= 400
        found.add((config.network.name, config.ppo.entropy, config.seed))
    assert found == {(name, entropy, seed) for name in ("mlp", "cards") for entropy in (0.01, 0.1) for seed in (0, 1)}
    assert "ppo.entropy" in page[1]["compare"]
    assert len(json.loads(page[1]["eval"])["results"]) >= 2


def test_values_are_split_at_the_outer_commas():
    found = varied([" env.opponents = [self, past] , 'search,samples=8',closer", "x=o'clock,b"])
    assert found == {"env.opponents": ["[self, past]", "search,samples=8", "closer"], "x": ["o'clock", "b"]}


def test_every_run_has_a_plain_folder_of_its_own():
    names = list(plan("study", {"env.opponents": ["[self, past]", "[self,past,past]", "../a/b", "../a b"]}, 2, {}))
    assert len(names) == 8
    assert all(re.fullmatch(r"[\w.=+-]+", name) for name in names)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sweep study --vary ppo.entropy", "KEY=A,B"),
        ("sweep study --vary ppo.entropy=1,,2", "KEY=A,B"),
        ("sweep study --vary env.opponents=[self,past", "not closed"),
        ("sweep study --vary ppo.entropi=1,2", "did you mean"),
        ("sweep study --vary ppo.entropy=1,much", "ppo.entropy must be"),
        ("sweep study --vary ppo.entropy=0.001,1e-3", "repeats"),
        ("sweep study --vary ppo.entropy=1,2 --set ppo.entropy=3", "both set and varied"),
        ("sweep study --vary seed=1,2 --seeds 2", "not both"),
        ("sweep study --vary ppo.entropy=1,2 --seeds 2000", "at most 2,000 runs"),
        ("sweep study --resume", "no sweep"),
        ("sweep study --out {runs}", "--resume"),
        ("sweep study --vary check_against=closer,counter. --dry-run", "check_against=counter._seed=0: saving"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(line, message, runs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(line.format(runs=runs).replace("sweep study", "sweep study --out out").split()) == 2
    assert message in capsys.readouterr().err
    assert not os.listdir()


FAILING = """
import os
from authors_env.networks.plain import Mlp

def Net(spec, fate):
    if fate == "dies":
        os._exit(9)
    if fate == "raises":
        raise RuntimeError("no good")
    return Mlp(spec, 8)
"""


@pytest.mark.slow
def test_a_run_that_fails_or_dies_does_not_end_the_others(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(FAILING)
    line = f"sweep study {TINY} --set network.name=net.py:Net --vary network.options.fate=dies,raises,lives --out out"
    assert main([*line.split(), "--jobs", "1"]) == 2
    assert re.search(r"2 of 3 runs failed.*\n.*dies.*exited \(9\)\n.*raises.*no good", capsys.readouterr().err)
    assert main(["compare", "out", "--games", "3"]) == 2
    assert "--trust-code" in capsys.readouterr().err
    assert "1 run;" in authors("compare out --games 3 --trust-code --control")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["ctrl-c", "sigterm", "sigkill"])
def test_a_stopped_sweep_leaves_no_process_and_resumes(how, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "sweep study --set network.name=mlp --set steps=1e5 --set check_games=0 --seeds 2 --jobs 2 --out out"
    command = [sys.executable, "-m", "authors_env", *line.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as sweep:
        while len(list(Path().glob("out/*/run.json"))) < 2:
            assert sweep.poll() is None, sweep.stderr.read()
            time.sleep(0.02)
        workers = psutil.Process(sweep.pid).children(recursive=True)
        if how == "ctrl-c":
            os.killpg(sweep.pid, signal.SIGINT)
        else:
            sweep.send_signal(getattr(signal, how.upper()))
        assert "Traceback" not in sweep.communicate(timeout=120)[1]
    assert sweep.returncode == {"ctrl-c": 130, "sigterm": 143, "sigkill": -9}[how]
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in psutil.wait_procs(workers, timeout=5)[1])
    assert len(list(Path().glob("out/*/resume.state"))) == 2
    assert not list(Path().glob("out/*/final.safetensors"))

    authors(f"{line} --resume --jobs 1")
    finished = {path: path.read_bytes() for path in Path().glob("out/*/final.safetensors")}
    assert len(finished) == 2
    if how == "ctrl-c":
        authors(f"{line} --resume --jobs 1 --seeds 3")
        assert Path("out/seed=2/final.safetensors").exists()
        assert finished == {path: path.read_bytes() for path in finished}


STOPPING = """
import authors_training

class Stops(authors_training.Hooks):
    def __init__(self, at):
        self.at = at

    def on_update(self, update):
        update.metrics["at"] = self.at
        if self.at < 0:
            raise LookupError("no good")
        if update.steps >= self.at:
            update.stop()
"""


@pytest.mark.slow
def test_a_sweep_varies_the_options_of_hooks_and_leaves_the_runs_that_they_stopped(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("stops.py").write_text(STOPPING)
    vary = {"hooks": [f"stops.py:Stops,at={at}" for at in (-1, 1)]}
    sizes = {"steps": 4000, "games": 16, "rollout_steps": 8, "check_games": 0}
    failed, stopped = sweep("study", "out", vary, overrides=sizes, jobs=1)
    assert "LookupError: no good" in failed.error
    assert 'raise LookupError("no good")' in capsys.readouterr().err
    assert stopped.error is None
    final = stopped.folder / "final.safetensors"
    before = final.read_bytes()
    assert load_checkpoint(final).steps < 200
    _finish(Job(stopped.config, stopped.folder))
    assert final.read_bytes() == before
