import os
import subprocess
import sys

import pytest

from authors_env.cli.main import main
from authors_env.jit import cache

UNCOMPILED = """
import importlib, pathlib, re, authors_env
from authors_env.cli.main import main

assert main(["warm"]) == 0
package = pathlib.Path(authors_env.__file__).parent
for path in package.glob("*/*.py"):
    for name in re.findall(r"@entry\\ndef (\\w+)", path.read_text(encoding="utf-8")):
        kernel = getattr(importlib.import_module(f"authors_env.{path.parent.name}.{path.stem}"), name)
        print("compiled" if kernel.signatures or path.parent.name == "bench" else f"missed {name}")
"""
BATCH_ALONE = """
import authors_env
from authors_env.bots.baselines import baseline_action
from authors_env.knowledge.belief import estimate_within
from authors_env.knowledge.deduce import table_insight

batch = authors_env.BatchEnv(observation="history")
batch.step(batch.reset().action_mask.argmax(axis=1))
batch.tables.advance()
print([kernel.__name__ for kernel in (baseline_action, estimate_within, table_insight) if kernel.signatures])
"""


def python(folder, *arguments, **environment):
    settings = os.environ | {"AUTHORS_CACHE_DIR": str(folder / "cache")} | environment
    run = subprocess.run([sys.executable, *arguments], cwd=folder, env=settings, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run


def test_warm_refuses_a_folder_that_it_cannot_fill(tmp_path, monkeypatch, capsys):
    (tmp_path / "taken").touch()
    monkeypatch.setenv("AUTHORS_CACHE_DIR", str(tmp_path / "taken"))
    monkeypatch.setattr(cache, "_roots", cache._roots.__wrapped__)
    assert main(["warm"]) == 2
    assert "taken" in capsys.readouterr().err


@pytest.mark.slow
def test_after_warm_nothing_compiles_even_under_numba_disable_jit(tmp_path):
    printed = python(tmp_path, "-c", UNCOMPILED, NUMBA_DISABLE_JIT="1").stdout
    assert "compiled" in printed
    assert "missed" not in printed
    for command in (
        "eval champion --against closer --game literature --games 4",
        "eval champion-v0 --game go-fish --games 4",
        "train demo --out demo --set steps=1 --set env.games=8 --set saving.check_games=4",
        "train quick --out quick --set steps=1 --set env.games=32 --set saving.check_games=4",
    ):
        assert "compiling" not in python(tmp_path, "-m", "authors_env", *command.split()).stderr, command


@pytest.mark.slow
def test_a_batch_compiles_neither_bots_nor_levels_that_it_does_not_use(tmp_path):
    run = python(tmp_path, "-c", BATCH_ALONE)
    assert "compiling" in run.stderr
    assert run.stdout.strip() == "[]"
