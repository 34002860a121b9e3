"""The scripted baselines, compiled. Each sees the public state, the facts and its own cards.

Published figures depend on these moves, and playout hashes pin them: a stronger bot gets a new name.
"""

from authors_env.bots.asking import likeliest_ask
from authors_env.bots.claiming import NO_MOVE, team_move
from authors_env.engine.legal import ask_action, opponents_with_cards, random_action, wanted_cards
from authors_env.engine.sets import book_cards
from authors_env.jit.bits import count
from authors_env.jit.chance import any_of, draw
from authors_env.jit.compile import Array, Record, inlined, kernel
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


@kernel
def _score_evenly(spec: Record, own: Record, targets: int, cards: int, scores: Array) -> None:
    for target in range(spec.players):
        for card in range(spec.cards):
            if targets >> target & cards >> card & 1:
                scores[ask_action(spec, own.seat, target, card)] = 0.0


@inlined
def choose(
    spec: Record, public: Record, facts: Record, own: Record, driver: int, noise: int, scores: Array | None
) -> int:
    """The move of the seat on turn.

    Args:
        spec: The rules.
        public: What everyone sees.
        facts: The summary of the hand's history.
        own: The seat's own cards.
        driver: Which baseline plays.
        noise: One fresh draw, and all the randomness that the move gets. Its lowest bit is `forgetful`'s coin.
        scores: If given, each action that is chosen among gets its score here, and other entries are left alone.
            Every score gets a uniform draw below `TIE_NOISE` added, and the highest wins.
    """
    insight, recent = local(INSIGHT), local(FACTS)
    cards = _greedy_cards(spec, own) if driver == GREEDY else wanted_cards(spec, own.hand)
    if spec.teams or driver > FORGETFUL:
        seat_insight(spec, public, facts, own, insight)
    # Claims draw on the whole history for every driver, or it would ask for its own team's cards for ever.
    action = team_move(spec, public, facts, own, insight, cards) if spec.teams else NO_MOVE
    if action != NO_MOVE:
        if scores is not None:
            scores[action] = 0.0
        return action
    if driver <= GREEDY or (driver == FORGETFUL and public.asks >= PATIENCE and noise & 1):
        targets = opponents_with_cards(spec, public, own.seat)
        if scores is not None:
            _score_evenly(spec, own, targets, cards, scores)
        if driver == GREEDY:
            return ask_action(spec, own.seat, any_of(draw(noise, 0), targets), any_of(noise, cards))
        return random_action(spec, public, own, noise, False)
    if driver == FORGETFUL:
        recall(spec, public, recent, MEMORY)
        facts = recent
        seat_insight(spec, public, facts, own, insight)
    return likeliest_ask(spec, public, facts, own, insight, driver == CLOSER, noise, scores)


@kernel
def baseline_action(spec: Record, public: Record, facts: Record, own: Record, driver: int, noise: int) -> int:
    """As `choose`, without the scores."""
    return choose(spec, public, facts, own, driver, noise, None)
