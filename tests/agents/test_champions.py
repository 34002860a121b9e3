import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from authors_env import evaluate, make_agent
from authors_env.arena.training_records import trained_against
from authors_env.rules import PRESETS, Rules
from authors_training import load_config
from authors_training.config_file import config_from

LEAGUES = ["authors-asked", "go-fish", "literature"]
TABLES = [
    pytest.param(name, players, marks=[] if players == Rules(name).players else pytest.mark.slow)
    for name, preset in PRESETS.items()
    for players in preset.player_counts
    if (name, players) != ("authors", 4)  # held to more below
]


@pytest.mark.parametrize("name", ["champion", "champion-v0"])
@pytest.mark.parametrize("preset", PRESETS)
def test_every_champion_is_small_and_never_met_a_bot_that_searches(preset, name):
    agent = make_agent(name, preset)
    assert agent.checkpoint.path.stat().st_size < 2_000_000
    assert not any(trained_against(agent, make_agent(bot, preset)) for bot in ("planner", "search"))


@pytest.mark.parametrize("preset", LEAGUES)
def test_a_leagues_champion_comes_from_its_config(preset):
    stored = config_from(make_agent("champion", preset).checkpoint.training["config"])
    shipped = load_config(f"league-{preset}")
    assert replace(stored, saving=shipped.saving, format=shipped.format) == shipped


def test_the_league_configs_differ_only_in_rules_and_sizes_and_meet_no_bot():
    recipes = [tomllib.loads(load_config(f"league-{preset}").to_toml()) for preset in PRESETS]
    for recipe in recipes:
        del recipe["rules"], recipe["steps"], recipe["self_play"]["tables"]
        recipe["network"]["options"].pop("depth", None)
        assert recipe == recipes[0]
        assert set(recipe["env"]["opponents"]) == {"self", "past"}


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


def test_the_student_comes_from_its_config_and_has_met_closer_through_its_teacher():
    student = make_agent(Path(__file__).parents[2] / "checkpoints" / "students" / "authors.safetensors")
    assert replace(config_from(student.checkpoint.training["config"]), processes=0) == load_config("imitate-authors")
    assert trained_against(student, make_agent("closer"))
    assert evaluate(student, "closer", games=200, seed=12)[0].interval[0] > 0.3
