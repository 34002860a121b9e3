"""How every scripted agent claims and passes in Literature."""

import numpy as np

from authors_env.engine.legal import opponents_with_cards, seat_action, seat_choices
from authors_env.engine.sets import book_cards, holder_at, whole_books
from authors_env.jit.bits import lowest
from authors_env.jit.compile import Record, inlined, kernel
from authors_env.jit.memory import local
from authors_env.knowledge.belief import BELIEF, card_chance, chance, estimate
from authors_env.knowledge.deduce import possible_cards
from authors_env.knowledge.sampling import suppose

NO_MOVE = -1


@inlined
def _likeliest_holder(spec: Record, facts: Record, own: Record, insight: Record, choices: int) -> int:
    card = lowest(own.unnamed)
    for seat in range(spec.players):
        if choices == 1 << seat or (choices >> seat) & (insight.holds[seat] >> card) & 1:
            return seat
    first = spec.book_of[card] * spec.book_size
    for named in range(first, card):
        suppose(spec, insight, holder_at(own.named, named - first), named)
    belief = local(BELIEF)
    estimate(spec, facts, insight, belief)
    best = lowest(choices)
    for seat in range(spec.players):
        if choices >> seat & 1 and card_chance(spec, belief, seat, card) > card_chance(spec, belief, best, card):
            best = seat
    return int(best)


@inlined
def _receiver(spec: Record, public: Record, own: Record, choices: int) -> int:
    """The teammate with most cards, or the opponent with fewest."""
    best, sign = lowest(choices), 1 if choices & spec.team_of[own.seat] else -1
    for seat in range(spec.players):
        if choices >> seat & 1 and sign * public.sizes[seat] > sign * public.sizes[best]:
            best = seat
    return int(best)


@inlined
def _likeliest_claim(spec: Record, public: Record, facts: Record, own: Record, insight: Record) -> int:
    belief = local(BELIEF)
    estimate(spec, facts, insight, belief)
    best, best_chance = 0, -1.0
    for book in range(spec.books):
        if public.in_play & book_cards(spec, book):
            joint = 1.0
            for member in range(spec.book_size):
                likeliest = 0.0
                for seat in range(spec.side_of[own.seat], spec.players, 2):
                    likeliest = max(likeliest, chance(belief, seat, book, member))
                joint *= likeliest
            if joint > best_chance:
                best, best_chance = book, joint
    return best


@kernel
def team_move(spec: Record, public: Record, facts: Record, own: Record, insight: Record, wanted: int) -> int:
    """A naming, a pass, a sure claim, or the best guess once no ask for `wanted` can hit; else NO_MOVE."""
    choices = seat_choices(spec, public, own)
    if own.unnamed:
        return seat_action(spec, own.seat, _likeliest_holder(spec, facts, own, insight, choices))
    if choices:
        return seat_action(spec, own.seat, _receiver(spec, public, own, choices))
    ours = 0
    for seat in range(spec.side_of[own.seat], spec.players, 2):
        ours |= insight.holds[np.uint64(seat)]
    if whole_books(spec, ours):
        return int(spec.num_asks + spec.book_of[lowest(whole_books(spec, ours))])
    if possible_cards(insight, opponents_with_cards(spec, public, own.seat)) & wanted:
        return NO_MOVE
    return int(spec.num_asks + _likeliest_claim(spec, public, facts, own, insight))
