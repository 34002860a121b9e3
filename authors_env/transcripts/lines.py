"""The grammar of a transcript: from the words of one line to what it says."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from authors_env.errors import AuthorsError, MalformedMove, brief, unknown
from authors_env.rules import Rules
from authors_env.support.values import whole
from authors_env.transcripts.words import Seen, count_of, read_book, read_cards, read_wanted, words_of

VERSION = 1
HEADINGS = ("version", "game", "names", "seat")
_VERBS = ("hand", "ask", "book", "draw", "refill", "claim", "name", "pass")
_SPELLINGS = {
    **{word: word for word in (*HEADINGS, *_VERBS)},
    **{f"{verb}s": verb for verb in ("ask", "book", "draw", "refill", "claim")},
    "passes": "pass",
}
# These are not reserved, since Drew may be at the table.
_PAST_TENSES = {"drew": "draw", **{f"{verb}ed": verb for verb in ("ask", "refill", "claim", "pass")}}
_VERB_FORMS = _SPELLINGS | _PAST_TENSES
# A verb in several words. Where one phrase begins another, the longer comes first.
_PHRASES: dict[tuple[str, ...], str] = {
    ("my", "hand", "is"): "hand",
    ("my", "hand"): "hand",
    **{(make, "a", "book"): "book" for make in ("make", "makes", "made")},
    **{(lay, "down", *what): "book" for lay in ("lay", "lays", "laid") for what in (("a", "book"), ())},
}
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "hit", "yep", "yeah"), "yes"),
    **dict.fromkeys(("no", "n", "miss", "nope", "go", "fish", "go-fish"), "no"),
    "lucky": "lucky",
}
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
    or_cards: tuple[Seen, ...] = ()  # the other reading of a line like "ask 1 3 yes 3" or "draw a 7"
    count: int | None = None
    named: tuple[int, ...] = ()
    holders: tuple[int, ...] = ()


def _folded(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(word.casefold() for word in words)


def _shortened(words: list[str]) -> list[str]:
    """The words, with the verb in place of a phrase like "made a book" that they begin with."""
    for phrase, verb in _PHRASES.items():
        if _folded(words[: len(phrase)]) == phrase:
            return [verb, *words[len(phrase) :]]
    return words


def _take_answer(words: list[str]) -> str:
    """Take the answer from the front of `words`. It may run to several, as in "no, go fish" and "go fish, lucky"."""
    answers = []
    while words and words[0].lower() in _ANSWERS:
        answers.append(_ANSWERS[words.pop(0).lower()])
    if "yes" in answers and set(answers) != {"yes"}:
        raise AuthorsError("the answer is both yes and no; write one of them")
    return "lucky" if "lucky" in answers else answers[0] if answers else ""


class Vocabulary:
    """What words mean at one table.

    Attributes:
        rules: The rules of the game.
        names: A name for each seat, or none at all.
        seat: The seat of the one who writes; -1 until a line gives it.
    """

    def __init__(self, rules: Rules, names: Sequence[str] = ()) -> None:
        self.rules, self.names, self.seat = rules, list(names), -1
        self._seats: dict[tuple[str, ...], int] = {(str(seat),): seat for seat in range(rules.players)}
        for seat, name in enumerate(names):
            words = _folded(words_of(name))
            if words[0] in _RESERVED or words[0].isdigit() or not name.isprintable():
                raise AuthorsError(
                    f"{brief(name)} cannot be a name: it begins with a number or a word of transcripts, or is not text"
                )
            if words in self._seats:
                raise AuthorsError(f"two seats have the name {brief(name)}")
            self._seats[words] = seat
        self._longest_name = max(map(len, self._seats))

    def label(self, seat: int) -> str:
        """The words for a seat in a line."""
        return self.names[seat] if self.names else str(seat)

    def who(self, seat: int) -> str:
        """The words for a seat in a sentence."""
        return self.names[seat] if self.names else f"seat {seat}"

    def _seat_at(self, words: Sequence[str]) -> tuple[int, int] | None:
        """The seat that the first words name, if any, and how many words that takes."""
        for length in range(min(self._longest_name, len(words)), 0, -1):
            if (seat := self._seats.get(_folded(words[:length]))) is not None:
                return seat, length
        return (self.seat, 1) if words and words[0].lower() in _SELF and self.seat >= 0 else None

    def _no_seat(self, text: str) -> AuthorsError:
        named = f", or {', '.join(self.names)}" if self.names else ""
        return AuthorsError(f"{brief(text)} is no seat; the seats are 0 to {self.rules.players - 1}{named}")

    def _take_seat(self, words: list[str]) -> int:
        """Take a seat from the front of `words`."""
        if not (found := self._seat_at(words)):
            raise self._no_seat(words[0] if words else "")
        del words[: found[1]]
        return found[0]

    def read_seat(self, words: Sequence[str]) -> int:
        """The seat that all of these words name."""
        found = self._seat_at(words)
        if not found or found[1] < len(words):
            raise self._no_seat(" ".join(words))
        return found[0]

    def read(self, number: int, words: Sequence[str]) -> Line:
        """An event's line: who acts, which may be left out; a verb; and what the verb takes."""
        seat, rest = None, list(words)
        if rest[0].isdigit() and self._seat_at(rest[1:]):
            del rest[0]  # it numbers the line
        if self._seat_at(rest) or rest[0].isdigit():
            seat = self._take_seat(rest)
        rest = _shortened(rest)
        if seat is None and rest[0].lower() not in _VERB_FORMS:
            raise unknown("word or name", rest[0], [*_VERBS, *self.names])
        if not rest:
            raise AuthorsError(f"a seat is followed by what it does, like '0 ask 1 {self.rules.askable[0]} no'")
        word = rest.pop(0)
        verb = _VERB_FORMS.get(word.lower())
        if verb not in _VERBS:
            raise unknown("word", word, _VERBS)
        if verb in ("claim", "name") and not self.rules.teams:
            raise AuthorsError(f"there are no claims in {self.rules.game}")
        if verb == "ask":
            return self._ask(number, seat, rest)
        if verb == "claim":
            return self._claim(number, seat, rest)
        if verb in ("hand", "draw"):
            return self._cards_taken(number, verb, self.seat if seat is None else seat, rest)
        if verb == "refill":
            cards = len(self.rules.deck.cards)
            count = whole("a refill's count of cards", " ".join(rest), 1, cards) if rest else None
            return Line(number, verb, self.seat if seat is None else seat, count=count)
        if not rest:
            example = self.rules.deck.books[0] if verb == "book" else 2
            raise AuthorsError(
                f"{verb} is followed by a {'book' if verb == 'book' else 'seat'}, like '0 {verb} {example}'"
            )
        if verb == "book":
            return Line(number, verb, seat, item=read_book(self.rules, rest))
        return Line(number, verb, seat, self.read_seat(rest[1:] if rest[0].lower() == "to" and rest[1:] else rest))

    def _cards_taken(self, number: int, verb: str, seat: int, words: Sequence[str]) -> Line:
        if seat != self.seat:
            if verb == "hand" or _folded(words) not in ((), ("a", "card")):
                raise AuthorsError("a transcript holds no other player's hand or draws: one seat cannot see them")
            return Line(number, verb, seat)
        if not (cards := read_cards(self.rules, words)):
            raise AuthorsError(f"{verb} is followed by your cards, like '{verb} {self.rules.deck.cards[0]}'")
        may_be_article = words[0] == "a" and len(cards) == 2 and cards[0].card is None
        return Line(number, verb, seat, cards=cards, or_cards=cards[1:] if may_be_article else ())

    def _ask(self, number: int, seat: int | None, words: list[str]) -> Line:
        rules = self.rules
        target = self._take_seat(words) if words else 0
        end = next((at for at, word in enumerate(words) if word.lower() in _ANSWERS), 0)
        if not end:
            raise AuthorsError(
                f"an ask gives who is asked, the {rules.ask}, and then yes or no, like '0 ask 1 {rules.askable[0]} no'"
            )
        item, shown = read_wanted(rules, words[:end]), words[end:]
        answer = _take_answer(shown)
        if answer == "lucky" and not rules.lucky_draw:
            raise AuthorsError("a lucky draw needs lucky_draw=true in the game line")
        if answer == "no":
            if shown:
                raise AuthorsError("nothing follows 'no'; a card that you drew has a line of its own, like 'draw 2C'")
            return Line(number, "ask", seat, target, item, answer)
        counted = self._counted(item, shown) if rules.ask == "rank" and answer == "yes" else ()
        try:
            cards = self._listed(item, shown)
        except AuthorsError:
            if not counted:
                raise
            cards = counted
        if answer == "lucky" and len(cards) > 1:
            raise AuthorsError("a lucky draw is one card")
        return Line(number, "ask", seat, target, item, answer, cards, counted if len(counted) != len(cards) else ())

    def _listed(self, item: int, words: Sequence[str]) -> tuple[Seen, ...]:
        """The cards that an answer shows, one by one. With no words, it is the one that was asked for."""
        rules = self.rules
        wanted = Seen(item) if rules.ask == "rank" else Seen(item // rules.deck.book_size, item)
        cards = read_cards(rules, words) or (wanted,)
        if any(card.book != wanted.book or wanted.card not in (None, card.card) for card in cards):
            raise AuthorsError(f"the ask was for {rules.askable[item]}, and the answer shows {' '.join(words)}")
        return cards

    def _counted(self, rank: int, words: Sequence[str]) -> tuple[Seen, ...]:
        """The cards of an answer that begins with their count, like "2", "two jacks" or "2 JC JH"; else none."""
        count, rest = count_of(words[0]) if words else None, words[1:]
        if not count or count >= self.rules.deck.book_size or _folded(rest) == _folded(words[:1]):
            return ()
        if _folded(rest) in ((), ("card",), ("cards",), ("of", "them")):
            return (Seen(rank),) * count
        with suppress(MalformedMove):
            if len(rest) == 1 and read_book(self.rules, rest) == rank:
                return (Seen(rank),) * count
        with suppress(AuthorsError):
            cards = self._listed(rank, rest)
            if len(cards) == count and all(seen.card is not None for seen in cards):
                return cards
        return ()

    def _take_holders(self, words: list[str]) -> tuple[int, ...]:
        """Take a seat for each card of a book from the front of `words`, or as many as come before the answer."""
        holders: list[int] = []
        while words and len(holders) < self.rules.deck.book_size:
            if words[0].lower() in _ANSWERS and not self._seat_at(words):
                break
            holders.append(self._take_seat(words))
        return tuple(holders)

    def _claim(self, number: int, seat: int | None, words: list[str]) -> Line:
        deck, size = self.rules.deck, self.rules.deck.book_size
        length = 2 if words and words[0].lower() in ("low", "high") else 1
        book, rest = read_book(self.rules, words[:length]), words[length:]
        if not rest:
            return Line(number, "claim", seat, item=book)
        named = self._take_holders(rest)
        answer = _ANSWERS.get(rest.pop(0).lower(), "") if rest else ""
        holders = self._take_holders(rest) if answer == "no" else named
        if rest or answer not in ("yes", "no") or len(named) < size or len(holders) < size:
            raise AuthorsError(
                f"a claim gives the book and a holder for each of its {size} cards; then yes, or no and the true "
                f"holders, like '0 claim {deck.books[0]} 0 0 2 2 2 0 no 0 0 2 1 2 0'"
            )
        if answer == "no" and holders == named:
            raise AuthorsError("the true holders are those that were named, so the claim was right; write yes")
        return Line(number, "claim", seat, item=book, answer=answer, named=named, holders=holders)
