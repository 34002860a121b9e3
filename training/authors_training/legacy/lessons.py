"""How a strategist's ratings learn: to match its forecast one ask ahead.

Hit and miss are both weighed, so that no luck is in the target.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from authors_env.legacy.stakes import SEATS
from authors_env.legacy.strategist import Forecast, Ratings
from authors_env.legacy.tokens import Source, Tokens
from authors_training.legacy.afterstates import Games

_BATCH = 256
_ASKS_TRIED = 4  # of a shortlist
_CLOSE_CALL, _LEAST_INTEREST = 0.05, 0.05  # in books; and a floor, so that a wrong rating is found out
_BOOKS_MOVED, _SHARES, _SWINGS = 8.0, 300.0, 2.0  # weights in the loss
Forecaster = Callable[[Source], Forecast]


class Lesson(NamedTuple):
    """Some shortlists, cut to the asks that were tried, with what those led to."""

    lists: torch.Tensor
    books: torch.Tensor
    shares: torch.Tensor
    swings: torch.Tensor


def contenders(
    forecast: Forecast, ratings: Ratings, blend: torch.Tensor, share: float, generator: np.random.Generator
) -> torch.Tensor:
    """A few asks from about a `share` of the shortlists, then -1. Close calls with much at stake are drawn most."""
    rated = (ratings.opinions @ blend).masked_fill(~ratings.listed, -torch.inf)
    interest = (((rated - rated.amax(1, keepdim=True)) / _CLOSE_CALL).exp() + _LEAST_INTEREST) * ratings.listed
    urgency = forecast.worth[ratings.rows] * interest.topk(3).values[:, 1:].sum(1)
    drawn = urgency.new_tensor(generator.random(len(urgency), np.float32)) < share * urgency / urgency.mean()
    waits = interest.new_tensor(generator.standard_exponential(tuple(interest.shape), np.float32)) / interest
    return ratings.asks.masked_fill(~ratings.listed, -1).gather(1, waits.argsort(1))[drawn, :_ASKS_TRIED]


def look_ahead(games: Games, tokens: Tokens, forecast: Forecast, tried: torch.Tensor, forecaster: Forecaster) -> Lesson:
    flat = tried[tried >= 0]
    rows, asks, believed = tokens.action_rows[flat], tokens.action_numbers[flat], tokens.actions[flat, 1]

    def outcomes(possible: torch.Tensor, hit: bool) -> torch.Tensor:
        """[ask, the books expected for each seat and then the win share]; zero where that answer is impossible."""
        found = believed.new_zeros((len(rows), SEATS + 1))
        for part in possible.nonzero()[:, 0].split(_BATCH) if possible.any() else ():
            after = forecaster(games.after(rows[part].cpu().numpy(), asks[part].cpu().numpy(), np.full(len(part), hit)))
            found[part] = torch.cat([after.totals, after.shares[:, None]], dim=1)
        return found

    may_hit, may_miss, seats = believed > 0, believed < 1, forecast.seats[tokens.action_books[flat]]
    hits, misses = outcomes(may_hit, True), outcomes(may_miss, False)
    expected = torch.lerp(misses, hits, forecast.hit_chances(tokens, flat)[:, None])
    books = (expected[:, :SEATS] - forecast.totals[rows]).gather(1, seats)
    swings = torch.where(may_hit & may_miss, hits[:, -1] - misses[:, -1], torch.nan)
    columns = torch.cat([books, expected[:, -1:], swings[:, None]], dim=1)
    laid_out = columns.new_zeros((*tried.shape, SEATS + 2)).index_put_((tried >= 0,), columns)
    return Lesson(tried, laid_out[..., :SEATS], laid_out[..., SEATS], laid_out[..., SEATS + 1])


def _centred(values: torch.Tensor, listed: torch.Tensor) -> torch.Tensor:
    weights = listed.view(*listed.shape, *[1] * (values.ndim - 2)).float()
    return (values - (values * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True)) * weights


def lesson_loss(
    lesson: Lesson, tokens: Tokens, forecast: Forecast, ratings: Ratings
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The loss; the squared error in the win shares; and that of no ratings at all."""
    seats = forecast.seats[tokens.action_books[ratings.asks]]
    books = torch.zeros_like(lesson.books).scatter_add(2, seats, ratings.books - lesson.books)
    books_error, share_error, spread = (
        _centred(each, ratings.listed).square().sum() for each in (books, ratings.shares - lesson.shares, lesson.shares)
    )
    swing_error = ((ratings.swings - lesson.swings.nan_to_num()) * lesson.swings.isfinite()).square().sum()
    return _BOOKS_MOVED * books_error + _SHARES * share_error + _SWINGS * swing_error, share_error, spread
