"""The probability that each place holds each card. A *place* is a seat or the stock.

Every deal that fits the facts counts, weighted down where a seat would hold a book in which it has never asked.
Belief propagation handles the two facts about a seat's share of a book ("at least one of these", "not all"),
and one weight a place is tuned until the expected hand sizes are the true ones.

Each vector lane is a book, and each row of a place is one card of every book. The baselines' play and the
observations are pinned to the last bit, so tuning may move operations about, and may not change their arithmetic.
"""

from typing import NamedTuple

import numpy as np

from authors_env.engine.records import MAX_BOOK_SIZE
from authors_env.engine.sets import book_marks, whole_books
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
    masked,
    masked_out,
    store,
    store_half,
    store_transposed,
    strided_mask,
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
# The vectors come first, so that none of them straddles two cache lines.
FITTING = record(
    prior=_GRID,
    boosted=_GRID,  # the prior, times what the seat's facts say of the card
    some_of=_GRID,  # a mask of the cards of which the seat holds at least one in each book
    unboosted=_GRID,  # a seat's share of each card, were it not for its own boost
    copies=("f4", LANES),  # open cards by book
    expected=("f4", MAX_PLACES * LANES),  # by place and book, the open cards held
    variance=("f4", MAX_PLACES * LANES),
    weights=("f4", MAX_PLACES),
    silence_costs=("f4", MAX_PLACES),
)
# A vector for each card of a book. In a record of their own, which no other store can touch, they stay in registers.
ROWS = record(rows=("f4", _ROW))


class Shape(NamedTuple):
    """What a compiled copy of a function may take as constant, so that its loops unroll."""

    size: int  # of a book
    alike: bool  # nothing tells a book's open cards apart, as when ranks are asked for; one row then serves all
    narrow: bool  # the books fit the first half of the lanes


@inlined
def chance(belief: Record, place: int, book: int, member: int) -> float:
    """The probability that `place` holds the card that is number `member` within `book`."""
    return float(belief.chances[np.uint64(place * _ROW + member * LANES + book)])


@inlined
def card_chance(spec: Record, belief: Record, place: int, card: int) -> float:
    """The probability that `place` holds `card`."""
    book = spec.book_of[card]
    return chance(belief, place, book, card - book * spec.book_size)


@inlined
def by_book(belief: Record, place: int, member: int) -> Array:
    """The probabilities that `place` holds card number `member` of each book, as a vector."""
    return load(belief.chances, place * _ROW + member * LANES)


@kernel
def write_chances(spec: Record, belief: Record, place: int, target: Array, start: int) -> None:
    """Write the probabilities of one `place`, in card order, into `target` from `start` on."""
    size, chances = spec.book_size, belief.chances
    if size == 4 and spec.books == 13:
        store_transposed(target, start, chances, place * _ROW, 4, 13)
    elif size == 6 and spec.books == 8:
        store_transposed(target, start, chances, place * _ROW, 6, 8)
    else:
        for book in range(spec.books):
            for member in range(size):
                target[np.uint64(start + book * size + member)] = chance(belief, place, book, member)


@inlined
def store_books(shape: Shape, rows: Array, at: int, values: Array) -> None:
    """As `store`, without the lanes that a narrow shape leaves out."""
    if shape.narrow:
        store_half(rows, at, values)
    else:
        store(rows, at, values)


@inlined
def padded(shape: Shape, values: Array, rest: float) -> Array:
    """`values`, with `rest` in the lanes that a narrow shape leaves out."""
    return first_half(values, rest) if shape.narrow else values


@inlined
def _rows(shape: Shape) -> int:
    return 1 if shape.alike else shape.size


@inlined
def _books_mask(shape: Shape, cards: int) -> Array:
    """A mask of the books that `cards` touches."""
    return strided_mask(cards, shape.size, (1 << shape.size) - 1)


@inlined
def _row_mask(shape: Shape, cards: int, member: int) -> Array:
    return _books_mask(shape, cards) if shape.alike else strided_mask(cards, shape.size, 1 << member)


