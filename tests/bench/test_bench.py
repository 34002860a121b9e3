import json
import subprocess
import sys

import numpy as np
import pytest

from authors_env import Game, Rules
from authors_env.bench import costs, peers, suite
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


def test_help_imports_neither_numba_nor_torch():
    code = "import sys, authors_env.cli.main; print({'numba', 'torch', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.slow
def test_the_long_bench_adds_memory_evaluation_and_training(monkeypatch):
    small = {"LONG_RUN_STEPS": 2000, "TIMED_GAMES": 8, "MANY_GAMES": 16, "SEARCH_GAMES": 1}
    for name, value in {**small, "TRAINING_STEPS": dict.fromkeys(costs.TRAINING_STEPS, 1)}.items():
        monkeypatch.setattr(costs, name, value)
    monkeypatch.setattr(costs, "_FIRST_STEP", "import authors_env")
    measured = costs.measure_costs()
    for name in (
        "seconds to the first step, compiling",
        "MB allocated at most to evaluate 16 games with a report",
        "seconds to evaluate champion against closer in 8 games",
        "ms for a move of search, at most",
        "training steps a second in demo",
        "training steps a second in quick",
    ):
        assert measured[name] > 0
