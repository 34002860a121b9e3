"""What a seat's asks say about its hand: how well each way to hold the open cards explains them.

An open card has never moved, so a guess at a seat's open cards gives its whole hand at every earlier ask.
An *option* is one guess for one seat and one book. Checkpoints depend on every line here.
"""

import numpy as np

from authors_env.engine.log import BOOK, HIT, MISS, event_at
from authors_env.engine.records import MAX_BOOKS, PUBLIC
from authors_env.engine.sets import book_cards
from authors_env.jit.bits import lowest
from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.jit.lanes import LANES, at_least, load, store
from authors_env.jit.memory import copy_record, local, record
from authors_env.knowledge.deduce import INSIGHT, assume, deduce, table_insight
from authors_env.knowledge.facts import catch_up
from authors_env.legacy.appeal import APPEALS, HOLDINGS, NEAR, SEATS, SIZE, WHOLE, rate_card, rate_holdings

OPTIONS = MAX_BOOKS * HOLDINGS
_MAX_ASKS = 64  # of one seat; later ones are not weighed
_LEAST = 1e-6  # of a product of many asks' likelihoods
# The asker's own belief is only approximated, so its choices are allowed to be off, in points of score.
_TEMPER, _TOLERANCE = 0.015, 0.05
_ODD_BOOK, _ODD_CARD = 0.003, 0.01  # floors under the likelihood of a choice that makes no sense
_LEAST_TRADE = 0.05
MAX_MISFIT = 0.15  # at which the seats are taken to choose in some other way

HAND = record(
    starts=("i8", MAX_BOOKS + 1),  # each book's first option
    cards=("i8", OPTIONS),  # the option's open cards, as a holding
    asks="i8",
    books=("i8", _MAX_ASKS),  # of each ask
    scores=("f4", (_MAX_ASKS, OPTIONS)),
    regrets=("f4", (_MAX_ASKS, HOLDINGS)),  # as `rate_card` gives them, by option of the book asked in
    rivals=("f4", (_MAX_ASKS, HOLDINGS)),
    leanings="i8",
    edges=("f4", (2 * _MAX_ASKS, OPTIONS)),  # summed over a hand's options: why one target looked better than another
    alone=("f4", OPTIONS),  # the likelihood that depends on one book
    together=("f4", (OPTIONS, OPTIONS)),  # and on two: by option of a `linked` book, then of another
    linked="i8",  # the books with several options that the seat asked in, as bits
)
KNOWN = record(hands=("i8", SEATS))


@kernel
def list_options(spec: Record, now: Record, seat: int, hand: Record) -> None:
    """List in `hand`, book by book, each set of unplaced cards that the seat could hold."""
    option = 0
    for book in range(spec.books):
        held, some_of = now.holds[seat] >> book * SIZE & WHOLE, now.some_of[seat] >> book * SIZE & WHOLE
        hand.starts[book], possible = option, now.may_hold[seat] >> book * SIZE & WHOLE
        for cards in range(HOLDINGS):
            if not cards & ~possible and held | cards != WHOLE and (cards & some_of or not some_of):
                hand.cards[option] = cards
                option += 1
        if option == hand.starts[book]:
            hand.cards[option] = 0
            option += 1
    hand.starts[spec.books], hand.asks, hand.leanings, hand.linked = option, 0, 0, 0


@inlined
def rate_options(
    spec: Record, facts: Record, insight: Record, seat: int, known: int, hand: Record, appeals: Record, scores: Array
) -> None:
    """`known` is what the seat held at the time, beside the open cards."""
    holdings = 0
    for book in range(spec.books):
        for option in range(hand.starts[book], hand.starts[book + 1]):
            holdings |= 1 << (known >> book * SIZE & WHOLE | hand.cards[np.uint64(option)])
    rate_holdings(spec, facts, insight, seat, holdings, appeals)
    for book in range(spec.books):
        for option in range(hand.starts[book], hand.starts[book + 1]):
            holding = known >> book * SIZE & WHOLE | hand.cards[np.uint64(option)]
            scores[np.uint64(option)] = appeals.scores[np.uint64(holding * LANES + book)]


@inlined
def _note_ask(spec: Record, appeals: Record, hand: Record, held: int, book: int, member: int) -> float:
    """Returns the misfit: by how much the ask fell short of the best, however the cards lie."""
    ask, scores, kindest, rival = hand.asks, hand.scores[hand.asks], -np.inf, -np.inf
    for place in range(hand.starts[book + 1] - hand.starts[book]):
        holding, regret, rivals = held | hand.cards[hand.starts[book] + place], 0.0, 1 / _LEAST
        if holding and not holding >> member & 1:
            regret, rivals = rate_card(appeals, book, holding, member)
        hand.regrets[ask, place], hand.rivals[ask, place] = regret, rivals
    for other in range(spec.books):
        least = np.inf
        for option in range(hand.starts[other], hand.starts[other + 1]):
            least = min(least, scores[np.uint64(option)])
        rival = rival if other == book else max(rival, least)
    for place in range(hand.starts[book + 1] - hand.starts[book]):
        kindest = max(kindest, min(scores[hand.starts[book] + place] - rival, 0.0) - hand.regrets[ask, place])
    hand.books[ask], hand.asks = book, ask + 1
    return float(max(-kindest - _TOLERANCE, 0.0))


