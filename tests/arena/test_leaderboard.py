import leaderboard
import pytest
from arena_helpers import saved_with, use_a_small_gauntlet

from authors_env import evaluate, gauntlet
from authors_env.arena.display import percent
from authors_env.bots.baselines import BASELINES


def test_authors_has_a_row_for_each_baseline_and_every_preset_for_the_networks():
    names = {game: {row.name for row in leaderboard.rows_of(game, [])} for game in ("authors", "go-fish")}
    assert names["authors"] - {"champion-v0"} == {"champion", "untrained", "demo", *BASELINES}
    assert names["go-fish"] == {"champion", "champion-v0", "untrained", "counter", "closer"}


def test_a_row_is_what_the_gauntlet_gives_and_is_measured_again_only_if_its_file_changes(monkeypatch, tmp_path, capsys):
    use_a_small_gauntlet(monkeypatch, tmp_path / "panel", games=4)
    records = [{"config": {"steps": 1, "seed": seed}, "met": [{"name": "closer"}]} for seed in (0, 1)]
    demo = [str(saved_with(tmp_path / f"{seed}.safetensors", 1 + seed, **records[seed])) for seed in (0, 1)]
    page = tmp_path / "board.md"

    def measured(*runs):
        leaderboard.main([str(page), "--game", "authors", "--row", "random", "--row", "demo", "--demo", *runs])
        return [line.split(":")[0] for line in capsys.readouterr().out.splitlines()]

    assert measured(*demo) == ["authors, demo", "authors, random"]
    text = page.read_text("utf-8")
    first, second = (line.split(" | ") for line in text.splitlines() if line.startswith(("| the", "| `")))
    assert (first[0], second[0]) == ("| the demo's policy, 2 seeds", "| `random`")
    assert first[1].startswith(percent(gauntlet(demo).mean.win_share))
    assert [cell.endswith("†") for cell in first[3:9]] == [False, True, False, False, False, True]
    assert measured(*demo) == measured() == []
    assert page.read_text("utf-8") == text
    assert measured(demo[0]) == ["authors, demo"]


@pytest.mark.parametrize("agent", ["search,samples=8", "planner"])
def test_the_slow_bots_play_the_same_at_any_batch_size(agent):
    first, second = (evaluate(agent, games=24, ranks=6, batch_size=size, explain=True) for size in (5, None))
    assert first.results == second.results
