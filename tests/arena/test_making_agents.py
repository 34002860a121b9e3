import copy
import gc
import pickle
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

from authors_env import AuthorsError, Game, IllegalMove, Rules, View, evaluate, make_agent, observation_layout
from authors_env.agents.names import imports_code, own_rules
from authors_env.agents.specs import Command, ModelName, read_spec
from authors_env.networks.checkpoint import champion_path

BOT = """
import random

class Bot:
    def __init__(self, seed, depth=1):
        self.chance, self.depth = random.Random(seed), depth

    def act(self, view):
        return self.chance.choice(view.legal_moves())

def first(observations, masks):
    return masks.argmax(axis=1)
"""

NET = """
from authors_env.networks.cards import Cards

class Net(Cards):
    pass
"""


class Counting:
    """Plays by how many moves it has made, and keeps every view."""

    def __init__(self):
        self.views = []

    def act(self, view):
        self.views.append(view)
        return view.legal_moves()[len(self.views) ** 2 % len(view.legal_moves())]


class Claimer:
    def act(self, view):
        assert view.open_claim is None, "a whole claim needs no further call"
        if view.legal_moves()[0].startswith("pass"):
            return view.legal_moves()[0]
        book = view.books_in_play[0]
        mates = [seat for seat in range(view.seat % 2, 6, 2) if seat != view.seat and view.hand_sizes[seat]]
        cards = view.rules.deck.book_cards(view.rules.deck.book_index(book))
        holders = [
            view.seat if card in view.hand or not mates else mates[at % len(mates)] for at, card in enumerate(cards)
        ]
        return f"CLAIM {book}  {' '.join(map(str, holders))}"


@pytest.fixture
def bot_file(tmp_path):
    path = tmp_path / "mes bots, é" / "bot.py"
    path.parent.mkdir()
    path.write_text(BOT, encoding="utf-8-sig", newline="\r\n")
    return path


def play_on(game, agent, moves=40):
    for _ in range(moves):
        game.play_action(agent.action(game.view(game.turn)))
    return game.moves


@pytest.mark.parametrize(
    ("text", "target", "options"),
    [
        (" search , samples = 64 ", "search", {"samples": "64"}),
        ("a b/lr=1,gamma=2/é.safetensors", Path("a b/lr=1,gamma=2/é.safetensors"), {}),
        ("a,b.ZIP,observation=history", Path("a,b.ZIP"), {"observation": "history"}),
        ("~/m.zip", Path.home() / "m.zip", {}),
        ("a,b/bot.py:Bot,weights=w.zip", "a,b/bot.py:Bot", {"weights": "w.zip"}),
        (
            r"C:\runs\new,old\final.safetensors,sample=true",
            Path(r"C:\runs\new,old\final.safetensors"),
            {"sample": "true"},
        ),
        (r"C:\bots\new.py:Bot,table=D:\t\n.csv", r"C:\bots\new.py:Bot", {"table": r"D:\t\n.csv"}),
        (
            "LLM: meta/llama-3.1:8b.zip ,url=http://localhost:1/v1",
            ModelName("meta/llama-3.1:8b.zip"),
            {"url": "http://localhost:1/v1"},
        ),
        ("pack.bots:Bot,weights=w.zip", "pack.bots:Bot", {"weights": "w.zip"}),
    ],
)
def test_options_are_told_from_commas_in_a_path(text, target, options):
    assert (read_spec(text).target, read_spec(text).options) == (target, options)


@pytest.mark.parametrize("folder", ["lr=1,wide", "closer,name=x", r"runs\new", "a.zip,b"])
def test_a_runs_folder_may_have_any_name(folder, tmp_path, monkeypatch):
    (tmp_path / folder).mkdir()
    shutil.copy(champion_path(Rules("go-fish")), tmp_path / folder / "final.safetensors")
    monkeypatch.chdir(tmp_path)
    for typed in (folder, f"{folder},name=mine", f"./{folder}/ , sample=true", f"{folder}/final.safetensors,name=mine"):
        assert own_rules([typed]) == Rules("go-fish"), typed
        assert set(read_spec(typed).options) <= {"name", "sample"}


