"""What a strategist is told about the other hands, given how their holders have asked.

Checkpoints depend on every line here.
"""

from typing import NamedTuple

import numpy as np

from authors_env.engine.log import BOOK, DEAL, HIT, MISS, announce
from authors_env.engine.records import MAX_BOOKS, PUBLIC, spec_of
from authors_env.engine.sets import books_touched
from authors_env.jit.bits import count
from authors_env.jit.compile import Array, Record, entry, inlined, kernel
from authors_env.jit.lanes import LANES
from authors_env.jit.memory import local, record
from authors_env.jit.threads import run_sliced
from authors_env.knowledge.deduce import INSIGHT
from authors_env.knowledge.facts import FACTS
from authors_env.legacy.appeal import APPEALS, NO_ASK, SEATS, SIZE, WHOLE
from authors_env.legacy.choices import (
    HAND,
    MAX_MISFIT,
    OPTIONS,
    imagine,
    list_options,
    rate_options,
    review_asks,
    weigh_asks,
)
from authors_env.legacy.posterior import POSTERIOR, infer
from authors_env.legacy.reading import at
from authors_env.legacy.whole_hands import CANDIDATES, try_whole_hands
from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import EVENT_COLUMNS, compiled_layout

# For one book and one seat. By card: the chance that the seat holds it; and that of the likeliest lie of the whole
# book in which it does. By number: that it holds so many. Then what it will make of the book when its turn comes.
HOLDS, RUN, LENGTH, SCORE, COMPLETING, NEXT, BY_SEAT = 0, SIZE, 2 * SIZE, *range(3 * SIZE, 3 * SIZE + 4)
_COLUMNS, _SURE = len(EVENT_COLUMNS), 0.999
_GRAIN = 32  # observations a thread
_RISKS = record(scores=("f4", OPTIONS))
_LIES = record(chances=("f8", (SEATS, WHOLE + 1)), best=("f8", (SEATS, WHOLE + 1)))


@inlined
def _read_insight(spec: Record, layout: Record, vector: Array, now: Record) -> None:
    now.open = 0
    for seat in range(spec.players):
        holds = may_hold = some = 0
        for card in range(spec.cards):
            sign = at(vector, layout.known + (seat - 1) * spec.cards + card if seat else layout.hand + card)
            holds, may_hold = holds | int(sign > 0) << card, may_hold | int(sign == 0 and seat > 0) << card
        for book in range(spec.books if seat else 0):
            some |= int(at(vector, layout.holds_some + (seat - 1) * spec.books + book) > 0) << book * SIZE
        now.holds[seat], now.may_hold[seat] = holds, may_hold
        now.sizes[seat] = int(at(vector, layout.hand_sizes + seat))
        now.some_of[seat] = may_hold & books_touched(spec, some) & ~books_touched(spec, holds)
        now.open |= may_hold


@inlined
def _read_hand(spec: Record, layout: Record, vector: Array, now: Record, public: Record) -> bool:
    """Log the hand's events, with seats counted from the observer. False if the observation has lost its start."""
    public.event_count = public.stock = length = 0
    for seat in range(spec.players):
        public.sizes[seat] = now.sizes[seat]
    while length < layout.history_length and at(vector, layout.events + length * _COLUMNS) != DEAL:
        length += 1
    for age in range(length if length < layout.history_length else -1, -1, -1):
        row = layout.events + age * _COLUMNS
        kind, seat, other = int(at(vector, row)), int(at(vector, row + 1)), int(at(vector, row + 2))
        book, cards = int(at(vector, row + 3)), int(at(vector, row + 4)) & WHOLE
        if not (0 <= seat < spec.players and 0 <= other < spec.players and 0 <= book < spec.books):
            return False
        if kind in (DEAL, BOOK) or (kind in (HIT, MISS) and count(cards) == 1):
            announce(public, kind, seat, other, book, cards, 0)
    return bool(public.event_count)


@kernel
def _sum_lies(now: Record, posterior: Record, exact: bool, candidates: Record, book: int, sums: Record) -> None:
    """Go through every way to share the book's open cards among the three other seats."""
    claims, open_cards, mass = posterior.claims, now.open >> book * SIZE & WHOLE, 1e-300
    for seat in range(1, SEATS):
        for cards in range(WHOLE + 1):
            sums.chances[seat, cards] = sums.best[seat, cards] = 0
    first = open_cards
    while True:
        second = rest = open_cards ^ first
        while exact or claims[1, book, np.uint64(first)]:
            ways = claims[1, book, np.uint64(first)] * claims[2, book, np.uint64(second)]
            ways *= claims[3, book, np.uint64(rest ^ second)]
            ways = candidates.lies[book, first, second] if exact else ways
            mass += ways
            for seat, cards in ((1, first), (2, second), (3, rest ^ second)):
                sums.chances[seat, np.uint64(cards)] += ways
                sums.best[seat, np.uint64(cards)] = max(sums.best[seat, np.uint64(cards)], ways)
            if not second:
                break
            second = second - 1 & rest
        if not first:
            break
        first = first - 1 & open_cards
    for seat in range(1, SEATS):
        for cards in range(WHOLE + 1):
            sums.chances[seat, cards] /= mass
            sums.best[seat, cards] /= mass


