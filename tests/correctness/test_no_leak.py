"""Rearranging the cards that a seat has not seen changes nothing that it is given, or that it does."""

import collections
import random
from pathlib import Path

import numpy as np
import pytest
from mixes import lively_action, mixes, positions, truth

import authors_env
from authors_env import BatchEnv, Game, IllegalMove, Rules, make_agent
from authors_env.bots.baselines import BASELINES
from authors_env.observation.layout import LEVELS, Encoding
from authors_env.rules import PRESETS


def replayed(rules, decks, actions, seat, hands=None):
    """The game, and the seat's hand at each point. None as soon as a move is refused or a hand is not in `hands`."""
    game = Game(rules, seed=0, decks=decks)
    seen = [game.hand(seat)]
    for action in actions:
        if hands and seen[-1] != hands[len(seen) - 1]:
            return None, seen
        try:
            game.play_action(action)
        except IllegalMove:
            return None, seen
        seen.append(game.hand(seat))
    return game, seen


def rearranged(game, actions, seat, rng, tries=25):
    """The same game as `seat` has seen it, from a deck in which other cards have changed places."""
    twin, hands = replayed(game.rules, game.decks, actions, seat)
    unknown = np.flatnonzero(game.view(seat).belief().max(axis=0) % 1)
    names = [game.rules.deck.cards[card] for card in unknown]
    for _ in range(tries if len(names) > 1 else 0):
        decks = twin.decks
        first, second = map(decks[-1].index, rng.sample(names, 2))
        decks[-1][first], decks[-1][second] = decks[-1][second], decks[-1][first]
        trial, seen = replayed(game.rules, decks, actions, seat, hands)
        if trial and seen == hands and trial.history == game.history:
            twin = trial if trial.view(seat).open_claim == game.view(seat).open_claim else twin
    return twin


def twins(games):
    """Pairs of games that differ only in what one seat has not seen; most often the seat on turn."""
    for game, rng in games:
        actions = collections.deque(positions(game, rng, limit=rng.choice((0, 3, 8, 15, 30, 60))))[-1]
        seat = game.turn if rng.random() < 0.7 else rng.randrange(game.rules.players)
        twin = rearranged(game, actions, seat, rng)
        if not np.array_equal(truth(game), truth(twin)):
            yield game, twin, seat, actions


def preset_games(preset, count):
    return ((Game(preset, seed=seed), random.Random(seed)) for seed in range(count))


def all_that_is_given(game, seat):
    view = game.view(seat)
    arrays = [view.redacted, view.action_mask(), view.belief(), view.sample_deals(2, seed=0)]
    for level in LEVELS:
        arrays += [view.observation(level), *game.observe(seat, Encoding(level, 64, recall=True))]
    return [str(view), view.history, view.legal_moves(), *(array.tobytes() for array in arrays)]


def assert_same_move(name, game, twin):
    first, second = (make_agent(name, game.rules, seed=5).action(one.view(one.turn)) for one in (game, twin))
    assert first == second, (name, game.rules)


def test_a_view_and_the_baselines_depend_on_no_unseen_card():
    pairs = with_other_draws = 0
    for game, twin, seat, _ in twins(mixes(250, "leaks")):
        assert all_that_is_given(game, seat) == all_that_is_given(twin, seat), game.rules
        if seat == game.turn and not game.over:
            for name in BASELINES:
                assert_same_move(name, game, twin)
        drawn = slice(len(game.rules.deck.cards) - game.rules.stock_size, len(game.rules.deck.cards) - game.stock_size)
        pairs += 1
        with_other_draws += game.decks[-1][drawn] != twin.decks[-1][drawn]
    assert pairs > 120
    assert with_other_draws > 30


def moves_compared(name, games):
    on_turn = [(game, twin) for game, twin, seat, _ in twins(games) if seat == game.turn and not game.over]
    for game, twin in on_turn:
        assert_same_move(name, game, twin)
    return len(on_turn)


@pytest.mark.parametrize("name", ["search,samples=8", "planner"])
def test_the_strong_bots_depend_on_no_unseen_card(name):
    assert moves_compared(name, mixes(50, name)) > 12


@pytest.mark.parametrize("version", [1, 5])
def test_a_checkpoint_depends_on_no_unseen_card(version):
    pytest.importorskip("torch")
    path = Path(__file__).parent.parent / "data" / f"checkpoint-v{version}.safetensors"
    assert moves_compared(path, preset_games("authors", 15)) > 5


@pytest.mark.parametrize("preset", PRESETS)
def test_the_environments_depend_on_no_unseen_card(preset):
    compared = 0
    for game, twin, seat, actions in twins(preset_games(preset, 4)):
        given = []
        for deck in (game.decks[0], twin.decks[0]):
            aec = authors_env.env(game=preset, reward="books", render_mode="ansi")
            aec.reset(seed=0, options={"deck": deck})
            for action in actions:
                aec.step(action)
            agent = f"player_{seat}"
            text = aec.render() if seat == game.turn else None
            given.append((aec.observe(agent), aec.infos[agent], aec.rewards[agent], text))
        np.testing.assert_equal(*given)
        compared += 1
    assert compared


def test_a_batch_depends_on_no_unseen_card():
    pairs = 0
    for game, twin, seat, actions in twins(mixes(80, "batch leaks")):
        if seat == game.turn and not game.over and not game.hand_number:
            results = []
            for deck in (game.decks[0], twin.decks[0]):
                batch = BatchEnv(game.rules, seed=0, reward="books")
                step = batch.reset(options={"deck": deck})
                for action in actions:
                    step = batch.step([action])
                results.append([array.tobytes() for array in step])
            assert results[0] == results[1], game.rules
            pairs += 1
    assert pairs > 20


def test_another_seats_open_claim_shows_nothing():
    steps = 0
    for seed in range(3):
        game, rng = Game(Rules.preset("literature", players=6 + seed % 2 * 2), seed=seed), random.Random(seed)
        while not game.over:
            before, mover = game.copy(), game.turn
            game.play_action(lively_action(game, rng))
            if game.view(mover).open_claim:
                seat = (mover + rng.randrange(1, game.rules.players)) % game.rules.players
                assert all_that_is_given(game, seat) == all_that_is_given(before, seat)
                steps += 1
    assert steps > 30


def test_a_view_shares_no_memory_with_the_game_and_stays_as_it_was():
    game = Game("go-fish", seed=1)
    view = game.view(1)
    before = str(view), view.history, view.observation().tobytes()
    collections.deque(positions(game, random.Random(1), limit=20))
    assert (str(view), view.history, view.observation().tobytes()) == before
    assert view.redacted.base is None
    secret = view.redacted["secret"][0]
    assert not secret["deck"].any()
    assert secret["deal_key"] == 0
    assert np.flatnonzero(secret["hands"]).tolist() == [1]


def test_a_view_of_a_copy_carries_no_stale_memory():
    game = Game("authors", seed=1)
    np.full(game.view(0).redacted.nbytes, 255, np.uint8)  # freed at once, for the copy to reuse
    assert game.copy().view(0).redacted.tobytes() == game.view(0).redacted.tobytes()
