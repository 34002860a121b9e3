import pytest
from arena_helpers import saved_with, use_a_small_gauntlet

from authors_env import evaluate
from authors_env.arena import leaderboard
from authors_env.arena.exhibits import percent
from authors_env.arena.gauntlet import gauntlet
from authors_env.bots.baselines import BASELINES


def test_authors_has_a_row_for_each_baseline_and_every_preset_for_the_networks():
    networks = {"`champion`", leaderboard.UNTRAINED}
    labels = {row.label for row in leaderboard.rows_of("authors", ["run"])}
    assert labels == {*networks, leaderboard.DEMO, *(f"`{name}`" for name in BASELINES)}
    assert {row.label for row in leaderboard.rows_of("go-fish", ["run"])} == {
        *networks,
        "`champion-v0`",
        "`counter`",
        "`closer`",
    }


def test_a_row_is_what_the_gauntlet_gives_and_other_presets_stay(monkeypatch, tmp_path):
    use_a_small_gauntlet(monkeypatch, tmp_path / "panel")
    rows_of, shown = leaderboard.rows_of, ("`greedy`", leaderboard.DEMO)
    monkeypatch.setattr(leaderboard, "rows_of", lambda *given: [row for row in rows_of(*given) if row.label in shown])
    demo = [str(saved_with(tmp_path / f"{n}.safetensors", n, met=[{"name": "closer"}])) for n in (1, 2)]
    page = tmp_path / "board.md"
    page.write_text("# Old\n\n## `authors`\n\nstale\n\n## `go-fish`\n\nkept\n")
    leaderboard.main([str(page), "--game", "authors", "--processes", "1", "--demo", *demo])
    text = page.read_text("utf-8")
    first, second = (line.split(" | ") for line in text.splitlines() if line.startswith(("| the", "| `")))
    assert (first[0], second[0]) == ("| the demo's policy, 2 seeds", "| `greedy`")
    assert first[1].startswith(percent(gauntlet(demo).mean.win_share))
    assert [cell.endswith("†") for cell in first[3:8]] == [False, True, False, False, False]
    assert "stale" not in text
    assert text.endswith("|\n\n## `go-fish`\n\nkept\n")


@pytest.mark.parametrize("agent", ["search,samples=8", "planner"])
def test_the_slow_bots_play_the_same_at_any_batch_size(agent):
    first, second = (evaluate(agent, games=24, ranks=6, batch_size=size, explain=True) for size in (5, None))
    assert first.results == second.results
