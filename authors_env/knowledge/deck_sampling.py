"""Random decks that fit what a seat has seen, by a Metropolis walk from the one deck that the search has found.

A deck's weight is a product with a factor for each card and its *owner*: the seat that got its place, or the stock.
Equal factors give every deck that fits the same chance. To follow a belief, the walk tunes the factors as it goes,
by stochastic approximation, so that each card lies with each owner as often as the belief says.
"""

import copy
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from authors_env.engine.recall import own_origin
from authors_env.engine.records import MAX_CARDS, SECRET
from authors_env.errors import AuthorsError
from authors_env.jit.bits import count, lowest
from authors_env.jit.chance import any_of, below, draw, fraction
from authors_env.jit.compile import Array, Record, entry, inlined, kernel
from authors_env.jit.memory import copy_record, local, record
from authors_env.knowledge.deck_search import DeckSearch, members
from authors_env.knowledge.evidence import Evidence, bits
from authors_env.rules import Rules

# A sweep has one step for each card that can move.
_FIRST_SWEEPS = 120
_SWEEPS_BETWEEN_SAMPLES = 5
# After sweep n, the factors' logarithms move by _GAIN / (_GAIN_DELAY + n) times their error.
_GAIN, _GAIN_DELAY = 6.0, 30
_LEAST_CHANCE = 1e-12
_LONGEST_CYCLE = 64
_MORE_CYCLES = 8  # one cycle in so many is followed by another within its step

_ORDER = record(deck=("i1", MAX_CARDS), place_of=("i1", MAX_CARDS))


@inlined
def _cycle(allowed: Array, order: Record, card: int, key: int) -> tuple[int, float]:
    """Move `card` to a random place, and each card that is displaced likewise, until one may fill the first place.

    Returns the cards that moved, and the chance of the way back over the chance of the way here; 0 if it failed.
    """
    vacant, moved, choices = order.place_of[card], 1 << card, count(allowed[card])
    for length in range(_LONGEST_CYCLE):
        place = any_of(draw(key, length), allowed[card])
        displaced = order.deck[place]
        order.deck[place], order.place_of[card] = card, place
        order.deck[vacant], order.place_of[displaced] = displaced, vacant
        card, moved = displaced, moved | 1 << displaced
        if allowed[card] >> vacant & 1:
            return moved, choices / count(allowed[card])
    return moved, 0.0


@inlined
def _meets(constraints: Array, order: Record, moved: int) -> bool:
    for index in range(len(constraints)):
        cards, places = constraints[index, 0], constraints[index, 1]
        if cards & moved:
            while cards and not places >> order.place_of[lowest(cards)] & 1:
                cards &= cards - 1
            if not cards:
                return False
    return True


@kernel
def _step(
    allowed: Array, constraints: Array, owners: Array, log_factors: Array, movable: int, order: Record, key: int
) -> None:
    """Propose one or more cycles, and keep them by the Metropolis-Hastings rule."""
    proposal, moved, odds = local(_ORDER), 0, 1.0
    copy_record(proposal, order)
    while True:
        cycled, ratio = _cycle(allowed, proposal, any_of(draw(key, -2), movable), key)
        moved, odds, key = moved | cycled, odds * ratio, draw(key, -3)
        if not odds or below(key, _MORE_CYCLES):
            break
    cards, gain = moved, 0.0
    while cards:
        card = lowest(cards)
        gain += log_factors[owners[proposal.place_of[card]], card] - log_factors[owners[order.place_of[card]], card]
        cards &= cards - 1
    if fraction(draw(key, -2)) < odds * math.exp(min(gain, 50.0)) and _meets(constraints, proposal, moved):
        copy_record(order, proposal)


@entry
def _walk(
    allowed: Array,
    constraints: Array,
    owners: Array,
    chances: Array,
    log_factors: Array,
    gain: float,
    movable: int,
    key: int,
    decks: Array,
) -> None:
    """Fill each row of `decks`, walking on from the deck in its first row."""
    order, cards, sweep = local(_ORDER), len(allowed), 0
    for place in range(cards):
        order.deck[place], order.place_of[decks[0, place]] = decks[0, place], place
    for row in range(len(decks)):
        for _ in range(_SWEEPS_BETWEEN_SAMPLES if row else _FIRST_SWEEPS):
            for step in range(count(movable)):
                _step(allowed, constraints, owners, log_factors, movable, order, draw(key, sweep * MAX_CARDS + step))
            rate = gain / (_GAIN_DELAY + sweep)
            for owner in range(len(chances)):
                for card in range(cards):
                    log_factors[owner, card] += rate * chances[owner, card]
            for place in range(cards):
                log_factors[owners[place], order.deck[place]] -= rate
            sweep += 1
        for place in range(cards):
            decks[row, place] = order.deck[place]


