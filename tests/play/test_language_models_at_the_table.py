"""A language model as an opponent, as the adviser, and in `authors advise`."""

import io
import json
import re
import sys

import pytest
from chat_server import ChatServer, failure, first_legal_move
from playwright.sync_api import expect
from tables_for_play import app_of, play_on, table_of

from authors_env import Game
from authors_env.cli.main import main
from authors_env.play.adviser import NO_MOVE_STATED

KEY = "sk-test-0123456789"
MARKUP = "<img src=x id=made>"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ChatServer(first_legal_move) as chat:
        chat.agent = f"llm:m,url={chat.url},legal_moves=true,retries=0,server_retries=0,name=model"
        yield chat


def test_an_outage_is_shown_with_its_cause_and_the_game_goes_on_after_it(page, sit, server, complaints):
    server.respond = lambda prompt: failure(401, f"{KEY} is wrong, in {prompt}")
    table = sit(table_of(seat=1, against=server.agent))
    page.click("#advance")
    expect(page.get_by_role("alert")).to_contain_text("The language model in seat 0 could not move")
    told = page.text_content("#alert")
    assert "key" in told
    assert not any(secret in told for secret in (KEY, *table.game.hand(0)))
    assert "502" in complaints.pop()

    server.respond, move = first_legal_move, table.game.legal_moves()[0]
    page.get_by_text("Try again").click()
    expect(page.get_by_role("alert")).to_be_hidden()
    page.click("#advance")
    expect(page.locator("#log")).to_contain_text("Seat 0 asked")
    assert (table.game.moves, len(server.requests)) == ([move], 2)


@pytest.mark.slow
def test_what_a_server_says_stays_text_and_a_random_move_is_no_hint_of_the_models(page, sit, server, complaints):
    server.respond = lambda prompt: failure(400, MARKUP)
    sit(table_of(adviser=server.agent))
    page.get_by_label("Hint").check()
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)
    assert "422" in complaints.pop()
    server.respond = lambda prompt: MARKUP
    page.get_by_text("Try again").click()
    expect(page.locator(".hint")).to_contain_text(NO_MOVE_STATED)
    expect(page.locator("#made")).to_have_count(0)


def test_the_result_counts_the_moves_that_were_played_for_a_model_and_the_review_does_not_ask_it(server):
    server.respond = lambda prompt: "I would rather not."
    table = play_on(table_of("go-fish", players=2, ranks=5, against=server.agent))
    client, asked = app_of(table).test_client(), len(server.requests)
    (note,) = client.get("/api/table").json["scene"]["agent_notes"]
    assert f"seat 1 stated no legal move in {asked} of its decisions" in note
    table.names[1] = server.agent
    for step in range(len(table.game.moves)):
        assert client.get(f"/api/frame?step={step}").json["ranking"]["agent"] == "closer"
    assert len(server.requests) == asked > 0


def test_the_terminal_tells_an_outage_and_tries_again(server, monkeypatch, capsys):
    server.respond = lambda prompt: (
        failure(503, "overloaded") if len(server.requests) == 1 else first_legal_move(prompt)
    )
    monkeypatch.setattr(sys, "stdin", io.StringIO("\nquit\n"))
    assert main(["play", "--terminal", "--seat", "1", "--seed", "1", "--against", server.agent]) == 0
    assert re.search(r"seat 0 could not move: .*503.*\n.*try again.*Seat 0 asks", capsys.readouterr().out, re.DOTALL)


def test_advise_asks_once_and_tells_a_replaced_move_and_an_outage(server, monkeypatch, capsys):
    view = Game(seed=1).view(0)

    def advise():
        monkeypatch.setattr(sys, "stdin", io.StringIO(view.transcript()))
        return main(["advise", "-", "--json", "--agent", server.agent]), *capsys.readouterr()

    advice = json.loads(advise()[1])
    assert (advice["move"], advice["replaced"], len(server.requests)) == (view.legal_moves()[0], False, 1)
    server.respond = lambda prompt: "Hm."
    advice = json.loads(advise()[1])
    assert advice["replaced"]
    assert advice["reason"].startswith(NO_MOVE_STATED)
    server.respond = lambda prompt: failure(503, "overloaded")
    status, out, error = advise()
    assert (status, out) == (2, "")
    assert "503" in error
