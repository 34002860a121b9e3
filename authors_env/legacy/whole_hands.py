"""Late in a hand few deals are left, so each seat's possible hands are tried whole against its asks.

`posterior` weighs one book at a time, and is least right just then. Checkpoints depend on every line here.
"""

import numpy as np

from authors_env.engine.log import HIT, MISS, event_at
from authors_env.engine.records import MAX_BOOKS, PUBLIC
from authors_env.engine.sets import books_touched
from authors_env.jit.bits import count, lowest
from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.jit.lanes import LANES, at_least, filled, from_strided_bits, load, store, total
from authors_env.jit.memory import copy_record, local, record
from authors_env.knowledge.belief import BELIEF, by_book, estimate
from authors_env.knowledge.deduce import INSIGHT, assume, deduce, table_insight
from authors_env.knowledge.facts import FACTS, catch_up
from authors_env.legacy.appeal import COMPLETING_WEIGHT, HELD_WEIGHT, HOLDINGS, SEATS, SHOWN_WEIGHT, SIZE, WHOLE
from authors_env.legacy.choices import KNOWN, rewind, shift

_MAX_HANDS = 128  # of one seat; each costs a belief for every ask
_CAPACITY = 4 * _MAX_HANDS  # for hands that are not yet complete
_LEAST_HOPE = 1e-3  # of a hand, against the likeliest option of every book
_TIE = 1e-3  # in points of score

CANDIDATES = record(
    counts=("i8", SEATS),
    cards=("i8", (SEATS, _CAPACITY)),  # the open cards of each hand that is still possible; the observer's row is spare
    weights=("f8", (SEATS, _CAPACITY)),
    lies=("f8", (MAX_BOOKS, HOLDINGS, HOLDINGS)),  # by the open cards of seats 1 and 2
)
_SCORES = record(asks=("f4", (SEATS, SIZE * LANES)), reach=("f4", SIZE * LANES), best=("f4", LANES))


@inlined
def _most_cards(hand: Record, book: int) -> int:
    most = 0
    for option in range(hand.starts[book], hand.starts[book + 1]):
        most = max(most, count(hand.cards[option]))
    return most


@kernel
def _list_hands(spec: Record, free: int, hand: Record, chances: Array, seat: int, candidates: Record) -> bool:
    """The hands of the right size that `chances` leave some hope. False if they are none, or too many."""
    cards, weights, listed, later = candidates.cards[seat], candidates.weights[seat], 1, 0
    for book in range(spec.books):
        later += _most_cards(hand, book)
    for book in range(spec.books):
        first, last, top, kept = hand.starts[book], hand.starts[book + 1], 1e-300, 0
        later -= _most_cards(hand, book)
        for option in range(first, last):
            top = max(top, chances[option])
        for index in range(listed):
            candidates.cards[0, index], candidates.weights[0, index] = cards[index], weights[index]
        for index in range(listed):
            for option in range(first, last):
                held = candidates.cards[0, index] | hand.cards[option] << book * SIZE
                hope = candidates.weights[0, index] * chances[option] / top
                if hope > _LEAST_HOPE and free - later <= count(held) <= free:
                    if kept == _CAPACITY:
                        return False
                    cards[kept], weights[kept], kept = held, hope, kept + 1
        listed = kept
    for index in range(listed):
        weights[index] = 1
    candidates.counts[seat] = listed
    return 0 < listed <= _MAX_HANDS


@inlined
def _score_asks(spec: Record, facts: Record, insight: Record, seat: int, scores: Record) -> None:
    belief = local(BELIEF)
    estimate(spec, facts, insight, belief)
    shown = books_touched(spec, facts.shown[seat] | facts.some_of[seat] & facts.hidden)
    bonus, best = SHOWN_WEIGHT * from_strided_bits(shown, SIZE, 0), filled(0.0)
    askable = from_strided_bits(books_touched(spec, insight.holds[seat]), SIZE, 0)
    for member in range(SIZE):
        reach, bonus = filled(0.0), bonus + HELD_WEIGHT * by_book(belief, seat, member)
        for holder in range(spec.players):
            reach = at_least(reach, by_book(belief, holder, member))
        store(scores.reach, member * LANES, reach)
    for member in range(SIZE):
        rest = filled(COMPLETING_WEIGHT)
        for other in range(1, SIZE):
            rest *= load(scores.reach, (member + other) % SIZE * LANES)
        for holder in range(spec.players):
            hit = by_book(belief, holder, member) * int(holder != seat)
            possible = askable * (1.0 - at_least(1.0 - 1e6 * hit, 0.0))
            score = (hit * (1.0 + rest) + bonus) * possible
            store(scores.asks[holder], member * LANES, score)
            best = at_least(best, score)
    store(scores.best, 0, best)


