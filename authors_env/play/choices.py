"""A seat's legal moves, grouped as a person picks them. The engine decides what is legal."""

from dataclasses import dataclass

from authors_env.errors import IllegalMove
from authors_env.view import View


@dataclass(frozen=True)
class Choices:
    """Any of `targets` can be asked for any of `wanted`. A claim names `holders` for the cards outside one's hand."""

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
    legal = [move.split() for move in view.legal_moves()]

    def found(verb: str, place: int) -> list[str]:
        return list(dict.fromkeys(words[place] for words in legal if words[0] == verb))

    books = found("claim", 1)
    holders = [seat for seat in range(view.rules.players) if books and _may_name(view, books[0], seat)]
    targets, receivers = (sorted(map(int, found(verb, 1))) for verb in ("ask", "pass"))
    return Choices(targets, found("ask", 2), books, holders, receivers)
