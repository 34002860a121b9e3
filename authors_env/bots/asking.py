"""How `counter` and `closer` choose an ask. Playout hashes pin the choice, so every shortcut here is exact."""

import numpy as np

from authors_env.bots.claiming import NO_MOVE
from authors_env.engine.legal import ask_action, opponents_with_cards, wanted_cards
from authors_env.engine.records import MAX_BOOK_SIZE
from authors_env.engine.sets import book_cards, books_touched, seat_after
from authors_env.jit.bits import count, lowest
from authors_env.jit.chance import draw, fraction
from authors_env.jit.compile import Array, Record, inlined
from authors_env.jit.lanes import LANES, at_least, filled, from_strided_bits, greatest, lanes_above, load, store
from authors_env.jit.memory import local, record
from authors_env.knowledge.belief import BELIEF, FLOOR, by_book, card_chance, chance, estimate

# What `closer` adds to the chance of a hit: for finishing the book this turn, for its share of the book,
# and for a book that it is already known to hold, where asking gives nothing away.
_COMPLETING, _HOLDING, _ALREADY_SHOWN = 4.0, 3.0, 2.0
_TIE = 1e-6  # scores closer than this are told apart at random
_MARGIN = 1e-4  # well above _TIE, and the rounding of a score in single precision

_BY_CARD = record(rows=("f4", MAX_BOOK_SIZE * LANES))  # a vector of books for each card of a book
_REACH = record(chances=("f8", MAX_BOOK_SIZE))


@inlined
def hit_chance(spec: Record, insight: Record, belief: Record, target: int, card: int) -> float:
    """The probability that asking `target` for this card, or for its rank, hits."""
    if not spec.ask_rank:
        return card_chance(spec, belief, target, card)
    book = spec.book_of[card]
    if insight.some_of[target] & book_cards(spec, book):
        return 1.0
    none = 1.0
    for member in range(spec.book_size):
        none *= 1.0 - chance(belief, target, book, member)
    return 1.0 - none


@inlined
def _bonus(spec: Record, own: Record, shown: int, book: int) -> float:
    cards = book_cards(spec, book)
    return float(_HOLDING * (count(own.hand & cards) / spec.book_size) + _ALREADY_SHOWN * (shown & cards != 0))


@inlined
def _bonuses(spec: Record, size: int, own: Record, shown: int) -> Array:
    """`_bonus` for every book at once, roughly."""
    held = filled(0.0)
    for member in range(size):
        held += from_strided_bits(own.hand, size, member)
    return _HOLDING / size * held + _ALREADY_SHOWN * from_strided_bits(books_touched(spec, shown), size, 0)


@inlined
def _tie_break(noise: int, target: int, card: int) -> float:
    return _TIE * fraction(draw(noise, 64 * target + card))


@inlined
def _unbeatable_ask(spec: Record, size: int, own: Record, insight: Record, targets: int, shown: int, noise: int) -> int:
    """An ask in a book that `closer` is sure to complete, if no other could score as much. It needs no belief."""
    mine = books_touched(spec, own.hand)
    sure = mine & ~books_touched(spec, insight.open | insight.holds[spec.players])
    if not sure:
        return NO_MOVE
    bonuses = _bonuses(spec, size, own, shown)
    best_sure = greatest(bonuses * from_strided_bits(sure, size, 0))
    best_other = greatest(bonuses * from_strided_bits(mine & ~sure, size, 0))
    # A team's chances of an open card can add up to a hair over 1, so there a level bonus is not enough.
    if best_sure < best_other + (_MARGIN if spec.teams else -_MARGIN):
        return NO_MOVE
    best, best_score = NO_MOVE, -1e9
    while targets:
        target = lowest(targets)
        targets &= targets - 1
        cards = insight.holds[target] & sure
        while cards:
            card = lowest(cards)
            cards &= cards - 1
            score = 1.0 + _COMPLETING + _bonus(spec, own, shown, spec.book_of[card]) + _tie_break(noise, target, card)
            action = ask_action(spec, own.seat, target, card)
            best, best_score = (action if score > best_score else best), max(score, best_score)
    return best


@inlined
def _find_likeliest(size: int, belief: Record, targets: int, likeliest: Array) -> None:
    """For every card, the chance of the target who is likeliest to hold it."""
    for member in range(size):
        store(likeliest, member * LANES, filled(0.0))
    while targets:
        for member in range(size):
            row = member * LANES
            store(likeliest, row, at_least(load(likeliest, row), by_book(belief, lowest(targets), member)))
        targets &= targets - 1


