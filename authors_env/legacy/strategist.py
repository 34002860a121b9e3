"""A second, smaller network that plays for the win: it knows who leads, and chooses among a deep network's best asks.

It forecasts who will get each book, works out from that what each book means for winning, and rates an ask by
the books that it moves between seats.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from authors_env.engine.records import MAX_SEATS
from authors_env.jit.compile import Array
from authors_env.legacy.action_features import ACTION_FEATURES
from authors_env.legacy.correlation import Correlation
from authors_env.legacy.features import holds_some_columns
from authors_env.legacy.layers import Block, initialise, normalised, sum_by
from authors_env.legacy.network import CELL_WIDTH, Output
from authors_env.legacy.reader import Reader, Tells
from authors_env.legacy.shortlist import NARROW, WIDE, WIDEST, shortlist
from authors_env.legacy.stakes import SEATS, weigh_stakes
from authors_env.legacy.tokens import Tokens, book_inputs, chance_columns
from authors_env.networks.spec import NetworkSpec

_SIZE = 4  # cards in a book
CELLS, _CHANCES = SEATS * _SIZE, chance_columns(_SIZE, False)
_LEAST_WORTH = 0.03  # of a book, so that a game that is decided is still played for books
_SEAT_WIDTH, _CONTEXT = 16, 5 * SEATS + 7
_PASSED_OVER = 20.0  # how far the logits of unlisted asks are lowered
BOOKS_A_LOGIT = 0.01


class Standing(NamedTuple):
    """What the network's own input leaves out."""

    scores: torch.Tensor  # [observation, seat from the observer]
    waiting: torch.Tensor  # 1 where the observer is not on turn
    tells: Tells | None  # only for a reader


class Forecast(NamedTuple):
    """Who will get each book, and what that means for winning."""

    books: torch.Tensor  # the hidden layers
    table: torch.Tensor
    seats: torch.Tensor  # [book, seat slot]: who is listed there
    winners: torch.Tensor  # [book, seat slot]: the log probability that the seat gets the book
    holders: torch.Tensor  # [book, seat slot, card slot], flattened: the log probability that it holds the card
    totals: torch.Tensor  # [observation, seat]: the books expected in the end
    shares: torch.Tensor  # the observer's expected win share
    stakes: torch.Tensor  # [book, seat slot]: what that would gain if the seat got the book
    worth: torch.Tensor  # what a book adds to it, on average
    corrections: torch.Tensor  # the part of `shares` that comes from books going together
    guesses: torch.Tensor  # `holders` before a reader has had its say
    tells: Tells | None


class Ratings(NamedTuple):
    """By row with a choice and by place on its shortlist. Only differences within a row mean anything."""

    asks: torch.Tensor  # indices into the legal actions; an empty place repeats the first
    listed: torch.Tensor
    rows: torch.Tensor  # one for each row
    opinions: torch.Tensor  # [row, place, 3], in books: the network's, the books' and the win share's


