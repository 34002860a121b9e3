"""Ratings from a round robin.

An agent of strength `a`, alone among `n` sides of strength `b`, is expected to win `a / (a + n b)`.
For two sides that is the Bradley–Terry model behind Elo ratings.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from authors_env.arena.scoreboard import Scoreboard
from authors_env.arena.statistics import Interval, critical_t

Floats = NDArray[np.float64]
ELO = 400 / math.log(10)
_PRIOR_GAMES = 1.0  # at parity, added to each match: otherwise an agent that never wins has no finite rating
_MAX_STEPS = 200


class Fit(NamedTuple):
    """The ratings and their covariance, from so many `games` in each match."""

    ratings: Floats
    covariance: Floats
    games: int

    def gap(self, weights: Floats, compared: int = 1) -> tuple[float, Interval]:
        """A sum of ratings whose `weights` add up to zero, and its interval as one of `compared`."""
        gap, variance = float(weights @ self.ratings), float(weights @ self.covariance @ weights)
        margin = critical_t(self.games - 1, compared) * math.sqrt(max(variance, 0.0))
        return gap, (gap - margin, gap + margin)


def fit_ratings(board: Scoreboard, pairings: Sequence[tuple[int, int]]) -> Fit:
    """Maximum likelihood by Newton's method. `pairings` numbers the agent and the opponent of each match.

    The covariance is the sandwich estimate, which stays right where the model fits badly.
    """
    parity = 1 / board.schedule.rules.sides
    agents, opponents = np.transpose(pairings)
    identity = np.eye(opponents.max() + 1)
    design = identity[agents] - identity[opponents]
    shares, deviations = np.transpose([board.moments([match], [1]) for match in range(len(pairings))])
    wins, games = shares * board.games + _PRIOR_GAMES * parity, board.games + _PRIOR_GAMES
    strengths = np.zeros(len(identity))
    for _ in range(_MAX_STEPS):
        expected = special.expit(design @ strengths + special.logit(parity))
        # Only differences are determined; the added constant pins the mean at zero.
        inverse = np.linalg.inv(design.T * (games * expected * (1 - expected)) @ design + 1.0)
        step = inverse @ design.T @ (wins - games * expected)
        strengths += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    # The prior's own variance keeps the interval wide where every game went the same way.
    variances = deviations * board.games / (board.games - 1) + _PRIOR_GAMES * parity * (1 - parity)
    return Fit(ELO * strengths, ELO**2 * inverse @ (design.T * variances @ design) @ inverse, board.games)
