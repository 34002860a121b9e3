"""The public events of a game. `str(event)` is a sentence."""

from dataclasses import dataclass
from typing import Literal


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


@dataclass(frozen=True)
class Deal:
    """A hand begins.

    Attributes:
        seat: Who gets the first card and the first turn.
        tiebreak: Whether the hand is played only to settle a tie.
    """

    seat: int
    tiebreak: bool

    def __str__(self) -> str:
        return f"A {'tie-break' if self.tiebreak else 'new'} hand is dealt, starting with seat {self.seat}."


@dataclass(frozen=True)
class Ask:
    """An ask and its answer.

    Attributes:
        seat: Who asks.
        target: Who is asked.
        wanted: The card or rank that is asked for.
        given: The cards that are handed over; none on a miss.
        drew: Whether the asker drew a card after a miss.
        lucky: The card that was drawn, if it was a lucky draw and so was shown.
    """

    seat: int
    target: int
    wanted: str
    given: tuple[str, ...] = ()
    drew: bool = False
    lucky: str | None = None

    @property
    def hit(self) -> bool:
        """Whether any card was handed over."""
        return bool(self.given)

    @property
    def move(self) -> str:
        """The ask as `Game.play` takes it."""
        return f"ask {self.target} {self.wanted}"

    def __str__(self) -> str:
        asks = f"Seat {self.seat} asks seat {self.target} for {self.wanted}"
        if self.given:
            return f"{asks} and gets {'it' if self.given == (self.wanted,) else ' '.join(self.given)}."
        if self.lucky:
            return f"{asks}, misses, and draws {self.lucky}: a lucky draw."
        return f"{asks}, misses, and draws a card." if self.drew else f"{asks} and misses."


@dataclass(frozen=True)
class Refill:
    """A player with no cards draws from the stock.

    Attributes:
        seat: Who draws.
        count: How many cards.
    """

    seat: int
    count: int

    def __str__(self) -> str:
        return f"Seat {self.seat} has no cards and draws {_count(self.count, 'card')}."


@dataclass(frozen=True)
class BookLaid:
    """A player holds a whole book and lays it down.

    Attributes:
        seat: Who lays it down.
        book: The name of the book, like "J" or "low-C".
    """

    seat: int
    book: str

    def __str__(self) -> str:
        return f"Seat {self.seat} lays down the book {self.book}."


@dataclass(frozen=True)
class Claim:
    """A claim in Literature, and how it turned out.

    Attributes:
        seat: Who claims.
        book: The name of the book, like "low-C".
        named: The seat that the claimer named for each card, from low to high.
        holders: The seat that really held each card.
        outcome: "right" if the claimer's team scores, "lost" if the other team does, and "void" if nobody does.
    """

    seat: int
    book: str
    named: tuple[int, ...]
    holders: tuple[int, ...]
    outcome: Literal["right", "lost", "void"]

    @property
    def move(self) -> str:
        """The whole claim as `Game.play` takes it."""
        return f"claim {self.book} {' '.join(map(str, self.named))}"

    def __str__(self) -> str:
        claims = f"Seat {self.seat} claims {self.book} with holders {' '.join(map(str, self.named))}"
        if self.outcome == "right":
            return f"{claims} and is right."
        result = "the other team scores" if self.outcome == "lost" else "nobody scores"
        return f"{claims}, but they are {' '.join(map(str, self.holders))}: {result}."


@dataclass(frozen=True)
class Pass:
    """A player passes the turn.

    Attributes:
        seat: Who passes.
        target: Who gets the turn.
        forced: False for a pass in Literature, which is a move. True where a player had nobody to ask.
    """

    seat: int
    target: int
    forced: bool = False

    @property
    def move(self) -> str:
        """The pass as `Game.play` takes it."""
        return f"pass {self.target}"

    def __str__(self) -> str:
        why = " has nobody to ask and" if self.forced else ""
        return f"Seat {self.seat}{why} passes the turn to seat {self.target}."


Event = Deal | Ask | Refill | BookLaid | Claim | Pass
