"""`search`: `closer`, improved by playing out deals sampled from its belief."""

import math

from authors_env.agents.sampled import SamplingAgent
from authors_env.bots.asking import hit_chance
from authors_env.bots.baselines import CLOSER, baseline_action
from authors_env.engine.legal import ask_action, ask_of, look, opponents_with_cards, wanted_cards
from authors_env.engine.play import act
from authors_env.engine.records import OWN, PLAYING
from authors_env.engine.sets import book_cards
from authors_env.jit.bits import count, lowest
from authors_env.jit.chance import below, draw
from authors_env.jit.compile import Array, Record, entry, inlined, kernel
from authors_env.jit.memory import copy_record, local, record
from authors_env.knowledge.belief import BELIEF, estimate
from authors_env.knowledge.deduce import INSIGHT, seat_insight
from authors_env.knowledge.facts import FACTS, catch_up
from authors_env.knowledge.sampling import sample_deal
from authors_env.knowledge.state import GAME
from authors_env.rules import Rules

SAMPLES = 64
RIVALS = 3  # moves that are tried against closer's own
EVIDENCE = 1.0  # paired standard errors by which a rival must lead
_ROUND = 16  # samples between looks at the evidence
_MAX_PLAYOUT = 400
_HORIZON = 1  # rounds after the mover's own turn
_UNSEEN = 1.3  # how much more a holding counts while the table does not know of it
_INTENT = 2  # how much more a seat's silence about a book says than the belief takes it to

# By place, closer's move and then its rivals: how promising each looked, and the sums of its gains and their squares.
_CONTEST = record(
    actions=("i8", RIVALS + 1), promise=("f8", RIVALS + 1), gain=("f8", RIVALS + 1), squares=("f8", RIVALS + 1)
)


