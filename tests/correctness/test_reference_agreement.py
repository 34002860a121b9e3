"""The engine against the reference engine, over random mixes of every option."""

import collections
import itertools
import pickle
import random

import numpy as np
import pytest
from mixes import lively_action, mixes, positions, random_rules, truth
from reference import MAX_BARREN_HANDS, Reference

from authors_env import Game, IllegalMove, Rules
from authors_env.events import Ask, BookLaid, Claim, Deal, Pass, Refill
from authors_env.rules import OPTIONS


def reference_of(game):
    return Reference(game.rules, lambda hand: game.decks[hand])


def assert_same(game, reference):
    seats = range(game.rules.players)
    assert list(game.history) == reference.history, game.rules
    assert [game.hand(seat) for seat in seats] == [reference.hand(seat) for seat in seats], game.rules
    assert game.hand_sizes == tuple(map(len, reference.hands))
    assert game.stock == reference.stock
    assert (game.over, game.truncated) == (reference.over, reference.truncated), game.rules
    assert (list(game.books), list(game.hand_books)) == (reference.books, reference.hand_books)
    assert list(game.winners) == reference.winners, game.rules
    assert list(game.books_in_play) == reference.in_play
    assert sorted(game.legal_moves()) == sorted(reference.legal_moves()), game.rules
    if not game.over:
        assert (game.turn, game.final_claimer) == (reference.turn, reference.final_claimer)
        assert game.legal_moves()


def test_the_mixes_vary_every_option():
    drawn = [random_rules(random.Random(seed)) for seed in range(200)]
    assert [option for option in OPTIONS if len({getattr(rules, option) for rules in drawn}) < 2] == []


def features(game):
    """The rare things that happened in a game."""
    for event, following in itertools.pairwise([*game.history, None]):
        match event, following:
            case Ask(lucky=str()), _:
                yield "lucky draw"
            case Ask(drew=True), BookLaid():
                yield "book from a draw"
            case Refill(), BookLaid():
                yield "book from a refill"
            case Deal(), BookLaid():
                yield "book from the deal"
            case Deal(tiebreak=True), _:
                yield "tie-break"
            case Pass(forced=True), _:
                yield "forced pass"
            case Pass(seat, target), _:
                yield "pass to an opponent" if (seat - target) % 2 else "pass to a teammate"
            case Claim(seat, outcome="lost", holders=holders), _ if all((seat - at) % 2 == 0 for at in holders):
                yield "claim lost though within the team"
            case Claim(book="eights", outcome="right"), _:
                yield "eights claimed"
            case Claim(outcome=outcome), _:
                yield f"claim {outcome}"
    if game.over:
        yield "cut off" if game.truncated else "early ending" if game.books_in_play else "all books down"
        yield "shared win" if len(game.winners) > 1 else "sole win"


def play_in_lockstep(count, salt):
    seen = collections.Counter()
    for game, rng in mixes(count, salt):
        reference = reference_of(game)
        assert_same(game, reference)
        for _ in range(400):
            if game.over:
                break
            move = game.view(game.turn).describe(lively_action(game, rng))
            if move.startswith("claim") and rng.random() < 0.3:
                move = rng.choice(reference.whole_claims(move.split()[1]))
            game.play(move)
            reference.play(move)
            assert_same(game, reference)
        seen.update(features(game))
    return seen


def test_every_position_agrees_with_the_reference():
    seen = play_in_lockstep(300, "agreement")
    assert len(seen) == 18, f"the mixes must reach every rare event, but reached only {seen}"


@pytest.mark.slow
def test_every_position_agrees_in_many_more_games():
    assert play_in_lockstep(5000, "long agreement")["pass to an opponent"]


