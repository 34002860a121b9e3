"""Reads one observation vector, of any level, into the same seat-by-card tables. Seat 0 is the observer."""

from typing import Any

import numpy as np

from authors_env.engine.log import DEAL, HIT, LUCKY, MISS
from authors_env.engine.records import MAX_BOOKS, MAX_CARDS, MAX_SEATS
from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.jit.memory import record
from authors_env.observation.layout import ABSENT, EVENT_COLUMNS

_COLUMNS = len(EVENT_COLUMNS)
_BY_BOOK = ("f4", (MAX_SEATS, MAX_BOOKS))
READING = record(
    chance=("f4", (MAX_SEATS + 1, MAX_CARDS)),  # the last row in use is the stock
    table=("f4", (MAX_SEATS, MAX_CARDS)),  # as the table sees it
    holds_some=_BY_BOOK,  # for the observer: as far as the table knows
    asked=_BY_BOOK,
    recency=_BY_BOOK,
    books_shown=("f4", MAX_SEATS),
    miss_streak="f4",
)


@inlined
def at(vector: Array, index: int) -> Any:
    """`vector[index]`, without the check for a negative index."""
    return np.float32(vector[np.uint64(index)])


@inlined
def _mark(spec: Record, reading: Record, seat: int, book: int, cards: int, sign: float) -> None:
    """Note that a seat holds (+1) or lacks (-1) cards, unless a later event said otherwise."""
    for member in range(spec.book_size):
        card = book * spec.book_size + member
        if cards >> member & 1 and reading.table[seat, card] == 0:
            reading.table[seat, card] = sign


@kernel
def _read_events(spec: Record, layout: Record, vector: Array, reading: Record) -> None:
    windowed = layout.known == ABSENT
    for seat in range(spec.players):
        for book in range(spec.books):
            reading.recency[seat, book] = reading.asked[seat, book] = reading.holds_some[seat, book] = 0
        for card in range(spec.cards if windowed else 0):
            reading.table[seat, card] = 0
    reading.miss_streak = 0
    for age in range(layout.history_length):
        row = layout.events + age * _COLUMNS
        kind, seat, other = int(at(vector, row)), int(at(vector, row + 1)), int(at(vector, row + 2))
        book, cards = int(at(vector, row + 3)), int(at(vector, row + 4))
        if kind == DEAL:
            break
        if not (
            HIT <= kind <= LUCKY and 0 <= seat < spec.players and 0 <= other < spec.players and 0 <= book < spec.books
        ):
            continue
        reading.miss_streak += kind == MISS and reading.miss_streak == age
        reading.recency[seat, book] = max(reading.recency[seat, book], 4.0 / (4 + age))
        if windowed:
            reading.asked[seat, book] += 1
            reading.holds_some[seat, book] = 1
            if kind != MISS:
                for holder in range(spec.players):
                    _mark(spec, reading, holder, book, cards, 1.0 if holder == seat else -1.0)
            elif not spec.ask_rank:
                _mark(spec, reading, seat, book, cards, -1.0)
            _mark(spec, reading, other, book, -1 if spec.ask_rank else cards, -1.0)


@kernel
def _guess_chances(spec: Record, layout: Record, vector: Array, reading: Record) -> None:
    """Without a belief: share each card among the seats not ruled out, by hand size."""
    players, windowed = spec.players, layout.known == ABSENT
    for card in range(spec.cards):
        mine = at(vector, layout.hand + card)
        elsewhere = at(vector, layout.in_play + spec.book_of[card]) * (1.0 - mine)
        mass = reading.chance[players, card] = at(vector, layout.stock)
        for seat in range(1, players):
            sign = reading.table[seat, card] if windowed else at(vector, layout.known + (seat - 1) * spec.cards + card)
            weight = at(vector, layout.hand_sizes + seat) * (1e6 if sign > 0 else 0.0 if sign < 0 else 1.0)
            reading.chance[seat, card] = weight
            mass += weight
        for place in range(1, players + 1):
            reading.chance[place, card] *= elsewhere / max(mass, 1e-6)
        for seat in range(1, players):
            reading.table[seat, card] = reading.chance[seat, card]
        sign = reading.table[0, card] if windowed else at(vector, layout.exposed + card)
        reading.chance[0, card] = mine
        reading.table[0, card] = 1.0 if sign > 0 else 0.0 if sign < 0 else 1.0 / players


@inlined
def _copy_beliefs(spec: Record, layout: Record, vector: Array, reading: Record) -> None:
    for place in range(spec.players + 1):
        for card in range(spec.cards):
            reading.chance[place, card] = at(vector, layout.belief + place * spec.cards + card)
    for seat in range(spec.players):
        for card in range(spec.cards):
            reading.table[seat, card] = at(vector, layout.table_belief + seat * spec.cards + card)


@inlined
def _lean_towards_askers(spec: Record, reading: Record) -> None:
    """The belief fits random play. Good players ask where they are long, so the network starts from that guess."""
    for seat in range(1, spec.players):
        for book in range(spec.books):
            asks = min(reading.asked[seat, book], 4.0)
            for card in range(book * spec.book_size, (book + 1) * spec.book_size if asks > 0 else 0):
                gain = reading.chance[seat, card] * asks * (1.0 + 0.2 * asks * (1.0 + asks))
                reading.chance[seat, card] += gain
                for place in range(1, spec.players + 1):
                    reading.chance[place, card] /= 1.0 + gain


@kernel
def read(spec: Record, layout: Record, vector: Array, reading: Record) -> None:
    """Fill `reading` from one observation `vector`."""
    _read_events(spec, layout, vector, reading)
    for seat in range(spec.players if layout.known != ABSENT else 0):
        some = layout.holds_some + (seat - 1) * spec.books if seat else layout.exposed_some
        for book in range(spec.books):
            reading.holds_some[seat, book] = at(vector, some + book)
            reading.asked[seat, book] = at(vector, layout.asked + seat * spec.books + book)
    for seat in range(spec.players):
        reading.books_shown[seat] = 0
        for book in range(spec.books):
            reading.books_shown[seat] += reading.holds_some[seat, book] * at(vector, layout.in_play + book)
    if layout.belief == ABSENT:
        _guess_chances(spec, layout, vector, reading)
    else:
        _copy_beliefs(spec, layout, vector, reading)
    if not spec.ask_rank and not spec.teams:
        _lean_towards_askers(spec, reading)
