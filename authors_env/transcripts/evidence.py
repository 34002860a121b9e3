"""What one seat has seen of a hand's cards, held together with a deck that fits it.

A card is *hidden* until this seat sees where it is. A hidden card has never changed hands, so it is with whoever got
its place in the deck, and all that is learnt of it is a demand on that place. Whatever contradicts the rest raises.
"""

import copy
from collections.abc import Iterable, Sequence

from authors_env.errors import AuthorsError
from authors_env.transcripts.deck_search import DeckSearch, members
from authors_env.transcripts.lines import Seen, Vocabulary


class Evidence:
    """Where asks are by rank, unseen cards of a rank are all alike. Cards are then followed under stand-in suits,
    each tied to a real suit once a line gives one.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._rules, self._deck = vocabulary, vocabulary.rules, vocabulary.rules.deck
        cards, players = len(self._deck.cards), self._rules.players
        self.line = 0  # the line being read, for messages
        self._search = DeckSearch(cards)
        self._hidden = (1 << cards) - 1
        self._shown, self._places = [0] * players, [0] * players
        self._top = cards - self._rules.stock_size
        self._stand_in = {} if self._rules.ask == "rank" else {card: card for card in range(cards)}
        self._last_seen, self._denied = [0] * cards, [[0] * cards for _ in range(players)]

    def __copy__(self) -> "Evidence":
        twin = Evidence.__new__(Evidence)
        vars(twin).update(vars(self))
        twin._search, twin._stand_in = copy.copy(self._search), self._stand_in.copy()
        twin._shown, twin._places, twin._last_seen = self._shown.copy(), self._places.copy(), self._last_seen.copy()
        twin._denied = [lines.copy() for lines in self._denied]
        return twin

    @property
    def order(self) -> list[int]:
        """A deck that fits, in stand-in suits."""
        return self._search.deck

    def named_deck(self) -> list[str]:
        """A deck that fits, with the suits that were given. The others are handed out in order."""
        real = {stand_in: card for card, stand_in in self._stand_in.items()}
        cards = range(len(self._deck.cards))
        spare = [card for card in cards if card not in self._stand_in]
        real.update(zip([card for card in cards if card not in real], spare, strict=True))
        return [self._deck.cards[real[card]] for card in self.order]

    def hand(self, seat: int, order: Sequence[int]) -> int:
        """A seat's cards, had the deck been in this order."""
        return self._shown[seat] | self._hidden & sum(1 << order[place] for place in members(self._places[seat]))

    def book(self, book: int) -> int:
        return ((1 << self._deck.book_size) - 1) << book * self._deck.book_size

    def _book_name(self, cards: int) -> str:
        return self._deck.books[(cards.bit_length() - 1) // self._deck.book_size]

    def _words(self, cards: int) -> str:
        if self._rules.ask == "card":
            return " ".join(self._deck.names(cards))
        return f"{cards.bit_count()} of rank {self._book_name(cards)}"

    def _whereabouts(self, card: int) -> str:
        real = next((real for real, stand_in in self._stand_in.items() if stand_in == card), None)
        name = self._words(1 << card) if real is None else self._deck.cards[real]
        holder = next((seat for seat, shown in enumerate(self._shown) if shown >> card & 1), None)
        if holder is None:
            return f"{name} left play in line {self._last_seen[card]}"
        hand = "your hand" if holder == self._vocabulary.seat else f"the hand of {self._vocabulary.who(holder)}"
        return f"{name} has been in {hand} since line {self._last_seen[card]}"

    def _impossible(self, seat: int, claim: str, cards: int = 0) -> AuthorsError:
        """`cards` are those that the seat was said to hold, some or all."""
        who, places = self._vocabulary.who(seat), self._places[seat]
        if seat == self._vocabulary.seat:
            return AuthorsError(f"by the earlier lines, you do not {claim}")
        barred = [card for card in members(cards) if self._search.is_barred(card, places)]
        lines = sorted({self._denied[seat][card] for card in barred} - {0, self.line})
        see = f" (see line {', line '.join(map(str, lines))})" if lines else ""
        return AuthorsError(f"no deal that fits the earlier lines lets {who} {claim}{see}")

    def _show(self, seat: int, cards: int) -> None:
        self._shown[seat] |= cards
        self._hidden &= ~cards
        for card in members(cards):
            self._last_seen[card] = self.line

    def identify(self, seen: Sequence[Seen], known: int = 0) -> int:
        """The cards that a line speaks of. Those `known` are among them; any others without a suit were hidden."""
        cards = known
        for one in seen:
            if one.card in self._stand_in:
                cards |= 1 << self._stand_in[one.card]
        for book in {one.book for one in seen} if self._rules.ask == "rank" else ():
            these, rank = [one.card for one in seen if one.book == book], self._deck.books[book]
            unseen = list(members(self._hidden & self.book(book)))
            more = len(these) - (cards & self.book(book)).bit_count()
            if more > len(unseen):
                raise AuthorsError(
                    f"too many of rank {rank}: the earlier lines leave at most {len(these) - more + len(unseen)} here"
                )
            cards |= sum(1 << card for card in unseen[: max(more, 0)])
            untied = [card for card in members(cards & self.book(book)) if card not in self._stand_in.values()]
            new = [card for card in these if card is not None and card not in self._stand_in]
            if more < 0 or len(new) > len(untied):
                raise AuthorsError(
                    f"all of a rank is handed over, and {'; '.join(map(self._whereabouts, members(known)))}"
                )
            self._stand_in.update(zip(new, untied, strict=False))
        return cards

    def shown(self, seat: int) -> int:
        """The cards seen to be in this hand."""
        return self._shown[seat]

    def holds(self, seat: int, cards: int) -> None:
        new = cards & ~self._shown[seat]
        for card in members(new & ~self._hidden):
            raise AuthorsError(f"{self._vocabulary.who(seat)} cannot have that: {self._whereabouts(card)}")
        if not self._search.put_all(new, self._places[seat]):
            raise self._impossible(seat, f"hold {self._words(cards)}", new)
        self._show(seat, new)

    def lacks(self, seat: int, cards: int) -> None:
        for card in members(cards & self._shown[seat]):
            raise AuthorsError(f"{self._vocabulary.who(seat)} cannot be without it: {self._whereabouts(card)}")
        if not self._search.put_all(cards & self._hidden, ~self._places[seat]):
            some = (
                self._words(cards) if self._rules.ask == "card" else f"more of rank {self._book_name(cards)} than that"
            )
            raise AuthorsError(f"in every deal that fits the lines so far, {self._vocabulary.who(seat)} holds {some}")
        for card in members(cards):
            self._denied[seat][card] = self.line

    def holds_some(self, seat: int, book: int) -> None:
        cards = self.book(book)
        if not cards & self._shown[seat] and not self._search.put_some(cards & self._hidden, self._places[seat]):
            claim = f"hold a card of the book {self._deck.books[book]}, as its asker must"
            raise self._impossible(seat, claim, cards & self._hidden)

    def can_be_short_of(self, seat: int, book: int) -> bool:
        """Take it that the seat does not hold this whole book. False if it must."""
        cards = self.book(book)
        elsewhere = cards & ~self._hidden & ~self._shown[seat]
        return bool(elsewhere) or self._search.put_some(cards & self._hidden, ~self._places[seat])

    def takes(self, seat: int, places: Iterable[int], seen: Sequence[Seen] = (), other_than: int = 0) -> None:
        """The seat gets the cards at these places of the deck: those `seen`, if any, and none of `other_than`."""
        taken, cards = sum(1 << place for place in places), self.identify(seen)
        for card in members(cards & ~self._hidden):
            raise AuthorsError(f"that card cannot be in the stock: {self._whereabouts(card)}")
        if not self._search.put_all(cards, taken):
            raise AuthorsError("no deal that fits the earlier lines leaves that in the stock")
        if not self._search.put_all(other_than & self._hidden, ~taken):
            raise AuthorsError("by the earlier lines, this draw must have been lucky")
        self._places[seat] |= taken
        self._show(seat, cards)

    def top_of_stock(self, count: int) -> range:
        """The next places of the stock, which are then gone from it."""
        self._top += count
        return range(self._top - count, self._top)

    def gives(self, seat: int, cards: int, to: int | None) -> None:
        """Cards leave a hand in full view: for another, or out of play."""
        self.holds(seat, cards)
        self._shown[seat] &= ~cards
        for card in members(cards):
            self._last_seen[card] = self.line
        if to is not None:
            self._shown[to] |= cards