@kernel
def _count_slots(spec: Record, facts: Record, insight: Record, work: Record, seat: int, alike: bool) -> None:
    """With a stock, a seat's prior starts from how many of its slots each card fits."""
    for member in range(1 if alike else spec.book_size):
        cards = insight.may_hold[seat] if alike else spec.first_cards << member
        store(work.prior, seat * _ROW + member * LANES, fitting_slots(spec, spec.book_size, facts, seat, cards))


@inlined
def _prepare(spec: Record, shape: Shape, facts: Record, insight: Record, work: Record, place: int) -> None:
    """Set a place's prior and its first boosts, and sum the prior by book."""
    may_hold, some_of = insight.may_hold[np.uint64(place)], insight.some_of[np.uint64(place)]
    discount, mass, has_slots = filled(1.0), filled(0.0), (spec.stock_size > 0) & (place < spec.players)
    if place < spec.players:
        discount = silence_discount(spec, shape.size, facts, insight, place, work.silence_costs[np.uint64(place)])
    for member in range(_rows(shape)):
        at = place * _ROW + member * LANES
        prior = masked(load(work.prior, at) * discount if has_slots else discount, _row_mask(shape, may_hold, member))
        some_of_mask = _row_mask(shape, some_of, member)
        store_books(shape, work.prior, at, prior)
        store_books(shape, work.some_of, at, some_of_mask)
        store_books(shape, work.boosted, at, prior + masked(prior, some_of_mask))
        mass = mass + prior if member else prior
    store_books(shape, work.expected, place * LANES, mass * load(work.copies, 0) if shape.alike else mass)


@inlined
def _expected(shape: Shape, work: Record, place: int) -> float:
    return float(total(padded(shape, load(work.expected, place * LANES), 0.0)))


@inlined
def _free(insight: Record, place: int) -> int:
    """How many open cards a place holds."""
    return int(insight.sizes[np.uint64(place)] - count(insight.holds[np.uint64(place)]))


@inlined
def _sum_places(shape: Shape, work: Record, places: int, sums: Array) -> None:
    """For each card, the weighted mass of all the places that may hold it."""
    for member in range(_rows(shape)):
        store_books(shape, sums, member * LANES, filled(1e-20))
    while places:
        place = lowest(places)
        places &= places - 1
        for member in range(_rows(shape)):
            mass = load(work.boosted, place * _ROW + member * LANES) * work.weights[np.uint64(place)]
            store_books(shape, sums, member * LANES, load(sums, member * LANES) + mass)


@inlined
def _share_without_boost(shape: Shape, work: Record, sums: Array, seat: int) -> None:
    weight = work.weights[np.uint64(seat)]
    for member in range(_rows(shape)):
        at = seat * _ROW + member * LANES
        mine = load(work.prior, at) * weight
        others = at_least(load(sums, member * LANES) - load(work.boosted, at) * weight, 1e-20)
        store_books(shape, work.unboosted, at, mine / (others + mine))


@inlined
def _boost(all_else: Array, none_else: Array, some_of: Array) -> Array:
    """How much likelier a seat's facts are with a card than without, given its chances of the book's other cards."""
    return at_least(1.0 - all_else - masked_out(none_else, some_of), 1e-3) / at_least(1.0 - none_else, 1e-3)


@inlined
def _update_rank_boosts(spec: Record, size: int, insight: Record, work: Record, seat: int) -> None:
    share, some_of = load(work.unboosted, seat * _ROW), load(work.some_of, seat * _ROW)
    none_else = masked(1.0, some_of)
    all_else = from_strided_bits(whole_books(spec, insight.holds[seat] | insight.open), size, 0)
    for others in range(1, size):
        missing = at_least(1.0 - at_least(load(work.copies, 0) - others, 0.0), 0.0)
        none_else *= 1.0 - share * (1.0 - missing)
        all_else *= missing + share * (1.0 - missing)
    store(work.boosted, seat * _ROW, load(work.prior, seat * _ROW) * _boost(all_else, none_else, some_of))


