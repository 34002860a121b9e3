"""How `counter` and `closer` choose an ask: the highest score wins, after a little noise to break ties.

Playout hashes pin the choice, so every shortcut here gives just what scoring every ask would.
"""

import numpy as np

from authors_env.bots.claiming import NO_MOVE
from authors_env.engine.legal import ask_action, opponents_with_cards, wanted_cards
from authors_env.engine.records import MAX_BOOK_SIZE
from authors_env.engine.sets import book_cards, books_touched
from authors_env.jit.bits import count, lowest
from authors_env.jit.chance import draw, fraction
from authors_env.jit.compile import Array, Record, inlined
from authors_env.jit.lanes import HALF, LANES, at_least, filled, greatest, lanes_above, load, masked, strided_mask
from authors_env.jit.memory import local, record
from authors_env.knowledge.belief import (
    BELIEF,
    FLOOR,
    ROWS,
    Shape,
    by_book,
    chance,
    estimate,
    padded,
    store_books,
)
from authors_env.knowledge.deduce import possible_cards

# What `closer` adds to the chance of a hit: for finishing the book this turn, for its share of the book,
# and for a book that it is already known to hold, where asking gives nothing away.
_COMPLETING, _HOLDING, _ALREADY_SHOWN = 4.0, 3.0, 2.0
_CERTAIN_MISS = -100.0
TIE_NOISE = 1e-6  # each score gets a uniform draw below this
_MARGIN = 1e-4  # well above TIE_NOISE, and the rounding of a score in single precision
_MEMBERS = record(reach=("f8", MAX_BOOK_SIZE))


@inlined
def _hit_chance(shape: Shape, insight: Record, belief: Record, target: int, book: int, member: int) -> float:
    if not shape.alike:
        return chance(belief, target, book, member)
    if insight.some_of[np.uint64(target)] >> (book * shape.size) & ((1 << shape.size) - 1):
        return 1.0
    none = 1.0
    for each in range(shape.size):
        none *= 1.0 - chance(belief, target, book, each)
    return 1.0 - none


@inlined
def hit_chance(spec: Record, insight: Record, belief: Record, target: int, card: int) -> float:
    """The probability that asking `target` for this card, or for its rank, hits."""
    book = spec.book_of[card]
    return _hit_chance(_any_shape(spec), insight, belief, target, book, card - book * spec.book_size)


@inlined
def _any_shape(spec: Record) -> Shape:
    """The shape that serves all rules, with nothing constant."""
    return Shape(spec.book_size, spec.ask_rank, False)


@inlined
def _bonus(spec: Record, size: int, own: Record, shown: int, book: int) -> float:
    held = count(own.hand & book_cards(spec, book))
    return float(_HOLDING * (held / size) + _ALREADY_SHOWN * (shown >> (book * size) & 1))


@inlined
def _rough_bonuses(size: int, own: Record, shown: int) -> Array:
    """`_bonus` for every book at once, in single precision."""
    bonuses = masked(_ALREADY_SHOWN, strided_mask(shown, size, 1))
    for member in range(size):
        bonuses += masked(_HOLDING / size, strided_mask(own.hand, size, 1 << member))
    return bonuses


@inlined
def _tie_break(noise: int, target: int, card: int) -> float:
    return TIE_NOISE * fraction(draw(noise, 64 * target + card))


@inlined
def _unbeatable_ask(
    spec: Record, size: int, own: Record, insight: Record, targets: int, shown: int, bonuses: Array, noise: int
) -> int:
    """An ask in a book that `closer` is sure to complete, if no other could score as much. It needs no belief."""
    mine = books_touched(spec, own.hand)
    sure = mine & ~books_touched(spec, insight.open | insight.holds[np.uint64(spec.players)])
    if not sure:
        return NO_MOVE
    best_sure = greatest(masked(bonuses, strided_mask(sure, size, 1)))
    best_other = greatest(masked(bonuses, strided_mask(mine & ~sure, size, 1)))
    # A team's chances of an open card can add up to a hair over 1, so there a level bonus is not enough.
    if best_sure < best_other + (_MARGIN if spec.teams else -_MARGIN):
        return NO_MOVE
    best, best_score = NO_MOVE, -np.inf
    while targets:
        target = lowest(targets)
        targets &= targets - 1
        cards = insight.holds[np.uint64(target)] & sure
        while cards:
            card = lowest(cards)
            cards &= cards - 1
            score = (
                1.0 + _COMPLETING + _bonus(spec, size, own, shown, spec.book_of[card]) + _tie_break(noise, target, card)
            )
            action = ask_action(spec, own.seat, target, card)
            best = action if score > best_score else best
            best_score = max(score, best_score)
    return best


@inlined
def _find_likeliest(shape: Shape, belief: Record, targets: int, likeliest: Array) -> None:
    """Fill `likeliest`, for every card, with the chance of the one among `targets` who is likeliest to hold it."""
    best = local(ROWS).rows
    for member in range(shape.size):
        store_books(shape, best, member * LANES, filled(0.0))
    while targets:
        for member in range(shape.size):
            higher = at_least(load(best, member * LANES), by_book(belief, lowest(targets), member))
            store_books(shape, best, member * LANES, higher)
        targets &= targets - 1
    for member in range(shape.size):
        store_books(shape, likeliest, member * LANES, load(best, member * LANES))


