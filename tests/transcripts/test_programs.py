"""`program:COMMAND`, and `authors advise --serve` at its other end."""

import copy
import gc
import io
import json
import shlex
import sys
import time
from pathlib import Path

import psutil
import pytest

from authors_env import AuthorsError, Game, IllegalMove, Rules, View, evaluate, make_agent
from authors_env.agents.program import ProgramAgent
from authors_env.agents.serving import Server

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "bot.py"
REMEMBERING = """
class Bot:
    made = 0

    def act(self, view):
        self.made += 1
        print("thinking")
        moves = view.legal_moves()
        return moves[(self.made**2 + int(view.belief().argmax())) % len(moves)]
"""
FIRST_MOVE = "print(json.dumps({'move': json.loads(line)['legal_moves'][0]}), flush=True)"


def program(script, rules="authors", **options):
    command = shlex.join([sys.executable, "-S", "-c", f"import json, os, sys, time\n{script}"])
    return ProgramAgent("bot", Rules.of(rules), command, **options)


def played(games, agent):
    while live := [game for game in games if not game.over]:
        for game in live:
            game.play(agent.act(game.view(game.turn)))
    return [game.moves for game in games]


def test_a_served_agent_plays_the_same_games_as_when_seated_directly(tmp_path):
    """One that remembers, over interleaved games with claims in steps."""
    (tmp_path / "my bot.py").write_text(REMEMBERING)
    bot, rules = f"{tmp_path}/my bot.py:Bot", Rules("literature", players=4, eights=True, max_asks=40)
    command = shlex.join([sys.executable, "-m", "authors_env", "advise", "--serve", "--agent", bot])
    served, direct = ProgramAgent("served", rules, command, timeout=600), make_agent(bot, rules)
    assert played([Game(rules, seed) for seed in range(3)], served) == played(
        [Game(rules, seed) for seed in range(3)], direct
    )
    results = [evaluate(agent, "greedy", rules, games=4, seed=1)[0] for agent in (served, direct)]
    assert results[0].books_by_seat == results[1].books_by_seat
    served.close()


def test_the_served_champion_makes_the_champions_moves():
    pytest.importorskip("torch")
    game, champion = Game("go-fish", seed=2), make_agent("champion", "go-fish", seed=0)
    server = Server(lambda rules: make_agent("champion", rules, seed=0))
    for _ in range(25):
        view = game.view(game.turn)
        request = {"game": "a", "seat": view.seat, "transcript": view.transcript(), "legal_moves": view.legal_moves()}
        game.play(move := champion.act(view))
        assert server.answer(json.dumps(request).encode()) == {"move": move}


def test_a_server_answers_a_bad_request_with_an_error_and_goes_on():
    view = Game(seed=0).view(0)
    good = {"game": 1, "seat": 0, "transcript": view.transcript()}
    bad = {
        "one line of JSON": "{",
        'with a "transcript"': "[]",
        "is text": json.dumps({**good, "transcript": 3}),
        "line 6: it is the turn of seat 0": json.dumps({**good, "transcript": view.transcript() + "1 ask 0 2C no"}),
        "for seat 0": json.dumps({**good, "seat": 1}),
        "not among legal_moves": json.dumps({**good, "legal_moves": ["ask 9 2C", 3]}),
        "speaks protocol 1": json.dumps({**good, "protocol": 2}),
        "not its turn": json.dumps({"transcript": Game(seed=0).view(1).transcript()}),
    }
    requests = io.BytesIO("\r\n\n".join([*bad.values(), json.dumps(good)]).encode())
    *errors, last = Server(lambda rules: make_agent("counter", rules)).answers(requests)
    for message, answer in zip(bad, errors, strict=True):
        assert message in answer["error"]
    assert last["move"] in view.legal_moves()


def test_the_example_bot_is_started_once_and_beats_random(tmp_path):
    script = f"open({str(tmp_path / 'starts')!r}, 'a').write('x'); exec(open({str(EXAMPLE)!r}).read())"
    result = evaluate(program(script, Rules(ranks=6)), "random", games=48, seed=0)[0]
    assert result.interval[0] > result.parity
    assert (tmp_path / "starts").read_text() == "x"


