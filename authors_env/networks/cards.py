"""The `cards` network: one layer reads every book, and one scores every ask, joined through a summary of the table."""

import torch
from torch import Tensor, nn

from authors_env.networks.contract import NetworkSpec
from authors_env.networks.features import Features, describe
from authors_env.networks.planes import cut
from authors_env.support.values import flag, whole

_VETO = 100.0  # outweighs any learnt score, yet leaves a choice among moves that all have no chance


def leaky(hidden: Tensor) -> Tensor:
    """With a plain ReLU, most units die at the learning rates that suit this network."""
    return nn.functional.leaky_relu_(hidden, 0.2)


def summed(by_book: Tensor, book_row: Tensor, count: int) -> Tensor:
    """From [book, width] to [n, width]."""
    return by_book.new_zeros(count, by_book.shape[1]).scatter_add(0, book_row[:, None].expand_as(by_book), by_book) / 4


def scattered(values: Tensor, places: Tensor, count: int, columns: int) -> Tensor:
    """[n, column]: each value at its place, and 0 elsewhere."""
    return values.new_zeros(count * columns).scatter(0, places, values).view(count, -1)


class ClaimScorer(nn.Module):
    """The part of a network that opens claims, names holders and passes."""

    def __init__(self, spec: NetworkSpec, sound_claims: bool) -> None:
        super().__init__()
        self.spec, self.veto = spec, _VETO * flag("sound_claims", sound_claims)

    def add_claim_layers(self, blank: Features, width: int) -> None:
        self.gain = nn.Parameter(torch.tensor(1.5))
        if blank.claims is not None:
            self.claim_out = nn.Linear(width, 1)
            self.seat_out = nn.Sequential(
                nn.Linear(blank.claims.seats.shape[2], 16), nn.LeakyReLU(0.2), nn.Linear(16, 1)
            )

    def with_claims(self, ask_logits: Tensor, books: Tensor, given: Features) -> Tensor:
        if (claims := given.claims) is None:
            return ask_logits
        count, deck_books = ask_logits.shape[0], len(self.spec.rules.deck.books)
        scores = (
            self.claim_out(books)[:, 0] + self.gain * claims.prior - self.veto * (claims.hopeless + claims.doubtful / 2)
        )
        by_book = scattered(scores, given.book_row * deck_books + given.book_number, count, deck_books)
        seats = (
            self.seat_out(claims.seats)[..., 0]
            + 2 * claims.seat_prior
            - self.veto * (claims.hopeless_seats + claims.doubtful_seats / 2)
        )
        return torch.cat([ask_logits, by_book, seats], 1)


class Cards(ClaimScorer):
    """Shares its weights across cards, books and seats, so one set plays every table size and option.

    Untrained, it prefers the likeliest hit: the logarithm of that chance reaches the logit through a learnt gain.
    With `sound_claims` it puts last the claims and holders that are hopeless, and just before them the doubtful.
    """

    def __init__(self, spec: NetworkSpec, width: int = 48, action_width: int = 16, sound_claims: bool = False) -> None:
        super().__init__(spec, sound_claims)
        width, action_width = whole("width", width, 1, 1024), whole("action_width", action_width, 1, 1024)
        blank = self.features(torch.zeros(1, spec.observation_size), torch.zeros(1, spec.actions, dtype=torch.bool))
        self.book_in = nn.Linear(blank.books.shape[1], width)
        self.table_in = nn.Linear(width + blank.table.shape[1], width)
        self.table_out = nn.Linear(width, width + 1)
        self.book_mix = nn.Linear(width, width, bias=False)
        self.book_out = nn.Linear(width, action_width + 2)
        self.ask_in = nn.Linear(blank.asks.shape[1] + blank.targets.shape[1], action_width, bias=False)
        self.ask_out = nn.Parameter(torch.randn(action_width) / 10)
        self.add_claim_layers(blank, width)

    def forward(self, observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return self.from_features(self.features(observation, mask))

    def features(self, observation: Tensor, mask: Tensor) -> Features:
        """The part with no weights, which the self-play trainer computes once for each move."""
        return describe(self.spec, cut(self.spec, observation), mask)

    def from_features(self, given: Features) -> tuple[Tensor, Tensor]:
        count, rules = given.table.shape[0], self.spec.rules
        books = leaky(self.book_in(given.books))
        table = leaky(self.table_in(torch.cat([summed(books, given.book_row, count), given.table], 1)))
        context, table_value = self.table_out(table).split([table.shape[1], 1], 1)
        books = leaky(context.index_select(0, given.book_row).addmm_(books, self.book_mix.weight.T))
        for_asks, book_logit, book_value = self.book_out(books).split([self.ask_out.shape[0], 1, 1], 1)

        # The asks of one opponent in one book share most of their features, so that part is computed once.
        from_ask, from_target = self.ask_in.weight.T.split([given.asks.shape[1], given.targets.shape[1]])
        opponents = rules.players - rules.players // rules.sides
        targets = for_asks.repeat(opponents, 1).addmm_(given.targets, from_target)
        asks = leaky(targets.index_select(0, given.ask_target).addmm_(given.asks, from_ask))
        scores = asks @ self.ask_out + book_logit[:, 0].repeat(opponents).index_select(0, given.ask_target)
        scores = scores + self.gain * given.ask_prior
        logits = scattered(scores, given.ask_place, count, rules.num_asks)
        # Books are won one by one, so most of the value is a sum over them.
        return self.with_claims(logits, books, given), (summed(book_value, given.book_row, count) + table_value)[:, 0]
