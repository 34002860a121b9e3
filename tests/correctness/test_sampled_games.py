"""`view.sample_games`: games that a seat cannot tell from its own, made from its view alone."""

import collections
import itertools
import random

import numpy as np
import pytest
from mixes import dealt, mixes, played, positions, truth

from authors_env import AuthorsError, Game, IllegalMove, View
from authors_env.knowledge.deck_sampling import sample_decks
from authors_env.rules import PRESETS


def midgames(count, salt):
    """Games under random rules, each stopped somewhere, with the seat on turn or a random one."""
    for game, rng in mixes(count, salt):
        stop = rng.choice((0, 3, 10, 25, 60, 150))
        for actions in positions(game, rng):
            if len(actions) >= stop or (len(actions) > stop / 2 and game.view(game.turn).open_claim):
                break
        yield game, game.turn if rng.random() < 0.5 else rng.randrange(game.rules.players), rng


def preset_view(preset, seed, moves):
    game = Game(preset, seed=seed)
    collections.deque(positions(game, random.Random(seed), limit=moves), 0)
    return game, game.view(game.turn)


def all_of(view):
    return view.transcript(), view.history, view.redacted.tobytes(), view.observation(recall=True).tobytes()


def check_samples(games):
    seen = collections.Counter()
    for game, seat, rng in games:
        view = game.view(seat)
        samples = view.sample_games(2, seed=7)
        for sample in samples:
            assert all_of(sample.view(seat)) == all_of(view)
        # It is a true game: its decks and moves give it again, for every seat, and the two go on alike.
        sample = samples[-1]
        again = Game(game.rules, decks=sample.decks, deal_key=sample.deal_key)
        for move in sample.moves:
            again.play(move)
        for other in range(game.rules.players):
            assert all_of(again.view(other)) == all_of(sample.view(other))
        assert np.array_equal(again.state(), sample.state())
        # A view with another game behind it, or with none, gives the same samples.
        for twin in (sample.view(seat), View.from_transcript(view.transcript())):
            found = twin.sample_games(2, seed=7)
            assert [(one.decks, one.deal_key) for one in found] == [(one.decks, one.deal_key) for one in samples]
        seen.update(
            changed=not np.array_equal(truth(sample), truth(game)),
            later_hand=view.hand_number > 0,
            open_claim=bool(view.open_claim),
            claim_of_another=seat != game.turn and bool(game.view(game.turn).open_claim),
            over=view.over,
        )
        for action in collections.deque(positions(sample, rng, limit=30))[-1]:
            again.play_action(action)
        assert (again.decks, again.history) == (sample.decks, sample.history)
        assert all_of(samples[0].view(seat)) == all_of(view)
    return seen


def test_under_random_rules_a_sample_is_a_true_game_with_the_same_view_and_depends_on_the_view_alone():
    seen = check_samples(midgames(70, "sampled games"))
    assert seen["changed"] > 30
    assert min(seen.values()) > 0, seen


@pytest.mark.slow
def test_the_same_in_many_more_games():
    assert min(check_samples(midgames(1500, "more sampled games")).values()) > 10


def test_the_later_hands_of_a_match_are_dealt_afresh_even_with_the_games_own_seed():
    game = Game(dealt("authors", "... | ... | ...", ranks=5, target_books=50).rules, seed=3)
    next_decks = []
    for one in (game, *game.view(0).sample_games(10, seed=3)):
        for _ in positions(one, random.Random(0)):
            if one.hand_number:
                break
        next_decks.append(tuple(one.decks[1]))
    assert len(set(next_decks)) == 11


@pytest.mark.parametrize("preset", PRESETS)
def test_each_card_lies_in_each_place_as_often_as_the_belief_says(preset):
    _, view = preset_view(preset, seed=2, moves=20)
    belief = view.belief()
    gaps = abs(np.mean([truth(sample) for sample in view.sample_games(500, seed=0)], axis=0) - belief)
    assert gaps[belief % 1 > 0].mean() < 0.025
    assert gaps.max() < 0.12


@pytest.mark.parametrize("preset", PRESETS)
def test_a_given_belief_is_followed(preset):
    game, view = preset_view(preset, seed=4, moves=15)
    for sample in view.sample_games(3, seed=0, belief=truth(game)[:-1]):
        assert np.array_equal(truth(sample), truth(game))
    leaning = 0.6 * truth(game) + 0.4 * view.belief()
    found = np.mean([truth(sample) for sample in view.sample_games(400, seed=0, belief=leaning)], axis=0)
    assert abs(found - leaning)[leaning % 1 > 0].mean() < 0.03


def test_what_was_seen_holds_against_a_belief_that_contradicts_it():
    for game, seat, rng in midgames(25, "wrong beliefs"):
        view, cards = game.view(seat), len(game.rules.deck.cards)
        wrong = np.eye(game.rules.players + 1)[:, rng.choices(range(game.rules.players + 1), k=cards)]
        for belief in (wrong, 0 * wrong):
            assert all_of(view.sample_games(1, seed=0, belief=belief)[0].view(seat)) == all_of(view)


def test_the_order_of_the_stock_is_random_even_where_its_cards_are_known():
    game = dealt("go-fish", "2C 3C | 2D 4C", "3D 4D", ranks=3, suits=2)
    stocks = collections.Counter(one.stock[0] for one in game.view(0).sample_games(200, seed=0, belief=truth(game)))
    assert stocks.keys() == {"3D", "4D"}
    assert min(stocks.values()) > 70


def test_without_a_belief_every_deal_that_fits_is_equally_likely():
    game = played(dealt("authors", "2C 3C | 2D 4C | 3D 4H | 2H 4D | 3H", ranks=3, suits=3), "ask 2 2D, ask 3 4H")
    view, deck, fitting = game.view(0), game.decks[0], set()
    for rest in itertools.permutations(deck[1:5] + deck[6:]):
        if all(rest[first] < rest[second] for first, second in ((0, 4), (1, 5), (2, 6))):
            other = Game(game.rules, deck=[deck[0], *rest[:4], deck[5], *rest[4:]], deal_key=0)
            try:
                if played(other, ",".join(game.moves)).history == game.history:
                    fitting.add(truth(other).tobytes())
            except IllegalMove:
                continue
    names = np.array(game.rules.deck.cards)
    decks = sample_decks(view._evidence()[0], 25 * len(fitting), key=1)
    drawn = collections.Counter(truth(Game(game.rules, deck=names[deck], deal_key=0)).tobytes() for deck in decks)
    assert len(fitting) > 20
    assert drawn.keys() == fitting
    # Chi-squared, with room for the correlation between one sample and the next.
    assert sum((found - 25) ** 2 / 25 for found in drawn.values()) < 2 * len(fitting)


def test_the_seed_decides_the_games():
    view = Game("authors", seed=1).view(0)
    first, same, other, fresh = (view.sample_games(1, seed=seed)[0].decks for seed in (0, 0, 1, None))
    assert first == same
    assert first not in (other, fresh)
    assert view.sample_games(0) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"count": -1}, "count must be a whole number from 0 to 100,000"),
        ({"belief": np.ones((52, 4))}, r"shape \(4, 52\), or \(5, 52\) with the stock, not \(52, 4\)"),
        ({"belief": np.full((5, 52), np.nan)}, "negative, infinite or NaN"),
        ({"belief": -np.ones((5, 52))}, "negative"),
        ({"belief": "closer"}, "this str is not"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(AuthorsError, match=message):
        Game("authors", seed=1).view(0).sample_games(**{"count": 1} | arguments)