def test_requests_tell_games_and_seats_apart(tmp_path):
    notes, rules = tmp_path / "requests", Rules(ranks=3, max_asks=12)
    agent = program(f"for line in sys.stdin:\n    open({str(notes)!r}, 'a').write(line); {FIRST_MOVE}", rules)
    games = played([Game(rules, 1), Game(rules, 2)], agent)
    requests = [json.loads(line) for line in notes.read_text().splitlines()]
    ids = dict.fromkeys(request["game"] for request in requests)
    assert [[one["legal_moves"][0] for one in requests if one["game"] == game] for game in ids] == games
    assert sum(one["first"] for one in requests) == len({(one["game"], one["seat"]) for one in requests})
    assert all(f"seat {one['seat']}\n" in one["transcript"] for one in requests)


@pytest.mark.parametrize("rules", [Rules("go-fish", ranks=7), Rules("literature", players=4, suits=2, max_asks=30)])
def test_a_requests_events_alone_give_its_hand_sizes_and_books(rules, tmp_path):
    notes, game = tmp_path / "requests", Game(rules, 3)
    agent = program(f"for line in sys.stdin:\n    open({str(notes)!r}, 'a').write(line); {FIRST_MOVE}", rules)
    closer, dealt = make_agent("closer", rules, seed=0), game.hand_sizes
    while not game.over:
        agent.act(view := game.view(game.turn))
        game.play(closer.act(view))
    agent.close()
    requests = [json.loads(line) for line in notes.read_text().splitlines()]
    for request in requests:
        sizes, books = list(dealt), [0] * rules.sides
        for event in request["events"]:
            if event["kind"] == "ask":
                sizes[event["seat"]] += len(event["given"]) + event["drew"]
                sizes[event["target"]] -= len(event["given"])
            elif event["kind"] == "refill":
                sizes[event["seat"]] += event["count"]
            elif event["kind"] == "book":
                sizes[event["seat"]] -= rules.deck.book_size
                books[event["seat"] % rules.sides] += 1
            elif event["kind"] == "claim":
                for holder in event["holders"]:
                    sizes[holder] -= 1
                books[(event["seat"] + (event["outcome"] == "lost")) % 2] += event["outcome"] != "void"
        assert (request["hand_sizes"], request["books"]) == (sizes, books)
        assert bool(request["open_claim"]) == request["legal_moves"][0].startswith("name")
    assert any(requests[-1]["books"])


def test_the_manual_shows_a_true_request_and_the_true_example(tmp_path):
    page, notes = (ROOT / "docs" / "own-agents.md").read_text(encoding="utf-8"), tmp_path / "request"
    shown = json.loads(page.split("```json")[1].split("```")[0])
    view = View.from_transcript(shown["transcript"])
    program(f"line = input(); open({str(notes)!r}, 'w').write(line); {FIRST_MOVE}", view.rules).act(view)
    assert json.loads(notes.read_text()) | {"game": 0, "first": False} == shown
    assert EXAMPLE.read_text().split('"""')[2].strip() in page


def ended(pid):
    """Whether the process is gone, or dead and only waiting for the system to collect it."""
    for _ in range(200):
        try:
            if (process := psutil.Process(pid)).status() == psutil.STATUS_ZOMBIE:
                return True
            process.wait(0.05)
        except psutil.NoSuchProcess:
            return True
        except psutil.TimeoutExpired:
            continue
    return False


def with_a_child(pids):
    """A script's start: it forks a child that would outlive it, and notes both."""
    return (
        "if not (child := os.fork()):\n    os.closerange(0, 3); time.sleep(120); os._exit(0)\n"
        f"with open({str(pids)!r}, 'w') as file: print(os.getpid(), child, file=file)\n"
    )


