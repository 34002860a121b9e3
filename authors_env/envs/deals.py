"""What `reset` means in every form: its options, and its refusals."""

from collections.abc import Mapping
from typing import Any

from authors_env.errors import AuthorsError, brief
from authors_env.rules import Rules
from authors_env.tables.kernels import MAX_REDEALS

Deck = tuple[str, ...]


def given_deck(rules: Rules, options: Mapping[str, Any] | None) -> Deck | None:
    """The checked cards of `options["deck"]`. Other keys are ignored: checkers and wrappers add their own."""
    if options is not None and not isinstance(options, Mapping):
        raise AuthorsError(f"options must be a dict, like {{'deck': [...]}}, not {brief(options)}")
    deck = None if options is None else options.get("deck")
    return None if deck is None else tuple(rules.deck.cards[card] for card in rules.deck.order(deck))


def unplayable(rules: Rules, who: str, deck: Deck | None) -> AuthorsError:
    if deck is not None:
        return AuthorsError(f"with this deck the game is over before {who} has a move")
    return AuthorsError(f"{MAX_REDEALS:,} games in a row ended before {who} had a move, under {rules}")


def not_reset() -> AuthorsError:
    return AuthorsError("call reset() first")


def closed() -> AuthorsError:
    return AuthorsError("the environment is closed; call reset() to use it again")
