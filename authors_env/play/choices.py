"""A seat's legal moves, grouped as a person picks them. The engine decides what is legal."""

from dataclasses import dataclass

from authors_env.errors import IllegalMove
from authors_env.view import View


@dataclass(frozen=True)
class Choices:
    """What a seat may choose from.

    Attributes:
        targets: The seats that can be asked.
        wanted: The cards or ranks that any of them can be asked for.
        books: The books that can be claimed.
        holders: The seats that a claim can name for a card outside the claimer's hand.
        receivers: The seats to which the turn can be passed.
    """

    targets: list[int]
    wanted: list[str]
    books: list[str]
    holders: list[int]
    receivers: list[int]


def _may_name(view: View, book: str, holder: int) -> bool:
    rules, hand = view.rules, view.hand
    named = (view.seat if card in hand else holder for card in rules.deck.book_cards(rules.deck.book_index(book)))
    try:
        view.to_actions(f"claim {book} {' '.join(map(str, named))}")
    except IllegalMove:
        return False
    return True


def choices_of(view: View) -> Choices:
    """The choices of the seat whose `view` this is. Off turn there are none."""
    legal = [move.split() for move in view.legal_moves()]

    def found(verb: str, place: int) -> list[str]:
        return list(dict.fromkeys(words[place] for words in legal if words[0] == verb))

    books = found("claim", 1)
    holders = [seat for seat in range(view.rules.players) if books and _may_name(view, books[0], seat)]
    targets = sorted(map(int, found("ask", 1)))
    receivers = sorted(map(int, found("pass", 1)))
    return Choices(targets, found("ask", 2), books, holders, receivers)
