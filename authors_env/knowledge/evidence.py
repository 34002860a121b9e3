"""What one seat has seen of a hand, as constraints on the order of its deck.

A card is *hidden* until this seat sees where it is. A hidden card has never changed hands, so it is with whoever got
its place in the deck, and all that is learnt of it is a constraint on that place. Sets are ints, a bit a member.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from authors_env.engine.position import cards_drawn, dealt_places
from authors_env.errors import AuthorsError
from authors_env.events import Ask, BookLaid, Claim, Deal, Event
from authors_env.knowledge.deck_search import DeckSearch, members
from authors_env.rules import Rules


def bits(numbers: Iterable[int]) -> int:
    return sum(1 << number for number in numbers)


class Evidence:
    """The constraints so far, with a deck that fits them.

    A method that adds a constraint returns whether a deck still fits. After False, the evidence is of no more use.
    """

    def __init__(self, rules: Rules) -> None:
        cards = len(rules.deck.cards)
        self.rules = rules
        self.search = DeckSearch(cards)
        self.hidden = (1 << cards) - 1
        self.shown = [0] * rules.players  # the cards seen to be in each hand
        self.places = [0] * rules.players  # the places of the deck that each seat has got
        self.packets: tuple[int, ...] = ()  # the places that one seat got at once, in a deal or a draw
        self._top = cards - rules.stock_size

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin.search, twin.shown, twin.places = copy.copy(self.search), self.shown.copy(), self.places.copy()
        return twin

    def book(self, book: int) -> int:
        """The set of a book's cards."""
        size = self.rules.deck.book_size
        return ((1 << size) - 1) << book * size

    def hand_size(self, seat: int) -> int:
        """How many cards a seat holds."""
        unseen = bits(self.search.deck[place] for place in members(self.places[seat])) & self.hidden
        return (self.shown[seat] | unseen).bit_count()

    def top_of_stock(self, count: int) -> int:
        """The next places of the stock, which are then gone from it."""
        self._top += count
        return bits(range(self._top - count, self._top))

    def _show(self, seat: int, cards: int) -> None:
        self.shown[seat] |= cards
        self.hidden &= ~cards

    def takes(self, seat: int, places: int, seen: int = 0) -> bool:
        """The seat gets the cards at these places of the deck, and the cards `seen` are among them."""
        self.places[seat] |= places
        self.packets = (*self.packets, places)
        self._show(seat, seen)
        return self.search.put_all(seen, places)

    def are_elsewhere(self, cards: int, places: int) -> bool:
        """None of these cards that are hidden is at these places."""
        return self.search.put_all(cards & self.hidden, ~places)

    def gives(self, seat: int, cards: int, to: int | None) -> bool:
        """Cards leave a hand in full view: for the hand of `to`, or for None out of play."""
        fits = self.search.put_all(cards & self.hidden, self.places[seat])
        self.hidden &= ~cards
        self.shown[seat] &= ~cards
        if to is not None:
            self.shown[to] |= cards
        return fits

    def lacks(self, seat: int, cards: int) -> bool:
        """The seat holds none of these cards."""
        return not cards & self.shown[seat] and self.are_elsewhere(cards, self.places[seat])

    def holds_some(self, seat: int, book: int) -> bool:
        """The seat holds at least one card of this book."""
        cards = self.book(book)
        return bool(cards & self.shown[seat]) or self.search.put_some(cards & self.hidden, self.places[seat])

    def is_short_of(self, seat: int, book: int) -> bool:
        """The seat does not hold this whole book."""
        cards = self.book(book)
        seen_elsewhere = cards & ~self.hidden & ~self.shown[seat]
        return bool(seen_elsewhere) or self.search.put_some(cards & self.hidden, ~self.places[seat])


def _require(fits: bool) -> None:
    if not fits:
        raise AuthorsError("no deal that fits this view was found")


class _HandEvidence(Evidence):
    """Evidence from the events that the engine gave."""

    _just_drawn = 0  # the places of the draw that a book may now follow

    def _cards(self, names: Iterable[str]) -> int:
        return bits(self.rules.deck.indices[name] for name in names)

    def none_holds_all(self, book: int) -> None:
        """Hands only gain a book's cards until one is shown, so it is enough to say this then, and at the end."""
        _require(all(self.is_short_of(seat, book) for seat in range(self.rules.players)))

    def _ask(self, ask: Ask, drawn: int) -> None:
        rules = self.rules
        item = rules.askable.index(ask.wanted)
        book, wanted = (item, self.book(item)) if rules.ask == "rank" else (item // rules.deck.book_size, 1 << item)
        if rules.ask == "card" and not rules.bluff:
            _require(self.lacks(ask.seat, wanted))
        _require(self.holds_some(ask.seat, book))
        if ask.given or ask.lucky:
            self.none_holds_all(book)
        _require(self.gives(ask.target, self._cards(ask.given), ask.seat) and self.lacks(ask.target, wanted))
        if rules.lucky_draw and not ask.lucky:
            _require(self.are_elsewhere(wanted, drawn))

    def _lay_down(self, laid: BookLaid) -> None:
        cards = self.book(self.rules.deck.books.index(laid.book))
        if self._just_drawn:
            # It was not whole before the draw, or it would have been laid down then.
            _require(self.search.put_some(cards, self._just_drawn))
        _require(self.gives(laid.seat, cards, None))

    def learn(self, event: Event, seat: int, received: Sequence[str]) -> None:
        """Add an event, in which `seat` was dealt or drew the cards `received`."""
        rules, seen = self.rules, self._cards(received)
        if isinstance(event, BookLaid):
            self._lay_down(event)
            return
        self._just_drawn = drawn = self.top_of_stock(cards_drawn(event))
        if isinstance(event, Deal):
            for other in range(rules.players):
                _require(self.takes(other, bits(dealt_places(rules, event.seat, other)), seen if other == seat else 0))
        elif isinstance(event, Ask):
            self._ask(event, drawn)
            seen |= self._cards([event.lucky] if event.lucky else [])
        elif isinstance(event, Claim):
            for card, holder in zip(members(self.book(rules.deck.books.index(event.book))), event.holders, strict=True):
                _require(self.gives(holder, 1 << card, None))
        if drawn:
            _require(self.takes(event.seat, drawn, seen))


def evidence_by_hand(
    rules: Rules, seat: int, history: Sequence[Event], received: Mapping[int, Sequence[str]]
) -> Sequence[Evidence]:
    """The evidence of each hand in a history. `received` has the cards that `seat` got, by the index of the event."""
    hands: list[_HandEvidence] = []
    for index, event in enumerate(history):
        if isinstance(event, Deal):
            hands.append(_HandEvidence(rules))
        hands[-1].learn(event, seat, received.get(index, ()))
    for hand in hands:
        for book in range(len(rules.deck.books)):
            hand.none_holds_all(book)
    return hands
