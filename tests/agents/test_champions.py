import tomllib
from pathlib import Path

import pytest
from champions import stages

from authors_env import evaluate, load_checkpoint, make_agent
from authors_env.rules import PRESETS, Rules
from authors_training import load_config
from authors_training.config_file import config_from

CHALLENGERS = Path(__file__).parents[2] / "checkpoints" / "challengers"
TABLES = [
    pytest.param(name, players, marks=[] if players == Rules(name).players else pytest.mark.slow)
    for name, preset in PRESETS.items()
    for players in preset.player_counts
    if (name, players) != ("authors", 4)  # held to more below
]


@pytest.mark.parametrize("name", ["champion", "champion-v0"])
@pytest.mark.parametrize("preset", PRESETS)
def test_every_champion_is_small_and_comes_from_its_config(preset, name):
    checkpoint = make_agent(name, preset).checkpoint
    assert checkpoint.path.stat().st_size < 2_000_000
    for config, training, _ in stages(checkpoint):
        assert config_from(training["config"]) == load_config(config)
        assert not {"planner", "search"} & set(training["config"]["env"]["opponents"])


@pytest.mark.parametrize(
    ("preset", "opponent", "games"), [("authors", "closer", 400), ("authors-pool", "counter", 200)]
)
def test_a_challenger_comes_from_its_config_and_beats_a_bot(preset, opponent, games):
    challenger = load_checkpoint(CHALLENGERS / f"{preset}.safetensors")
    assert config_from(challenger.training["config"]) == load_config(f"league-{preset}")
    assert evaluate(challenger, opponent, preset, games=games, seed=12)[0].interval[0] > 0.25


def test_the_league_configs_differ_only_in_rules_and_sizes_and_meet_no_bot():
    recipes = [tomllib.loads(load_config(f"league-{preset}").to_toml()) for preset in PRESETS]
    for recipe in recipes:
        del recipe["rules"], recipe["steps"], recipe["self_play"]["tables"]
        recipe["network"]["options"].pop("depth", None)
        assert recipe == recipes[0]
        assert {*recipe["env"]["opponents"], recipe["saving"]["check_against"]} == {"self", "past", "start"}


@pytest.mark.parametrize(("preset", "players"), TABLES)
def test_the_champion_is_above_parity_against_closers(preset, players):
    for games in (600, 2400, 12_000):  # a narrow lead takes more games to show
        result = evaluate("champion", "closer", preset, players=players, games=games, seed=12)[0]
        assert result.truncated == 0
        if result.interval[0] > result.parity:
            break
    assert result.interval[0] > result.parity


def test_the_authors_champion_keeps_its_lead():
    result = evaluate("champion", "closer", "authors", games=1000, seed=12)[0]
    assert result.truncated == 0
    assert result.win_share > 0.45


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESETS)
def test_champions_finish_their_games_against_each_other(preset):
    assert evaluate("champion", "champion", preset, games=100, seed=12)[0].truncated == 0