@kernel
def _likelihood(spec: Record, facts: Record, insight: Record, seat: int, target: int, card: int) -> float:
    """The chance of this ask from a seat that knows `insight`, and takes any of those that tie for the best score."""
    scores, top, ties = local(_SCORES), 0.0, filled(0.0)
    _score_asks(spec, facts, insight, seat, scores)
    for book in range(spec.books):
        top = max(top, scores.best[book])
    made = 1.0 - (top - scores.asks[target, card % SIZE * LANES + card // SIZE]) / _TIE
    if not made > 0:
        return 0.0
    for holder in range(spec.players):
        for member in range(SIZE):
            ties += at_least(1.0 + (load(scores.asks[holder], member * LANES) - top) * (1.0 / _TIE), 0.0)
    return float(made / total(ties))


@kernel
def _try_hands(spec: Record, public: Record, now: Record, candidates: Record) -> None:
    """Weigh the listed hands by every ask, and drop those that would have asked otherwise."""
    past, known, facts, table, insight = local(PUBLIC), local(KNOWN), local(FACTS), local(INSIGHT), local(INSIGHT)
    rewind(spec, public, now, past, known, facts)
    for index in range(1, public.event_count):
        kind, seat, other, book, asked, _ = event_at(public, index)
        if kind in (HIT, MISS) and seat and candidates.counts[seat] > 1:
            cards, weights, kept, past.event_count = candidates.cards[seat], candidates.weights[seat], 0, index
            catch_up(spec, past, facts)
            table_insight(spec, past, facts, table)
            for candidate in range(candidates.counts[seat]):
                copy_record(insight, table)
                assume(insight, seat, known.hands[seat] | cards[candidate])
                if deduce(spec, insight):
                    fit = _likelihood(spec, facts, insight, seat, other, book * SIZE + lowest(asked))
                    cards[kept], weights[kept], kept = cards[candidate], weights[candidate] * fit, kept + (fit > 0)
            candidates.counts[seat] = kept
        shift(spec, public, index, known, past.sizes, 1)


@kernel
def _join(spec: Record, open_cards: int, candidates: Record) -> bool:
    """Sum the deals that the seats' hands make into `lies`. False if there is none."""
    cards, weights, mass = candidates.cards, candidates.weights, 0.0
    for book in range(spec.books):
        for first in range(HOLDINGS):
            for second in range(HOLDINGS):
                candidates.lies[book, first, second] = 0
    for one in range(np.uint64(candidates.counts[1])):
        for two in range(np.uint64(candidates.counts[2])):
            for three in range(np.uint64(0 if cards[1, one] & cards[2, two] else candidates.counts[3])):
                if cards[1, one] ^ cards[2, two] ^ cards[3, three] == open_cards:
                    weight = weights[1, one] * weights[2, two] * weights[3, three]
                    mass += weight
                    for book in range(spec.books):
                        first, second = cards[1, one] >> book * SIZE & WHOLE, cards[2, two] >> book * SIZE & WHOLE
                        candidates.lies[book, first, second] += weight
    return mass > 1e-200


@kernel
def try_whole_hands(
    spec: Record, public: Record, now: Record, hands: Array, posterior: Record, candidates: Record
) -> bool:
    """Whether `candidates.lies` could be filled. `posterior` says which hands are worth trying."""
    for seat in range(1, SEATS):
        candidates.counts[seat], candidates.cards[seat, 0], candidates.weights[seat, 0] = 1, 0, 1
        if seat < spec.players and now.may_hold[seat]:
            free = now.sizes[seat] - count(now.holds[seat])
            if not _list_hands(spec, free, hands[seat], posterior.chances[seat], seat, candidates):
                return False
    _try_hands(spec, public, now, candidates)
    return bool(_join(spec, now.open, candidates))
