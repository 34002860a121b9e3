"""Training beside given teammates."""

from collections import Counter

import pytest
from env_helpers import assert_same, one_seat_forms, started

from authors_env import AuthorsError
from authors_env.envs.one_seat import OneSeatEnv


def teams(env):
    """The names of the learner's teammates, and of its opponents."""
    own, other = env.players[env.seat % 2 :: 2], env.players[1 - env.seat % 2 :: 2]
    return [name for name in own if name], other


def test_partners_are_drawn_for_each_seat_of_the_learners_team_and_no_other():
    env, pairs = OneSeatEnv("literature", opponents="random", partner=["greedy", "counter"]), Counter()
    env.reset(seed=0)
    for _ in range(200):
        env.reset()
        teammates, opponents = teams(env)
        assert opponents == ["random"] * 3
        pairs[tuple(teammates)] += 1
    assert len(pairs) == 4
    assert all(30 < count < 70 for count in pairs.values())


@one_seat_forms
def test_the_partner_is_the_one_that_moves_for_the_team(form):
    seats = {"partner": set(), "opponent": set()}

    class Noting:
        def __init__(self, role):
            self.role = role

        def act(self, view):
            seats[self.role].add(view.seat)
            return view.legal_moves()[0]

    made = started(form, "literature", seat=1, opponents=Noting("opponent"), partner=Noting("partner"), max_asks=30)
    made.random_steps(60)
    assert seats == {"partner": {3, 5}, "opponent": {0, 2, 4}}


@one_seat_forms
def test_naming_the_opponents_as_partner_changes_no_game(form):
    pool = ["closer", "random"]
    plain, named = (started(form, "literature", opponents=pool, partner=partner) for partner in (None, pool))
    assert_same(plain.random_steps(30), named.random_steps(30))


def test_a_new_partner_sits_down_in_the_next_game_and_outlasts_new_opponents():
    env = OneSeatEnv("literature", opponents="random", partner="greedy")
    env.reset(seed=0)
    env.set_partner("counter")
    env.set_opponents("closer")
    assert teams(env) == (["greedy"] * 2, ["random"] * 3)
    env.reset()
    assert teams(env) == (["counter"] * 2, ["closer"] * 3)
    env.set_partner(None)
    env.reset()
    assert teams(env) == (["closer"] * 2, ["closer"] * 3)


@one_seat_forms
@pytest.mark.parametrize(
    ("game", "partner", "message"),
    [("authors", "closer", "needs a game with teams"), ("literature", [], "at least one"), ("literature", "x", "'x'")],
)
def test_a_partner_that_cannot_play_is_refused(form, game, partner, message):
    with pytest.raises(AuthorsError, match=message):
        form(game, partner=partner)
