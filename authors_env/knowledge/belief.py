"""The probability that each place holds each card.

Every deal that fits the facts counts, weighted down where a seat would hold a book in which it has never asked.
Belief propagation handles the two facts about a seat's share of a book ("at least one of these", "not all"),
and one weight a place is tuned until the expected hand sizes are the true ones. Each vector lane is a book.

Each step is a short loop over the places of its own. A place's work is a chain of divisions that wait for one another,
and the processor overlaps the chains of several places only if they are short.
"""

from typing import NamedTuple

import numpy as np

from authors_env.engine.records import MAX_BOOK_SIZE
from authors_env.engine.sets import book_marks, books_touched, whole_books
from authors_env.jit.bits import count, lowest
from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.jit.lanes import (
    HALF,
    LANES,
    at_least,
    filled,
    first_half,
    from_strided_bits,
    load,
    store,
    store_half,
    store_transposed,
    total,
)
from authors_env.jit.memory import local, record
from authors_env.knowledge.deduce import MAX_PLACES
from authors_env.knowledge.priors import fitting_slots, silence_cost, silence_discount

MAX_ROUNDS = 12
TABLE_ROUNDS = 1  # the table's belief, as observed, only hints at what others can guess
# A round that starts with every hand size this near, in cards, is the last.
_SETTLED = 0.3
_LEAST_VARIANCE = 1e-4
FLOOR = 1e-5  # no card that a place may hold gets less

_ROW = MAX_BOOK_SIZE * LANES
_GRID = ("f4", MAX_PLACES * _ROW)
BELIEF = record(chances=_GRID)
FITTING = record(
    prior=_GRID,
    boosted=_GRID,  # the prior, times what the seat's facts say of the card
    owed=_GRID,
    unboosted=_GRID,  # a seat's share of each card, were it not for its own boost
    copies=("f4", LANES),  # open cards by book
    weights=("f4", MAX_PLACES),
    silence_costs=("f4", MAX_PLACES),
    sums=("f4", _ROW),
    expected=("f4", MAX_PLACES * LANES),  # by place and book, the open cards held
    variance=("f4", MAX_PLACES * LANES),
)
_ROWS = record(rows=("f4", _ROW))


class Shape(NamedTuple):
    """What a copy of the fit may take as constant."""

    size: int  # of a book
    alike: bool  # nothing tells a book's open cards apart, as when ranks are asked for; one row then serves all
    narrow: bool  # the books fit the first half of the lanes
    stocked: bool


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
    if size == 4 and spec.books == 13:
        store_transposed(target, start, chances, place * _ROW)
        return
    for member in range(size):
        source, first = place * _ROW + member * LANES, start + member
        for book in range(spec.books):
            target[np.uint64(first + book * size)] = chances[np.uint64(source + book)]


@inlined
def _keep(shape: Shape, rows: Array, at: int, values: Array) -> None:
    if shape.narrow:
        store_half(rows, at, values)
    else:
        store(rows, at, values)


@inlined
def _padded(shape: Shape, values: Array, rest: float) -> Array:
    """`values`, with `rest` in the lanes that a narrow fit leaves out."""
    return first_half(values, rest) if shape.narrow else values


@inlined
def _rows(shape: Shape) -> int:
    return 1 if shape.alike else shape.size


@inlined
def _row_of(spec: Record, shape: Shape, cards: int, member: int) -> Array:
    return from_strided_bits(books_touched(spec, cards) if shape.alike else cards, shape.size, member)


@inlined
def _prepare(spec: Record, shape: Shape, facts: Record, insight: Record, work: Record, place: int) -> None:
    size, may_hold, some_of, mass = shape.size, insight.may_hold[place], insight.some_of[place], filled(0.0)
    discount = filled(1.0)
    if place < spec.players:
        discount = silence_discount(spec, size, facts, insight, place, work.silence_costs[np.uint64(place)])
    for member in range(_rows(shape)):
        at = place * _ROW + member * LANES
        prior, owed = _row_of(spec, shape, may_hold, member), _row_of(spec, shape, some_of, member)
        if shape.stocked and place < spec.players:
            prior *= fitting_slots(spec, size, facts, place, may_hold if shape.alike else spec.first_cards << member)
        prior *= discount
        _keep(shape, work.prior, at, prior)
        _keep(shape, work.owed, at, owed)
        _keep(shape, work.boosted, at, prior * (1.0 + owed))
        mass += prior
    _keep(shape, work.expected, place * LANES, mass * load(work.copies, 0) if shape.alike else mass)


@inlined
def _expected(shape: Shape, work: Record, place: int) -> float:
    return float(total(_padded(shape, load(work.expected, place * LANES), 0.0)))


@inlined
def _free(insight: Record, place: int) -> int:
    """How many open cards a place holds."""
    return int(insight.sizes[np.uint64(place)] - count(insight.holds[np.uint64(place)]))


@inlined
def _mass(work: Record, place: int, member: int) -> Array:
    return load(work.boosted, place * _ROW + member * LANES) * work.weights[np.uint64(place)]


