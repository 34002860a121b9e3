"""Choosing a table: the page, and what its routes accept."""

import re
import threading

import pytest
from clicking import PHONE, wait_for_my_turn
from playwright.sync_api import expect
from tables_for_play import play_on, serve

from authors_env import Rules, load_replay
from authors_env.cli.main import main
from authors_env.play import house_rules, lineup, menu, server
from authors_env.play.lobby import Lobby, TableSetup
from authors_env.play.routes import table_app
from authors_env.rules import OPTION_TABLE


def new_table(client, game="authors", against="closer", **fields):
    return client.post("/api/new", json={"rules": {"game": game}, "against": against, **fields})


@pytest.mark.parametrize("page", [pytest.param({}, marks=pytest.mark.slow), PHONE], indirect=True)
def test_a_table_is_chosen_and_new_game_returns_to_the_choice(page):
    lobby = Lobby(TableSetup(), seed=1)
    address = serve(table_app(lobby))
    page.goto(address)
    expect(page.locator("#brief")).to_contain_text("A book is all 4 cards of a rank")
    page.get_by_label("Literature").check()
    page.locator("#players").get_by_label("4").check()
    page.locator("#against").get_by_label("Easy").check()
    page.get_by_text("House rules").click()
    page.get_by_label("54 cards").check()
    expect(page.locator("#brief")).to_contain_text("jokers")
    page.select_option("[name=suits]", label="2 suits")
    expect(page.locator("#clash")).to_have_text(
        "These choices do not go together: the 54-card game needs all four suits."
    )
    expect(page.locator("#deal")).to_be_disabled()
    page.select_option("[name=suits]", label="4 suits")
    page.select_option("[name=misplaced]", label="Opponents score")
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    page.dblclick("#deal")
    wait_for_my_turn(page)
    table = lobby.table
    assert table.rules == Rules.preset("literature", players=4, eights=True, misplaced="lost")
    assert table.names == ["human", "greedy", "closer", "greedy"]

    page.get_by_text("New game").click()
    expect(page.get_by_label("54 cards")).to_be_checked()
    page.get_by_text("Back to the table").click()
    wait_for_my_turn(page)
    assert lobby.table is table


def test_another_game_keeps_the_players_and_house_rules_that_still_apply(page):
    lobby = Lobby(TableSetup(), seed=1)
    page.goto(serve(table_app(lobby)))
    players = page.locator("#players :checked")
    page.get_by_label("Go Fish").check()
    page.locator("#players").get_by_label("5").check()
    page.get_by_text("House rules").click()
    page.get_by_label("Lucky draw").check()
    page.get_by_label("Settle a tie").check()
    page.select_option("[name=target_books]", "20")
    page.get_by_label("Literature").check()
    expect(players).to_have_value("6")
    expect(page.locator("#house-count")).to_have_text("2 changed")
    page.get_by_label("Authors, with a stock").check()
    expect(players).to_have_value("5")

    page.select_option("[name=ranks]", "6")
    expect(page.locator("#clash")).to_contain_text("a deck of 24 cards is too small to deal 5 to each of 5 players.")
    page.select_option("[name=ranks]", "13")
    page.click("#deal")
    wait_for_my_turn(page)
    assert lobby.table.rules == Rules.preset("authors-pool", players=5, lucky_draw=True, tiebreak=True, target_books=20)


COMMAND_LINES = [
    TableSetup(Rules("authors", suits=3, ranks=11, max_asks=777, players=5), 2, ["random", "greedy,name=B"]),
    TableSetup(
        Rules("authors-asked", after_miss="left", ask="rank", hand_size=4, refill=2, lucky_draw=True), 0, ["random"]
    ),
    TableSetup(Rules("go-fish", hand_size=None, ask="card", bluff=True, target_books=7), 1, ["counter"]),
    TableSetup(Rules("literature", suits=3, misplaced="lost"), 3, ["greedy"], ["random", "counter"]),
]


@pytest.mark.parametrize(
    "setup", [COMMAND_LINES[0], *(pytest.param(setup, marks=pytest.mark.slow) for setup in COMMAND_LINES[1:])]
)
def test_deal_on_an_untouched_page_sets_the_table_of_the_command_line_again(page, setup):
    lobby = Lobby(setup, seed=1)
    first = lobby.open(setup)
    page.goto(f"{serve(table_app(lobby))}/start")
    page.click("#deal")
    page.wait_for_selector("#felt[data-turn]")
    assert lobby.table is not first
    assert (lobby.table.rules, lobby.table.names) == (first.rules, first.names)


def test_the_menu_opens_on_the_default_agents_that_sit_at_the_table(monkeypatch):
    make_agent = lineup.make_agent
    monkeypatch.setattr(lineup, "make_agent", lambda name, *rest, **_: make_agent(f"random,name={name}", *rest))
    client = table_app(Lobby(TableSetup(Rules("literature")), seed=1)).test_client()
    client.get("/api/table")
    chosen = client.get("/api/menu").json["chosen"]
    assert (chosen["against"], chosen["partner"]) == ("champion", "champion")


