"""Replays the events in an observation, oldest first, to record what each seat chose and what it passed over.

The belief says which deals are possible. A good player's choices say which are likely: it opens its longest book
first, and does not ignore a book that it could take. Checkpoints depend on every line here.
"""

import numpy as np

from authors_env.engine.log import BOOK, CLAIM_RIGHT, DEAL, HIT, LUCKY, MISS, NONE, REFILL
from authors_env.engine.records import MAX_BOOK_SIZE, MAX_BOOKS, MAX_CARDS, MAX_SEATS
from authors_env.engine.sets import book_cards
from authors_env.jit.bits import count
from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.jit.lanes import LANES
from authors_env.jit.memory import record
from authors_env.legacy.reading import at
from authors_env.observation.layout import EVENT_COLUMNS

_COLUMNS = len(EVENT_COLUMNS)
_ZERO, _ONE = np.float32(0), np.float32(1)
# How likely a seat is to hold a hidden card: if it is known to hold some hidden card of the book, or never asked in it.
_HOLDING, _SILENT = np.float32(2.5), np.float32(0.4)
# A book's ripeness weighs completing it against one hit; its appeal adds for an ask in it, and for each card held.
_COMPLETING, _ENTERED, _HELD = np.float32(0.8), np.float32(0.4), np.float32(0.15)

# By seat and book. A seat *enters* a book with its first ask there, and *opens* it if nobody has asked there before.
(
    HITS, MISSES, LOST,
    REVEALED,  # cards that turned out to have been in the seat's hand unseen
    HOLDS_HIDDEN,  # it holds at least one hidden card
    ENTRY,  # the number of the seat's first ask in the book, from 1
    ENTRIES_BEFORE, OPENINGS_BEFORE, OPENED, RIPENESS_AT_ENTRY,
    RIPENESS,  # from 0 to 1: how well an ask would go, as the table sees it, if the seat holds some of the book
    APPEAL,
    PASSED_TO_OPEN, PASSED_TO_ENTER,  # the greatest ripeness at which the seat opened, or entered, another book
    PASSED_BY, PASSED_IN_ALL,  # by how much its appeal beat the chosen book's: at most, and summed
    ASKS_SINCE,
    _BY_BOOK,
) = range(18)  # fmt: skip
# By seat.
ASKS, ALL_MISSES, ENTRIES, OPENINGS, WAITS, SWITCHES, _BY_SEAT = range(7)

TIMELINE = record(
    by_book=("f4", (MAX_SEATS, _BY_BOOK, LANES)),
    by_seat=("f4", (MAX_SEATS, _BY_SEAT)),
    hit=("f4", (MAX_SEATS, MAX_CARDS)),  # the seat's best chance of catching a card, as the table sees it
    skipped=("f4", (MAX_SEATS, MAX_CARDS)),  # how much better that was than the chance of a card that it asked for
    shown=("i8", MAX_SEATS),
    lacks=("i8", MAX_SEATS),
    hidden="i8",
    askers=("f4", MAX_BOOKS),
    weights=("f4", (MAX_BOOK_SIZE, MAX_SEATS)),
)


@inlined
def _rate_cards(spec: Record, timeline: Record, book: int) -> None:
    for member in range(spec.book_size):
        card, weights = book * spec.book_size + member, timeline.weights[member]
        mass = best = second = _ZERO
        for seat in range(spec.players):
            facts = timeline.by_book[seat]
            weight = np.float32(timeline.shown[seat] >> card & 1)
            if (timeline.hidden & ~timeline.lacks[seat]) >> card & 1:
                weight = _HOLDING if facts[HOLDS_HIDDEN, book] else _ONE if facts[ENTRY, book] else _SILENT
            weights[seat] = weight
            mass, best, second = mass + weight, max(best, weight), max(second, min(best, weight))
        for seat in range(spec.players):
            others = max(mass - weights[seat], np.float32(1e-3))
            timeline.hit[seat, card] = (second if weights[seat] == best else best) / others


