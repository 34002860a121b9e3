"""What a deep network is told about a book beyond `features`: how each listed seat has treated it, and card by card.

Checkpoints depend on every line here.
"""

import math

import numpy as np

from authors_env.engine.records import MAX_BOOKS, MAX_SEATS
from authors_env.engine.sets import book_cards
from authors_env.jit.bits import count
from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.jit.memory import record
from authors_env.legacy.features import CERTAIN, seat_slots
from authors_env.legacy.reading import at
from authors_env.legacy.timeline import (
    ALL_MISSES,
    APPEAL,
    ASKS,
    ASKS_SINCE,
    ENTRIES,
    ENTRIES_BEFORE,
    ENTRY,
    HITS,
    HOLDS_HIDDEN,
    LOST,
    MISSES,
    OPENED,
    OPENINGS,
    OPENINGS_BEFORE,
    PASSED_BY,
    PASSED_IN_ALL,
    PASSED_TO_ENTER,
    PASSED_TO_OPEN,
    REVEALED,
    RIPENESS,
    RIPENESS_AT_ENTRY,
    SWITCHES,
    WAITS,
)

_GRIDS, _BOOK, _HISTORY, _STYLE = 3, 3, 23, 9
_ZERO, _ONE = np.float32(0), np.float32(1)
_BY_BOOK = ("f4", (MAX_SEATS, MAX_BOOKS))

# A seat's *length* in a book is how many of its cards it was dealt or drew.
HINDSIGHT = record(
    least=_BY_BOOK,
    likely=_BY_BOOK,
    most=_BY_BOOK,
    style=("f4", (MAX_SEATS, _STYLE)),
    appeals=("f4", (MAX_SEATS, 2)),  # of the two best books that the seat has entered
)


def timeline_features(book_size: int, teams: bool) -> int:
    """The block starts with the chances, as a grid of [seat slot, card slot]."""
    return seat_slots(teams) * (_GRIDS * book_size + _HISTORY + _STYLE) + book_size + _BOOK


def timeline_card_columns(book_size: int, teams: bool, slot: int) -> list[int]:
    """Where the block describes the card that is listed in this slot: in each grid, and at its end."""
    in_grids = range(slot, _GRIDS * seat_slots(teams) * book_size, book_size)
    return [*in_grids, timeline_features(book_size, teams) - book_size + slot]


@inlined
def _measure_lengths(spec: Record, reading: Record, timeline: Record, hindsight: Record, seat: int) -> None:
    facts = timeline.by_book[seat]
    for book in range(spec.books):
        certain = expected = possible = _ZERO
        for card in range(book * spec.book_size, (book + 1) * spec.book_size):
            chance = reading.chance[seat, card] * np.float32(timeline.hidden >> card & 1)
            certain += np.float32(chance > CERTAIN)
            expected, possible = expected + chance, possible + np.float32(chance > 0)
        revealed = facts[REVEALED, book]
        hindsight.least[seat, book] = revealed + max(certain, facts[HOLDS_HIDDEN, book])
        hindsight.likely[seat, book] = revealed + expected
        hindsight.most[seat, book] = min(revealed + possible, spec.book_size - 1)


@kernel
def look_back(
    spec: Record, layout: Record, vector: Array, reading: Record, timeline: Record, hindsight: Record
) -> None:
    """Work out what each seat must have been dealt, and its style of asking."""
    for seat in range(spec.players):
        _measure_lengths(spec, reading, timeline, hindsight, seat)
        facts, counts, style = timeline.by_book[seat], timeline.by_seat[seat], hindsight.style[seat]
        best = second = opened_length = untouched = _ZERO
        unexplained = unseen = at(vector, layout.hand_sizes + seat) - count(timeline.shown[seat])
        for book in range(spec.books):
            opened_length += facts[OPENED, book] * (hindsight.likely[seat, book] * 2 / spec.book_size - 1)
            if facts[ENTRY, book]:
                best, second = max(best, facts[APPEAL, book]), max(second, min(best, facts[APPEAL, book]))
                unexplained -= hindsight.likely[seat, book] - facts[REVEALED, book]
            else:
                untouched += np.float32(hindsight.most[seat, book] > facts[REVEALED, book])
        hindsight.appeals[seat, 0], hindsight.appeals[seat, 1] = best, second
        style[0], style[1], style[2] = unseen / 8, unexplained / 8, min(unexplained / max(untouched, _ONE), 3.0)
        style[3], style[4], style[5] = counts[ENTRIES] / 4, counts[OPENINGS] / 3, math.sqrt(counts[ALL_MISSES]) / 2
        style[6] = 2 * opened_length / (counts[OPENINGS] + 1)
        style[7], style[8] = min(counts[WAITS], 3.0) / 2, min(counts[SWITCHES], 3.0) / 2


