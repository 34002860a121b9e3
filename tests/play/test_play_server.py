"""What the server tells, and what it refuses."""

import json
import random
import re
import socket

import pytest
from tables_for_play import app_of, play_on, table_of

from authors_env import AuthorsError, Game, load_replay, make_agent
from authors_env.events import Ask, Claim
from authors_env.play import server
from authors_env.rules import PRESETS

GETS = ("/api/table", "/api/hint", "/api/replay-file", "/api/replay", "/api/frame?step=0&seat=1")


def revision(client):
    return client.get("/api/table").json["scene"]["revision"]


def step(client, table):
    if table.my_turn:
        return client.post("/api/move", json={"revision": revision(client), "move": table.hint().move})
    return client.post("/api/advance", json={"revision": revision(client)})


def all_answers(table):
    """Every route's answer in this position, with refusals, less the random name of the run."""
    client = app_of(table).test_client()
    now = revision(client)
    answers = [client.get(path) for path in GETS]
    answers += [client.post(path, json={"revision": "old"}) for path in ("/api/move", "/api/advance", "/api/again")]
    answers += [client.post("/api/again", json={"revision": now})]
    answers += [client.post("/api/move", json={"revision": now, "move": f"ask 0 {table.rules.askable[0]}"})]
    return [(reply.status_code, reply.text.replace(now, ""), sorted(reply.headers)) for reply in answers]


def twin_with_other_hidden_cards(game, seat, shuffler):
    """A game that looks the same from `seat`, in which two of the cards that it cannot see have changed places."""
    places = [*(game.hand(other) for other in range(game.rules.players) if other != seat), game.stock]
    places = [cards for cards in places if cards]
    for _ in range(60 if len(places) > 1 else 0):
        one, other = map(shuffler.choice, shuffler.sample(places, 2))
        twin = Game(game.rules, deck=[{one: other, other: one}.get(card, card) for card in game.decks[0]])
        try:
            for move in game.moves:
                twin.play(move)
        except AuthorsError:
            continue
        if twin.history == game.history and twin.hand(seat) == game.hand(seat):
            return twin
    return None


@pytest.mark.parametrize("preset", PRESETS)
def test_no_answer_changes_when_the_hidden_cards_do(preset):
    compared = 0
    for moves in (0, 5, 12, 20, 30, 45):
        for until in (lambda now: now.my_turn, lambda now: not now.my_turn):
            game = play_on(table_of(preset), lambda now, n=moves, ok=until: len(now.game.moves) >= n and ok(now)).game
            if twin := twin_with_other_hidden_cards(game, 0, random.Random(moves)):
                real, other = table_of(preset), table_of(preset)
                real.game, other.game = game, twin
                assert all_answers(real) == all_answers(other)
                compared += 1
    assert compared >= 6


@pytest.mark.parametrize("preset", ["authors", "go-fish", "literature"])
def test_no_answer_in_a_whole_game_names_a_card_that_the_seat_has_not_seen_or_deduced(preset):
    table = table_of(preset, seat=1)
    client = app_of(table).test_client()
    while not table.game.over:
        for refused in GETS[2:]:
            assert client.get(refused).status_code == 409
        scene, view = step(client, table).json["scene"], table.view
        known = {card for card, held in zip(view.rules.deck.cards, view.knowledge().holds.any(0), strict=True) if held}
        for event in view.history:
            known |= {event.wanted, event.lucky, *event.given} if isinstance(event, Ask) else set()
        known |= {card for cards in view.draws.values() for card in cards}
        # These list the deck, and what the seat's own hand lets it ask for.
        told = json.dumps({key: value for key, value in scene.items() if key not in ("deck", "askable", "asks")})
        assert set(re.findall(r'"([2-9TJQKA][CDHS])"', told)) <= known
        assert scene["hand"] == view.hand
    assert any(isinstance(event, Claim) for event in table.game.history) == (preset == "literature")
    assert client.get("/api/replay-file").json["moves"] == table.game.moves


@pytest.mark.parametrize(
    ("move", "why"),
    [
        ("ask 0 2C", "oneself"),
        ("ask 2 2C", "only opponents"),
        ("ask 9 2C", "no seat"),
        ("claim low-C", "a holder for each"),
        ("claim low-C 1 1 1 1 1 1", "named for"),
        ("pass 2", "no cards"),
        (None, "a move is a short text"),
        (["ask"], "a move is a short text"),
    ],
)
def test_an_illegal_move_gets_a_message_and_changes_nothing(move, why):
    client = app_of(table_of("literature")).test_client()
    before = client.get("/api/table").json["scene"]
    reply = client.post("/api/move", json={"revision": before["revision"], "move": move})
    assert (reply.status_code, reply.json["scene"]) == (422, before)
    assert why in reply.json["error"]


