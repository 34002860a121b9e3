"""What follows for certain from the facts, the hand sizes and, for a seat, its own hand.

A *place* is a seat, or the stock, which comes after the last seat. Deduction is sound, and not complete.
"""

import numpy as np

from authors_env.engine.records import MAX_SEATS
from authors_env.engine.sets import alone_in_book, book_marks, books_touched, whole_books, without_lowest
from authors_env.jit.bits import count, lowest
from authors_env.jit.compile import Record, inlined, kernel
from authors_env.jit.memory import copy_record, local, record

MAX_PLACES = MAX_SEATS + 1
_SHAPE = record(first_cards="i8", last_cards="i8", book_size="i8")

INSIGHT = record(
    open="i8",  # the cards in play whose place is not certain
    holds=("i8", MAX_PLACES),
    may_hold=("i8", MAX_PLACES),  # open cards only
    some_of=("i8", MAX_PLACES),  # in each book that it touches, the place holds at least one of these open cards
    sizes=("i8", MAX_PLACES),
)


@inlined
def place_count(spec: Record) -> int:
    """The number of seats, and one more if the game has a stock."""
    return int(spec.players + (1 if spec.stock_size else 0))


@inlined
def assume(insight: Record, place: int, cards: int) -> None:
    """Put open cards in a place. `deduce` draws the consequences."""
    insight.holds[place] |= cards
    insight.open &= ~cards


@inlined
def possible_cards(insight: Record, places: int) -> int:
    """The cards that any of `places`, given as bits, holds or may hold."""
    cards = 0
    while places:
        cards |= insight.holds[np.uint64(lowest(places))] | insight.may_hold[np.uint64(lowest(places))]
        places &= places - 1
    return cards


@kernel
def _propagate(rules: Record, insight: Record, unsettled: int) -> bool:
    """Apply the rules until none adds anything. `unsettled` has a bit for each place that may hold open cards."""
    # A copy that no store to `insight` can touch, so that its fields stay in registers.
    spec = local(_SHAPE)
    spec.first_cards, spec.last_cards, spec.book_size = rules.first_cards, rules.last_cards, rules.book_size
    stock, open_cards, changed = np.uint64(rules.players), insight.open, True
    while changed:
        once = twice = excluded = 0  # the cards that one place may hold, that several may, and that one has lost
        open_before = spare_cards = open_cards
        places = unsettled
        while places:
            place = np.uint64(lowest(places))
            places &= places - 1
            holds, some_of = insight.holds[place], insight.some_of[place]
            free = insight.sizes[place] - count(holds)
            # The books of which it must hold a card that is still open.
            needed = books_touched(spec, some_of) & ~books_touched(spec, some_of & holds)
            room = free - count(needed & spec.first_cards)
            may_hold = insight.may_hold[place] & open_cards & (-1 if room else needed & some_of)
            # A whole book would have been laid down.
            may_hold &= ~alone_in_book(spec, ~holds) | (-1 if place == stock else 0)
            some_of &= may_hold & needed
            if (room < 0) | (count(may_hold) < free) | (book_marks(spec, some_of) != needed & spec.last_cards):
                return False
            forced = alone_in_book(spec, some_of) | (may_hold if count(may_hold) == free else 0)
            insight.holds[place], insight.may_hold[place], insight.some_of[place] = holds | forced, may_hold, some_of
            unsettled &= ~((may_hold == 0) << np.int64(place))
            open_cards &= ~forced
            twice |= once & may_hold
            once |= may_hold
            spare_cards = (spare_cards & ~needed) | (without_lowest(spec, spare_cards) & needed)
        if open_cards & ~once:
            return False
        # A book with as many seats known to hold some as it has open cards has none left for anyone else.
        spoken_for = open_cards & ~books_touched(spec, spare_cards) if open_before == open_cards else 0
        single = open_cards & ~twice
        places = unsettled if spoken_for | single else 0
        while places:
            place = np.uint64(lowest(places))
            places &= places - 1
            lost = insight.may_hold[place] & spoken_for & ~insight.some_of[place]
            insight.may_hold[place] &= ~lost
            insight.holds[place] |= insight.may_hold[place] & single
            open_cards &= ~(insight.may_hold[place] & single)
            excluded |= lost
        changed = (excluded != 0) | (open_before != open_cards)
    insight.open = open_cards
    return True


@inlined
def _every_place(spec: Record) -> int:
    return (1 << place_count(spec)) - 1


@inlined
def _add_hand(spec: Record, own: Record, insight: Record) -> None:
    assume(insight, own.seat, own.hand)
    insight.may_hold[np.uint64(own.seat)] = insight.some_of[np.uint64(own.seat)] = 0
    _propagate(spec, insight, _every_place(spec) & ~(1 << own.seat))


@inlined
def deduce(spec: Record, insight: Record) -> bool:
    """Apply every rule until none adds anything. False if the assumptions contradict each other."""
    sound = _propagate(spec, insight, _every_place(spec))
    for seat in range(spec.players):
        sound &= whole_books(spec, insight.holds[seat]) == 0
    return sound


@inlined
def _gather(spec: Record, public: Record, facts: Record, insight: Record) -> None:
    insight.open = facts.hidden
    for seat in range(spec.players):
        insight.holds[seat], insight.sizes[seat] = facts.shown[seat], public.sizes[seat]
        insight.may_hold[seat] = facts.may_hold[seat] & facts.hidden
        insight.some_of[seat] = facts.some_of[seat] & facts.hidden
    stock = spec.players
    insight.holds[stock] = insight.some_of[stock] = 0
    insight.may_hold[stock], insight.sizes[stock] = facts.hidden if public.stock else 0, public.stock


@kernel
def table_insight(spec: Record, public: Record, facts: Record, insight: Record) -> None:
    """Fill `insight` with what anyone at the table can deduce."""
    _gather(spec, public, facts, insight)
    _propagate(spec, insight, _every_place(spec))


@kernel
def seat_insight(spec: Record, public: Record, facts: Record, own: Record, insight: Record) -> None:
    """Fill `insight` with what the seat whose cards are in `own` can deduce."""
    _gather(spec, public, facts, insight)
    _add_hand(spec, own, insight)


@inlined
def add_own_hand(spec: Record, table: Record, own: Record, insight: Record) -> None:
    """As `seat_insight`, and quicker for one who has the table's insight already."""
    copy_record(insight, table)
    _add_hand(spec, own, insight)
