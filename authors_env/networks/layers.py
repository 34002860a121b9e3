"""The pieces that the shipped card networks are built from.

They keep a row only for each book or ask that matters in a position, so these move rows to and from dense tensors.
"""

import torch
from torch import Tensor, nn

from authors_env.networks.features import Claims
from authors_env.networks.spec import NetworkSpec
from authors_env.rules import Rules
from authors_env.support.values import flag

_VETO = 100.0  # outweighs any learnt score, yet leaves a choice among moves that all have no chance


def leaky(hidden: Tensor) -> Tensor:
    """A leaky ReLU, in place. With a plain one, most units die at the learning rates that suit these networks."""
    return nn.functional.leaky_relu_(hidden, 0.2)


def normalised(hidden: Tensor) -> Tensor:
    """Layer normalisation of the last axis, with no weights."""
    return nn.functional.layer_norm(hidden, hidden.shape[-1:])


def linear(inputs: int, outputs: int, scale: float = 1.0) -> nn.Linear:
    """A layer with no bias, whose first weights are `scale` times the usual."""
    layer = nn.Linear(inputs, outputs, bias=False)
    layer.weight.data *= scale
    return layer


def summed(rows: Tensor, groups: Tensor, count: int) -> Tensor:
    """From [row, width] to [count, width]: the sum of each group's rows, scaled for the four or so that it has."""
    return rows.new_zeros(count, rows.shape[1]).scatter_add(0, groups[:, None].expand_as(rows), rows) / 4


def scattered(values: Tensor, places: Tensor, count: int, columns: int) -> Tensor:
    """[count, columns]: each value at its place, counted along the rows, and 0 elsewhere."""
    return values.new_zeros(count * columns).scatter(0, places, values).view(count, -1)


def book_value(rules: Rules, odds: Tensor) -> Tensor:
    """The reward that a book is expected to pay, from the log-`odds` that the observer's side wins it."""
    return (rules.sides * odds.sigmoid() - 1) / (rules.sides - 1)


def swings_of(rules: Rules, ask: Tensor, in_other_books: Tensor, in_its_book: Tensor, in_the_win: Tensor) -> Tensor:
    """A forecast's swings for one `ask` in each row. `in_other_books` is [n, book], and the others are [n, ask]."""
    ask, books = ask[:, None], in_other_books.shape[1]
    book = ask * books // len(rules.askable) % books
    return torch.cat([in_other_books.scatter(1, book, in_its_book.gather(1, ask)), in_the_win.gather(1, ask)], 1)


class ClaimScorer(nn.Module):
    """The part of a network that opens claims, names holders and passes.

    With `sound_claims` it puts last the claims and holders that are hopeless, and just before them the doubtful.
    """

    def __init__(self, spec: NetworkSpec, sound_claims: bool) -> None:
        super().__init__()
        self.spec, self.veto = spec, _VETO * flag("sound_claims", sound_claims)

    def add_claim_layers(self, blank: Claims | None, width: int) -> None:
        """Add the weights, given the claims' features for any position and the `width` of a book's hidden layer."""
        self.gain = nn.Parameter(torch.tensor(1.5))
        if blank is not None:
            self.claim_out = nn.Linear(width, 1)
            self.seat_out = nn.Sequential(nn.Linear(blank.seats.shape[2], 16), nn.LeakyReLU(0.2), nn.Linear(16, 1))

    def with_claims(
        self, ask_logits: Tensor, books: Tensor, claims: Claims | None, book_row: Tensor, book_number: Tensor
    ) -> Tensor:
        """All the logits: those of the asks, then where there are teams those of the claims and the seats."""
        if claims is None:
            return ask_logits
        count, deck_books = ask_logits.shape[0], len(self.spec.rules.deck.books)
        scores = (
            self.claim_out(books)[:, 0] + self.gain * claims.prior - self.veto * (claims.hopeless + claims.doubtful / 2)
        )
        by_book = scattered(scores, book_row * deck_books + book_number, count, deck_books)
        seats = (
            self.seat_out(claims.seats)[..., 0]
            + 2 * claims.seat_prior
            - self.veto * (claims.hopeless_seats + claims.doubtful_seats / 2)
        )
        return torch.cat([ask_logits, by_book, seats], 1)
