"""Finds the moves that a text mentions, in symbols or in words.

Every pattern reads a bounded stretch of text, so the time is linear in the length of the text.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from authors_env.cards import RANK_WORDS, SUIT_WORDS
from authors_env.errors import MalformedMove
from authors_env.language.stance import Stance, any_case, stance_of
from authors_env.rules import Rules


class Mention(NamedTuple):
    """A move's `words` as `parse_move` takes them, with "" for a part left out, and where its verb stands in the text.

    It is `ambiguous` if a second seat or card follows, as in "ask 2 JC or JD".
    """

    words: tuple[str, ...]
    stance: Stance
    start: int
    ambiguous: bool


_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven")
_SEAT_TITLE = r"(?:seat|player|opponent|teammate|target)"
_SEAT = rf"(?:(?:{_SEAT_TITLE}:? ?|p)?\d{{1,3}}|{_SEAT_TITLE} (?:{'|'.join(_NUMBER_WORDS)}))\b"
_HOLDER = rf"(?:{_SEAT}|(?:me|myself)\b)"
_RANK = rf"(?:{'|'.join(RANK_WORDS)}|10|[2-9TJQKA])"
_SUIT = rf"(?:{'|'.join(word + '?' for word in SUIT_WORDS)}|[CDHS♣♧♦♢♥♡♠♤])"
_CARD = rf"{_RANK}(?:[ -]of[ -]|[ -])?{_SUIT}|(?:black|red) joker|[BR]J"
# In the middle of a sentence, "a" and "as" are words and not aces.
_ITEM = rf"(?!(?-i:as?) [a-z])(?:{_CARD}|{_RANK}(?:'s|e?s)?)(?![\w'])"
_NO_ITEM = r"(?-i:(?!I\b)[A-Z\d]{1,3})\b"
_BOOK = rf"(?:(?:low|high)[ -]?{_SUIT}|eights)(?!\w)"

_GAP = r"[ ,:]{0,3}(?:- )?"
_FILLER = (
    r"(?:(?:for|about|if|whether|do|you|they|he|she|it|ha(?:ve|s)|holds?|got|to|give|me|the|an?|any|all|of|his|her"
    rf"|their|your|my|missing|hand|over|card|rank)\b{_GAP}){{0,7}}"
)
_VERB = any_case(rf"\b(?:(ask|claim|pass)(?:ing)?|(name))\b|\b(?={_SEAT_TITLE} ?\d[,:]? do you )")
# The forms of an ask, tried in order: "for JC from 2", "2 for JC", "JC 2", and then those that lack a part.
_ASKS = [
    any_case(_GAP + form)
    for form in (
        rf"{_FILLER}(?P<item>{_ITEM}){_GAP}(?:from |(?={_SEAT_TITLE}))(?P<seat>{_SEAT})",
        rf"(?P<seat>{_SEAT}){_GAP}{_FILLER}(?P<item>{_ITEM})",
        rf"{_FILLER}(?P<item>{_CARD}) (?P<seat>{_SEAT})",
        rf"(?P<seat>{_SEAT})(?:{_GAP}{_FILLER}(?P<item>{_NO_ITEM}))?",
        rf"{_FILLER}(?P<item>{_ITEM})(?P<seat>)",
    )
]
_CLAIM = any_case(
    rf"{_GAP}(?:(?:the|book|half-suit|of) ){{0,3}}({_BOOK})(?: book)?(?:{_GAP}(?:with|as|holders|seats)\b){{0,2}}"
    r"(?::?\n(?=\d,? \d))?"
)
_LISTED_HOLDER = any_case(rf"{_GAP}(?:and )?({_HOLDER})")
_PAIRED_HOLDER = any_case(
    rf"[ ,:;\n-]{{0,8}}(?:and )?({_CARD}){_GAP}(?:(?:is|with|held|by|in|at|to) ){{0,3}}({_HOLDER})(?: me| you)?"
)
_SEAT_MOVE = any_case(rf"{_GAP}(?:(?:the|my|turn|it|to|teammate) ){{0,4}}({_SEAT})")
_SECOND_CHOICE = any_case(
    rf",? ?(?:or|/) ?{_FILLER}(?:{_ITEM}|{_SEAT})|,? (?:and )?(?:the )?(?P<item>{_ITEM})(?! is| was)"
)


def find_mentions(text: str, rules: Rules, seat: int) -> Iterator[Mention]:
    """Each move that `text` mentions, in order. The text has no markup, and `seat` is its writer's."""
    for found in _VERB.finditer(text):
        verb = (found[1] or found[2] or "ask").lower()
        if verb == "ask":
            move = _ask(text, found.end(), rules)
        elif not rules.teams:
            continue
        elif verb == "claim":
            move = _claim(text, found.end(), rules, seat)
        else:
            move = _seat_move(text, found.end())
        if move is None:
            continue
        words, end = move
        second = _SECOND_CHOICE.match(text, end)
        repeats_item = second and second["item"] and _item_name(second["item"], rules) == words[-1]
        stance = stance_of(text, found.start(), end)
        yield Mention((verb, *words), stance, found.start(), ambiguous=bool(second and not repeats_item))


