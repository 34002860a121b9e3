"""examples/search_agent.py."""

import runpy
from pathlib import Path

import pytest

from authors_env import Rules, evaluate

EXAMPLE = Path(__file__).parents[2] / "examples" / "search_agent.py"


@pytest.mark.parametrize("rules", [Rules("go-fish", ranks=6), Rules("literature", suits=2, players=4)], ids=repr)
def test_it_plays_whole_games(rules, capsys):
    runpy.run_path(str(EXAMPLE))["main"](games=2, game=rules)
    assert "RolloutSearch" in capsys.readouterr().out


@pytest.mark.slow
def test_it_beats_the_policy_that_it_rolls_out():
    (result,) = evaluate(f"{EXAMPLE}:RolloutSearch", against="counter", games=200, seed=0).results
    assert result.interval[0] > result.parity
