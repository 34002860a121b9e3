"""How much each book appeals to a sensible player, for every set of cards that it might hold there.

Such a player likes an ask that will hit, in a book that it can finish, is long in, and is already known to hold.
For asks by card in books of four, with no stock and no teams. Each vector lane is a book.
Checkpoints depend on every line here.
"""

from authors_env.engine.sets import books_touched
from authors_env.jit.bits import count, lowest
from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.jit.lanes import LANES, at_least, filled, from_strided_bits, load, store, total
from authors_env.jit.memory import local, record
from authors_env.knowledge.belief import BELIEF, FITTING, by_book, fit_odds, odds
from authors_env.knowledge.priors import silence_cost, silence_discount

SEATS, SIZE, HOLDINGS, WHOLE = 4, 4, 16, 15  # a holding is the cards held of one book, as bits
NO_ASK, _IMPOSSIBLE = -4.0, 12.0  # the scores of an empty holding, and of a whole book, which would have been laid
COMPLETING_WEIGHT, HELD_WEIGHT, SHOWN_WEIGHT = 4.0, 0.75, 2.0  # in a score, as `closer` has them
NEAR = 0.03  # cards whose chances are closer than this may have been ranked either way

_BY_HOLDING, _BY_CARD = ("f4", HOLDINGS * LANES), ("f4", (SEATS, SIZE * LANES))
APPEALS = record(
    scores=_BY_HOLDING,  # of the book's best ask
    completing=_BY_HOLDING,  # the chance of finishing the book in one turn
    expected=("f4", (SEATS, HOLDINGS * LANES)),  # how many of the book's cards each other seat is thought to hold
    trade=("f4", (SEATS, SEATS)),  # how many cards move between two seats as the logarithm of one's weight rises by 1
    odds=_BY_CARD,
    doubts=("f4", SEATS * LANES),  # what the odds gain, less 1, once a silent seat is found to hold some of the book
    some_of=_BY_CARD,  # 1 for the cards of which a seat holds at least one
    hits=("f4", (HOLDINGS, SEATS, SIZE * LANES)),
    best=("f4", (HOLDINGS, SIZE * LANES)),  # the likeliest seat's hit; 1 for a card that is held
    owing=("f4", SEATS * LANES),
    lifts=("f4", SEATS * LANES),
    wholes=("f4", SEATS * LANES),
    sums=("f4", SIZE * LANES),
    products=_BY_HOLDING,
    ways=_BY_HOLDING,  # the weight of all ways to place these cards that give every owing seat one
    excused=("f4", (SEATS, HOLDINGS * LANES)),  # what more there would be if this seat might hold none
)


@inlined
def _gather(spec: Record, facts: Record, insight: Record, asker: int, appeals: Record) -> None:
    belief, fitting = local(BELIEF), local(FITTING)
    fit_odds(spec, facts, insight, belief, fitting)
    for seat in range(spec.players):
        store(appeals.owing, seat * LANES, from_strided_bits(books_touched(spec, insight.some_of[seat]), SIZE, 0))
        cost = silence_cost(spec, facts, insight, seat)
        store(
            appeals.doubts, seat * LANES, 1.0 / silence_discount(spec, spec.book_size, facts, insight, seat, cost) - 1.0
        )
        for member in range(SIZE):
            weight = from_strided_bits(insight.holds[seat], SIZE, member)
            if insight.may_hold[seat]:
                weight += odds(fitting, seat, member)
            store(appeals.odds[seat], member * LANES, weight)
            store(appeals.some_of[seat], member * LANES, from_strided_bits(insight.some_of[seat], SIZE, member))
    for seat in range(SEATS):
        for other in range(seat):
            trade = filled(0.0)
            for member in range(SIZE if seat < spec.players and asker not in (seat, other) else 0):
                elsewhere = at_least(1.0 - by_book(belief, asker, member), 1e-4)
                trade += by_book(belief, seat, member) * by_book(belief, other, member) / elsewhere
            appeals.trade[seat, other] = appeals.trade[other, seat] = total(trade)


@inlined
def _add_term(spec: Record, appeals: Record, others: int, failing: int) -> None:
    """One term of inclusion and exclusion: the ways in which the `failing` seats get none of what they owe."""
    sign = filled(1.0)
    for member in range(SIZE):
        store(appeals.sums, member * LANES, filled(0.0))
    for seat in range(spec.players):
        fails = failing >> seat & 1
        if fails:
            sign *= 0.0 - load(appeals.owing, seat * LANES)
        for row in range(0, SIZE * LANES if others >> seat & 1 else 0, LANES):
            allowed = 1.0 - load(appeals.some_of[seat], row) * fails
            store(appeals.sums, row, load(appeals.sums, row) + load(appeals.odds[seat], row) * allowed)
    store(appeals.products, 0, sign)
    for cards in range(1, HOLDINGS):
        rest = load(appeals.products, (cards & cards - 1) * LANES)
        store(appeals.products, cards * LANES, rest * load(appeals.sums, lowest(cards) * LANES))
    for row in range(0, HOLDINGS * LANES, LANES):
        store(appeals.ways, row, load(appeals.ways, row) + load(appeals.products, row))
    while failing:
        excused = appeals.excused[lowest(failing)]
        failing &= failing - 1
        for row in range(0, HOLDINGS * LANES, LANES):
            store(excused, row, load(excused, row) - load(appeals.products, row))


