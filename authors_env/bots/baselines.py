"""The scripted baselines, compiled. Each sees the public state, the facts and its own cards.

Published figures depend on these moves, and playout hashes pin them: a stronger bot gets a new name.
"""

from authors_env.bots.asking import hit_chance, likeliest_ask  # noqa: F401 (release 0.1 had hit_chance here)
from authors_env.bots.claiming import NO_MOVE, team_move
from authors_env.engine.legal import ask_action, opponents_with_cards, random_action, wanted_cards
from authors_env.engine.sets import book_cards
from authors_env.jit.bits import count
from authors_env.jit.chance import any_of, draw
from authors_env.jit.compile import Record, inlined, kernel
from authors_env.jit.memory import local
from authors_env.knowledge.deduce import INSIGHT, seat_insight
from authors_env.knowledge.facts import FACTS, recall

BASELINES = ("random", "greedy", "forgetful", "counter", "closer")
# A seat's driver: a baseline, or OUTSIDE when its moves come from Python.
OUTSIDE, RANDOM, GREEDY, FORGETFUL, COUNTER, CLOSER = range(6)
MEMORY = 8
PATIENCE = 200  # asks in a hand, after which `forgetful` asks at random half the time: a short memory can go in circles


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
    return likeliest_ask(spec, public, facts, own, insight, driver == CLOSER, noise)
