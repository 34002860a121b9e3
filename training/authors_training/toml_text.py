"""Parses TOML, with errors that quote the line."""

import re
import tomllib
from typing import Any

from authors_env.errors import AuthorsError, brief

MAX_NESTING = 8
BACKSLASH_HINT = "in TOML, a path with backslashes goes in 'single quotes'"
_STRINGS_AND_COMMENTS = re.compile(r'"(?:[^"\\\n]|\\.)*"?|\'[^\'\n]*\'?|#.*')
_LONG_DOTTED_KEY = re.compile(rf"\.(?:[^.=,\n]*\.){{{MAX_NESTING}}}")


def _is_too_deep(text: str) -> bool:
    """Checked before parsing, since tomllib's memory grows with the square of a dotted key's length."""
    bare = _STRINGS_AND_COMMENTS.sub("", text)
    depth = 0
    for bracket in re.findall(r"[][{}]", bare):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_NESTING:
            return True
    return bool(_LONG_DOTTED_KEY.search(bare))


def parse_toml(text: str) -> dict[str, Any]:
    """Return the tables of a TOML document."""
    if _is_too_deep(text):
        raise AuthorsError(f"nested more than {MAX_NESTING} deep")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # The parser gives a line's number, and never the key.
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
        problem = str(error)[:200].replace("Cannot overwrite a value", "a key is repeated")
        if "\\" in line:
            problem += f" ({BACKSLASH_HINT})"
        raise AuthorsError(f"not valid TOML: {problem}: {brief(line.strip())}") from None


def toml_value(text: str) -> Any:
    """Return the number, truth value or list that `text` spells, or else the text itself."""
    if text.lower() in ("true", "false"):
        text = text.lower()
    try:
        return parse_toml(f"value = {text}")["value"]
    except AuthorsError:
        return text
