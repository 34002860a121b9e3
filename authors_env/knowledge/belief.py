"""The probability that each place holds each card.

Every deal that fits the facts counts, weighted down where a seat would hold a book in which it has never asked.
Belief propagation handles the two facts about a seat's share of a book ("at least one of these", "not all"),
and one weight a place is tuned until the expected hand sizes are the true ones. Each vector lane is a book.
"""

import numpy as np

from authors_env.engine.records import MAX_BOOK_SIZE, MAX_CARDS
from authors_env.engine.sets import book_marks, books_touched
from authors_env.jit.bits import count, lowest
from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.jit.lanes import (
    LANES,
    at_least,
    filled,
    from_bytes,
    from_fields,
    from_strided_bits,
    load,
    store,
    store_transposed,
    total,
)
from authors_env.jit.memory import local, record
from authors_env.knowledge.deduce import MAX_PLACES, place_count

MAX_ROUNDS = 12
TABLE_ROUNDS = 1  # the table's belief, as observed, only hints at what others can guess
SETTLED = 0.3  # a round that starts with every hand size this near, in cards, is the last
# Fitted to random play; they also lower the log loss when counters play.
_CARD_SILENCE, _RANK_SILENCE, _LEAST_KEPT, _REPEATED_ASK = 1.9, 1.1, 0.02, 0.9
FLOOR = 1e-5  # no card that a place may hold gets less

