"""Whatever ends `authors play --save`, the game so far is kept."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import urllib.request

import pytest
from tables_for_play import play_on, table_of

from authors_env import Game, load_replay
from authors_env.cli.main import main
from authors_env.replay import read_replay

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and a pseudo-terminal")
PLAY = ["play", "--against", "closer", "--seed", "1"]
COMMAND = [sys.executable, "-m", "authors_env", *PLAY]
MOVE = Game("authors", seed=1).legal_moves()[0]


def test_a_closed_terminal_keeps_the_game(tmp_path):
    ours, theirs = os.openpty()
    command = [*COMMAND, "--terminal", "--save", tmp_path / "game.json"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            os.write(ours, f"{MOVE}\n".encode())
            screen = b""
            while b"Seat 0 asks" not in screen:
                screen += os.read(ours, 4096)
            os.close(ours)
            process.send_signal(signal.SIGHUP)
            process.wait(60)
        finally:
            process.kill()
    assert read_replay(tmp_path / "game.json").moves[0] == MOVE


def test_a_terminated_server_keeps_the_game_and_says_where(tmp_path):
    command = [*COMMAND, "--port", "0", "--no-browser", "--save", tmp_path / "game.json"]
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            with fetch(f"{address}api/table") as reply:
                body = json.dumps({"revision": json.load(reply)["scene"]["revision"], "move": MOVE}).encode()
            fetch(urllib.request.Request(f"{address}api/move", body, {"Content-Type": "application/json"})).close()
            process.terminate()
            assert process.communicate(timeout=60)[0] == f"Saved {tmp_path / 'game.json'}\n"
        finally:
            process.kill()
    assert read_replay(tmp_path / "game.json").moves == (MOVE,)


def test_an_agents_exception_keeps_the_game(tmp_path, monkeypatch, capsys):
    (tmp_path / "broken.py").write_text("class Agent:\n    def act(self, view):\n        raise OSError('no')\n")
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    flags = [
        "--terminal",
        "--seat",
        "3",
        "--against",
        f"{tmp_path / 'broken.py'}:Agent",
        "--save",
        tmp_path / "game.json",
    ]
    assert main([*PLAY, *map(str, flags)]) == 2
    assert "raised OSError" in capsys.readouterr().err
    game = load_replay(tmp_path / "game.json")
    assert (game.turn, game.history[-1].seat) == (1, 0)


def test_the_file_has_every_move_before_any_farewell(tmp_path):
    table = table_of(ranks=4, save_to=tmp_path / "game.json")
    while not table.game.over:
        play_on(table, lambda now, before=table.game.moves: now.game.moves != before)
        assert load_replay(tmp_path / "game.json").history == table.game.history
    assert os.listdir(tmp_path) == ["game.json"]


def test_a_file_that_cannot_be_written_is_told_at_once_and_tried_again(tmp_path, capsys):
    obstacle = tmp_path / "games"
    obstacle.write_text("not a folder")
    table = play_on(table_of(save_to=obstacle / "game.json"), lambda now: len(now.game.moves) == 3)
    assert not table.save()
    assert capsys.readouterr().err.count("cannot write") == 1
    obstacle.unlink()
    assert table.save()
    assert load_replay(obstacle / "game.json").history == table.game.history
