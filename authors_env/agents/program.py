"""A program in any language as an agent: a JSON line to it for each decision, and a JSON line back."""

import json
import shlex
import shutil
from typing import Any

from authors_env.agents.context import ContextTracker
from authors_env.agents.process import Conversation, ProgramFault
from authors_env.agents.user import AgentFailure, Sitting, TextAgent
from authors_env.errors import AuthorsError, brief
from authors_env.rules import Rules
from authors_env.support.files import user_path
from authors_env.support.values import choice, real
from authors_env.view import View

PROTOCOL = 1
DEFAULT_TIMEOUT = 30  # seconds for each answer
_LONGEST_TIMEOUT = 1_000_000


def _arguments(command: str) -> list[str]:
    try:
        program, *arguments = shlex.split(command) or [""]
    except ValueError as error:
        raise AuthorsError(f"cannot split the command into words: {error}") from None
    if not program:
        raise AuthorsError("give the command after 'program:', like 'program:python bot.py'")
    if not (found := shutil.which(str(user_path(program)) if program.startswith("~") else program)):
        raise AuthorsError(f"found no program {brief(program)} that may be run; the command is run without a shell")
    return [found, *arguments]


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
    raise ProgramFault(f'answered {shown}, where a line like {{"move": "ask 2 JC"}} was due')


class ProgramAgent(TextAgent):
    """Runs `command`, without a shell, at its first decision, and keeps it for all its games and seats.

    The option `timeout` is the seconds allowed for each answer. The program is ended after any fault of its own,
    by `close`, and when the agent is freed. A copy of the agent starts a program of its own.
    """

    def __init__(self, name: str, rules: Rules, command: str, **options: Any) -> None:
        super().__init__(name, rules)
        try:
            given = {choice("option", key, ("timeout",)): value for key, value in options.items()}
            self.timeout = real("timeout", given.get("timeout", DEFAULT_TIMEOUT), 0.001, _LONGEST_TIMEOUT)
            self.arguments = _arguments(command)
        except AuthorsError as error:
            raise AuthorsError(f"{name}: {error}") from None
        self._tracker = ContextTracker()
        self._conversation: Conversation | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_conversation": None}

    def close(self) -> None:
        """End the program. A later decision would start it again."""
        if self._conversation:
            self._conversation.close()
        self._conversation = None

    def _answer(self, sitting: Sitting, view: View) -> str:
        context = self._tracker.of_view(view)
        request = {
            "protocol": PROTOCOL,
            "game": int(context.game[0]),
            "seat": view.seat,
            "first": bool(context.first[0]),
            "finished": context.finished.tolist(),
            "hand": view.hand,
            "legal_moves": view.legal_moves(),
            "transcript": view.transcript(),
        }
        try:
            if self._conversation is None or not self._conversation.is_open:
                self._conversation = Conversation(self.arguments)
            return _move(self._conversation.ask(json.dumps(request).encode(), self.timeout))
        except ProgramFault as fault:
            raise AgentFailure(f"{self.name} {fault}") from None

    def _decide(self, sitting: Sitting, view: View) -> int:
        try:
            return super()._decide(sitting, view)
        except AgentFailure as failure:
            self.close()
            lines = view.transcript().splitlines()
            game = self._tracker.of_view(view, deciding=False).game[0]
            where = f"in seat {view.seat} of game {game}, after line {len(lines)} of the transcript, {lines[-1]!r}"
            raise type(failure)(f"{failure} ({where})") from None