@inlined
def _sum_places(shape: Shape, work: Record, places: int) -> None:
    sums = local(_ROWS).rows
    for member in range(_rows(shape)):
        _keep(shape, sums, member * LANES, filled(1e-20))
    while places:
        for member in range(_rows(shape)):
            _keep(shape, sums, member * LANES, load(sums, member * LANES) + _mass(work, lowest(places), member))
        places &= places - 1
    for member in range(_rows(shape)):
        _keep(shape, work.sums, member * LANES, load(sums, member * LANES))


@inlined
def _share_without_boost(shape: Shape, work: Record, seat: int) -> None:
    for member in range(_rows(shape)):
        mine = odds(work, seat, member)
        others = at_least(load(work.sums, member * LANES) - _mass(work, seat, member), 1e-20)
        _keep(shape, work.unboosted, seat * _ROW + member * LANES, mine / (others + mine))


@inlined
def _boost(all_else: Array, none_else: Array, owed: Array) -> Array:
    """How much likelier a seat's facts are with a card than without, given its chances of the book's other cards."""
    return at_least(1.0 - all_else - none_else * (1.0 - owed), 1e-3) / at_least(1.0 - none_else, 1e-3)


@inlined
def _update_rank_boosts(spec: Record, size: int, insight: Record, work: Record, seat: int) -> None:
    share, owed = load(work.unboosted, seat * _ROW), load(work.owed, seat * _ROW)
    none_else, all_else = owed, from_strided_bits(whole_books(spec, insight.holds[seat] | insight.open), size, 0)
    for others in range(1, size):
        missing = at_least(1.0 - at_least(load(work.copies, 0) - others, 0.0), 0.0)
        none_else *= 1.0 - share * (1.0 - missing)
        all_else *= missing + share * (1.0 - missing)
    store(work.boosted, seat * _ROW, load(work.prior, seat * _ROW) * _boost(all_else, none_else, owed))


@inlined
def _update_boosts(
    spec: Record, shape: Shape, owing: bool, insight: Record, belief: Record, work: Record, seat: int
) -> None:
    """`owing` is whether the seat is known to hold some open card of a book. If not, half the work folds away."""
    # Records of their own, which no other store can touch, so that they stay in registers.
    absent, present = local(_ROWS).rows, local(_ROWS).rows
    none_before, all_before = local(_ROWS).rows, local(_ROWS).rows
    none_owed = from_strided_bits(books_touched(spec, insight.some_of[seat]), shape.size, 0)
    all_held = filled(1.0)
    for member in range(shape.size):
        row, at = member * LANES, seat * _ROW + member * LANES
        share = load(work.unboosted, at)
        store(absent, row, 1.0 - share * load(work.owed, at))
        store(present, row, share + load(belief.chances, at))
        store(none_before, row, none_owed)
        store(all_before, row, all_held)
        none_owed *= load(absent, row)
        all_held *= load(present, row)
    none_after = all_after = filled(1.0)
    for member in range(shape.size - 1, -1, -1):
        row, at = member * LANES, seat * _ROW + member * LANES
        all_else, none_else = load(all_before, row) * all_after, load(none_before, row) * none_after
        boost = _boost(all_else, none_else, load(work.owed, at)) if owing else at_least(1.0 - all_else, 1e-3)
        _keep(shape, work.boosted, at, load(work.prior, at) * boost)
        none_after *= load(absent, row)
        all_after *= load(present, row)


@inlined
def _measure_hand(shape: Shape, work: Record, place: int) -> None:
    expected, variance = filled(0.0), filled(_LEAST_VARIANCE)
    for member in range(_rows(shape)):
        share = _mass(work, place, member) / load(work.sums, member * LANES)
        cards = share * load(work.copies, 0) if shape.alike else share
        expected += cards
        variance += cards * (1.0 - share)
    _keep(shape, work.expected, place * LANES, expected)
    _keep(shape, work.variance, place * LANES, variance)


@inlined
def _update_weight(shape: Shape, insight: Record, work: Record, place: int, damping: float) -> float:
    """One damped Newton step on the logarithm of the weight. Returns how far off the hand size was."""
    missing = _free(insight, place) - _expected(shape, work, place)
    variance = total(_padded(shape, load(work.variance, place * LANES), _LEAST_VARIANCE))
    step = min(max(damping * missing / variance, -1.0), 1.0)
    work.weights[np.uint64(place)] *= (2.0 + step) / (2.0 - step)
    return float(abs(missing))


