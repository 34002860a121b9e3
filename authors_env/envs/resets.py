"""What `reset` means in every form: its options, and its refusals."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from authors_env.errors import AuthorsError, brief
from authors_env.game import Game
from authors_env.rules import Rules
from authors_env.tables.kernels import MAX_REDEALS

Options: TypeAlias = Mapping[str, Any] | None
# What a game starts from: the first hand's cards, a position, or with None a shuffled deck.
Start: TypeAlias = tuple[str, ...] | Game | None
_FOR_ONE, _FOR_EACH = ("deck", "game"), ("decks", "games")


def _chosen_key(options: Options) -> str | None:
    """The key that says where to start. Other keys are ignored, since checkers and wrappers add their own."""
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise AuthorsError(f"options must be a dict, like {{'deck': [...]}}, not {brief(options)}")
    keys = [key for key in (*_FOR_ONE, *_FOR_EACH) if options.get(key) is not None]
    if len(keys) > 1:
        raise AuthorsError(f"options has both {keys[0]!r} and {keys[1]!r}; give one")
    return keys[0] if keys else None


def _checked(rules: Rules, key: str, value: Any) -> Start:
    if value is None:
        return None
    if key.startswith("deck"):
        return tuple(rules.deck.cards[card] for card in rules.deck.order(value))
    if not isinstance(value, Game):
        raise AuthorsError(f"a game to start from must be a Game, like one of view.sample_games, not {brief(value)}")
    if value.rules != rules:
        raise AuthorsError(f"the given game has the rules {value.rules}, and this environment has {rules}")
    if value.over:
        raise AuthorsError("the given game is over")
    return value


def given_start(rules: Rules, options: Options) -> Start:
    """The checked `options["deck"]` or `options["game"]`, for one environment."""
    key = _chosen_key(options)
    if options is None or key is None:
        return None
    if key in _FOR_EACH:
        raise AuthorsError(f"the option {key!r} is for the batched forms; give this environment one {key[:-1]!r}")
    return _checked(rules, key, options[key])


def given_starts(rules: Rules, options: Options, count: int) -> list[Start]:
    """A start for each of `count` environments: from `"decks"` or `"games"`, or else the same for all."""
    key = _chosen_key(options)
    if options is None or key is None or key in _FOR_ONE:
        return [given_start(rules, options)] * count
    values = options[key]
    if not isinstance(values, Sequence | np.ndarray) or len(values) != count:
        raise AuthorsError(f"{key!r} must be a list with an entry for each of the {count} envs, not {brief(values)}")
    starts = []
    for row, value in enumerate(values):
        try:
            starts.append(_checked(rules, key, value))
        except AuthorsError as error:
            raise AuthorsError(f"env {row}: {error}") from None
    return starts


def unplayable(rules: Rules, who: str, start: Start = None) -> AuthorsError:
    """The error for a reset that found no game in which `who` has a move."""
    if start is None:
        return AuthorsError(f"{MAX_REDEALS:,} games in a row ended before {who} had a move, under {rules}")
    given = "from this position" if isinstance(start, Game) else "with this deck"
    return AuthorsError(f"{given} the game is over before {who} has a move")


def not_reset() -> AuthorsError:
    """The error for an environment that has no game yet."""
    return AuthorsError("call reset() first")


def closed() -> AuthorsError:
    """The error for a step after `close`."""
    return AuthorsError("the environment is closed; call reset() to use it again")