def checked_belief(rules: Rules, belief: ArrayLike) -> NDArray[np.float64]:
    """A user's array of chances by [seat, card], with a last row for the stock. If it has none, that takes the rest."""
    seats, cards = rules.players, len(rules.deck.cards)
    form = f"a belief is an array [seat, card] of shape {(seats, cards)}, or {(seats + 1, cards)} with the stock"
    try:
        chances = np.asarray(belief, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise AuthorsError(f"{form}; this {type(belief).__name__} is not: {error}") from None
    if chances.shape not in ((seats, cards), (seats + 1, cards)):
        raise AuthorsError(f"{form}, not {chances.shape}")
    if not (np.isfinite(chances) & (chances >= 0)).all():
        raise AuthorsError("a belief holds probabilities, and this has values that are negative, infinite or NaN")
    if len(chances) == seats:
        return np.vstack([chances, np.maximum(1 - chances.sum(axis=0), 0) * (rules.stock_size > 0)])
    return chances


def _narrowed(search: DeckSearch, owned: list[int], belief: NDArray[np.float64]) -> DeckSearch:
    """The search, with each card kept from the owners that the belief rules out, as far as a deck still fits."""
    for card, places in enumerate((np.array(owned) @ (belief > 0)).tolist()):
        if search.allowed[card] & places and search.allowed[card] & ~places:
            narrower = copy.copy(search)
            if narrower.put_all(1 << card, places):
                search = narrower
    return search


def _pinned(search: DeckSearch, packets: tuple[int, ...]) -> tuple[int, int]:
    """The cards that can lie in only one packet, where their order does not matter, and the places that they have."""
    packet_of = {place: packet for packet in packets for place in members(packet)}
    places = [place for place, packet in packet_of.items() if not search.allowed[search.deck[place]] & ~packet]
    return bits(search.deck[place] for place in places), bits(places)


def sample_decks(
    evidence: Evidence, samples: int, key: int, belief: NDArray[np.float64] | None = None
) -> NDArray[np.int8]:
    """Decks that fit the evidence, as [sample, place]: by a belief of [owner, card], or else all equally likely."""
    search, cards = evidence.search, len(evidence.rules.deck.cards)
    owned = [*evidence.places, (1 << cards) - 1 - sum(evidence.places)]
    owners = (np.array(owned)[:, None] >> np.arange(cards) & 1).argmax(axis=0)
    chances = np.ones((len(owned), cards))
    if belief is not None:
        search = _narrowed(search, owned, belief)
        possible = np.array(owned)[:, None] & np.array(search.allowed) != 0
        chances = np.maximum(belief / max(belief.max(), 1), _LEAST_CHANCE) * possible
        chances /= chances.sum(axis=0)
    pinned_cards, pinned_places = _pinned(search, evidence.packets)
    decks = np.tile(np.array(search.deck, np.int8), (samples, 1))
    if samples:
        _walk(
            np.array(search.allowed) & ~pinned_places,
            np.array(search.constraints, np.int64).reshape(-1, 2),
            owners,
            chances,
            np.log(np.maximum(chances, _LEAST_CHANCE)),
            0.0 if belief is None else _GAIN,
            (1 << cards) - 1 - pinned_cards,
            key,
            decks,
        )
    return decks


@entry
def rearrange(specs: Array, games: Array, deck: Array, deal_key: int) -> None:
    """Make a lone game what it would have been with another deck that fits its history, and another key."""
    spec, secret, hidden, before = specs[0], games[0].secret, games[0].facts.hidden, local(SECRET)
    copy_record(before, secret)
    secret.deal_key = deal_key
    for place in range(spec.cards):
        secret.deck[place] = deck[place]
        secret.origins[deck[place]] = before.origins[before.deck[place]]
    for seat in range(spec.players):
        taken = 0
        for card in range(spec.cards):
            taken |= (own_origin(secret, seat, card) != 0) << card
        secret.hands[seat] = secret.hands[seat] & ~hidden | taken & hidden
