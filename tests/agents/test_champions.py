import pytest
from champions import stages

from authors_env import Rules, evaluate, make_agent
from authors_env.networks.checkpoint import champion_path
from authors_env.rules import PRESETS
from authors_training import load_config
from authors_training.config_file import config_from

TABLES = [(name, players) for name, preset in PRESETS.items() for players in preset.player_counts]


def test_every_shipped_checkpoint_is_small_and_comes_from_its_config():
    assert {path.stem for path in champion_path(Rules()).parent.glob("*.safetensors")} == set(PRESETS)
    for preset in PRESETS:
        checkpoint = make_agent("champion", preset).checkpoint
        assert checkpoint.path.stat().st_size < 2_000_000
        for ending, training, _ in stages(checkpoint):
            assert config_from(training["config"]) == load_config(f"champion-{preset}{ending}")
            assert not {"planner", "search"} & set(training["config"]["env"]["opponents"])


@pytest.mark.parametrize(("preset", "players"), TABLES)
def test_the_champion_is_above_parity_against_closers(preset, players):
    result = evaluate("champion", "closer", preset, players=players, games=600, seed=12)[0]
    assert result.win_share > result.parity
    assert result.truncated == 0


def test_the_authors_champion_keeps_its_lead():
    assert evaluate("champion", "closer", "authors", games=1000, seed=12).win_share > 0.45


@pytest.mark.parametrize("preset", PRESETS)
def test_champions_finish_their_games_against_each_other(preset):
    assert evaluate("champion", "champion", preset, games=100, seed=12)[0].truncated == 0
