"""What a seat may do, from the public state and its own cards alone."""

from authors_env.engine.records import PLAYING
from authors_env.engine.sets import book_bits, book_cards, book_marks, books_touched, seat_after, steps_between
from authors_env.jit.bits import count, lowest, nth, write_bit_bytes
from authors_env.jit.chance import below
from authors_env.jit.compile import Array, Record, inlined, kernel

(
    LEGAL, GAME_OVER, OFF_TURN, CLAIM_IS_OPEN, MUST_PASS, NO_MORE_ASKS, TARGET_IS_TEAMMATE, TARGET_IS_EMPTY,
    BOOK_IS_GONE, BOOK_NOT_HELD, CARD_IS_HELD, MAY_NOT_PASS, BAD_HOLDER, BAD_RECEIVER,
) = range(14)  # fmt: skip


@inlined
def look(secret: Record, public: Record, seat: int, own: Record) -> None:
    """Fill `own` with all that `seat` may see of the secret state. Agents and encoders get nothing else of it."""
    own.seat = seat
    own.hand = secret.hands[seat]
    claiming = seat == public.turn and secret.unnamed != 0
    own.unnamed = secret.unnamed if claiming else 0
    own.named = secret.named if claiming else 0


@inlined
def opponents_with_cards(spec: Record, public: Record, seat: int) -> int:
    return int(public.with_cards & ~spec.team_of[seat])


@inlined
def teammates_with_cards(spec: Record, public: Record, seat: int) -> int:
    return int(public.with_cards & spec.team_of[seat] & ~(1 << seat))


@inlined
def must_pass(public: Record, own: Record) -> bool:
    return bool(own.hand == 0 and not public.final_claimer)


@inlined
def seat_choices(spec: Record, public: Record, own: Record) -> int:
    """The seats that can be named as a holder, or passed to; 0 if the move is an ask or a claim."""
    if not spec.teams or not (own.unnamed or must_pass(public, own)):
        return 0
    teammates = teammates_with_cards(spec, public, own.seat)
    return teammates if teammates else opponents_with_cards(spec, public, own.seat)


@inlined
def wanted_cards(spec: Record, hand: int) -> int:
    """One bit for each thing that this hand may ask for: the card, or the last card of the rank."""
    if spec.ask_rank:
        return book_marks(spec, hand)
    return books_touched(spec, hand) & (-1 if spec.bluff else ~hand)


@inlined
def ask_action(spec: Record, seat: int, target: int, card: int) -> int:
    """The action that asks `target` for this card, or for its rank."""
    return int((steps_between(spec, seat, target) - 1) * spec.askable + (spec.book_of[card] if spec.ask_rank else card))


@inlined
def seat_action(spec: Record, seat: int, chosen: int) -> int:
    return int(spec.num_asks + spec.books + steps_between(spec, seat, chosen))


@inlined
def ask_of(spec: Record, seat: int, action: int) -> tuple[int, int]:
    """The target, and the card or rank, of an ask."""
    steps = action // spec.askable
    return seat_after(spec, seat, steps + 1), action - steps * spec.askable


@kernel
def fault(spec: Record, public: Record, own: Record, action: int) -> int:
    """LEGAL, or the rule that an action within the action space breaks."""
    if public.phase != PLAYING:
        return GAME_OVER
    if own.seat != public.turn:
        return OFF_TURN
    choices = seat_choices(spec, public, own)
    if action >= spec.num_asks + spec.books:
        if choices >> seat_after(spec, own.seat, action - spec.num_asks - spec.books) & 1:
            return LEGAL
        return MAY_NOT_PASS if not choices else BAD_HOLDER if own.unnamed else BAD_RECEIVER
    if choices:
        return CLAIM_IS_OPEN if own.unnamed else MUST_PASS
    if action >= spec.num_asks:
        return LEGAL if public.in_play & book_cards(spec, action - spec.num_asks) else BOOK_IS_GONE
    if public.final_claimer:
        return NO_MORE_ASKS
    target, item = ask_of(spec, own.seat, action)
    if not opponents_with_cards(spec, public, own.seat) >> target & 1:
        return TARGET_IS_TEAMMATE if spec.team_of[own.seat] >> target & 1 else TARGET_IS_EMPTY
    card = (item + 1) * spec.book_size - 1 if spec.ask_rank else item
    if wanted_cards(spec, own.hand) >> card & 1:
        return LEGAL
    return CARD_IS_HELD if own.hand >> card & 1 else BOOK_NOT_HELD if public.in_play >> card & 1 else BOOK_IS_GONE


@kernel
def write_mask(spec: Record, public: Record, own: Record, mask: Array) -> None:
    for action in range(len(mask)):
        mask[action] = 0
    if public.phase != PLAYING or own.seat != public.turn:
        return
    choices = seat_choices(spec, public, own)
    if choices:
        for seat in range(spec.players):
            mask[seat_action(spec, own.seat, seat)] = choices >> seat & 1
        return
    if spec.teams:
        for book in range(spec.books):
            mask[spec.num_asks + book] = public.in_play >> (book * spec.book_size) & 1
    wanted = wanted_cards(spec, own.hand)
    if spec.ask_rank:
        wanted = book_bits(spec, wanted)
    targets = opponents_with_cards(spec, public, own.seat)
    while targets:
        start = (steps_between(spec, own.seat, lowest(targets)) - 1) * spec.askable
        write_bit_bytes(mask, start, wanted, spec.askable)
        targets &= targets - 1


@kernel
def random_action(spec: Record, public: Record, own: Record, noise: int, with_claims: bool) -> int:
    """A uniform choice among the legal actions; without `with_claims`, a claim only where no ask is legal."""
    choices = seat_choices(spec, public, own)
    if choices:
        return seat_action(spec, own.seat, nth(choices, below(noise, count(choices))))
    wanted, targets = wanted_cards(spec, own.hand), opponents_with_cards(spec, public, own.seat)
    asks = count(wanted) * count(targets)
    claims = public.in_play & spec.first_cards if spec.teams and (with_claims or asks == 0) else 0
    pick = below(noise, asks + count(claims))
    if pick >= asks:
        return int(spec.num_asks + spec.book_of[nth(claims, pick - asks)])
    target = pick // count(wanted)
    return ask_action(spec, own.seat, nth(targets, target), nth(wanted, pick - target * count(wanted)))
