"""How likely a card's place, a hit or a claim is, in the whole percents that people are shown."""

import numpy as np
from numpy.typing import NDArray

from authors_env.moves import parse_move
from authors_env.view import View


def _percents(chances: NDArray[np.floating], sure: NDArray[np.bool_], never: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Whole percents, with 0 and 100 kept for what is certain."""
    rounded = np.clip(np.rint(100 * chances), 1, 99)
    return np.select([sure, never], [100, 0], rounded).astype(np.int64)


def card_percents(view: View) -> NDArray[np.int64]:
    """The belief of the seat whose `view` this is, as [place, card]. The places are the seats and then the stock."""
    known = view.knowledge()
    return _percents(view.belief(), known.holds, known.lacks)


def hit_percents(view: View) -> NDArray[np.int64]:
    """The chance that an ask hits, as [place, card or rank]. A rank's is an estimate, from its cards one by one."""
    if view.rules.ask == "card":
        return card_percents(view)
    known = view.knowledge()
    by_book = (view.rules.players + 1, len(view.rules.deck.books), -1)
    chance_of_none = (1 - view.belief()).reshape(by_book).prod(axis=2)
    lacks_all = np.asarray(known.lacks.reshape(by_book).all(axis=2))
    return _percents(1 - chance_of_none, known.holds_some, lacks_all)


def named_card_percents(view: View, claim: str) -> NDArray[np.int64]:
    """For each card of a whole `claim`, the chance that the seat named for it holds it."""
    parsed = parse_move(view.rules, claim)
    cards = parsed.item * view.rules.deck.book_size + np.arange(len(parsed.seats))
    return np.asarray(card_percents(view)[list(parsed.seats), cards])


def success_percent(view: View, move: str) -> int | None:
    """The chance that `move` hits, or is a right claim or naming. It is None for a move that cannot fail."""
    parsed = parse_move(view.rules, move)
    if parsed.verb == "ask":
        return int(hit_percents(view)[parsed.seats[0], parsed.item])
    if parsed.verb == "name" and (claim := view.open_claim):
        return int(card_percents(view)[parsed.seats[0], view.rules.deck.card_index(claim.card)])
    if parsed.verb == "claim" and parsed.seats:
        weakest = named_card_percents(view, move).min()
        return int(_percents(np.array(view.claim_chance(move)), weakest == 100, weakest == 0))
    return None
