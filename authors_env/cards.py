"""Cards, books and their names. A set of cards is an int with one bit a card."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from authors_env.errors import AuthorsError, MalformedMove, brief

RANKS = "23456789TJQKA"
SUITS = "CDHS"
JOKERS = ("BJ", "RJ")  # black and red
_SPELLINGS = str.maketrans("♣♧♦♢♥♡♠♤", "CCDDHHSS", "\ufe0e\ufe0f ")


def _clean(text: object) -> str:
    return text[:20].translate(_SPELLINGS).upper().replace("10", "T") if isinstance(text, str) else ""


@dataclass(frozen=True)
class Deck:
    """The cards of a game, indexed book by book."""

    cards: tuple[str, ...]
    books: tuple[str, ...]

    @property
    def book_size(self) -> int:
        return len(self.cards) // len(self.books)

    def book_cards(self, book: int) -> tuple[str, ...]:
        return self.cards[book * self.book_size : (book + 1) * self.book_size]

    def names(self, card_set: int) -> list[str]:
        return [name for card, name in enumerate(self.cards) if card_set >> card & 1]

    def card_index(self, text: object) -> int:
        if (name := _clean(text)) not in self.cards:
            jokers = f", and the jokers are {' and '.join(JOKERS)}" if JOKERS[0] in self.cards else ""
            raise MalformedMove(
                f"{brief(text)} is no card of this deck; cards are rank then suit, like {self.cards[0]}{jokers}"
            )
        return self.cards.index(name)

    def book_index(self, text: object) -> int:
        name = _clean(text).replace("-", "").replace("_", "")
        for index, book in enumerate(self.books):
            if name == book.upper().replace("-", ""):
                return index
        raise MalformedMove(f"{brief(text)} is no book of this deck; the books are {' '.join(self.books)}")

    def order(self, names: Iterable[str]) -> list[int]:
        """The card indices of a whole deck given by name, checked to hold each card once."""
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise AuthorsError(f"deck must be a list of card names, not {brief(names)}")
        order: list[int] = []
        for name in names:
            try:
                card = self.card_index(name)
            except MalformedMove as error:
                raise AuthorsError(f"deck: {error}") from None
            if card in order:
                raise AuthorsError(f"deck holds {self.cards[card]} twice")
            order.append(card)
        if missing := [name for card, name in enumerate(self.cards) if card not in order]:
            raise AuthorsError(f"deck must hold all {len(self.cards)} cards, but lacks {' '.join(missing)}")
        return order


@cache
def standard_deck(ranks: int, suits: int) -> Deck:
    """The lowest `ranks` ranks in the first `suits` suits; a book is a rank."""
    return Deck(tuple(rank + suit for rank in RANKS[:ranks] for suit in SUITS[:suits]), tuple(RANKS[:ranks]))


@cache
def half_suit_deck(suits: int, eights: bool) -> Deck:
    """The first `suits` suits, each a low and a high book. With `eights`, those and the jokers make a last book."""
    cards = tuple(rank + suit for suit in SUITS[:suits] for rank in RANKS if rank != "8")
    books = tuple(f"{half}-{suit}" for suit in SUITS[:suits] for half in ("low", "high"))
    if eights:
        return Deck((*cards, *(f"8{suit}" for suit in SUITS), *JOKERS), (*books, "eights"))
    return Deck(cards, books)


LITERATURE_DECK = half_suit_deck(len(SUITS), False)