@kernel
def _rate_book(spec: Record, timeline: Record, book: int) -> None:
    _rate_cards(spec, timeline, book)
    first = book * spec.book_size
    for seat in range(spec.players):
        facts, held = timeline.by_book[seat], timeline.shown[seat] & book_cards(spec, book)
        # Where the seat needs a hidden card to ask at all, it is given the one that it could least easily catch.
        given, hardest = 0, np.float32(2)
        for card in range(first, first + spec.book_size if facts[HOLDS_HIDDEN, book] or not held else 0):
            if (timeline.hidden & ~timeline.lacks[seat]) >> card & 1 and timeline.hit[seat, card] < hardest:
                given, hardest = 1 << card, timeline.hit[seat, card]
        held |= given
        easiest, completing = _ZERO, _ONE
        for card in range(first, first + spec.book_size):
            if not held >> card & 1:
                easiest, completing = max(easiest, timeline.hit[seat, card]), completing * timeline.hit[seat, card]
        ripeness = (_ONE - _COMPLETING) * easiest + _COMPLETING * completing
        bonus = _ENTERED * (facts[ENTRY, book] > 0) + _HELD * np.float32(count(held))
        facts[RIPENESS, book], facts[APPEAL, book] = (ripeness, ripeness + bonus) if held else (_ZERO, _ZERO)


@inlined
def _start(spec: Record, timeline: Record) -> None:
    timeline.hidden = (1 << spec.cards) - 1
    hit = _ONE / np.float32(spec.players - 1)
    ripeness = (_ONE - _COMPLETING) * hit + _COMPLETING * hit ** np.float32(spec.book_size - 1)
    for seat in range(spec.players):
        timeline.shown[seat] = timeline.lacks[seat] = 0
        for fact in range(_BY_BOOK):
            value = ripeness if fact == RIPENESS else ripeness + _HELD if fact == APPEAL else _ZERO
            for book in range(LANES):
                timeline.by_book[seat, fact, book] = value
        for fact in range(_BY_SEAT):
            timeline.by_seat[seat, fact] = 0
        for card in range(MAX_CARDS):
            timeline.hit[seat, card], timeline.skipped[seat, card] = hit, 0
    for book in range(MAX_BOOKS):
        timeline.askers[book] = 0


@inlined
def _note_choice(spec: Record, timeline: Record, seat: int, book: int) -> None:
    facts, counts = timeline.by_book[seat], timeline.by_seat[seat]
    entering, opening = facts[ENTRY, book] == 0, timeline.askers[book] == 0
    chosen = facts[APPEAL, book]
    for other in range(LANES):
        outside = facts[RIPENESS, other] * np.float32((facts[ENTRY, other] == 0) & (other != book))
        margin = max(facts[APPEAL, other] - chosen + _ENTERED, _ZERO)
        facts[PASSED_TO_OPEN, other] = max(facts[PASSED_TO_OPEN, other], outside * np.float32(opening))
        facts[PASSED_TO_ENTER, other] = max(facts[PASSED_TO_ENTER, other], outside * np.float32(entering))
        facts[PASSED_BY, other] = max(facts[PASSED_BY, other], margin)
        facts[PASSED_IN_ALL, other] += margin * margin
        facts[ASKS_SINCE, other] += _ONE
    facts[PASSED_BY, book] = facts[PASSED_IN_ALL, book] = facts[ASKS_SINCE, book] = 0
    counts[ASKS] += _ONE
    if entering:
        facts[ENTRY, book], facts[RIPENESS_AT_ENTRY, book] = counts[ASKS], facts[RIPENESS, book]
        facts[ENTRIES_BEFORE, book], facts[OPENINGS_BEFORE, book] = counts[ENTRIES], counts[OPENINGS]
        facts[OPENED, book] = opening
        counts[ENTRIES] += _ONE
        counts[OPENINGS] += np.float32(opening)
        timeline.askers[book] += _ONE
    if not timeline.shown[seat] & book_cards(spec, book):
        facts[HOLDS_HIDDEN, book] = 1


