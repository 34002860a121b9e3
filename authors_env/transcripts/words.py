"""From a line as a person types it to its words, and from words to the cards and books that they name."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from authors_env.cards import RANK_WORDS
from authors_env.errors import AuthorsError, MalformedMove, brief
from authors_env.rules import Rules

MAX_LINE_LENGTH = 1000  # before its comment
# Phones and word processors put these in unasked: curly quotes, long dashes, and marks that have no width.
_PLAIN_FORMS = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc`\u00b4", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff")
)
_LIST_NUMBER = re.compile(r"\(?[0-9]+[.)](?![0-9])")
_BETWEEN_WORDS = re.compile(r'[\s,:;!?()"•→]+|->')
_COUNTS = {"one": 1, "two": 2, "three": 3, "four": 4} | {
    form: count for count in range(1, 5) for form in (f"{count}", f"x{count}", f"{count}x")
}
_FILLERS = ("and", "&", "the", "an", "any", "for")
_LONGEST_CARD = 3  # words, as in "jack of clubs"


class Seen(NamedTuple):
    """A card as someone noted it: where asks are by rank, perhaps without its suit."""

    book: int
    card: int | None = None


def content_of(line: str) -> str:
    """A line without its comment or its number in a list, and with one form for each letter and mark."""
    content = line.partition("#")[0].strip()
    if len(content) > MAX_LINE_LENGTH:
        raise AuthorsError(f"a line has at most {MAX_LINE_LENGTH:,} characters before its comment")
    content = unicodedata.normalize("NFKC", content.translate(_PLAIN_FORMS)).strip()
    number = _LIST_NUMBER.match(content)
    return content[number.end() :] if number else content


def words_of(content: str) -> list[str]:
    """The words, without the punctuation around them."""
    words = (word.strip(".'*") for word in _BETWEEN_WORDS.split(content))
    return [word for word in words if word.strip("-")]


def count_of(word: str) -> int | None:
    """The number of cards that a word like "2" or "two" can stand for."""
    return _COUNTS.get(word.lower())


def _without_fillers(words: Sequence[str]) -> list[str]:
    return [word for word in words if word.lower() not in _FILLERS]


def read_book(rules: Rules, words: Sequence[str]) -> int:
    """The book that words like "J", "jacks", "7s" or "low clubs" name."""
    text = " ".join(_without_fillers(words))
    with suppress(MalformedMove):
        return rules.deck.book_index(re.sub(r"(?i)'?s$", "", text))
    return rules.deck.book_index(text)


def read_wanted(rules: Rules, words: Sequence[str]) -> int:
    """The card or rank of an ask, from words like "JC", "the jack of clubs" or "a jack"."""
    words = _without_fillers(words)
    try:
        return read_book(rules, words) if rules.ask == "rank" else rules.deck.card_index(" ".join(words))
    except MalformedMove:
        if len(words) > 1 and words[0].lower() == "a":
            return read_wanted(rules, words[1:])
        raise


def _is_plural(word: str) -> bool:
    word = word.lower()
    return word == "sixes" or word.endswith("'s") or (word.endswith("s") and word[:-1] in RANK_WORDS)


def _first_cards(rules: Rules, words: Sequence[str]) -> tuple[list[Seen], int]:
    """The cards that the first words name, and how many words that takes."""
    deck, first = rules.deck, words[0]
    for length in range(min(_LONGEST_CARD, len(words)), 0, -1):
        with suppress(MalformedMove):
            card = deck.card_index(" ".join(words[:length]))
            return [Seen(card // deck.book_size, card)], length
    following = words[1] if len(words) > 1 else ""
    if rules.ask == "rank" and _is_plural(following) and (count := count_of(first)):
        return [Seen(read_book(rules, [following]))] * count, 2
    # Before a word, or where a card needs its suit, "a" is no ace.
    if first.lower() == "a" and following and (rules.ask == "card" or following.lower() in RANK_WORDS):
        return [], 1
    if rules.ask == "rank":
        if _is_plural(first):
            raise AuthorsError(f"{brief(first)} does not say how many; write a number before it")
        with suppress(MalformedMove):
            return [Seen(deck.book_index(first))], 1
    raise MalformedMove(f"{brief(first)} is no card of this deck; cards are rank then suit, like {deck.cards[0]}")


def read_cards(rules: Rules, words: Sequence[str]) -> tuple[Seen, ...]:
    """The cards in a list like "2C, 10♥ and the jack of clubs"; where asks are by rank, also like "2 9 two jacks"."""
    words = _without_fillers(words)
    cards: list[Seen] = []
    while words:
        found, length = _first_cards(rules, words)
        for seen in found:
            if seen.card is not None and seen in cards:
                raise AuthorsError(f"{rules.deck.cards[seen.card]} is given twice")
        cards += found
        words = words[length:]
    return tuple(cards)
