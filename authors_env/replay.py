"""Games as small JSON files: the rules, the deals and the moves."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from authors_env.errors import AuthorsError, brief
from authors_env.game import Game
from authors_env.rules import Rules
from authors_env.support.files import PathLike, read_text, user_path, write_atomically
from authors_env.support.labels import printable
from authors_env.support.values import choice, whole

FORMAT = "authors-replay"
VERSION = 1
MAX_BYTES = 16 * 2**20
MAX_DEPTH = 3
MAX_LISTS = 100_000
MAX_VALUES = 1_500_000
MAX_NAME_LENGTH = 1000
_KEYS = ("format", "version", "rules", "names", "deal_key", "decks", "moves")
_NO_REPLAY = f'not a replay: it lacks "format": "{FORMAT}". Replays come from `authors play` and save_replay()'
_CUT_SHORT = "the file is cut short: it ends before the replay does. Copy or save it again."
_TEXT_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


@dataclass(frozen=True)
class Replay:
    """What a replay file holds. `names` has a name for each seat, or is None."""

    rules: Rules
    decks: tuple[tuple[str, ...], ...]
    moves: tuple[str, ...]
    names: tuple[str, ...] | None = None
    deal_key: int = 0

    def start(self) -> Game:
        """The game before its first move."""
        return Game(self.rules, decks=self.decks, deal_key=self.deal_key)

    def game(self) -> Game:
        """The game after its last move."""
        game = self.start()
        for number, move in enumerate(self.moves, 1):
            with _at(f"move {number}"):
                game.play(move)
        dealt = game.hand_number + 1
        if dealt > len(self.decks) or (game.over and dealt < len(self.decks)):
            raise AuthorsError(f"decks: there are {len(self.decks)}, but the moves play {dealt} of them")
        return game


@contextmanager
def _at(place: object) -> Iterator[None]:
    try:
        yield
    except AuthorsError as error:
        raise type(error)(f"{place}: {error}") from None


def _seat_names(names: object, rules: Rules) -> tuple[str, ...] | None:
    if names is None:
        return None
    if not isinstance(names, list | tuple) or len(names) != rules.players:
        raise AuthorsError(f"names must be a list of {rules.players} names, one for each seat")
    for name in names:
        if not isinstance(name, str) or len(name) > MAX_NAME_LENGTH:
            raise AuthorsError(f"names: a name is text of at most {MAX_NAME_LENGTH:,} characters, not {brief(name)}")
    return tuple(printable(name)[:MAX_NAME_LENGTH] for name in names)


def _refuse_oversized(text: str) -> None:
    """Checked before parsing, which would recurse, or take many times the file's size in memory."""
    if len(text) > MAX_BYTES or text.count(",") > MAX_VALUES:
        raise AuthorsError(f"a replay may have at most {MAX_BYTES:,} bytes and {MAX_VALUES:,} values")
    depth = lists = 0
    for token in _TEXT_OR_BRACKET.finditer(text):
        first = text[token.start()]
        depth += (first in "[{") - (first in "]}")
        lists += first in "[{"
        if depth > MAX_DEPTH or lists > MAX_LISTS:
            line = text.count("\n", 0, token.start()) + 1
            raise AuthorsError(f"line {line}: a replay has at most {MAX_LISTS:,} lists, nested {MAX_DEPTH} deep")
        if depth <= 0:
            return