@pytest.mark.parametrize(
    ("misdeed", "message"),
    [
        ("sys.exit(3)", "exited with status 3"),
        ("time.sleep(120)", "gave no answer within 0.3 seconds"),
        ("while True: sys.stdout.write('x' * 4096)", "flooded its output"),
        ("while True: sys.stderr.write('x' * 4096)", "flooded its standard error"),
        ("os.write(1, b'hello\\nworld\\n')", "answered 'hello', .*belongs on standard error"),
        ("os.close(1); time.sleep(120)", "closed its output"),
        ("os.write(1, b'\\xff ask 1 2C\\n')", "where a line like"),
        ("print(json.dumps({'move': 7}), flush=True)", "where a line like"),
        ("print(json.dumps({'error': 'no idea'}), flush=True)", "reported the error 'no idea'"),
        ("print(json.dumps({'move': 'ask 9 2C'}), flush=True)", "made an illegal move: 'ask 9 2C'"),
    ],
)
def test_a_program_that_fails_is_named_with_the_position_and_leaves_no_process(misdeed, message, tmp_path, monkeypatch):
    script = f"{with_a_child(tmp_path / 'pids')}line = input(); {FIRST_MOVE}\ninput()\n{misdeed}\nsys.stdin.read()"
    agent, game = program(script), Game(seed=0)
    game.play(move := agent.act(game.view(0)))
    agent.timeout = 0.3 if "no answer" in message else agent.timeout
    monkeypatch.setattr("authors_env.agents.process._GRACE", 0.3 if "closed" in message else 10)
    where = rf"in seat {game.turn} of game \d+, after line 6 of the transcript, '0 {move}"
    with pytest.raises(AuthorsError, match=f"^bot .*{message}.*{where}") as caught:
        agent.act(game.view(game.turn))
    assert isinstance(caught.value, IllegalMove) == ("illegal" in message)
    assert all(ended(int(pid)) for pid in (tmp_path / "pids").read_text().split())


def test_a_second_line_is_never_taken_for_the_next_answer():
    agent, view = program(f"for line in sys.stdin: {FIRST_MOVE}; {FIRST_MOVE}"), Game(seed=0).view(0)
    agent.act(view)
    while agent._program._answers.empty():
        time.sleep(0.01)
    with pytest.raises(AuthorsError, match="more than one line"):
        agent.act(view)


def test_a_program_and_its_children_end_where_there_are_no_process_groups(tmp_path, monkeypatch):
    agent = program(f"{with_a_child(tmp_path / 'pids')}line = input(); {FIRST_MOVE}\ntime.sleep(120)")
    view = Game(seed=0).view(0)
    agent.act(view)
    monkeypatch.delattr("os.killpg")
    agent.timeout = 0.05
    with pytest.raises(AuthorsError, match="no answer"):
        agent.act(view)
    assert all(ended(int(pid)) for pid in (tmp_path / "pids").read_text().split())


def test_a_program_ends_with_its_agent_and_a_copy_has_its_own(tmp_path):
    agent = program(f"{with_a_child(tmp_path / 'pids')}for line in sys.stdin: {FIRST_MOVE}")
    view = Game(seed=0).view(0)
    agent.act(view)
    first, twin = (tmp_path / "pids").read_text().split(), copy.deepcopy(agent)
    del agent
    gc.collect()
    assert all(ended(int(pid)) for pid in first)
    assert twin.act(view) == view.legal_moves()[0]
    twin.close()
    assert all(ended(int(pid)) for pid in (tmp_path / "pids").read_text().split())


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        (" ", {}, "give the command"),
        ("no-such-bot --fast", {}, "found no program 'no-such-bot'"),
        ("bot 'open", {}, "cannot split"),
        (sys.executable, {"timeout": "soon"}, "timeout must be a number"),
        (sys.executable, {"depth": 3}, "unknown option 'depth'"),
    ],
)
def test_a_wrong_command_is_refused_before_any_game(command, options, message):
    with pytest.raises(AuthorsError, match=f"^bot: {message}"):
        make_agent(f"program:{command}", name="bot", **options)


@pytest.mark.parametrize(
    ("platform", "command", "words"),
    [
        (
            "win32",
            r"""C:\Users\O'Hara\bot.exe "D:\my books\" #1""",
            [r"C:\Users\O'Hara\bot.exe", "D:\\my books\\", "#1"],
        ),
        ("win32", r"py \\server\bots\new.py", ["py", r"\\server\bots\new.py"]),
        ("linux", r"./my\ bot 'a\b' #1", ["./my bot", r"a\b", "#1"]),
    ],
)
def test_a_command_is_split_as_the_systems_shells_do(platform, command, words, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(sys, "platform", platform)
    assert make_agent(f"program:{command},timeout=5").arguments == words
