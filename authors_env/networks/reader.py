"""The `reader` network, which infers the other hands from how their holders have asked, and then chooses its move.

It works in three stages. It compares each past ask with the books that its seat passed over. From that it corrects
the belief about who holds each card. With the corrected chances it scores the asks, and values each book.
"""

import functools
from typing import NamedTuple

import torch
from torch import Tensor, nn

from authors_env.networks.contract import Forecast
from authors_env.networks.features import TEAMMATES, ask_prior, opponents_of, product, sure
from authors_env.networks.layers import ClaimScorer, book_value, leaky, linear, normalised, scattered, summed, swings_of
from authors_env.networks.planes import split_observation
from authors_env.networks.reader_features import ReaderFeatures, describe_for_reader
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.timeline import Timeline
from authors_env.support.values import whole

_EVIDENCE, _CELL_WIDTH = 16, 8
_TINY = 1e-6


def _rows_last(layer: nn.Linear, features: Tensor) -> Tensor:
    """A layer on [feature, ...]. Narrow layers with many rows are much the faster this way."""
    return (layer.weight @ features.flatten(1)).view(layer.out_features, *features.shape[1:])


def _by_seat(rows: Tensor, players: int) -> Tensor:
    """From [seat and book, width] to [seat, book, width]."""
    return torch.unflatten(rows, 0, (players, -1))


class _Choices(nn.Module):
    """Learns what an ask says of the asker's cards in each book, the chosen one and those passed over."""

    def __init__(self, blank: Timeline) -> None:
        super().__init__()
        self.ask_in, self.ask_out = nn.Linear(blank.asks.shape[0], _EVIDENCE), nn.Linear(_EVIDENCE, _EVIDENCE)
        self.pair_in = linear(blank.pairs.shape[0], _EVIDENCE)

    def forward(self, timeline: Timeline) -> Tensor:
        """[seat and book, evidence]: the sum over the seat's asks."""
        chosen = self.ask_out(leaky(self.ask_in(timeline.asks.T)))
        pairs = chosen.index_select(0, timeline.pair_ask).addmm_(timeline.pairs.T, self.pair_in.weight.T).relu_()
        return (4 * summed(pairs, timeline.pair_place, timeline.now.shape[1])).log1p()


class _Hidden(NamedTuple):
    books: Tensor  # [book, width]
    seats: Tensor  # [seat and book, seat_width]


class _Block(nn.Module):
    """One residual step. A seat's row in a book reads the book, and the same seat in the other books. The book then
    reads its seats and the table."""

    def __init__(self, spec: NetworkSpec, width: int, seat_width: int) -> None:
        super().__init__()
        self.spec = spec
        self.seat_in, self.seat_from_book = linear(seat_width, seat_width), nn.Linear(width, seat_width)
        self.seat_from_hand = linear(seat_width, seat_width)
        self.table_in, self.table_out = nn.Linear(width, width), linear(width, width)
        self.book_in = linear(width + (3 + spec.rules.teams) * seat_width, width)
        self.book_out = linear(width, width, 0.3)

    def forward(self, hidden: _Hidden, table: Tensor, book_row: Tensor, seat_row: Tensor) -> _Hidden:
        books, players = normalised(hidden.books), self.spec.rules.players
        hands = self.seat_from_hand(summed(hidden.seats, seat_row, players * table.shape[0]))
        change = hands.index_select(0, seat_row).addmm_(hidden.seats, self.seat_in.weight.T)
        change = (_by_seat(change, players) + self.seat_from_book(books)).relu_()

        by_seat = change.unbind()
        pooled = [by_seat[0], by_seat[1], functools.reduce(torch.add, by_seat[opponents_of(self.spec.rules)]) / 2]
        if self.spec.rules.teams:
            pooled.append(functools.reduce(torch.add, by_seat[TEAMMATES]))
        context = self.table_out(leaky(self.table_in(summed(books, book_row, table.shape[0])) + table))
        mixed = context.index_select(0, book_row).addmm_(torch.cat([books, *pooled], 1), self.book_in.weight.T)
        books = torch.addmm(hidden.books, mixed.relu_(), self.book_out.weight.T)
        return _Hidden(books, hidden.seats + change.flatten(0, 1))


class _Prospects(NamedTuple):
    """What follows from the chances that each seat holds each card."""

    books: Tensor  # [feature, book]
    seats: Tensor  # [feature, seat, book]
    asks: Tensor  # [feature, seat, card or rank, book]; the first is the chance of a hit