@kernel
def _describe_lies(now: Record, sums: Record, book: int, rows: Array) -> None:
    for seat in range(1, len(rows)):
        held, row = now.holds[seat] >> book * SIZE & WHOLE, rows[seat]
        for cards in range(WHOLE + 1):
            if sums.chances[seat, cards]:
                chance, best = sums.chances[seat, cards], sums.best[seat, cards]
                row[LENGTH + min(count(held | cards), SIZE - 1)] += chance
                for member in range(SIZE):
                    row[HOLDS + member] += chance * ((held | cards) >> member & 1)
                    row[RUN + member] = max(row[RUN + member], best * ((held | cards) >> member & 1))


@kernel
def _describe_plans(
    spec: Record, facts: Record, insight: Record, seat: int, known: int, hand: Record, chances: Array, rows: Array
) -> None:
    """`NEXT` is the chance that a book is the seat's first choice once it has taken those that it is sure of."""
    appeals, risks = local(APPEALS), local(_RISKS).scores
    rate_options(spec, facts, insight, seat, known, hand, appeals, risks)
    for book in range(spec.books):
        for option in range(hand.starts[book], hand.starts[book + 1]):
            completing = appeals.completing[(known >> book * SIZE & WHOLE | hand.cards[option]) * LANES + book]
            rows[book, seat, SCORE] += chances[option] * max(risks[option], 0.0) / 4
            rows[book, seat, COMPLETING] += chances[option] * completing
            risks[option] = NO_ASK if completing > _SURE else risks[option]
    for book in range(spec.books):
        for option in range(hand.starts[book], hand.starts[book + 1]):
            first = chances[option] * (risks[option] > 0)
            for other in range(spec.books if first > 0.003 else 0):
                beaten, last = 0.0, hand.starts[other + 1] if other != book else 0
                for rival in range(np.uint64(hand.starts[other]), np.uint64(last)):
                    beaten += chances[rival] * min(max(0.4 + 8 * (risks[rival] - risks[option]), 0.0), 1.0)
                first *= 1 - beaten
            rows[book, seat, NEXT] += first


@entry
def _describe(
    specs: Array, layouts: Array, vectors: Array, hands: Array, posteriors: Array, whole_hands: Array,
    described: Array, trust: Array, exact: Array,
) -> None:  # fmt: skip
    spec, layout, posterior, candidates = specs[0], layouts[0], posteriors[0], whole_hands[0]
    now, insight, public, facts, sums = local(INSIGHT), local(INSIGHT), local(PUBLIC), local(FACTS), local(_LIES)
    for index in range(len(vectors)):
        vector, rows = vectors[index], described[index]
        _read_insight(spec, layout, vector, now)
        for seat in range(1, spec.players):
            list_options(spec, now, seat, hands[seat])
        if _read_hand(spec, layout, vector, now, public):
            trust[index] = 1 - review_asks(spec, public, now, hands, facts) / MAX_MISFIT
        if not trust[index]:
            continue
        for seat in range(1, spec.players):
            weigh_asks(spec, hands[seat])
        infer(spec, now, hands, posterior)
        exact[index] = try_whole_hands(spec, public, now, hands, posterior, candidates)
        for book in range(spec.books):
            if at(vector, layout.in_play + book) > 0:
                _sum_lies(now, posterior, exact[index], candidates, book, sums)
                _describe_lies(now, sums, book, rows[book, : spec.players])
                for seat in range(1, spec.players if exact[index] else 0):
                    for option in range(hands[seat].starts[book], hands[seat].starts[book + 1]):
                        posterior.chances[seat, option] = sums.chances[seat, hands[seat].cards[option]]
        for seat in range(1, spec.players):
            held, chances = now.holds[seat], posterior.chances[seat]
            if now.sizes[seat] and imagine(spec, public, facts, now, seat, held, insight):
                _describe_plans(spec, facts, insight, seat, held, hands[seat], chances, rows)


class Inferences(NamedTuple):
    """What was inferred from each observation."""

    described: Array  # [observation, book, seat from the observer, BY_SEAT]; zero for the observer
    trust: Array  # it falls from 1 to 0 as asks are made that no hand would explain; at 0, all else is 0 too
    exact: Array  # whether whole hands were tried


def inferences(spec: NetworkSpec, vectors: Array) -> Inferences:
    """Infer the other hands from each observation, supposing that their holders score asks as `closer` does."""
    count = len(vectors)
    described = np.zeros((count, MAX_BOOKS, SEATS, BY_SEAT), np.float32)
    trust, exact = np.zeros(count, np.float32), np.zeros(count, np.bool_)
    shapes = spec_of(spec.rules), compiled_layout(spec.rules, spec.encoding)[0]

    def describe(start: int, stop: int) -> None:
        part = slice(start, stop)
        scratch = np.zeros(SEATS, HAND), np.zeros(1, POSTERIOR), np.zeros(1, CANDIDATES)
        _describe(*shapes, vectors[part], *scratch, described[part], trust[part], exact[part])

    run_sliced(describe, count, grain=_GRAIN)
    return Inferences(np.nan_to_num(described, copy=False, posinf=0, neginf=0), trust, exact)
