"""`authors sweep` and `authors compare`, from the commands of docs/ablations.md on."""

import contextlib
import io
import json
import os
import re
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from scipy import stats

from authors_env import evaluate, load_checkpoint
from authors_env.cli.main import main
from authors_env.cli.sweep import varied
from authors_env.networks.checkpoint import untrained
from authors_training import load_config
from authors_training.comparison import compare, mean_curve
from authors_training.run_groups import differing_keys
from authors_training.sweeps import plan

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
    smaller = {"sweep": f"{TINY} --seeds 2 --jobs 1", "compare": "--games 12", "eval": "--games 3 --json"}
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
    assert len(json.loads(page[1]["eval"])["results"]) >= 2


def test_the_figures_are_the_arenas_with_a_t_interval_over_seeds(page):
    folder, printed = page
    report = json.loads((folder / "reports" / "entropy" / "results.json").read_text(encoding="utf-8"))
    assert sorted(report["keys"]) == ["network.name", "ppo.entropy"]
    assert [group["seeds"] for group in report["groups"]] == [[0, 1]] * 4
    group = report["groups"][0]
    trained = [load_checkpoint(folder / run / "final.safetensors") for run in group["runs"]]
    rules, options = trained[0].rules, trained[0].design.options
    controls = [untrained(rules, "cards", options, trained[0].encoding, seed) for seed in (0, 1)]
    for score, networks in ((group["scores"][1], trained), (group["untrained"][1], controls)):
        assert score["by_seed"] == [evaluate(network, "counter", games=12).win_share for network in networks]
    for score in (score for group in report["groups"] for score in group["scores"] + group["untrained"]):
        mean, margin = statistics.mean(score["by_seed"]), stats.t.ppf(0.975, 1) * stats.sem(score["by_seed"])
        assert score["win_share"] == pytest.approx(mean)
        assert score["interval"] == pytest.approx([max(mean - margin, 0), min(mean + margin, 1)])
        assert f"{mean:.1%}" in printed["compare"]
    assert "Student's t" in printed["compare"]
    assert "Learning curves" in (folder / "reports" / "entropy" / "report.html").read_text(encoding="utf-8")


def test_curves_are_averaged_at_the_same_steps():
    curve = mean_curve([{10: 0.1, 30: 0.5, 50: 0.6}, {20: 0.4, 40: 0.8}])
    assert [point.steps for point in curve] == [20, 30, 40]
    assert [point.win_share for point in curve] == pytest.approx([0.35, 0.55, 0.675])


def test_a_curve_scores_the_runs_own_checkpoints(runs):
    run = next(runs.glob("*cards*"))
    files = sorted(run.glob("checkpoints/*"))
    expected = [(load_checkpoint(file).steps, evaluate(file, "random", games=30).win_share) for file in files]
    (group,) = compare(run, ["random", "closer"], games=3, curve_games=30).groups
    assert [(point.steps, point.win_share) for point in group.curve] == expected
    assert len(expected) == 2


def test_one_seed_gets_no_interval_and_a_copy_or_an_unfinished_run_is_no_seed(runs, tmp_path):
    for name, seed in (("run", 0), ("same", 0), ("unfinished", 1)):
        shutil.copytree(next(runs.glob(f"*mlp*0.1_seed={seed}")), tmp_path / name)
    (tmp_path / "unfinished" / "final.safetensors").unlink()
    found = json.loads(authors(f"compare {tmp_path} '{tmp_path}/r*' --games 3 --json --report {tmp_path}/out"))
    (group,) = found["groups"]
    assert (group["seeds"], group["scores"][0]["interval"], group["curve"][0]["interval"]) == ([0], None, None)
    assert ["has not finished" in found["notes"][0], "config and seed of" in found["notes"][1]] == [True, True]
    assert len(found["notes"]) == 2


def test_a_run_of_release_0_1_is_compared_without_a_control(runs):
    comparison = compare([ROOT / "tests" / "data" / "run-v1", next(runs.glob("*mlp*"))], games=4, control=True)
    assert [len(group.untrained) for group in comparison.groups] == [0, 1]
    assert "no control" in str(comparison)


def test_a_report_keeps_the_keys_of_format_1(page):
    def shape(tree):
        if isinstance(tree, dict):
            return {(key, *rest) for key, value in tree.items() if key != "rules" for rest in {(), *shape(value)}}
        return set().union(*map(shape, tree)) if isinstance(tree, list) else set()

    paths = ROOT / "tests" / "data" / "comparison-v1.json", page[0] / "reports" / "entropy" / "results.json"
    stored, fresh = (json.loads(path.read_text(encoding="utf-8")) for path in paths)
    assert stored["version"] == fresh["version"] == 1
    assert shape(stored) <= shape(fresh)


@pytest.mark.parametrize(
    ("one", "other", "keys"),
    [
        ({"seed": 1}, {"rules.ask": "card"}, []),
        ({}, {"rules.game": "go-fish"}, ["rules.game"]),
        ({}, {"network.options.width": 8}, ["network.options.width"]),
    ],
)
def test_groups_are_named_by_what_was_chosen(one, other, keys):
    assert differing_keys([load_config("study", one), load_config("study", other)]) == keys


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
        ("compare nowhere", "no such folder"),
        ("compare .", "found no run"),
        ("compare {runs} --report {runs}/../../reports/entropy", "--overwrite"),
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
