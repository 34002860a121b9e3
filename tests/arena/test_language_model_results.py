"""What the results say when a language model plays."""

import json
import re

import pytest
from arena_helpers import games_of, use_a_small_gauntlet
from chat_server import COMPLETION_TOKENS, PROMPT_TOKENS, ChatServer, failure, first_legal_move

from authors_env import AuthorsError, crossplay, evaluate, gauntlet, tournament
from authors_env.cli.main import main

SHORT = {"ranks": 3, "max_asks": 8}


def model(server, **options):
    options = {"url": server.url, "legal_moves": "true", "retries": 0, "name": "model", **options}
    return ",".join(["llm:m", *(f"{key}={value}" for key, value in options.items())])


def sometimes_mute(prompt):
    return first_legal_move(prompt) if len(prompt) % 3 else "Hm."


@pytest.mark.parametrize(
    "measure",
    [
        lambda model: evaluate(model, games=4, **SHORT),
        lambda model: evaluate("closer", model, games=4, **SHORT),
        lambda model: tournament(["closer", "greedy", model], games=4, **SHORT),
        lambda model: crossplay(["closer", model], games=4, players=4, suits=2, max_asks=4),
        pytest.param(gauntlet, marks=pytest.mark.slow),
    ],
)
def test_every_result_shows_the_replaced_moves_and_the_tokens(measure, capsys, monkeypatch, tmp_path):
    if measure is gauntlet:
        use_a_small_gauntlet(monkeypatch, tmp_path / "panel", games=4)
    said = []
    with ChatServer(lambda prompt: said.append(capsys.readouterr().err) or sometimes_mute(prompt)) as server:
        outcome = measure(model(server, concurrency=1))
    usage = [result.usage["model"] for result in outcome.results if result.usage]
    replies = [sometimes_mute(request["messages"][-1]["content"]) for request in server.requests]
    assert sum(each.tokens for each in usage) == len(replies) * (PROMPT_TOKENS + COMPLETION_TOKENS)
    assert sum(each.replaced for each in usage) == replies.count("Hm.") > 0
    assert re.match(r"model will play \d+ games, in roughly", said[0])
    assert re.search("95% interval +replaced +tokens", str(outcome))
    assert f"{usage[0].tokens:,}" in outcome.html()
    shown = [result["usage"]["model"] for result in outcome.to_dict()["results"] if "usage" in result]
    assert shown[0]["replaced_share"] == usage[0].replaced / usage[0].moves


def test_replaced_moves_are_no_habits_of_the_model():
    with ChatServer(sometimes_mute) as server:
        (result,) = evaluate(model(server), games=8, ranks=4, explain=True)
    used = result.usage["model"]
    assert result.habits["agent"].asks * result.games == used.moves - used.replaced
    assert 0 < used.replaced < used.moves


def test_an_outage_leaves_whole_rounds_and_no_game_of_the_one_in_play(tmp_path, capsys):
    with ChatServer(first_legal_move) as server:
        whole = evaluate(model(server), games=8, explain=True, **SHORT)
        requests = len(server.requests)
        # The second round of eight games is cut short, after some of them have ended.
        evaluate(model(server), games=16, **SHORT)
        last = 2 * len(server.requests) - requests - 1
        server.respond = lambda prompt: failure(401, "no") if len(server.requests) > last else first_legal_move(prompt)
        words = ["--set", "ranks=3", "--set", "max_asks=8", "--json", "--report", str(tmp_path)]
        assert main(["eval", model(server), "--games", "16", *words]) == 2
        with pytest.raises(AuthorsError, match="the server of") as refused:
            evaluate(model(server), games=16, **SHORT)
    found = json.loads(capsys.readouterr().out)
    assert found["interrupted"]
    assert found["results"] == whole.to_dict()["results"]
    assert len(games_of(tmp_path)) == 8
    assert not hasattr(refused.value, "outcome")
