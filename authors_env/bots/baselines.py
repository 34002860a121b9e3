"""The scripted baselines, compiled. Each sees the public state, the facts and its own cards.

Published figures depend on these moves, and playout hashes pin them: a stronger bot gets a new name.
"""

from authors_env.bots.claiming import NO_MOVE, team_move
from authors_env.engine.legal import ask_action, opponents_with_cards, random_action, wanted_cards
from authors_env.engine.sets import book_cards, books_touched
from authors_env.jit.bits import count, lowest
from authors_env.jit.chance import any_of, draw, fraction
from authors_env.jit.compile import Record, inlined, kernel
from authors_env.jit.lanes import LANES, at_least, filled, from_strided_bits, store
from authors_env.jit.memory import local, record
from authors_env.knowledge.belief import BELIEF, by_book, card_chance, certainties, chance, estimate
from authors_env.knowledge.deduce import INSIGHT, seat_insight
from authors_env.knowledge.facts import FACTS, recall

BASELINES = ("random", "greedy", "forgetful", "counter", "closer")
# A seat's driver: a baseline, or OUTSIDE when its moves come from Python.
OUTSIDE, RANDOM, GREEDY, FORGETFUL, COUNTER, CLOSER = range(6)
MEMORY = 8
PATIENCE = 200  # asks in a hand, after which `forgetful` asks at random half the time: a short memory can go in circles
# What `closer` adds to the chance of a hit: for finishing the book this turn, for its share of the book,
# and for a book that it is already known to hold, where asking gives nothing away.
_COMPLETING, _HOLDING, _ALREADY_SHOWN = 4.0, 3.0, 2.0
_TIE = 1e-6  # scores closer than this are told apart at random

_REACH = record(chances=("f8", 8))
_SCORES = record(by_book=("f4", LANES))


@inlined
def _greedy_cards(spec: Record, own: Record) -> int:
    most, fullest = 0, 0
    for book in range(spec.books):
        held = count(own.hand & book_cards(spec, book))
        if held > most:
            most, fullest = held, 0
        if held == most:
            fullest |= book_cards(spec, book)
    return fullest & wanted_cards(spec, own.hand)


@inlined
def _greedy_ask(spec: Record, public: Record, own: Record, noise: int) -> int:
    card = any_of(noise, _greedy_cards(spec, own))
    return ask_action(spec, own.seat, any_of(draw(noise, 0), opponents_with_cards(spec, public, own.seat)), card)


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
def _measure_reach(spec: Record, own: Record, belief: Record, targets: int, book: int, reach: Record) -> None:
    """For each card of a book, the chance that the side has it after one ask of its likeliest holder."""
    for member in range(spec.book_size):
        likeliest = ours = 0.0
        for seat in range(spec.players):
            if targets >> seat & 1:
                likeliest = max(likeliest, chance(belief, seat, book, member))
            elif spec.team_of[own.seat] >> seat & 1:
                ours += chance(belief, seat, book, member)
        reach.chances[member] = likeliest + ours


@inlined
def _unbeatable_books(spec: Record, own: Record, insight: Record, shown: int) -> int:
    """The books that `closer` is sure to complete, if no other could score as much. It then needs no belief."""
    mine = books_touched(spec, own.hand)
    sure = mine & ~books_touched(spec, insight.open | insight.holds[spec.players])
    if spec.teams or spec.ask_rank or not sure:
        return 0
    best_sure = best_other = 0.0
    while mine:
        cards = book_cards(spec, spec.book_of[lowest(mine)])
        mine &= ~cards
        bonus = _HOLDING * count(own.hand & cards) / spec.book_size + (_ALREADY_SHOWN if shown & cards else 0.0)
        if sure & cards:
            best_sure = max(best_sure, bonus)
        else:
            best_other = max(best_other, bonus)
    return sure if best_sure >= best_other else 0