@inlined
def _leading_cards(
    spec: Record, shape: Shape, own: Record, belief: Record, likeliest: Array, bonuses: Array, cards: int
) -> int:
    """Those of `cards`, all of which can hit, that may be `closer`'s best ask. It scores all books at once, roughly."""
    size, reach, scores = shape.size, local(ROWS).rows, local(ROWS).rows
    for member in range(size):
        store_books(shape, reach, member * LANES, load(likeliest, member * LANES) + by_book(belief, own.seat, member))
    teammates = spec.team_of[np.uint64(own.seat)] & ~(1 << own.seat)
    while teammates:
        for member in range(size):
            more = load(reach, member * LANES) + by_book(belief, lowest(teammates), member)
            store_books(shape, reach, member * LANES, more)
        teammates &= teammates - 1
    completing, best = filled(_COMPLETING), filled(0.0)
    for member in range(size):
        completing *= load(reach, member * LANES)
    for member in range(size):
        hit = load(likeliest, member * LANES)
        # Only books of six are played in teams. Without teammates, a card is within reach just as often as it hits.
        finishing = completing * (hit / at_least(load(reach, member * LANES), FLOOR)) if size > 4 else completing
        score = masked(hit + bonuses + finishing, strided_mask(cards, size, 1 << member))
        store_books(shape, scores, member * LANES, score)
        best = at_least(best, score)
    best = padded(shape, best, 0.0)
    floor, leading = greatest(best) - np.float32(_MARGIN), 0
    books = lanes_above(best, floor)
    while books:
        book = lowest(books)
        books &= books - 1
        for member in range(size):
            leading |= (scores[np.uint64(member * LANES + book)] > floor) << (book * size + member)
    return leading


@inlined
def _gain(spec: Record, shape: Shape, own: Record, belief: Record, likeliest: Array, book: int, asked: int) -> float:
    """What a hit on card number `asked` of `book` is worth to `closer`, by its chance of then getting the rest."""
    # For each card, the chance that the side has it after one ask of its likeliest holder.
    reach, team = local(_MEMBERS).reach, spec.team_of[np.uint64(own.seat)]
    for member in range(shape.size):
        reach[member] = 0.0
    while team:
        for member in range(shape.size):
            reach[member] += chance(belief, lowest(team), book, member)
        team &= team - 1
    for member in range(shape.size):
        reach[member] += likeliest[np.uint64(member * LANES + book)]
    if not shape.alike:
        reach[np.uint64(asked)] = 1.0
    rest = 1.0
    for member in range(shape.size):
        rest *= reach[member]
    return 1.0 + _COMPLETING * rest


@inlined
def _best_ask(
    spec: Record,
    shape: Shape,
    public: Record,
    facts: Record,
    own: Record,
    insight: Record,
    closing: bool,
    noise: int,
    scores: Array | None,
) -> int:
    """The ask with the highest score. Given `scores`, it takes no shortcut, and writes the score of every ask."""
    size, targets, cards = shape.size, opponents_with_cards(spec, public, own.seat), wanted_cards(spec, own.hand)
    shown = books_touched(spec, facts.shown[own.seat] | (facts.some_of[own.seat] & facts.hidden))
    bonuses = _rough_bonuses(size, own, shown)
    take_shortcuts = closing & (not shape.alike) & (scores is None)
    if take_shortcuts:
        action = _unbeatable_ask(spec, size, own, insight, targets, shown, bonuses, noise)
        if action != NO_MOVE:
            return action
    belief, likeliest = local(BELIEF), local(ROWS).rows
    estimate(spec, facts, insight, belief)
    if closing:
        _find_likeliest(shape, belief, targets, likeliest)
    can_hit = cards & possible_cards(insight, targets)
    if take_shortcuts and can_hit:
        cards = _leading_cards(spec, shape, own, belief, likeliest, bonuses, can_hit)
    best_target, best_card, best_score = 0, 0, -np.inf
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        book = spec.book_of[np.uint64(card)]
        member, gain, bonus, remaining = card - book * size, 1.0, 0.0, targets
        if closing:
            gain = _gain(spec, shape, own, belief, likeliest, book, member)
            bonus = _bonus(spec, size, own, shown, book)
        while remaining:
            target = lowest(remaining)
            remaining &= remaining - 1
            hit = _hit_chance(shape, insight, belief, target, book, member)
            score = hit * gain + bonus if hit > 0 else _CERTAIN_MISS
            if scores is not None:
                scores[ask_action(spec, own.seat, target, card)] = score
            score += _tie_break(noise, target, card)
            best_target = target if score > best_score else best_target
            best_card = card if score > best_score else best_card
            best_score = max(score, best_score)
    return ask_action(spec, own.seat, best_target, best_card)


@inlined
def likeliest_ask(
    spec: Record,
    public: Record,
    facts: Record,
    own: Record,
    insight: Record,
    closing: bool,
    noise: int,
    scores: Array | None,
) -> int:
    """`counter`'s ask or, with `closing`, `closer`'s. `noise` and `scores` are as in `baselines.choose`."""
    if scores is None:
        if spec.book_size == 6 and spec.books <= HALF:
            return _best_ask(spec, Shape(6, False, True), public, facts, own, insight, closing, noise, None)
        if spec.book_size == 4 and spec.ask_rank:
            return _best_ask(spec, Shape(4, True, False), public, facts, own, insight, closing, noise, None)
        if spec.book_size == 4:
            return _best_ask(spec, Shape(4, False, False), public, facts, own, insight, closing, noise, None)
    return _best_ask(spec, _any_shape(spec), public, facts, own, insight, closing, noise, scores)
