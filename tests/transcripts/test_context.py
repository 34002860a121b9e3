import copy
import pickle

import gymnasium
import numpy as np
import pytest

from authors_env import Game, evaluate, make_agent


def nth_legal(mask, moves_made):
    legal = np.flatnonzero(mask)
    return int(legal[moves_made**2 % len(legal)])


class Remembering:
    """A function whose play depends on how many decisions it has made for that seat and game."""

    def __init__(self):
        self.made, self.finished, self.most_kept = {}, set(), 0

    def __call__(self, observations, masks, context):
        self.finished.update(context.finished.tolist())
        self.made = {key: count for key, count in self.made.items() if key[0] not in self.finished}
        actions = []
        for mask, game, seat, first in zip(masks, context.game, context.seat, context.first, strict=True):
            assert game not in self.finished
            assert first == ((game, seat) not in self.made)
            self.made[game, seat] = self.made.get((game, seat), 0) + 1
            actions.append(nth_legal(mask, self.made[game, seat]))
        self.most_kept = max(self.most_kept, len(self.made))
        return actions


class RememberingClass:
    made = 0

    def act(self, view):
        self.made += 1
        return view.describe(nth_legal(view.action_mask(), self.made))


SMALL = {"ranks": 5, "max_asks": 60}


def test_a_function_with_context_plays_as_a_class_does_in_the_arena():
    function = Remembering()
    by_function, by_class = (
        evaluate(agent, "counter", games=64, seed=1, **SMALL)[0] for agent in (function, RememberingClass)
    )
    assert (by_function.win_share, by_function.books) == (by_class.win_share, by_class.books)
    assert function.finished


def test_one_function_in_two_parts_is_told_the_same_games():
    function = Remembering()
    evaluate(function, function, games=16, seed=1, **SMALL)
    assert len(function.finished | {game for game, _ in function.made}) == 16


def test_opponents_with_context_keep_no_more_memories_than_there_are_seats():
    function, seen = Remembering(), []
    for opponents in (function, RememberingClass):
        envs = gymnasium.make_vec("authors_env:Authors-v0", num_envs=4, opponents=opponents, **SMALL)
        _, info = envs.reset(seed=0)
        for _ in range(80):
            observations, *_, info = envs.step(info["action_mask"].argmax(axis=1))
        seen.append(observations)
    assert (seen[0] == seen[1]).all()
    assert len(function.finished) > 8
    assert function.most_kept <= 4 * 3


def play_on(game, agent, moves):
    for _ in range(moves):
        game.play(agent.act(game.view(game.turn)))
    return game.moves


def test_lone_views_of_interleaved_games_are_told_apart_and_let_go():
    function = Remembering()
    agent, games = make_agent(function), [Game(seed=1), Game(seed=2)]
    for _ in range(20):
        play_on(games[0], agent, 1)
        play_on(games[1], agent, 1)
    assert games[0].moves == play_on(Game(seed=1), make_agent(RememberingClass), 20)
    games.pop()
    play_on(Game(seed=3), agent, 1)
    assert len(function.finished) == 1


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda pair: pickle.loads(pickle.dumps(pair))])
def test_context_survives_a_copy_in_mid_game(clone):
    game, agent = Game(seed=1), make_agent(Remembering())
    play_on(Game(seed=2), agent, 1)
    play_on(game, agent, 10)
    assert play_on(*clone([game, agent]), 10) == play_on(game, agent, 10)


@pytest.mark.parametrize(
    "function",
    [
        lambda observations, masks, context, /: masks.argmax(axis=1)[context.first],
        lambda observations, masks, scale=1, *, context: masks.argmax(axis=1)[context.first],
        lambda context, masks: masks.argmax(axis=1)[: len(context)],
    ],
)
def test_context_is_passed_as_the_signature_takes_it(function):
    view = Game(seed=0).view(0)
    assert make_agent(function).act(view) == view.legal_moves()[0]
