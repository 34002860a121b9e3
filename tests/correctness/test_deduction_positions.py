"""One small position for each kind of deduction."""

import pytest
from mixes import dealt, played


def status(game, seat, place, card):
    """What `seat`, or the table for None, can say of a card in a place."""
    known = game.view(seat or 0).knowledge(public=seat is None)
    index = place, game.rules.deck.cards.index(card)
    return "holds" if known.holds[index] else "lacks" if known.lacks[index] else "open"


def chance(game, seat, place, card):
    return game.view(seat).belief()[place, game.rules.deck.cards.index(card)]


def holds_some(game, place, book):
    return game.view(0).knowledge(public=True).holds_some[place, game.rules.deck.books.index(book)]


def authors(**options):
    return dealt("authors", "2C 3C 4C 5C | 2D 3D 4D 5D | 2H 3H 4H 5H | 2S 3S 4S 5S", ranks=4, **options)


def test_a_hit_shows_the_card():
    game = played(authors(), "ask 1 2D")
    assert [status(game, None, place, "2D") for place in range(4)] == ["holds", "lacks", "lacks", "lacks"]


def test_a_miss_rules_out_the_asked_and_the_asker():
    game = played(authors(), "ask 1 2H")
    assert [status(game, None, place, "2H") for place in range(4)] == ["lacks", "lacks", "open", "open"]
    assert status(game, 3, 2, "2H") == "holds"


def test_with_bluff_a_miss_does_not_rule_out_the_asker():
    assert status(played(authors(bluff=True), "ask 1 2H"), None, 0, "2H") == "open"


def test_an_ask_shows_some_card_of_the_book():
    game = played(authors(), "ask 1 2H")
    assert holds_some(game, 0, "2")
    assert chance(game, 3, 0, "2C") > 1.5 * chance(game, 3, 0, "3C")


def test_some_card_of_a_book_becomes_one_card_when_the_others_are_ruled_out():
    game = played(authors(), "ask 1 2D, ask 1 2H")
    assert status(game, None, 0, "2C") == "open"
    assert status(game, 3, 0, "2C") == "holds"


def test_some_card_of_a_book_lapses_when_one_of_them_is_taken():
    assert not holds_some(played(authors(), "ask 1 2H, ask 0 2C"), 0, "2")


def test_a_hand_whose_size_is_accounted_for_holds_nothing_else():
    game = played(dealt("authors", "2C 3C | 2D 4C | 3D 4D", ranks=3, suits=2), "ask 2 2D, ask 0 4D, ask 1 3C")
    assert status(game, None, 2, "4D") == "holds"
    assert status(game, None, 2, "2D") == "lacks"
    game = played(dealt("authors", "2C 3C | 2D 3D | 2H 3H | 2S 3S", ranks=2), "ask 1 2D, ask 2 2S, ask 0 3H")
    assert status(game, None, 1, "2H") == "lacks"


def test_nobody_holds_a_whole_book():
    game = dealt("authors", "2C 2D 2H 3C | 2S 3D 4C 4D | 3H 3S 4H 4S", ranks=3)
    played(game, "ask 1 3D, ask 2 3H, ask 1 3S")
    assert status(game, None, 2, "3S") == "holds"
    game = dealt("authors", "2C 3C 4C | 2D 3D 4D | 2H 3H 4H", ranks=3, suits=3, bluff=True)
    assert status(played(game, "ask 1 2D"), 2, 0, "2C") == "holds"


def test_a_draw_weakens_what_a_miss_showed():
    game = played(dealt("go-fish", "2C 3C | 4C 5C | 6C 7C", "8C 9C"), "ask 1 2")
    assert status(game, 2, 1, "2D") == "lacks"
    played(game, "ask 2 4")
    assert status(game, 2, 1, "2D") == "open"
    assert 0 < chance(game, 2, 1, "2D") < 0.6 * chance(game, 2, 1, "AD")


def test_a_book_laid_from_a_draw_shows_what_was_drawn():
    game = played(dealt("go-fish", "2C 3C | 4C 5C | 6C 7C", "8C 4D", suits=2), "ask 1 2, ask 2 4")
    assert game.books == (0, 1, 0)
    assert status(game, None, 1, "2D") == "lacks"


@pytest.mark.parametrize(("lucky_draw", "expected"), [(False, "open"), (True, "lacks")])
def test_with_lucky_draws_a_card_not_shown_is_not_the_one_asked_for(lucky_draw, expected):
    game = played(dealt("authors-pool", "2C 3C | 4C 5C", "8C", lucky_draw=lucky_draw), "ask 1 2D")
    assert status(game, None, 0, "2D") == expected


def test_a_claim_that_the_asks_have_settled_is_certain():
    game = dealt("literature", "2C 3C 4C 5C 6C ... | ... | 7C ... | ... | ... | ...")
    assert game.view(0).claim_chance("claim low-C 0 0 0 0 0 2") == pytest.approx(0.2, abs=0.01)
    assert game.view(0).claim_chance("claim low-C 2 0 0 0 0 2") == 0
    assert game.view(2).claim_chance("claim low-C 0 0 0 0 0 2") < 0.001