def test_a_language_model_needs_trust_and_its_options_reach_no_message():
    assert imports_code("llm:small")
    assert read_spec("llm:small,api_key=secret").label == "llm:small"
    with pytest.raises(AuthorsError, match="KEY=VALUE") as caught:
        read_spec("llm:small,secret")
    assert "secret" not in str(caught.value)


def test_names_take_any_letter_case_and_a_label():
    assert make_agent(" CLOSER ").name == "closer"
    assert make_agent("greedy,name=Mr G").name == make_agent("greedy", name="Mr G").name == "Mr G"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("closr", "did you mean 'closer'"),
        ("", "an agent is a name or a path"),
        ("closer,samples=3", "closer,samples=3: unknown option 'samples'"),
        ("closer,3", "KEY=VALUE"),
        ("search,samples=1,samples=2", "given twice"),
        ("runs/absent", "no such file or folder"),
        ("absent.zip", "no such MaskablePPO save"),
        ("absent.py:Bot", "no such Python file"),
        ("absent_module:Bot", "cannot import absent_module: ModuleNotFoundError"),
        ("json:load_", "did you mean 'load'"),
        (__file__, "say which class or function"),
        (3, "3 is no agent"),
        (dict, "is no agent"),
    ],
)
def test_a_wrong_agent_is_named(spec, message):
    with pytest.raises(AuthorsError, match=message):
        make_agent(spec, "authors")


def test_a_ready_agent_keeps_to_its_rules():
    agent = make_agent("closer", "go-fish")
    assert make_agent(agent) is agent
    with pytest.raises(AuthorsError, match=r"made for .*go-fish"):
        make_agent(agent, "authors")


def test_a_pickle_is_not_opened_unless_trusted(tmp_path):
    (tmp_path / "model.zip").write_bytes(b"not even a zip")
    with pytest.raises(AuthorsError, match="--trust-pickle"):
        make_agent(tmp_path / "model.zip")


def test_files_and_modules_give_the_same_agent(bot_file, monkeypatch):
    monkeypatch.chdir(bot_file.parent)
    # Other tests have imported a bot.py of their own.
    monkeypatch.setattr(sys, "path", [each for each in sys.path if not Path(each, "bot.py").exists()])
    monkeypatch.delitem(sys.modules, "bot", raising=False)
    specs = [f"{bot_file}:Bot,depth=3", "bot:Bot"]
    first, second = (play_on(Game(seed=1), make_agent(spec, seed=2)) for spec in specs)
    assert first == second != play_on(Game(seed=1), make_agent(specs[0], seed=3))
    with pytest.raises(AuthorsError, match=r"cannot build Bot.*'dept'"):
        make_agent(f"{bot_file}:Bot,dept=3")


def test_a_fault_in_a_file_is_placed(tmp_path):
    (tmp_path / "bad.py").write_text("\n1 / 0\n")
    with pytest.raises(AuthorsError, match=r"ZeroDivisionError.*bad.py, line 2"):
        make_agent(f"{tmp_path}/bad.py:Bot")


def test_a_class_is_built_for_each_seat_and_game_and_freed_after():
    sittings, alive = [], weakref.WeakSet()

    class Noting(Counting):
        def __init__(self):
            super().__init__()
            self.seen = []
            sittings.append(self.seen)
            alive.add(self)

        def act(self, view):
            assert type(view) is View
            self.seen.append((view.seat, len(view.history)))
            return super().act(view)

    agent = make_agent(Noting)
    evaluate("random", agent, games=8, max_asks=2000)
    assert len(sittings) == 8 * 3
    for seen in sittings:
        assert len({seat for seat, _ in seen}) == 1
        assert seen == sorted(set(seen))
    gc.collect()
    assert not alive


def test_interleaved_games_keep_their_own_players():
    agent, games = make_agent(Counting), [Game(seed=1), Game(seed=2)]
    for _ in range(40):
        for game in games:
            play_on(game, agent, 1)
    assert games[0].moves == play_on(Game(seed=1), make_agent(Counting))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda pair: pickle.loads(pickle.dumps(pair))])
@pytest.mark.parametrize("order", [1, -1])
def test_memory_survives_a_copy_in_mid_game(clone, order):
    game, agent = Game(seed=1), make_agent(Counting)
    play_on(game, agent, 20)
    twins = clone([game, agent][::order])[::order]
    assert play_on(*twins, 20) == play_on(game, agent, 20)


