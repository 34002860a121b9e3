"""Each environment form behind the same few calls, so that one test can cover them all."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import authors_env
from authors_env.rules import PRESETS

every_preset = pytest.mark.parametrize("game", PRESETS)
every_level = pytest.mark.parametrize("level", ["history", "knowledge", "belief"])
every_copy = pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["deepcopy", "pickle"]
)
replacing = pytest.mark.filterwarnings("ignore:a masked action was replaced")
ROWS = 3


def env_id(game):
    return f"{PRESETS[game].env_name}-v0"


def pick(masks, rng):
    """A random legal action for one mask or for a batch; 0 where there is none."""
    return (np.asarray(masks) * (1 + rng.random(np.shape(masks)))).argmax(axis=-1)


def assert_same(first, second):
    assert data_equivalence(first, second, exact=True), (first, second)


def deck_with_a_dealt_book(rules):
    """A deck that gives seat 0 the first book, and nobody another."""
    book, others = list(rules.deck.book_cards(0)), list(rules.deck.cards[rules.deck.book_size :])
    places = range(0, len(book) * rules.players, rules.players)
    return [book.pop() if place in places else others.pop() for place in range(len(rules.deck.cards))]


class Form:
    """`reset` and `step` return all that the caller is given, and leave the next mask or masks in `mask`."""

    batched = False

    def random_steps(self, count, seed=0):
        rng = np.random.default_rng(seed)
        return [copy.deepcopy(self.step(pick(self.mask, rng))) for _ in range(count)]


class Aec(Form):
    def __init__(self, game, **keywords):
        self.env = authors_env.env(game, **keywords)

    def reset(self, seed=None, options=None):
        self.env.reset(seed=seed, options=options)
        return self._last()

    def step(self, action):
        self.env.step(action)
        given = self._last()
        return (given, self.reset()) if self.env.game.over else given

    def _last(self):
        last = self.env.last()
        self.mask = last[0]["action_mask"].copy()
        return last, self.env.rewards, self.env.infos, self.env.terminations


class Parallel(Form):
    def __init__(self, game, **keywords):
        self.env = authors_env.parallel_env(game, **keywords)

    def reset(self, seed=None, options=None):
        return self._noted(self.env.reset(seed=seed, options=options))

    def step(self, action):
        given = self.env.step({self.mover: action})
        return self._noted(given) if self.env.agents else (given, self.reset())

    def _noted(self, given):
        self.mover = given[-1]["player_0"]["active_agent"]
        self.mask = given[0][self.mover]["action_mask"].copy()
        return given


class OneSeat(Form):
    def __init__(self, game, **keywords):
        self.env = gymnasium.make(f"authors_env:{env_id(game)}", **keywords)

    def reset(self, seed=None, options=None):
        return self._noted(self.env.reset(seed=seed, options=options))

    def step(self, action):
        given = self.env.step(action)
        return (given, self.reset()) if given[2] or given[3] else self._noted(given)

    def _noted(self, given):
        self.mask = given[-1]["action_mask"].copy()
        return given


class Vector(OneSeat):
    batched = True

    def __init__(self, game, num_envs=ROWS, **keywords):
        self.env = gymnasium.make_vec(f"authors_env:{env_id(game)}", num_envs=num_envs, **keywords)

    def step(self, actions):
        return self._noted(self.env.step(actions))


class Sb3(Form):
    batched = True

    def __init__(self, game, num_envs=ROWS, **keywords):
        self.env = authors_env.sb3.make_vec_env(game, n_envs=num_envs, **keywords)

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.env.seed(seed)
        self.env.set_options(options)
        observations = self.env.reset()
        self.mask = self.env.action_masks()
        return observations, self.env.action_masks()

    def step(self, actions):
        given = self.env.step(actions)
        self.mask = self.env.action_masks()
        for info in given[-1]:
            info.get("episode", {}).pop("t", None)
        return given, self.env.action_masks()


class Batch(Form):
    batched = True

    def __init__(self, game, num_envs=ROWS, **keywords):
        self.env = authors_env.BatchEnv(game, num_envs, **keywords)

    def reset(self, seed=None, options=None):
        return self._noted(self.env.reset(seed, options))

    def step(self, actions):
        return self._noted(self.env.step(actions))

    def _noted(self, given):
        self.mask = given.action_mask.copy()
        return tuple(given)


def forms(*kinds):
    return pytest.mark.parametrize("form", kinds, ids=[kind.__name__ for kind in kinds])


single_forms = forms(Aec, Parallel, OneSeat)
batched_forms = forms(Vector, Sb3, Batch)
one_seat_forms = forms(OneSeat, Vector, Sb3)
every_form = forms(Aec, Parallel, OneSeat, Vector, Sb3, Batch)


def started(form, game, seed=0, **keywords):
    made = form(game, **keywords)
    made.reset(seed)
    return made


def bare(made):
    return getattr(made.env, "unwrapped", made.env)


def states(made):
    return np.atleast_2d(bare(made).state())


def threaded_results():
    """It lives here so that a spawned process can run it without importing torch."""
    runs = [started(form, "authors", num_envs=256, threads=2, observation="history") for form in (Batch, Vector)]
    return [made.random_steps(3) for made in runs]
