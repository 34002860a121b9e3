"""A summary of a hand's whole public history, updated in constant time an event.

A card is *hidden* until an event shows where it is. With a stock, each hidden card in a hand fills a *slot*,
numbered in the order of arrival. "Does not hold" bars a card from the slots that the seat has at the time,
so a draw weakens it by one slot, and it returns in full when that slot's card is shown.
"""

from authors_env.engine.log import BOOK, CLAIM_RIGHT, DEAL, HIT, LUCKY, MISS, REFILL, event_at
from authors_env.engine.records import MAX_CARDS, MAX_SEATS
from authors_env.engine.sets import book_cards, holder_at, seat_after
from authors_env.jit.bits import count, lowest
from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.jit.lanes import LANES
from authors_env.jit.memory import local, record

MAX_COUNTED_ASKS = 15

FACTS = record(
    events_seen="i8",
    hidden="i8",
    next_slot="i8",
    just_drawn="i8",  # the slot that the last event filled, as a bit
    shown=("i8", MAX_SEATS),
    may_hold=("i8", MAX_SEATS),  # meaningful for hidden cards only, as is `some_of`
    some_of=("i8", MAX_SEATS),  # in each book that it touches, the seat holds at least one of these cards
    asked=("i1", (MAX_SEATS, LANES)),  # by seat and book, padded for vector loads
    slots=("i8", MAX_SEATS),
    fits=("i8", MAX_CARDS),  # by card, the slots that it may fill
)
_SIZES = record(sizes=("i8", MAX_SEATS))


@kernel
def _start_blank(spec: Record, facts: Record, in_play: int, sizes: Array) -> None:
    facts.hidden = in_play
    facts.next_slot = facts.just_drawn = 0
    for seat in range(spec.players):
        facts.shown[seat] = facts.some_of[seat] = 0
        facts.may_hold[seat] = in_play
        facts.slots[seat] = ((1 << sizes[seat]) - 1) << facts.next_slot
        facts.next_slot += sizes[seat]
        for book in range(LANES):
            facts.asked[seat, book] = 0
    for card in range(MAX_CARDS if spec.stock_size else 0):
        facts.fits[card] = -1


@kernel
def _start_hand(spec: Record, facts: Record, first: int) -> None:
    dealt = local(_SIZES)
    for steps in range(spec.players):
        size = (spec.cards - spec.stock_size - steps + spec.players - 1) // spec.players
        dealt.sizes[seat_after(spec, first, steps)] = size
    _start_blank(spec, facts, (1 << spec.cards) - 1, dealt.sizes)


@inlined
def _bar(facts: Record, cards: int, slots: int) -> None:
    while cards:
        facts.fits[lowest(cards)] &= ~slots
        cards &= cards - 1


@inlined
def _slots_for(facts: Record, seat: int, cards: int) -> int:
    slots = 0
    while cards:
        slots |= facts.fits[lowest(cards)]
        cards &= cards - 1
    return int(slots & facts.slots[seat])


@kernel
def _recount(facts: Record, seat: int) -> None:
    cards, slots = 0, facts.slots[seat]
    for card in range(MAX_CARDS):
        cards |= (1 if facts.fits[card] & slots else 0) << card
    facts.may_hold[seat] = cards


@inlined
def _lacks(spec: Record, facts: Record, seat: int, cards: int) -> None:
    facts.may_hold[seat] &= ~cards
    facts.some_of[seat] &= ~cards
    if spec.stock_size:
        _bar(facts, cards, facts.slots[seat])


@inlined
def _holds_some(spec: Record, facts: Record, seat: int, book: int) -> None:
    cards = book_cards(spec, book)
    if facts.shown[seat] & cards:
        return
    cards &= facts.hidden
    if not facts.some_of[seat] & cards:
        facts.some_of[seat] |= facts.may_hold[seat] & cards
    if spec.stock_size:
        cards &= facts.some_of[seat]
        slots = _slots_for(facts, seat, cards)
        if count(slots) == 1:
            for card in range(MAX_CARDS):
                facts.fits[card] &= ~(0 if cards >> card & 1 else slots)
            _recount(facts, seat)


