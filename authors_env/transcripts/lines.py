"""The words of a transcript: from one line of text to what it says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from authors_env.errors import AuthorsError, MalformedMove, brief, unknown
from authors_env.rules import Rules
from authors_env.support.values import whole

VERSION = 1
MAX_LINE_LENGTH = 1000  # before its comment
HEADINGS = ("version", "game", "names", "seat")
_VERBS = ("hand", "ask", "book", "draw", "refill", "claim", "name", "pass")
_SPELLINGS = {
    **{word: word for word in (*HEADINGS, *_VERBS)},
    **{f"{verb}s": verb for verb in ("ask", "book", "draw", "refill", "claim")},
    "passes": "pass",
}
_ANSWERS = {"yes": "yes", "y": "yes", "hit": "yes", "no": "no", "n": "no", "miss": "no", "lucky": "lucky"}
_SELF = ("me", "i")
_RESERVED = {*_SPELLINGS, *_SELF, "for", "yes", "no", "hit", "miss", "lucky", "undo", "save", "show", "help", "quit"}


class TranscriptError(AuthorsError):
    """A line of a transcript that is malformed, illegal or impossible. It has the `line` number and the `reason`."""

    def __init__(self, line: int, reason: object) -> None:
        super().__init__(line, str(reason))
        self.line, self.reason = line, str(reason)

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}"


class Incomplete(TranscriptError):
    """Nothing is wrong so far, but another line must follow."""


class Seen(NamedTuple):
    """A card as someone noted it: where asks are by rank, perhaps without its suit."""

    book: int
    card: int | None = None


@dataclass(frozen=True)
class Line:
    """What an event's line says. Each verb uses only some of the fields."""

    number: int
    verb: str
    seat: int | None = None  # None where it was left out
    target: int = 0  # who is asked, named, or passed to
    item: int = 0  # the card, rank or book
    answer: str = ""
    cards: tuple[Seen, ...] = ()
    count: int | None = None
    named: tuple[int, ...] = ()
    holders: tuple[int, ...] = ()


def words_of(text: str) -> list[str]:
    """A line without its comment. Commas and colons are spaces."""
    said = text.partition("#")[0].strip()
    if len(said) > MAX_LINE_LENGTH:
        raise AuthorsError(f"a line has at most {MAX_LINE_LENGTH:,} characters before its comment")
    return said.replace(",", " ").replace(":", " ").split()


def read_rules(words: Sequence[str], **defaults: object) -> Rules:
    if not words:
        raise AuthorsError("name the game and any options, like 'game go-fish players=3'")
    name, *pairs = re.sub(r" ?= ?", "=", " ".join(words)).split()
    options: dict[str, object] = {}
    for pair in pairs:
        option, equals, value = pair.lower().partition("=")
        if not equals:
            raise AuthorsError(f"options follow the game's name as OPTION=VALUE, like players=5, not {brief(pair)}")
        if option in options or option == "game":
            raise AuthorsError(f"option {option} is given twice")
        options[option] = value
    return Rules.from_dict({"game": name, **defaults, **options})


