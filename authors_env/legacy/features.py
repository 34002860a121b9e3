"""Describes the table, and each book in play, for the network.

No feature names a rank, a suit or a number of seats: cards and seats are listed in order of importance.
So the same weights serve every card, book and table size. Checkpoints depend on every line here.
"""

import math

import numpy as np

from authors_env.engine.records import MAX_BOOK_SIZE, MAX_BOOKS, MAX_CARDS, MAX_SEATS
from authors_env.jit.compile import Array, Record, inlined
from authors_env.jit.memory import record
from authors_env.legacy.reading import at
from authors_env.observation.layout import ABSENT

TABLE_FEATURES, HOLDING = 21, 11
_SUMMARY, _CARD = 16, 7
_OPPONENTS_LISTED, _TEAMMATES_LISTED = 3, 2
CERTAIN = 0.99995
_ONE = np.float32(1)

WORK = record(
    holding=("f4", (MAX_BOOKS, MAX_SEATS, HOLDING)),
    best=("f4", MAX_CARDS),  # the likeliest opponent's chance
    second=("f4", MAX_CARDS),
    reach=("f4", MAX_CARDS),  # that, and the chance that the card is on the observer's side already
    claimable=("f4", MAX_BOOKS),
    threat=("f4", MAX_SEATS),
    token_of=("i8", MAX_BOOKS),
    cards=("f4", (MAX_BOOK_SIZE, _CARD)),
    keys=("f4", MAX_SEATS),
    spotted=("f4", MAX_BOOK_SIZE),
    card_slot=("i8", MAX_CARDS),  # where a card is listed in its book's row
    seat_slot=("i8", (MAX_BOOKS, MAX_SEATS)),  # likewise, from 1; 0 for the observer and for seats left out
)


def seat_slots(teams: bool) -> int:
    """How many seats a book's row lists, the observer included."""
    return 1 + _OPPONENTS_LISTED + _TEAMMATES_LISTED * teams


def book_features(book_size: int, teams: bool) -> int:
    """The length of a book's row, without its timeline."""
    return _SUMMARY + _CARD * book_size + HOLDING * (seat_slots(teams) - 1)


def card_columns(slot: int) -> range:
    """Where a book's row describes the card that it lists in this slot."""
    return range(_SUMMARY + _CARD * slot, _SUMMARY + _CARD * (slot + 1))


def holds_some_columns(book_size: int) -> list[int]:
    """Where a book's row has the chance that the observer, and each listed opponent, holds any of it."""
    return [0, *(_SUMMARY + _CARD * book_size + HOLDING * slot + 2 for slot in range(_OPPONENTS_LISTED))]


@inlined
def _rank_among(keys: Array, length: int, index: int) -> int:
    """Where an entry comes when the keys are sorted downwards."""
    rank = 0
    for other in range(length):
        rank += (keys[other] > keys[index]) | ((keys[other] == keys[index]) & (other < index))
    return rank


@inlined
def _describe_cards(spec: Record, reading: Record, work: Record, book: int, row: Array) -> None:
    size = spec.book_size
    for member in range(size):
        card = book * size + member
        best = second = mate = ours = spotted = np.float32(0)
        for seat in range(1, spec.players):
            chance = reading.chance[seat, card]
            if spec.side_of[seat]:
                best, second = max(best, chance), max(second, min(best, chance))
                spotted = max(spotted, reading.table[seat, card])
            else:
                mate, ours = max(mate, chance), ours + chance
        mine = reading.chance[0, card]
        work.best[card], work.second[card], work.reach[card] = best, second, best + ours + mine
        work.spotted[member] = max(spotted, reading.table[0, card])
        work.keys[member] = mine * (np.float32(2) + reading.table[0, card]) + best - ours
        values = (mine, reading.table[0, card], best, second, mate, reading.chance[spec.players, card], spotted)
        for index in range(_CARD):
            work.cards[member, index] = values[index]
    for member in range(size):
        slot = work.card_slot[book * size + member] = _rank_among(work.keys, size, member)
        start = _SUMMARY + _CARD * slot
        for index in range(_CARD):
            row[np.uint64(start + index)] = work.cards[member, index]


@inlined
def _summarise(spec: Record, reading: Record, work: Record, book: int, row: Array) -> None:
    held = exposed = suspected = takes = mates = stock = np.float32(0)
    completing = claimable = unopposed = _ONE
    for member in range(spec.book_size):
        card = book * spec.book_size + member
        held += reading.chance[0, card]
        exposed += np.float32(reading.table[0, card] > CERTAIN)
        suspected += reading.table[0, card] * reading.chance[0, card]
        takes += np.float32(work.best[card] > CERTAIN)
        mates += work.reach[card] - work.best[card] - reading.chance[0, card]
        stock += reading.chance[spec.players, card]
        completing *= work.reach[card]
        claimable *= max(reading.chance[0, card], work.cards[member, 4])
        unopposed *= work.reach[card] - work.best[card]
    work.claimable[book] = claimable
    missing, scale = spec.book_size - held, 2.0 / spec.book_size
    row[0], row[1], row[2], row[3] = held > 0, held * scale, missing == 1, missing == 2
    row[4], row[5], row[6], row[7] = exposed * scale, suspected * scale, takes * scale, mates * scale
    row[8], row[9], row[10], row[11] = stock * scale, completing, math.sqrt(abs(completing)), claimable
    row[12], row[13] = unopposed, reading.holds_some[0, book]
    row[14], row[15] = 0.5 * math.sqrt(reading.asked[0, book]), reading.recency[0, book]


