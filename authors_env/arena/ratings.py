"""Ratings from a round robin.

An agent of strength `a`, alone among `n` sides of strength `b`, is expected to win `a / (a + n b)`.
For two sides that is the Bradley–Terry model behind Elo ratings.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from authors_env.arena.matches import WHOLE_WIN
from authors_env.arena.scoreboard import Scoreboard
from authors_env.arena.statistics import critical_t

Floats = NDArray[np.float64]
ELO = 400 / math.log(10)
_PRIOR_GAMES = 1.0  # at parity, added to each match: otherwise an agent that never wins has no finite rating
_MAX_STEPS = 200


class Fit(NamedTuple):
    ratings: Floats
    covariance: Floats
    critical: float

    def gap(self, weights: Floats) -> tuple[float, float]:
        """A weighted sum of ratings whose weights sum to zero, and the half-width of its 95% interval."""
        variance = max(float(weights @ self.covariance @ weights), 0.0)
        return float(weights @ self.ratings), self.critical * math.sqrt(variance)


def fit_ratings(board: Scoreboard) -> Fit:
    """Maximum likelihood by Newton's method. All matches share their deals, so the covariance is taken over deals."""
    schedule = board.schedule
    parity, identity = 1 / schedule.rules.sides, np.eye(len(schedule.agents))
    matches = np.array(schedule.matches)
    design = identity[matches[:, 0]] - identity[matches[:, 1]]
    used = board.group_deals > 0
    group_wins, group_games = board.group_shares[used] / WHOLE_WIN, board.group_deals[used] * schedule.seatings
    wins, games = group_wins.sum(axis=0) + _PRIOR_GAMES * parity, board.games + _PRIOR_GAMES
    strengths = np.zeros(len(identity))
    for _ in range(_MAX_STEPS):
        expected = special.expit(design @ strengths + special.logit(parity))
        # Only differences are determined; the added constant pins the mean at zero.
        inverse = np.linalg.inv(design.T * (games * expected * (1 - expected)) @ design + 1.0)
        step = inverse @ design.T @ (wins - games * expected)
        strengths += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    groups = len(group_games)
    scores = (group_wins - np.outer(group_games, group_wins.sum(axis=0) / board.games)) @ design
    # The prior's own variance keeps the interval wide where every deal went the same way.
    spread = scores.T @ scores * groups / max(groups - 1, 1) + _PRIOR_GAMES * parity * (1 - parity) * design.T @ design
    return Fit(ELO * strengths, ELO**2 * inverse @ spread @ inverse, critical_t(max(groups, 2)))
