"""`planner`: a strong bot built unlike `closer`, and kept out of all training so that it can test generalisation.

It has no score for a single ask. It samples deals, and for each book finds the plan (one holder for every missing
card) that works in most of them. It then follows the plan with the best balance of books won and cards put at risk.
"""

from authors_env.agents.sampled import SamplingAgent
from authors_env.bots.claiming import NO_MOVE, team_move
from authors_env.engine.legal import ask_action, look, opponents_with_cards, random_action, wanted_cards
from authors_env.engine.records import MAX_CARDS, MAX_SEATS, OWN
from authors_env.engine.sets import book_cards
from authors_env.jit.bits import count, lowest
from authors_env.jit.chance import draw, fraction
from authors_env.jit.compile import Array, Record, entry, inlined, kernel
from authors_env.jit.memory import local, record
from authors_env.knowledge.deduce import INSIGHT, seat_insight, table_insight
from authors_env.knowledge.sampling import sample_deal
from authors_env.rules import Rules

DEALS = 48  # at most 63: a set of deals is the bits of an integer
_SECRET_COST, _LONG_BOOK, _KEEPING_TURN = 0.45, 0.55, 0.2

# [seat, card]: the deals in which the seat holds the card.
_WORLDS = record(holding=("i8", (MAX_SEATS, MAX_CARDS)))


@inlined
def _sample_worlds(spec: Record, facts: Record, insight: Record, deals: int, key: int, worlds: Record) -> None:
    dealt = local(INSIGHT)
    for seat in range(spec.players):
        for card in range(spec.cards):
            worlds.holding[seat, card] = 0
    for deal in range(deals):
        if sample_deal(spec, facts, insight, draw(key, deal), dealt):
            for seat in range(spec.players):
                hand = dealt.holds[seat]
                while hand:
                    worlds.holding[seat, lowest(hand)] |= 1 << deal
                    hand &= hand - 1


@inlined
def _plan(spec: Record, own: Record, targets: int, worlds: Record, book: int, deals: int) -> tuple[int, int, int]:
    """A greedy plan's first ask, the deals in which that hits, and the deals in which the whole plan works."""
    missing, alive, first, first_hits = book_cards(spec, book) & ~own.hand, (1 << deals) - 1, 0, 0
    while missing:
        most, chosen_card, chosen_seat, surviving = -1, 0, 0, 0
        for card in range(book * spec.book_size, (book + 1) * spec.book_size):
            ours = 0
            for seat in range(spec.players):
                ours |= worlds.holding[seat, card] if spec.team_of[own.seat] >> seat & 1 else 0
            for seat in range(spec.players if missing >> card & 1 else 0):
                hits = count(worlds.holding[seat, card] & alive)
                if targets >> seat & 1 and hits > most:
                    most, chosen_card, chosen_seat = hits, card, seat
                    surviving = (worlds.holding[seat, card] | ours) & alive
        if missing == book_cards(spec, book) & ~own.hand:
            first, first_hits = ask_action(spec, own.seat, chosen_seat, chosen_card), most
        missing &= ~(1 << chosen_card)
        alive = surviving
    return first, first_hits, count(alive)


@kernel
def planner_action(spec: Record, public: Record, facts: Record, own: Record, deals: int, key: int) -> int:
    """The move of the seat on turn, planned on this many `deals`, which are drawn from the stream `key`."""
    insight, table, worlds = local(INSIGHT), local(INSIGHT), local(_WORLDS)
    seat_insight(spec, public, facts, own, insight)
    if spec.teams:
        action = team_move(spec, public, facts, own, insight, wanted_cards(spec, own.hand))
        if action != NO_MOVE:
            return action
    table_insight(spec, public, facts, table)
    _sample_worlds(spec, facts, insight, deals, key, worlds)
    targets, exposed = opponents_with_cards(spec, public, own.seat), table.holds[own.seat] | table.some_of[own.seat]
    best, best_worth = random_action(spec, public, own, draw(key, -2), False), -1.0
    for book in range(spec.books):
        mine = own.hand & book_cards(spec, book)
        if not mine:
            continue
        action, hits, successes = _plan(spec, own, targets, worlds, book, deals)
        success = successes / deals
        worth = success + _LONG_BOOK * count(mine) / spec.book_size + _KEEPING_TURN * hits / deals
        if not exposed & book_cards(spec, book):
            worth -= _SECRET_COST * (1.0 - success)
        worth += 1e-6 * fraction(draw(key, -3 - book))
        if hits > 0 and worth > best_worth:
            best, best_worth = action, worth
    return best


@entry
def planner_rows(
    specs: Array, games: Array, rows: Array, keys: Array, numbers: Array, deals: int, out: Array, start: int, stop: int
) -> None:
    """`planner_action` as a `SamplingAgent.think`."""
    own = local(OWN)
    for index in range(start, stop):
        game = games[rows[index]]
        look(game.secret, game.public, game.public.turn, own)
        out[index] = planner_action(specs[0], game.public, game.facts, own, deals, draw(keys[index], numbers[index]))


class Planner(SamplingAgent):
    """The agent `planner`, for these `rules` and this `seed`."""

    think = planner_rows

    def __init__(self, rules: Rules, seed: int) -> None:
        super().__init__("planner", rules, seed, DEALS)
