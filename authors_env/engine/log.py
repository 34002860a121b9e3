"""Public events as 32-bit words, and the way back to typed events."""

from typing import Literal

from authors_env.engine.records import EVENT_CAPACITY
from authors_env.events import Ask, BookLaid, Claim, Deal, Event, Pass, Refill
from authors_env.jit.compile import Record, inlined
from authors_env.rules import Rules

EVENT_KINDS = (
    "none", "hit", "miss", "lucky", "refill", "book", "deal", "pass", "forced pass",
    "claim right", "claim lost", "claim void",
)  # fmt: skip
NONE, HIT, MISS, LUCKY, REFILL, BOOK, DEAL, PASS, FORCED_PASS, CLAIM_RIGHT, CLAIM_LOST, CLAIM_VOID = range(12)
_OUTCOMES: dict[int, Literal["right", "lost", "void"]] = {CLAIM_RIGHT: "right", CLAIM_LOST: "lost", CLAIM_VOID: "void"}


@inlined
def announce(public: Record, kind: int, seat: int, other: int, book: int, cards: int, number: int) -> None:
    """Log an event. `cards` are bits within the book; `other` repeats `seat` where only one takes part."""
    word = kind | seat << 4 | other << 8 | book << 12 | cards << 16 | number << 24
    public.events[public.event_count & (EVENT_CAPACITY - 1)] = word
    public.event_count += 1


def _fields(word: int) -> tuple[int, int, int, int, int, int]:
    return word & 15, word >> 4 & 15, word >> 8 & 15, word >> 12 & 15, word >> 16 & 255, word >> 24 & 63


event_fields = inlined(_fields)


@inlined
def event_at(public: Record, index: int) -> tuple[int, int, int, int, int, int]:
    """The kind, seat, other seat, book, cards and number of one of the latest events."""
    return event_fields(public.events[index & (EVENT_CAPACITY - 1)])


def is_claim(word: int) -> bool:
    return word & 15 >= CLAIM_RIGHT


def with_holders(word: int, public: Record) -> int:
    """A claim's word with its holders above it, so that it can be decoded after the hand is gone."""
    book = _fields(word)[3]
    return word | int(public["named"][book]) << 32 | int(public["holders"][book]) << 64


def decode(rules: Rules, word: int) -> Event:
    kind, seat, other, book, cards, number = _fields(word)
    deck = rules.deck
    if kind in (HIT, MISS, LUCKY):
        names = tuple(deck.names(cards << book * deck.book_size))
        wanted = names[0] if rules.ask == "card" else deck.books[book]
        if kind == HIT:
            return Ask(seat, other, wanted, given=names)
        return Ask(seat, other, wanted, drew=bool(number), lucky=names[0] if kind == LUCKY else None)
    if kind == REFILL:
        return Refill(seat, number)
    if kind == BOOK:
        return BookLaid(seat, deck.books[book])
    if kind == DEAL:
        return Deal(seat, tiebreak=bool(number))
    if kind in (PASS, FORCED_PASS):
        return Pass(seat, other, forced=kind == FORCED_PASS)
    named, holders = (tuple(word >> start + 3 * place & 7 for place in range(deck.book_size)) for start in (32, 64))
    return Claim(seat, deck.books[book], named, holders, _OUTCOMES[kind])