def test_an_agent_from_a_file_unpickles_in_a_new_process_without_torch(bot_file):
    game, agent = Game(seed=1), make_agent(f"{bot_file}:Bot", seed=0)
    play_on(game, agent, 9)
    script = (
        "import pickle, sys; game, agent = pickle.load(sys.stdin.buffer); "
        "print(agent.act(game.view(game.turn)), 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], input=pickle.dumps((game, agent)), capture_output=True)
    assert done.stdout.decode().strip() == f"{agent.act(game.view(game.turn))} False", done.stderr


def test_a_whole_claim_is_played_as_given():
    agent, by_text, by_number = make_agent(Claimer, "literature"), Game("literature", 4), Game("literature", 4)
    while not by_text.over:
        move = agent.act(by_text.view(by_text.turn))
        assert move == " ".join(Claimer().act(by_text.view(by_text.turn)).split()).replace("CLAIM", "claim")
        by_text.play(move)
    while not by_number.over:
        play_on(by_number, agent, 1)
    assert by_number.moves == by_text.moves
    assert evaluate(Claimer(), "counter", "literature", games=4)[0].truncated == 0


def test_a_function_gets_batches_that_it_may_keep():
    kept = []

    def keeper(observations, masks):
        kept.append((observations, observations.copy(), masks, masks.copy()))
        return list(masks.argmax(axis=1))

    evaluate(keeper, "random", games=32, observation="history", history_length=4)
    size = max(part.slice.stop for part in observation_layout(Rules(), "history", 4).values())
    assert {call[0].shape[1] for call in kept} == {size}
    assert max(len(call[0]) for call in kept) > 8
    assert all((a == b).all() and (c == d).all() for a, b, c, d in kept)


def test_a_lone_view_is_checked_too():
    with pytest.raises(IllegalMove, match="made an illegal move: seat 0 cannot play"):
        make_agent(lambda observations, masks: np.argmin(masks, axis=1)).act(Game(seed=0).view(0))


@pytest.mark.parametrize(
    ("text", "line", "options"),
    [
        ("program:bot", "bot", {}),
        (" Program: ./bot --cards 2C,2D a.zip *.py ", "./bot --cards 2C,2D a.zip *.py", {}),
        (
            "program:python bot.py:x,depth=2, timeout=5,name=mine",
            "python bot.py:x,depth=2",
            {"timeout": "5", "name": "mine"},
        ),
        ("program:bot 'a,timeout=5'", "bot 'a,timeout=5'", {}),
    ],
)
def test_a_command_keeps_its_commas_and_counts_as_code(text, line, options):
    spec = read_spec(text)
    assert (spec.target, spec.options) == (Command(line), options)
    assert imports_code(text)


def test_a_checkpoints_code_runs_only_when_trusted_and_its_rules_are_read_without_it(tmp_path):
    from authors_env.networks.checkpoint import untrained

    (tmp_path / "net.py").write_text(NET, encoding="utf-8")
    path, rules = tmp_path / "own.safetensors", Rules.preset("go-fish", players=3)
    untrained(rules, f"{tmp_path / 'net.py'}:Net").save(path)
    assert own_rules([path]) == rules
    with pytest.raises(AuthorsError, match=r"trust.code"):
        make_agent(path, trust_pickle=True)
    assert make_agent(path, trust_code=True).rules == make_agent(f"{path},trust_code=true").rules == rules
    assert imports_code(f"{path},Trust-Code=true")
    assert not imports_code(str(path))


def test_an_agent_says_whether_later_training_would_change_it():
    from_file = make_agent("champion", "go-fish")
    assert not from_file.shares_weights
    assert not make_agent(from_file).shares_weights
    assert make_agent(from_file.checkpoint).shares_weights


def test_champion_v0_is_the_first_releases_file():
    agent = make_agent("Champion-V0,sample=true", "go-fish")
    assert (agent.name, agent.checkpoint.path) == ("champion-v0,sample=true", champion_path(agent.rules, version=0))
    assert make_agent("champion-v0,strategist=False").checkpoint.factory.options["strategist"] is False
    assert make_agent("champion-v0").checkpoint.factory.options["strategist"]
