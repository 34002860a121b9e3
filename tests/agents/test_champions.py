import subprocess
import sys
import tomllib
from dataclasses import replace

import pytest

from authors_env import evaluate, make_agent
from authors_env.arena.training_records import trained_against
from authors_env.rules import PRESETS, Rules
from authors_training import load_config
from authors_training.config_file import config_from

IMITATORS, FROM_NOTHING = ["authors", "authors-pool"], ["authors-asked", "go-fish", "literature"]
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


@pytest.mark.parametrize("preset", PRESETS)
def test_a_leagues_champion_comes_from_its_config(preset):
    stored = config_from(make_agent("champion", preset).checkpoint.training["config"])
    shipped = load_config(f"league-{preset}")
    assert replace(stored, saving=shipped.saving, format=shipped.format, processes=0) == shipped


def test_the_leagues_that_start_from_nothing_differ_only_in_rules_and_sizes_and_meet_no_bot():
    recipes = [tomllib.loads(load_config(f"league-{preset}").to_toml()) for preset in FROM_NOTHING]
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


@pytest.mark.parametrize(("name", "lead"), [("champion", 0.37), ("champion-v0", 0.45)])
def test_the_authors_champions_keep_their_lead(name, lead):
    result = evaluate(name, "closer", "authors", games=1000, seed=12)[0]
    assert result.truncated == 0
    assert result.win_share > lead


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESETS)
def test_champions_finish_their_games_against_each_other(preset):
    assert evaluate("champion", "champion", preset, games=100, seed=12)[0].truncated == 0


@pytest.mark.parametrize("preset", IMITATORS)
def test_a_champion_that_began_as_a_student_comes_from_its_config_and_has_met_closer(preset):
    champion = make_agent("champion", preset)
    student = config_from(champion.checkpoint.training["started_from"]["config"])
    assert replace(student, processes=0) == load_config(f"imitate-{preset}")
    assert trained_against(champion, make_agent("closer", preset))


def test_no_champion_loads_the_code_of_the_first_ones():
    program = f"""
import sys, authors_env
for preset in {list(PRESETS)}:
    authors_env.make_agent("champion", preset)
assert "authors_env.legacy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
