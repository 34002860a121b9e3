"""The `deep-cards` network: `cards` with residual blocks, an eye for the other seats' habits, and forecasts."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from authors_env.networks.contract import Forecast
from authors_env.networks.features import TEAMMATES, Features, ask_prior, describe
from authors_env.networks.habits import habits
from authors_env.networks.layers import ClaimScorer, book_value, leaky, linear, normalised, scattered, summed, swings_of
from authors_env.networks.planes import split_observation
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.teammates import Team, describe_team
from authors_env.support.values import flag, whole

_SEAT_WIDTH, _TARGET_WIDTH, _ASK_WIDTH = 16, 32, 8


class DeepFeatures(NamedTuple):
    common: Features
    habits: Tensor  # [feature, seat, book]
    team: Team | None


def _over_books(by_target: Tensor, common: Features) -> Tensor:
    """From [opponent, book] to [legal ask]: the sum over all books for the seat that is asked."""
    by_opponent = by_target.new_zeros(by_target.shape[0], common.table.shape[0])
    rows = common.book_row.expand_as(by_target)
    return by_opponent.scatter_add(1, rows, by_target).gather(1, rows).flatten().index_select(0, common.ask_target)


class _Block(nn.Module):
    """Each book reads itself, the table, and the sum of the books."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.context = nn.Linear(2 * width, width)
        self.up, self.down = linear(width, width), linear(width, width, 0.2)

    def forward(self, books: Tensor, table: Tensor, book_row: Tensor) -> Tensor:
        seen = normalised(books)
        context = self.context(torch.cat([summed(seen, book_row, table.shape[0]), table], 1))
        hidden = leaky(context.index_select(0, book_row).addmm_(seen, self.up.weight.T))
        return torch.addmm(books, hidden, self.down.weight.T)


