"""The pieces that networks are built from."""

import math

import torch
from torch import nn

from authors_env.engine.records import MAX_SEATS
from authors_env.legacy.tokens import Tokens

_NOTE_WIDTH = 16


def sum_by(rows: torch.Tensor, values: torch.Tensor, count: int) -> torch.Tensor:
    """`count` sums: each of the `values` goes into the one that `rows` names."""
    return values.new_zeros((count, *values.shape[1:])).index_add_(0, rows, values)


def normalised(values: torch.Tensor) -> torch.Tensor:
    """Layer normalisation with no weights."""
    return nn.functional.layer_norm(values, values.shape[-1:])


def initialise(module: nn.Module) -> None:
    """Draw the first weights of all linear layers. Outputs start near zero."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            scale = 0.01 if layer.out_features == 1 else 1.0
            nn.init.normal_(layer.weight, std=scale / math.sqrt(layer.in_features))
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


class Block(nn.Module):
    """One residual step. Each book hears from the whole table, and what the other books say of each listed seat."""

    def __init__(self, width: int, seat_slots: int) -> None:
        super().__init__()
        self.widths = width, seat_slots * _NOTE_WIDTH
        self.book_in = nn.Linear(width, sum(self.widths))
        self.table_in = nn.Linear(width, width)
        self.table_to_book = nn.Linear(width, width, bias=False)
        self.seats_to_book = nn.Linear(self.widths[1], width, bias=False)
        self.book_out = nn.Linear(width, width, bias=False)

    def forward(self, tokens: Tokens, books: torch.Tensor, table: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The next hidden layers of the `books` and of the `table`."""
        hidden, notes = self.book_in(normalised(books)).split(self.widths, dim=1)
        pooled = sum_by(tokens.book_rows, hidden.relu(), len(table))
        table = table + self.table_in(normalised(table).add(pooled, alpha=0.25)).relu_()
        seats, notes = tokens.book_seats.flatten(), notes.relu().reshape(-1, _NOTE_WIDTH)
        others = sum_by(seats, notes, len(table) * MAX_SEATS).index_select(0, seats).sub_(notes)
        hidden = self.table_to_book(normalised(table)).index_select(0, tokens.book_rows).add_(hidden)
        hidden = hidden.addmm_(others.view(-1, self.widths[1]), self.seats_to_book.weight.T, alpha=0.25)
        return books.addmm(hidden.relu_(), self.book_out.weight.T, alpha=0.5), table
