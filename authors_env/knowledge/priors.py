"""How much weight a seat's holding of a card starts with, before hand sizes count. Each vector lane is a book."""

import numpy as np

from authors_env.jit.bits import count, lowest
from authors_env.jit.compile import Array, Record, inlined
from authors_env.jit.lanes import LANES, at_least, from_bytes, from_fields, masked_out, strided_mask, sum_of_bytes

# Fitted to random play; they also lower the log loss when counters play.
_CARD_SILENCE, _RANK_SILENCE, _LEAST_KEPT, _REPEATED_ASK = 1.9, 1.1, 0.02, 0.9


@inlined
def silence_cost(spec: Record, facts: Record, insight: Record, seat: int) -> float:
    """The more a seat has asked, the less likely it is to hold a book in which it never asked: by this share."""
    asks = sum_of_bytes(facts.asked, seat * LANES)
    evidence = (_RANK_SILENCE if spec.ask_rank else _CARD_SILENCE) * asks / (insight.sizes[np.uint64(seat)] + 2)
    return float(1.0 - max(1.0 / (1.0 + evidence * (1.0 + evidence)), _LEAST_KEPT))


@inlined
def silence_discount(spec: Record, size: int, facts: Record, insight: Record, seat: int, cost: float) -> Array:
    """By book, what a seat's asks say of its holding any. `cost` is its `silence_cost`."""
    asks = from_bytes(facts.asked, seat * LANES)
    shown = strided_mask(insight.holds[np.uint64(seat)], size, (1 << size) - 1)
    discount = 1.0 - masked_out(at_least(1.0 - asks, 0.0), shown) * cost
    if spec.teams:
        # Claims turn on this: a seat that keeps asking in a half-suit probably holds the cards that it never asks for.
        repeats = _REPEATED_ASK * at_least(asks - 1.0, 0.0)
        discount *= 1.0 + repeats * (1.0 + 0.5 * repeats)
    return discount


@inlined
def fitting_slots(spec: Record, size: int, facts: Record, seat: int, cards: int) -> Array:
    """How many of a seat's slots fit the lowest of `cards` in each book: a denied card fits only those drawn since."""
    slots, low, high = facts.slots[seat], 0, 0
    for book in range(spec.books):
        card = book * size + lowest(cards >> (book * size) | 1 << (size - 1))
        fitting = count(facts.fits[np.uint64(card)] & slots) << (8 * (book & 7))
        low |= fitting if book < 8 else 0
        high |= 0 if book < 8 else fitting
    return from_fields(low, high)