def replay_text(game: Game, *, names: Sequence[str] | None = None) -> str:
    """The JSON of a game, finished or not. It shows every hand."""
    if not isinstance(game, Game):
        raise AuthorsError(f"a replay is made from a Game, like env.unwrapped.game, not from a {type(game).__name__}")
    head = {
        "format": FORMAT,
        "version": VERSION,
        "rules": game.rules.to_dict(),
        "names": _seat_names(names, game.rules),
        "deal_key": str(game.deal_key),  # as text, since JavaScript would round it
    }
    parts = [f' "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in head.items()]
    for key, values in (("decks", game.decks), ("moves", game.moves)):
        parts.append(f' "{key}": [' + ",".join(f"\n  {json.dumps(value)}" for value in values) + "\n ]")
    text = "{\n" + ",\n".join(parts) + "\n}\n"
    _refuse_oversized(text)
    return text


def save_replay(game: Game, path: PathLike, *, names: Sequence[str] | None = None, overwrite: bool = False) -> Path:
    """Save a game, finished or not, as a JSON file that shows every hand. Returns the file's path.

    Args:
        game: The game, such as `env.unwrapped.game`.
        path: Where to write it. Missing folders are made.
        names: A name for each seat, for the viewer to show.
        overwrite: Whether to replace a file that is already there.
    """
    return write_atomically(path, replay_text(game, names=names), overwrite=overwrite)


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise AuthorsError(f"the key {brief(key)} is given twice")
    return dict(pairs)


def _number(digits: str) -> int:
    if len(digits) > 100:
        raise AuthorsError(f"the number {digits[:20]}... is too long")
    return int(digits)


def _not_json(text: str, error: json.JSONDecodeError) -> AuthorsError:
    # After the last whole value of a file that is cut short comes at most a part of one more.
    rest = text[error.pos :].strip()
    if not rest or (re.fullmatch(r'(?s)[\w.+-]+|".*', rest) and not rest.endswith("}")):
        return AuthorsError(_CUT_SHORT)
    # Some of the parser's messages end in "at", for the place to follow.
    problem = re.sub(r"( starting)? at$", "", error.msg)
    return AuthorsError(f"line {error.lineno}, column {error.colno}: not valid JSON. {problem}.")


def _fields(text: str) -> dict[str, Any]:
    # First, or some other file would be blamed for a replay's limits or syntax.
    if not re.search(FORMAT, text, re.IGNORECASE):
        start = re.sub(r"\s", "", text[:100])
        cut_short = start and f'{{"format":"{FORMAT}'.startswith(start)
        raise AuthorsError(_CUT_SHORT if cut_short else _NO_REPLAY)
    _refuse_oversized(text)
    try:
        stored = json.loads(text, object_pairs_hook=_unrepeated, parse_int=_number)
    except json.JSONDecodeError as error:
        raise _not_json(text, error) from None
    fields = (
        _unrepeated([(key.strip().lower(), value) for key, value in stored.items()]) if type(stored) is dict else {}
    )
    if str(fields.get("format")).strip().lower() != FORMAT:
        raise AuthorsError(_NO_REPLAY)
    if (version := whole("version", fields.get("version"), 1)) > VERSION:
        raise AuthorsError(
            f"this replay has version {brief(version)}, and this release reads up to {VERSION}; upgrade authors-env"
        )
    fields = _unrepeated([(choice("key", key, _KEYS), value) for key, value in fields.items()])
    for key in ("rules", "decks", "moves"):
        if key not in fields:
            raise AuthorsError(f"the key {key!r} is missing")
        if key != "rules" and not isinstance(fields[key], list):
            raise AuthorsError(f"{key} must be a list, not {brief(fields[key])}")
    return fields


def _read(path: PathLike) -> tuple[Replay, Game]:
    text = read_text(path, "replay", MAX_BYTES)
    with _at(user_path(path)):
        fields = _fields(text)
        with _at("rules"):
            rules = Rules.from_dict(fields["rules"])
        decks = []
        for number, deck in enumerate(fields["decks"], 1):
            with _at(f"decks, hand {number}"):
                decks.append(tuple(rules.deck.cards[card] for card in rules.deck.order(deck)))
        if not decks:
            raise AuthorsError("decks is empty; it holds the cards of each hand, in dealing order")
        names = _seat_names(fields.get("names"), rules)
        deal_key = whole("deal_key", fields.get("deal_key", 0), -(2**63), 2**63 - 1)
        game = Replay(rules, tuple(decks), tuple(fields["moves"]), names, deal_key).game()
    return Replay(rules, tuple(decks), tuple(game.moves), names, deal_key), game


def read_replay(path: PathLike) -> Replay:
    """A replay file's contents, with every move checked and in its usual form."""
    return _read(path)[0]


def load_replay(path: PathLike) -> Game:
    """The game in a replay file, after its last move. Every move is checked.

    Args:
        path: A file from `save_replay` or `authors play`.
    """
    return _read(path)[1]
