"""The lines that begin a transcript: its game, and the names of the players."""

import re
from collections.abc import Collection
from contextlib import suppress

from authors_env.errors import AuthorsError, brief
from authors_env.rules import OPTIONS, PRESETS, Rules
from authors_env.support.values import choice
from authors_env.transcripts.words import words_of

_AND = r"(?i)(?<![^\s,;])(?:and|&)(?![^\s,;])"
_NAME = re.compile(r'"[^"]*"|[^\s:]+')


def read_game(text: str) -> tuple[str, dict[str, str]]:
    """The preset and the options in a text like "go-fish players=3" or "Go Fish with 3 players"."""
    text = re.sub(r"(?i)\b(?:with |for )?([0-9]+) players\b", r"players=\1", text)
    words = words_of(re.sub(r"\s*=\s*", "=", text))
    if not words:
        raise AuthorsError("name the game and any options, like 'game go-fish players=3'")
    game, pairs = words[0], words[1:]
    with suppress(AuthorsError):
        game, pairs = choice("game", " ".join(words[:2]), PRESETS), words[2:]
    game = choice("game", game, PRESETS)
    options: dict[str, str] = {}
    for pair in pairs:
        option, equals, value = pair.lower().partition("=")
        if not equals:
            raise AuthorsError(f"options follow the game's name as OPTION=VALUE, like players=5, not {brief(pair)}")
        option = choice("option", option, OPTIONS)
        if option in options:
            raise AuthorsError(f"option {option} is given twice")
        options[option] = value
    return game, options


def _trimmed(names: list[str]) -> list[str]:
    return [" ".join(name.strip(' \t:"').split()) for name in names if words_of(name)]


def _listed(names: list[str]) -> str:
    return ", ".join(map(brief, names))


def read_names(text: str, counts: Collection[int]) -> list[str]:
    """The names in a list. With commas between them, they may have spaces. `counts` is how many there may be."""
    text = text.strip().removesuffix(".")
    by_commas = _trimmed(re.split("[,;]", re.sub(_AND, ",", text)))
    if re.search("[,;]", text.strip(",; ")):
        return by_commas
    by_spaces = _trimmed(_NAME.findall(re.sub(_AND, " ", text).strip(",; ")))
    # "Mary Ann and Cy" may be two players or three.
    if by_commas == by_spaces or len(by_commas) not in counts:
        return by_spaces
    if len(by_spaces) not in counts:
        return by_commas
    raise AuthorsError(
        f"the names may be {_listed(by_commas)}, or {_listed(by_spaces)}; put a comma after each, in place of 'and'"
    )


def read_table(game_text: str, names_text: str | None) -> tuple[Rules, list[str]]:
    """The rules and the names from those two headings. The names set `players`, unless the game's line does."""
    game, options = read_game(game_text)
    if names_text is None:
        return Rules(game, **options), []
    counts = (Rules(game, **options).players,) if "players" in options else PRESETS[game].player_counts
    names = read_names(names_text, counts)
    if len(names) not in counts:
        *others, last = map(str, counts)
        wanted = f"{', '.join(others)} or {last}" if others else last
        raise AuthorsError(f"this game has {wanted} players, and here are {len(names)} names: {_listed(names)}")
    return Rules(game, **{"players": len(names), **options}), names
