"""What a seat can deduce about each hand, by the names of cards and books."""

from dataclasses import dataclass

import numpy as np

from authors_env.seat_view import SeatView


@dataclass(frozen=True)
class Certain:
    """What is certain of one hand.

    Attributes:
        seat: Whose hand it is.
        cards: How many cards it has.
        holds: The cards known to be in it. Where asks are by rank, the rank of each.
        holds_some_of: The books of which it has a card, though no one card is known.
        holds_none_of: The books of which it has no card.
        lacks: Other cards known not to be in it. It is empty where asks are by rank.
    """

    seat: int
    cards: int
    holds: list[str]
    holds_some_of: list[str]
    holds_none_of: list[str]
    lacks: list[str]


def certainties(view: SeatView) -> list[Certain]:
    """Each seat's hand, leaving out what follows from a card's being in another hand or out of play."""
    known, deck = view.knowledge(), view.rules.deck
    by_rank = view.rules.ask == "rank"
    cards, books = np.array(deck.cards), np.array(deck.books)
    by_book = (len(books), deck.book_size)
    unplaced = ~known.holds.any(axis=0) & ~known.lacks.all(axis=0)
    hands = []
    for seat, size in enumerate(view.hand_sizes):
        holds = known.holds[seat]
        lacks = known.lacks[seat] & unplaced & (holds.sum() < size)
        some_of = known.holds_some[seat] & ~holds.reshape(by_book).any(axis=1)
        none_of = known.lacks[seat].reshape(by_book).all(axis=1) & lacks.reshape(by_book).any(axis=1)
        hands.append(
            Certain(
                seat=seat,
                cards=size,
                holds=(books.repeat(deck.book_size) if by_rank else cards)[holds].tolist(),
                holds_some_of=books[some_of].tolist(),
                holds_none_of=books[none_of].tolist(),
                lacks=[] if by_rank else cards[lacks & ~none_of.repeat(deck.book_size)].tolist(),
            )
        )
    return hands
