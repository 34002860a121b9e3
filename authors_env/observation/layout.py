"""The table of an observation's parts. The encoder's offsets and the spaces' bounds both come from it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from authors_env.errors import AuthorsError, brief
from authors_env.rules import Rules
from authors_env.support.values import choice, flag, whole

LEVELS = ("history", "knowledge", "belief")
VERSIONS = (0,)
MAX_HISTORY_LENGTH = 512
EVENT_COLUMNS = ("kind", "seat", "other", "book", "cards", "number")
_EVENT_HIGH = 63
HASH_BYTES = 8

PART_NAMES = (
    "hand", "hand_sizes", "stock", "in_play", "books", "turn", "asks", "totals", "contenders",
    "final_claimer", "claim_book", "claim_card", "claim_holders", "events",
    "known", "holds_some", "exposed", "exposed_some", "asked", "belief", "table_belief",
    "dealt", "drawn", "named", "holders", "earlier_hands",
)  # fmt: skip
ABSENT = -1
LAYOUT = np.dtype([(name, "i8") for name in ("history_length", *PART_NAMES)])


@dataclass(frozen=True)
class Part:
    """One named part of a vector. Read it as `vector[part.slice].reshape(part.shape)`.

    Attributes:
        slice: Where the part lies in the vector.
        shape: The shape of its values.
        low: The least that a value can be.
        high: The most that a value can be.
    """

    slice: slice
    shape: tuple[int, ...]
    low: float
    high: float


@dataclass(frozen=True)
class Encoding:
    """The keywords that, with the rules, decide an observation. `observation_layout` describes each."""

    observation: str = "belief"
    history_length: int = 16
    version: int = 0
    recall: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "observation", choice("observation", self.observation, LEVELS))
        object.__setattr__(self, "history_length", whole("history_length", self.history_length, 0, MAX_HISTORY_LENGTH))
        object.__setattr__(self, "version", whole("version", self.version))
        object.__setattr__(self, "recall", flag("recall", self.recall))
        if self.version not in VERSIONS:
            raise AuthorsError(f"version {brief(self.version)} does not exist; the versions are {list(VERSIONS)}")


_Row = tuple[str, tuple[int, ...], float, float]


def _observation_rows(rules: Rules, encoding: Encoding) -> Iterator[_Row]:
    seats, sides = rules.players, rules.sides
    cards, books, book_size = len(rules.deck.cards), len(rules.deck.books), rules.deck.book_size
    yield "hand", (cards,), 0, 1
    yield "hand_sizes", (seats,), 0, cards
    yield "stock", (1,), 0, cards
    yield "in_play", (books,), 0, 1
    yield "books", (sides,), 0, books
    yield "turn", (seats,), 0, 1
    yield "asks", (1,), 0, 1
    if rules.target_books or rules.tiebreak:
        yield "totals", (sides,), 0, (rules.target_books or 0) + books
        yield "contenders", (sides,), 0, 1
    if rules.teams:
        yield "final_claimer", (1,), 0, 1
        yield "claim_book", (books,), 0, 1
        yield "claim_card", (book_size,), 0, 1
        yield "claim_holders", (book_size, seats), 0, 1
    yield "events", (encoding.history_length, len(EVENT_COLUMNS)), 0, _EVENT_HIGH
    if encoding.observation != "history":
        yield "known", (seats - 1, cards), -1, 1
        yield "holds_some", (seats - 1, books), 0, 1
        yield "exposed", (cards,), -1, 1
        yield "exposed_some", (books,), 0, 1
        yield "asked", (seats, books), 0, 15
    if encoding.observation == "belief":
        yield "belief", (seats + 1, cards), 0, 1
        yield "table_belief", (seats, cards), 0, 1
    if encoding.recall:
        yield from _recall_rows(rules)


def _recall_rows(rules: Rules) -> Iterator[_Row]:
    cards = len(rules.deck.cards)
    yield "dealt", (cards,), 0, 1
    if rules.stock_size:
        yield "drawn", (cards,), 0, rules.stock_size
    if rules.teams:
        yield "named", (cards,), 0, rules.players
        yield "holders", (cards,), 0, rules.players
    if rules.target_books or rules.tiebreak:
        yield "earlier_hands", (HASH_BYTES,), 0, 1


def _laid_out(rows: Iterable[_Row]) -> dict[str, Part]:
    parts, start = {}, 0
    for name, shape, low, high in rows:
        parts[name] = Part(slice(start, start + math.prod(shape)), shape, low, high)
        start += math.prod(shape)
    return parts


def observation_layout(
    rules: Rules | str, observation: str = "belief", history_length: int = 16, version: int = 0, recall: bool = False
) -> dict[str, Part]:
    """The parts of the observation vector, by name and in order.

    Args:
        rules: The rules, or the name of a preset.
        observation: How much is worked out for the observer: "history", "knowledge" or "belief".
        history_length: How many of the latest events the vector holds, from 0 to 512.
        version: The `-vN` of the environment's id.
        recall: Whether to append what the events leave out, such as the hand as dealt and the observer's own draws.
    """
    encoding = Encoding(observation, history_length, version, recall)
    return _laid_out(_observation_rows(Rules.of(rules), encoding))


def state_layout(rules: Rules | str) -> dict[str, Part]:
    """The parts of the vector that `state()` returns, by name and in order. Seats are absolute.

    Args:
        rules: The rules, or the name of a preset.
    """
    rules = Rules.of(rules)
    cards = len(rules.deck.cards)
    rows: list[_Row] = [("hands", (rules.players, cards), 0, 1), ("stock_order", (cards,), 0, cards)]
    public = [row for row in _observation_rows(rules, Encoding("history", 0)) if row[0] not in ("hand", "events")]
    return _laid_out(rows + public)


def vector_size(parts: dict[str, Part]) -> int:
    return max(int(part.slice.stop) for part in parts.values())


def bounds(parts: dict[str, Part]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The lowest and the highest value of each entry."""
    lengths = [math.prod(part.shape) for part in parts.values()]
    low, high = zip(*((part.low, part.high) for part in parts.values()), strict=True)
    return np.repeat(np.array(low, np.float32), lengths), np.repeat(np.array(high, np.float32), lengths)


def _offsets(parts: dict[str, Part]) -> tuple[NDArray[np.void], int]:
    history_length = parts["events"].shape[0] if "events" in parts else 0
    starts = (parts[name].slice.start if name in parts else ABSENT for name in PART_NAMES)
    return np.array([(history_length, *starts)], LAYOUT), vector_size(parts)


@lru_cache(maxsize=256)
def compiled_layout(rules: Rules, encoding: Encoding) -> tuple[NDArray[np.void], int]:
    """Each part's offset, as a one-element LAYOUT array for kernels; and the vector's length."""
    return _offsets(_laid_out(_observation_rows(rules, encoding)))


@lru_cache(maxsize=256)
def compiled_state_layout(rules: Rules) -> tuple[NDArray[np.void], int]:
    return _offsets(state_layout(rules))