class Strategist(nn.Module):
    """From revision 2 on it lists more asks, and allows for books that go together. Revision 3 has a reader."""

    blend: torch.Tensor

    def __init__(self, width: int, action_width: int, blocks: int, revision: int) -> None:
        super().__init__()
        self.breadth = (NARROW, WIDE, WIDEST)[revision - 1]
        self.book_in = nn.Linear(width, width)
        self.table_in = nn.Linear(width, width)
        self.features_in = nn.Linear(book_inputs(_SIZE, False, True), width, bias=False)
        self.standing_in = nn.Linear(SEATS + 1, width, bias=False)
        self.waiting_in = nn.Linear(1, width, bias=False)
        self.blocks = nn.ModuleList(Block(width, SEATS) for _ in range(blocks))
        self.winners = nn.Linear(width, SEATS)
        self.holders = nn.Linear(width, CELLS)
        self.cell_holder = nn.Linear(CELL_WIDTH, 1, bias=False)
        self.book_to_seats = nn.Linear(width, SEATS * _SEAT_WIDTH)
        self.book_to_ask = nn.Linear(width, width)
        self.table_to_ask = nn.Linear(width, width, bias=False)
        self.ask_in = nn.Linear(action_width + ACTION_FEATURES + _SEAT_WIDTH + _CONTEXT, width, bias=False)
        self.ask_mix = nn.Linear(width, width)
        self.ask_out = nn.Linear(width, SEATS + 2)
        self.correlation = Correlation(width) if revision > 1 else None
        self.reader = Reader(width) if revision > 2 else None
        initialise(self)
        # How far each opinion is trusted. It was fitted to how games turn out, not by gradients.
        self.register_buffer("blend", torch.tensor([0.5, 0.0, 0.0]))

    def standing(self, spec: NetworkSpec, vectors: Array, tokens: Tokens) -> Standing:
        """Its own input, from the observations `vectors` and the `tokens` that were made from them."""
        scores = np.zeros((len(vectors), SEATS), np.float32)
        scores[:, : spec.rules.players] = vectors[:, spec.layout["books"].slice]
        waiting = vectors[:, spec.layout["turn"].slice.start] == 0
        tells = Tells.of(spec, vectors, tokens) if self.reader else None
        device = tokens.books.device
        return Standing(torch.from_numpy(scores).to(device), torch.from_numpy(waiting).to(device), tells)

    def forecast(self, tokens: Tokens, output: Output, standing: Standing) -> Forecast:
        """From the network's input and `output`, and the `standing`."""
        rows, count = tokens.book_rows, len(tokens.tables)
        seats, waiting = (tokens.book_seats % MAX_SEATS).clamp(max=SEATS - 1), standing.waiting[:, None].float()
        known = torch.cat([standing.scores[rows].gather(1, seats) / 4, waiting[rows] * 2], dim=1)
        books = self.book_in(output.books).addmm_(tokens.books, self.features_in.weight.T) + self.standing_in(known)
        table = self.table_in(output.table) + self.waiting_in(waiting)
        if self.reader and standing.tells:
            books = books + self.reader.books(tokens, standing.tells)
        for block in self.blocks:
            books, table = block(tokens, books, table)
        books = normalised(books)
        # Only a seat that holds some of a book can ever get it.
        winners = (self.winners(books) + (tokens.books[:, holds_some_columns(_SIZE)] + 1e-6).log()).log_softmax(1)
        holders = self.holders(books) + self.cell_holder(output.cells).view(-1, CELLS)
        holders = guesses = (holders + (tokens.books[:, _CHANCES] + 1e-12).log()).view(-1, SEATS, _SIZE).log_softmax(1)
        if self.reader and standing.tells:
            holders = self.reader.holders(tokens, standing.tells, books, guesses)
        by_seat = torch.zeros_like(winners).scatter_add_(1, seats, winners.detach().exp())
        weighed = weigh_stakes(*(each.cpu().numpy() for each in (standing.scores, rows, by_seat)))
        shares, stakes = (torch.from_numpy(each).to(rows.device) for each in weighed)
        gains = sum_by(rows, stakes[:, 0] - stakes[:, 1:].mean(1), count)
        worth = gains / torch.bincount(rows, minlength=count).clamp(min=1) + _LEAST_WORTH
        totals, stakes = standing.scores + sum_by(rows, by_seat, count), stakes.gather(1, seats) - shares[rows, None]
        corrections = torch.zeros_like(shares)
        if self.correlation:
            corrections = self.correlation(rows, books, table, seats, winners.detach().exp(), stakes, totals, shares)
        return Forecast(
            books, table, seats, winners, holders.flatten(), totals, shares + corrections.detach(), stakes,
            worth, corrections, guesses.flatten(), standing.tells,
        )  # fmt: skip

    def rate(self, tokens: Tokens, output: Output, forecast: Forecast, lists: torch.Tensor) -> Ratings:
        """Rate the asks on each row's shortlist."""
        listed = lists >= 0
        asks, rows = torch.where(listed, lists, lists[:, :1]), tokens.action_rows[lists[:, 0]]
        flat, of_rows = asks[listed], rows[:, None].expand_as(asks)[listed]
        books, cells = tokens.action_books[flat], tokens.action_cells[flat]
        slots, worth, shares = cells[:, None] // _SIZE % SEATS, forecast.worth[of_rows, None], forecast.shares[of_rows]
        stakes, hidden = forecast.stakes[books] / worth, forecast.books[books]
        leads = (forecast.totals[of_rows].gather(1, forecast.seats[books]) - forecast.totals[of_rows, :1]) / 2
        winners, hit = forecast.winners.detach()[books].exp(), forecast.guesses.detach()[cells, None].exp()
        target = nn.functional.one_hot(slots[:, 0], SEATS).float()
        context = [stakes, winners, stakes * winners * 3, leads, target, hit * 2, worth * 4, shares[:, None] * 4 - 2]
        context += [each.gather(1, slots) for each in (stakes, winners, leads)] + [
            (hit - tokens.actions[flat, 1:2]) * 8
        ]
        about_seat = self.book_to_seats(hidden).view(-1, SEATS, _SEAT_WIDTH)[torch.arange(len(flat)), slots[:, 0]]
        mixed = self.ask_in(torch.cat([output.actions[flat], tokens.actions[flat], about_seat, *context], dim=1))
        mixed = mixed + self.book_to_ask(hidden) * 0.5 + self.table_to_ask(normalised(forecast.table[of_rows])) * 0.3
        if self.reader and forecast.tells:
            mixed = mixed + self.reader.asks(tokens, forecast.tells, forecast.holders.detach(), flat)
        moved, rest, swings = self.ask_out(mixed + self.ask_mix(mixed.relu()).relu()).split([SEATS, 1, 1], dim=1)
        # Books only change hands, so the gains of all seats cancel.
        moved = (moved - moved.mean(1, keepdim=True)) * 0.2
        gained = (moved * stakes).sum(1, keepdim=True) + rest * 0.1
        # The layers were told the guessed chance of a hit. What a reader adds to that is worth the swing.
        gained = gained + swings.detach() * (forecast.holders.detach()[cells, None].exp() - hit)
        logits = (output.logits[flat] - output.logits[asks[:, :1]].expand_as(asks)[listed])[:, None]
        opinions = torch.cat([logits * BOOKS_A_LOGIT, moved[:, :1], gained], 1)
        return Ratings(asks, listed, rows, opinions.new_zeros((*asks.shape, 3)).index_put((listed,), opinions))

    def logits(self, tokens: Tokens, output: Output, ratings: Ratings) -> torch.Tensor:
        """For every legal action. A row without a choice keeps the network's own."""
        chosen = (ratings.opinions @ self.blend / BOOKS_A_LOGIT).masked_fill(~ratings.listed, -torch.inf)
        lowered = output.logits.new_zeros(len(tokens.tables))
        lowered[ratings.rows] = output.logits[ratings.asks[:, 0]] + _PASSED_OVER
        logits = output.logits - lowered[tokens.action_rows]
        logits[ratings.asks[ratings.listed]] = chosen.log_softmax(1)[ratings.listed]
        return logits

    def forward(self, tokens: Tokens, output: Output, standing: Standing) -> torch.Tensor:
        """The logits of the legal actions, in place of those in the network's `output`."""
        lists = torch.from_numpy(shortlist(tokens, output.logits, self.breadth)).to(output.logits.device)
        return self.logits(tokens, output, self.rate(tokens, output, self.forecast(tokens, output, standing), lists))