@dataclass
class Vocabulary:
    """What words mean at one table, to the one who sits in `seat`."""

    rules: Rules
    seat: int = -1
    names: list[str] = field(default_factory=list)

    def name_seats(self, names: Sequence[str]) -> None:
        folded = [name.casefold() for name in names]
        for name in names:
            if name.casefold() in _RESERVED or name.isdigit() or not name.isprintable():
                raise AuthorsError(
                    f"{brief(name)} cannot be a name: it is a number, a word of transcripts, or not text"
                )
            if folded.count(name.casefold()) > 1:
                raise AuthorsError(f"two seats have the name {brief(name)}")
        if len(names) != self.rules.players:
            raise AuthorsError(f"this game has {self.rules.players} players, and here are {len(names)} names")
        self.names = list(names)

    def label(self, seat: int) -> str:
        """The word for a seat in a line."""
        return self.names[seat] if self.names else str(seat)

    def who(self, seat: int) -> str:
        """The words for a seat in a sentence."""
        return self.names[seat] if self.names else f"seat {seat}"

    def _seat_or_none(self, word: str) -> int | None:
        if word.isascii() and word.isdigit():
            return int(word) if int(word) < self.rules.players else None
        if word.lower() in _SELF and self.seat >= 0:
            return self.seat
        return next((seat for seat, name in enumerate(self.names) if name.casefold() == word.casefold()), None)

    def read_seat(self, word: str) -> int:
        if (seat := self._seat_or_none(word)) is None:
            named = f", or {', '.join(self.names)}" if self.names else ""
            raise AuthorsError(f"{brief(word)} is no seat; the seats are 0 to {self.rules.players - 1}{named}")
        return seat

    def _cards(self, words: Sequence[str]) -> tuple[Seen, ...]:
        deck, cards = self.rules.deck, []
        for word in words:
            try:
                card = deck.card_index(word)
            except MalformedMove as no_card:
                try:
                    if self.rules.ask != "rank":
                        raise
                    cards.append(Seen(deck.book_index(word)))
                except MalformedMove:
                    raise no_card from None
                continue
            if (seen := Seen(card // deck.book_size, card)) in cards:
                raise AuthorsError(f"{deck.cards[card]} is given twice")
            cards.append(seen)
        return tuple(cards)

    def read(self, number: int, words: Sequence[str]) -> Line:
        """An event's line: who acts, which may be left out; a verb; and what the verb takes."""
        seat = None
        if words[0].lower() not in _SPELLINGS:
            if self._seat_or_none(words[0]) is None and not words[0].isdigit():
                raise unknown("word or name", words[0], [*_VERBS, *self.names])
            seat, words = self.read_seat(words[0]), words[1:]
        if not words:
            raise AuthorsError(f"a seat is followed by what it does, like '0 ask 1 {self.rules.askable[0]} no'")
        verb, rest = _SPELLINGS.get(words[0].lower()), words[1:]
        if verb not in _VERBS:
            raise unknown("word", words[0], _VERBS)
        if verb in ("claim", "name") and not self.rules.teams:
            raise AuthorsError(f"there are no claims in {self.rules.game}")
        if verb == "ask":
            return self._ask(number, seat, [word for word in rest if word.lower() != "for"])
        if verb == "claim":
            return self._claim(number, seat, rest)
        if verb in ("hand", "draw"):
            if seat not in (None, self.seat) and (rest or verb == "hand"):
                raise AuthorsError("a transcript holds no other player's hand or draws: one seat cannot see them")
            if seat in (None, self.seat) and not rest:
                raise AuthorsError(f"{verb} is followed by your cards, like '{verb} {self.rules.deck.cards[0]}'")
            return Line(number, verb, self.seat if seat is None else seat, cards=self._cards(rest))
        if verb == "refill" and len(rest) <= 1:
            count = whole("a refill's count of cards", rest[0], 1, len(self.rules.deck.cards)) if rest else None
            return Line(number, verb, self.seat if seat is None else seat, count=count)
        if len(rest) != 1:
            example = self.rules.deck.books[0] if verb == "book" else 2
            raise AuthorsError(f"{verb} is followed by one word, like '0 {verb} {example}'")
        if verb == "book":
            return Line(number, verb, seat, item=self.rules.deck.book_index(rest[0]))
        return Line(number, verb, seat, self.read_seat(rest[0]))

    def _ask(self, number: int, seat: int | None, words: Sequence[str]) -> Line:
        rules, deck = self.rules, self.rules.deck
        if len(words) < 3 or words[2].lower() not in _ANSWERS:
            raise AuthorsError(
                f"an ask gives who is asked, the {rules.ask}, and then yes or no, like '0 ask 1 {rules.askable[0]} no'"
            )
        target, answer, shown = self.read_seat(words[0]), _ANSWERS[words[2].lower()], words[3:]
        by_rank = rules.ask == "rank"
        item = deck.book_index(words[1]) if by_rank else deck.card_index(words[1])
        wanted = Seen(item) if by_rank else Seen(item // deck.book_size, item)
        if answer == "lucky" and not rules.lucky_draw:
            raise AuthorsError("a lucky draw needs lucky_draw=true in the game line")
        if answer == "no":
            if shown:
                raise AuthorsError("nothing follows 'no'; a card that you drew has a line of its own, like 'draw 2C'")
            return Line(number, "ask", seat, target, item, answer)
        if by_rank and answer == "yes" and len(shown) == 1 and shown[0].isdigit():
            cards = (wanted,) * whole("the count of cards handed over", shown[0], 1, deck.book_size - 1)
        else:
            cards = self._cards(shown) or (wanted,)
        if any(card.book != wanted.book or wanted.card not in (None, card.card) for card in cards):
            raise AuthorsError(f"the ask was for {rules.askable[item]}, and the answer shows {' '.join(shown)}")
        if answer == "lucky" and len(cards) > 1:
            raise AuthorsError("a lucky draw is one card")
        return Line(number, "ask", seat, target, item, answer, cards)

    def _claim(self, number: int, seat: int | None, words: Sequence[str]) -> Line:
        deck, size = self.rules.deck, self.rules.deck.book_size
        if len(words) == 1:
            return Line(number, "claim", seat, item=deck.book_index(words[0]))
        answer = _ANSWERS.get(words[1 + size].lower(), "") if len(words) > 1 + size else ""
        if len(words) != {"yes": 2 + size, "no": 2 + 2 * size}.get(answer):
            raise AuthorsError(
                f"a claim gives the book and a holder for each of its {size} cards; then yes, or no and the true "
                f"holders, like '0 claim {deck.books[0]} 0 0 2 2 2 0 no 0 0 2 1 2 0'"
            )
        book, named = deck.book_index(words[0]), tuple(map(self.read_seat, words[1 : 1 + size]))
        holders = tuple(map(self.read_seat, words[2 + size :]))
        if holders == named:
            raise AuthorsError("the true holders are those that were named, so the claim was right; write yes")
        return Line(number, "claim", seat, item=book, answer=answer, named=named, holders=holders or named)
