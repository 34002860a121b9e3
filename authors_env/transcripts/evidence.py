"""The evidence of a transcript: cards whose suits may be left out, and words for a line that contradicts the rest."""

from collections.abc import Sequence
from typing import Self

from authors_env.errors import AuthorsError
from authors_env.knowledge.deck_search import members
from authors_env.knowledge.evidence import Evidence, bits
from authors_env.transcripts.lines import Vocabulary
from authors_env.transcripts.words import Seen


class NotedEvidence(Evidence):
    """Each `note_` method adds a constraint, or raises an error that says why no deck can fit it.

    Where asks are by rank, unseen cards of a rank are all alike. Cards are then followed under stand-in suits, each
    tied to a real suit once a line gives one.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary.rules)
        self._vocabulary, self._deck = vocabulary, vocabulary.rules.deck
        cards = len(self._deck.cards)
        self.line = 0  # the line being read
        self._stand_in = {} if self.rules.ask == "rank" else {card: card for card in range(cards)}
        self._last_seen = [0] * cards  # lines, by card
        self._denied = [[0] * cards for _ in range(self.rules.players)]  # lines, by seat and card

    def __copy__(self) -> Self:
        twin = super().__copy__()
        twin._stand_in, twin._last_seen = self._stand_in.copy(), self._last_seen.copy()
        twin._denied = [lines.copy() for lines in self._denied]
        return twin

    def named_deck(self) -> list[str]:
        """A deck that fits, with the suits that were given. The others are handed out in order."""
        real = {stand_in: card for card, stand_in in self._stand_in.items()}
        cards = range(len(self._deck.cards))
        spare = [card for card in cards if card not in self._stand_in]
        real.update(zip([card for card in cards if card not in real], spare, strict=True))
        return [self._deck.cards[real[card]] for card in self.search.deck]

    def _book_name(self, cards: int) -> str:
        return self._deck.books[(cards.bit_length() - 1) // self._deck.book_size]

    def _words(self, cards: int) -> str:
        if self.rules.ask == "card":
            return " ".join(self._deck.names(cards))
        return f"{cards.bit_count()} of rank {self._book_name(cards)}"

    def _whereabouts(self, card: int) -> str:
        real = next((real for real, stand_in in self._stand_in.items() if stand_in == card), None)
        name = self._words(1 << card) if real is None else self._deck.cards[real]
        holder = next((seat for seat, shown in enumerate(self.shown) if shown >> card & 1), None)
        if holder is None:
            return f"{name} left play in line {self._last_seen[card]}"
        hand = "your hand" if holder == self._vocabulary.seat else f"the hand of {self._vocabulary.who(holder)}"
        return f"{name} has been in {hand} since line {self._last_seen[card]}"

    def _impossible(self, seat: int, statement: str, cards: int) -> AuthorsError:
        """`cards` are those that the seat was said to hold, some or all."""
        if seat == self._vocabulary.seat:
            return AuthorsError(f"by the earlier lines, you do not {statement}")
        barred = [card for card in members(cards) if not self.search.allowed[card] & self.places[seat]]
        lines = sorted({self._denied[seat][card] for card in barred} - {0, self.line})
        see = f" (see line {', line '.join(map(str, lines))})" if lines else ""
        return AuthorsError(f"no deal that fits the earlier lines lets {self._vocabulary.who(seat)} {statement}{see}")

    def _mark(self, lines: list[int], cards: int) -> None:
        for card in members(cards):
            lines[card] = self.line

    def identify(self, seen: Sequence[Seen], known: int = 0) -> int:
        """The cards that a line speaks of. Those `known` are among them; any others without a suit were hidden."""
        cards = known | bits(self._stand_in[one.card] for one in seen if one.card in self._stand_in)
        for book in {one.book for one in seen} if self.rules.ask == "rank" else ():
            these, rank = [one.card for one in seen if one.book == book], self._deck.books[book]
            unseen = list(members(self.hidden & self.book(book)))
            more = len(these) - (cards & self.book(book)).bit_count()
            if more > len(unseen):
                raise AuthorsError(
                    f"too many of rank {rank}: the earlier lines leave at most {len(these) - more + len(unseen)} here"
                )
            cards |= bits(unseen[: max(more, 0)])
            untied = [card for card in members(cards & self.book(book)) if card not in self._stand_in.values()]
            new = [card for card in these if card is not None and card not in self._stand_in]
            if more < 0 or len(new) > len(untied):
                raise AuthorsError(
                    f"all of a rank is handed over, and {'; '.join(map(self._whereabouts, members(known)))}"
                )
            self._stand_in.update(zip(new, untied, strict=False))
        return cards

    def note_lacks(self, seat: int, cards: int) -> None:
        who = self._vocabulary.who(seat)
        for card in members(cards & self.shown[seat]):
            raise AuthorsError(f"{who} cannot be without it: {self._whereabouts(card)}")
        if not self.lacks(seat, cards):
            by_card = self.rules.ask == "card"
            some = self._words(cards) if by_card else f"more of rank {self._book_name(cards)} than that"
            raise AuthorsError(f"in every deal that fits the lines so far, {who} holds {some}")
        self._mark(self._denied[seat], cards)

    def note_holds_some(self, seat: int, book: int) -> None:
        if not self.holds_some(seat, book):
            statement = f"hold a card of the book {self._deck.books[book]}, as its asker must"
            raise self._impossible(seat, statement, self.book(book) & self.hidden)

    def note_takes(self, seat: int, places: int, seen: Sequence[Seen] = (), other_than: int = 0) -> None:
        """The seat gets the cards at these places of the deck: those `seen`, if any, and none of `other_than`."""
        cards = self.identify(seen)
        for card in members(cards & ~self.hidden):
            raise AuthorsError(f"that card cannot be in the stock: {self._whereabouts(card)}")
        if not self.takes(seat, places, cards):
            raise AuthorsError("no deal that fits the earlier lines leaves that in the stock")
        if not self.are_elsewhere(other_than, places):
            raise AuthorsError("by the earlier lines, this draw must have been lucky")
        self._mark(self._last_seen, cards)

    def note_gives(self, seat: int, cards: int, to: int | None) -> None:
        new = cards & ~self.shown[seat]
        for card in members(new & ~self.hidden):
            raise AuthorsError(f"{self._vocabulary.who(seat)} cannot have that: {self._whereabouts(card)}")
        if not self.gives(seat, cards, to):
            raise self._impossible(seat, f"hold {self._words(cards)}", new)
        self._mark(self._last_seen, cards)
