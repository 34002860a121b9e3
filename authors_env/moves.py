"""Moves as text, and the numbering of actions."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import SupportsIndex

import numpy as np

from authors_env.errors import MalformedMove, brief, unknown
from authors_env.rules import Rules

MAX_MOVE_LENGTH = 200
_BOOLS = (bool, np.bool_)


@dataclass(frozen=True)
class Move:
    """A parsed move, with absolute seats. `item` is the index of a card, rank or book."""

    verb: str
    seats: tuple[int, ...]
    item: int = 0


def _seat(rules: Rules, word: str) -> int:
    if not (word.isascii() and word.isdigit() and int(word) < rules.players):
        raise MalformedMove(f"{brief(word)} is no seat; the seats are 0 to {rules.players - 1}")
    return int(word)


def parse_move(rules: Rules, text: object) -> Move:
    """The move that a text like "ask 2 JC" states, legal or not. Else it raises MalformedMove."""
    if not isinstance(text, str) or len(text) > MAX_MOVE_LENGTH or not text.split():
        raise MalformedMove(f"a move is a short text like 'ask 1 {rules.askable[0]}', not {brief(text)}")
    verb, *words = text.split()
    verb = verb.lower()
    verbs = ("ask", "claim", "name", "pass") if rules.teams else ("ask",)
    if verb not in verbs:
        raise MalformedMove(str(unknown(f"{rules.game} move", verb, verbs)))
    if verb == "ask":
        if len(words) != 2:
            raise MalformedMove(f"an ask names a seat and a {rules.ask}, like 'ask 1 {rules.askable[0]}'")
        index = rules.deck.card_index if rules.ask == "card" else rules.deck.book_index
        return Move(verb, (_seat(rules, words[0]),), index(words[1]))
    if verb == "claim":
        if len(words) not in (1, 1 + rules.deck.book_size):
            raise MalformedMove("a claim names a book, then a holder for each of its six cards or for none")
        return Move(verb, tuple(_seat(rules, word) for word in words[1:]), rules.deck.book_index(words[0]))
    if len(words) != 1:
        raise MalformedMove(f"{verb} takes one seat, like '{verb} 2'")
    return Move(verb, (_seat(rules, words[0]),))


def ask_action(rules: Rules, mover: int, target: int, item: int) -> int:
    """The action that asks `target` for the card or rank with the index `item`."""
    return ((target - mover) % rules.players - 1) * len(rules.askable) + item


def claim_action(rules: Rules, book: int) -> int:
    """The action that opens a claim of this book."""
    return rules.num_asks + book


def seat_action(rules: Rules, mover: int, seat: int) -> int:
    """The action that names `seat` as a holder, or passes to it."""
    return rules.num_asks + len(rules.deck.books) + (seat - mover) % rules.players


def claim_actions(rules: Rules, mover: int, book: str, holders: Iterable[int | None]) -> list[int]:
    """The steps of a claim, as far as its holders are named. The cards named for the claimer take no step."""
    steps = [seat_action(rules, mover, holder) for holder in holders if holder is not None and holder != mover]
    return [claim_action(rules, rules.deck.books.index(book)), *steps]


def checked_action(rules: Rules, action: SupportsIndex) -> int:
    """The action as an int, if it lies in the action space. NumPy integers and 0-d arrays count."""
    try:
        number = -1 if type(action) in _BOOLS else operator.index(action)
    except TypeError:
        number = -1
    if not 0 <= number < rules.num_actions:
        raise MalformedMove(f"an action is a whole number from 0 to {rules.num_actions - 1}, not {brief(action)}")
    return number


def action_text(rules: Rules, mover: int, action: int, *, claiming: bool) -> str:
    """An action as a move. `claiming` says whether a claim is open, when an action for a seat names a holder."""
    if action < rules.num_asks:
        offset, item = divmod(action, len(rules.askable))
        return f"ask {(mover + offset + 1) % rules.players} {rules.askable[item]}"
    index = action - rules.num_asks
    if index < len(rules.deck.books):
        return f"claim {rules.deck.books[index]}"
    return f"{'name' if claiming else 'pass'} {(mover + index - len(rules.deck.books)) % rules.players}"


def move_text(rules: Rules, move: Move) -> str:
    """A parsed move in the one form that output uses."""
    seats = [str(seat) for seat in move.seats]
    if move.verb == "ask":
        return f"ask {seats[0]} {rules.askable[move.item]}"
    return " ".join([move.verb, *([rules.deck.books[move.item]] if move.verb == "claim" else []), *seats])