@inlined
def _update_boosts(shape: Shape, has_some: bool, insight: Record, belief: Record, work: Record, seat: int) -> None:
    """`has_some` is whether the seat is known to hold some open card of a book. If not, half the work folds away."""
    absent, present = local(ROWS).rows, local(ROWS).rows
    none_before, all_before = local(ROWS).rows, local(ROWS).rows
    none_so_far = masked(1.0, _books_mask(shape, insight.some_of[np.uint64(seat)]))
    all_so_far = filled(1.0)
    for member in range(shape.size):
        row, at = member * LANES, seat * _ROW + member * LANES
        share = load(work.unboosted, at)
        store(absent, row, 1.0 - masked(share, load(work.some_of, at)))
        store(present, row, share + load(belief.chances, at))
        store(none_before, row, none_so_far)
        store(all_before, row, all_so_far)
        none_so_far *= load(absent, row)
        all_so_far *= load(present, row)
    none_after = all_after = filled(1.0)
    for member in range(shape.size - 1, -1, -1):
        row, at = member * LANES, seat * _ROW + member * LANES
        all_else, none_else = load(all_before, row) * all_after, load(none_before, row) * none_after
        boost = _boost(all_else, none_else, load(work.some_of, at)) if has_some else at_least(1.0 - all_else, 1e-3)
        store_books(shape, work.boosted, at, load(work.prior, at) * boost)
        none_after *= load(absent, row)
        all_after *= load(present, row)


@inlined
def _measure_hand(shape: Shape, work: Record, sums: Array, place: int) -> None:
    """By book, the mean and the variance of the number of open cards that a place holds."""
    weight, expected, variance = work.weights[np.uint64(place)], filled(0.0), filled(_LEAST_VARIANCE)
    for member in range(_rows(shape)):
        share = load(work.boosted, place * _ROW + member * LANES) * weight / load(sums, member * LANES)
        cards = share * load(work.copies, 0) if shape.alike else share
        expected = expected + cards if member else cards
        variance += cards * (1.0 - share)
    store_books(shape, work.expected, place * LANES, expected)
    store_books(shape, work.variance, place * LANES, variance)


@inlined
def _update_weight(shape: Shape, insight: Record, work: Record, place: int, damping: float) -> float:
    """One damped Newton step on the logarithm of the weight. Returns how far off the hand size was."""
    missing = _free(insight, place) - _expected(shape, work, place)
    variance = total(padded(shape, load(work.variance, place * LANES), _LEAST_VARIANCE))
    step = min(max(damping * missing / variance, -1.0), 1.0)
    work.weights[np.uint64(place)] *= (2.0 + step) / (2.0 - step)
    return float(abs(missing))


@inlined
def _settle(
    spec: Record, shape: Shape, insight: Record, belief: Record, work: Record, sums: Array, uncertain: int
) -> float:
    """One round: new boosts, then new weights. Returns how far off the worst hand size was."""
    seats = places = uncertain & ~(1 << spec.players)
    while places:
        _share_without_boost(shape, work, sums, lowest(places))
        places &= places - 1
    while seats:
        seat = lowest(seats)
        seats &= seats - 1
        if shape.alike:
            _update_rank_boosts(spec, shape.size, insight, work, seat)
        elif shape.size == 4 and not insight.some_of[np.uint64(seat)]:
            _update_boosts(shape, False, insight, belief, work, seat)
        else:
            _update_boosts(shape, True, insight, belief, work, seat)
    _sum_places(shape, work, uncertain, sums)
    places, worst, damping = uncertain, 0.0, 1.0 - 1.0 / count(uncertain)
    while places:
        _measure_hand(shape, work, sums, lowest(places))
        places &= places - 1
    while uncertain:
        place = lowest(uncertain)
        uncertain &= uncertain - 1
        if spec.stock_size:
            # The stock dwarfs the hands, so each place steps by how little of the whole it is.
            damping = 1.0 - _free(insight, place) / count(insight.open)
        worst = max(worst, _update_weight(shape, insight, work, place, damping))
    return worst