@inlined
def _length_bounds(spec: Record, timeline: Record, hindsight: Record, seat: int, book: int, row: Array) -> None:
    """If the seat opens its longest book, this one is no longer than those it opened before, nor shorter than later."""
    facts = timeline.by_book[seat]
    entry = facts[ENTRY, book] if facts[ENTRY, book] else timeline.by_seat[seat, ASKS] + 1
    cap = likely_cap = np.float32(spec.book_size - 1)
    floor = likely_floor = _ZERO
    for other in range(spec.books):
        if 0 < facts[ENTRY, other] < entry:
            if facts[OPENED, other]:
                cap, likely_cap = min(cap, hindsight.most[seat, other]), min(likely_cap, hindsight.likely[seat, other])
        elif other != book and facts[ENTRY, book]:
            floor = max(floor, hindsight.least[seat, other])
            likely_floor = max(likely_floor, hindsight.likely[seat, other])
    scale = np.float32(4 / spec.book_size)
    row[0], row[1] = (spec.book_size - 1 - cap) * scale, (spec.book_size - 1 - likely_cap) * scale
    row[2], row[3] = floor * scale / 2, likely_floor * scale / 2


@inlined
def _describe_history(spec: Record, timeline: Record, hindsight: Record, seat: int, book: int, row: Array) -> None:
    facts, appeals = timeline.by_book[seat], hindsight.appeals[seat]
    entered, scale = facts[ENTRY, book] > 0, np.float32(2 / spec.book_size)
    _length_bounds(spec, timeline, hindsight, seat, book, row)
    row[4], row[5], row[6] = entered, facts[OPENED, book], facts[HOLDS_HIDDEN, book]
    row[7], row[8] = math.sqrt(facts[HITS, book]), math.sqrt(facts[MISSES, book])
    row[9], row[10] = math.sqrt(facts[LOST, book]), facts[REVEALED, book] * scale
    row[11] = entered / (1 + facts[ENTRIES_BEFORE, book])
    row[12] = facts[OPENED, book] / (1 + facts[OPENINGS_BEFORE, book])
    row[13], row[14] = 2 * math.sqrt(facts[RIPENESS_AT_ENTRY, book]), 2 * math.sqrt(facts[RIPENESS, book])
    row[15], row[16] = 2 * math.sqrt(facts[PASSED_TO_OPEN, book]), 2 * math.sqrt(facts[PASSED_TO_ENTER, book])
    row[17], row[18] = 2 * facts[PASSED_BY, book], min(math.sqrt(facts[PASSED_IN_ALL, book]), 3.0)
    row[19] = entered / (1 + facts[ASKS_SINCE, book])
    row[20] = appeals[1] if entered and facts[APPEAL, book] == appeals[0] else appeals[0]
    row[21], row[22] = facts[APPEAL, book], count(timeline.shown[seat] & book_cards(spec, book)) * scale
    for index in range(_STYLE):
        row[_HISTORY + index] = hindsight.style[seat, index]


@kernel
def describe_timeline(
    spec: Record, reading: Record, work: Record, timeline: Record, hindsight: Record, book: int, slots: int,
    row: Array,
) -> None:  # fmt: skip
    """Write the timeline's part of a book's row, which lists `slots` seats."""
    size, cells = spec.book_size, slots * spec.book_size
    for seat in range(spec.players):
        slot = work.seat_slot[book, seat]
        if seat and not slot:
            continue
        for card in range(book * size, (book + 1) * size):
            cell = slot * size + work.card_slot[card]
            row[np.uint64(cell)], row[np.uint64(cells + cell)] = reading.chance[seat, card], reading.table[seat, card]
            row[np.uint64(2 * cells + cell)] = 3 * timeline.skipped[seat, card] * (timeline.hidden >> card & 1)
        start = _GRIDS * cells + slot * (_HISTORY + _STYLE)
        _describe_history(spec, timeline, hindsight, seat, book, row[start:])
    rest = row[_GRIDS * cells + slots * (_HISTORY + _STYLE) :]
    rest[0], rest[1] = timeline.askers[book] == 0, timeline.askers[book] / 2
    rest[2] = count(timeline.hidden & book_cards(spec, book)) * 2 / size
    for card in range(book * size, (book + 1) * size):
        rest[_BOOK + work.card_slot[card]] = timeline.hidden >> card & 1
