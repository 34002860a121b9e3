"""What the start page offers, and the way from a choice on it to a table."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, NamedTuple

from authors_env.errors import AuthorsError, brief
from authors_env.play.host import Host, Seating
from authors_env.rules import PRESETS, Rules
from authors_env.support.labels import printable


class HouseRule(NamedTuple):
    """An option in a player's words. Without `choices` it is a switch; a choice of None leaves the option unset."""

    label: str
    choices: Mapping[Any, str] | None = None
    suits: Callable[[Rules], bool] = lambda rules: True


def _has_stock(rules: Rules) -> bool:
    return rules.stock_size > 0


def _has_teams(rules: Rules) -> bool:
    return rules.teams


HOUSE_RULES = {
    "target_books": HouseRule("Length", {None: "One hand", **{n: f"A match to {n} books" for n in (10, 20, 30)}}),
    "after_miss": HouseRule("A miss gives the turn to", {"left": "The next player", "asked": "The player asked"}),
    "ranks": HouseRule("Deck", {13: "All 13 ranks", 9: "2 to 10", 6: "2 to 7"}, lambda rules: not rules.teams),
    "suits": HouseRule("Deck", {4: "All four suits", 3: "Three suits", 2: "Two suits"}, _has_teams),
    "hand_size": HouseRule("Cards dealt to each", {None: "As usual", **{n: str(n) for n in range(3, 10)}}, _has_stock),
    "refill": HouseRule("An empty hand draws", {1: "1 card", 3: "3 cards", 5: "5 cards", 7: "7 cards"}, _has_stock),
    "misplaced": HouseRule("A misplaced claim goes to", {"void": "Nobody", "lost": "The other team"}, _has_teams),
    "eights": HouseRule("54 cards: the eights and jokers are a ninth book", None, _has_teams),
    "lucky_draw": HouseRule("Lucky draw: draw what you asked for, and you go on", None, _has_stock),
    "bluff": HouseRule("Bluffing: you may ask for a card that you hold", None, lambda rules: rules.ask == "card"),
    "end_on_empty_hand": HouseRule("Stop when someone runs out of cards", None, lambda rules: not rules.teams),
    "end_on_empty_stock": HouseRule("Stop when the stock runs out", None, _has_stock),
    "tiebreak": HouseRule("Settle a tie with another hand"),
}
LEVELS = {
    "greedy": ("Easy", "has no memory (greedy)"),
    "forgetful": ("Casual", "recalls a few asks (forgetful)"),
    "counter": ("Strong", "recalls every ask (counter)"),
    "closer": ("Expert", "recalls and plans (closer)"),
    "champion": ("Champion", "a trained network"),
}
_USUAL_OPPONENT, _USUAL_PARTNER = "forgetful", "closer"


def _agents(host: Host) -> dict[str, str]:
    """The only agents that a page may seat, by their keys. A name can run code, so none is ever taken from a page."""
    named = dict.fromkeys(name for name in (*host.asked_for.against, *host.asked_for.partners) if name not in LEVELS)
    return {name: name for name in LEVELS} | {f"given-{number}": name for number, name in enumerate(named)}


def _agent_entry(key: str, name: str) -> dict[str, Any]:
    label, about = LEVELS.get(key, (printable(name), "from the command line"))
    available = key != "champion" or find_spec("torch") is not None
    return {
        "key": key,
        "label": label,
        "about": about if available else "needs the train extra",
        "available": available,
    }


def _rule_entry(option: str, rule: HouseRule, usual: Rules) -> dict[str, Any]:
    choices = rule.choices and [{"value": value, "label": label} for value, label in rule.choices.items()]
    default = None if None in (rule.choices or ()) else getattr(usual, option)
    return {"option": option, "label": rule.label, "choices": choices, "default": default}


def _game_entry(usual: Rules) -> dict[str, Any]:
    return {
        "name": usual.game,
        "teams": usual.teams,
        "player_counts": PRESETS[usual.game].player_counts,
        "players": usual.players,
        "house_rules": [_rule_entry(option, rule, usual) for option, rule in HOUSE_RULES.items() if rule.suits(usual)],
    }


def menu_of(host: Host) -> dict[str, Any]:
    """The games and agents to choose from, with the latest table as the choice to start from."""
    agents, seating = _agents(host), host.seating
    keys = {name: key for key, name in agents.items()}
    return {
        "games": [_game_entry(Rules(game)) for game in PRESETS],
        "agents": [_agent_entry(key, name) for key, name in agents.items()],
        "chosen": {
            "rules": seating.rules.to_dict(),
            "against": keys[next(iter(seating.against), _USUAL_OPPONENT)],
            "partner": keys[next(iter(seating.partners), _USUAL_PARTNER)],
        },
    }


def chosen_seating(host: Host, fields: Mapping[str, Any]) -> Seating:
    """The table that a page asks for. The command line's seat and adviser carry over."""
    rules, agents, given = Rules.from_dict(fields.get("rules")), _agents(host), host.asked_for

    def named(role: str) -> list[str]:
        if not isinstance(key := fields.get(role), str) or key not in agents:
            raise AuthorsError(f"{role} must be one of {', '.join(agents)}, not {brief(key)}")
        return [agents[key]]

    seat = given.seat if given.seat < rules.players else 0
    return replace(
        given, rules=rules, seat=seat, against=named("against"), partners=named("partner") if rules.teams else ()
    )