def _seat_number(text: str) -> str:
    last = text.lower().rpartition(" ")[2]
    return str(_NUMBER_WORDS.index(last)) if last in _NUMBER_WORDS else re.sub(r"\D", "", text)


def _item_name(text: str, rules: Rules) -> str:
    """The usual name of a card or rank. One that is not in the deck is left as one word, for `parse_move` to refuse."""
    deck = rules.deck
    with suppress(MalformedMove):
        card = deck.card_index(text)
        return deck.cards[card] if rules.ask == "card" else deck.books[card // deck.book_size]
    with suppress(MalformedMove):
        return deck.books[deck.book_index(text.removesuffix("'s"))]
    return text.replace(" ", "-")


# Each of these reads what follows a verb at `start`. It gives the words and where they end, or None if it is no move.


def _ask(text: str, start: int, rules: Rules) -> tuple[list[str], int] | None:
    for form in _ASKS:
        if found := form.match(text, start):
            return [_seat_number(found["seat"]), _item_name(found["item"] or "", rules)], found.end()
    return None


def _seat_move(text: str, start: int) -> tuple[list[str], int] | None:
    found = _SEAT_MOVE.match(text, start)
    return ([_seat_number(found[1])], found.end()) if found else None


def _claim(text: str, start: int, rules: Rules, seat: int) -> tuple[list[str], int] | None:
    if not (found := _CLAIM.match(text, start)):
        return None
    deck, end = rules.deck, found.end()
    try:
        book = deck.book_index(found[1])
    except MalformedMove:
        return [found[1].replace(" ", "-")], end
    cards = deck.book_cards(book)
    # Holders come beside their cards, as in "2C: seat 0", or as a bare list.
    if pairs := _repeats(_PAIRED_HOLDER, text, end, len(cards) + 1):
        named = {_item_name(pair[1], rules): pair[2] for pair in pairs}
        if len(pairs) != len(cards) or named.keys() != set(cards):
            return [deck.books[book], ""], pairs[-1].end()
        holders, end = [named[card] for card in cards], pairs[-1].end()
    elif listed := _repeats(_LISTED_HOLDER, text, end, len(cards) + 1):
        holders, end = [holder[1] for holder in listed], listed[-1].end()
    else:
        holders = []
    return [deck.books[book], *(_seat_number(holder) or str(seat) for holder in holders)], end


def _repeats(pattern: re.Pattern[str], text: str, start: int, limit: int) -> list[re.Match[str]]:
    """The matches of `pattern` that follow each other from `start`, at most `limit` of them."""
    matches: list[re.Match[str]] = []
    while len(matches) < limit and (found := pattern.match(text, start)):
        matches.append(found)
        start = found.end()
    return matches
