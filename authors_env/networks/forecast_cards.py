"""The `forecast-cards` network: `cards` with a forecast, so that self-play learns from each game with less noise."""

import torch
from torch import Tensor, nn

from authors_env.networks.cards import Cards
from authors_env.networks.contract import Forecast
from authors_env.networks.features import Features, ask_prior
from authors_env.networks.layers import book_value, linear, scattered, summed, swings_of
from authors_env.networks.spec import NetworkSpec


class ForecastCards(Cards):
    """`Cards`, which also learns whether each ask will hit, what that is worth, and who will win each book.

    Args:
        spec: The table that it will play.
        width: The size of each book's hidden layer.
        action_width: The size of each ask's hidden layer.
        sound_claims: Whether to put last the claims that have no chance.
    """

    def __init__(self, spec: NetworkSpec, width: int = 48, action_width: int = 16, sound_claims: bool = True) -> None:
        super().__init__(spec, width, action_width, sound_claims)
        self.ask_forecast = linear(action_width, 3, 0.3)
        self.book_odds, self.other_book_odds = linear(width, 1), nn.Linear(width, 1)

    def from_features(self, given: Features) -> tuple[Tensor, Tensor]:
        forecast = self.forecast(given)
        return forecast.logits, forecast.values.sum(1)

    def forecast(self, given: Features) -> Forecast:
        rules, (count, deck_books) = self.spec.rules, given.in_play.shape
        books, table, table_value = self._read_books(given)
        for_asks, book_score, book_rest = self.book_out(books).split([self.ask_out.shape[0], 1, 1], 1)
        hidden = self._read_asks(given, for_asks)
        score, odds, book_swing, win_swing = torch.cat([self.ask_out[None], self.ask_forecast.weight]) @ hidden.T

        def by_action(by_ask: Tensor) -> Tensor:
            return scattered(by_ask, given.ask_place, count, rules.num_asks)

        # The network corrects the belief's chance of a hit, and only the true answers teach that correction.
        odds = odds + given.asks[:, 0].logit(1e-4)
        score = score + self._of_each_ask(given, book_score) + self.gain * ask_prior(odds.detach().sigmoid())
        logits = self.with_claims(by_action(score), books, given.claims, given.book_row, given.book_number)

        # A book of which the observer holds no card has no row, so the table's row speaks for it.
        book_odds = (self.other_book_odds(table) - 2).expand(count, deck_books).flatten()
        book_odds = book_odds.scatter(0, given.book_row * deck_books + given.book_number, self.book_odds(books)[:, 0])
        book_values = book_value(rules, book_odds.view(count, -1)) * given.in_play
        values = torch.cat([book_values, table_value + summed(book_rest, given.book_row, count)], 1)

        def swings(ask: Tensor) -> Tensor:
            return swings_of(rules, ask, torch.zeros_like(book_values), by_action(book_swing), by_action(win_swing))

        return Forecast(logits, values, by_action(odds), swings)
