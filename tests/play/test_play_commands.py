"""`authors play` and `authors replay`, as a user types them."""

import io
import json
import re
import signal
import subprocess
import sys
import urllib.request

import pytest
from tables_for_play import finished_game, play_on, table_of, wrong_claim

from authors_env import Game, MissingExtra, Rules, load_replay, make_agent, save_replay
from authors_env.cli.main import main
from authors_env.play import lineup
from authors_env.play.lineup import Lineup
from authors_env.play.terminal import Terminal
from authors_env.replay import read_replay

TERMINAL = ["play", "--terminal", "--against", "closer", "--adviser", "closer", "--seed", "1"]
LITERATURE = ["--game", "literature", "--partner", "closer"]


def typed(monkeypatch, capsys, lines, *flags):
    monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
    assert main([*TERMINAL, *flags]) == 0
    return capsys.readouterr().out


def started(*words):
    command = [sys.executable, "-m", "authors_env", *words]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def until_prompt(process):
    text = ""
    while not text.endswith("> ") and (letter := process.stdout.read(1)):
        text += letter
    return text


def test_a_game_is_played_through_its_prompts(tmp_path):
    with started(*TERMINAL, *LITERATURE, "--save", str(tmp_path / "game.json")) as process:

        def answer(line):
            print(line, file=process.stdin, flush=True)
            return until_prompt(process)

        screen, moves = until_prompt(process), []
        while screen.endswith("> "):
            assert "Your hand: " in screen
            moves.append(re.search(r"closer suggests: ([\w -]+)\n[A-Z].+\.\n", answer("hint"))[1])
            screen = answer(moves[-1].lower())
    game = load_replay(tmp_path / "game.json")
    assert process.returncode == 0
    assert game.over
    assert [event.move for event in game.history if event.seat == 0 and hasattr(event, "move")] == moves
    assert f"Books: team 0: {game.books[0]}, team 1: {game.books[1]}" in screen


def test_slips_get_a_helpful_answer_and_play_nothing(monkeypatch, capsys, tmp_path):
    game = Game("authors", seed=1)
    held, wanted = game.hand(0)[0], game.legal_moves()[0].split()[2]
    slips = {
        f"{wanted} 2": f"Did you mean 'ask 2 {wanted}'?",
        f"ask seat 3 for {wanted.lower()}": f"Did you mean 'ask 3 {wanted}'?",
        f"ask 1 {held}": "may not ask for a card that one holds",
        "ask 7 jc": "You can ask seat 1 or 2 or 3 for: ",
        "ask 1 zz": "no card of this deck",
        "hnit": "did you mean 'hint'?",
        "x" * 100_000: "unknown command",
        "": "",
        "HELP": "ask seat 1 for the card 2C",
        "know": "seat 1: nothing known",
        "log": "A new hand is dealt",
    }
    answers = typed(monkeypatch, capsys, [*slips, "quit"], "--save", str(tmp_path / "none.json")).split("> ")[1:]
    for expected, answer in zip([*slips.values(), "You left the game."], answers, strict=True):
        assert expected in answer
        assert len(answer) < 1000
    assert not (tmp_path / "none.json").exists()


def test_a_claim_asks_for_its_holders_and_can_be_called_off(monkeypatch, capsys, tmp_path):
    game = Game("literature", seed=1)
    holders = ["0" if card in game.hand(0) else "4" for card in game.rules.deck.book_cards(0)]
    lines = ["claim low-c", "2", "cancel", "claim LOW-♣", "1", *["4"] * holders.count("4")]
    printed = typed(monkeypatch, capsys, lines, *LITERATURE, "--save", str(tmp_path / "left.json"))
    assert "No claim was made." in printed
    assert read_replay(tmp_path / "left.json").moves[0] == f"claim low-C {' '.join(holders)}"


def test_a_person_is_offered_the_replay_and_overwrites_nothing(monkeypatch, capsys, tmp_path):
    table, taken = play_on(table_of(ranks=3)), tmp_path / "taken.json"
    taken.write_text("mine")
    keyboard = io.StringIO(f"{taken}\n{tmp_path / 'free.json'}\n")
    keyboard.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", keyboard)
    Terminal(table, pause=0).run()
    assert "already exists" in capsys.readouterr().out
    assert taken.read_text() == "mine"
    assert load_replay(tmp_path / "free.json").history == table.game.history


def test_the_terminal_shows_only_the_players_own_cards(monkeypatch, capsys):
    game = Game("go-fish", seed=1)
    printed = typed(monkeypatch, capsys, ["know", "log", "table", "hint"], "--game", "go-fish")
    assert set(re.findall(r"\b[2-9TJQKA][CDHS]\b", printed)) == set(game.hand(0))


