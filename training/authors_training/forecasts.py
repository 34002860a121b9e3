"""What a network with a `forecast` learns from, beside the reward. The true hands reach only these targets.

Each book has a return of its own, so that the luck of one book does not blur the value of another. And whether an ask
hits is mostly luck: its surprise, times the swing that the network expects of a hit, is taken out of every advantage.
The surprise has a mean of zero as far as the chance is right, and that chance learns from every legal ask.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from authors_env.networks.contract import Forecast
from authors_env.tables.tables import Rows, Tables

_HIT_WEIGHT = 0.4  # of each legal ask's cross-entropy, against the squared error of a book


def true_hits(tables: Tables, rows: Rows, seats: Rows) -> NDArray[np.bool_]:
    """[row, ask]: whether each ask of the seat on turn would hit."""
    rules = tables.rules
    others = (seats[:, None] + np.arange(1, rules.players)) % rules.players
    hands = np.ascontiguousarray(tables.games["secret"]["hands"][rows[:, None], others], "<i8")
    held = np.unpackbits(hands[..., None].view(np.uint8), 2, len(rules.deck.cards), "little").view(np.bool_)
    return np.asarray(held.reshape(len(rows), rules.num_asks, -1).any(2))


def by_book(rewards: NDArray[np.float32], bonus: NDArray[np.floating], gone: NDArray[np.bool_]) -> NDArray[np.float32]:
    """From [game, side] to [game, side, book + 1]: what is not `bonus` is shared among the books that have `gone`."""
    parts = np.zeros((*rewards.shape, gone.shape[1] + 1), np.float32)
    games, books = gone.nonzero()
    parts[games, :, books] = (rewards - bonus)[games] / np.bincount(games)[games, None]
    parts[..., -1] = np.where(gone.any(1, keepdims=True), bonus, rewards)
    return parts


def _ask(action: Tensor, hits: Tensor) -> Tensor:
    return action.clamp(max=hits.shape[1] - 1)


def surprise_and_luck(forecast: Forecast, action: Tensor, hits: Tensor) -> tuple[Tensor, Tensor]:
    """[n, 1]: whether the ask hit, less its chance, and 0 for other moves. [n, book + 1]: what that was worth."""
    ask = _ask(action, hits)[:, None]
    surprise = (hits.gather(1, ask).float() - forecast.hits.gather(1, ask).sigmoid()) * (ask == action[:, None])
    return surprise, surprise * forecast.swings(ask[:, 0])


def side_loss(
    forecast: Forecast, mask: Tensor, action: Tensor, hits: Tensor, surprise: Tensor, gain: Tensor, weights: Tensor
) -> Tensor:
    """[n]: the errors of the hits and of the swings. `gain` is the advantage with its luck left in."""
    misread = torch.nn.functional.binary_cross_entropy_with_logits(
        forecast.hits, hits.float(), mask[:, : hits.shape[1]].float(), reduction="none"
    )
    return _HIT_WEIGHT * misread.sum(1) + (surprise * forecast.swings(_ask(action, hits)) - gain).square() @ weights
