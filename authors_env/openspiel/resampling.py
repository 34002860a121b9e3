"""Another game that one player could not tell from this one, drawn from what that player remembers and nothing else.

A card stays with whoever took it from the deck until an event shows it. So each event is a condition on the order
of the deck. The engine then plays the moves again from a deck that meets them all.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from authors_env.errors import AuthorsError
from authors_env.events import Ask, BookLaid, Claim, Deal, Event, Pass
from authors_env.openspiel.annealing import CLAUSE, order_deck
from authors_env.openspiel.tree import cards_drawn, dealt_places
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.view import View


def _bits(members: Iterable[int]) -> int:
    return sum(1 << member for member in members)


class _Conditions:
    """What one hand's events, and the cards that `seat` received in it, demand of the deck."""

    def __init__(self, rules: Rules, seat: int) -> None:
        self.rules, self.seat = rules, seat
        size = len(rules.deck.cards)
        self.allowed = [(1 << size) - 1] * size
        self.clauses: list[set[tuple[int, int, int, int]]] = [set() for _ in rules.deck.books]
        self.taken = [0] * rules.players  # the places that each seat has taken so far
        self.just_drawn = 0
        self.top = size - rules.stock_size
        self.shown: dict[int, int] = {}  # the last known holder of each card that is no longer hidden

    def _cards(self, names: Iterable[str]) -> list[int]:
        return [self.rules.deck.cards.index(name) for name in names]

    def _book(self, book: int) -> list[int]:
        return self._cards(self.rules.deck.book_cards(book))

    def _hidden(self, cards: Iterable[int]) -> list[int]:
        return [card for card in cards if card not in self.shown]

    def _confine(self, cards: Iterable[int], places: int) -> None:
        for card in self._hidden(cards):
            self.allowed[card] &= places

    def _show(self, cards: list[int], places: int, holder: int) -> None:
        self._confine(cards, places)
        self.shown.update(dict.fromkeys(cards, holder))

    def _some_in(self, book: int, places: int) -> None:
        hidden = self._hidden(self._book(book))
        self.clauses[book].add((_bits(hidden), places, 1, len(hidden)))

    def _not_whole(self, book: int) -> None:
        """Nobody holds all of this book. Hands only gain its cards between showings, so once before each is enough."""
        cards = self._book(book)
        hidden, holders = self._hidden(cards), {self.shown[card] for card in cards if card in self.shown}
        if hidden and len(holders) < 2:
            for seat in holders or range(self.rules.players):
                self.clauses[book].add((_bits(hidden), self.taken[seat], 0, len(hidden) - 1))

    def _ask(self, ask: Ask, drawn: int) -> None:
        rules = self.rules
        item = rules.askable.index(ask.wanted)
        book, wanted = (item, self._book(item)) if rules.ask == "rank" else (item // rules.deck.book_size, [item])
        if rules.ask == "card" and not rules.bluff:
            self._confine(wanted, ~self.taken[ask.seat])
        if all(self.shown.get(card) != ask.seat for card in self._book(book)):
            self._some_in(book, self.taken[ask.seat])
        if ask.given or ask.lucky:
            self._not_whole(book)
        self._show(self._cards(ask.given), self.taken[ask.target], ask.seat)
        self._confine(wanted, ~self.taken[ask.target])
        if ask.lucky:
            self._show(self._cards([ask.lucky]), drawn, ask.seat)
        elif rules.lucky_draw:
            self._confine(wanted, ~drawn)

    def learn(self, event: Event, own_cards: tuple[str, ...]) -> None:
        rules, count = self.rules, cards_drawn(event)
        drawn, self.top = ((1 << count) - 1) << self.top, self.top + count
        if isinstance(event, Deal):
            self.taken = [_bits(dealt_places(rules, event.seat, seat)) for seat in range(rules.players)]
        self._confine(self._cards(own_cards), drawn or self.taken[self.seat])
        if isinstance(event, BookLaid):
            book = rules.deck.books.index(event.book)
            if self.just_drawn:
                self._some_in(book, self.just_drawn)
            self._show(self._book(book), self.taken[event.seat], event.seat)
            return
        if isinstance(event, Ask):
            self._ask(event, drawn)
        elif isinstance(event, Claim):
            book = rules.deck.books.index(event.book)
            for card, holder in zip(self._book(book), event.holders, strict=True):
                self._show([card], self.taken[holder], holder)
        self.taken[event.seat] |= drawn
        self.just_drawn = 0 if isinstance(event, Ask) and event.lucky else drawn

    def sample(self, key: int) -> list[int]:
        """The chance outcomes of a hand that meets the conditions."""
        rules = self.rules
        for book in range(len(rules.deck.books)):
            self._not_whole(book)
        clauses = np.array([clause for of_book in self.clauses for clause in sorted(of_book)], CLAUSE)
        starts = np.cumsum([0, *map(len, self.clauses)], dtype=np.int64)
        order = np.zeros(len(self.allowed), np.int64)
        if not order_deck(np.array(self.allowed, np.int64), clauses, starts, key, order):
            raise AuthorsError("no deal that fits this information state was found")
        deck = order.tolist()
        hands = (sorted(deck[place] for place in dealt_places(rules, 0, steps)) for steps in range(rules.players))
        return [card for hand in hands for card in hand] + list(deck[len(deck) - rules.stock_size : self.top])


def resampled_cards(view: View, own_cards: Sequence[tuple[str, ...]], seed: int) -> Iterator[int]:
    """All the chance outcomes of another game. `own_cards` is what the seat took from the deck in each event."""
    hands: list[_Conditions] = []
    for event, cards in zip(view.history, own_cards, strict=True):
        if isinstance(event, Deal):
            hands.append(_Conditions(view.rules, view.seat))
        hands[-1].learn(event, cards)
    for number, conditions in enumerate(hands):
        yield from conditions.sample(stream_key(seed, "resample", number))


def moves_seen(view: View) -> Iterator[str]:
    """The moves that the seat knows of: not, therefore, the steps of another's open claim."""
    for event in view.history:
        if isinstance(event, Ask | Claim) or (isinstance(event, Pass) and not event.forced):
            yield event.move
    if claim := view.open_claim:
        yield f"claim {claim.book}"
        yield from (f"name {holder}" for holder in claim.holders if holder not in (None, view.seat))
