"""The errors that a user's input can cause, and helpers that word them."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class AuthorsError(ValueError):
    """A mistake in what the user gave us. The command line prints it and exits with status 2."""


class IllegalMove(AuthorsError):
    """A move that breaks a rule. The game is unchanged."""


class MalformedMove(IllegalMove):
    """Text or a number that is no move in this game at all."""


class MissingExtra(AuthorsError, ImportError):
    """A feature whose optional dependencies are not installed."""


def brief(value: object, limit: int = 60) -> str:
    """`repr(value)`, shortened to `limit` characters so that a huge input cannot flood a message."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge number"
    text = repr(value[: limit + 1] if isinstance(value, str) else value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def unknown(what: str, name: object, choices: Iterable[str]) -> AuthorsError:
    """The error for a `name` of a `what`, such as a game, that is not among `choices`. It suggests the nearest."""
    names = list(choices)
    near = difflib.get_close_matches(name[:100].lower(), names, n=1) if isinstance(name, str) else []
    hint = f"; did you mean {near[0]!r}?" if near else "."
    return AuthorsError(f"unknown {what} {brief(name)}{hint} Choose from: {', '.join(names)}")


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import the optional dependency `module`, or say that `purpose` needs it and that `extra` brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f"{purpose} needs {module}, which comes with the {extra!r} extra. "
            f'Install it from a checkout of authors-env with: pip install ".[{extra}]"'
        ) from error