def test_a_repeated_request_is_played_once():
    table = table_of()
    client = app_of(table).test_client()
    while len(table.game.moves) < 12:
        path, played = "/api/move" if table.my_turn else "/api/advance", len(table.game.moves)
        body = {"revision": revision(client), "move": table.my_turn and table.hint().move}
        assert [client.post(path, json=body).status_code for _ in range(2)] == [200, 409]
        assert len(table.game.moves) == played + 1


def test_a_page_from_an_earlier_run_is_stale():
    old, new = (app_of(table_of()).test_client() for _ in range(2))
    assert new.post("/api/move", json={"revision": revision(old), "move": table_of().hint().move}).status_code == 409


def test_nobody_moves_out_of_turn():
    mine, theirs = table_of(), table_of(seat=1)
    for table, path in ((mine, "/api/advance"), (mine, "/api/again"), (theirs, "/api/move")):
        client = app_of(table).test_client()
        assert client.post(path, json={"revision": revision(client), "move": mine.hint().move}).status_code == 422
        assert table.game.moves == []


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"Host": "cards.example"}, False),
        ({"Host": "localhost.example:80"}, False),
        ({"Origin": "http://cards.example"}, False),
        ({"Origin": "http://localhost:9"}, False),
        ({"Origin": "null"}, False),
        ({"Sec-Fetch-Site": "cross-site"}, False),
        ({"Sec-Fetch-Site": "same-site"}, False),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000", "Sec-Fetch-Site": "same-origin"}, True),
        ({"Host": "127.0.0.1:8452", "Origin": "http://127.0.0.1:8452"}, True),
    ],
)
def test_only_the_tables_own_page_is_answered(headers, allowed):
    table = table_of()
    client = app_of(table).test_client()
    body = {"revision": revision(client), "move": table.hint().move}
    replies = client.get("/api/table", headers=headers), client.post("/api/move", json=body, headers=headers)
    assert [reply.status_code for reply in replies] == [200 if allowed else 403] * 2
    assert len(table.game.moves) == allowed


def test_a_link_opens_the_page_which_may_load_nothing_from_elsewhere():
    with app_of(table_of()).test_client().get("/", headers={"Sec-Fetch-Site": "cross-site"}) as reply:
        assert reply.status_code == 200
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'self'")


@pytest.mark.parametrize(
    ("data", "kind", "status"),
    [
        (json.dumps({"move": "x" * 2000}), "application/json", 413),
        ("{", "application/json", 400),
        ("[]", "application/json", 400),
        ("[" * 1020, "application/json", 400),
        ("{}", "text/plain", 415),
    ],
    ids=["oversized", "broken", "list", "deep", "form"],
)
def test_a_bad_body_is_refused_with_a_message(data, kind, status):
    reply = app_of(table_of()).test_client().post("/api/move", data=data, content_type=kind)
    assert reply.status_code == status
    assert reply.json["error"]


def test_a_frame_outside_the_replay_is_refused():
    client = app_of(play_on(table_of())).test_client()
    assert "step must be a whole number" in client.get("/api/frame?step=99999").json["error"]
    assert "seat must be a whole number" in client.get("/api/frame?seat=4").json["error"]


def test_a_failing_agent_is_explained_in_the_terminal_and_not_on_the_page(capsys):
    class Blurter:
        def act(self, view):
            return f"ask 1 {view.hand[0]}"

    table = table_of(seat=1)
    table._agents[0] = make_agent(Blurter, table.rules)
    reply, card = step(app_of(table).test_client(), table), table.game.hand(0)[0]
    assert reply.json == {"error": "The agent in seat 0 failed to move. The terminal says why."}
    assert f"ask 1 {card}" in capsys.readouterr().err


def test_each_finished_game_is_saved_under_a_name_of_its_own(tmp_path):
    table = table_of(ranks=4, save_to=tmp_path / "game.json")
    client = app_of(table).test_client()
    for name in ("game.json", "game-2.json"):
        while not table.game.over:
            step(client, table)
        assert load_replay(tmp_path / name).history == table.game.history
        client.post("/api/again", json={"revision": revision(client)})


def test_a_busy_port_is_named_and_only_the_default_is_replaced(monkeypatch, capsys):
    app = app_of(table_of())
    with socket.create_server((server.LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(AuthorsError, match=f"port {port} is busy"):
            server.bound_server(app, port)
        monkeypatch.setattr(server, "DEFAULT_PORT", port)
        with server.bound_server(app, None) as bound:
            assert bound.socket.getsockname() == ("127.0.0.1", bound.port)
            assert bound.port != port
    assert f"port {port} is busy" in capsys.readouterr().err
