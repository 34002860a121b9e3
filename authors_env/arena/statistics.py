"""Confidence intervals over games and over training seeds.

An interval is at 95%. With `compared`, it is one of that many which must all hold together at 95% (Bonferroni).
"""

import math
import statistics
from collections.abc import Sequence

from scipy import special

Interval = tuple[float, float]
TAIL = 0.025
# Games that all agree do not prove that none would differ. The spread is never taken to be less than this many
# games at the extremes would give, which makes an interval about as wide as the rule of three asks.
_UNSEEN_GAMES = 3.0
_FEW = 15


def critical_t(degrees: float, compared: int = 1) -> float:
    """How many standard errors an interval reaches to each side, with these degrees of freedom."""
    return float(special.stdtrit(degrees, 1 - TAIL / compared))


def share_interval(mean: float, squared_deviations: float, games: int, compared: int = 1) -> Interval:
    """The interval for the `mean` of win shares, given the sum of their `squared_deviations` over the `games`.

    It is a binomial interval at the effective sample size: the number of independent trials that would give the
    variance seen. That is never fewer than the games, since a share lies in [0, 1]. The interval is Jeffreys', or
    Clopper–Pearson's where wins or losses are few, since there Jeffreys' can cover too seldom.
    """
    trials, tail = float(games), TAIL / compared
    if 0 < mean < 1 and games > 1:
        spread = max(squared_deviations / (mean * (1 - mean)), _UNSEEN_GAMES)
        small_sample = (special.ndtri(1 - tail) / critical_t(games - 1, compared)) ** 2
        trials = max(trials, games * (games - 1) / spread * small_sample)
    wins, losses = mean * trials, (1 - mean) * trials
    less, more = (0.0, 1.0) if min(wins, losses) < _FEW else (0.5, 0.5)
    low = special.betaincinv(wins + less, losses + more, tail) if wins else 0.0
    high = special.betaincinv(wins + more, losses + less, 1 - tail) if losses else 1.0
    return float(low), float(high)


def difference_interval(
    mean: float, squared_deviations: float, games: int, compared: int = 1, squared_weights: float = 2.0
) -> Interval:
    """The t interval for the `mean` of differences in win share, one for each of the `games`.

    `squared_weights` is the sum of the squared weights of the matches: 2 for one match less another.
    """
    spread = max(squared_deviations, _UNSEEN_GAMES * squared_weights / 2)
    margin = critical_t(games - 1, compared) * math.sqrt(spread / (games * (games - 1)))
    return max(mean - margin, -1.0), min(mean + margin, 1.0)


def seeds_margin(*groups: Sequence[float], compared: int = 1) -> float:
    """Half the width of Student's interval for the mean of one group of seeds, or of Welch's for a difference of two.

    A group of one adds nothing. A bootstrap would cover far too seldom with three or five seeds.
    """
    varied = [shares for shares in groups if len(set(shares)) > 1]
    if not varied:
        return 0.0
    errors = [statistics.variance(shares) / len(shares) for shares in varied]
    degrees = sum(errors) ** 2 / sum(error**2 / (len(shares) - 1) for error, shares in zip(errors, varied, strict=True))
    return critical_t(degrees, compared) * math.sqrt(sum(errors))


def widened(mean: float, interval: Interval, margin: float, lowest: float = 0.0) -> Interval:
    """An `interval` over games, with the `margin` over seeds added in quadrature to each side of the `mean`.

    The spread between seeds cannot show the chance in the deals that they share, so both are needed.
    """
    if not margin:
        return interval
    low, high = interval
    return max(mean - math.hypot(mean - low, margin), lowest), min(mean + math.hypot(high - mean, margin), 1.0)