@inlined
def _settle(spec: Record, shape: Shape, insight: Record, belief: Record, work: Record, uncertain: int) -> float:
    """One round. Returns how far off the worst hand size was."""
    seats = places = uncertain & ~(1 << spec.players)
    while places:
        _share_without_boost(shape, work, lowest(places))
        places &= places - 1
    while seats:
        if shape.alike:
            _update_rank_boosts(spec, shape.size, insight, work, lowest(seats))
        elif shape.size == 4 and not insight.some_of[lowest(seats)]:
            _update_boosts(spec, shape, False, insight, belief, work, lowest(seats))
        else:
            _update_boosts(spec, shape, True, insight, belief, work, lowest(seats))
        seats &= seats - 1
    _sum_places(shape, work, uncertain)
    places, worst, damping = uncertain, 0.0, 1.0 - 1.0 / count(uncertain)
    while places:
        _measure_hand(shape, work, lowest(places))
        places &= places - 1
    while uncertain:
        place = lowest(uncertain)
        uncertain &= uncertain - 1
        if shape.stocked:
            # The stock dwarfs the hands, so each place steps by how little of the whole it is.
            damping = 1.0 - _free(insight, place) / count(insight.open)
        worst = max(worst, _update_weight(shape, insight, work, place, damping))
    return worst


@inlined
def certainties(spec: Record, insight: Record, belief: Record) -> None:
    """A belief that is right only for the books whose every card is placed."""
    for place in range(spec.players + 1):
        for member in range(spec.book_size):
            certain = from_strided_bits(insight.holds[place], spec.book_size, member)
            store(belief.chances, place * _ROW + member * LANES, certain)


@inlined
def _estimate(
    spec: Record, shape: Shape, facts: Record, insight: Record, belief: Record, work: Record, rounds: int
) -> None:
    size, uncertain, copies, error = shape.size, 0, filled(0.0), np.inf
    for seat in range(spec.players):
        work.silence_costs[seat] = silence_cost(spec, facts, insight, seat)
    for place in range(spec.players + 1):
        holds = insight.holds[place]
        uncertain |= (insight.may_hold[place] != 0) << place
        for member in range(size):
            certain = _padded(shape, from_strided_bits(holds, size, member), 0.0)
            store(belief.chances, place * _ROW + member * LANES, certain)
    for member in range(size if shape.alike else 0):
        copies += from_strided_bits(insight.open, size, member)
    store(work.copies, 0, copies)
    places = uncertain
    while places:
        _prepare(spec, shape, facts, insight, work, lowest(places))
        places &= places - 1
    places = uncertain
    while places:
        place = lowest(places)
        places &= places - 1
        owing = count(book_marks(spec, insight.some_of[place]))
        work.weights[np.uint64(place)] = (_free(insight, place) - 0.5 * owing) / _expected(shape, work, place)
    while uncertain:
        _sum_places(shape, work, uncertain)
        if not rounds or error < _SETTLED:
            break
        rounds, error = rounds - 1, _settle(spec, shape, insight, belief, work, uncertain)
    while uncertain:
        place = lowest(uncertain)
        uncertain &= uncertain - 1
        may_hold, share = insight.may_hold[place], filled(0.0)
        for member in range(size):
            at = place * _ROW + member * LANES
            if member == 0 or not shape.alike:
                # Squeezed away from 0 and 1, which are kept for what is certain.
                share = FLOOR + _mass(work, place, member) / load(work.sums, member * LANES) * (1.0 - 2.0 * FLOOR)
            found = load(belief.chances, at) + from_strided_bits(may_hold, size, member) * share
            _keep(shape, belief.chances, at, found)


@kernel
def estimate_within(spec: Record, facts: Record, insight: Record, belief: Record, rounds: int) -> None:
    work, stocked = local(FITTING), spec.stock_size > 0
    # The usual decks get copies in which the shape is constant, so that their loops unroll.
    if spec.book_size == 6 and spec.books <= HALF and not stocked:
        _estimate(spec, Shape(6, False, True, False), facts, insight, belief, work, rounds)
    elif spec.book_size != 4:
        _estimate(spec, Shape(spec.book_size, False, False, stocked), facts, insight, belief, work, rounds)
    elif spec.ask_rank:
        _estimate(spec, Shape(4, True, False, stocked), facts, insight, belief, work, rounds)
    else:
        _estimate(spec, Shape(4, False, False, stocked), facts, insight, belief, work, rounds)


@inlined
def estimate(spec: Record, facts: Record, insight: Record, belief: Record) -> None:
    """Fill `belief` for every seat and the stock. It is 0 only where `insight` rules a card out."""
    estimate_within(spec, facts, insight, belief, MAX_ROUNDS)


@kernel
def fit_odds(spec: Record, facts: Record, insight: Record, belief: Record, fitting: Record) -> None:
    """As `estimate`, for asks by card in books of four. It also leaves its weights in `fitting`, for `odds`."""
    _estimate(spec, Shape(4, False, False, spec.stock_size > 0), facts, insight, belief, fitting, MAX_ROUNDS)


@inlined
def odds(fitting: Record, place: int, member: int) -> Array:
    """By book, the weight of an open card in a place that may hold some, before "holds at least one" counts."""
    return load(fitting.prior, place * _ROW + member * LANES) * fitting.weights[np.uint64(place)]


@inlined
def by_book(belief: Record, place: int, member: int) -> Array:
    """The probabilities of one card of every book, as a vector."""
    return load(belief.chances, place * _ROW + member * LANES)
