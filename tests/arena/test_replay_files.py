import codecs
import json
import random
import tracemalloc
from pathlib import Path

import pytest

from authors_env import AuthorsError, Game, IllegalMove, Rules, load_replay, replay, save_replay
from authors_env.replay import read_replay, replay_text
from authors_env.rules import PRESETS

OPENING = '{"format": "authors-replay", "moves": '
KEPT = Path(__file__).parent.parent / "data" / "replay-v1.json"


def played(rules, seed, moves=10**9):
    game, chance = Game(rules, seed), random.Random(seed)
    while not game.over and moves:
        game.play(chance.choice(game.legal_moves()))
        moves -= 1
    return game


def written(tmp_path, content):
    path = tmp_path / "game.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def edited(**fields):
    return json.dumps(json.loads(KEPT.read_text("utf-8")) | fields)


@pytest.mark.parametrize(
    "rules",
    [
        *map(Rules, PRESETS),
        Rules("go-fish", target_books=12, tiebreak=True, lucky_draw=True),
        Rules("authors", max_asks=5),
        Rules("literature", players=4, eights=True, misplaced="lost"),
        Rules("authors-pool", players=2, ranks=2, suits=2, hand_size=1, target_books=5),
    ],
    ids=repr,
)
@pytest.mark.parametrize("moves", [0, 3, 11, 10**9])
def test_a_saved_game_loads_identically_and_goes_on_identically(tmp_path, rules, moves):
    game = played(rules, 7, moves)
    loaded = load_replay(save_replay(game, tmp_path / "é, x" / "game.json"))
    assert (loaded.rules, loaded.turn, loaded.moves) == (rules, game.turn, game.moves)
    assert (loaded.state() == game.state()).all()
    chance = random.Random(0)
    while not game.over:
        move = chance.choice(game.legal_moves())
        game.play(move)
        loaded.play(move)
    assert (loaded.history, loaded.decks, loaded.winners) == (game.history, game.decks, game.winners)


def test_an_open_claim_is_saved(tmp_path):
    game = Game("literature", 1)
    game.play("claim low-C")
    game.play("name 2")
    assert load_replay(save_replay(game, tmp_path / "a")).view(0).open_claim == game.view(0).open_claim is not None


def test_the_first_format_still_loads_and_is_still_written():
    stored = read_replay(KEPT)
    assert stored.names == ("Zoë", "<b>", "=1+1")
    assert stored.game().over
    assert stored.start().moves == []
    assert replay_text(load_replay(KEPT), names=stored.names) == KEPT.read_text("utf-8")


def test_names_cannot_steer_a_terminal(tmp_path):
    stored = read_replay(written(tmp_path, edited(names=["\x1b[2J", "a\nb\ud800", "👩\u200d🎨"])))
    assert stored.names == (r"\x1b[2J", r"a\nb\ud800", "👩\u200d🎨")