@kernel
def _gives_up(spec: Record, facts: Record, seat: int, cards: int, drawn_slot: int) -> None:
    """Cards of one book leave a hand in full view. `drawn_slot`, if any, is known to hold one of them."""
    facts.shown[seat] &= ~cards
    cards &= facts.hidden
    if not cards:
        return
    facts.hidden &= ~cards
    if facts.some_of[seat] & cards:
        facts.some_of[seat] &= ~book_cards(spec, spec.book_of[lowest(cards)])
    if spec.stock_size:
        facts.slots[seat] &= ~drawn_slot
        candidates = _slots_for(facts, seat, cards)
        for _ in range(count(cards) - count(drawn_slot)):
            # Which slot emptied is unknown. Drop the oldest, and let whatever fitted it fit the others.
            oldest = candidates & -candidates
            candidates ^= oldest
            facts.slots[seat] ^= oldest
            for card in range(MAX_CARDS):
                facts.fits[card] |= candidates if facts.fits[card] & oldest else 0
        _recount(facts, seat)


@inlined
def _draws(facts: Record, seat: int, number: int, barred: int) -> None:
    slots = ((1 << number) - 1) << facts.next_slot
    facts.next_slot += number
    facts.slots[seat] |= slots
    facts.may_hold[seat] |= ~barred
    facts.just_drawn = slots if number == 1 else 0
    _bar(facts, barred, slots)


@kernel
def catch_up(spec: Record, public: Record, facts: Record) -> None:
    """Learn from the events that `facts` has not seen yet."""
    for index in range(facts.events_seen, public.event_count):
        kind, seat, other, book, cards, number = event_at(public, index)
        cards <<= book * spec.book_size
        drawn_slot, facts.just_drawn = facts.just_drawn, 0
        if kind in (HIT, MISS, LUCKY):
            wanted = book_cards(spec, book) if spec.ask_rank else cards
            facts.asked[seat, book] = min(facts.asked[seat, book] + 1, MAX_COUNTED_ASKS)
            if not spec.ask_rank and (kind != MISS or not spec.bluff):
                _lacks(spec, facts, seat, wanted)
            _holds_some(spec, facts, seat, book)
            if kind == HIT:
                _gives_up(spec, facts, other, cards, 0)
            _lacks(spec, facts, other, wanted)
            if kind != MISS:
                facts.hidden &= ~cards
                facts.shown[seat] |= cards
            elif number:
                _draws(facts, seat, 1, wanted if spec.lucky_draw else 0)
        elif kind == BOOK:
            _gives_up(spec, facts, seat, book_cards(spec, book), drawn_slot)
        elif kind == REFILL:
            _draws(facts, seat, number, 0)
        elif kind == DEAL:
            _start_hand(spec, facts, seat)
        elif kind >= CLAIM_RIGHT:
            for place in range(spec.book_size):
                _gives_up(spec, facts, holder_at(public.holders[book], place), 1 << (book * spec.book_size + place), 0)
    facts.events_seen = public.event_count


@kernel
def recall(spec: Record, public: Record, facts: Record, events: int) -> None:
    """Fill `facts` from the latest `events` events alone, as a player with a short memory would."""
    before = local(_SIZES)
    for seat in range(spec.players):
        before.sizes[seat] = public.sizes[seat]
    in_play, start = public.in_play, public.event_count
    while start > public.event_count - events:
        kind, seat, other, book, _, number = event_at(public, start - 1)
        if kind == DEAL:
            break
        start -= 1
        before.sizes[seat] -= number
        if kind == HIT:
            before.sizes[other] += number
        elif kind == BOOK or kind >= CLAIM_RIGHT:
            in_play |= book_cards(spec, book)
            for place in range(spec.book_size):
                before.sizes[seat if kind == BOOK else holder_at(public.holders[book], place)] += 1
    _start_blank(spec, facts, in_play, before.sizes)
    facts.events_seen = start
    catch_up(spec, public, facts)
