"""The options that make each game, and the five presets."""

from collections.abc import Mapping
from dataclasses import FrozenInstanceError
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from authors_env.cards import LITERATURE_DECK, Deck, standard_deck
from authors_env.errors import AuthorsError, brief
from authors_env.support.values import choice, flag, is_none, whole


class Preset(NamedTuple):
    env_name: str
    summary: str
    player_counts: tuple[int, ...]
    options: Mapping[str, Any]
    has_pool: bool = False


PRESETS: Mapping[str, Preset] = {
    "authors": Preset("Authors", "ask for a card; whole deck dealt", (3, 4, 5, 6), {}),
    "authors-asked": Preset(
        "AuthorsAsked", "Authors, with the turn going to the player asked", (3, 4, 5, 6), {"after_miss": "asked"}
    ),
    "authors-pool": Preset("AuthorsPool", "Authors, with a stock to draw from", (2, 3, 4, 5, 6), {}, has_pool=True),
    "go-fish": Preset("GoFish", "ask for a rank; draw on a miss", (2, 3, 4, 5, 6), {"ask": "rank"}, has_pool=True),
    "literature": Preset(
        "Literature", "two teams, half-suits and claims", (6, 8), {"players": 6, "after_miss": "asked"}
    ),
}

_DEFAULTS: Mapping[str, Any] = {
    "players": 4,
    "ask": "card",
    "hand_size": None,
    "after_miss": "left",
    "refill": 5,
    "lucky_draw": False,
    "bluff": False,
    "end_on_empty_hand": False,
    "end_on_empty_stock": False,
    "target_books": None,
    "tiebreak": False,
    "ranks": 13,
    "suits": 4,
    "max_asks": 2000,
}
OPTIONS = tuple(_DEFAULTS)
_WORDS = {"ask": ("card", "rank"), "after_miss": ("left", "asked")}
_RANGES = {
    "players": (2, 8),
    "hand_size": (1, 52),
    "refill": (1, None),
    "target_books": (1, 1000),
    "ranks": (2, 13),
    "suits": (2, 4),
    "max_asks": (1, 1_000_000),
}
_LITERATURE_OPTIONS = ("players", "bluff", "after_miss", "target_books", "tiebreak", "max_asks")


def _checked(option: str, value: object) -> object:
    if _DEFAULTS[option] is None and is_none(value):
        return None
    if option in _WORDS:
        return choice(f"{option} value", value, _WORDS[option])
    if option in _RANGES:
        return whole(option, value, *_RANGES[option])
    return flag(option, value)