def test_nothing_is_overwritten_unasked(tmp_path):
    path = written(tmp_path, "mine")
    with pytest.raises(AuthorsError, match="already exists"):
        save_replay(Game(), path)
    assert path.read_text() == "mine"
    assert load_replay(save_replay(Game(), path, overwrite=True)).moves == []


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert save_replay(Game(), "~/my game.json") == tmp_path / "my game.json"
    assert load_replay("~/my game.json").moves == []


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace('"ask ', '" ASK  ').replace('C"', '♣"').replace('"moves"', '"Moves"'),
        lambda text: text.replace("go-fish", "Go Fish").replace('"players": 3', '"players": 3e0'),
        lambda text: json.dumps(json.loads(text), sort_keys=True),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, resave):
    assert read_replay(written(tmp_path, resave(KEPT.read_text("utf-8")))) == read_replay(KEPT)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: "", "not a replay"),
        (lambda: "<!doctype html>", "not a replay"),
        (lambda: (KEPT.parent / "tournament-v1.json").read_text("utf-8"), "not a replay"),
        (lambda: '{"results": [{"agent": "authors-replay"}]}', "not a replay"),
        (lambda: KEPT.read_text("utf-8").replace("],", "]", 1), r"line \d+, column \d+: not valid JSON. Expecting"),
        (lambda: KEPT.read_text("utf-8").replace("ask", "\t", 1), r"not valid JSON. Invalid control character\.$"),
        (lambda: KEPT.read_text("utf-8").encode("latin-1"), "line 5 is in an unknown encoding"),
        (lambda: "[]", "not a replay"),
        (lambda: edited(version=2, novelty=1), "version 2.*upgrade"),
        (lambda: edited(version=-1), "version must be"),
        (lambda: edited(move=[]), "unknown key 'move'; did you mean 'moves'"),
        (lambda: edited()[:-1] + ', "moves": []}', "'moves' is given twice"),
        (lambda: '{"format": "authors-replay", "version": 1}', "'rules' is missing"),
        (lambda: edited(moves="ask 1 2"), "moves must be a list"),
        (lambda: edited(moves=[3]), "move 1: a move is a short text"),
        (lambda: edited(moves=["ask 0 2"]), "move 1: seat 0 cannot play 'ask 0 2': one cannot ask oneself"),
        (lambda: edited(moves=[*read_replay(KEPT).moves, "ask 1 2"]), r"move \d+: .*the game is over"),
        (lambda: edited(rules={"players": float("nan")}), "rules: players must be"),
        (lambda: edited(rules={"game": "snap"}), "rules: unknown game"),
        (lambda: edited(decks=[]), "decks is empty"),
        (lambda: edited(decks=[["2C", "2C"]]), "decks, hand 1: deck holds 2C twice"),
        (lambda: edited(decks=read_replay(KEPT).decks * 2), "decks: there are 2"),
        (lambda: edited(names=["a"]), "names must be a list of 3"),
        (lambda: edited(deal_key="x"), "deal_key must be"),
        (lambda: OPENING + "9" * 5000 + "}", "too long"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place_and_the_reason(tmp_path, content, message):
    with pytest.raises(AuthorsError, match=f"game.json: .*{message}"):
        load_replay(written(tmp_path, content()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: " " * (replay.MAX_BYTES + 1), "at most 16,777,216 bytes"),
        (lambda: OPENING + "[" * 10**6, "nested 3 deep"),
        (lambda: OPENING + "[" + "[]," * 200_000 + "[]]}", "at most 100,000 lists"),
        (lambda: OPENING + "[" + "1," * 2_000_000 + "1]}", "1,500,000 values"),
        (lambda: OPENING + '["' + '\\"' * 10**6, "cut short"),
    ],
)
def test_a_file_past_the_limits_is_refused_in_little_memory(tmp_path, content, message):
    path = written(tmp_path, content())
    tracemalloc.start()
    try:
        with pytest.raises(AuthorsError, match=message):
            load_replay(path)
        assert tracemalloc.get_traced_memory()[1] < 12 * 2**20
    finally:
        tracemalloc.stop()


def test_a_file_cut_anywhere_is_said_to_be_cut_short(tmp_path):
    text = KEPT.read_text("utf-8").replace('"version": 1', '"version": 1, "x": [null, true, -1.5e3]').rstrip()
    for length in [*range(1, 300), *range(len(text) - 30, len(text))]:
        with pytest.raises(AuthorsError, match=r"game.json: the file is cut short: .* again\.$"):
            load_replay(written(tmp_path, text[:length]))


ODD_VALUES = [None, True, -1, 1e400, 10**30, "", "\ud800", "٣", [], [None], {}, {"game": []}, {"self": 1}, "2C"]


def test_damaged_files_give_only_our_errors(tmp_path):
    chance, clean, refused = random.Random(0), KEPT.read_bytes(), 0
    for _ in range(400):
        if chance.random() < 0.5:
            at = chance.randrange(len(clean))
            noise = bytes(chance.choices(b'"[]{},:0123-e\\\xff\0 ', k=chance.randrange(3)))
            content = clean[:at] + noise + clean[at + chance.randrange(4) :]
        else:
            holder = stored = json.loads(clean)
            key = chance.choice(list(stored))
            while isinstance(holder[key], dict | list) and chance.random() < 0.7:
                holder = holder[key]
                key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            holder[key] = chance.choice(ODD_VALUES)
            content = json.dumps(stored)
        try:
            load_replay(written(tmp_path, content))
        except AuthorsError as error:
            refused += "game.json" in str(error).encode().decode()
    assert refused > 320


@pytest.mark.parametrize("preset", PRESETS)
def test_damaged_move_text_gives_only_our_errors_and_changes_nothing(preset):
    chance, game, refused = random.Random(0), played(preset, 3, 5), 0
    words = ["ask", "claim", "name", "pass", "0", "1", "9", "-1", "²", "٣", "1e0", "JC", "10♥", "J", "low-C", "\0", "ß"]
    before = game.state()
    for _ in range(500):
        parts = chance.choice(game.legal_moves()).split()
        for _ in range(chance.randrange(1, 4)):
            at = chance.randrange(len(parts) + 1)
            parts[at : at + chance.randrange(2)] = [chance.choice(words) * chance.choice([1, 1, 1, 150])]
        twin = game.copy()
        try:
            twin.play(" ".join(parts) if chance.random() < 0.95 else chance.choice(ODD_VALUES))
        except IllegalMove:
            refused += 1
            assert (twin.state() == before).all()
    assert refused > 400