@pytest.mark.parametrize(
    "query",
    [
        "game=go-fish&players=2&ranks=6&suits=2&hand_size=6",
        "game=go-fish&players=6&ranks=6",
        "game=go-fish&ranks=6&hand_size=6&lucky_draw=true",
        "game=go-fish&ranks=6&hand_size=6&end_on_empty_stock=true",
        "game=go-fish&bluff=true",
        "game=authors&players=6&ranks=2&suits=2",
        "game=literature&eights=true&suits=2",
    ],
)
def test_a_clash_is_told_with_no_name_from_the_code(query):
    clash = table_app(Lobby(TableSetup(), seed=1)).test_client().get(f"/api/rules?{query}").json["clash"]
    assert re.fullmatch(r"[a-z0-9 ,-]{20,}", clash)


@pytest.mark.slow
def test_the_page_says_what_it_is_waiting_for(page, monkeypatch):
    loaded, make_agent = threading.Event(), lineup.make_agent
    monkeypatch.setattr(lineup, "make_agent", lambda *words, **trust: loaded.wait(60) and make_agent(*words, **trust))
    address = serve(table_app(Lobby(TableSetup(), seed=1)))
    page.goto(address)
    page.click("#deal")
    expect(page.locator("#waiting")).to_contain_text("Loading the players")
    loaded.set()
    wait_for_my_turn(page)


def test_every_choice_on_the_menu_makes_a_table_and_changes_the_rules():
    client = table_app(Lobby(TableSetup(), seed=1)).test_client()
    offered = set()
    for game in client.get("/api/menu").json["games"]:
        for rule in game["house_rules"]:
            values = [choice["value"] for choice in rule["choices"]] if rule["choices"] else ["false", "true"]
            assert rule["default"] in values
            offered.add(rule["option"])
            for value in set(values) - {rule["default"]}:
                rules = {"game": game["name"], rule["option"]: value}
                scene = new_table(client, rules=rules, partner="greedy").json["scene"]
                assert house_rules.as_text(scene["rules"][rule["option"]]) == value
    assert set(house_rules.HOUSE_RULES) - offered == {"ask"}


@pytest.mark.parametrize("against", ["mine.py:Agent", "program:true", "closer,name=x", "given-1", None, ["closer"]])
def test_a_page_can_seat_only_what_is_built_in_or_was_given(against):
    lobby = Lobby(TableSetup(against=["random,name=mine"]), seed=1)
    client = table_app(lobby).test_client()
    refusal = new_table(client, against=against)
    assert (refusal.status_code, lobby.table) == (422, None)
    assert "must be one of" in refusal.json["error"]
    assert (
        new_table(client, against=client.get("/api/menu").json["chosen"]["against"]).json["scene"]["names"][1] == "mine"
    )


def test_players_that_cannot_be_seated_are_refused_in_a_players_words(capsys):
    client = table_app(Lobby(TableSetup(against=["random", "greedy", "closer"]), seed=1)).test_client()
    refusal = new_table(client, rules={"players": 3}, against=client.get("/api/menu").json["chosen"]["against"])
    assert refusal.json["error"].startswith("The computer players that you chose cannot play at this table.")
    assert "names 3 agents, but there are seats for 2" in capsys.readouterr().err


def test_without_torch_the_champion_is_not_offered(monkeypatch):
    monkeypatch.setattr(menu, "find_spec", lambda name: None)
    agents = table_app(Lobby(TableSetup(), seed=1)).test_client().get("/api/menu").json["agents"]
    assert [agent["key"] for agent in agents if not agent["available"]] == ["champion"]


def test_a_new_table_keeps_the_old_game_and_makes_its_pages_stale(tmp_path):
    lobby = Lobby(TableSetup(against=["closer"], adviser="closer"), seed=1, save_to=tmp_path / "game.json")
    client = table_app(lobby).test_client()
    revision = client.get("/api/table").json["scene"]["revision"]
    first = play_on(lobby.table, lambda now: len(now.game.moves) == 5)
    assert new_table(client, rules={"players": 9}).status_code == 422
    assert lobby.table is first
    new_table(client)
    assert lobby.table.game.decks != first.game.decks
    assert client.post("/api/move", json={"revision": revision, "move": lobby.table.hint().move}).status_code == 409
    second = play_on(lobby.table, lambda now: len(now.game.moves) == 3)
    assert load_replay(tmp_path / "game.json").history == first.game.history
    assert load_replay(tmp_path / "game-2.json").history == second.game.history


@pytest.mark.parametrize(("flags", "status"), [([], 302), (["--port", "0"], 302), (["--against", "closer"], 200)])
def test_only_a_command_that_describes_no_table_opens_on_the_start_page(monkeypatch, flags, status):
    apps = []
    monkeypatch.setattr(server, "serve", lambda app, port, open_browser: apps.append(app))
    assert main(["play", "--no-browser", *flags]) == 0
    with apps[0].test_client().get("/") as reply:
        assert reply.status_code == status


def test_every_option_has_a_players_words():
    assert set(OPTION_TABLE) - set(house_rules.HOUSE_RULES) == {"players"}