@inlined
def _start(spec: Record, shape: Shape, facts: Record, insight: Record, belief: Record, work: Record) -> int:
    """Write the certain cards into `belief`, and set the priors and first weights. Returns the uncertain places."""
    uncertain, copies = 0, filled(0.0)
    for seat in range(spec.players):
        work.silence_costs[seat] = silence_cost(spec, facts, insight, seat)
    for place in range(spec.players + 1):
        uncertain |= (insight.may_hold[place] != 0) << place
    for member in range(shape.size if shape.alike else 0):
        copies += from_strided_bits(insight.open, shape.size, member)
    store(work.copies, 0, copies)
    places = uncertain & ~(1 << spec.players) if spec.stock_size else 0
    while places:
        _count_slots(spec, facts, insight, work, lowest(places), shape.alike)
        places &= places - 1
    places = uncertain
    while places:
        _prepare(spec, shape, facts, insight, work, lowest(places))
        places &= places - 1
    places = uncertain
    while places:
        place = lowest(places)
        places &= places - 1
        # The first boosts count for about half a card in each book of which the seat holds some.
        boosted_books = count(book_marks(spec, insight.some_of[np.uint64(place)]))
        work.weights[np.uint64(place)] = (_free(insight, place) - 0.5 * boosted_books) / _expected(shape, work, place)
    for place in range(spec.players + 1):
        holds = insight.holds[place]
        for member in range(shape.size):
            certain = padded(shape, from_strided_bits(holds, shape.size, member), 0.0)
            store(belief.chances, place * _ROW + member * LANES, certain)
    return uncertain


@inlined
def _add_shares(shape: Shape, insight: Record, belief: Record, work: Record, sums: Array, place: int) -> None:
    """Add a place's chances of the open cards to its certain ones."""
    may_hold, weight, share = insight.may_hold[np.uint64(place)], work.weights[np.uint64(place)], filled(0.0)
    for member in range(shape.size):
        at = place * _ROW + member * LANES
        if member < _rows(shape):
            # Squeezed away from 0 and 1, which are kept for what is certain.
            share = FLOOR + load(work.boosted, at) * weight / load(sums, member * LANES) * (1.0 - 2.0 * FLOOR)
        open_share = masked(share, strided_mask(may_hold, shape.size, 1 << member))
        store_books(shape, belief.chances, at, load(belief.chances, at) + open_share)


@inlined
def _estimate(
    spec: Record, shape: Shape, facts: Record, insight: Record, belief: Record, work: Record, rounds: int
) -> None:
    uncertain = _start(spec, shape, facts, insight, belief, work)
    sums, error = local(ROWS).rows, np.inf
    while uncertain:
        _sum_places(shape, work, uncertain, sums)
        if not rounds or error < _SETTLED:
            break
        error = _settle(spec, shape, insight, belief, work, sums, uncertain)
        rounds -= 1
    while uncertain:
        _add_shares(shape, insight, belief, work, sums, lowest(uncertain))
        uncertain &= uncertain - 1


@kernel
def estimate_within(spec: Record, facts: Record, insight: Record, belief: Record, rounds: int) -> None:
    """As `estimate`, in at most this many `rounds`."""
    work = local(FITTING)
    if spec.book_size == 6 and spec.books <= HALF and not spec.stock_size:
        _estimate(spec, Shape(6, False, True), facts, insight, belief, work, rounds)
    elif spec.book_size != 4:
        _estimate(spec, Shape(spec.book_size, False, False), facts, insight, belief, work, rounds)
    elif spec.ask_rank:
        _estimate(spec, Shape(4, True, False), facts, insight, belief, work, rounds)
    else:
        _estimate(spec, Shape(4, False, False), facts, insight, belief, work, rounds)


@inlined
def estimate(spec: Record, facts: Record, insight: Record, belief: Record) -> None:
    """Fill `belief` for every seat and the stock. It is 0 only where `insight` rules a card out."""
    estimate_within(spec, facts, insight, belief, MAX_ROUNDS)


@kernel
def fit_odds(spec: Record, facts: Record, insight: Record, belief: Record, fitting: Record) -> None:
    """As `estimate`, for asks by card in books of four. It also leaves its weights in `fitting`, for `odds`."""
    _estimate(spec, Shape(4, False, False), facts, insight, belief, fitting, MAX_ROUNDS)


@inlined
def odds(fitting: Record, place: int, member: int) -> Array:
    """By book, the weight of an open card in a place that may hold some, before "holds at least one" counts."""
    return load(fitting.prior, place * _ROW + member * LANES) * fitting.weights[np.uint64(place)]
