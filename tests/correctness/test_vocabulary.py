"""Rules, cards and moves as people type them."""

import dataclasses
import pickle

import numpy as np
import pytest

from authors_env import AuthorsError, Game, MalformedMove, Rules
from authors_env.moves import checked_action, move_text, parse_move
from authors_env.rules import PRESETS

LITERATURE = Rules.preset("literature")


@pytest.mark.parametrize(
    ("preset", "players", "ask", "hand_size", "after_miss", "actions"),
    [
        ("authors", 4, "card", None, "left", 156),
        ("authors-asked", 4, "card", None, "asked", 156),
        ("authors-pool", 4, "card", 5, "left", 156),
        ("go-fish", 4, "rank", 5, "left", 39),
        ("literature", 6, "card", None, "asked", 254),
    ],
)
def test_presets(preset, players, ask, hand_size, after_miss, actions):
    rules = Rules.preset(preset)
    assert (rules.players, rules.ask, rules.hand_size, rules.after_miss) == (players, ask, hand_size, after_miss)
    assert (rules.num_actions, rules.refill, rules.max_asks) == (actions, 5, 2000)


def test_a_dependent_default_follows_a_change_and_an_override_does_not():
    assert Rules.preset("go-fish").replace(players=2).hand_size == 7
    assert Rules.preset("go-fish", hand_size=5).replace(players=2).hand_size == 5


