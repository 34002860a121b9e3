"""The game as a tree with explicit chance: a card is decided only when the engine takes it from the deck."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from authors_env.engine.position import dealt_places
from authors_env.engine.records import NEEDS_DEAL
from authors_env.errors import IllegalMove, brief
from authors_env.game import Game
from authors_env.knowledge.state import deal_one
from authors_env.rules import Rules

Cards = tuple[int, ...]


def _hands(rules: Rules) -> list[range]:
    """The places of each hand in the deck, in dealing order."""
    return [dealt_places(rules, 0, steps) for steps in range(rules.players)]


def chance_actions(rules: Rules, deck: list[int]) -> list[int]:
    """The chance outcomes that deal this deck, and then draw its whole stock."""
    hands = [sorted(deck[place] for place in places) for places in _hands(rules)]
    return [card for hand in hands for card in hand] + deck[len(deck) - rules.stock_size :]


class _Table(Game):
    """A game that waits to be dealt, and whose deck is given anew for every step."""

    def _deal_on(self) -> None:
        """Chance deals, through `after`."""

    @property
    def awaits_deal(self) -> bool:
        return self._phase == NEEDS_DEAL

    def after(self, action: int | None, top: Cards) -> "_Table":
        """A copy after an action, or after the deal for None, from a deck that begins with `top`."""
        table = _Table.__new__(_Table)
        table.__setstate__(vars(self.copy()))
        size = len(self.rules.deck.cards)
        deck = bytes(top) + bytes(range(size)).translate(None, bytes(top))
        table._records["secret"]["deck"][0, :size] = memoryview(deck)
        if action is None:
            table._phase, table._turn, count = deal_one(self._spec, table._records, 0, not self._dealt, False)
            table._dealt.append(deck)
            table._read_events(count)
        else:
            table._dealt[-1] = deck
            table.play_action(action)
        return table


@dataclass(frozen=True)
class Node:
    """One point of the tree. It never changes, so OpenSpiel's clones can share it.

    Chance deals seat by seat, each hand in rising order, which spares the tree the many orders of one hand.
    """

    table: _Table  # as the last whole deal or move left it
    chosen: Cards = ()  # this hand's chance outcomes
    pending: int | None = None  # an action that waits for its cards

    @classmethod
    def root(cls, rules: Rules) -> "Node":
        return cls(_Table(rules, deal_key=0))

    def __deepcopy__(self, _memo: dict[int, object]) -> "Node":
        return self

    @property
    def is_chance(self) -> bool:
        return self.pending is not None or self.table.awaits_deal

    @cached_property
    def legal_actions(self) -> list[int]:
        return list(self.table.view(self.table.turn).action_mask().nonzero()[0].tolist())

    @cached_property
    def chance_outcomes(self) -> dict[int, float]:
        undecided = [card for card in range(len(self.table.rules.deck.cards)) if card not in self.chosen]
        dealt = len(self.chosen)
        for places in _hands(self.table.rules):
            if dealt < len(places):
                # The chance that each card is the lowest of those that this hand has still to get.
                higher = [card for card in undecided if not dealt or card > self.chosen[-1]]
                wanted = len(places) - dealt
                return {
                    card: math.comb(len(higher) - below - 1, wanted - 1) / math.comb(len(higher), wanted)
                    for below, card in enumerate(higher[: len(higher) - wanted + 1])
                }
            dealt -= len(places)
        return dict.fromkeys(undecided, 1 / len(undecided))

    def child(self, action: int) -> "Node":
        if not self.is_chance:
            return replace(self, pending=action)._settled()
        if action not in self.chance_outcomes:
            raise IllegalMove(f"{brief(action)} is not among this chance node's outcomes")
        return replace(self, chosen=(*self.chosen, action))._settled()

    def _settled(self) -> "Node":
        """Try the waiting deal or move with the undecided cards as filler. It stands unless it drew filler."""
        rules = self.table.rules
        size = len(rules.deck.cards)
        if len(self.chosen) < size - rules.stock_size:
            return self
        top = list(self.chosen)
        for place, card in zip((place for places in _hands(rules) for place in places), self.chosen, strict=False):
            top[place] = card
        table = self.table.after(self.pending, tuple(top))
        if size - table.stock_size > len(top):
            return self
        return Node(table, () if table.awaits_deal else self.chosen)

    @cached_property
    def received(self) -> list[dict[int, tuple[str, ...]]]:
        """For each public event, the cards that it took from the deck, by seat."""
        received: list[dict[int, tuple[str, ...]]] = [{} for _ in self.table.history]
        for seat in range(self.table.rules.players):
            view = self.table.view(seat)
            for index, cards in (view.dealt | view.draws).items():
                received[index][seat] = cards
        return received
