"""What a view can be asked, as arrays."""

from authors_env.engine.legal import look
from authors_env.engine.records import OWN
from authors_env.jit.chance import draw
from authors_env.jit.compile import Array, entry
from authors_env.jit.memory import local
from authors_env.knowledge.belief import BELIEF, estimate, write_chances
from authors_env.knowledge.deduce import INSIGHT, seat_insight, table_insight
from authors_env.knowledge.sampling import claim_chance, sample_deal


@entry
def insight_of(specs: Array, games: Array, seat: int, with_hand: bool, insights: Array) -> None:
    game, own = games[0], local(OWN)
    if with_hand:
        look(game.secret, game.public, seat, own)
        seat_insight(specs[0], game.public, game.facts, own, insights[0])
    else:
        table_insight(specs[0], game.public, game.facts, insights[0])


@entry
def belief_of(specs: Array, games: Array, insights: Array, out: Array) -> None:
    belief = local(BELIEF)
    estimate(specs[0], games[0].facts, insights[0], belief)
    for place in range(len(out)):
        write_chances(specs[0], belief, place, out[place], 0)


@entry
def claim_chance_of(specs: Array, games: Array, insights: Array, book: int, named: int) -> float:
    return claim_chance(specs[0], games[0].facts, insights[0], book, named)


@entry
def deals_of(specs: Array, games: Array, insights: Array, key: int, out: Array) -> bool:
    """Each row of `out` gets a card set for every seat and the stock."""
    dealt = local(INSIGHT)
    for row in range(len(out)):
        if not sample_deal(specs[0], games[0].facts, insights[0], draw(key, row), dealt):
            return False
        for place in range(out.shape[1]):
            out[row, place] = dealt.holds[place]
    return True