@inlined
def _leading_cards(spec: Record, size: int, own: Record, belief: Record, likeliest: Array, shown: int) -> int:
    """The cards that may be `closer`'s best ask, found for all books at once so that only they are scored exactly."""
    reach, scores, completing, best = local(_BY_CARD).rows, local(_BY_CARD).rows, filled(_COMPLETING), filled(0.0)
    for member in range(size):
        ours = by_book(belief, own.seat, member)
        for steps in range(2, spec.players if spec.teams else 0, 2):
            ours += by_book(belief, seat_after(spec, own.seat, steps), member)
        store(reach, member * LANES, load(likeliest, member * LANES) + ours)
        completing *= load(reach, member * LANES)
    bonuses, mine = _bonuses(spec, size, own, shown), from_strided_bits(books_touched(spec, own.hand), size, 0)
    for member in range(size):
        hit = load(likeliest, member * LANES)
        # Without teammates, a missing card is within reach just as often as the ask for it hits.
        finishing = completing * hit / at_least(load(reach, member * LANES), FLOOR) if spec.teams else completing
        score = (hit + finishing + bonuses) * mine * (1.0 - at_least(1.0 - 2.0 / FLOOR * hit, 0.0))
        store(scores, member * LANES, score)
        best = at_least(best, score)
    floor, leading = greatest(best) - np.float32(_MARGIN), 0
    books = lanes_above(best, floor) & ((1 << spec.books) - 1)
    while books:
        for member in range(size):
            leading |= (scores[member * LANES + lowest(books)] > floor) << (lowest(books) * size + member)
        books &= books - 1
    return leading


@inlined
def _measure_reach(
    spec: Record, size: int, own: Record, belief: Record, likeliest: Array, book: int, reach: Array
) -> None:
    """For each card of a book, the chance that the side has it after one ask of its likeliest holder."""
    for member in range(size):
        ours, team = 0.0, spec.team_of[own.seat]
        while team:
            ours += chance(belief, lowest(team), book, member)
            team &= team - 1
        reach[member] = likeliest[np.uint64(member * LANES + book)] + ours


@inlined
def _best_ask(
    spec: Record, size: int, own: Record, insight: Record, belief: Record, targets: int, closing: bool, shown: int,
    noise: int,
) -> int:  # fmt: skip
    likeliest, reach, wanted = local(_BY_CARD).rows, local(_REACH).chances, wanted_cards(spec, own.hand)
    if closing:
        _find_likeliest(size, belief, targets, likeliest)
        if not spec.ask_rank:
            wanted &= _leading_cards(spec, size, own, belief, likeliest, shown)
    best, best_score, measured, bonus = 0, -1e9, -1, 0.0
    while wanted:
        card = lowest(wanted)
        wanted &= wanted - 1
        book, gain = spec.book_of[card], 1.0
        if closing:
            if book != measured:
                _measure_reach(spec, size, own, belief, likeliest, book, reach)
                measured, bonus = book, _bonus(spec, own, shown, book)
            rest = 1.0
            for member in range(size):
                rest *= reach[member] if spec.ask_rank | (book * size + member != card) else 1.0
            gain += _COMPLETING * rest
        remaining = targets
        while remaining:
            target = lowest(remaining)
            remaining &= remaining - 1
            hit = hit_chance(spec, insight, belief, target, card)
            score = (hit * gain + bonus if hit > 0 else -100.0) + _tie_break(noise, target, card)
            action = ask_action(spec, own.seat, target, card)
            best, best_score = (action if score > best_score else best), max(score, best_score)
    return best


@inlined
def likeliest_ask(
    spec: Record, public: Record, facts: Record, own: Record, insight: Record, closing: bool, noise: int
) -> int:
    """`counter`'s ask or, with `closing`, `closer`'s."""
    targets, belief = opponents_with_cards(spec, public, own.seat), local(BELIEF)
    shown = facts.shown[own.seat] | (facts.some_of[own.seat] & facts.hidden)
    if closing and not spec.ask_rank:
        action = _unbeatable_ask(spec, spec.book_size, own, insight, targets, shown, noise)
        if action != NO_MOVE:
            return action
    estimate(spec, facts, insight, belief)
    if spec.book_size == 4:  # a copy whose loops unroll
        return _best_ask(spec, 4, own, insight, belief, targets, closing, shown, noise)
    return _best_ask(spec, spec.book_size, own, insight, belief, targets, closing, shown, noise)
