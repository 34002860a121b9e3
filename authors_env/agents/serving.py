"""The other end of `program:`: one of our agents answers another engine's requests."""

import json
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO

from authors_env.agents.base import Agent
from authors_env.agents.program import PROTOCOL
from authors_env.engine.position import EventLog
from authors_env.errors import AuthorsError, brief
from authors_env.rules import Rules
from authors_env.transcripts.reading import MAX_LENGTH, Reader, lines_of
from authors_env.view import View

MAX_REQUEST = 2 * MAX_LENGTH  # bytes
MAX_GAMES = 4096  # remembered at once
_MAX_RULES = 16


@dataclass
class _Table:
    """One game across its requests. Agents that remember know it by its log, and only new lines are read."""

    log: EventLog | None = None
    readers: dict[object, Reader] = field(default_factory=dict)

    def view(self, seat: object, transcript: object) -> View:
        lines = list(lines_of(transcript))
        # Taken out until the lines are read, so that a reader that has met a bad line is not kept.
        reader = self.readers.pop(seat, None)
        if reader is None or reader.lines != lines[: len(reader.lines)]:
            reader = Reader()
        for line in lines[len(reader.lines) :]:
            reader.add(line)
        view = View.from_reader(reader)
        self.readers[seat] = reader
        # A shorter history is another game under the same id.
        if self.log is None or self.log.rules != view.rules or len(view._log.words) < len(self.log.words):
            self.log = EventLog(view.rules)
        self.log.replace(view._log.words)
        return view._with_log(self.log)


class Server:
    """Answers requests in the form that `program:` agents get them.

    Args:
        agent_for: Makes the agent. It is called once for each set of rules that the transcripts name.
    """

    def __init__(self, agent_for: Callable[[Rules], Agent]) -> None:
        self._agent_for = lru_cache(_MAX_RULES)(agent_for)
        self._tables: OrderedDict[str, _Table] = OrderedDict()

    def _table(self, request: dict[str, object]) -> _Table:
        if isinstance(finished := request.get("finished"), list):
            for game in finished:
                self._tables.pop(repr(game), None)
        if request.get("game") is None:
            return _Table()
        key = repr(request["game"])
        table = self._tables[key] = self._tables.pop(key, _Table())
        if len(self._tables) > MAX_GAMES:
            self._tables.popitem(last=False)
        return table

    def _move(self, line: bytes) -> str:
        try:
            request = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise AuthorsError(f"a request is one line of JSON: {error}") from None
        if not isinstance(request, dict) or "transcript" not in request:
            raise AuthorsError('a request is a JSON object with a "transcript"')
        if request.get("protocol", PROTOCOL) != PROTOCOL:
            raise AuthorsError(f"this release speaks protocol {PROTOCOL}, not {brief(request['protocol'])}")
        seat, offered = request.get("seat"), request.get("legal_moves")
        view = self._table(request).view(repr(seat), request["transcript"])
        if seat not in (None, view.seat):
            raise AuthorsError(f"the request is for seat {brief(seat)}, and its transcript for seat {view.seat}")
        move = view.describe(self._agent_for(view.rules).action(view))
        if isinstance(offered, list) and offered and not any(_is_move(view, text, move) for text in offered):
            raise AuthorsError(
                f"{move!r} is legal by the transcript, but is not among legal_moves: do the rules differ?"
            )
        return move

    def answer(self, line: bytes) -> dict[str, str]:
        """The answer to one `line` of JSON: a move, or an error that says what is wrong with the request."""
        try:
            return {"move": self._move(line)}
        except AuthorsError as error:
            return {"error": str(error)}

    def answers(self, requests: IO[bytes]) -> Iterator[dict[str, str]]:
        """An answer for each line of `requests` that is not blank, until they end."""
        while line := requests.readline(MAX_REQUEST + 1):
            if len(line) > MAX_REQUEST:
                raise AuthorsError(f"a request may have at most {MAX_REQUEST:,} bytes")
            if line.strip():
                yield self.answer(line)


def _is_move(view: View, text: str, move: str) -> bool:
    try:
        return bool(text == move or view.describe(view.to_actions(text)[0]) == move)
    except AuthorsError:
        return False
