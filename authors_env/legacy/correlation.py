"""What the chance of winning lacks when the books are taken as independent: one good turn often wins several."""

import torch
from torch import nn

from authors_env.legacy.layers import normalised, sum_by
from authors_env.legacy.stakes import SEATS

_WIDTH = 64


class Correlation(nn.Module):
    """Learns that lack from a strategist's layers of this `width`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.book_in = nn.Linear(width + 4 * SEATS + 2, _WIDTH)
        self.table_in = nn.Linear(width + _WIDTH + SEATS + 3, _WIDTH)
        self.mix, self.out = nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, 1)

    def forward(
        self, rows: torch.Tensor, books: torch.Tensor, table: torch.Tensor, seats: torch.Tensor,
        winners: torch.Tensor, stakes: torch.Tensor, totals: torch.Tensor, shares: torch.Tensor,
    ) -> torch.Tensor:  # fmt: skip
        """The correction to each row's win share. `winners` and `stakes` are by seat slot, as in a forecast."""
        spread, leads = (shares * (1 - shares)).clamp(min=0).sqrt()[:, None], (totals - totals[:, :1]) / 2
        edge, stakes = shares[:, None] * 4 - 2, stakes / (spread[rows] + 0.03) * 2
        known = [winners * 2, stakes, stakes * winners * 3, leads[rows].gather(1, seats), edge[rows], spread[rows] * 4]
        pooled = sum_by(rows, self.book_in(torch.cat([books * 0.5, *known], dim=1)).relu(), len(table)) * 0.25
        left = torch.bincount(rows, minlength=len(table))[:, None]
        known = [pooled, leads, edge, spread * 4, 4 / (left + 1)]
        hidden = self.table_in(torch.cat([normalised(table) * 0.5, *known], dim=1)).relu()
        correction: torch.Tensor = self.out(hidden + self.mix(hidden).relu()) * spread * (left > 1) * 0.2
        return correction[:, 0]
