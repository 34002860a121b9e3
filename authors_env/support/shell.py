"""Writes commands that a user can paste, and splits the lists that a user types."""

import re
import shlex
import sys

from authors_env.errors import AuthorsError, brief

_QUOTES = "\"'"


def shell_command(*words: object) -> str:
    """Return the words as one command, quoted for the shells of this system."""
    texts = [str(word) for word in words]
    if sys.platform == "win32":
        # cmd has no single quotes, and a backslash needs none.
        return " ".join(text if re.fullmatch(r"[\w\\/:.=+-]+", text) else f'"{text}"' for text in texts)
    return shlex.join(texts)


def _unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in _QUOTES
    return text[1:-1] if is_quoted else text


def split_at_commas(text: str) -> list[str]:
    """Split at the commas outside brackets and quotes, so that `[self,past],"search,samples=8"` is two items.

    An item loses the quotes around it. A backslash is an ordinary character, as in a Windows path.
    """
    items = [""]
    depth = 0
    open_quote = ""
    for letter in text:
        if open_quote:
            open_quote = "" if letter == open_quote else open_quote
        elif letter in _QUOTES and (depth or not items[-1].strip()):
            open_quote = letter
        elif letter in "[]":
            depth += 1 if letter == "[" else -1
        elif letter == "," and not depth:
            items.append("")
            continue
        items[-1] += letter
    if depth or open_quote:
        raise AuthorsError(f"a bracket or a quote is not closed in {brief(text)}")
    return [_unquoted(item.strip()) for item in items]