@inlined
def _count_ways(spec: Record, insight: Record, appeals: Record, others: int) -> None:
    owing = 0
    for row in range(0, HOLDINGS * LANES, LANES):
        store(appeals.ways, row, filled(0.0))
    for seat in range(spec.players):
        owing |= (insight.some_of[seat] != 0) << seat & others
        for row in range(0, HOLDINGS * LANES, LANES):
            store(appeals.excused[seat], row, filled(0.0))
    failing = owing
    while True:
        _add_term(spec, appeals, others, failing)
        if not failing:
            break
        failing = failing - 1 & owing


@inlined
def _as_chance(values: Array) -> Array:
    return 1.0 - at_least(1.0 - at_least(values, 0.0), 0.0)


@inlined
def _rule_out_whole_books(spec: Record, appeals: Record, others: int) -> None:
    """Take from the ways of an asker with no card those in which one seat has all four."""
    for seat in range(spec.players):
        whole = filled(others >> seat & 1)
        for other in range(spec.players):
            whole *= 1.0 - load(appeals.owing, other * LANES) * ((others & ~(1 << seat)) >> other & 1)
        for member in range(SIZE):
            whole *= load(appeals.odds[seat], member * LANES)
        store(appeals.wholes, seat * LANES, whole)
        store(appeals.ways, WHOLE * LANES, load(appeals.ways, WHOLE * LANES) - whole)


@inlined
def _find_hits(spec: Record, appeals: Record, others: int, holding: int) -> None:
    missing = WHOLE & ~holding
    share = 1.0 / at_least(load(appeals.ways, missing * LANES), 1e-12)
    for seat in range(spec.players):
        hits, surest = appeals.hits[holding, seat], filled(0.0)
        wholes = load(appeals.wholes, seat * LANES) * int(holding == 0)
        for member in range(SIZE):
            row, rest, hit = member * LANES, (missing & ~(1 << member)) * LANES, filled(0.0)
            if missing >> member & others >> seat & 1:
                ways = load(appeals.ways, rest) + load(appeals.some_of[seat], row) * load(appeals.excused[seat], rest)
                hit = at_least((load(appeals.odds[seat], row) * ways - wholes) * share, 0.0)
                surest = at_least(surest, hit)
            store(hits, row, hit)
        store(appeals.lifts, seat * LANES, 1.0 + load(appeals.doubts, seat * LANES) * _as_chance(surest * 1e4 - 9998.0))
        store(appeals.expected[seat], holding * LANES, filled(0.0))


@inlined
def _rate_holding(spec: Record, appeals: Record, holding: int, bonus: Array) -> None:
    easiest, completing = filled(0.0), filled(1.0)
    for member in range(SIZE):
        row, best, mass = member * LANES, filled(holding >> member & 1), filled(1e-12)
        if not holding >> member & 1:
            for seat in range(spec.players):
                mass += load(appeals.hits[holding, seat], row) * load(appeals.lifts, seat * LANES)
            share = 1.0 / mass
            for seat in range(spec.players):
                hit = load(appeals.hits[holding, seat], row) * load(appeals.lifts, seat * LANES) * share
                store(appeals.hits[holding, seat], row, hit)
                store(appeals.expected[seat], holding * LANES, load(appeals.expected[seat], holding * LANES) + hit)
                best = at_least(best, hit)
            easiest = at_least(easiest, best)
        store(appeals.best[holding], row, best)
        completing *= best
    store(appeals.completing, holding * LANES, completing)
    store(
        appeals.scores, holding * LANES, easiest + COMPLETING_WEIGHT * completing + HELD_WEIGHT * count(holding) + bonus
    )


@kernel
def rate_holdings(spec: Record, facts: Record, insight: Record, asker: int, holdings: int, appeals: Record) -> None:
    """Score the `holdings`, given as bits, in every book. `insight` is what the asker is known to have known."""
    others = (1 << spec.players) - 1 & ~(1 << asker)
    _gather(spec, facts, insight, asker, appeals)
    _count_ways(spec, insight, appeals, others)
    _rule_out_whole_books(spec, appeals, others)
    shown = books_touched(spec, facts.shown[asker] | facts.some_of[asker] & facts.hidden)
    bonus = SHOWN_WEIGHT * from_strided_bits(shown, SIZE, 0)
    for holding in range(HOLDINGS):
        if holdings >> holding & 1:
            _find_hits(spec, appeals, others, holding)
            _rate_holding(spec, appeals, holding, bonus)
    for holding, score in ((0, NO_ASK), (WHOLE, _IMPOSSIBLE)):
        store(appeals.scores, holding * LANES, filled(score))
        store(appeals.completing, holding * LANES, filled(0.0))


@inlined
def rate_card(appeals: Record, book: int, holding: int, asked: int) -> tuple[float, float]:
    """How much harder a card was than the easiest that the holding lacks; and how many were near that one."""
    easiest = rivals = 0.0
    for member in range(SIZE):
        easiest = max(easiest, appeals.best[holding, member * LANES + book] * (~holding >> member & 1))
    for member in range(SIZE):
        harder = easiest - appeals.best[holding, member * LANES + book]
        rivals += max(1.0 - harder / NEAR, 0.0) * (~holding >> member & 1)
    return easiest - appeals.best[holding, asked * LANES + book], max(rivals, 1.0)
