"""Checks that turn what people type into clean values.

Each takes `what`, the name of the option for its error message, and the `value` as it was given.
"""

import math
import numbers
import re
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from authors_env.errors import AuthorsError, brief, unknown

_NUMBER = re.compile(r"[+-]?[0-9]{1,40}(_[0-9]{1,40}){0,20}(\.[0-9]{0,40})?([eE][+-]?[0-9]{1,2})?")


def _squashed(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def choice(what: str, value: object, choices: Iterable[str]) -> str:
    """The one of `choices` that `value` spells, whatever its letter case, spaces, dashes and underscores."""
    names = list(choices)
    if isinstance(value, str):
        for name in names:
            if _squashed(name) == _squashed(value):
                return name
    raise unknown(what, value, names)


def _span(low: float, high: float | None) -> str:
    return f"of {low:,} or more" if high is None else f"from {low:,} to {high:,}"


def whole(what: str, value: object, low: int = 0, high: int | None = None) -> int:
    """A whole number from `low` to `high`. `1e6` and `1_000_000` count, as numbers or as text."""
    number: int | None = None
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        exact = Decimal(value.strip())
        number = int(exact) if exact == exact.to_integral_value() else None
    elif isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
    elif isinstance(value, float) and value.is_integer():
        number = int(value)
    if number is None or number < low or (high is not None and number > high):
        raise AuthorsError(f"{what} must be a whole number {_span(low, high)}, not {brief(value)}")
    return number


def real(what: str, value: object, low: float = 0, high: float | None = None) -> float:
    """A finite number from `low` to `high`, given as a number or as text."""
    number = math.nan
    if isinstance(value, str | numbers.Real) and not isinstance(value, bool):
        try:
            number = float(value)
        except (ValueError, OverflowError):
            number = math.nan
    if not math.isfinite(number) or number < low or (high is not None and number > high):
        raise AuthorsError(f"{what} must be a number {_span(low, high)}, not {brief(value)}")
    return number


def flag(what: str, value: object) -> bool:
    """True or false, given as a bool or as text."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, str) and value.strip().lower() in ("true", "false"):
        return value.strip().lower() == "true"
    raise AuthorsError(f"{what} must be true or false, not {brief(value)}")


def is_none(value: object) -> bool:
    """Whether `value` is None, or the word for it: TOML and command lines have no null."""
    return value is None or (isinstance(value, str) and value.strip().lower() in ("none", "null"))
