"""The types of a config's values, for pydantic. Each also takes its value as text, as `--set` gives it."""

import datetime
import json
import os
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, PlainSerializer

from authors_env.agents.specs import read_spec
from authors_env.errors import AuthorsError, brief
from authors_env.support.shell import split_at_commas
from authors_env.support.values import choice, flag, real, whole
from authors_training.toml_text import BACKSLASH_HINT

SELF, PAST = "self", "past"
MAX_LIST_LENGTH = 64
THE_VALUE = "the value"  # the reader of the config puts the key's name in its place
Item = TypeVar("Item")


def one_of(*words: str) -> BeforeValidator:
    """A check that takes any of these words, in any letter case."""
    return BeforeValidator(lambda value: choice("value", value, words))


def _text(value: object) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, str):
        raise AuthorsError(f"{THE_VALUE} must be text, not {brief(value)}")
    if not value.isprintable():
        raise AuthorsError(f"{THE_VALUE} has a control character in {brief(value)}; {BACKSLASH_HINT}")
    return value.strip()


def _agent(value: object) -> object:
    """An agent's name. From Python it may also be a path, or the agent itself."""
    if not isinstance(value, str | os.PathLike | int | float | list | dict | datetime.date | datetime.time):
        return value
    name = _text(value)
    return name.lower() if name.lower() in (SELF, PAST) else name


def agent_label(agent: object) -> str:
    """How a stored config names an agent. An object is put in brackets, so that it is never taken for a name."""
    return agent if isinstance(agent, str) else f"<{read_spec(agent).label}>"


def stands_for_an_object(name: object) -> bool:
    """Whether this is a stored config's label for something that was given from Python, and cannot be built again."""
    return isinstance(name, str) and name.startswith("<")


def _items(value: object) -> object:
    """A list, from one item or from text like `[3, 4]`. A shell eats quotes, so `[self, closer]` is one too."""
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
        return [item for item in split_at_commas(value[1:-1]) if item]
    return value if isinstance(value, list | tuple) else [value]


def _plain_table(value: object) -> dict[str, Any]:
    try:
        if isinstance(value, Mapping):
            return dict(json.loads(json.dumps(value, allow_nan=False)))
    except (TypeError, ValueError):
        pass
    raise AuthorsError(f"{THE_VALUE} must be a table of numbers, text, truth values and lists, not {brief(value)}")


Count = Annotated[int, BeforeValidator(lambda value: whole(THE_VALUE, value))]
"""A whole number of 0 or more, which may be written `1e6`."""
Real = Annotated[float, BeforeValidator(lambda value: real(THE_VALUE, value))]
"""A finite number of 0 or more."""
Share = Annotated[Real, Field(le=1)]
Flag = Annotated[bool, BeforeValidator(lambda value: flag(THE_VALUE, value))]
Text = Annotated[str, BeforeValidator(_text)]
AgentSpec = Annotated[Any, BeforeValidator(_agent), PlainSerializer(agent_label)]
"""Whatever `make_agent` takes; or `SELF` or `PAST`, in lower case."""
ListOf = Annotated[tuple[Item, ...], Field(max_length=MAX_LIST_LENGTH), BeforeValidator(_items)]
PlainTable = Annotated[dict[str, Any], BeforeValidator(_plain_table)]
