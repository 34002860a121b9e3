"""The examples of a network with a memory, and of a self-play loop of one's own."""

import csv
import re
import runpy
from pathlib import Path

import pytest
import torch

from authors_env import evaluate
from authors_env.networks.checkpoint import load_checkpoint, untrained
from authors_training import load_config, train

EXAMPLES = Path(__file__).parents[2] / "examples"
PUBLIC_MODULES = {"authors_env", "authors_env.openspiel", "authors_training"}


@pytest.fixture
def ppo():
    threads = torch.get_num_threads()
    with torch.random.fork_rng():
        yield runpy.run_path(str(EXAMPLES / "self_play_ppo.py"))
    torch.set_num_threads(threads)


def test_advantages_follow_each_seats_own_moves(ppo):
    # Seat 0 moves twice, seat 1 ends the game and both are paid, then seat 0 opens the next game.
    seats, values = torch.tensor([[0], [0], [1], [0]]), torch.tensor([[0.5], [0.25], [0.125], [8.0]])
    rewards = torch.tensor([[[1.0, -1.0]], [[0.0, 0.0]], [[-2.0, 2.0]], [[4.0, -4.0]]])
    advantage, known = ppo["advantages"](values, seats, rewards, torch.tensor([[False], [False], [True], [False]]))
    second = -2 - 0.25
    assert advantage[:3, 0].tolist() == pytest.approx([1 + 0.25 - 0.5 + ppo["GAE_LAMBDA"] * second, second, 2 - 0.125])
    assert known[:, 0].tolist() == [True, True, True, False]


@pytest.mark.slow
def test_the_self_play_loop_learns(ppo, capsys):
    ppo["main"](steps=120_000, games=600, seed=0)
    before, after = re.findall(r"random .* ([\d.]+)% to ([\d.]+)%", capsys.readouterr().out)
    assert float(after[0]) > float(before[1]) + 5


@pytest.mark.slow
def test_the_network_with_a_memory_learns(tmp_path):
    name = f"{EXAMPLES / 'memory_network.py'}:Net"
    changes = {"network.name": name, "rules.ranks": 4, "steps": 150_000, "processes": 1, "saving.check_games": 0}
    config = load_config("study", changes)
    trained = load_checkpoint(train(config, tmp_path, progress=False), trust_code=True)
    control = untrained(config.rules, name, encoding=config.encoding)
    (gain,) = evaluate(trained, "random", games=900, compare=control, sample=True).comparisons
    assert gain.interval[0] > 0.1


def test_the_auxiliary_loss_falls_and_its_head_is_scored(tmp_path, capsys):
    main = runpy.run_path(str(EXAMPLES / "auxiliary_loss.py"))["main"]
    main(tmp_path, steps=4000, games=30, **{"env.games": 32, "processes": 1, "saving.check_games": 0})
    with (tmp_path / "metrics.csv").open() as file:
        first, *_, last = (float(row["holder_loss"]) for row in csv.DictReader(file))
    assert last < first
    assert "built-in" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["auxiliary_loss.py", "psro.py", "search_agent.py"])
def test_a_method_fits_in_a_hundred_lines_of_public_names(name):
    source = (EXAMPLES / name).read_text(encoding="utf-8")
    assert len(source.splitlines()) < 100
    assert set(re.findall(r"(?:from|import) (authors_\S+)", source)) <= PUBLIC_MODULES
    assert not re.search(r"\._(?!_)\w", source.replace("self._", ""))
