"""What the start page offers, and the way from a choice on it to a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec

from authors_env.agents.specs import read_spec
from authors_env.errors import AuthorsError, brief
from authors_env.play.house_rules import as_text, house_rules_of
from authors_env.play.lobby import Lobby, TableSetup
from authors_env.play.scene import Json
from authors_env.rules import PRESETS, Rules

LEVELS = {
    "greedy": ("Easy", "remembers nothing (greedy)"),
    "forgetful": ("Casual", "remembers a few asks (forgetful)"),
    "counter": ("Strong", "remembers every ask (counter)"),
    "closer": ("Expert", "remembers and plans (closer)"),
    "champion": ("Champion", "a trained neural network"),
}
_USUAL_OPPONENT, _USUAL_PARTNER = "forgetful", "closer"


def _agent_choices(lobby: Lobby) -> dict[str, tuple[str, ...]]:
    """The only agents that a page may seat, by their keys. A name can run code, so none is ever taken from a page.

    A choice has several names where the command line mixes agents.
    """
    against, partners = tuple(lobby.command_setup.against), tuple(lobby.command_setup.partners)
    singles = [(name,) for name in (*against, *partners) if name not in LEVELS]
    mixes = [names for names in (against, partners) if len(set(names)) > 1]
    given = {f"given-{number}": names for number, names in enumerate(dict.fromkeys([*singles, *mixes]))}
    return {name: (name,) for name in LEVELS} | given


def _agent_entry(key: str, names: Sequence[str]) -> Json:
    if key not in LEVELS:
        label, about = " + ".join(read_spec(name).label for name in names), "from the command line"
    else:
        label, about = LEVELS[key]
    available = key != "champion" or find_spec("torch") is not None
    about = about if available else "needs PyTorch, which is not installed"
    return {"key": key, "label": label, "about": about, "available": available}


def _game_entry(game: str, given: Rules) -> Json:
    usual = Rules(game)
    return {
        "name": game,
        "teams": usual.teams,
        "player_counts": PRESETS[game].player_counts,
        "players": usual.players,
        "house_rules": house_rules_of(game, given),
    }


def _chosen_key(lobby: Lobby, names: Sequence[str], steps_to_the_left: int, usual: str) -> str:
    """The key for these `names`. With none, it is that of the default agent in that seat, or else `usual`."""
    if names:
        wanted = tuple(names) if len(set(names)) > 1 else (names[0],)
        return next(key for key, choice in _agent_choices(lobby).items() if choice == wanted)
    table = lobby.table
    if table is None or (steps_to_the_left > 1 and not table.rules.teams):
        return usual
    return table.names[(table.seat + steps_to_the_left) % table.rules.players]


def menu_of(lobby: Lobby) -> Json:
    """The games and agents to choose from, with the latest table of `lobby` as the choice to start from."""
    setup = lobby.setup
    return {
        "games": [_game_entry(game, lobby.command_setup.rules) for game in PRESETS],
        "agents": [_agent_entry(key, names) for key, names in _agent_choices(lobby).items()],
        "chosen": {
            "game": setup.rules.game,
            "options": {option: as_text(value) for option, value in setup.rules.overrides.items()},
            "against": _chosen_key(lobby, setup.against, 1, _USUAL_OPPONENT),
            "partner": _chosen_key(lobby, setup.partners, 2, _USUAL_PARTNER),
        },
    }


def chosen_setup(lobby: Lobby, fields: Mapping[str, object]) -> TableSetup:
    """The table that the start page's `fields` ask for. The command line's seat and adviser carry over."""
    rules, choices, given = Rules.from_dict(fields.get("rules")), _agent_choices(lobby), lobby.command_setup

    def names(role: str) -> tuple[str, ...]:
        key = fields.get(role)
        if not isinstance(key, str) or key not in choices:
            raise AuthorsError(f"{role} must be one of {', '.join(choices)}, not {brief(key)}")
        return choices[key]

    seat = given.seat if given.seat < rules.players else 0
    return replace(
        given, rules=rules, seat=seat, against=names("against"), partners=names("partner") if rules.teams else ()
    )