def _hit_chance(spec: NetworkSpec, chance: Tensor) -> Tensor:
    return chance if spec.rules.ask == "card" else 1 - product(1 - chance, 1)[:, None]


def _prospects(spec: NetworkSpec, chance: Tensor, public: Tensor) -> _Prospects:
    rules, opponents = spec.rules, opponents_of(spec.rules)
    ours = chance[::2].sum(0) if rules.teams else chance[0]
    likeliest, absent = chance[opponents].amax(0), 1 - chance
    reach, any_card = ours + likeliest, 1 - product(absent, 1)
    completing, hardest = product(reach, 0), reach.amin(0)
    books = [2 * completing, completing.sqrt(), likeliest.amax(0), hardest]
    finishing = product(torch.addcmul(chance, absent, public.amax(0)), 1) * any_card
    seats = [chance.sum(1) * (2 / chance.shape[1]), any_card, 2 * finishing, 2 * product(chance + ours, 1)]

    hit = _hit_chance(spec, chance)
    seen = public if rules.ask == "card" else public.amax(1, keepdim=True)
    best = hit[opponents].amax(0)
    asks = [hit, ask_prior(hit), sure(hit), (hit == 0).float(), seen, seen[0], 2 * (best - hit), 2 * (best - hardest)]
    asks += [hit[opponents].sum(0) - hit, completing * hit / (best + _TINY)]
    return _Prospects(torch.stack(books), torch.stack(seats), torch.stack([each.expand_as(hit) for each in asks]))


def _cells(given: ReaderFeatures) -> Tensor:
    """[feature, seat, card, book]."""
    return torch.stack([given.chance, given.public])


