"""How a strategist's forecast learns: by temporal differences, book by book."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from authors_env.legacy.features import TRUTH_FEATURES
from authors_env.legacy.layers import initialise, linear, sum_by
from authors_env.legacy.network import Output
from authors_env.legacy.stakes import SEATS
from authors_env.legacy.strategist import CELLS, Forecast, Standing
from authors_env.legacy.tokens import Tokens
from authors_training.legacy.afterstates import IN_PLAY, Games

_HOLDERS, _LUCK, _CORRECTIONS = 0.4, 0.5, 20.0  # weights in the loss
# The win share looks further than the books do. Its correction has little noise; and the gains that judge the
# ratings should come from the games, not from the forecast that taught them.
_SHARE_SMOOTHING = 0.8


class Outlook(NamedTuple):
    """A forecast laid out by game, so that those of two steps can be compared."""

    live: torch.Tensor  # [game, book]
    winners: torch.Tensor  # [game, book, seat]
    stakes: torch.Tensor
    shares: torch.Tensor
    corrections: torch.Tensor

    @classmethod
    def of(cls, games: Games, forecast: Forecast) -> "Outlook":
        live = torch.from_numpy(games.owners == IN_PLAY).to(forecast.shares.device)
        stakes = torch.zeros_like(forecast.stakes).scatter_(1, forecast.seats, forecast.stakes)
        blank = stakes.new_zeros((*live.shape, SEATS))
        winners, stakes = (blank.index_put((live,), each) for each in (forecast.by_seat, stakes))
        return cls(live, winners, stakes, forecast.shares, forecast.corrections)


class Sequel(NamedTuple):
    """How the games stand after a step."""

    owners: torch.Tensor
    ended: torch.Tensor
    results: torch.Tensor

    @classmethod
    def of(cls, games: Games, device: torch.device) -> "Sequel":
        results = games.tables.win_shares[games.tables.all_rows, games.seats].astype(np.float32)
        return cls(*(torch.from_numpy(each).to(device) for each in (games.owners, games.tables.over, results)))


class Targets(NamedTuple):
    winners: torch.Tensor  # [book in play, seat]
    corrections: torch.Tensor
    gains: torch.Tensor  # in win share, over the forecast


class Step(NamedTuple):
    """One step of some games."""

    tokens: Tokens
    output: Output
    standing: Standing
    outlook: Outlook
    sequel: Sequel
    fortune: torch.Tensor  # whether the ask that was made hit, less its chance


def look_back(steps: Sequence[Step], last: Outlook, smoothing: float) -> list[Targets]:
    """The targets of consecutive steps, of which the last led to the outlook `last`."""
    targets, later = [], last
    winners, shares, unexplained = last.winners, last.shares, torch.zeros_like(last.shares)
    for step in reversed(steps):
        now, (owners, ended, results) = step.outlook, step.sequel
        laid, unlaid = nn.functional.one_hot(owners.clamp(min=0), SEATS).float(), owners[..., None] == IN_PLAY
        winners, next_winners = (
            torch.where(unlaid, torch.where(ended[:, None, None], now.winners, each), laid)
            for each in (winners, later.winners)
        )
        shares, next_shares = (torch.where(ended, results, each) for each in (shares, later.shares))
        # What single books explain of the change has a mean of zero and most of the noise, so it is left out.
        explained = (now.stakes * (next_winners - now.winners)).sum((1, 2))
        unexplained = next_shares - now.shares - explained + _SHARE_SMOOTHING * unexplained * ~ended
        targets.append(Targets(winners[now.live], now.corrections + unexplained, shares - now.shares))
        winners, shares = torch.lerp(now.winners, winners, smoothing), torch.lerp(now.shares, shares, _SHARE_SMOOTHING)
        later = now
    return targets[::-1]


class Luck(nn.Module):
    """How much of a book's outcome is due to where its cards lay, and to the answer to the ask.

    It is linear in the surprises, so taking it out of a target adds no bias as far as the holders are forecast well.
    """

    def __init__(self, width: int, seed: int) -> None:
        super().__init__()
        self.effects = linear(width, (CELLS + 1) * SEATS)
        initialise(self, torch.Generator().manual_seed(seed))
        self.effects.weight.data *= 0.01

    def forward(self, step: Step, forecast: Forecast) -> torch.Tensor:
        lie = step.tokens.truths[:, TRUTH_FEATURES:] - forecast.holders.detach().exp().view(-1, CELLS)
        surprises = torch.cat([lie, step.fortune[step.tokens.book_rows, None]], dim=1)
        effects: torch.Tensor = self.effects(forecast.books).view(-1, CELLS + 1, SEATS)
        luck = (effects * surprises[..., None]).sum(1) * 0.3
        # A seat that cannot get the book has no luck in it.
        chances = forecast.winners.detach().exp()
        scale = (chances * (1 - chances)).clamp(min=0).sqrt() * 2
        return (luck - (luck * scale).sum(1, keepdim=True) / (scale.sum(1, keepdim=True) + 1e-6)) * scale


def forecast_loss(
    step: Step, targets: Targets, forecast: Forecast, luck: Luck | None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The loss, and the squared error in the seat's own books; both summed over the games."""
    tokens, chances, winners = step.tokens, forecast.winners.exp(), targets.winners.gather(1, forecast.seats)
    loss = _CORRECTIONS * (forecast.corrections - targets.corrections).square().sum()
    loss = loss - _HOLDERS * tokens.truths[:, TRUTH_FEATURES:].flatten() @ forecast.holders
    if luck:
        winners = winners - luck(step, forecast)
        loss, winners = loss + _LUCK * (winners - chances.detach()).square().sum(), winners.detach()
    own_error = sum_by(tokens.book_rows, chances[:, 0] - winners[:, 0], len(tokens.tables)).square().sum()
    return loss + own_error - (winners * forecast.winners).sum(), own_error
