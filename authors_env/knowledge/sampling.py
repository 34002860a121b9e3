"""Reasoning by supposition: whole deals drawn from a belief, and the chance that a claim is right."""

from authors_env.engine.sets import book_cards, holder_at
from authors_env.jit.bits import count, lowest
from authors_env.jit.chance import any_of, draw, fraction
from authors_env.jit.compile import Record, inlined, kernel
from authors_env.jit.memory import copy_record, local
from authors_env.knowledge.belief import BELIEF, card_chance, estimate
from authors_env.knowledge.deduce import INSIGHT, assume, deduce, place_count

MAX_ATTEMPTS = 200


@kernel
def suppose(spec: Record, insight: Record, place: int, card: int) -> bool:
    """Add "`place` holds `card`" to `insight`, unless that is impossible: then it is left alone."""
    if not insight.may_hold[place] >> card & 1:
        return bool(insight.holds[place] >> card & 1)
    supposed = local(INSIGHT)
    copy_record(supposed, insight)
    assume(supposed, place, 1 << card)
    if not deduce(spec, supposed):
        return False
    copy_record(insight, supposed)
    return True


@kernel
def claim_chance(spec: Record, facts: Record, insight: Record, book: int, named: int) -> float:
    """The probability that every card lies with its named holder, each given those before it."""
    supposed, belief, joint = local(INSIGHT), local(BELIEF), 1.0
    copy_record(supposed, insight)
    for member in range(spec.book_size):
        card, holder = book * spec.book_size + member, holder_at(named, member)
        if supposed.open >> card & 1:
            estimate(spec, facts, supposed, belief)
            joint *= card_chance(spec, belief, holder, card)
        if not suppose(spec, supposed, holder, card):
            return 0.0
    return joint


@inlined
def _place_card(spec: Record, insight: Record, belief: Record, card: int, noise: int) -> bool:
    places = 0
    for place in range(place_count(spec)):
        places |= (insight.may_hold[place] >> card & 1) << place
    while places:
        mass, chosen = 0.0, lowest(places)
        for place in range(place_count(spec)):
            if places >> place & 1:
                weight = card_chance(spec, belief, place, card)
                mass += weight
                if fraction(draw(noise, place + 16 * count(places))) * mass < weight:
                    chosen = place
        if suppose(spec, insight, chosen, card):
            return True
        places &= ~(1 << chosen)
    return False


@kernel
def sample_deal(spec: Record, facts: Record, insight: Record, key: int, dealt: Record) -> bool:
    """Place every open card, so that `dealt.holds` is a deal that fits `insight`. False if none was found."""
    belief = local(BELIEF)
    for attempt in range(MAX_ATTEMPTS):
        noise, alive = draw(key, attempt), True
        copy_record(dealt, insight)
        while alive and dealt.open:
            # One card of each book between estimates: cards of different books barely depend on each other.
            estimate(spec, facts, dealt, belief)
            waiting = dealt.open
            while alive and waiting:
                noise = draw(noise, 0)
                card = any_of(noise, waiting)
                alive = _place_card(spec, dealt, belief, card, draw(noise, 1))
                waiting &= dealt.open & ~book_cards(spec, spec.book_of[card])
        if alive:
            return True
    return False