_ROW = MAX_BOOK_SIZE * LANES
_GRID = ("f4", MAX_PLACES * _ROW)
BELIEF = record(chances=_GRID)
_WORK = record(
    possible=_GRID,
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
    if spec.cards == MAX_CARDS:
        store_transposed(target, start, chances, place * _ROW)
        return
    for member in range(size):
        source, first = place * _ROW + member * LANES, start + member
        for book in range(spec.books):
            target[np.uint64(first + book * size)] = chances[np.uint64(source + book)]


@inlined
def _silence_discount(spec: Record, facts: Record, insight: Record, seat: int) -> Array:
    """By book: the more a seat has asked, the less likely it is to hold a book in which it never asked."""
    asks = from_bytes(facts.asked, seat * LANES)
    held = from_strided_bits(books_touched(spec, insight.holds[seat]), spec.book_size)
    evidence = (_RANK_SILENCE if spec.ask_rank else _CARD_SILENCE) * total(asks) / (insight.sizes[seat] + 2)
    kept = max(1.0 / (1.0 + evidence * (1.0 + evidence)), _LEAST_KEPT)
    discount = 1.0 - at_least(1.0 - asks, 0.0) * (1.0 - held) * (1.0 - kept)
    if spec.teams:
        # Claims turn on this: a seat that keeps asking in a half-suit probably holds the cards that it never asks for.
        repeats = _REPEATED_ASK * at_least(asks - 1.0, 0.0)
        discount *= 1.0 + repeats * (1.0 + 0.5 * repeats)
    return discount


@inlined
def _weigh_by_slots(spec: Record, size: int, facts: Record, work: Record, seat: int, may_hold: int) -> None:
    """A card that was denied fits only the slots drawn since. Where ranks are asked for, a rank's cards fit alike."""
    slots, low, high = facts.slots[seat], 0, 0
    for member in range(size):
        if member == 0 or not spec.ask_rank:
            low = high = 0
            for book in range(spec.books):
                first = book * size
                card = first + (lowest(may_hold >> first | 1 << (size - 1)) if spec.ask_rank else member)
                fitting = count(facts.fits[np.uint64(card)] & slots) << (8 * (book & 7))
                low |= fitting if book < 8 else 0
                high |= 0 if book < 8 else fitting
        at = seat * _ROW + member * LANES
        store(work.prior, at, load(work.prior, at) * from_fields(low, high))


@inlined
def _prepare(spec: Record, size: int, facts: Record, insight: Record, work: Record, place: int) -> None:
    may_hold = insight.may_hold[place]
    for member in range(size):
        at = place * _ROW + member * LANES
        store(work.possible, at, from_strided_bits(may_hold >> member, size))
        store(work.prior, at, load(work.possible, at))
        store(work.owed, at, from_strided_bits(insight.some_of[place] >> member, size))
        store(work.boost, at, 1.0 + load(work.owed, at))
    if spec.stock_size and place < spec.players:
        _weigh_by_slots(spec, size, facts, work, place, may_hold)
    if place < spec.players:
        discount = _silence_discount(spec, facts, insight, place)
        for member in range(size):
            at = place * _ROW + member * LANES
            store(work.prior, at, load(work.prior, at) * discount)
    mass = filled(0.0)
    for member in range(size):
        mass += load(work.prior, place * _ROW + member * LANES)
    free = insight.sizes[place] - count(insight.holds[place])
    work.weights[place] = (free - 0.5 * count(book_marks(spec, insight.some_of[place]))) / total(mass)


@inlined
def _sum_places(size: int, work: Record, places: int) -> None:
    for member in range(size):
        summed, rest = filled(1e-20), places
        while rest:
            at = lowest(rest) * _ROW + member * LANES
            summed += load(work.prior, at) * load(work.boost, at) * work.weights[lowest(rest)]
            rest &= rest - 1
        store(work.sums, member * LANES, summed)


@inlined
def _update_boosts(spec: Record, size: int, insight: Record, work: Record, seat: int) -> None:
    """For each card: how much likelier this seat's facts are with the card than without it."""
    weight = work.weights[seat]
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
def _update_weight(size: int, insight: Record, work: Record, place: int, damping: float) -> float:
    """One damped Newton step on the logarithm of the weight. Returns how far off the hand size was."""
    expected, variance = filled(0.0), filled(1e-4)
    for member in range(size):
        at = place * _ROW + member * LANES
        share = load(work.prior, at) * load(work.boost, at) * work.weights[place] / load(work.sums, member * LANES)
        expected += share
        variance += share * (1.0 - share)
    free = insight.sizes[place] - count(insight.holds[place])
    missing = free - total(expected)
    step = min(max(damping * missing / total(variance), -1.0), 1.0)
    work.weights[place] *= (2.0 + step) / (2.0 - step)
    return float(abs(missing))


@inlined
def _estimate(spec: Record, size: int, facts: Record, insight: Record, belief: Record, rounds: int) -> None:
    work, uncertain = local(_WORK), 0
    for place in range(spec.players + 1):
        for member in range(size):
            at = place * _ROW + member * LANES
            store(work.held, at, from_strided_bits(insight.holds[place] >> member, size))
            store(belief.chances, at, load(work.held, at))
        if place < place_count(spec) and insight.may_hold[place]:
            uncertain |= 1 << place
            _prepare(spec, size, facts, insight, work, place)
    if not uncertain:
        return
    damping = 1.0 - 1.0 / count(uncertain)
    for _ in range(rounds):
        _sum_places(size, work, uncertain)
        for seat in range(spec.players):
            if uncertain >> seat & 1:
                _update_boosts(spec, size, insight, work, seat)
        _sum_places(size, work, uncertain)
        worst = 0.0
        for place in range(spec.players + 1):
            if uncertain >> place & 1:
                worst = max(worst, _update_weight(size, insight, work, place, damping))
        if worst < SETTLED:
            break
    _sum_places(size, work, uncertain)
    for place in range(spec.players + 1):
        for member in range(size if uncertain >> place & 1 else 0):
            at = place * _ROW + member * LANES
            share = load(work.prior, at) * load(work.boost, at) * work.weights[place] / load(work.sums, member * LANES)
            possible = load(work.possible, at)
            # Squeezed away from 0 and 1, which are kept for what is certain.
            store(belief.chances, at, load(work.held, at) + possible * (FLOOR + share * (1.0 - 2.0 * FLOOR)))


@kernel
def estimate_within(spec: Record, facts: Record, insight: Record, belief: Record, rounds: int) -> None:
    if spec.book_size == 4:
        # A copy in which the usual book size is a constant, so that its loops unroll.
        _estimate(spec, 4, facts, insight, belief, rounds)
    else:
        _estimate(spec, spec.book_size, facts, insight, belief, rounds)


@inlined
def estimate(spec: Record, facts: Record, insight: Record, belief: Record) -> None:
    """Fill `belief` for every seat and the stock. It is 0 only where `insight` rules a card out."""
    estimate_within(spec, facts, insight, belief, MAX_ROUNDS)
