"""What a strategist infers from how the others chose their asks, held to the true hands."""

import functools

import numpy as np
import pytest

from authors_env import Game, Rules, make_agent, set_threads
from authors_env.jit.threads import get_threads
from authors_env.legacy.inference import HOLDS, LENGTH, NEXT, RUN, SCORE, inferences
from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import Encoding

ENCODING = Encoding(history_length=160)


@functools.cache
def positions(opponent, players, games=40):
    """Seat 0's turns, as the arguments of `inferences`; the true holders; and the belief.

    The last two are [position, book, seat, card].
    """
    rules, seen, truths, beliefs = Rules(players=players), [], [], []
    agent = make_agent(opponent, rules, seed=0)
    for game in (Game(rules, seed=seed) for seed in range(games)):
        while not game.over:
            view = game.view(game.turn)
            if game.turn == 0:
                seen.append(view.observation(**vars(ENCODING)))
                truths.append([np.isin(rules.deck.cards, game.hand(seat)) for seat in range(players)])
                beliefs.append(view.belief()[:players])
            game.play_action(agent.action(view))
    truth, belief = (np.reshape(each, (-1, players, 13, 4)).swapaxes(1, 2) for each in (truths, beliefs))
    return (NetworkSpec(rules, ENCODING), np.array(seen)), truth[:, :, 1:], belief[:, :, 1:]


def holders(found, players=4):
    return found.described[:, :13, 1:players, HOLDS : HOLDS + 4]


@pytest.mark.parametrize("players", [3, 4])
def test_closers_hands_are_inferred_better_than_they_are_believed(players):
    source, truth, belief = positions("closer", players)
    found = inferences(*source)
    assert (found.trust == 1).mean() > 0.95
    for chosen in (found.exact, ~found.exact & (found.trust > 0)):
        assert chosen.sum() > 50
        inferred, believed = (np.square(each - truth)[chosen].sum() for each in (holders(found, players), belief))
        assert inferred < 0.97 * believed


def test_trying_whole_hands_rules_out_holders_and_hardly_ever_the_true_one():
    source, truth, belief = positions("closer", 4)
    found = inferences(*source)
    ruled_out = ((holders(found) == 0) & (belief > 0))[found.exact]
    assert ruled_out.sum() > 100
    assert truth[found.exact][ruled_out].mean() < 0.02


def test_the_chances_are_calibrated():
    source, truth, belief = positions("closer", 4)
    found = inferences(*source)
    uncertain = (belief > 0) & (belief < 1) & (found.trust > 0)[:, None, None, None]
    chances, held = holders(found)[uncertain], truth[uncertain]
    for low, high in ((0, 0.05), (0.05, 0.3), (0.3, 0.5), (0.5, 0.8), (0.8, 1.01)):
        within = (low <= chances) & (chances < high)
        assert held[within].mean() == pytest.approx(chances[within].mean(), abs=0.05)


@pytest.mark.parametrize("players", [3, 4])
def test_the_chances_add_up_and_keep_to_what_is_certain(players):
    source, truth, belief = positions("closer", players)
    found = inferences(*source)
    read = found.trust > 0
    chances, rows, certain = holders(found, players)[read], found.described[read, :13, 1:players], belief[read] % 1 == 0
    np.testing.assert_allclose(chances[certain], truth[read][certain], atol=1e-5)
    np.testing.assert_allclose(chances.sum(2), truth[read].sum(2), atol=1e-5)
    np.testing.assert_allclose(rows[..., LENGTH:SCORE] @ np.arange(4), chances.sum(3), atol=1e-4)
    assert (rows[..., RUN : RUN + 4] <= chances + 1e-6).all()
    assert rows[..., NEXT].any()
    exact = found.exact
    np.testing.assert_allclose(holders(found, players)[exact].sum((1, 3)), truth[exact].sum((1, 3)), atol=1e-4)


@pytest.mark.parametrize("opponent", ["greedy", "counter"])
def test_players_who_choose_otherwise_lose_the_trust(opponent):
    found = inferences(*positions(opponent, 4, games=8)[0])
    assert (found.trust == 0).mean() > 0.5
    assert not found.described[found.trust == 0].any()


def test_nothing_is_inferred_where_the_deal_is_out_of_sight():
    game, agent, short = Game("authors", seed=0), make_agent("closer", "authors"), Encoding(history_length=8)
    trusts = []
    for _ in range(12):
        seen = game.view(0).observation(**vars(short))[None]
        trusts.append(inferences(NetworkSpec(game.rules, short), seen).trust[0])
        game.play_action(agent.action(game.view(game.turn)))
    assert trusts[:4] == [1] * 4
    assert trusts[8:] == [0] * 4


def test_a_position_is_read_alike_in_any_order_and_on_any_number_of_threads():
    source, before = positions("closer", 4)[0], get_threads()
    try:
        set_threads(1)
        forwards = inferences(*source)
        set_threads(4)
        backwards = inferences(source[0], source[1][::-1].copy())
    finally:
        set_threads(before)
    assert all(np.array_equal(one, other[::-1]) for one, other in zip(forwards, backwards, strict=True))


@pytest.mark.parametrize("share", [0.001, 0.01, 0.3])
def test_a_damaged_observation_gives_finite_numbers(share):
    (spec, observations), rng = positions("closer", 4)[0], np.random.default_rng(0)
    noise = rng.choice([-1e30, -3, -1, 0, 1, 2, 3, 7, 60, 1e30, np.nan], observations.shape)
    damaged = np.where(rng.random(noise.shape) < share, noise, observations).astype(np.float32)
    assert all(np.isfinite(each).all() for each in inferences(spec, damaged))
