"""A program in any language as an agent: a JSON line to it for each decision, and a JSON line back."""

import json
import shlex
import shutil
import sys
from collections.abc import Iterator
from typing import Any

from authors_env.agents.context import Context, ContextTracker
from authors_env.agents.process import ONLY_ANSWERS, Program, ProgramFault
from authors_env.agents.user import AgentFailure, SeatState, TextAgent
from authors_env.errors import AuthorsError, brief
from authors_env.events import Ask, BookLaid, Claim, Deal, Pass, Refill
from authors_env.rules import Rules
from authors_env.support.files import user_path
from authors_env.support.values import real
from authors_env.view import View

PROTOCOL = 1
DEFAULT_TIMEOUT = 30  # seconds for each answer
_LONGEST_TIMEOUT = 1_000_000
_EVENT_KINDS = {Deal: "deal", Ask: "ask", Refill: "refill", BookLaid: "book", Claim: "claim", Pass: "pass"}


def _words(command: str) -> list[str]:
    """Split as this system's shells do. On Windows, backslashes and single quotes are ordinary parts of a path."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if sys.platform == "win32":
        lexer.escape = ""
        lexer.quotes = '"'
    try:
        return list(lexer)
    except ValueError as error:
        raise AuthorsError(f"cannot split the command into words: {error}") from None


def _arguments(command: str) -> list[str]:
    program, *arguments = _words(command) or [""]
    if not program:
        raise AuthorsError("give the command after 'program:', like 'program:python bot.py'")
    found = shutil.which(str(user_path(program)) if program.startswith("~") else program)
    if not found:
        raise AuthorsError(f"found no program {brief(program)} that may be run; the command is run without a shell")
    return [found, *arguments]


def _request(view: View, context: Context) -> dict[str, object]:
    return {
        "protocol": PROTOCOL,
        "game": int(context.game[0]),
        "seat": view.seat,
        "first": bool(context.first[0]),
        "finished": context.finished.tolist(),
        "hand": view.hand,
        "hand_sizes": view.hand_sizes,
        "stock_size": view.stock_size,
        "books": view.books,
        "books_in_play": view.books_in_play,
        "open_claim": vars(claim) if (claim := view.open_claim) else None,
        "events": [{"kind": _EVENT_KINDS[type(event)], **vars(event)} for event in view.history],
        "legal_moves": view.legal_moves(),
        "transcript": view.transcript(),
    }


def _move(answer: bytes) -> str:
    try:
        parsed = json.loads(answer)
    except (ValueError, RecursionError):
        parsed = None
    if isinstance(parsed, dict) and isinstance(parsed.get("move"), str):
        return str(parsed["move"])
    if isinstance(parsed, dict) and "error" in parsed:
        raise ProgramFault(f"reported the error {brief(parsed['error'], 500)}")
    shown = brief(answer.decode(errors="replace"), 200)
    raise ProgramFault(f'answered {shown}, where a line like {{"move": "ask 2 JC"}} was due. {ONLY_ANSWERS}')


class ProgramAgent(TextAgent[None]):
    """A program that is started at the agent's first decision, and then plays all its games and seats.

    It is ended after any fault of its own, by `close`, and when the agent is freed. A copy of the agent starts a
    program of its own.

    Args:
        name: What results and error messages call the agent.
        rules: The rules that it plays by.
        command: The command line. It is run without a shell.
        timeout: The seconds allowed for each answer.
    """

    runs_user_code = True

    def __init__(self, name: str, rules: Rules, command: str, timeout: object = DEFAULT_TIMEOUT) -> None:
        super().__init__(name, rules)
        try:
            self.timeout = real("timeout", timeout, 0.001, _LONGEST_TIMEOUT)
            self.arguments = _arguments(command)
        except AuthorsError as error:
            raise AuthorsError(f"{name}: {error}") from None
        self._tracker = ContextTracker()
        self._program: Program | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_program": None}

    def close(self) -> None:
        """End the program. A later decision would start it again."""
        if self._program:
            self._program.close()
        self._program = None

    def _player(self, seat: int, key: int | None) -> None:
        """The program keeps whatever it wants to remember."""

    def _answers(self, players: list[None], views: list[View]) -> Iterator[str]:
        for view in views:
            request = json.dumps(_request(view, self._tracker.of_view(view))).encode()
            try:
                if self._program is None or not self._program.is_open:
                    self._program = Program(self.arguments, owner=self)
                move = _move(self._program.ask(request, self.timeout))
            except ProgramFault as fault:
                raise AgentFailure(f"{self.name} {fault}") from None
            yield move

    def _actions(self, states: list[SeatState[None]], views: list[View]) -> Iterator[int]:
        actions = super()._actions(states, views)
        for view in views:
            try:
                action = next(actions)
            except AgentFailure as failure:
                self.close()
                raise type(failure)(f"{failure} ({self._position(view)})") from None
            yield action

    def _position(self, view: View) -> str:
        lines = view.transcript().splitlines()
        game = self._tracker.of_view(view, deciding=False).game[0]
        return f"in seat {view.seat} of game {game}, after line {len(lines)} of the transcript, {lines[-1]!r}"