@inlined
def _read_intent(spec: Record, public: Record, facts: Record, reading: Record) -> None:
    """Copy the facts, with silence weighing more: the playouts assume closers, who ask where they are long."""
    copy_record(reading, facts)
    for seat in range(spec.players):
        opened = 0
        for book in range(spec.books):
            opened += facts.asked[seat, book] > 0
        for book in range(spec.books):
            if facts.asked[seat, book]:
                reading.asked[seat, book] = max(facts.asked[seat, book], _INTENT * (public.sizes[seat] + 2) // opened)


@inlined
def _nominate(
    spec: Record, public: Record, own: Record, insight: Record, belief: Record, base: int, contest: Record
) -> int:
    """From place 2 on, the likeliest uncertain ask in each of the most promising books. Returns the places as bits."""
    targets = opponents_with_cards(spec, public, own.seat)
    contest.promise[1] = 1.0 if contest.actions[1] != base else -1.0
    for place in range(2, RIVALS + 1):
        contest.promise[place] = -1.0
    for book in range(spec.books):
        wanted = wanted_cards(spec, own.hand) & book_cards(spec, book)
        action, best, promise = base, 0.0, 1.0
        while wanted:
            card, likeliest = lowest(wanted), 0.0
            wanted &= wanted - 1
            for target in range(spec.players):
                hit = hit_chance(spec, insight, belief, target, card) if targets >> target & 1 else 0.0
                likeliest = max(likeliest, hit)
                # Sure cards can wait: a miss after taking them would show more of the hand.
                merit = hit if hit < 1 else 1e-9
                if merit > best:
                    action, best = ask_action(spec, own.seat, target, card), merit
            promise *= max(likeliest, 0.05)
        weakest = 2
        for place in range(3, RIVALS + 1):
            weakest = place if contest.promise[place] < contest.promise[weakest] else weakest
        if action != base and action != contest.actions[1] and promise > contest.promise[weakest]:
            contest.actions[weakest], contest.promise[weakest] = action, promise
    rivals = 0
    for place in range(1, RIVALS + 1):
        rivals |= (contest.promise[place] >= 0) << place
    return rivals


@inlined
def _is_sure_to_complete(spec: Record, own: Record, insight: Record, action: int) -> bool:
    item = ask_of(spec, own.seat, action)[1]
    cards = book_cards(spec, item if spec.ask_rank else spec.book_of[item])
    return not cards & (insight.open | insight.holds[spec.players])


@inlined
def _imagine(spec: Record, public: Record, facts: Record, dealt: Record, key: int, world: Record) -> None:
    """A whole game built from the public state and a sampled deal."""
    copy_record(world.public, public)
    copy_record(world.facts, facts)
    world.secret.unnamed = world.secret.named = 0
    for seat in range(spec.players):
        world.secret.hands[seat] = dealt.holds[seat]
    stock, top = dealt.holds[spec.players], spec.cards - public.stock
    for depth in range(public.stock):
        place = top + below(draw(key, depth), depth + 1)
        world.secret.deck[top + depth] = world.secret.deck[place]
        world.secret.deck[place] = lowest(stock)
        stock &= stock - 1


@inlined
def _prospects(spec: Record, game: Record, side: int) -> float:
    """The books that a side has, and its likely share of each that is left. A hand that nobody knows of counts more."""
    books = float(game.public.books[side])
    for book in range(spec.books if game.public.phase == PLAYING else 0):
        cards, ours, everyones = book_cards(spec, book), 0.0, 1e-9
        for seat in range(spec.players):
            held = count(game.secret.hands[seat] & cards)
            if held:
                known = (game.facts.shown[seat] | game.facts.some_of[seat] & game.facts.hidden) & cards
                strength = (held if spec.teams else 2.0 + held) * (1.0 if known else _UNSEEN)
                everyones += strength
                ours += strength if spec.side_of[seat] == side else 0.0
        books += ours / everyones
    return books


@kernel
def _play_out(spec: Record, world: Record, action: int, key: int) -> float:
    """The mover's prospects after this action and a round of play among closers.

    Playing on to the end would add far more noise than information.
    """
    game, own, reading, turns = local(GAME), local(OWN), local(FACTS), 0
    copy_record(game, world)
    for _ in range(_MAX_PLAYOUT):
        mover = game.public.turn
        act(spec, game.secret, game.public, action)
        catch_up(spec, game.public, game.facts)
        turns += game.public.turn != mover
        if game.public.phase != PLAYING or turns == _HORIZON * spec.players + 1:
            break
        look(game.secret, game.public, game.public.turn, own)
        facts = game.facts
        if own.seat == world.public.turn:
            _read_intent(spec, game.public, facts, reading)
            facts = reading
        action = baseline_action(spec, game.public, facts, own, CLOSER, draw(key, turns))
    return _prospects(spec, game, spec.side_of[world.public.turn])


@inlined
def _evidence(contest: Record, place: int, samples: int) -> float:
    """A rival's mean gain over closer's move, in standard errors. A little variance is assumed in any case."""
    mean = contest.gain[place] / samples
    return float(mean / math.sqrt((contest.squares[place] / samples - mean * mean + 0.01) / samples))


@kernel
def search_action(spec: Record, public: Record, facts: Record, own: Record, samples: int, key: int) -> int:
    """The move of the seat on turn, after play-outs on at most `samples` deals, drawn from the stream `key`."""
    base = baseline_action(spec, public, facts, own, CLOSER, draw(key, -2))
    if base >= spec.num_asks:
        return base
    insight, dealt, belief, contest, world = local(INSIGHT), local(INSIGHT), local(BELIEF), local(_CONTEST), local(GAME)
    seat_insight(spec, public, facts, own, insight)
    if _is_sure_to_complete(spec, own, insight, base):
        return base
    reading = local(FACTS)
    _read_intent(spec, public, facts, reading)
    estimate(spec, reading, insight, belief)
    contest.actions[1] = baseline_action(spec, public, reading, own, CLOSER, draw(key, -2))
    rivals, tried = _nominate(spec, public, own, insight, belief, base, contest), 0
    for place in range(RIVALS + 1):
        contest.gain[place] = contest.squares[place] = 0.0
    while rivals and tried < samples and sample_deal(spec, reading, insight, draw(key, 3 * tried), dealt):
        _imagine(spec, public, facts, dealt, draw(key, 3 * tried + 1), world)
        # Every move meets the same deal and the same tie-breaks, so that their differences show.
        play_key = draw(key, 3 * tried + 2)
        standard = _play_out(spec, world, base, play_key)
        tried += 1
        for place in range(1, RIVALS + 1):
            if rivals >> place & 1:
                gain = _play_out(spec, world, contest.actions[place], play_key) - standard
                contest.gain[place] += gain
                contest.squares[place] += gain * gain
                if tried % _ROUND == 0 and _evidence(contest, place, tried) < 2.0 * tried / samples - 1.0:
                    rivals &= ~(1 << place)
    best, strongest = base, EVIDENCE
    for place in range(1, RIVALS + 1 if tried > 1 else 0):
        if rivals >> place & 1 and _evidence(contest, place, tried) > strongest:
            best, strongest = contest.actions[place], _evidence(contest, place, tried)
    return int(best)


@entry
def search_rows(
    specs: Array,
    games: Array,
    rows: Array,
    keys: Array,
    numbers: Array,
    samples: int,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """`search_action` as a `SamplingAgent.think`."""
    own = local(OWN)
    for index in range(start, stop):
        game = games[rows[index]]
        look(game.secret, game.public, game.public.turn, own)
        out[index] = search_action(specs[0], game.public, game.facts, own, samples, draw(keys[index], numbers[index]))


class Search(SamplingAgent):
    """The agent `search`, for these `rules` and this `seed`. A move is played out on at most `samples` deals."""

    think = search_rows

    def __init__(self, rules: Rules, seed: int, samples: int = SAMPLES) -> None:
        super().__init__("search", rules, seed, samples)
