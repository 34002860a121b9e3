"""Finds the moves that a text mentions, in symbols or in words, and how each is meant.

Every pattern reads a bounded stretch of text, so the time is linear in the length of the text.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from authors_env.cards import RANK_WORDS, SUIT_WORDS
from authors_env.errors import MalformedMove
from authors_env.rules import Rules


class Stance(Enum):
    """How a move is meant."""

    ANSWER = auto()  # "Move: ask 2 JC"
    CHOSEN = auto()  # "ask 2 JC", or "I will ask 2 JC"
    POSSIBLE = auto()  # "I could ask 2 JC"
    UNCLEAR = auto()  # "it is risky to ask 2 JC"
    FOLLOW_UP = auto()  # "if that hits, I will ask 2 JC"
    REJECTED = auto()  # "I will not ask 2 JC"


class Mention(NamedTuple):
    """A move's `words` as `parse_move` takes them, with "" for a part left out, and where its verb stands in the text.

    It is `ambiguous` if a second seat or card follows, as in "ask 2 JC or JD".
    """

    words: tuple[str, ...]
    stance: Stance
    start: int
    ambiguous: bool


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.ASCII)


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
_VERB = _pattern(rf"\b(?:(ask|claim|pass)(?:ing)?|(name))\b|\b(?={_SEAT_TITLE} ?\d[,:]? do you )")
_ASKS = [
    _pattern(_GAP + form)
    for form in (
        rf"{_FILLER}(?P<item>{_ITEM}){_GAP}(?:from |(?={_SEAT_TITLE}))(?P<seat>{_SEAT})",
        rf"(?P<seat>{_SEAT}){_GAP}{_FILLER}(?P<item>{_ITEM})",
        rf"{_FILLER}(?P<item>{_CARD}) (?P<seat>{_SEAT})",
        rf"(?P<seat>{_SEAT})(?:{_GAP}{_FILLER}(?P<item>{_NO_ITEM}))?",
        rf"{_FILLER}(?P<item>{_ITEM})(?P<seat>)",
    )
]
_CLAIM = _pattern(
    rf"{_GAP}(?:(?:the|book|half-suit|of) ){{0,3}}({_BOOK})(?: book)?(?:{_GAP}(?:with|as|holders|seats)\b){{0,2}}"
    r"(?::?\n(?=\d,? \d))?"
)
_LISTED_HOLDER = _pattern(rf"{_GAP}(?:and )?({_HOLDER})")
_PAIRED_HOLDER = _pattern(
    rf"[ ,:;\n-]{{0,8}}(?:and )?({_CARD}){_GAP}(?:(?:is|with|held|by|in|at|to) ){{0,3}}({_HOLDER})(?: me| you)?"
)
_SEAT_MOVE = _pattern(rf"{_GAP}(?:(?:the|my|turn|it|to|teammate) ){{0,4}}({_SEAT})")
_SECOND_CHOICE = _pattern(
    rf",? ?(?:or|/) ?{_FILLER}(?:{_ITEM}|{_SEAT})|,? (?:and )?(?:the )?(?P<item>{_ITEM})(?! is| was)"
)

# What stands before a verb, or straight after a move, tells how the move is meant.
_CONTEXT = 120  # characters
_CLAUSE_START = _pattern(r"[.!?;]|\b(?:so|but|therefore)\b")
_HELPERS = (
    r"(?:(?:i|we|to|am|be|will|shall|would|should|must|also|just|now|instead|even|yet|going|want|like|decided?|in) )"
    r"{0,4}"
)
_EXAMPLE = _pattern(r"\b(?:like|example|e\.g\.|such as)[,:]? move: $")
_LABEL = _pattern(r"\b(?<!alternative )(?<!possible )(?:move|answer|action|decision)(?: is)?(?::| -)?\s+$")
_NEGATION = _pattern(rf"(?:\b(?<!why )(?:not|cannot|never|avoid|instead of|rather than)|n't) {_HELPERS}$")
_FOLLOW_UP = _pattern(
    r" ?\b(?:later|afterwards?|after that|otherwise|(?:on my )?next (?:turn|time)"
    r"|if (?:that|this|it|i) (?:hit|miss|work|fail|succeed|get)(?:e?s)?)\b"
)
_DOUBT = _pattern(
    r"\b(?:maybe|perhaps|alternative(?:ly)?|(?<!best )options?)\b"
    rf"|\b(?:could|might|should i|can also|why not|or) {_HELPERS}$"
)
_LIST_ITEM = _pattern(r" ?(?:-|\d\d?\.?) ")
_CONDITION = _pattern(r" ?\b(?:if|unless|after|once|then)\b")
_SECOND_THOUGHT = _pattern(r"\b(?:wait|actually|instead|(?:better|safer)(?! than)|second thought|no(?=[,:]))\b")
_IN_A_SERIES = _pattern(r"\bask\b.*(?:,|\band|\bthen) $")
_DECISION = _pattern(
    rf"(?:^ ?|[,:-] |\b{_ITEM} |\b(?:i|we)(?:'ll|'d|'m)? |\b(?:let's|let me|now) ){_HELPERS}$"
    r"|\b(?:(?:best|is|choose) to|go with|choose|play) $"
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
        before = text[max(found.start() - _CONTEXT, 0) : found.start()]
        if move and not _EXAMPLE.search(before):
            words, end = move
            stance = _stance(before, text[end : end + _CONTEXT], gerund=found[0].lower().endswith("ing"))
            second = _SECOND_CHOICE.match(text, end)
            repeats_item = second and second["item"] and _item_name(second["item"], rules) == words[-1]
            ambiguous = bool(second and not repeats_item)
            yield Mention((verb, *words), stance, found.start(), ambiguous)


def _stance(before: str, after: str, *, gerund: bool) -> Stance:
    line = before.rpartition("\n")[2]
    clause = _CLAUSE_START.split(line)[-1]
    if _NEGATION.search(clause):
        return Stance.REJECTED
    if _FOLLOW_UP.search(clause) or _FOLLOW_UP.match(after):
        return Stance.POSSIBLE if _SECOND_THOUGHT.search(clause) else Stance.FOLLOW_UP
    if _LABEL.search(before):
        return Stance.ANSWER
    if _DOUBT.search(clause) or _LIST_ITEM.fullmatch(line):
        return Stance.POSSIBLE
    conditional = _CONDITION.search(clause) or _CONDITION.match(after)
    if _SECOND_THOUGHT.search(clause):
        return Stance.POSSIBLE if conditional else Stance.CHOSEN
    if _IN_A_SERIES.search(clause):
        return Stance.POSSIBLE
    is_subject = gerund and not clause.strip()
    return Stance.CHOSEN if _DECISION.search(clause) and not conditional and not is_subject else Stance.UNCLEAR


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
