import pytest

from authors_env import evaluate
from authors_env.agents.specs import AGENTS
from authors_env.arena import leaderboard
from authors_env.arena.exhibits import percent
from authors_env.rules import PRESETS


def test_every_named_agent_is_on_the_leaderboard():
    assert set(leaderboard.GAMES) == set(AGENTS)


def test_a_cell_is_what_evaluation_gives(monkeypatch):
    monkeypatch.setattr(leaderboard, "GAMES", {"greedy": 400, "counter": 400})
    sections = leaderboard.leaderboard(scale=0.1).split("\n## ")[1:]
    for game, section in zip(PRESETS, sections, strict=True):
        cell = percent(evaluate("greedy", "random", game, 40).win_share)
        assert section.startswith(f"`{game}`")
        assert section.index("\n| `counter` |") < section.index(f"\n| `greedy` | {cell} (")


@pytest.mark.parametrize("agent", ["search,samples=8", "planner"])
def test_the_slow_bots_play_the_same_at_any_batch_size(agent):
    first, second = (evaluate(agent, games=24, ranks=6, batch_size=size, explain=True) for size in (5, None))
    assert first.results == second.results
