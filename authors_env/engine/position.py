"""What a `Game` and a `View` have in common: the public side of a game record."""

from authors_env.engine.log import decode
from authors_env.engine.records import OVER, spec_of
from authors_env.events import Ask, Event, Refill
from authors_env.jit.compile import Array
from authors_env.rules import Rules
from authors_env.support.values import whole


class EventLog:
    """A game's public events as words, decoded when first read. It only grows, so views can share it."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self.spec = rules, spec_of(rules)
        self.words: list[int] = []
        self._decoded: list[Event] = []

    def fork(self) -> "EventLog":
        """A log with the same events, to grow apart from this one."""
        twin = EventLog.__new__(EventLog)
        twin.__dict__ = {**vars(self), "words": self.words.copy(), "_decoded": self._decoded.copy()}
        return twin

    def replace(self, words: list[int]) -> None:
        """Take a later account of the same game, such as its next transcript gives."""
        self.words[:], self._decoded[:] = words, []

    def between(self, start: int, stop: int) -> list[Event]:
        self._decoded.extend(decode(self.rules, word) for word in self.words[len(self._decoded) : stop])
        return self._decoded[start:stop]

    def first(self, count: int) -> tuple[Event, ...]:
        return tuple(self.between(0, count))


def dealt_places(rules: Rules, first: int, seat: int) -> range:
    """The places in the deck of the cards that a seat is dealt, where `first` gets the first card."""
    return range((seat - first) % rules.players, len(rules.deck.cards) - rules.stock_size, rules.players)


def cards_drawn(event: Event) -> int:
    """How many cards the event's seat took from the stock."""
    return event.count if isinstance(event, Refill) else int(isinstance(event, Ask) and event.drew)


class Position:
    """Everything at the table that is public."""

    rules: Rules
    """The rules of this game."""

    def __init__(self, rules: Rules, records: Array, log: EventLog) -> None:
        self.rules = rules
        self._spec = log.spec
        self._records = records
        self._log = log

    def _public(self, field: str) -> Array:
        return self._records["public"][field][0]

    def _seat(self, seat: object) -> int:
        if type(seat) is int and 0 <= seat < self.rules.players:
            return seat
        return whole("seat", seat, 0, self.rules.players - 1)

    def _sides(self, field: str) -> tuple[int, ...]:
        bits = int(self._public(field))
        return tuple(side for side in range(self.rules.sides) if bits >> side & 1)

    @property
    def turn(self) -> int:
        """The seat on turn. It means nothing once the game is over."""
        return int(self._public("turn"))

    @property
    def over(self) -> bool:
        """Whether the game has ended or been cut off."""
        return bool(self._public("phase") == OVER)

    @property
    def truncated(self) -> bool:
        """Whether the game was cut off, by `max_asks` or by a long run of hands without a book."""
        return bool(self._public("truncated"))

    @property
    def books(self) -> tuple[int, ...]:
        """Books by side, summed over a match. Tie-break hands do not count."""
        return tuple(self._public("totals")[: self.rules.sides].tolist())

    @property
    def hand_books(self) -> tuple[int, ...]:
        """Books by side in this hand."""
        return tuple(self._public("books")[: self.rules.sides].tolist())

    @property
    def winners(self) -> tuple[int, ...]:
        """The winning sides; empty until the game is over."""
        return self._sides("winners")

    @property
    def contenders(self) -> tuple[int, ...]:
        """The sides that a tie-break hand is to separate; empty in any other hand."""
        return self._sides("contenders")

    @property
    def hand_number(self) -> int:
        """The hand being played, from 0."""
        return int(self._public("hand_number"))

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        """How many cards each seat holds."""
        return tuple(self._public("sizes")[: self.rules.players].tolist())

    @property
    def stock_size(self) -> int:
        """How many cards are left to draw."""
        return int(self._public("stock"))

    @property
    def books_in_play(self) -> tuple[str, ...]:
        """The names of the books that have been neither laid down nor claimed in this hand."""
        deck, cards = self.rules.deck, int(self._public("in_play"))
        return tuple(name for book, name in enumerate(deck.books) if cards >> book * deck.book_size & 1)

    @property
    def final_claimer(self) -> int | None:
        """In Literature, the seat that must claim every remaining book; None while both teams have cards."""
        return self.turn if self._public("final_claimer") else None

    @property
    def history(self) -> tuple[Event, ...]:
        """Every public event so far, over all hands. `str(event)` is a sentence."""
        return self._log.first(int(self._public("event_count")))
