"""What lies on the table, read from the public events."""

from collections.abc import Sequence

from authors_env.engine.position import Position
from authors_env.events import BookLaid, Claim, Deal, Event
from authors_env.rules import Rules


def this_hand(history: Sequence[Event]) -> Sequence[Event]:
    """The events from the latest deal on."""
    start = next(at for at in reversed(range(len(history))) if isinstance(history[at], Deal))
    return history[start:]


def owners_after(rules: Rules, events: Sequence[Event]) -> dict[str, int | None]:
    """The side that scored each book that left play in these events of one hand; None where nobody did."""
    owners: dict[str, int | None] = {}
    for event in events:
        if isinstance(event, BookLaid):
            owners[event.book] = rules.side(event.seat)
        elif isinstance(event, Claim):
            side = rules.side(event.seat)
            owners[event.book] = {"right": side, "lost": 1 - side, "void": None}[event.outcome]
    return owners


def book_owners(position: Position) -> dict[str, int | None]:
    """As `owners_after`, for the hand being played."""
    return owners_after(position.rules, this_hand(position.history))