class DeepCards(ClaimScorer):
    """Like `Cards`, it plays every table size and option. It wants a `history_length` that covers most of a hand.

    The layers for seats and asks are narrow and have many rows, so they keep the rows last, which is much the faster.

    Args:
        spec: The table that it will play.
        width: The size of each book's hidden layer.
        depth: The number of residual blocks.
        miss_cost: Whether it learns what a miss costs at each opponent.
        read_team: Whether it reads each teammate's cards and the open claim.
    """

    def __init__(
        self, spec: NetworkSpec, width: int = 96, depth: int = 1, miss_cost: bool = False, read_team: bool = False
    ) -> None:
        super().__init__(spec, sound_claims=True)
        self.read_team = flag("read_team", read_team) and spec.rules.teams
        width, depth = whole("width", width, 1, 1024), whole("depth", depth, 0, 12)
        blank = self.features(torch.zeros(1, spec.observation_size), torch.zeros(1, spec.actions, dtype=torch.bool))
        common, per_seat = blank.common, blank.habits.shape[0]
        per_book, per_target = common.books.shape[1] + per_seat, common.targets.shape[1] + per_seat
        per_ask = common.asks.shape[1]
        if team := blank.team:
            self.teammate_in = nn.Linear(team.teammates.shape[0] + per_seat, _SEAT_WIDTH)
            per_book, per_ask = per_book + team.books.shape[0] + _SEAT_WIDTH, per_ask + team.asks.shape[0]
        elif spec.rules.teams:
            per_book += per_seat
        self.seat_in, self.seat_context = linear(per_target, _SEAT_WIDTH), nn.Linear(per_book, _SEAT_WIDTH)
        self.book_in = nn.Linear(per_book + 2 * _SEAT_WIDTH, width)
        self.table_in = nn.Linear(width + common.table.shape[1], width)
        self.table_out = nn.Linear(width, width + 2)
        self.book_mix = linear(width, width)
        self.blocks = nn.ModuleList(_Block(width) for _ in range(depth))
        self.book_out = nn.Linear(width, _TARGET_WIDTH + 3)
        self.target_in = linear(per_target + _SEAT_WIDTH, _TARGET_WIDTH)
        self.target_out = linear(_TARGET_WIDTH, _ASK_WIDTH + 3)
        self.target_out.weight.data[_ASK_WIDTH:] *= 0.2
        self.ask_in, self.ask_out = linear(per_ask, _ASK_WIDTH), linear(_ASK_WIDTH, 4, 0.3)
        self.add_claim_layers(common.claims, width)
        self.miss_out = linear(_TARGET_WIDTH, 1, 0.2) if flag("miss_cost", miss_cost) else None

    def forward(self, observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return self.from_features(self.features(observation, mask))

    def features(self, observation: Tensor, mask: Tensor) -> DeepFeatures:
        planes = split_observation(self.spec, observation)
        common = describe(self.spec, planes, mask)
        seen = habits(self.spec, planes, common.book_number, common.book_row)
        team = describe_team(self.spec, planes, common) if self.read_team else None
        return DeepFeatures(common, seen, team)

    def from_features(self, given: DeepFeatures) -> tuple[Tensor, Tensor]:
        forecast = self.forecast(given)
        return forecast.logits, forecast.values.sum(1)

    def _ours(self, team: Team | None, seen: Tensor) -> list[Tensor]:
        """[feature, book]: what is read of the teammates, if there are any."""
        if not team:
            return [seen[:, TEAMMATES].mean(1)] if self.spec.rules.teams else []
        teammates = torch.cat([team.teammates, seen[:, TEAMMATES]])
        hidden = torch.addmm(self.teammate_in.bias[:, None], self.teammate_in.weight, teammates.flatten(1))
        return [team.books, leaky(hidden).view(_SEAT_WIDTH, *teammates.shape[1:]).sum(1)]

    def _read(self, given: DeepFeatures) -> tuple[Tensor, Tensor, Tensor]:
        """[book, width]; [feature, opponent, book]; and the table's own two outputs."""
        common, theirs = given.common, given.habits[:, 1 :: 2 if self.spec.rules.teams else 1]
        ours = [given.habits[:, 0], *self._ours(given.team, given.habits)]
        books, targets = torch.cat([common.books.T, *ours]), torch.cat([common.targets.T, theirs.flatten(1)])
        context = torch.addmm(self.seat_context.bias[:, None], self.seat_context.weight, books)
        seats = leaky((self.seat_in.weight @ targets).view(_SEAT_WIDTH, *theirs.shape[1:]) + context[:, None])

        books = leaky(self.book_in(torch.cat([books, seats.sum(1) / 2, seats[:, 0]]).T))
        table = leaky(
            self.table_in(torch.cat([summed(books, common.book_row, common.table.shape[0]), common.table], 1))
        )
        context, outputs = self.table_out(table).split([table.shape[1], 2], 1)
        books = leaky(context.index_select(0, common.book_row).addmm_(books, self.book_mix.weight.T))
        for block in self.blocks:
            books = block(books, normalised(table), common.book_row)
        targets = self.target_in.weight @ torch.cat([targets, seats.flatten(1)])
        return normalised(books), targets.view(_TARGET_WIDTH, *theirs.shape[1:]), outputs

    def forecast(self, given: DeepFeatures) -> Forecast:
        common, rules, (count, deck_books) = given.common, self.spec.rules, given.common.in_play.shape
        books, targets, table = self._read(given)
        outputs = torch.addmm(self.book_out.bias[:, None], self.book_out.weight, books.T)
        for_targets, book_score, book_odds, book_rest = outputs.split([_TARGET_WIDTH, 1, 1, 1])
        by_target = leaky(targets + for_targets[:, None]).flatten(1)
        for_asks, bystander_swing = (self.target_out.weight @ by_target).split([_ASK_WIDTH + 2, 1])
        for_asks = for_asks.gather(1, common.ask_target.expand(_ASK_WIDTH + 2, -1))
        for_asks, target_score, target_odds = for_asks.split([_ASK_WIDTH, 1, 1])
        asks = torch.cat([common.asks.T, given.team.asks]) if given.team else common.asks.T
        hidden = leaky(torch.addmm(for_asks, self.ask_in.weight, asks))
        score, odds, book_swing, rest_swing = self.ask_out.weight @ hidden

        def by_action(by_ask: Tensor) -> Tensor:
            return scattered(by_ask, common.ask_place, count, rules.num_asks)

        def by_deck_book(others: Tensor, by_book: Tensor) -> Tensor:
            places = common.book_row * deck_books + common.book_number
            return others.expand(count, deck_books).flatten().scatter(0, places, by_book).view(count, -1)

        # The belief's chance of a hit is corrected by what the network reads, and only that loss moves the result.
        odds = common.asks[:, 0].logit(1e-4) + odds + target_odds[0]
        hit = odds.detach().sigmoid()
        score = score + target_score[0] + book_score[0].repeat(targets.shape[1]).index_select(0, common.ask_target)
        if self.miss_out is not None:
            score = score - (1 - hit) * _over_books((self.miss_out.weight @ by_target).view(targets.shape[1:]), common)
        ask_logits = by_action(score + self.gain * ask_prior(hit))
        logits = self.with_claims(ask_logits, books, common.claims, common.book_row, common.book_number)

        book_values = book_value(rules, by_deck_book(table[:, :1] - 2, book_odds[0])) * common.in_play
        rest = table[:, 1:] + summed(book_rest.T, common.book_row, count)
        values = torch.cat([book_values, rest], 1)

        def swings(ask: Tensor) -> Tensor:
            opponent = (ask // len(rules.askable) // (2 if rules.teams else 1)).index_select(0, common.book_row)
            bystanders = bystander_swing.view(targets.shape[1:]).gather(0, opponent[None])[0]
            in_other_books = by_deck_book(ask.new_zeros((), dtype=books.dtype), 0.3 * bystanders)
            return swings_of(rules, ask, in_other_books, by_action(book_swing), by_action(rest_swing))

        return Forecast(logits, values, by_action(odds), swings)
