"""`llm:MODEL`, against local servers that answer well, badly or not at all."""

import itertools
import json
import pickle
import threading
import traceback

import pytest
from chat_server import COMPLETION_TOKENS, PROMPT_TOKENS, ChatServer, Response, completion, failure, first_legal_move
from prose_player import Counter, prose_reply

from authors_env import AuthorsError, Game, Rules, evaluate, make_agent
from authors_env.agents.llm import ServerFailure, Usage
from authors_env.cli.main import main

pytest.importorskip("openai")

KEY = "sk-test-0123456789abcdef"
SMALL = Rules.preset("authors", players=3, ranks=3, max_asks=12)


def model(server, options=""):
    return f"llm:org/tiny:1b,url={server.url},legal_moves=true{options}"


def in_turn(*answers):
    """Gives these answers, and legal moves after them."""
    remaining = iter(answers)
    return lambda prompt: next(remaining, first_legal_move(prompt))


def first_move(server, options="", seed=0):
    """The agent, and its move at the start of a game."""
    agent = make_agent(model(server, options), SMALL, seed)
    return agent, agent.act(Game(SMALL, seed=0).view(0))


@pytest.mark.parametrize(
    ("game", "options"),
    [("authors", {"ranks": 5}), ("go-fish", {"ranks": 6, "hand_size": 3}), ("literature", {"players": 4, "suits": 2})],
)
def test_a_player_that_answers_in_prose_scores_what_it_scores_when_seated_directly(game, options):
    game_line = " ".join(["game", game, *(f"{option}={value}" for option, value in options.items())])
    settings = {"against": "greedy", "game": game, "games": 4, "explain": True, **options}
    [direct] = evaluate(Counter, **settings)
    with ChatServer(lambda prompt: prose_reply(prompt, game_line)) as server:
        [spoken] = evaluate(f"llm:prose,url={server.url}", **settings)
    assert (spoken.win_share, spoken.books, spoken.habits) == (direct.win_share, direct.books, direct.habits)
    sent = len(server.requests)
    assert spoken.usage == {"llm:prose": Usage(sent, 0, sent, sent * PROMPT_TOKENS, sent * COMPLETION_TOKENS)}


def test_a_request_holds_one_prompt_and_the_options(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f" {KEY}\r\n")
    view = Game(SMALL, seed=0).view(0)
    with ChatServer(lambda _: view.legal_moves()[1]) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        agent = make_agent("LLM:org/tiny:1b, Temperature = 0, max-tokens=50, deductions=true", SMALL)
        assert agent.act(view) == view.legal_moves()[1]
    assert server.requests == [
        {
            "path": "/v1/chat/completions",
            "authorization": f"Bearer {KEY}",
            "model": "org/tiny:1b",
            "temperature": 0,
            "max_tokens": 50,
            "messages": [{"role": "user", "content": view.prompt(deductions=True)}],
        }
    ]
    assert agent.name == "llm:org/tiny:1b,temperature=0.0,max_tokens=50,deductions=true"


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("", "states no move"),
        (completion(None), "states no move"),
        (completion("ask 1 2D, or rather", "length"), "cut off"),
        ("ask 0 2C", "cannot ask oneself"),
    ],
)
def test_a_bad_reply_gets_the_reason_and_another_try(answer, reason):
    with ChatServer(in_turn(answer)) as server:
        agent, _ = first_move(server)
    assert reason in server.requests[1]["messages"][0]["content"].rpartition("\n\n")[2]
    assert agent.total_usage == Usage(1, 0, 2, 2 * PROMPT_TOKENS, 2 * COMPLETION_TOKENS)


def test_replaced_moves_are_counted_and_follow_the_seed():
    with ChatServer(lambda _: "The game is over.") as server:
        agent, _ = first_move(server)
        assert (agent.total_usage.requests, agent.total_usage.replaced_share) == (3, 1)
        alone, together = (
            evaluate(model(server, f",retries=0,concurrency={concurrency}"), game=SMALL, games=6, explain=True)[0]
            for concurrency in (1, 6)
        )
    assert alone == together


@pytest.mark.parametrize(
    "answer",
    [
        failure(429, "slow down"),
        failure(503, "loading"),
        Response(b'{"choices": [', missing=50),
        Response(b'{"choices": ['),
        Response({"choices": []}),
        completion("ask 1 2D", "error"),
    ],
)
def test_a_passing_fault_of_the_server_costs_the_model_no_try(answer):
    with ChatServer(in_turn(answer)) as server:
        agent, _ = first_move(server, ",retries=0")
    assert server.requests[0] == server.requests[1]
    assert agent.total_usage == Usage(1, 0, 1, PROMPT_TOKENS, COMPLETION_TOKENS)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (failure(401, f"Incorrect key {KEY[:12]}***"), "refuses the key in OPENAI_API_KEY$"),
        (failure(429, f"no quota for {KEY}"), r"keeps limiting the rate.*no quota for \[key\]"),
        (failure(404, "no such model\x1b[2J"), r"status 404: 'no such model\\x1b"),
        (failure(500, KEY), "status 500"),
        (Response(b"<html>" + KEY.encode()), "no chat completion"),
        (Response({"error": KEY}), "no chat completion"),
    ],
)
def test_a_failing_server_is_named_as_the_cause_without_the_key(monkeypatch, answer, cause):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ChatServer(lambda _: answer) as server, pytest.raises(ServerFailure, match=cause) as raised:
        first_move(server, ",server_retries=1")
    assert KEY[:12] not in "".join(traceback.format_exception(raised.value))
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_a_server_that_is_slow_or_down_is_named_as_the_cause():
    given_up = threading.Event()
    with ChatServer(lambda _: str(given_up.wait(30))) as server:
        with pytest.raises(ServerFailure, match=r"no answer within the timeout of 0\.05 seconds"):
            first_move(server, ",timeout=0.05,server_retries=0")
        given_up.set()
    with pytest.raises(ServerFailure, match=f"{server.url} cannot be reached"):
        first_move(server, ",server_retries=0")


