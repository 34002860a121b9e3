"""Words for the rules that the engine finds broken."""

from authors_env.engine import legal
from authors_env.errors import IllegalMove
from authors_env.moves import action_text
from authors_env.rules import Rules

_REASONS = {
    legal.GAME_OVER: "the game is over",
    legal.OFF_TURN: "it is not this seat's turn",
    legal.CLAIM_IS_OPEN: "a claim is open, so the next holder must be named",
    legal.MUST_PASS: "a player with no cards must pass the turn",
    legal.NO_MORE_ASKS: "nobody asks once a team has no cards; the remaining books must be claimed",
    legal.TARGET_IS_TEAMMATE: "only opponents may be asked",
    legal.TARGET_IS_EMPTY: "a player with no cards cannot be asked",
    legal.BOOK_IS_GONE: "that book is no longer in play",
    legal.BOOK_NOT_HELD: "one may ask only within a book of which one holds a card",
    legal.CARD_IS_HELD: "one may not ask for a card that one holds, unless bluff is on",
    legal.MAY_NOT_PASS: "only a player with no cards, who is not the final claimer, passes; and no claim is open",
    legal.BAD_HOLDER: "a card outside the claimer's hand must be named for a teammate who has cards",
    legal.BAD_RECEIVER: "the turn goes to a teammate with cards or, if there is none, to an opponent with cards",
}


def reason(fault: int) -> str:
    return _REASONS[fault]


def refusal(seat: int, move: str, why: str) -> IllegalMove:
    return IllegalMove(f"seat {seat} cannot play {move!r}: {why}")


def refused_action(rules: Rules, seat: int, action: int, fault: int) -> IllegalMove:
    move = action_text(rules, seat, action, claiming=fault == legal.BAD_HOLDER)
    return IllegalMove(f"seat {seat} cannot play {move!r} (action {action}): {reason(fault)}")