def test_rules_are_frozen_values():
    rules = Rules.preset(" Go_Fish", Players="3", LUCKY_DRAW="True", target_books="none")
    assert rules == Rules.preset("go-fish", players=3, lucky_draw=True) != Rules.preset("go-fish", players=3)
    assert len({rules, pickle.loads(pickle.dumps(rules)), Rules.from_dict(rules.to_dict(resolved=True))}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        rules.players = 4


@pytest.mark.parametrize(
    ("preset", "options", "reason"),
    [
        ("authors", {"players": 2}, "players=2 needs a stock"),
        ("go-fish", {"players": 2, "hand_size": 26}, "players=2 needs a stock"),
        ("go-fish", {"players": 2, "hand_size": None}, "players=2 needs a stock"),
        ("go-fish", {"hand_size": 14}, "hand_size=14 for 4 players exceeds the 52-card deck"),
        ("authors", {"players": 5, "ranks": 2, "suits": 2}, "4 cards, fewer than the 5 players"),
        ("authors", {"end_on_empty_stock": True}, "end_on_empty_stock needs a stock"),
        ("go-fish", {"hand_size": 13, "lucky_draw": True}, "lucky_draw needs a stock"),
        ("go-fish", {"bluff": True}, "bluff needs ask='card'"),
        ("authors", {"players": 7}, r"players must be one of \(3, 4, 5, 6\)"),
        ("literature", {"players": 7}, r"players must be one of \(4, 6, 8\)"),
        ("literature", {"eights": True, "suits": 3}, "eights needs all four suits"),
        ("literature", {"misplaced": "lose"}, "did you mean 'lost'"),
        ("authors", {"eights": True}, "eights does not apply to authors"),
        ("go-fish", {"misplaced": "lost"}, "misplaced does not apply to go-fish"),
        *(
            ("literature", {option: value}, f"{option} does not apply to literature")
            for option, value in (
                ("ask", "rank"),
                ("hand_size", 4),
                ("refill", 1),
                ("lucky_draw", True),
                ("end_on_empty_hand", True),
                ("end_on_empty_stock", True),
                ("ranks", 6),
            )
        ),
        ("authors", {"ranks": 14}, "ranks must be a whole number from 2 to 13"),
        ("authors", {"suits": 1}, "suits must be a whole number from 2 to 4"),
        ("authors", {"refill": 0}, "refill must be a whole number of 1 or more"),
        ("authors", {"target_books": 1001}, "target_books must be a whole number from 1 to 1,000"),
        ("authors", {"max_asks": 10**6 + 1}, "max_asks must be a whole number from 1 to 1,000,000"),
        ("authors", {"players": True}, "players must be a whole number"),
        ("authors", {"bluff": 1}, "bluff must be true or false"),
        ("authors", {"after_miss": "lefy"}, "did you mean 'left'"),
        ("authors", {"tie_braek": True}, "did you mean 'tiebreak'"),
        ("authors", {"players": 3, "PLAYERS": 4}, "players is given twice"),
        ("author", {}, "did you mean 'authors'"),
    ],
)
def test_refused_rules_say_why(preset, options, reason):
    with pytest.raises(AuthorsError, match=reason):
        Rules.preset(preset, **options)


def test_cards_are_indexed_book_by_book():
    assert Rules.preset("authors").deck.cards.index("JH") == 4 * 9 + 2
    assert Rules.preset("authors", ranks=2, suits=3).deck.cards == ("2C", "2D", "2H", "3C", "3D", "3H")
    assert LITERATURE.deck.books[:3] == ("low-C", "high-C", "low-D")
    assert LITERATURE.deck.book_cards(1) == ("9C", "TC", "JC", "QC", "KC", "AC")
    assert LITERATURE.replace(suits=2).deck.books == ("low-C", "high-C", "low-D", "high-D")
    deck = LITERATURE.replace(eights=True).deck
    assert (deck.cards[:48], deck.books[8:]) == (LITERATURE.deck.cards, ("eights",))
    assert deck.book_cards(8) == ("8C", "8D", "8H", "8S", "BJ", "RJ")


def test_a_game_is_data_and_its_name_decides_nothing(monkeypatch):
    monkeypatch.setitem(PRESETS, "fish", PRESETS["literature"]._replace(options={"players": 6, "eights": True}))
    fish, literature = Game("fish", seed=0), Game(LITERATURE.replace(eights=True, after_miss="left"), seed=0)
    assert fish.legal_moves() == literature.legal_moves()
    with pytest.raises(AuthorsError, match="ranks does not apply to fish"):
        Rules("fish", ranks=5)


@pytest.mark.parametrize(
    ("deck", "reason"),
    [
        (["2C", "2D", "3C"], "lacks 3D"),
        (["2C", "2c", "3C", "3D"], "2C twice"),
        (["2C", "2D", "3C", "4C"], "'4C' is no card"),
        ("2C 2D 3C 3D", "a list of card names"),
    ],
)
def test_a_wrong_deck_is_refused(deck, reason):
    with pytest.raises(AuthorsError, match=reason):
        Game(Rules.preset("authors", ranks=2, suits=2), deck=deck)


@pytest.mark.parametrize(
    ("preset", "typed", "clean"),
    [
        ("authors", "  ASK   2  10c ", "ask 2 TC"),
        ("authors", "ask 2 j♠\ufe0f", "ask 2 JS"),
        ("authors", "ask\t1 A♡\r\n", "ask 1 AH"),
        ("go-fish", "Ask 3 10", "ask 3 T"),
        ("literature", "claim LOW-♣ 0 0 2 4 4 2", "claim low-C 0 0 2 4 4 2"),
        ("literature", "Pass 4", "pass 4"),
    ],
)
def test_moves_are_read_loosely_and_written_one_way(preset, typed, clean):
    rules = Rules.preset(preset)
    assert move_text(rules, parse_move(rules, typed)) == clean


@pytest.mark.parametrize(
    ("preset", "typed", "reason"),
    [
        ("authors", "", "a short text"),
        ("authors", 7, "a short text"),
        ("authors", "ask 1 " + "2" * 300, "a short text"),
        ("authors", "aks 1 2C", "did you mean 'ask'"),
        ("authors", "claim 2", "unknown authors move"),
        ("authors", "ask 1", "names a seat and a card"),
        ("authors", "ask 4 2C", "seats are 0 to 3"),
        ("authors", "ask -1 2C", "no seat"),
        ("authors", "ask ² 2C", "no seat"),
        ("authors", "ask 1 J", "no card"),
        ("go-fish", "ask 1 JC", "no book"),
        ("literature", "ask 1 8C", "no card"),
        ("literature", "claim low-C 0 2", "a holder for each"),
        ("literature", "pass", "takes one seat"),
    ],
)
def test_text_that_is_no_move_says_why(preset, typed, reason):
    with pytest.raises(MalformedMove, match=reason):
        parse_move(Rules.preset(preset), typed)


def test_actions_count_seats_from_the_mover():
    view = Game(LITERATURE, seed=0).view(4)
    texts = [view.describe(action) for action in (0, 2 * 48 + 7, 240, 247, 248, 253)]
    assert texts == ["ask 5 2C", "ask 1 TC", "claim low-C", "claim high-S", "pass 4", "pass 3"]


def test_an_action_is_a_whole_number_within_the_space():
    assert [checked_action(LITERATURE, action) for action in (0, np.int16(5), np.array(253))] == [0, 5, 253]
    for action in (-1, 254, 1.0, True, "3", None, np.array([1, 2]), 10**5000):
        with pytest.raises(MalformedMove, match="from 0 to 253"):
            checked_action(LITERATURE, action)
