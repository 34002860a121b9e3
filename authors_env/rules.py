"""The options that make each game, and the five presets."""

from collections.abc import Callable, Mapping
from dataclasses import FrozenInstanceError
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from authors_env.cards import Deck, half_suit_deck, standard_deck
from authors_env.errors import AuthorsError, brief
from authors_env.support.values import choice, flag, is_none, whole

OptionValue = int | bool | str | None


class RuleClash(AuthorsError):
    """Options that cannot be played together. The message names them, and `plain` says why in a player's words."""

    def __init__(self, message: str, plain: str = "") -> None:
        super().__init__(message)
        self.plain = plain


class Option(NamedTuple):
    """An option's default and its values: one of `words`, a whole number in `span`, or else true or false."""

    default: OptionValue
    words: tuple[str, ...] = ()
    span: tuple[int, int | None] | None = None
    teams: bool | None = None  # whether it is only for games with teams, or only for those without; None for all

    def checked(self, name: str, value: object) -> OptionValue:
        if self.default is None and is_none(value):
            return None
        if self.words:
            return choice(f"{name} value", value, self.words)
        return whole(name, value, *self.span) if self.span else flag(name, value)


OPTION_TABLE: Mapping[str, Option] = {
    "players": Option(4, span=(2, 8)),
    "ask": Option("card", words=("card", "rank"), teams=False),
    "hand_size": Option(None, span=(1, 52), teams=False),
    "after_miss": Option("left", words=("left", "asked")),
    "refill": Option(5, span=(1, None), teams=False),
    "lucky_draw": Option(False, teams=False),
    "bluff": Option(False),
    "end_on_empty_hand": Option(False, teams=False),
    "end_on_empty_stock": Option(False, teams=False),
    "target_books": Option(None, span=(1, 1000)),
    "tiebreak": Option(False),
    "ranks": Option(13, span=(2, 13), teams=False),
    "suits": Option(4, span=(2, 4)),
    "max_asks": Option(2000, span=(1, 1_000_000)),
    "eights": Option(False, teams=True),
    "misplaced": Option("void", words=("void", "lost"), teams=True),
}
OPTIONS = tuple(OPTION_TABLE)
_DEFAULTS = {name: option.default for name, option in OPTION_TABLE.items()}


class Preset(NamedTuple):
    """A game: its table sizes, the defaults that it changes, and what no option changes."""

    env_name: str
    summary: str
    player_counts: tuple[int, ...]
    options: Mapping[str, OptionValue]
    has_pool: bool = False
    teams: bool = False  # even seats against odd seats, with claims and passes
    deck: Callable[["Rules"], Deck] = lambda rules: standard_deck(rules.ranks, rules.suits)

    @property
    def applicable(self) -> tuple[str, ...]:
        """The options that this game takes. Any other is refused, unless it is given its default."""
        return tuple(name for name, option in OPTION_TABLE.items() if option.teams in (None, self.teams))


PRESETS: Mapping[str, Preset] = {
    "authors": Preset("Authors", "ask for a card; whole deck dealt", (3, 4, 5, 6), {}),
    "authors-asked": Preset(
        "AuthorsAsked", "Authors, with the turn going to the player asked", (3, 4, 5, 6), {"after_miss": "asked"}
    ),
    "authors-pool": Preset("AuthorsPool", "Authors, with a stock to draw from", (2, 3, 4, 5, 6), {}, has_pool=True),
    "go-fish": Preset("GoFish", "ask for a rank; draw on a miss", (2, 3, 4, 5, 6), {"ask": "rank"}, has_pool=True),
    "literature": Preset(
        "Literature",
        "two teams, half-suits and claims",
        (4, 6, 8),
        {"players": 6, "after_miss": "asked"},
        teams=True,
        deck=lambda rules: half_suit_deck(rules.suits, rules.eights),
    ),
}


