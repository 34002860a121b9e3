"""The part of a strategist that takes in what the others' asks have given away."""

from typing import NamedTuple

import torch
from torch import nn

from authors_env.engine.records import MAX_SEATS
from authors_env.jit.compile import Array
from authors_env.legacy.appeal import SEATS, SIZE
from authors_env.legacy.inference import COMPLETING, HOLDS, LENGTH, NEXT, RUN, SCORE, inferences
from authors_env.legacy.shortlist import FINISHING
from authors_env.legacy.tokens import Tokens, chance_columns
from authors_env.networks.spec import NetworkSpec

_CHANCES = chance_columns(SIZE, False)
_BOOK_INPUTS, _ASK_INPUTS = (SEATS - 1) * (3 * SIZE + 3) + 2, 12
# The logit of the inference's weight against the strategist's own guess, before training; and what exactness adds.
_FIRST_WEIGHT, _EXACT_WEIGHT = 1.2, 2.5


class Tells(NamedTuple):
    """`inferences`, with seats and cards in the order of the books' rows."""

    books: torch.Tensor  # [book, seat slot, BY_SEAT]
    trust: torch.Tensor  # [book, 1]
    exact: torch.Tensor  # [book, 1]

    @classmethod
    def of(cls, spec: NetworkSpec, vectors: Array, tokens: Tokens) -> "Tells":
        """From the observations `vectors`, and the `tokens` that were made from them."""
        found = inferences(spec, vectors)
        described, trust, exact = (torch.from_numpy(each).to(tokens.books.device) for each in found)
        rows, cards = tokens.book_rows[:, None], tokens.book_cards
        books = described[rows, cards[:, :1] // SIZE, (tokens.book_seats % MAX_SEATS).clamp(max=SEATS - 1)]
        members = (cards % SIZE)[:, None].expand(-1, SEATS, -1)
        for start in (HOLDS, RUN):
            books[..., start : start + SIZE] = books[..., start : start + SIZE].gather(2, members)
        return cls(books, trust[rows], exact[rows].float())

    @property
    def holds(self) -> torch.Tensor:
        """[book, seat slot, card slot]: the chance that the seat holds the card."""
        return self.books[..., HOLDS : HOLDS + SIZE]

    @property
    def runs(self) -> torch.Tensor:
        """Likewise: the chance of the likeliest lie of the whole book in which it does."""
        return self.books[..., RUN : RUN + SIZE]


def _believed(tokens: Tokens) -> torch.Tensor:
    return tokens.books[:, _CHANCES].view(-1, SEATS, SIZE)


class Reader(nn.Module):
    """Adds the `Tells` to a strategist's layers of this `width`. Without trust it adds nothing."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.book_in = nn.Linear(_BOOK_INPUTS, width, bias=False)
        self.ask_in = nn.Linear(_ASK_INPUTS, width, bias=False)
        self.weight_out = nn.Linear(width, 1)

    def books(self, tokens: Tokens, tells: Tells) -> torch.Tensor:
        """What is added to each book's hidden layer."""
        cells = torch.cat([(tells.holds - _believed(tokens)) * 4, tells.runs * 2, tells.books[..., LENGTH:]], dim=2)
        inputs = torch.cat([cells[:, 1:].flatten(1), torch.ones_like(tells.trust), tells.exact], dim=1)
        added: torch.Tensor = self.book_in(inputs * tells.trust)
        return added

    def holders(self, tokens: Tokens, tells: Tells, books: torch.Tensor, guessed: torch.Tensor) -> torch.Tensor:
        """Move the `guessed` log probabilities, [book, seat slot, card slot], towards the inferred ones."""
        weights = (self.weight_out(books * 0.25) + _FIRST_WEIGHT + _EXACT_WEIGHT * tells.exact).sigmoid() * tells.trust
        uncertain = (_believed(tokens) > 0) & (_believed(tokens) < 1)
        return torch.lerp(guessed, (tells.holds + 1e-3).log(), weights[..., None] * uncertain).log_softmax(1)

    def asks(self, tokens: Tokens, tells: Tells, holders: torch.Tensor, asks: torch.Tensor) -> torch.Tensor:
        """What is added to the hidden layer of each of the `asks`."""
        books, cells, each = tokens.action_books[asks], tokens.action_cells[asks], torch.arange(len(asks))
        slots, members = cells // SIZE % SEATS, cells % SIZE
        runs, target = tells.runs[books], tells.books[books, slots]
        chances = holders.view(-1, SEATS, SIZE)[books].exp()
        run, hit = runs[each, slots, members], chances[each, slots, members]
        columns = [run * 2, (run - tokens.actions[asks, FINISHING]) * 4, (runs.amax((1, 2)) - run) * 8]
        columns += [(chances[each, :, members].amax(1) - hit) * 8, (hit - tokens.actions[asks, 1]) * 8]
        columns += [target[:, LENGTH], target[:, SCORE], target[:, COMPLETING], target[:, NEXT]]
        columns += [tells.books[books, :, NEXT].sum(1), torch.ones_like(hit), tells.exact[books, 0]]
        added: torch.Tensor = self.ask_in(torch.stack(columns, dim=1) * tells.trust[books])
        return added
