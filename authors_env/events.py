"""The public events of a game. `str(event)` is a sentence."""

from dataclasses import dataclass
from typing import Literal


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


@dataclass(frozen=True)
class Deal:
    """A hand begins; `seat` gets the first card and the first turn."""

    seat: int
    tiebreak: bool

    def __str__(self) -> str:
        return f"A {'tie-break' if self.tiebreak else 'new'} hand is dealt, starting with seat {self.seat}."


@dataclass(frozen=True)
class Ask:
    """An ask and its answer. On a miss `drew` says whether a card was drawn, and `lucky` shows a lucky one."""

    seat: int
    target: int
    wanted: str
    given: tuple[str, ...] = ()
    drew: bool = False
    lucky: str | None = None

    @property
    def hit(self) -> bool:
        return bool(self.given)

    @property
    def move(self) -> str:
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
    """An empty hand draws from the stock."""

    seat: int
    count: int

    def __str__(self) -> str:
        return f"Seat {self.seat} has no cards and draws {_count(self.count, 'card')}."


@dataclass(frozen=True)
class BookLaid:
    seat: int
    book: str

    def __str__(self) -> str:
        return f"Seat {self.seat} lays down the book {self.book}."


@dataclass(frozen=True)
class Claim:
    """A claim, with the named and the true holder of each card, low to high."""

    seat: int
    book: str
    named: tuple[int, ...]
    holders: tuple[int, ...]
    outcome: Literal["right", "lost", "void"]

    @property
    def move(self) -> str:
        return f"claim {self.book} {' '.join(map(str, self.named))}"

    def __str__(self) -> str:
        claims = f"Seat {self.seat} claims {self.book} with holders {' '.join(map(str, self.named))}"
        if self.outcome == "right":
            return f"{claims} and is right."
        result = "the other team scores" if self.outcome == "lost" else "nobody scores"
        return f"{claims}, but they are {' '.join(map(str, self.holders))}: {result}."


@dataclass(frozen=True)
class Pass:
    """The turn is passed: by choice in Literature, or `forced` on a player with nobody to ask."""

    seat: int
    target: int
    forced: bool = False

    @property
    def move(self) -> str:
        return f"pass {self.target}"

    def __str__(self) -> str:
        why = " has nobody to ask and" if self.forced else ""
        return f"Seat {self.seat}{why} passes the turn to seat {self.target}."


Event = Deal | Ask | Refill | BookLaid | Claim | Pass