class Rules:
    """The rules of a game: a preset, and the options that override it. They are frozen, hashable and validated.

    Each option is also an attribute, like `rules.players`.

    Args:
        game: The name of a preset: "authors", "authors-asked", "authors-pool", "go-fish" or "literature".
        **options: Values to use in place of the preset's, like `players=5`. The manual's rules page lists them.

    Attributes:
        overrides: The options that were given.
        deck: The names of the cards and books in their order, as `deck.cards` and `deck.books`.
        teams: Whether the even seats play against the odd seats, as in Literature.

    Raises:
        AuthorsError: If an option is unknown, is out of range, or clashes with another. The message names it.
    """

    game: str
    overrides: Mapping[str, OptionValue]
    deck: Deck
    teams: bool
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
    eights: bool
    misplaced: str

    def __init__(self, game: str = "authors", **options: object) -> None:
        game = choice("game", game, PRESETS)
        overrides: dict[str, OptionValue] = {}
        for key, value in options.items():
            option = choice("option", key, OPTIONS)
            if option in overrides:
                raise AuthorsError(f"option {option} is given twice")
            overrides[option] = OPTION_TABLE[option].checked(option, value)
        preset = PRESETS[game]
        values = {**_DEFAULTS, **preset.options, **overrides}
        if preset.has_pool and "hand_size" not in overrides:
            values["hand_size"] = 7 if values["players"] == 2 else 5
        vars(self).update(values, game=game, overrides=MappingProxyType(overrides), teams=preset.teams)
        vars(self).update(deck=preset.deck(self), _identity=(game, *values.values()))
        self._refuse_impossible()

    @classmethod
    def preset(cls, game: str = "authors", **options: object) -> "Rules":
        """The preset named `game`, with `options` in place of its defaults. It is the same as `Rules(game, ...)`."""
        return cls(game, **options)

    @classmethod
    def of(cls, game: "str | Rules", **options: object) -> "Rules":
        """The rules that `game` is or names, with `options` on top."""
        return game.replace(**options) if isinstance(game, Rules) else cls(game, **options)

    @classmethod
    def from_dict(cls, stored: object) -> "Rules":
        """The rules that `to_dict` gave as `stored`."""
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

    def replace(self, **options: object) -> "Rules":
        """These rules with `options` on top. Defaults that depend on them, like the hand size, follow."""
        changed = {choice("option", key, OPTIONS) for key in options}
        kept = {option: value for option, value in self.overrides.items() if option not in changed}
        return Rules(self.game, **kept, **options)

    @property
    def sides(self) -> int:
        """How many sides compete: two teams, or every seat for itself."""
        return 2 if self.teams else self.players

    def side(self, seat: int) -> int:
        """The side for which `seat` scores: the seat itself, or its team."""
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
        """How many actions are asks. They come first."""
        return (self.players - 1) * len(self.askable)

    @cached_property
    def num_actions(self) -> int:
        """The size of the action space: the asks and, with teams, one action a book and one a seat."""
        return self.num_asks + (len(self.deck.books) + self.players if self.teams else 0)

    def _refuse_impossible(self) -> None:
        preset, players, cards = PRESETS[self.game], self.players, len(self.deck.cards)
        for option, value in self.overrides.items():
            if value != _DEFAULTS[option] and option not in preset.applicable:
                raise AuthorsError(f"{option} does not apply to {self.game}; these do: {', '.join(preset.applicable)}")
        if not self.teams and players == 2 and self.stock_size == 0:
            raise RuleClash(
                "players=2 needs a stock: without one no ask can miss, so the first player takes every book. "
                "Play authors-pool or go-fish, with a hand_size that leaves cards",
                "two players need cards left over to draw from, or the first player would take every book",
            )
        if players not in preset.player_counts:
            raise AuthorsError(f"players must be one of {preset.player_counts} in {self.game}, not {players}")
        if cards < players:
            raise RuleClash(
                f"ranks × suits gives {cards} cards, fewer than the {players} players",
                f"a deck of {cards} cards is too small for {players} players",
            )
        if self.stock_size < 0:
            raise RuleClash(
                f"hand_size={self.hand_size} for {players} players exceeds the {cards}-card deck",
                f"a deck of {cards} cards is too small to deal {self.hand_size} to each of {players} players",
            )
        no_stock = "needs a stock, and this deal leaves no card; set a smaller hand_size"
        if self.end_on_empty_stock and not self.stock_size:
            raise RuleClash(
                f"end_on_empty_stock {no_stock}",
                "the deal leaves no cards over, so there is no stock that could run out",
            )
        if self.lucky_draw and not self.stock_size:
            raise RuleClash(
                f"lucky_draw {no_stock}",
                "the deal leaves no cards over, so there is nothing to make a lucky draw from",
            )
        if self.eights and self.suits != 4:
            raise RuleClash(
                f"eights needs all four suits, not suits={self.suits}", "the 54-card game needs all four suits"
            )
        if self.bluff and self.ask == "rank":
            raise RuleClash(
                "bluff needs ask='card': a rank is always asked for by one who holds it",
                "a bluff needs a game in which you ask for one exact card",
            )

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"Rules are frozen; use rules.replace({name}=...)")

    def __delattr__(self, name: str) -> None:
        raise FrozenInstanceError("Rules are frozen")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and vars(self)["_identity"] == vars(other)["_identity"]

    def __hash__(self) -> int:
        return hash(vars(self)["_identity"])

    def __reduce__(self) -> tuple[object, ...]:
        return Rules.from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        options = "".join(f", {option}={value!r}" for option, value in self.overrides.items())
        return f"Rules.preset({self.game!r}{options})"