@inlined
def _note_skipped_cards(spec: Record, timeline: Record, seat: int, book: int, wanted: int) -> None:
    """Who asks for a hard card before an easy one probably holds the easy one."""
    first, chosen = book * spec.book_size, _ZERO
    for card in range(first, first + spec.book_size):
        chosen = max(chosen, timeline.hit[seat, card] * np.float32(wanted >> card & 1))
    for card in range(first, first + spec.book_size):
        if (timeline.hidden & ~wanted) >> card & 1:
            timeline.skipped[seat, card] = max(timeline.skipped[seat, card], timeline.hit[seat, card] - chosen + 0.1)


@inlined
def _gives_up(timeline: Record, seat: int, book: int, cards: int) -> None:
    if cards & timeline.hidden:
        timeline.by_book[seat, REVEALED, book] += count(cards & timeline.hidden)
        timeline.by_book[seat, HOLDS_HIDDEN, book] = 0
    timeline.shown[seat] &= ~cards
    timeline.hidden &= ~cards


@inlined
def _note_ask(spec: Record, timeline: Record, kind: int, seat: int, other: int, book: int, cards: int) -> None:
    wanted = book_cards(spec, book) if spec.ask_rank else cards
    _note_choice(spec, timeline, seat, book)
    if not spec.ask_rank:
        _note_skipped_cards(spec, timeline, seat, book, wanted)
        timeline.lacks[seat] |= wanted
    if kind == HIT:
        timeline.by_book[seat, HITS, book] += _ONE
        timeline.by_book[other, LOST, book] += count(cards)
        _gives_up(timeline, other, book, cards)
    else:
        timeline.by_book[seat, MISSES, book] += _ONE
        timeline.by_seat[seat, ALL_MISSES] += _ONE
        possible = timeline.shown[other] | (timeline.hidden & ~timeline.lacks[other])
        timeline.by_seat[seat, WAITS] += np.float32(wanted & possible == 0)
    if kind != MISS:
        timeline.hidden &= ~cards
        timeline.shown[seat] |= cards
    timeline.lacks[other] |= wanted


@kernel
def replay(spec: Record, layout: Record, vector: Array, timeline: Record) -> None:
    """A hand longer than `history_length` is replayed as if it began with the oldest event that is left."""
    _start(spec, timeline)
    length = 0
    while length < layout.history_length and int(at(vector, layout.events + length * _COLUMNS)) not in (NONE, DEAL):
        length += 1
    running = -1  # the book of the hit just made, while that book is in play
    for age in range(length - 1, -1, -1):
        row = layout.events + age * _COLUMNS
        kind, seat, other = int(at(vector, row)), int(at(vector, row + 1)), int(at(vector, row + 2))
        book, drew = int(at(vector, row + 3)), at(vector, row + 5) > 0
        if not (0 <= seat < spec.players and 0 <= other < spec.players and 0 <= book < spec.books):
            continue
        if HIT <= kind <= LUCKY:
            cards = int(at(vector, row + 4)) << (book * spec.book_size) & book_cards(spec, book)
            timeline.by_seat[seat, SWITCHES] += np.float32(running not in (-1, book))
            _note_ask(spec, timeline, kind, seat, other, book, cards)
            running = book if kind == HIT else -1
            _rate_book(spec, timeline, book)
        elif kind == BOOK or kind >= CLAIM_RIGHT:
            running = -1
            if kind == BOOK:
                _gives_up(timeline, seat, book, book_cards(spec, book))
            timeline.hidden &= ~book_cards(spec, book)
            for holder in range(spec.players):
                timeline.shown[holder] &= ~book_cards(spec, book)
                for fact in (HOLDS_HIDDEN, RIPENESS, APPEAL):
                    timeline.by_book[holder, fact, book] = 0
        if drew and kind in (MISS, REFILL):
            timeline.lacks[seat] = 0
