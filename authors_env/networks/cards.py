"""The `cards` network: one layer reads every book, and one scores every ask, joined through a summary of the table."""

import torch
from torch import Tensor, nn

from authors_env.networks.features import Features, describe
from authors_env.networks.layers import ClaimScorer, leaky, scattered, summed
from authors_env.networks.planes import split_observation
from authors_env.networks.spec import NetworkSpec
from authors_env.support.values import whole


class Cards(ClaimScorer):
    """Shares its weights across cards, books and seats, so one set plays every table size and option.

    Untrained, it prefers the likeliest hit: the logarithm of that chance reaches the logit through a learnt gain.

    Args:
        spec: The table that it will play.
        width: The size of each book's hidden layer.
        action_width: The size of each ask's hidden layer.
        sound_claims: Whether to put last the claims that have no chance.
    """

    def __init__(self, spec: NetworkSpec, width: int = 48, action_width: int = 16, sound_claims: bool = False) -> None:
        super().__init__(spec, sound_claims)
        width, action_width = whole("width", width, 1, 1024), whole("action_width", action_width, 1, 1024)
        self._opponents = spec.rules.players - spec.rules.players // spec.rules.sides
        blank = self.features(torch.zeros(1, spec.observation_size), torch.zeros(1, spec.actions, dtype=torch.bool))
        self.book_in = nn.Linear(blank.books.shape[1], width)
        self.table_in = nn.Linear(width + blank.table.shape[1], width)
        self.table_out = nn.Linear(width, width + 1)
        self.book_mix = nn.Linear(width, width, bias=False)
        self.book_out = nn.Linear(width, action_width + 2)
        self.ask_in = nn.Linear(blank.asks.shape[1] + blank.targets.shape[1], action_width, bias=False)
        self.ask_out = nn.Parameter(torch.randn(action_width) / 10)
        self.add_claim_layers(blank.claims, width)

    def forward(self, observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return self.from_features(self.features(observation, mask))

    def features(self, observation: Tensor, mask: Tensor) -> Features:
        """The part with no weights, which the self-play trainer computes once for each move."""
        return describe(self.spec, split_observation(self.spec, observation), mask)

    def _read_books(self, given: Features) -> tuple[Tensor, Tensor, Tensor]:
        """The hidden layers of the books and of the table, and the table's part of the value."""
        books = leaky(self.book_in(given.books))
        table = leaky(self.table_in(torch.cat([summed(books, given.book_row, given.table.shape[0]), given.table], 1)))
        context, table_value = self.table_out(table).split([table.shape[1], 1], 1)
        return leaky(context.index_select(0, given.book_row).addmm_(books, self.book_mix.weight.T)), table, table_value

    def _read_asks(self, given: Features, from_books: Tensor) -> Tensor:
        """The hidden layer of each legal ask."""
        # The asks of one opponent in one book share most of their features, so that part is computed once.
        from_ask, from_target = self.ask_in.weight.T.split([given.asks.shape[1], given.targets.shape[1]])
        targets = from_books.repeat(self._opponents, 1).addmm_(given.targets, from_target)
        return leaky(targets.index_select(0, given.ask_target).addmm_(given.asks, from_ask))

    def _of_each_ask(self, given: Features, by_book: Tensor) -> Tensor:
        """From [book, 1] to [legal ask]."""
        return by_book[:, 0].repeat(self._opponents).index_select(0, given.ask_target)

    def from_features(self, given: Features) -> tuple[Tensor, Tensor]:
        count, rules = given.table.shape[0], self.spec.rules
        books, _, table_value = self._read_books(given)
        for_asks, book_logit, book_value = self.book_out(books).split([self.ask_out.shape[0], 1, 1], 1)
        scores = self._read_asks(given, for_asks) @ self.ask_out + self._of_each_ask(given, book_logit)
        scores = scores + self.gain * given.ask_prior
        logits = scattered(scores, given.ask_place, count, rules.num_asks)
        logits = self.with_claims(logits, books, given.claims, given.book_row, given.book_number)
        # Books are won one by one, so most of the value is a sum over them.
        return logits, (summed(book_value, given.book_row, count) + table_value)[:, 0]
