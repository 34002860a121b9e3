"""What a seat has seen that the public events leave out: the cards that it was dealt and that it drew.

A card's *origin* is 0 while it is in the deck. After that it holds the seat that took it, and the *draw*: 0 for the
deal, or else the place in the stock, from 1, at which the draw began. All cards of one refill have the same origin.
"""

from authors_env.engine.records import MAX_CARDS, MAX_CLAIMS
from authors_env.jit.chance import draw
from authors_env.jit.compile import Record, inlined, kernel

_DRAW_SHIFT = 4
_SEAT_MASK = (1 << _DRAW_SHIFT) - 1


@inlined
def dealt_origin(seat: int) -> int:
    return seat + 1


@inlined
def drawn_origin(spec: Record, public: Record, seat: int) -> int:
    """The origin of the cards that `seat` is about to draw."""
    return int(dealt_origin(seat) | (spec.stock_size - public.stock + 1) << _DRAW_SHIFT)


@inlined
def draw_of(origin: int) -> int:
    return origin >> _DRAW_SHIFT


@inlined
def own_origin(secret: Record, seat: int, card: int) -> int:
    """A card's origin if `seat` took it from the deck, and else 0."""
    origin = secret.origins[card]
    return int(origin if origin & _SEAT_MASK == dealt_origin(seat) else 0)


@inlined
def recollect(secret: Record, seat: int, recall: Record) -> None:
    """Fill `recall` with what `seat` remembers of the secret state, as `look` fills `own` with what it sees."""
    recall.earlier_hands = secret.earlier_hands[seat]
    for card in range(MAX_CARDS):
        recall.origins[card] = own_origin(secret, seat, card)


@kernel
def remember_hand(spec: Record, secret: Record, public: Record) -> None:
    """Before the next deal of a match, add each seat's cards and the holders of the claims to that seat's hash."""
    for seat in range(spec.players):
        digest = secret.earlier_hands[seat]
        for card in range(spec.cards):
            digest = draw(digest, own_origin(secret, seat, card))
        for book in range(MAX_CLAIMS):
            digest = draw(draw(digest, public.named[book]), public.holders[book])
        secret.earlier_hands[seat] = digest