def test_the_terminal_names_own_draws_and_the_result_of_each_hand(capsys):
    table = play_on(table_of("go-fish", ranks=7, players=2, target_books=12))
    Terminal(table, pause=0).run()
    printed, game = capsys.readouterr().out, table.game
    assert re.findall(r"You drew (.*)\.", printed) == [" ".join(cards) for cards in table.view.draws.values()] != []
    hands = [tuple(map(int, found)) for found in re.findall(r"Books in it: seat 0: (\d+), seat 1: (\d+)", printed)]
    assert len(hands) == game.hand_number > 0
    assert tuple(map(sum, zip(*hands, game.hand_books, strict=True))) == game.books


def test_the_jokers_can_be_claimed_at_a_table_of_four(monkeypatch, capsys, tmp_path):
    game = Game(Rules.preset("literature", players=4, eights=True), seed=1)
    move = wrong_claim(game, "eights")
    flags = ["--set", "players=4", "--set", "eights=true", "--save", str(tmp_path / "game.json")]
    printed = typed(monkeypatch, capsys, ["know", "claim Eights", *["2"] * move.count("2")], *LITERATURE, *flags)
    assert all(f"Who holds {joker}?" in printed or joker in game.hand(0) for joker in ("BJ", "RJ"))
    assert read_replay(tmp_path / "game.json").moves[0] == move


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--seat", "4"], "--seat must be a whole number from 0 to 3"),
        (["--port", "70000"], "--port must be a whole number"),
        (["--seed", "x"], "seed must be"),
        (["--against", "closr"], "did you mean 'closer'"),
        (["--against", "closer", "--adviser", "nobody"], "unknown agent 'nobody'"),
        (["--against", "closer"] * 4, "names 4 agents, but there are seats for 3"),
        (["--against", "closer", "--partner", "closer"], "--partner needs a game with teams"),
        (["--save", __file__], "already exists"),
    ],
)
def test_a_mistake_in_the_flags_is_named(capsys, flags, message):
    assert main(["play", "--no-browser", *flags]) == 2
    assert message in capsys.readouterr().err


def test_without_flask_the_terminal_is_suggested(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "flask", None)
    assert main(["play"]) == 2
    assert re.search(r'--terminal.*pip install "\.\[play\]"', capsys.readouterr().err)


def test_agents_are_seated_from_the_left_and_partners_apart():
    agents = Lineup(Rules.preset("literature"), 0).seated(3, ["random", "greedy"], ["counter"])
    names = {seat: agent.name for seat, agent in agents.items()}
    assert names == {4: "random", 0: "greedy", 2: "random", 5: "counter", 1: "counter"}


def test_closer_stands_in_for_a_champion_that_cannot_play_and_that_is_said_once(monkeypatch, capsys):
    def without_torch(name, *rest, **options):
        if name == "champion":
            raise MissingExtra("no torch")
        return make_agent(name, *rest, **options)

    monkeypatch.setattr(lineup, "make_agent", without_torch)
    assert {agent.name for agent in Lineup(Rules(), 0).seated(0).values()} == {"closer"}
    assert capsys.readouterr().err.count("closer stands in for the champion (it needs torch") == 1
    with pytest.raises(MissingExtra):
        Lineup(Rules(), 0).seated(0, ["champion"])


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl+C as a signal")
def test_the_command_serves_a_replay_until_ctrl_c(tmp_path):
    game = finished_game()
    path = save_replay(game, tmp_path / "game.json")
    with started("replay", str(path), "--port", "0", "--no-browser") as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{address}api/replay") as reply:
                assert json.load(reply)["steps"] == len(game.moves)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_a_replay_is_printed_with_every_event_and_names_as_text(tmp_path, capsys):
    game = finished_game("go-fish", players=2, target_books=12)
    path = save_replay(game, tmp_path / "game.json", names=["\x1b[2Jred", "two\nlines"])
    assert main(["replay", str(path), "--text"]) == 0
    printed = capsys.readouterr().out
    lines = printed.splitlines()
    assert [line[6:] for line in lines if re.match(r"[ \d]{4}  (Seat|A new)", line)] == list(map(str, game.history))
    assert printed.count("stock, from the top") == game.hand_number + 1 > 1
    assert r"seat 0 (\x1b[2Jred)" in printed
    assert r"seat 1 (two\nlines)" in printed
    assert (
        lines[-1] == f"The match is over because the leading score has reached 12 books. Seat {game.winners[0]} wins."
    )
