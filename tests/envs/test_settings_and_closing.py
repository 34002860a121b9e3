"""A setting takes effect or is refused, a closed environment refuses to step, and copies deal as they should."""

import shlex
import sys

import gymnasium
import numpy as np
import psutil
import pytest
from env_helpers import (
    ROWS,
    Aec,
    OneSeat,
    Parallel,
    Sb3,
    Vector,
    assert_same,
    bare,
    batched_forms,
    every_copy,
    every_form,
    forms,
    one_seat_forms,
    single_forms,
    started,
    states,
)

from authors_env import AuthorsError
from authors_env.envs.one_seat import OneSeatEnv


def deals_of_copies(made, clone):
    copies = [clone(made) for _ in range(8)]
    for copy in copies:
        copy.reset()
    return {states(copy).tobytes() for copy in copies}


@every_form
@every_copy
def test_copies_of_an_unseeded_env_deal_apart_and_those_of_a_seeded_one_alike(form, clone):
    assert len(deals_of_copies(form("authors"), clone)) == 8
    # Some libraries reset an env as they wrap it.
    assert len(deals_of_copies(started(form, "authors", seed=None), clone)) == 8
    assert len(deals_of_copies(started(form, "authors", seed=3), clone)) == 1


@every_form
@every_copy
def test_copies_of_an_unseeded_game_in_progress_agree(form, clone):
    first = started(form, "authors", seed=None, max_asks=30)
    second = clone(first)
    assert_same(first.random_steps(40), second.random_steps(40))


@every_form
def test_a_step_after_close_is_refused_until_the_next_reset(form):
    made = started(form, "authors")
    for _ in range(2):
        before = states(made)
        made.env.close()
        made.env.close()
        with pytest.raises(AuthorsError, match="closed"):
            made.random_steps(1)
        assert_same(states(made), before)
        made.reset(0)
        assert_same(made.random_steps(2), started(form, "authors").random_steps(2))


@every_form
@pytest.mark.parametrize("name", ["reward", "max_asks", "rules", "observation", "on_illegal", "num_envs", "threads"])
def test_a_setting_that_cannot_change_is_refused(form, name):
    with pytest.raises(AuthorsError, match=f"{name} cannot be set"):
        setattr(bare(form("authors")), name, 7)


def test_a_subclass_keeps_its_own_use_of_a_name():
    class Shaped(OneSeatEnv):
        def __init__(self):
            super().__init__()
            self.reward = 0.5

    assert Shaped().reward == 0.5


def vector_envs():
    yield Sb3("literature").env
    for mode in ("vector_entry_point", "sync"):
        yield gymnasium.make_vec("Literature-v0", ROWS, mode)


def test_set_attr_seats_the_players_and_refuses_the_rest():
    for envs in vector_envs():
        for name, value in (("opponents", "random"), ("partner", "greedy"), ("seat", 2)):
            envs.set_attr(name, value)
        envs.reset()
        assert list(envs.get_attr("players")) == [["greedy", "random", None, "random", "greedy", "random"]] * ROWS
        assert list(envs.get_attr("opponents")) == ["random"] * ROWS
        for name, value in (("reward", "books"), ("max_asks", 5), ("opponents", "closr"), ("seat", 6)):
            with pytest.raises(AuthorsError):
                envs.set_attr(name, value)
        envs.set_attr("lives", 3)
        assert list(envs.get_attr("lives")) == [3] * ROWS


@forms(Vector, Sb3)
def test_set_attr_names_a_misspelt_setting(form):
    with pytest.raises(AuthorsError, match="did you mean 'opponents'"):
        form("authors").env.set_attr("opponent", "random")


def test_the_native_vector_env_answers_calls_as_a_sync_one_does():
    keywords = {"opponents": ["random", "greedy"], "render_mode": "ansi"}
    native, synced = (gymnasium.make_vec("Authors-v0", ROWS, mode, **keywords) for mode in (None, "sync"))
    for envs in (native, synced):
        envs.call("set_opponents", ["counter", "closer"])
        envs.reset(seed=[1, 2, 3])
        with pytest.raises(AttributeError):
            envs.get_attr("lives")
    for name in ("action_masks", "state", "render"):
        assert_same(native.call(name), synced.call(name))
    for name in ("seat", "players", "rules", "render_mode", "observation_space", "action_space"):
        assert native.get_attr(name) == synced.get_attr(name)
    native.set_attr("seat", [1] * ROWS)
    assert native.reset()[1]["seat"].tolist() == [1] * ROWS
    with pytest.raises(AuthorsError, match="one for all"):
        native.set_attr("opponents", ["random", "greedy", "closer"])


@forms(OneSeat, Vector)
def test_an_assigned_generator_fixes_the_games(form):
    def games(seed):
        made = started(form, "authors", seed=0)
        made.env.np_random = np.random.default_rng(seed)
        return [(made.reset(), states(made).tobytes())[1] for _ in range(2)]

    assert games(1) == games(1)
    assert len({*games(1), *games(2)}) == 4


@forms(Aec, Parallel, Sb3)
def test_a_form_without_a_generator_refuses_one(form):
    with pytest.raises(AuthorsError, match="give a seed"):
        form("authors").env.np_random = np.random.default_rng(0)


@single_forms
def test_a_single_game_can_begin_to_render(form):
    env = bare(started(form, "authors"))
    env.render_mode = "ansi"
    assert "hand: " in env.render()


@batched_forms
def test_a_batch_cannot_begin_to_render(form):
    with pytest.raises(AuthorsError, match="render_mode cannot be set"):
        form("authors").env.render_mode = "ansi"


@forms(Aec, Parallel)
def test_assigned_max_cycles_cut_the_next_game_off(form):
    made = started(form, "authors")
    made.env.max_cycles = 2
    made.reset(0)
    game = made.env.game
    made.random_steps(8)
    assert game.truncated


@one_seat_forms
def test_assigned_opponents_play(form):
    made = form("authors")
    bare(made).opponents = "random"
    assert_same(made.reset(0), form("authors", opponents="random").reset(0))


PROGRAM = """
import json, os, sys
with open(sys.argv[1], "a") as started:
    print(os.getpid(), file=started)
for line in sys.stdin:
    print(json.dumps({"move": json.loads(line)["legal_moves"][0]}), flush=True)
"""


@one_seat_forms
def test_a_program_is_started_once_and_ends_with_its_env_or_its_last_game(form, tmp_path):
    log = tmp_path / "started"
    program = "program:" + shlex.join([sys.executable, "-c", PROGRAM, str(log)])

    def running():
        return [psutil.pid_exists(int(pid)) for pid in log.read_text().split()]

    made = started(form, "authors", opponents=program, seat=3)
    made.reset(1)
    assert running() == [True]
    made.env.close()
    assert running() == [False]
    made.reset(0)
    bare(made).set_opponents("random")
    made.random_steps(2)
    assert running() == [False, True]
    made.reset(0)
    assert running() == [False, False]
