"""The exact probability of each of a baseline's moves."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from authors_env.bots.asking import TIE_NOISE
from authors_env.bots.baselines import FORGETFUL, choose
from authors_env.engine.legal import look
from authors_env.engine.records import OWN, spec_of
from authors_env.jit.compile import Array, entry
from authors_env.jit.memory import local
from authors_env.rules import Rules

Floats = NDArray[np.float64]


@entry
def score_rows(specs: Array, games: Array, rows: Array, driver: int, coin: int, scores: Array) -> None:
    """Write into each row of `scores` those that the baseline `driver` gives its moves in that one of `rows`."""
    own = local(OWN)
    for index in range(len(rows)):
        game = games[rows[index]]
        look(game.secret, game.public, game.public.turn, own)
        choose(specs[0], game.public, game.facts, own, driver, coin, scores[index])


@cache
def _quadrature() -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(32)
    return (nodes + 1) / 2, weights / 2


def win_chances(gaps: Floats) -> Floats:
    """The chance that each of several uniform draws from [0, 1) is the highest, once its gap, below 1, is taken off."""
    # A draw wins with the value x if every other one is below that, which has the chance min(x + its gap, 1).
    # Between the values at which a draw's range ends, that product is a polynomial in x.
    ends = np.unique(np.append(1 - gaps, 0))
    lengths, (nodes, weights) = np.diff(ends), _quadrature()
    values = ends[:-1, None] + lengths[:, None] * nodes
    below = np.minimum(values.reshape(-1, 1) + gaps, 1)
    densities = (below < 1) * below.prod(axis=1, keepdims=True) / below
    return np.asarray(np.outer(lengths, weights).ravel() @ densities)


def _probabilities(scores: Floats) -> Floats:
    gaps = (scores.max(axis=1, keepdims=True) - scores) / TIE_NOISE
    can_win = gaps < 1
    probabilities: Floats = can_win / can_win.sum(axis=1, keepdims=True)
    # Equal asks can differ by a rounding, which is not small beside the noise.
    for row in np.flatnonzero((can_win & (gaps > 0)).any(axis=1)):
        probabilities[row, can_win[row]] = win_chances(gaps[row, can_win[row]])
    return probabilities


def baseline_probabilities(rules: Rules, games: Array, rows: NDArray[np.int64], driver: int) -> Floats:
    """[row, action]: how likely the baseline `driver` is to make each move, for the seats on turn in `games[rows]`."""
    by_coin = []
    for coin in (0, 1) if driver == FORGETFUL else (0,):
        scores = np.full((len(rows), rules.num_actions), -np.inf)
        score_rows(spec_of(rules), games, rows, driver, coin, scores)
        by_coin.append(_probabilities(scores))
    return np.asarray(np.mean(by_coin, axis=0))
