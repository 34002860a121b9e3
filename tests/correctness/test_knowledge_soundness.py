"""Deduction never rules out the truth, and belief never gives it nothing."""

import numpy as np
import pytest
from mixes import holder, mixes, positions, truth

from authors_env import observation_layout
from authors_env.engine.records import spec_of
from authors_env.jit.compile import entry
from authors_env.knowledge.facts import recall
from authors_env.observation.layout import bounds


@entry
def forget(specs, games, events):
    recall(specs[0], games[0].public, games[0].facts, events)


def assert_sound(view, cards, *, public):
    rules, known, belief = view.rules, view.knowledge(public=public), view.belief(public=public)
    by_book = cards.reshape(len(cards), len(rules.deck.books), -1).any(axis=2)
    assert not (known.holds & ~cards).any(), rules
    assert not (known.lacks & cards).any(), rules
    assert not (known.holds_some & ~by_book).any(), rules
    assert np.isfinite(belief).all(), rules
    assert np.array_equal(belief == 0, known.lacks), rules
    assert np.array_equal(belief == 1, known.holds), rules
    assert np.abs(belief.sum(axis=0) - cards.sum(axis=0)).max() < 1e-3, rules


def check_games(count, salt):
    for game, rng in mixes(count, salt):
        for _ in positions(game, rng):
            cards, view = truth(game), game.view(rng.randrange(game.rules.players))
            assert_sound(view, cards, public=False)
            assert_sound(view, cards, public=True)
            forget(spec_of(game.rules), view._records, rng.choice((0, 1, 2, 3, 8, 8, 8, 30)))
            assert_sound(view, cards, public=rng.random() < 0.3)


def test_private_public_and_short_memory_knowledge_are_sound():
    check_games(50, "soundness")


@pytest.mark.slow
def test_knowledge_is_sound_in_many_more_games():
    check_games(5000, "long soundness")


def test_sampled_deals_fit_the_view():
    for game, rng in mixes(60, "samples"):
        for actions in positions(game, rng):
            if len(actions) % 7 == 3:
                view = game.view(rng.randrange(game.rules.players))
                deals, known, cards = view.sample_deals(4, seed=len(actions)), view.knowledge(), truth(game)
                by_book = deals.reshape(*deals.shape[:2], len(game.rules.deck.books), -1)
                assert (deals.sum(axis=1) == cards.sum(axis=0)).all()
                assert (deals.sum(axis=2) == cards.sum(axis=1)).all()
                assert (deals[:, view.seat] == cards[view.seat]).all()
                assert (deals >= known.holds).all()
                assert not (deals & known.lacks).any()
                assert (by_book.any(axis=3) >= known.holds_some).all()
                assert not by_book[:, :-1].all(axis=3).any()


def test_the_true_claim_always_has_a_chance():
    checked = 0
    for game, rng in mixes(60, "claims"):
        for _ in positions(game, rng) if game.rules.teams else ():
            if game.books_in_play:
                deck, book = game.rules.deck, rng.choice(game.books_in_play)
                holders = [str(holder(game, card)) for card in deck.book_cards(deck.books.index(book))]
                assert 0 < game.view(game.turn).claim_chance(f"claim {book} {' '.join(holders)}") <= 1
                checked += 1
    assert checked > 300


def test_observations_stay_within_their_bounds_and_say_what_the_view_says():
    for game, rng in mixes(50, "bounds"):
        rules, parts = game.rules, observation_layout(game.rules)
        low, high = bounds(parts)
        for _ in positions(game, rng, limit=80):
            view = game.view(rng.randrange(rules.players))
            vector, seats = view.observation(), np.roll(np.arange(rules.players), -view.seat)
            assert ((low <= vector) & (vector <= high)).all(), rules
            mine, table = view.knowledge(), view.knowledge(public=True)
            expected = {
                "hand": truth(game)[view.seat],
                "hand_sizes": np.array(game.hand_sizes)[seats],
                "stock": [game.stock_size],
                "in_play": [book in game.books_in_play for book in rules.deck.books],
                "books": [game.hand_books[rules.side(seat)] for seat in seats[: rules.sides]],
                "turn": (seats == game.turn) & (not game.over),
                "known": (mine.holds.astype(int) - mine.lacks)[seats[1:]],
                "holds_some": mine.holds_some[seats[1:]],
                "exposed": (table.holds.astype(int) - table.lacks)[view.seat],
                "exposed_some": table.holds_some[view.seat],
                "belief": view.belief()[[*seats, rules.players]],
            }
            if "totals" in parts:
                expected["totals"] = [game.books[rules.side(seat)] for seat in seats[: rules.sides]]
                expected["contenders"] = [rules.side(seat) in game.contenders for seat in seats[: rules.sides]]
            for name, value in expected.items():
                assert np.array_equal(vector[parts[name].slice].reshape(parts[name].shape), value), (name, rules)
            # The table's belief is observed after fewer rounds, so only its certainties are the view's.
            table_belief = vector[parts["table_belief"].slice].reshape(rules.players, -1)
            assert np.array_equal(table_belief == 0, table.lacks[seats])
            assert np.array_equal(table_belief == 1, table.holds[seats])
