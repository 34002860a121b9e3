"""`reset` from a `Game` or a deck, in every form and under any rules."""

import numpy as np
import pytest
from env_helpers import (
    ROWS,
    OneSeat,
    Sb3,
    Vector,
    assert_same,
    bare,
    batched_forms,
    every_form,
    forms,
    single_forms,
    started,
    states,
)
from mixes import lively_action, mixes

import authors_env
from authors_env import AuthorsError, BatchEnv, Game, Rules
from authors_env.envs.one_seat import OneSeatEnv

BOOKS_AND_WIN = {"reward": "books", "win_bonus": 1.0, "recall": True}


def unfinished_games(count, salt):
    """Under random rules: a game in progress, one that its mover cannot tell from it, and a random generator."""
    for game, rng in mixes(count, salt):
        for _ in range(rng.choice((0, 3, 10, 30))):
            if not game.over:
                game.play_action(lively_action(game, rng))
        if not game.over:
            yield game, game.view(game.turn).sample_games(1, seed=0)[0], rng


def seen_by_mover(game):
    return game.view(game.turn).observation(recall=True)


def test_the_aec_form_goes_on_from_a_copy_and_pays_only_what_follows():
    for real, sampled, rng in unfinished_games(40, "aec positions"):
        env = authors_env.env(real.rules, **BOOKS_AND_WIN)
        for given in (real, sampled):
            before, mirror, returns = given.state(), given.copy(), 0
            env.reset(options={"game": given})
            assert_same(env.last()[0]["observation"], seen_by_mover(real))
            for _ in range(20):
                action = lively_action(mirror, rng)
                mirror.play_action(action)
                env.step(action)
                returns += np.array(list(env.rewards.values()))
                if mirror.over:
                    break
            assert env.game.history == mirror.history
            assert returns == pytest.approx(np.subtract(mirror.earned(1, 1), given.earned(1, 1)))
            assert_same(given.state(), before)


def test_a_batch_goes_on_from_a_game_for_each_env_as_those_games_do():
    endings = 0
    for real, sampled, rng in unfinished_games(60, "batch positions"):
        given = [real, sampled]
        batch, returns = BatchEnv(real.rules, 2, seed=0, **BOOKS_AND_WIN), np.zeros((2, real.rules.players))
        step, mirrors = batch.reset(options={"games": given}), [game.copy() for game in given]
        assert_same(step.observation[0], step.observation[1])
        for _ in range(30):
            assert_same(step.observation, np.stack([seen_by_mover(game) for game in mirrors]))
            assert_same(batch.state(), np.stack([game.state() for game in mirrors]))
            actions = [lively_action(game, rng) for game in mirrors]
            step = batch.step(actions)
            returns += step.rewards
            for game, start, action, paid in zip(mirrors, given, actions, returns, strict=True):
                game.play_action(action)
                assert paid == pytest.approx(np.subtract(game.earned(1, 1), start.earned(1, 1)), abs=1e-4)
            assert step.terminated.tolist() == [game.over for game in mirrors]
            if step.terminated.any():
                endings += 1
                break
    assert endings > 10


def test_the_learner_takes_the_seat_on_turn_and_agents_play_the_game_on():
    for real, sampled, rng in unfinished_games(30, "one-seat positions"):
        env = OneSeatEnv(real.rules, **BOOKS_AND_WIN)
        for given in (real, sampled):
            observation, info = env.reset(seed=0, options={"game": given})
            assert info["seat"] == real.turn
            assert_same(observation, seen_by_mover(real))
            total = 0
            for _ in range(8):
                observation, reward, terminated, *_ = env.step(lively_action(env.game, rng))
                total += reward
                assert_same(observation, env.game.view(env.seat).observation(recall=True))
                if terminated:
                    break
            assert env.game.history[: len(real.history)] == real.history
            assert total == pytest.approx(env.game.earned(1, 1)[env.seat] - given.earned(1, 1)[env.seat], abs=1e-4)


def after_moves(count, seed=0):
    game = Game(seed=seed)
    for _ in range(count):
        game.play(game.legal_moves()[0])
    return game


@every_form
def test_every_form_starts_from_a_given_game_and_then_deals_its_own(form):
    made, game = form("authors"), after_moves(9)
    made.reset(0, {"game": game})
    assert all(np.array_equal(state, game.state()) for state in states(made))
    made.reset()
    assert not any(np.array_equal(state, game.state()) for state in states(made))


@batched_forms
def test_each_env_takes_its_own_game_or_deck(form):
    made, games = form("authors"), [after_moves(3 + row, seed=row) for row in range(ROWS)]
    made.reset(0, {"games": games})
    assert_same(states(made), np.stack([game.state() for game in games]))
    made = form("authors", **({"seat": 0} if form in (Vector, Sb3) else {}))
    made.reset(0, {"decks": [games[0].decks[0], None, games[2].decks[0]]})
    dealt = [np.array_equal(state, Game(seed=row).state()) for row, state in enumerate(states(made))]
    assert dealt == [True, False, True]


def test_among_opponents_the_caller_has_the_side_on_turn():
    games = [after_moves(count) for count in range(12)]
    step = BatchEnv("authors", 12, seed=0, opponents="closer").reset(options={"games": games})
    assert len(set(step.seat)) > 1
    assert_same(step.observation, np.stack([game.view(game.turn).observation() for game in games]))


@forms(OneSeat, Vector)
def test_agents_that_read_the_history_play_up_to_a_fixed_seat(form):
    game, histories = after_moves(9), []

    class Reader:
        def act(self, view):
            histories.append(view.history)
            return view.legal_moves()[0]

    made = form("authors", seat=(game.turn + 1) % 4, opponents=Reader)
    made.reset(0, {"game": game})
    assert histories[0] == game.history
    assert made.mask.any(axis=-1).all()


@every_form
def test_a_game_that_cannot_be_played_on_is_refused_and_changes_nothing(form):
    made = started(form, "authors", max_asks=1, **({"seat": 0} if form in (OneSeat, Vector, Sb3) else {}))
    over, before = Game(bare(made).rules, seed=0), states(made)
    over.play(over.legal_moves()[0])
    for options, message in [
        ({"game": over}, "is over"),
        ({"game": Game(seed=0)}, "has the rules"),
        ({"game": over.view(0)}, "must be a Game"),
        ({"game": over, "deck": over.decks[0]}, "give one"),
        ({"games": [over]}, "for each of the 3 envs" if form.batched else "for the batched forms"),
    ]:
        with pytest.raises(AuthorsError, match=message):
            made.reset(None, options)
    assert_same(states(made), before)


@single_forms
def test_decks_fixed_for_later_hands_are_dealt_or_refused(form):
    rules = Rules.preset("authors", ranks=3, players=3, target_books=9)
    decks = [Game(rules, seed=seed).decks[0] for seed in (1, 2)]
    made = form("authors", ranks=3, players=3, target_books=9)
    if form is OneSeat:
        with pytest.raises(AuthorsError, match="later hands"):
            made.reset(0, {"game": Game(rules, decks=decks)})
        return
    made.reset(0, {"game": Game(rules, decks=decks)})
    while len(made.env.game.decks) < 2:
        made.random_steps(1, seed=len(made.env.game.history))
    assert made.env.game.decks[:2] == decks
