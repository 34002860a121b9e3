"""Cards, books and their names. A set of cards is an int with one bit a card."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from authors_env.errors import AuthorsError, MalformedMove, brief

RANKS = "23456789TJQKA"
SUITS = "CDHS"
JOKERS = ("BJ", "RJ")  # black and red
_RANK_NAMES = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "jack", "queen", "king", "ace")
RANK_WORDS = dict(zip(_RANK_NAMES, RANKS, strict=True))
SUIT_WORDS = dict(zip(("clubs", "diamonds", "hearts", "spades"), SUITS, strict=True))
_SPELLINGS = {
    **RANK_WORDS,
    **{word + ("es" if word == "six" else "s"): rank for word, rank in RANK_WORDS.items()},
    **SUIT_WORDS,
    **{word.removesuffix("s"): suit for word, suit in SUIT_WORDS.items()},
    **dict(zip("♣♧♦♢♥♡♠♤", "CCDDHHSS", strict=True)),
    **dict.fromkeys(("of", "-", "_", "\ufe0e", "\ufe0f"), ""),  # the last two choose how a symbol is drawn
    "10": "T",
}
_JOKER_WORDS = {"BLACKJOKER": "BJ", "REDJOKER": "RJ"}
_TOKEN = re.compile(r"[a-z]+|10|\S")
_MAX_NAME_LENGTH = 40


def _short_form(text: object) -> str:
    """The name of a card or book in capitals, from any of its spellings: "JC" from "jack of clubs" or "j♣"."""
    if not isinstance(text, str) or len(text) > _MAX_NAME_LENGTH:
        return ""
    name = "".join(_SPELLINGS.get(token, token) for token in _TOKEN.findall(text.lower())).upper()
    return _JOKER_WORDS.get(name, name)


@dataclass(frozen=True)
class Deck:
    """The cards of a game, indexed book by book."""

    cards: tuple[str, ...]
    books: tuple[str, ...]

    @property
    def book_size(self) -> int:
        """How many cards make a book."""
        return len(self.cards) // len(self.books)

    def book_cards(self, book: int) -> tuple[str, ...]:
        """The cards of the book with this index."""
        return self.cards[book * self.book_size : (book + 1) * self.book_size]

    def names(self, card_set: int) -> list[str]:
        """The names of a set of cards, in the deck's order."""
        return [name for card, name in enumerate(self.cards) if card_set >> card & 1]

    @cached_property
    def indices(self) -> dict[str, int]:
        """The index of each card, by its usual name."""
        return {name: card for card, name in enumerate(self.cards)}

    @cached_property
    def _book_indices(self) -> dict[str, int]:
        return {_short_form(name): book for book, name in enumerate(self.books)}

    def card_index(self, text: object) -> int:
        """The index of a card in any spelling, like "TC", "10♣" or "ten of clubs". Else it raises MalformedMove."""
        name = text if isinstance(text, str) and text in self.indices else _short_form(text)
        if name not in self.indices:
            jokers = f", and the jokers are {' and '.join(JOKERS)}" if JOKERS[0] in self.cards else ""
            raise MalformedMove(
                f"{brief(text)} is no card of this deck; cards are rank then suit, like {self.cards[0]}{jokers}"
            )
        return self.indices[name]

    def book_index(self, text: object) -> int:
        """The index of a book in any spelling, like "J", "jacks" or "low clubs". Else it raises MalformedMove."""
        if (name := _short_form(text)) not in self._book_indices:
            raise MalformedMove(f"{brief(text)} is no book of this deck; the books are {' '.join(self.books)}")
        return self._book_indices[name]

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