@inlined
def _describe_holdings(spec: Record, layout: Record, vector: Array, reading: Record, work: Record, book: int) -> None:
    size, first_in_turn = spec.book_size, True
    for seat in range(1, spec.players):
        expected = certain = np.float32(0)
        none = completing = _ONE
        for member in range(size):
            chance = reading.chance[seat, book * size + member]
            expected += chance
            certain += np.float32(chance > CERTAIN)
            none *= _ONE - chance
            completing *= chance + (_ONE - chance) * work.spotted[member]
        hand_size, holding = at(vector, layout.hand_sizes + seat), work.holding[book, seat]
        some = max(reading.holds_some[seat, book], _ONE - none)
        holding[0], holding[1], holding[2] = expected * 2 / size, certain * 2 / size, some
        holding[3], holding[4] = reading.holds_some[seat, book], 0.5 * math.sqrt(reading.asked[seat, book])
        holding[5], holding[6] = reading.recency[seat, book], completing * some
        holding[7], holding[8], holding[9] = first_in_turn and hand_size > 0, seat / spec.players, hand_size / 10
        holding[10] = reading.books_shown[seat] / 3
        first_in_turn &= hand_size == 0
        work.threat[seat] += completing * some


@inlined
def _list_holdings(spec: Record, work: Record, book: int, row: Array) -> None:
    """The opponents, then the teammates, who are likely to hold most of the book."""
    opponents, work.seat_slot[book, 0] = spec.players - spec.players // spec.sides, 0
    for seat in range(1, spec.players):
        work.keys[seat - 1] = work.holding[book, seat, 0] + np.float32(8 if spec.side_of[seat] else 0)
    for seat in range(1, spec.players):
        rank = _rank_among(work.keys, spec.players - 1, seat - 1)
        slot = rank if spec.side_of[seat] else _OPPONENTS_LISTED + rank - opponents
        listed = slot < _OPPONENTS_LISTED + (0 if spec.side_of[seat] else _TEAMMATES_LISTED)
        work.seat_slot[book, seat] = slot + 1 if listed else 0
        if listed:
            start = _SUMMARY + _CARD * spec.book_size + HOLDING * slot
            for index in range(HOLDING):
                row[np.uint64(start + index)] = work.holding[book, seat, index]


@inlined
def describe_book(
    spec: Record, layout: Record, vector: Array, reading: Record, work: Record, book: int, row: Array
) -> None:
    """Write the row of one book in play."""
    _describe_cards(spec, reading, work, book, row)
    _summarise(spec, reading, work, book, row)
    _describe_holdings(spec, layout, vector, reading, work, book)
    _list_holdings(spec, work, book, row)


@inlined
def describe_table(spec: Record, layout: Record, vector: Array, reading: Record, live: int, row: Array) -> None:
    """Write the row of the table, at which `live` books are in play."""
    mine, best, second, others, with_cards, ours = at(vector, layout.books), 0.0, 0.0, 0.0, 0, 0.0
    for side in range(1, spec.sides):
        books = float(at(vector, layout.books + side))
        best, second, others = max(best, books), max(second, min(best, books)), others + books
    for seat in range(1, spec.players):
        with_cards += spec.side_of[seat] and at(vector, layout.hand_sizes + seat) > 0
        ours += 0.0 if spec.side_of[seat] else at(vector, layout.hand_sizes + seat)
    row[0], row[1], row[2], row[3] = mine / 4, best / 4, second / 4, others / 4 / (spec.sides - 1)
    row[4], row[5] = live / 8, min(max((mine - best) / (live + 1), -1.0), 1.0) * 2
    row[6], row[7] = mine + live < best, mine > best + live
    row[8], row[9], row[10] = at(vector, layout.hand_sizes) / 10, ours / 10, at(vector, layout.stock) / 20
    row[11], row[12], row[13] = 4 / spec.players - 1, with_cards / 3, with_cards == 1
    row[14], row[15] = at(vector, layout.stock) == 0, min(reading.miss_streak / 8, 2.0)
    row[16], row[17] = min(max(mine - best, -1.0), 1.0), spec.teams and at(vector, layout.final_claimer) > 0
    row[18], row[19], row[20] = 0.0, 0.0, reading.books_shown[0] / 3
    if layout.totals != ABSENT:
        leader = 0.0
        for side in range(1, spec.sides):
            leader = max(leader, at(vector, layout.totals + side) - at(vector, layout.books + side))
        row[18] = math.tanh((at(vector, layout.totals) - mine - leader) / 4)
        row[19] = at(vector, layout.contenders)