class Rules:
    """A preset and the options that override it. Frozen, hashable and validated."""

    game: str
    overrides: Mapping[str, Any]
    deck: Deck
    players: int
    ask: str
    hand_size: int | None
    after_miss: str
    refill: int
    lucky_draw: bool
    bluff: bool
    end_on_empty_hand: bool
    end_on_empty_stock: bool
    target_books: int | None
    tiebreak: bool
    ranks: int
    suits: int
    max_asks: int

    def __init__(self, game: str = "authors", **options: Any) -> None:
        game = choice("game", game, PRESETS)
        overrides: dict[str, Any] = {}
        for key, value in options.items():
            option = choice("option", key, OPTIONS)
            if option in overrides:
                raise AuthorsError(f"option {option} is given twice")
            overrides[option] = _checked(option, value)
        values = {**_DEFAULTS, **PRESETS[game].options, **overrides}
        if PRESETS[game].has_pool and "hand_size" not in overrides:
            values["hand_size"] = 7 if values["players"] == 2 else 5
        deck = LITERATURE_DECK if game == "literature" else standard_deck(values["ranks"], values["suits"])
        vars(self).update(values, game=game, overrides=MappingProxyType(overrides), deck=deck)
        vars(self)["_identity"] = (game, *values.values())
        self._refuse_impossible()

    @classmethod
    def preset(cls, game: str = "authors", **options: Any) -> "Rules":
        return cls(game, **options)

    @classmethod
    def of(cls, game: "str | Rules", **options: Any) -> "Rules":
        """Rules from a preset's name or from other rules, with `options` on top."""
        return game.replace(**options) if isinstance(game, Rules) else cls(game, **options)

    @classmethod
    def from_dict(cls, stored: object) -> "Rules":
        """The inverse of `to_dict`."""
        if not isinstance(stored, Mapping) or not all(isinstance(key, str) for key in stored):
            raise AuthorsError(f"rules must be a table of options, not {brief(stored)}")
        options = {choice("option", key, ("game", *OPTIONS)): value for key, value in stored.items()}
        if len(options) < len(stored):
            raise AuthorsError("rules give an option twice")
        return cls(**options)

    def to_dict(self, *, resolved: bool = False) -> dict[str, Any]:
        """The preset's name and its overrides; with `resolved`, the value of every option."""
        options = {option: getattr(self, option) for option in OPTIONS} if resolved else self.overrides
        return {"game": self.game, **options}

    def replace(self, **options: Any) -> "Rules":
        """These rules with more overrides. Defaults that depend on them follow."""
        changed = {choice("option", key, OPTIONS) for key in options}
        kept = {option: value for option, value in self.overrides.items() if option not in changed}
        return Rules(self.game, **kept, **options)

    @property
    def teams(self) -> bool:
        return self.game == "literature"

    @property
    def sides(self) -> int:
        return 2 if self.teams else self.players

    def side(self, seat: int) -> int:
        return seat % self.sides

    @property
    def stock_size(self) -> int:
        """The cards that the deal leaves."""
        return 0 if self.hand_size is None else len(self.deck.cards) - self.hand_size * self.players

    @property
    def askable(self) -> tuple[str, ...]:
        """The names of what can be asked for: cards, or ranks."""
        return self.deck.cards if self.ask == "card" else self.deck.books

    @cached_property
    def num_asks(self) -> int:
        return (self.players - 1) * len(self.askable)

    @cached_property
    def num_actions(self) -> int:
        return self.num_asks + (len(self.deck.books) + self.players if self.teams else 0)

    def _refuse_impossible(self) -> None:
        cards, counts = len(self.deck.cards), PRESETS[self.game].player_counts
        if self.teams:
            for option, value in self.overrides.items():
                if option not in _LITERATURE_OPTIONS and value != _DEFAULTS[option]:
                    raise AuthorsError(
                        f"{option} does not apply to literature; these do: {', '.join(_LITERATURE_OPTIONS)}"
                    )
        elif self.players == 2 and self.stock_size == 0:
            raise AuthorsError(
                "players=2 needs a stock: without one no ask can miss, so the first player takes every book. "
                "Play authors-pool or go-fish, with a hand_size that leaves cards"
            )
        no_stock = "needs a stock, and this deal leaves no card; set a smaller hand_size"
        for broken, reason in (
            (self.players not in counts, f"players must be one of {counts} in {self.game}, not {self.players}"),
            (cards < self.players, f"ranks × suits gives {cards} cards, fewer than the {self.players} players"),
            (
                self.stock_size < 0,
                f"hand_size={self.hand_size} for {self.players} players exceeds the {cards}-card deck",
            ),
            (self.end_on_empty_stock and not self.stock_size, f"end_on_empty_stock {no_stock}"),
            (self.lucky_draw and not self.stock_size, f"lucky_draw {no_stock}"),
            (
                self.bluff and self.ask == "rank",
                "bluff needs ask='card': a rank is always asked for by one who holds it",
            ),
        ):
            if broken:
                raise AuthorsError(reason)

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"Rules are frozen; use rules.replace({name}=...)")

    def __delattr__(self, name: str) -> None:
        raise FrozenInstanceError("Rules are frozen")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and vars(self)["_identity"] == vars(other)["_identity"]

    def __hash__(self) -> int:
        return hash(vars(self)["_identity"])

    def __reduce__(self) -> tuple[Any, ...]:
        return Rules.from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        options = "".join(f", {option}={value!r}" for option, value in self.overrides.items())
        return f"Rules.preset({self.game!r}{options})"