class Reader(ClaimScorer):
    """The deep network of our recipes. One set of weights plays every table size and option.

    It wants a `history_length` that covers most of a hand, such as 96.

    Args:
        spec: The table that it will play.
        width: The size of each book's hidden layer.
        seat_width: The size of the hidden layer for each seat in each book.
        depth: The number of residual blocks. Half of them, rounded down, come before the belief is corrected.
    """

    def __init__(self, spec: NetworkSpec, width: int = 64, seat_width: int = 24, depth: int = 2) -> None:
        super().__init__(spec, sound_claims=True)
        width, seat_width = whole("width", width, 1, 1024), whole("seat_width", seat_width, 1, 1024)
        blank = self.features(torch.zeros(1, spec.observation_size), torch.zeros(1, spec.actions, dtype=torch.bool))
        prospects = _prospects(spec, blank.chance, blank.public)
        self.choices = _Choices(blank.timeline)
        self.table_in = linear(blank.table.shape[1], width)
        self.book_in = nn.Linear(blank.books.shape[0], width)
        self.seat_in = nn.Linear(blank.seats.shape[0] + blank.timeline.now.shape[0], seat_width)
        self.evidence_in = linear(_EVIDENCE, seat_width)
        self.blocks = nn.ModuleList(_Block(spec, width, seat_width) for _ in range(whole("depth", depth, 1, 12)))

        self.holder_from_seat = linear(seat_width, _CELL_WIDTH + 1)
        self.holder_from_seat.weight.data[-1] *= 0.1
        self.holder_in, self.holder_out = linear(_cells(blank).shape[0], _CELL_WIDTH), linear(_CELL_WIDTH, 1, 0.3)
        self.book_prospects = linear(prospects.books.shape[0], width)
        self.seat_prospects = linear(prospects.seats.shape[0], seat_width)

        self.target_from_book, self.target_in = nn.Linear(width, seat_width), linear(seat_width, seat_width)
        self.target_out = linear(seat_width, _CELL_WIDTH + 2, 0.5)
        self.ask_in, self.ask_out = linear(prospects.asks.shape[0], _CELL_WIDTH), linear(_CELL_WIDTH, 3, 0.3)
        self.book_out = nn.Linear(width, 3)
        self.table_value = nn.Sequential(nn.LeakyReLU(0.2), nn.Linear(width, 1))
        self.add_claim_layers(blank.claims, width)

    def forward(self, observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return self.from_features(self.features(observation, mask))

    def features(self, observation: Tensor, mask: Tensor) -> ReaderFeatures:
        return describe_for_reader(self.spec, split_observation(self.spec, observation))

    def from_features(self, given: ReaderFeatures) -> tuple[Tensor, Tensor]:
        forecast = self.forecast(given)
        return forecast.logits, forecast.values.sum(1)

    def _corrected_belief(self, given: ReaderFeatures, seats: Tensor) -> Tensor:
        """[seat, card, book]. What is certain stays certain."""
        by_seat = _by_seat(seats, self.spec.rules.players)
        from_seat = _rows_last(self.holder_from_seat, by_seat.permute(2, 0, 1))[:, :, None]
        cells = leaky(_rows_last(self.holder_in, _cells(given)) + from_seat[:-1])
        weights = given.chance * (_rows_last(self.holder_out, cells)[0] + from_seat[-1]).clamp(-8, 8).exp()
        in_stock = (1 - given.chance.sum(0)).relu() if self.spec.rules.stock_size else 0
        return weights / (weights.sum(0) + in_stock).clamp(min=_TINY)

    def _read(self, given: ReaderFeatures, table: Tensor) -> tuple[_Hidden, Tensor, _Prospects]:
        """The last hidden layers, the corrected belief, and what follows from that."""
        seats = given.chance.shape[0]
        seat_row = (given.book_row + table.shape[0] * torch.arange(seats, device=table.device)[:, None]).flatten()
        by_seat = self.seat_in(torch.cat([given.seats.flatten(1), given.timeline.now]).T)
        by_seat = leaky(by_seat.addmm_(self.choices(given.timeline), self.evidence_in.weight.T))
        hidden = _Hidden(self.book_in(given.books.T), by_seat)
        for block in self.blocks[: len(self.blocks) // 2]:
            hidden = block(hidden, table, given.book_row, seat_row)

        # Only the true holders teach the corrected belief, so that it stays a probability.
        chance = self._corrected_belief(given, hidden.seats)
        prospects = _prospects(self.spec, chance.detach(), given.public)
        hidden = _Hidden(
            torch.addmm(hidden.books, prospects.books.T, self.book_prospects.weight.T),
            torch.addmm(hidden.seats, prospects.seats.flatten(1).T, self.seat_prospects.weight.T),
        )
        for block in self.blocks[len(self.blocks) // 2 :]:
            hidden = block(hidden, table, given.book_row, seat_row)
        return hidden, chance, prospects

    def forecast(self, given: ReaderFeatures) -> Forecast:
        rules, count, deck_books = self.spec.rules, given.table.shape[0], len(self.spec.rules.deck.books)
        table = self.table_in(given.table)
        hidden, chance, prospects = self._read(given, table)
        books = normalised(hidden.books)
        book_score, book_odds, book_rest = self.book_out(books).T

        targets = leaky(self.target_in(_by_seat(hidden.seats, rules.players)[1:]) + self.target_from_book(books))
        from_target = _rows_last(self.target_out, targets.permute(2, 0, 1))[:, :, None]
        for_asks, target_score, bystander_swing = from_target.split([_CELL_WIDTH, 1, 1])
        asks = prospects.asks[:, 1:]
        score, book_swing, rest_swing = _rows_last(self.ask_out, leaky(_rows_last(self.ask_in, asks) + for_asks))
        score = score + target_score[0] + book_score + self.gain * asks[1]

        items = score.shape[1]
        first_ask = given.book_row * rules.num_asks + given.book_number * items
        ask_offsets = torch.arange(rules.num_asks, device=table.device).view(-1, deck_books, items)[:, 0, :, None]
        ask_places = (first_ask + ask_offsets).flatten()

        def by_action(by_ask: Tensor) -> Tensor:
            return scattered(by_ask.flatten(), ask_places, count, rules.num_asks)

        def by_deck_book(by_book: Tensor) -> Tensor:
            return scattered(by_book, given.book_row * deck_books + given.book_number, count, deck_books)

        logits = self.with_claims(by_action(score), books, given.claims, given.book_row, given.book_number)
        book_values = book_value(rules, book_odds)
        rest = self.table_value(table) + summed(book_rest[:, None], given.book_row, count)
        hits = by_action(_hit_chance(self.spec, chance)[1:].logit(1e-4))

        def swings(ask: Tensor) -> Tensor:
            target = (ask // len(rules.askable)).index_select(0, given.book_row)
            bystanders = 0.3 * bystander_swing[0, :, 0].gather(0, target[None])[0]
            return swings_of(rules, ask, by_deck_book(bystanders), by_action(book_swing), by_action(rest_swing))

        return Forecast(logits, torch.cat([by_deck_book(book_values), rest], 1), hits, swings)
