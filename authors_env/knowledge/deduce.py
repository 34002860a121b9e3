"""What follows for certain from the facts, the hand sizes and, for a seat, its own hand.

A *place* is a seat, or the stock, which comes after the last seat. Deduction is sound, and not complete.
"""

from authors_env.engine.records import MAX_SEATS
from authors_env.engine.sets import alone_in_book, book_marks, books_touched, whole_books, without_lowest
from authors_env.jit.bits import count
from authors_env.jit.compile import Record, inlined, kernel
from authors_env.jit.memory import record

MAX_PLACES = MAX_SEATS + 1

INSIGHT = record(
    open="i8",  # the cards in play whose place is not certain
    holds=("i8", MAX_PLACES),
    may_hold=("i8", MAX_PLACES),  # open cards only
    some_of=("i8", MAX_PLACES),  # in each book that it touches, the place holds at least one of these open cards
    sizes=("i8", MAX_PLACES),
)


@inlined
def place_count(spec: Record) -> int:
    return int(spec.players + (1 if spec.stock_size else 0))


@inlined
def assume(insight: Record, place: int, cards: int) -> None:
    """Put open cards in a place. `deduce` draws the consequences."""
    insight.holds[place] |= cards
    insight.open &= ~cards


@kernel
def deduce(spec: Record, insight: Record) -> bool:
    """Apply every rule until none adds anything. False if the assumptions contradict each other."""
    places, changed = place_count(spec), True
    while changed:
        changed = False
        once = twice = 0
        open_cards = unspoken = insight.open
        for place in range(places):
            holds = insight.holds[place]
            before = insight.may_hold[place] & insight.open
            free = insight.sizes[place] - count(holds)
            if not (free or insight.some_of[place]):
                insight.may_hold[place] = 0
                continue
            owed = books_touched(spec, insight.some_of[place]) & ~books_touched(spec, insight.some_of[place] & holds)
            spare = free - count(owed & spec.first_cards)
            may_hold = before if spare else before & owed & insight.some_of[place]
            if place < spec.players:
                # A whole book would have been laid down.
                may_hold &= ~alone_in_book(spec, ~holds)
            some_of = insight.some_of[place] & may_hold & owed
            if spare < 0 or count(may_hold) < free or book_marks(spec, some_of) != owed & spec.last_cards:
                return False
            forced = may_hold if count(may_hold) == free else alone_in_book(spec, some_of)
            insight.may_hold[place], insight.some_of[place] = may_hold, some_of
            assume(insight, place, forced)
            twice |= once & may_hold
            once |= may_hold
            unspoken = (unspoken & ~owed) | (without_lowest(spec, unspoken) & owed)
        if insight.open & ~once:
            return False
        # A book with as many seats known to hold some as it has open cards has none left for anyone else.
        spoken_for = insight.open & ~books_touched(spec, unspoken) if open_cards == insight.open else 0
        single = insight.open & ~twice
        for place in range(places):
            excluded = insight.may_hold[place] & spoken_for & ~insight.some_of[place]
            insight.may_hold[place] &= ~excluded
            assume(insight, place, insight.may_hold[place] & single)
            changed |= excluded != 0
        changed |= open_cards != insight.open
    for seat in range(spec.players):
        if whole_books(spec, insight.holds[seat]):
            return False
    return True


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
    """What anyone at the table can deduce."""
    _gather(spec, public, facts, insight)
    deduce(spec, insight)


@kernel
def seat_insight(spec: Record, public: Record, facts: Record, own: Record, insight: Record) -> None:
    """What one seat can deduce."""
    _gather(spec, public, facts, insight)
    assume(insight, own.seat, own.hand)
    deduce(spec, insight)
