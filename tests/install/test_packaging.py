"""What a wheel holds, and, in the slow tests, how it and a git URL install into a clean venv."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from lowest_versions import floors

ROOT = Path(__file__).parents[2]
SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]
TOO_GENERAL = {"training", "configs", "checkpoints", "tests", "examples", "docs"}


def run(*command, cwd, status=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == status, result.stdout[-2000:] + result.stderr[-4000:]
    return result


def shipped_files():
    """Each file in the packages' folders, by the path that it should have in a wheel."""
    return {
        "/".join([*package.split("."), *path.relative_to(ROOT / folder).parts]): path
        for package, folder in SETUPTOOLS["package-dir"].items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".") and path.suffix != ".md"
    }


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of what a build reads, since building leaves files behind and reuses stale ones."""
    copy = tmp_path_factory.mktemp("source")
    for folder in SETUPTOOLS["package-dir"].values():
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """Built by way of the source distribution, so a file missing from either is missed."""
    out = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", out, source, cwd=out)
    return next(out.glob("*.whl"))


def test_every_package_is_listed():
    found = {name.rpartition("/")[0].replace("/", ".") for name in shipped_files() if name.endswith(".py")}
    assert found == set(SETUPTOOLS["packages"])


def test_the_wheel_holds_every_file_under_our_two_names_only(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert names == set(shipped_files())
    assert {name.split("/")[0] for name in names} == {"authors_env", "authors_training"}


FROM_THE_WHEEL = """
import importlib, pkgutil, sys

for name in ("torch", "stable_baselines3", "sb3_contrib", "safetensors", "flask", "minari", "onnx", "pyspiel"):
    sys.modules[name] = None
import authors_env
from authors_env.cli.main import COMMANDS, main

assert authors_env.__file__.startswith(sys.argv[1]), authors_env.__file__
for package in ("bots", "support", "transcripts", "bench", "arena"):
    for module in pkgutil.iter_modules([f"{sys.argv[1]}/authors_env/{package}"]):
        importlib.import_module(f"authors_env.{package}.{module.name}")
for command in COMMANDS:
    try:
        main([command, "--help"])
    except SystemExit as stop:
        assert stop.code == 0, command
assert main(["list"]) == 0
"""


def test_the_wheels_own_files_offer_every_command_without_any_extra(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    printed = run(sys.executable, "-c", FROM_THE_WHEEL, tmp_path.resolve(), cwd=tmp_path).stdout
    assert "usage: authors warm" in printed
    assert "imitate-authors" in printed


def test_every_dependency_has_one_floor():
    names = [pin.split("==")[0] for pin in floors()]
    assert "numba" in names
    assert len(names) == len(set(names))


BASE_SCRIPT = """
import importlib.util, sys
import gymnasium, authors_env

assert authors_env.__file__.startswith(sys.prefix), authors_env.__file__
assert importlib.util.find_spec("torch") is None
env = authors_env.env(render_mode="rgb_array")
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
assert env.render().ndim == 3
for env in (gymnasium.make("Literature-v0"), gymnasium.make_vec("GoFish-v0", num_envs=4)):
    env.step(env.reset(seed=0)[1]["action_mask"].argmax(axis=-1))
game = authors_env.Game(seed=0)
open("table.txt", "w", encoding="utf-8").write(game.view(game.turn).transcript())
"""
TRAIN_SCRIPT = """
import importlib, pkgutil

for name in ("authors_env.networks", "authors_env.legacy", "authors_training"):
    for module in pkgutil.iter_modules(importlib.import_module(name).__path__):
        importlib.import_module(f"{name}.{module.name}")
"""


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_clean_install_runs_without_torch_and_trains_with_the_extra(origin, source, wheel, tmp_path):
    location = wheel.as_uri()
    if origin == "git":
        identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        for command in (["init"], ["add", "."], [*identity, "commit", "--message", "A copy to install from"]):
            run("git", *command, cwd=source)
        # Older pips refuse a named URL without a host.
        location = source.as_uri().replace("file://", "git+file://localhost")
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    python, authors = tmp_path / "venv/bin/python", tmp_path / "venv/bin/authors"
    install = python, "-m", "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt"

    def win_share(agent):
        printed = run(authors, "eval", agent, "--against", "random", "--games", "40", "--json", cwd=tmp_path).stdout
        return json.loads(printed)["results"][0]["win_share"]

    run(*install, f"authors-env @ {location}", cwd=tmp_path)
    assert not TOO_GENERAL & {path.name for path in tmp_path.glob("venv/lib/*/site-packages/*")}
    run(authors, "warm", cwd=tmp_path)
    assert "compiling" not in run(python, "-c", BASE_SCRIPT, cwd=tmp_path).stderr
    assert json.loads(run(authors, "advise", "table.txt", "--agent", "closer", "--json", cwd=tmp_path).stdout)["move"]
    run(authors, "crossplay", "closer", "counter", "--games", "8", cwd=tmp_path)
    assert win_share("closer") > 0.8
    run(authors, "eval", "closer", "--games", "40", "--report", "report", cwd=tmp_path)
    for extra, command in [
        ("train", ["train", "quick"]),
        ("train", ["eval", "champion"]),
        ("train", ["sweep", "quick", "--out", "sweep"]),
        ("play", ["play", "--no-browser"]),
        ("datasets", ["record", "closer", "--dataset", "closer-v0"]),
        ("export", ["export", "champion", "champion.onnx"]),
    ]:
        refusal = run(authors, *command, cwd=tmp_path, status=2).stderr
        assert f'pip install ".[{extra}]"' in refusal
        assert "Traceback" not in refusal

    run(*install, f"authors-env[train] @ {location}", cwd=tmp_path)
    run(python, "-c", TRAIN_SCRIPT, cwd=tmp_path)
    for config in ("quick", "demo"):
        run(authors, "train", config, "--out", config, "--set", "steps=1", cwd=tmp_path)
        assert (tmp_path / config / "final.safetensors").exists()
    run(authors, "compare", "quick", "demo", "--report", "comparison", cwd=tmp_path)
    run(authors, "gauntlet", "closer", "--game", "go-fish", cwd=tmp_path)
    assert win_share("champion") > 0.8
    assert win_share("champion-v0") > 0.8
