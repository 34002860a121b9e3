"""How hands and games end, and what each side has earned."""

from authors_env.engine.records import MAX_BARREN_HANDS, NEEDS_DEAL, OVER
from authors_env.jit.bits import count
from authors_env.jit.compile import Record, inlined, kernel


@inlined
def score_book(public: Record, side: int) -> None:
    public.books[side] += 1
    if not public.contenders:
        public.totals[side] += 1


@kernel
def leaders(spec: Record, public: Record) -> int:
    """The sides that would win if the game stopped now, as bits."""
    best, sides = -1, 0
    for side in range(spec.sides):
        if public.contenders and not public.contenders >> side & 1:
            continue
        score = public.books[side] if public.contenders else public.totals[side]
        if score > best:
            best, sides = score, 0
        if score == best:
            sides |= 1 << side
    return sides


@kernel
def end_game(spec: Record, public: Record, truncated: bool) -> None:
    public.phase = OVER
    public.truncated = truncated
    public.winners = leaders(spec, public)


@kernel
def end_hand(spec: Record, public: Record) -> None:
    made, top = 0, 0
    for side in range(spec.sides):
        made += public.books[side]
        top = max(top, public.totals[side])
    public.barren_hands = 0 if made else public.barren_hands + 1
    tied = leaders(spec, public)
    reached = top >= spec.target_books
    if reached and not (spec.tiebreak and count(tied) > 1):
        end_game(spec, public, False)
    elif public.barren_hands >= MAX_BARREN_HANDS:
        end_game(spec, public, True)
    else:
        public.contenders = tied if reached else 0
        public.hand_number += 1
        public.phase = NEEDS_DEAL


@inlined
def win_share(public: Record, side: int) -> float:
    return 1.0 / count(public.winners) if public.winners >> side & 1 else 0.0


@kernel
def earned(spec: Record, public: Record, side: int, book_weight: float, win_weight: float) -> float:
    """A side's return so far. A step's reward is the change in it."""
    lead = spec.sides * public.totals[side]
    for other in range(spec.sides):
        lead -= public.totals[other]
    outcome = spec.sides * win_share(public, side) - 1.0 if public.phase == OVER else 0.0
    return float((book_weight * lead + win_weight * outcome) / (spec.sides - 1))
