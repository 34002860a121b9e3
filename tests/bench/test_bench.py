import json
import os
import subprocess
import sys

import numpy as np
import pytest

from authors_env import Game, Rules
from authors_env.bench import peers, suite
from authors_env.bench.kernels import play_random_games
from authors_env.cli.main import main
from authors_env.knowledge.state import GAME
from authors_env.tables.tables import Tables


def test_a_games_state_is_under_4_kb():
    assert GAME.itemsize < 4096


def test_the_compiled_loop_counts_the_decisions_of_whole_games():
    rng, lengths = np.random.default_rng(0), []
    for seed in range(60):
        game = Game("go-fish", seed=seed)
        while not game.over:
            game.play(rng.choice(game.legal_moves()))
        lengths.append(len(game.moves))
    tables = Tables(Rules("go-fish"), 1)
    assert play_random_games(tables.spec, tables.games, 0, 1000) / 1000 == pytest.approx(np.mean(lengths), rel=0.08)


def test_bench_reports_ratios_to_installed_peers_and_names_the_missing(capsys, monkeypatch):
    def missing():
        yield __import__("a_peer_that_is_not_installed")

    monkeypatch.setattr(peers, "rlcard_uno", missing)
    monkeypatch.setattr("authors_env.bench.workloads._SETTLING_STEPS", 1)
    assert main(["bench", "--game", "Go Fish", "--rounds", "1", "--seconds", "0", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    results = {result["name"]: result for result in report["results"]}
    ours = results["go-fish: AEC loop"]
    assert report["not_installed"] == [suite.UNO]
    assert set(ours["ratios"]) == {suite.RL_ENVIRONMENT, suite.HOLDEM}
    expected = ours["per_second"]["median"] / results[suite.HOLDEM]["per_second"]["median"]
    assert ours["ratios"][suite.HOLDEM]["median"] == pytest.approx(expected)


def run_python(code, **environment):
    kept = {name: value for name, value in os.environ.items() if name not in ("AUTHORS_CACHE_DIR", "XDG_CACHE_HOME")}
    return subprocess.run(
        [sys.executable, "-c", code], env=kept | environment, capture_output=True, text=True, check=True
    )


def test_help_imports_neither_numba_nor_torch():
    code = "import sys, authors_env.cli.main; print({'numba', 'torch', 'scipy'} & set(sys.modules))"
    assert run_python(code).stdout.strip() == "set()"
