"""Confidence intervals over deals and over training seeds. Games of one deal share their cards: it is the unit."""

import math
import statistics
from collections.abc import Iterable, Sequence

from scipy import special

Interval = tuple[float, float]
TAIL = 0.025
_Z = float(special.ndtri(1 - TAIL))
# Deals that all agree do not prove that none would differ. The spread is never taken to be less than this many
# deals at the extremes would give, which makes an interval about as wide as the rule of three asks.
_UNSEEN_DEALS = 3.0
_FEW = 15
SEEDS_METHOD = "95% Student's t interval over training seeds"


def critical_t(samples: int) -> float:
    return float(special.stdtrit(samples - 1, 1 - TAIL)) if samples > 1 else math.inf


def share_interval(mean: float, squared_deviations: float, deals: int) -> Interval:
    """The 95% interval for the mean of shares between 0 and 1, one for each deal.

    It is a binomial interval at the effective sample size: the number of independent trials that would give the
    variance seen. That is never fewer than the deals, since a share lies in [0, 1]. The interval is Jeffreys', or
    Clopper–Pearson's where wins or losses are few, since there Jeffreys' can cover too seldom.
    """
    trials = float(deals)
    if 0 < mean < 1 and deals > 1:
        spread = max(squared_deviations / (mean * (1 - mean)), _UNSEEN_DEALS)
        trials = max(trials, deals * (deals - 1) / spread * (_Z / critical_t(deals)) ** 2)
    wins, losses = mean * trials, (1 - mean) * trials
    less, more = (0.0, 1.0) if min(wins, losses) < _FEW else (0.5, 0.5)
    low = special.betaincinv(wins + less, losses + more, TAIL) if wins else 0.0
    high = special.betaincinv(wins + more, losses + less, 1 - TAIL) if losses else 1.0
    return float(low), float(high)


def difference_interval(
    mean: float, squared_deviations: float, deals: int, averaged: tuple[int, int] = (1, 1)
) -> Interval:
    """The 95% paired t interval for the mean of differences between two shares, each `averaged` over some matches."""
    if deals < 2:
        return -1.0, 1.0
    floor = _UNSEEN_DEALS * statistics.fmean(1 / matches for matches in averaged)
    margin = critical_t(deals) * math.sqrt(max(squared_deviations, floor) / (deals * (deals - 1)))
    return max(mean - margin, -1.0), min(mean + margin, 1.0)


def seeds_interval(values: Iterable[float], limits: Interval = (-math.inf, math.inf)) -> Interval | None:
    """The 95% Student's t interval for the mean of one figure from each training seed, cut to `limits`.

    One seed says nothing of the spread, and gets None. A bootstrap would cover far too seldom with three or five.
    """
    figures = [float(value) for value in values]
    if len(figures) < 2:
        return None
    mean = statistics.fmean(figures)
    margin = critical_t(len(figures)) * math.dist(figures, [mean] * len(figures))
    margin /= math.sqrt(len(figures) * (len(figures) - 1))
    return max(mean - margin, limits[0]), min(mean + margin, limits[1])


def seeds_and_deals_interval(shares: Sequence[float], over_deals: Interval) -> Interval:
    """The 95% interval for the mean of several seeds' win shares, all taken on the same deals.

    The spread between seeds cannot show the luck that they share, so on each side the margin over seeds and the
    margin over deals are added in quadrature.
    """
    if (over_seeds := seeds_interval(shares)) is None:
        return over_deals
    mean = statistics.fmean(shares)
    below, above = (math.hypot(one - mean, other - mean) for one, other in zip(over_seeds, over_deals, strict=True))
    return max(mean - below, 0.0), min(mean + above, 1.0)
