"""The sentences that explain a move and the end of a game say what is true."""

import re

import pytest
from tables_for_play import finished_game, review_of, wrong_claim

from authors_env import Game, Rules
from authors_env.play.reasons import reason_for
from authors_env.play.results import closing_notes, hand_results


def small_game(*moves, **options):
    """Seat 0 holds 2C 2D 2H 3C, seat 1 holds 2S 3D 4C 4D, and seat 2 holds 3H 3S 4H 4S."""
    hands = ["2C 2D 2H 3C", "2S 3D 4C 4D", "3H 3S 4H 4S"]
    deck = [card for round in zip(*map(str.split, hands), strict=True) for card in round]
    game = Game(Rules.preset("authors", players=3, ranks=3, **options), deck=deck)
    for move in moves:
        game.play(move)
    return game


def reason(game, move):
    return reason_for(game.view(game.turn), move, to_mover=True)


def test_an_ask_has_its_chance_what_it_would_complete_and_what_it_shows():
    assert reason(small_game(), "ask 1 2S") == (
        "It has a 50% chance to hit; no other ask is likelier. A hit completes the book. "
        "It shows everyone that your hand has part of this book."
    )
    game = small_game("ask 1 3D")
    assert "After a hit, your hand has 3 of the book's 4 cards. It gives little away" in reason(game, "ask 2 3H")
    assert "seat 0's hand" in reason_for(game.view(0), "ask 2 3H", to_mover=False)


def test_an_ask_that_is_certain_to_miss_says_why_and_what_it_does():
    game = small_game("ask 2 2S", "ask 0 3C", "ask 0 3H", "ask 0 4C")
    assert reason(game, "ask 1 2S").startswith("It is certain to hit, since seat 1 is known to hold that card.")
    assert reason(game, "ask 2 2S").startswith(
        "It is certain to miss, since seat 2 cannot hold that card; the likeliest ask has a 100% chance. "
        "A miss gives up the turn, but keeps the rest of your hand secret."
    )
    bluff = reason(small_game(bluff=True, after_miss="asked"), "ask 2 2C")
    assert bluff.startswith("It is a bluff, and certain to miss, since the card is in your own hand")
    assert "A miss chooses seat 2 to move next." in bluff


@pytest.mark.parametrize("preset", ["authors", "go-fish", "literature"])
def test_what_a_reason_calls_certain_comes_true(preset):
    played = finished_game(preset)
    game, promises = Game(played.rules, seed=1), set()
    for move in played.moves:
        said, events, books = reason(game, move), len(game.history), len(game.books_in_play)
        showed = game.view(0).knowledge(public=True).holds_some[game.turn]
        game.play(move)
        event = game.history[events]
        if promise := re.search(r"certain to (hit|miss, since|be right)", said):
            assert event.outcome == "right" if promise[1] == "be right" else event.hit == (promise[1] == "hit")
            promises.add(promise[1])
        if "completes the book" in said and event.hit:
            assert len(game.books_in_play) < books
        if move.startswith("ask"):
            deck = game.rules.deck
            book = (
                deck.book_index(event.wanted)
                if preset == "go-fish"
                else deck.card_index(event.wanted) // deck.book_size
            )
            assert ("gives little away" in said) == showed[book]
    assert "hit" in promises


def test_a_claim_says_how_much_it_guesses():
    game = Game("literature", seed=1)
    claim = wrong_claim(game, "low-C")
    assert reason(game, claim).startswith(f"It guesses who holds {claim.count('2')} of the six cards, and has a")
    game.play("claim low-C")
    assert re.fullmatch(r"The chance that seat 2 holds the claim's next card is 2\d%\.", reason(game, "name 2"))


def test_a_claim_that_goes_to_nobody_is_explained():
    games = (finished_game("literature", seed, players=6, suits=2) for seed in range(500))
    game = next(game for game in games if sum(game.books) == 3)
    assert closing_notes(game) == ["1 book went to nobody, because a claim named the wrong teammate for a card."]


def test_an_early_end_names_its_cause_in_every_hand():
    game = finished_game("go-fish", ranks=6, players=3, hand_size=2, end_on_empty_hand=True, target_books=4)
    early = "Play stopped because a player ran out of cards, which is a house rule at this table."
    results = list(hand_results(game).values())
    assert results
    assert [result.notes for result in results] == [[early] * (len(result.owners) < 6) for result in results]
    assert closing_notes(game)[-1].startswith(("The match is over", "2 players", "3 players"))
    assert closing_notes(review_of(game).game_after(1)) == []


def test_a_game_that_ends_as_usual_needs_no_note():
    games = (finished_game("authors", seed) for seed in range(20))
    assert closing_notes(next(game for game in games if len(game.winners) == 1)) == []
