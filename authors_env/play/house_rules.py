"""The options of `Rules` in a player's words, for the start page."""

from collections.abc import Callable
from dataclasses import dataclass

from authors_env.play.scene import Json
from authors_env.rules import Rules

UNSET = ""
_RANKS = ("2", "3", "4", "5", "6", "7", "8", "9", "10", "jack", "queen", "king", "ace")


def as_text(value: object) -> str:
    """An option's `value` as a form holds it, which is also how `--set` takes it."""
    return str(value).lower()


@dataclass(frozen=True)
class HouseRule:
    """One option on the start page.

    Attributes:
        label: What the option is called.
        values: The values in its list. With none, it is a switch.
        describe: Gives the words for a value, from its text. The command line may set one that is not in the list.
        offered: Whether a game offers the option, judging by that game's usual rules.
    """

    label: str
    values: tuple[object, ...] = ()
    describe: Callable[[str], str] = str
    offered: Callable[[Rules], bool] = lambda rules: True


def _has_stock(rules: Rules) -> bool:
    return rules.stock_size > 0


def _has_teams(rules: Rules) -> bool:
    return rules.teams


def _has_no_teams(rules: Rules) -> bool:
    return not rules.teams


def _cards(count: str) -> str:
    return {UNSET: "As usual", "none": "The whole deck", "1": "1 card"}.get(count, f"{count} cards")


def _length(books: str) -> str:
    return {"none": "One deal", "1": "Play to 1 book"}.get(books, f"Play to {books} books")


HOUSE_RULES = {
    "target_books": HouseRule("Length of the game", (None, 10, 20, 30), _length),
    "ask": HouseRule(
        "You ask for",
        ("card", "rank"),
        {"card": "One exact card", "rank": "All of a rank"}.__getitem__,
        lambda rules: False,  # it is what tells Authors from Go Fish
    ),
    "after_miss": HouseRule(
        "A miss gives the turn to",
        ("left", "asked"),
        {"left": "The next player", "asked": "The player asked"}.__getitem__,
        lambda rules: rules.game != "authors-asked",
    ),
    "ranks": HouseRule("Ranks in the deck", (13, 9, 6), lambda count: f"2 to {_RANKS[int(count) - 1]}", _has_no_teams),
    "suits": HouseRule("Suits in the deck", (4, 3, 2), "{} suits".format),
    "hand_size": HouseRule("Cards dealt to each", (UNSET, *range(3, 10)), _cards, _has_stock),
    "refill": HouseRule("An empty hand draws", (1, 3, 5, 7), _cards, _has_stock),
    "misplaced": HouseRule(
        "If a claim names the wrong teammate",
        ("void", "lost"),
        {"void": "Nobody scores", "lost": "Opponents score"}.__getitem__,
        _has_teams,
    ),
    "max_asks": HouseRule("Stop a game that drags on after", (2000, 500, 100), lambda count: f"{int(count):,} asks"),
    "eights": HouseRule("54 cards: the eights and jokers are a ninth book", offered=_has_teams),
    "lucky_draw": HouseRule("Lucky draw: if you draw what you asked for, you go on", offered=_has_stock),
    "bluff": HouseRule("Bluffing: you may ask for a card that you hold", offered=lambda rules: rules.ask == "card"),
    "end_on_empty_hand": HouseRule("Stop when someone runs out of cards", offered=_has_no_teams),
    "end_on_empty_stock": HouseRule("Stop when the stock runs out", offered=_has_stock),
    "tiebreak": HouseRule("Settle a tie with another deal"),
}


def house_rules_of(game: str, given: Rules) -> list[Json]:
    """The controls for the preset `game`. They can hold all that the command line set, which is `given`."""
    usual, controls = Rules(game), []
    for option, rule in HOUSE_RULES.items():
        is_given = option in given.overrides
        if not (rule.offered(usual) or (is_given and game == given.game)):
            continue
        values = [*rule.values, given.overrides[option]] if is_given and rule.values else rule.values
        control: Json = {
            "option": option,
            "label": rule.label,
            "choices": [{"value": text, "label": rule.describe(text)} for text in dict.fromkeys(map(as_text, values))],
            "default": UNSET if UNSET in rule.values else as_text(getattr(usual, option)),
        }
        controls.append(control)
    return controls