@inlined
def _leading_books(spec: Record, own: Record, belief: Record, targets: int, shown: int) -> int:
    """The books that may hold `closer`'s best ask, found for all at once so that only they are scored ask by ask."""
    size, best_hit, completing, held = spec.book_size, filled(0.0), filled(1.0), filled(0.0)
    for member in range(size):
        likeliest, mine = filled(0.0), by_book(belief, own.seat, member)
        for seat in range(spec.players):
            if targets >> seat & 1:
                likeliest = at_least(likeliest, by_book(belief, seat, member))
        best_hit, completing, held = at_least(best_hit, likeliest), completing * (likeliest + mine), held + mine
    bonus = _HOLDING / size * held + _ALREADY_SHOWN * from_strided_bits(books_touched(spec, shown), size, 0)
    askable = from_strided_bits(books_touched(spec, own.hand), size, 0) * (1.0 - at_least(1.0 - 1e6 * best_hit, 0.0))
    scores, top, leading = local(_SCORES).by_book, 0.0, 0
    store(scores, 0, askable * (best_hit + _COMPLETING * completing + bonus))
    for book in range(spec.books):
        top = max(top, scores[book])
    for book in range(spec.books):
        leading |= book_cards(spec, book) if scores[book] > top - 1e-4 else 0
    return leading


@inlined
def _likeliest_ask(
    spec: Record, public: Record, facts: Record, own: Record, insight: Record, closing: bool, noise: int
) -> int:
    belief, reach = local(BELIEF), local(_REACH)
    wanted, targets = wanted_cards(spec, own.hand), opponents_with_cards(spec, public, own.seat)
    shown = facts.shown[own.seat] | (facts.some_of[own.seat] & facts.hidden)
    sure = _unbeatable_books(spec, own, insight, shown) if closing else 0
    if sure:
        wanted &= sure
        certainties(spec, insight, belief)
    else:
        estimate(spec, facts, insight, belief)
        if closing and not (spec.teams or spec.ask_rank):
            wanted &= _leading_books(spec, own, belief, targets, shown)
    best, best_score, measured = 0, -1e9, -1
    while wanted:
        card = lowest(wanted)
        wanted &= wanted - 1
        book = spec.book_of[card]
        gain, bonus = 1.0, 0.0
        if closing:
            if book != measured:
                _measure_reach(spec, own, belief, targets, book, reach)
                measured = book
            rest = 1.0
            for member in range(spec.book_size):
                if spec.ask_rank or book * spec.book_size + member != card:
                    rest *= reach.chances[member]
            held = count(own.hand & book_cards(spec, book)) / spec.book_size
            gain += _COMPLETING * rest
            bonus = _HOLDING * held + (_ALREADY_SHOWN if shown & book_cards(spec, book) else 0.0)
        remaining = targets
        while remaining:
            target = lowest(remaining)
            remaining &= remaining - 1
            hit = hit_chance(spec, insight, belief, target, card)
            score = hit * gain + bonus if hit > 0 else -100.0
            if score > best_score - _TIE:
                score += _TIE * fraction(draw(noise, 64 * target + card))
                if score > best_score:
                    best, best_score = ask_action(spec, own.seat, target, card), score
    return best


@kernel
def baseline_action(spec: Record, public: Record, facts: Record, own: Record, driver: int, noise: int) -> int:
    """The move of the seat on turn. `noise` is one fresh draw, and all the randomness that the move gets."""
    insight, recent = local(INSIGHT), local(FACTS)
    if spec.teams or driver > FORGETFUL:
        seat_insight(spec, public, facts, own, insight)
    if spec.teams:
        # Claims draw on the whole history for every driver, or it would ask for its own team's cards for ever.
        wanted = _greedy_cards(spec, own) if driver == GREEDY else wanted_cards(spec, own.hand)
        action = team_move(spec, public, facts, own, insight, wanted)
        if action != NO_MOVE:
            return action
    if driver == FORGETFUL:
        recall(spec, public, recent, MEMORY)
        facts = recent
        seat_insight(spec, public, facts, own, insight)
    if driver == RANDOM or (driver == FORGETFUL and public.asks >= PATIENCE and noise & 1):
        return random_action(spec, public, own, noise, False)
    if driver == GREEDY:
        return _greedy_ask(spec, public, own, noise)
    return _likeliest_ask(spec, public, facts, own, insight, driver == CLOSER, noise)
