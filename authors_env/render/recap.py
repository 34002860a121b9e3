"""What lies on the table, read from the public events."""

from collections.abc import Sequence

from authors_env.engine.position import Position
from authors_env.events import BookLaid, Claim, Deal, Event


def this_hand(history: Sequence[Event]) -> Sequence[Event]:
    """The events from the latest deal on."""
    start = next(at for at in reversed(range(len(history))) if isinstance(history[at], Deal))
    return history[start:]


def book_owners(position: Position) -> dict[str, int | None]:
    """The side that scored each book that has left play in this hand; None where nobody did."""
    owners: dict[str, int | None] = {}
    for event in this_hand(position.history):
        if isinstance(event, BookLaid):
            owners[event.book] = position.rules.side(event.seat)
        elif isinstance(event, Claim):
            side = position.rules.side(event.seat)
            owners[event.book] = {"right": side, "lost": 1 - side, "void": None}[event.outcome]
    return owners
