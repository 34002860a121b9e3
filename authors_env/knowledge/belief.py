"""The probability that each place holds each card.

Every deal that fits the facts counts, weighted down where a seat would hold a book in which it has never asked.
Belief propagation handles the two facts about a seat's share of a book ("at least one of these", "not all"),
and one weight a place is tuned until the expected hand sizes are the true ones. Each vector lane is a book.
"""

import numpy as np

from authors_env.engine.records import MAX_BOOK_SIZE
from authors_env.engine.sets import book_marks, books_touched, whole_books
from authors_env.jit.bits import count, lowest
from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.jit.lanes import (
    LANES,
    at_least,
    filled,
    from_strided_bits,
    load,
    store,
    store_transposed,
    total,
)
from authors_env.jit.memory import local, record
from authors_env.knowledge.deduce import MAX_PLACES, place_count
from authors_env.knowledge.priors import fitting_slots, silence_discount

MAX_ROUNDS = 12
TABLE_ROUNDS = 1  # the table's belief, as observed, only hints at what others can guess
# A round that starts with every hand size this near, in cards, is the last.
_SETTLED = 0.3
FLOOR = 1e-5  # no card that a place may hold gets less

_ROW = MAX_BOOK_SIZE * LANES
_GRID = ("f4", MAX_PLACES * _ROW)
BELIEF = record(chances=_GRID)
FITTING = record(
    prior=_GRID,
    boost=_GRID,
    mass=_GRID,
    owed=_GRID,
    copies=("f4", LANES),  # open cards by book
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
    if size == 4 and spec.books == 13:
        store_transposed(target, start, chances, place * _ROW)
        return
    for member in range(size):
        source, first = place * _ROW + member * LANES, start + member
        for book in range(spec.books):
            target[np.uint64(first + book * size)] = chances[np.uint64(source + book)]


@inlined
def _row_of(spec: Record, size: int, alike: bool, cards: int, member: int) -> Array:
    return from_strided_bits(books_touched(spec, cards) if alike else cards, size, member)


@inlined
def _prepare(spec: Record, size: int, alike: bool, facts: Record, insight: Record, work: Record, place: int) -> None:
    may_hold, some_of, mass = insight.may_hold[place], insight.some_of[place], filled(0.0)
    discount = silence_discount(spec, facts, insight, place) if place < spec.players else filled(1.0)
    for member in range(1 if alike else size):
        at = place * _ROW + member * LANES
        prior = _row_of(spec, size, alike, may_hold, member)
        if spec.stock_size and place < spec.players:
            prior *= fitting_slots(spec, size, facts, place, may_hold if alike else spec.first_cards << member)
        store(work.prior, at, prior * discount)
        store(work.owed, at, _row_of(spec, size, alike, some_of, member))
        store(work.boost, at, 1.0 + load(work.owed, at))
        mass += prior * discount
    free = insight.sizes[place] - count(insight.holds[place])
    mass = mass * load(work.copies, 0) if alike else mass
    work.weights[place] = (free - 0.5 * count(book_marks(spec, some_of))) / total(mass)


@inlined
def _sum_places(rows: int, work: Record, places: int) -> None:
    for member in range(rows):
        store(work.sums, member * LANES, filled(1e-20))
    while places:
        place = lowest(places)
        places &= places - 1
        weight = work.weights[np.uint64(place)]
        for member in range(rows):
            row, at = member * LANES, place * _ROW + member * LANES
            store(work.mass, at, load(work.prior, at) * load(work.boost, at) * weight)
            store(work.sums, row, load(work.sums, row) + load(work.mass, at))


@inlined
def _share_without_boost(work: Record, seat: int, member: int) -> Array:
    at = seat * _ROW + member * LANES
    mine = load(work.prior, at) * work.weights[seat]
    return mine / (at_least(load(work.sums, member * LANES) - load(work.mass, at), 1e-20) + mine)


@inlined
def _boost(all_else: Array, none_else: Array, owed: Array) -> Array:
    """How much likelier a seat's facts are with a card than without, given its chances of the book's other cards."""
    return at_least(1.0 - all_else - none_else * (1.0 - owed), 1e-3) / at_least(1.0 - none_else, 1e-3)


@inlined
def _update_rank_boosts(spec: Record, size: int, insight: Record, work: Record, seat: int) -> None:
    share, owed = _share_without_boost(work, seat, 0), load(work.owed, seat * _ROW)
    none_else, all_else = owed, from_strided_bits(whole_books(spec, insight.holds[seat] | insight.open), size, 0)
    for others in range(1, size):
        missing = at_least(1.0 - at_least(load(work.copies, 0) - others, 0.0), 0.0)
        none_else *= 1.0 - share * (1.0 - missing)
        all_else *= missing + share * (1.0 - missing)
    store(work.boost, seat * _ROW, _boost(all_else, none_else, owed))


@inlined
def _update_boosts(spec: Record, size: int, insight: Record, belief: Record, work: Record, seat: int) -> None:
    none_owed = from_strided_bits(books_touched(spec, insight.some_of[seat]), size, 0)
    all_held = filled(1.0)
    for member in range(size):
        row, at = member * LANES, seat * _ROW + member * LANES
        share = _share_without_boost(work, seat, member)
        store(work.absent, row, 1.0 - share * load(work.owed, at))
        store(work.present, row, share + load(belief.chances, at))
        store(work.none_before, row, none_owed)
        store(work.all_before, row, all_held)
        none_owed *= load(work.absent, row)
        all_held *= load(work.present, row)
    none_after = all_after = filled(1.0)
    for member in range(size - 1, -1, -1):
        row, at = member * LANES, seat * _ROW + member * LANES
        all_else, none_else = load(work.all_before, row) * all_after, load(work.none_before, row) * none_after
        store(work.boost, at, _boost(all_else, none_else, load(work.owed, at)))
        none_after *= load(work.absent, row)
        all_after *= load(work.present, row)


@inlined
def _update_weight(size: int, alike: bool, insight: Record, work: Record, place: int, damping: float) -> float:
    """One damped Newton step on the logarithm of the weight. Returns how far off the hand size was."""
    expected, variance = filled(0.0), filled(1e-4)
    for member in range(1 if alike else size):
        share = load(work.mass, place * _ROW + member * LANES) / load(work.sums, member * LANES)
        cards = share * load(work.copies, 0) if alike else share
        expected += cards
        variance += cards * (1.0 - share)
    free = insight.sizes[place] - count(insight.holds[place])
    missing = free - total(expected)
    step = min(max(damping * missing / total(variance), -1.0), 1.0)
    work.weights[place] *= (2.0 + step) / (2.0 - step)
    return float(abs(missing))


@inlined
def _settle(
    spec: Record, size: int, alike: bool, insight: Record, belief: Record, work: Record, uncertain: int
) -> float:
    """One round. Returns how far off the worst hand size was."""
    for seat in range(spec.players):
        if uncertain >> seat & 1 and alike:
            _update_rank_boosts(spec, size, insight, work, seat)
        elif uncertain >> seat & 1:
            _update_boosts(spec, size, insight, belief, work, seat)
    _sum_places(1 if alike else size, work, uncertain)
    worst, damping = 0.0, 1.0 - 1.0 / count(uncertain)
    for place in range(spec.players + 1):
        if uncertain >> place & 1:
            if spec.stock_size:
                # The stock dwarfs the hands, so each place steps by how little of the whole it is.
                damping = 1.0 - (insight.sizes[place] - count(insight.holds[place])) / count(insight.open)
            worst = max(worst, _update_weight(size, alike, insight, work, place, damping))
    return worst


@inlined
def _write_certainties(spec: Record, size: int, insight: Record, belief: Record) -> None:
    for place in range(spec.players + 1):
        holds = insight.holds[place]
        for member in range(size):
            store(belief.chances, place * _ROW + member * LANES, from_strided_bits(holds, size, member))


@inlined
def _estimate(
    spec: Record, size: int, alike: bool, facts: Record, insight: Record, belief: Record, work: Record, rounds: int
) -> None:
    """With `alike`, nothing tells a book's open cards apart, as when ranks are asked for; one row then serves all."""
    uncertain, copies, error = 0, filled(0.0), np.inf
    _write_certainties(spec, size, insight, belief)
    for member in range(size if alike else 0):
        copies += from_strided_bits(insight.open, size, member)
    store(work.copies, 0, copies)
    for place in range(place_count(spec)):
        if insight.may_hold[place]:
            uncertain |= 1 << place
            _prepare(spec, size, alike, facts, insight, work, place)
    while uncertain:
        _sum_places(1 if alike else size, work, uncertain)
        if not rounds or error < _SETTLED:
            break
        rounds, error = rounds - 1, _settle(spec, size, alike, insight, belief, work, uncertain)
    while uncertain:
        place = lowest(uncertain)
        uncertain &= uncertain - 1
        may_hold, share = insight.may_hold[place], filled(0.0)
        for member in range(size):
            at = place * _ROW + member * LANES
            if member == 0 or not alike:
                # Squeezed away from 0 and 1, which are kept for what is certain.
                share = FLOOR + load(work.mass, at) / load(work.sums, member * LANES) * (1.0 - 2.0 * FLOOR)
            store(belief.chances, at, load(belief.chances, at) + from_strided_bits(may_hold, size, member) * share)


@kernel
def estimate_within(spec: Record, facts: Record, insight: Record, belief: Record, rounds: int) -> None:
    work = local(FITTING)
    # The usual decks get copies in which these arguments are constants, so that their loops unroll.
    if spec.book_size != 4:
        _estimate(spec, spec.book_size, False, facts, insight, belief, work, rounds)
    elif spec.ask_rank:
        _estimate(spec, 4, True, facts, insight, belief, work, rounds)
    else:
        _estimate(spec, 4, False, facts, insight, belief, work, rounds)


@inlined
def estimate(spec: Record, facts: Record, insight: Record, belief: Record) -> None:
    """Fill `belief` for every seat and the stock. It is 0 only where `insight` rules a card out."""
    estimate_within(spec, facts, insight, belief, MAX_ROUNDS)


@kernel
def fit_odds(spec: Record, facts: Record, insight: Record, belief: Record, fitting: Record) -> None:
    """As `estimate`, for asks by card in books of four. It also leaves its weights in `fitting`, for `odds`."""
    _estimate(spec, 4, False, facts, insight, belief, fitting, MAX_ROUNDS)


@inlined
def odds(fitting: Record, place: int, member: int) -> Array:
    """By book, the weight of an open card in a place that may hold some, before "holds at least one" counts."""
    return load(fitting.prior, place * _ROW + member * LANES) * fitting.weights[place]


@inlined
def certainties(spec: Record, insight: Record, belief: Record) -> None:
    """A belief that is right only for the books whose every card is placed."""
    _write_certainties(spec, spec.book_size, insight, belief)


@inlined
def by_book(belief: Record, place: int, member: int) -> Array:
    """The probabilities of one card of every book, as a vector."""
    return load(belief.chances, place * _ROW + member * LANES)