@inlined
def _note_target(
    spec: Record, appeals: Record, hand: Record, sizes: Array, known: int, seat: int, target: int, card: int
) -> None:
    """The asker's own cards tilt its guess at every other hand, since each must add up to its size."""
    for rival in range(spec.players):
        if rival in (seat, target) or not appeals.odds[rival, card % SIZE * LANES + card // SIZE] > 0:
            continue
        third, edges = 6 - seat - target - rival, hand.edges[hand.leanings]
        direct, near, far = appeals.trade[target, rival], appeals.trade[target, third], appeals.trade[rival, third]
        direct, near, far = direct + _LEAST_TRADE, near + _LEAST_TRADE, far + _LEAST_TRADE
        scale = 1.0 / (direct * near + direct * far + near * far)
        for book in range(spec.books):
            for option in range(hand.starts[book], hand.starts[book + 1]):
                holding = known >> book * SIZE & WHOLE | hand.cards[np.uint64(option)]
                at = np.uint64(holding * LANES + book)
                edge = scale * (near * appeals.expected[rival, at] - far * appeals.expected[target, at])
                if book == card // SIZE:
                    hits = appeals.hits[holding, :, card % SIZE * LANES + book]
                    edge += min(max(np.log((hits[target] + 1e-6) / (hits[rival] + 1e-6)), -2.0), 2.0)
                    edge += scale * (far * sizes[target] - near * sizes[rival])
                edges[np.uint64(option)] = edge
        hand.leanings += 1


@inlined
def shift(spec: Record, public: Record, index: int, known: Record, sizes: Array, sign: int) -> None:
    """Move an event's cards; or with a negative sign, move them back."""
    kind, seat, other, book, cards, _ = event_at(public, index)
    if kind == HIT:
        known.hands[seat] ^= cards << book * SIZE
        known.hands[other] ^= cards << book * SIZE
        sizes[seat] += sign
        sizes[other] -= sign
    elif kind == BOOK:
        known.hands[seat] ^= book_cards(spec, book)
        sizes[seat] -= sign * SIZE


@kernel
def rewind(spec: Record, public: Record, now: Record, past: Record, known: Record, facts: Record) -> None:
    """Set the last three back to the deal. `known` gets the cards that the observer can place by now."""
    copy_record(past, public)
    for seat in range(spec.players):
        known.hands[seat] = now.holds[seat]
    for index in range(public.event_count - 1, 0, -1):
        shift(spec, public, index, known, past.sizes, -1)
    facts.events_seen = 0


@inlined
def imagine(spec: Record, public: Record, facts: Record, now: Record, seat: int, known: int, insight: Record) -> bool:
    """What `seat` knew, as far as an observer who now knows `now` can tell. False if that is impossible."""
    table_insight(spec, public, facts, insight)
    assume(insight, seat, known)
    insight.may_hold[seat] &= now.may_hold[seat]
    return deduce(spec, insight)


@kernel
def review_asks(spec: Record, public: Record, now: Record, hands: Array, facts: Record) -> float:
    """Score every ask of the seats with open cards, and return their misfit; it stops at `MAX_MISFIT`.

    `public` has this hand's events alone, and `facts` catches up with them.
    """
    past, known, insight, appeals = local(PUBLIC), local(KNOWN), local(INSIGHT), local(APPEALS)
    rewind(spec, public, now, past, known, facts)
    misfit = 0.0
    for index in range(1, public.event_count):
        kind, seat, other, book, cards, _ = event_at(public, index)
        if kind in (HIT, MISS) and now.may_hold[seat] and hands[seat].asks < _MAX_ASKS:
            hand, held, past.event_count = hands[seat], known.hands[seat], index
            catch_up(spec, past, facts)
            if imagine(spec, past, facts, now, seat, held, insight):
                rate_options(spec, facts, insight, seat, held, hand, appeals, hand.scores[hand.asks])
                misfit += _note_ask(spec, appeals, hand, held >> book * SIZE & WHOLE, book, lowest(cards))
                if not misfit < MAX_MISFIT:
                    return MAX_MISFIT
                if other != seat:
                    _note_target(spec, appeals, hand, past.sizes, held, seat, other, book * SIZE + lowest(cards))
        shift(spec, public, index, known, past.sizes, 1)
    catch_up(spec, public, facts)
    return misfit


@inlined
def _pass_over(hand: Record, scores: Array, chosen: int, options: int, likelihoods: Array) -> None:
    """Multiply in the chance that the `chosen` option beats each other: a logistic curve in the scores."""
    for start in range(0, options, LANES):
        margins = load(scores, start) - scores[chosen]
        growth = 4.0 - at_least(4.0 - at_least(1.0 + margins * (0.125 / _TEMPER), 0.01), 0.0)
        for _ in range(3):
            growth *= growth
        chances = _ODD_BOOK + 1.0 / (1.0 + 0.5 * growth)
        store(likelihoods, start, at_least(load(likelihoods, start) * chances, _LEAST))


@kernel
def weigh_asks(spec: Record, hand: Record) -> None:
    """Fill `alone` and `together`."""
    options = hand.starts[spec.books]
    for option in range(OPTIONS):
        hand.alone[option] = 1
    for ask in range(hand.asks):
        book, scores = hand.books[ask], hand.scores[ask]
        first, last = hand.starts[book], hand.starts[book + 1]
        if last > first + 1 and not hand.linked >> book & 1:
            hand.linked |= 1 << book
            for option in range(first, last):
                for other in range(OPTIONS):
                    hand.together[np.uint64(option), other] = 1
        for option in range(first, last):
            if last > first + 1:
                _pass_over(hand, scores, option, options, hand.together[option])
            else:
                _pass_over(hand, scores, option, options, hand.alone)
            fit = np.exp(-hand.regrets[ask, option - first] / NEAR) + _ODD_CARD
            hand.alone[option] *= fit / hand.rivals[ask, option - first]
        top = 1e-30
        for option in range(first, last):
            top = max(top, hand.alone[option])
        for option in range(first, last):
            hand.alone[option] = max(hand.alone[option] / top, _LEAST)
