"""The probability that each place holds each card, if all deals that fit the facts are equally likely.

Belief propagation handles the two facts about a seat's share of a book ("at least one of these", "not all"),
and one weight a place is tuned until the expected hand sizes are the true ones. Each vector lane is a book.
"""

import numpy as np

from authors_env.engine.records import MAX_BOOK_SIZE
from authors_env.engine.sets import book_marks, books_touched
from authors_env.jit.bits import count, lowest
from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.jit.lanes import LANES, at_least, filled, from_strided_bits, load, store, total
from authors_env.jit.memory import local, record
from authors_env.knowledge.deduce import MAX_PLACES, place_count

ROUNDS = 4
FLOOR = 1e-5  # no card that a place may hold gets less

_ROW = MAX_BOOK_SIZE * LANES
_GRID = ("f4", MAX_PLACES * _ROW)
BELIEF = record(chances=_GRID)
_WORK = record(
    prior=_GRID,
    boost=_GRID,
    owed=_GRID,
    held=_GRID,
    weights=("f4", MAX_PLACES),
    sums=("f4", _ROW),
    absent=("f4", _ROW),
    present=("f4", _ROW),
    none_before=("f4", _ROW),
    all_before=("f4", _ROW),
)


@inlined
def chance(belief: Record, place: int, book: int, member: int) -> float:
    """The probability that `place` holds the card that is number `member` within `book`."""
    return float(belief.chances[place * _ROW + member * LANES + book])


@inlined
def card_chance(spec: Record, belief: Record, place: int, card: int) -> float:
    book = spec.book_of[card]
    return chance(belief, place, book, card - book * spec.book_size)


@kernel
def write_chances(spec: Record, belief: Record, place: int, target: Array, start: int) -> None:
    """Write one place's probabilities in card order."""
    size, chances = spec.book_size, belief.chances
    for member in range(size):
        source, first = place * _ROW + member * LANES, start + member
        for book in range(spec.books):
            target[np.uint64(first + book * size)] = chances[np.uint64(source + book)]


@inlined
def _prepare(spec: Record, facts: Record, insight: Record, work: Record, place: int) -> None:
    size, may_hold = spec.book_size, insight.may_hold[place]
    for member in range(size):
        at = place * _ROW + member * LANES
        store(work.prior, at, from_strided_bits(may_hold >> member, size))
        store(work.owed, at, from_strided_bits(insight.some_of[place] >> member, size))
        store(work.boost, at, 1.0 + load(work.owed, at))
    mass = count(may_hold)
    if spec.stock_size and place < spec.players:
        # A card that was denied fits only the slots drawn since.
        mass, slots = 0, facts.slots[place]
        while may_hold:
            card = lowest(may_hold)
            book, fitting = spec.book_of[card], count(facts.fits[card] & slots)
            work.prior[np.uint64(place * _ROW + (card - book * size) * LANES + book)] = fitting
            mass += fitting
            may_hold &= may_hold - 1
    free = insight.sizes[place] - count(insight.holds[place])
    work.weights[place] = (free - 0.5 * count(book_marks(spec, insight.some_of[place]))) / mass


@inlined
def _sum_places(spec: Record, work: Record, places: int) -> None:
    for member in range(spec.book_size):
        summed, rest = filled(1e-20), places
        while rest:
            at = lowest(rest) * _ROW + member * LANES
            summed += load(work.prior, at) * load(work.boost, at) * work.weights[lowest(rest)]
            rest &= rest - 1
        store(work.sums, member * LANES, summed)


@inlined
def _update_boosts(spec: Record, insight: Record, work: Record, seat: int) -> None:
    """For each card: how much likelier this seat's facts are with the card than without it."""
    size, weight = spec.book_size, work.weights[seat]
    none_owed = from_strided_bits(books_touched(spec, insight.some_of[seat]), size)
    all_held = filled(1.0)
    for member in range(size):
        row, at = member * LANES, seat * _ROW + member * LANES
        mine = load(work.prior, at) * weight
        share = mine / (at_least(load(work.sums, row) - mine * load(work.boost, at), 1e-20) + mine)
        store(work.absent, row, 1.0 - share * load(work.owed, at))
        store(work.present, row, share + load(work.held, at))
        store(work.none_before, row, none_owed)
        store(work.all_before, row, all_held)
        none_owed *= load(work.absent, row)
        all_held *= load(work.present, row)
    none_after = all_after = filled(1.0)
    for member in range(size - 1, -1, -1):
        row, at = member * LANES, seat * _ROW + member * LANES
        none_else = load(work.none_before, row) * none_after
        with_card = 1.0 - load(work.all_before, row) * all_after - none_else * (1.0 - load(work.owed, at))
        store(work.boost, at, at_least(with_card, 1e-3) / at_least(1.0 - none_else, 1e-3))
        none_after *= load(work.absent, row)
        all_after *= load(work.present, row)


@inlined
def _update_weight(spec: Record, insight: Record, work: Record, place: int, damping: float) -> None:
    """One damped Newton step on the logarithm of the weight, towards the true hand size."""
    expected, variance = filled(0.0), filled(1e-4)
    for member in range(spec.book_size):
        at = place * _ROW + member * LANES
        share = load(work.prior, at) * load(work.boost, at) * work.weights[place] / load(work.sums, member * LANES)
        expected += share
        variance += share * (1.0 - share)
    free = insight.sizes[place] - count(insight.holds[place])
    step = min(max(damping * (free - total(expected)) / total(variance), -1.0), 1.0)
    work.weights[place] *= (2.0 + step) / (2.0 - step)


@kernel
def estimate(spec: Record, facts: Record, insight: Record, belief: Record) -> None:
    """Fill `belief` for every seat and the stock. It is 0 only where `insight` rules a card out."""
    work, size, uncertain = local(_WORK), spec.book_size, 0
    for place in range(spec.players + 1):
        for member in range(size):
            at = place * _ROW + member * LANES
            store(work.held, at, from_strided_bits(insight.holds[place] >> member, size))
            store(belief.chances, at, load(work.held, at))
        if place < place_count(spec) and insight.may_hold[place]:
            uncertain |= 1 << place
            _prepare(spec, facts, insight, work, place)
    if not uncertain:
        return
    damping = 1.0 - 1.0 / count(uncertain)
    for half_round in range(2 * ROUNDS):
        _sum_places(spec, work, uncertain)
        for place in range(spec.players + 1):
            if uncertain >> place & 1:
                if half_round & 1:
                    _update_weight(spec, insight, work, place, damping)
                elif place < spec.players:
                    _update_boosts(spec, insight, work, place)
    _sum_places(spec, work, uncertain)
    for place in range(spec.players + 1):
        for member in range(size if uncertain >> place & 1 else 0):
            at = place * _ROW + member * LANES
            share = load(work.prior, at) * load(work.boost, at) * work.weights[place] / load(work.sums, member * LANES)
            possible = from_strided_bits(insight.may_hold[place] >> member, size)
            # Squeezed away from 0 and 1, which are kept for what is certain.
            store(belief.chances, at, load(work.held, at) + possible * (FLOOR + share * (1.0 - 2.0 * FLOOR)))
