"""Choosing a table: the page, and what its routes accept."""

import threading

import pytest
from clicking import PHONE, wait_for_my_turn
from playwright.sync_api import expect
from tables_for_play import play_on, serving

from authors_env import Rules, load_replay
from authors_env.cli.main import main
from authors_env.play import lineup, menu, server
from authors_env.play.host import Host, Seating
from authors_env.play.routes import table_app
from authors_env.rules import OPTION_TABLE


def new_table(client, game="authors", against="closer", **fields):
    return client.post("/api/new", json={"rules": {"game": game}, "against": against, **fields})


@pytest.mark.parametrize(
    "page", [pytest.param({}, marks=pytest.mark.slow), PHONE], indirect=True, ids=["desktop", "phone"]
)
def test_a_table_is_chosen_and_new_game_returns_to_the_choice(page):
    host = Host(Seating(), seed=1)
    with serving(table_app(host)) as address:
        page.goto(address)
        expect(page.locator("#brief")).to_contain_text("A book is all 4 cards of a rank")
        page.get_by_label("Literature").check()
        page.locator("#players").get_by_label("4").check()
        page.locator("#against").get_by_label("Easy").check()
        page.get_by_text("House rules").click()
        page.get_by_label("54 cards").check()
        expect(page.locator("#brief")).to_contain_text("jokers")
        page.select_option("[name=suits]", label="Two suits")
        expect(page.locator("#clash")).to_contain_text("eights needs all four suits")
        expect(page.locator("#deal")).to_be_disabled()
        page.select_option("[name=suits]", label="All four suits")
        page.select_option("[name=misplaced]", label="The other team")
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
        page.dblclick("#deal")
        wait_for_my_turn(page)
        sitting = host.sitting
        assert sitting.rules == Rules.preset("literature", players=4, eights=True, misplaced="lost")
        assert sitting.names == ["human", "greedy", "closer", "greedy"]

        page.get_by_text("New game").click()
        expect(page.get_by_label("54 cards")).to_be_checked()
        page.get_by_text("Back to the table").click()
        wait_for_my_turn(page)
        assert host.sitting is sitting


def test_the_page_says_what_it_is_waiting_for(page, monkeypatch):
    loaded, make_agent = threading.Event(), lineup.make_agent
    monkeypatch.setattr(lineup, "make_agent", lambda *words, **trust: loaded.wait(60) and make_agent(*words, **trust))
    with serving(table_app(Host(Seating(), seed=1))) as address:
        page.goto(address)
        page.click("#deal")
        expect(page.locator("#waiting")).to_contain_text("Loading the players: forgetful")
        loaded.set()
        wait_for_my_turn(page)


def test_every_choice_on_the_menu_makes_a_table_and_changes_the_rules():
    client = table_app(Host(Seating(), seed=1)).test_client()
    offered = set()
    for game in client.get("/api/menu").json["games"]:
        for rule in game["house_rules"]:
            values = [choice["value"] for choice in rule["choices"]] if rule["choices"] else [False, True]
            assert rule["default"] in values
            offered.add(rule["option"])
            for value in set(values) - {rule["default"]}:
                rules = {"game": game["name"], rule["option"]: value}
                scene = new_table(client, rules=rules, partner="greedy").json["scene"]
                assert scene["rules"][rule["option"]] == value
    assert offered == set(menu.HOUSE_RULES)


@pytest.mark.parametrize("against", ["mine.py:Agent", "program:true", "closer,name=x", "given-1", None, ["closer"]])
def test_a_page_can_seat_only_what_is_built_in_or_was_given(against):
    host = Host(Seating(against=["random,name=mine"]), seed=1)
    client = table_app(host).test_client()
    refusal = new_table(client, against=against)
    assert (refusal.status_code, host.sitting) == (422, None)
    assert "must be one of" in refusal.json["error"]
    assert (
        new_table(client, against=client.get("/api/menu").json["chosen"]["against"]).json["scene"]["names"][1] == "mine"
    )


def test_without_torch_the_champion_is_not_offered(monkeypatch):
    monkeypatch.setattr(menu, "find_spec", lambda name: None)
    agents = table_app(Host(Seating(), seed=1)).test_client().get("/api/menu").json["agents"]
    assert [agent["key"] for agent in agents if not agent["available"]] == ["champion"]


def test_a_new_table_keeps_the_old_game_and_makes_its_pages_stale(tmp_path):
    host = Host(Seating(against=["closer"], adviser="closer"), seed=1, save_to=tmp_path / "game.json")
    client = table_app(host).test_client()
    moment = client.get("/api/table").json["scene"]["moment"]
    first = play_on(host.sitting, lambda now: len(now.game.moves) == 5)
    assert new_table(client, rules={"players": 9}).status_code == 422
    assert host.sitting is first
    new_table(client)
    assert host.sitting.game.decks != first.game.decks
    assert client.post("/api/move", json={"moment": moment, "move": host.sitting.hint().move}).status_code == 409
    second = play_on(host.sitting, lambda now: len(now.game.moves) == 3)
    assert load_replay(tmp_path / "game.json").history == first.game.history
    assert load_replay(tmp_path / "game-2.json").history == second.game.history


@pytest.mark.parametrize(("flags", "status"), [([], 302), (["--port", "0"], 302), (["--against", "closer"], 200)])
def test_only_a_command_that_describes_no_table_opens_on_the_start_page(monkeypatch, flags, status):
    apps = []
    monkeypatch.setattr(server, "serve", lambda app, port, open_browser: apps.append(app))
    assert main(["play", "--no-browser", *flags]) == 0
    with apps[0].test_client().get("/") as reply:
        assert reply.status_code == status


def test_the_menu_offers_every_option_that_a_player_would_choose():
    assert set(OPTION_TABLE) - set(menu.HOUSE_RULES) == {"players", "ask", "max_asks"}
