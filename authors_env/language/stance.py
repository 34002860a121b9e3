"""Tells from the words around a move whether its writer chooses it, weighs it or rejects it."""

import re
from enum import Enum, auto


class Stance(Enum):
    """How a move is meant."""

    ANSWER = auto()  # "Move: ask 2 JC"
    CHOSEN = auto()  # "ask 2 JC", or "I will ask 2 JC"
    POSSIBLE = auto()  # "I could ask 2 JC"
    UNCLEAR = auto()  # "it is risky to ask 2 JC"
    FOLLOW_UP = auto()  # "if that hits, I will ask 2 JC"
    ECHO = auto()  # copied from the prompt: 'like "Move: ask 2 JC"', or "ask seat 2 for JC and gets it"
    REJECTED = auto()  # "I will not ask 2 JC"


def any_case(pattern: str) -> re.Pattern[str]:
    """A compiled pattern that ignores the case of ASCII letters."""
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


_CONTEXT = 120  # how many characters on each side of a move are read
_CLAUSE_START = any_case(r"[.!?;]|\b(?:so|but|therefore)\b")
_HELPERS = (
    r"(?:(?:i|we|to|am|be|will|shall|would|should|must|also|just|now|instead|even|yet|going|want|like|decided?|in) )"
    r"{0,4}"
)
_EXAMPLE = any_case(r"\b(?:like|example|e\.g\.|such as)[,:]? move: $")
_ANSWERED = any_case(r",? (?:and )?(?:gets|got|misses|missed)\b")
_LABEL = any_case(r"\b(?<!alternative )(?<!possible )(?:move|answer|action|decision)(?: is)?(?::| -)?\s+$")
_NEGATION = any_case(rf"(?:\b(?<!why )(?:not|cannot|never|avoid|instead of|rather than)|n't) {_HELPERS}$")
_FOLLOW_UP = any_case(
    r" ?\b(?:later|afterwards?|after that|otherwise|(?:on my )?next (?:turn|time)"
    r"|if (?:that|this|it|i) (?:hit|miss|work|fail|succeed|get)(?:e?s)?)\b"
)
_DOUBT = any_case(
    r"\b(?:maybe|perhaps|alternative(?:ly)?|(?<!best )options?)\b"
    rf"|\b(?:could|might|should i|can also|why not|or) {_HELPERS}$"
)
_LIST_ITEM = any_case(r" ?(?:-|\d\d?\.?) ")
_CONDITION = any_case(r" ?\b(?:if|unless|after|once|then)\b")
_SECOND_THOUGHT = any_case(r"\b(?:wait|actually|instead|(?:better|safer)(?! than)|second thought|no(?=[,:]))\b")
_IN_A_SERIES = any_case(r"\bask\b.*(?:,|\band|\bthen) $")
_GERUND = any_case(r"\w+ing\b")
_DECISION = any_case(
    rf"(?:^ ?|[,:-] |\b[\dTJQKA][CDHS] |\b(?:i|we)(?:'ll|'d|'m)? |\b(?:let's|let me|now) ){_HELPERS}$"
    r"|\b(?:(?:best|is|choose) to|go with|choose|play) $"
)


def stance_of(text: str, start: int, end: int) -> Stance:
    """How the move in `text[start:end]` is meant. The text has no markup."""
    before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
    line = before.rpartition("\n")[2]
    clause = _CLAUSE_START.split(line)[-1]
    if _EXAMPLE.search(before) or _ANSWERED.match(after):
        return Stance.ECHO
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
    is_subject = not clause.strip() and _GERUND.match(text, start)  # "Asking 2 JC would be risky"
    return Stance.CHOSEN if _DECISION.search(clause) and not conditional and not is_subject else Stance.UNCLEAR