@pytest.mark.parametrize("hands_before_a_book", [None, 0, 99])
def test_a_game_is_cut_off_after_100_hands_in_a_row_without_a_book(hands_before_a_book):
    rules = Rules.preset("go-fish", players=2, hand_size=1, ranks=2, suits=3, end_on_empty_hand=True, target_books=5)
    barren, fruitful = ["2C", "2D", "2H", "3C", "3D", "3H"], ["2C", "3C", "2D", "3D", "2H", "3H"]
    start = [] if hands_before_a_book is None else [barren] * hands_before_a_book + [fruitful]
    game = Game(rules, decks=start + [barren] * 101)
    reference = reference_of(game)
    while not game.over:
        (move,) = game.legal_moves()
        game.play(move)
        reference.play(move)
    assert_same(game, reference)
    assert game.truncated
    assert len(game.decks) == len(start) + MAX_BARREN_HANDS


def test_cards_are_conserved_and_rewards_sum_to_zero():
    for game, rng in mixes(40, "conservation"):
        rules = game.rules
        for _ in positions(game, rng):
            in_play = np.repeat([book in game.books_in_play for book in rules.deck.books], rules.deck.book_size)
            assert np.array_equal(truth(game).sum(axis=0), in_play)
            wins, books = game.earned(0, 1), game.earned(1, 0)
            for seat in range(rules.players):
                side, others = rules.side(seat), rules.sides - 1
                share = 1 / len(game.winners) if side in game.winners else 0
                assert abs(wins[seat] - game.over * (rules.sides * share - 1) / others) < 1e-9
                assert abs(books[seat] - game.books[side] + (sum(game.books) - game.books[side]) / others) < 1e-9
            assert abs(sum(wins)) + abs(sum(books)) < 1e-9


def test_every_masked_action_is_refused_with_its_rule_and_changes_nothing():
    reasons = set()
    # A new option changes the mixes, so they go on until the rarest refusal has come.
    for number, (game, rng) in enumerate(mixes(1000, "refusals")):
        if number >= 60 and len(reasons) >= 12:
            break
        for _ in positions(game, rng):
            if rng.random() < 0.05 or (game.rules.teams and not game.hand(game.turn)) or game.over:
                before, view = pickle.dumps(game._records), game.view(game.turn)
                position = game.turn, game.over, game.history
                for action in np.flatnonzero(view.action_mask() == 0).tolist():
                    with pytest.raises(IllegalMove) as by_number:
                        game.play_action(action)
                    reasons.add(str(by_number.value).split(": ", 1)[1])
                    if rng.random() < 0.1:
                        with pytest.raises(IllegalMove, match=r"cannot play .*: \w"):
                            game.play(view.describe(action))
                assert pickle.dumps(game._records) == before
                assert (game.turn, game.over, game.history) == position
    assert len(reasons) == 12, reasons


def test_whole_claims_are_accepted_just_where_the_reference_allows_them():
    checked = collections.Counter()
    for seed in range(12):
        rules = Rules.preset("literature", players=(4, 6, 8)[seed % 3], eights=seed % 2 == 1)
        game, rng = Game(rules, seed=seed), random.Random(seed)
        reference = reference_of(game)
        while not game.over:
            book = rng.choice(game.books_in_play)
            allowed = reference.whole_claims(book)
            words = rng.choice(allowed or [f"claim {book} 0 0 0 0 0 0"]).split()
            words[rng.randrange(2, 8)] = str(rng.randrange(rules.players))
            claim, twin = " ".join(words), game.copy()
            checked[claim in allowed] += 1
            if claim in allowed:
                twin.play(claim)
                assert claim in twin.moves
            else:
                with pytest.raises(IllegalMove):
                    twin.play(claim)
                assert twin._records.tobytes() == game._records.tobytes()
            move = game.view(game.turn).describe(lively_action(game, rng))
            game.play(move)
            reference.play(move)
    assert min(checked[True], checked[False]) > 50


def test_decks_and_moves_give_the_game_again():
    for game, rng in mixes(60, "again"):
        collections.deque(positions(game, rng, limit=rng.randrange(200)))
        again = Game(game.rules, decks=game.decks)
        for move in game.moves:
            again.play(move)
        assert (again.history, again.legal_moves()) == (game.history, game.legal_moves())
        assert np.array_equal(again.state(), game.state())