def test_games_run_side_by_side_up_to_the_concurrency():
    # The first four replies wait for each other, so one at a time they would never come.
    arrivals, together, places = itertools.count(), threading.Barrier(4, timeout=30), threading.Semaphore(4)

    def respond(prompt):
        if not places.acquire(blocking=False):
            return failure(400, "too many at once")
        if next(arrivals) < 4:
            together.wait()
        places.release()
        return first_legal_move(prompt)

    with ChatServer(respond) as server:
        [result] = evaluate(model(server, ",concurrency=4,server_retries=0"), game=SMALL, games=12, batch_size=12)
    assert result.games == 12


def test_an_outage_stops_the_match_and_only_the_finished_games_are_scored():
    with ChatServer(first_legal_move) as server:
        agent = model(server, ",concurrency=3,server_retries=0")
        [expected] = evaluate(agent, game=SMALL, games=3)
        answers = itertools.count(-len(server.requests) - 1)
        server.respond = lambda prompt: first_legal_move(prompt) if next(answers) < 0 else failure(503, "gone")
        with pytest.raises(ServerFailure, match="gone") as raised:
            evaluate(agent, game=SMALL, games=30)
    assert raised.value.outcome.interrupted
    assert raised.value.outcome.results == [expected]


def test_the_log_has_a_chat_for_each_reply_and_is_only_added_to(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    log = tmp_path / "new" / "log.jsonl"
    with ChatServer(in_turn(f"Your key is {KEY} ♣\ud800\n")) as server:
        agent, move = first_move(server, f",log={log}")
        first_move(server, f",log={log}")
    refused, accepted, _ = map(json.loads, log.read_text(encoding="utf-8").splitlines())
    assert refused["messages"][1] == {"role": "assistant", "content": "Your key is [key] ♣\ud800\n"}
    assert (refused["move"], refused["replaced"], refused["episode"]) == (None, False, accepted["episode"])
    assert accepted["messages"] == [*server.requests[1]["messages"], {"role": "assistant", "content": f"Move: {move}"}]
    assert (accepted["move"], accepted["error"], accepted["version"]) == (move, None, 1)
    assert KEY.encode() not in pickle.dumps(agent)

    other = tmp_path / "notes.txt"
    other.write_text("mine")
    with pytest.raises(AuthorsError, match="is no log"):
        make_agent(model(server, f",log={other}"), SMALL)
    assert other.read_text() == "mine"


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        ("llm:", "model's name"),
        ("llm:m", "set OPENAI_API_KEY, or name a server"),
        ("llm:m,url=127.0.0.1:1", "must look like"),
        ("llm:m,url=http://127.0.0.1:port", "must look like"),
        (f"llm:m,url=http://me:{KEY}@127.0.0.1:1", "no password"),
        (f"llm:m,url=http://127.0.0.1:1?key={KEY}", "no password"),
        (f"llm:m,api_key={KEY}", "the key is no option"),
        (f"llm:m,{KEY}", "KEY=VALUE"),
        ("llm:m,temprature=0", "did you mean 'temperature'"),
        ("llm:m,concurrency=0", "concurrency must be"),
    ],
)
def test_a_wrong_option_is_refused_without_repeating_a_secret(agent, reason):
    with pytest.raises(AuthorsError, match=reason) as raised:
        make_agent(agent)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    "command",
    [
        ["eval", "--games", "3", "--set", "ranks=3", "--set", "players=3", "--explain"],
        ["tournament", "closer", "--games", "3", "--set", "ranks=3", "--set", "players=3"],
    ],
    ids=lambda command: command[0],
)
def test_a_command_announces_its_requests_and_reports_replacements_and_tokens(command, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    said_first = []

    def respond(prompt):
        if not said_first:
            said_first.append(capsys.readouterr().err)
        return f"<script>{KEY}</script>" if "seat 0. On your turn" in prompt else first_legal_move(prompt)

    with ChatServer(respond) as server:
        agent = model(server, f",retries=0,concurrency=1,log={tmp_path / 'log.jsonl'}")
        assert not main([command[0], agent, *command[1:], "--report", str(tmp_path / "report")])
    assert "in roughly" in said_first[0]
    printed = "".join(capsys.readouterr())
    page = (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    for text in (printed, page):
        assert "replaced" in text
        assert "tokens" in text
    for text in (printed, *(file.read_text(encoding="utf-8") for file in tmp_path.rglob("*.*"))):
        assert KEY not in text
        assert server.url not in text
