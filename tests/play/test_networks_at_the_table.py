"""A user's own network, with a memory, as an opponent, an adviser and the viewer's agent."""

import pytest
from tables_for_play import finished_game

from authors_env import Game, Rules, make_agent, save_replay
from authors_env.cli.main import main
from authors_env.networks.checkpoint import untrained
from authors_env.play import server
from authors_env.play.adviser import play_whole_move

OPTIONS = {"players": 4, "suits": 2}
RULES = Rules.preset("literature", **OPTIONS)
COUNTER = '''
import torch

class Net(torch.nn.Module):
    """Its value counts the seat's decisions, and its choice turns on that count."""

    def __init__(self, spec):
        super().__init__()
        self.pace = torch.nn.Parameter(torch.linspace(1, 9, spec.actions))

    def initial_state(self, n):
        return torch.zeros(n, 1)

    def forward(self, observation, mask, state):
        return torch.sin(self.pace * (state + 1)), state[:, 0] + 1 + 0 * self.pace[0], state + 1
'''


@pytest.fixture
def checkpoint(tmp_path):
    (tmp_path / "net.py").write_text(COUNTER)
    untrained(RULES, f"{tmp_path / 'net.py'}:Net").save(tmp_path / "net.safetensors")
    return str(tmp_path / "net.safetensors")


@pytest.fixture
def client_of(monkeypatch, capsys):
    """The app that a command would serve, once it has refused to do so without trust."""
    apps = []
    monkeypatch.setattr(server, "serve", lambda app, port, open_browser: apps.append(app))

    def started(*words):
        assert main(words) == 2
        assert "--trust-code" in capsys.readouterr().err
        assert main([*words, "--trust-code"]) == 0
        return apps.pop().test_client()

    return started


def test_following_its_hints_plays_the_game_that_it_would_have_played(checkpoint, client_of):
    agents = [word for flag in ("--against", "--partner", "--adviser") for word in (flag, checkpoint)]
    client = client_of("play", "--seed", "1", *agents)
    scene = client.get("/api/table").json["scene"]
    while not scene["over"]:
        hint = client.get("/api/hint").json["hint"]
        body = {"revision": scene["revision"], "move": hint and hint["move"]}
        scene = client.post("/api/move" if hint else "/api/advance", json=body).json["scene"]
    game, agent = Game(RULES, seed=1), make_agent(checkpoint, RULES, trust_code=True)
    while not game.over:
        play_whole_move(game, agent)
    assert client.get("/api/replay-file").json["moves"] == game.moves
    assert sum(event.seat == 0 for event in game.history[1:]) > 1


def test_the_viewer_gives_it_the_memory_of_the_seat_on_turn(checkpoint, client_of, tmp_path):
    played = finished_game("literature", **OPTIONS)
    client = client_of("replay", str(save_replay(played, tmp_path / "game.json")), "--agent", checkpoint)
    game, decisions, expected = Game(RULES, seed=1), [0] * 4, []
    for move in played.moves:
        expected.append(decisions[game.turn] + 1)
        decisions[game.turn] += len(game.view(game.turn).to_actions(move))
        game.play(move)
    last = len(expected) - 1
    for step in (last - 3, last - 2, last - 1, last, 2, last // 2):
        assert client.get(f"/api/frame?step={step}").json["ranking"]["value"] == expected[step]
