"""`llm:MODEL`: a language model behind an OpenAI-compatible server, as an agent."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from authors_env.agents.llm_client import ChatClient, Reply, ServerFailure
from authors_env.agents.scripted import Baseline
from authors_env.agents.usage import Usage
from authors_env.agents.user import AgentFailure, TextAgent
from authors_env.errors import AuthorsError
from authors_env.game import Game
from authors_env.language.decision import DEFAULT_RETRIES, MAX_RETRIES, Decision
from authors_env.language.prompt import PROMPT_VERSION
from authors_env.language.rulebook import counted
from authors_env.rules import Rules
from authors_env.support.files import user_path
from authors_env.support.labels import printable
from authors_env.support.seeds import stream_key
from authors_env.support.values import choice, flag, real, whole
from authors_env.view import View

__all__ = ["LanguageModel", "ServerFailure", "Usage"]

# Each option's default, and the check of a value, which takes the option's name first.
_OPTIONS: dict[str, tuple[object, Callable[[str, Any], object]]] = {
    "temperature": (None, partial(real, low=0, high=2)),
    "max_tokens": (None, partial(whole, low=1)),
    "retries": (DEFAULT_RETRIES, partial(whole, low=0, high=MAX_RETRIES)),
    "legal_moves": (False, flag),
    "deductions": (False, flag),
    "url": (None, lambda _, url: str(url)),
    "concurrency": (8, partial(whole, low=1, high=512)),
    "timeout": (600, partial(real, low=0.001, high=86_400)),
    "server_retries": (4, partial(whole, low=0, high=MAX_RETRIES)),
    "log": (None, lambda _, path: user_path(path)),
    "name": (None, lambda _, name: str(name)),
}
_AFFECT_PLAY = ("temperature", "max_tokens", "retries", "legal_moves", "deductions")
_FORECAST_GAMES = 8
LOG_VERSION = 1
_LOG_START = b'{"messages":'


def _checked(options: Mapping[str, object]) -> dict[str, Any]:
    """The options that were given a value, by their usual names."""
    given = {}
    for typed, value in options.items():
        if "key" in typed.lower():
            raise AuthorsError("the key is no option; put it in the environment variable OPENAI_API_KEY")
        option = choice("option", typed, _OPTIONS)
        if option in given:
            raise AuthorsError(f"the option {option} is given twice")
        if value is not None:
            given[option] = _OPTIONS[option][1](option, value)
    return given


def _append_to_log(path: Path, line: str) -> None:
    """Add to a log, but never to any other file. One write for each line keeps several writers' lines apart."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(0)
            if file.read(len(_LOG_START)) not in (b"", _LOG_START):
                raise AgentFailure(f"{path} exists and is no log of replies; choose another name")
            file.write(line.encode())
    except OSError as error:
        raise AgentFailure(f"cannot write the log {path}: {error.strerror or error}") from None


@dataclass
class _Player:
    """One seat in one game. `seed` fixes its replaced moves, and is its id in the log."""

    seed: int
    usage: Usage = field(default_factory=Usage)
    replaced_at: list[int] = field(default_factory=list)


class LanguageModel(TextAgent[_Player]):
    """Sends each decision's prompt to a server as one message, and plays the move in the reply.

    Args:
        model: The model's name at the server.
        rules: The rules that it plays by.
        seed: Fixes the random moves that replace bad replies.
        options: Those that may follow `llm:MODEL`, as the manual's page on language models lists them.

    Attributes:
        settings: The model, the version of the prompt and the options that affect play. They hold no key or address.
        total_usage: The `Usage` of all its games so far.
    """

    # A request is made from the view alone, so no earlier decision has to be shown to it.
    remembers = False

    def __init__(self, model: str, rules: Rules, seed: int, options: Mapping[str, object]) -> None:
        super().__init__(printable(f"llm:{model}"), rules)
        try:
            if not model:
                raise AuthorsError("give the model's name after 'llm:'")
            given = _checked(options)
            values = {option: given.get(option, default) for option, (default, _) in _OPTIONS.items()}
            self._client = ChatClient(
                model,
                values["url"],
                temperature=values["temperature"],
                max_tokens=values["max_tokens"],
                concurrency=values["concurrency"],
                timeout=values["timeout"],
                retries=values["server_retries"],
            )
            self._log = values["log"] and values["log"].absolute()
            if self._log:
                _append_to_log(self._log, "")
        except AuthorsError as error:
            raise type(error)(f"{self.name}: {error}") from None
        changes = "".join(f",{option}={json.dumps(given[option])}" for option in _AFFECT_PLAY if option in given)
        self.name = printable(values["name"] or self.name + changes)
        self.settings = {"model": model, "prompt_version": PROMPT_VERSION}
        self.settings |= {option: values[option] for option in _AFFECT_PLAY}
        self.concurrency = values["concurrency"]
        self.total_usage = Usage()
        self._retries = values["retries"]
        self._prompt_options = {option: values[option] for option in ("legal_moves", "deductions")}
        self._seed = seed
        self._players_made = 0

    def usage(self, game: Game) -> Usage:
        """The `Usage` of all the seats that this agent has played in `game`."""
        return sum((player.usage for player in self.players_in(game)), Usage())

    def replaced_at(self, game: Game) -> set[int]:
        """For each of this agent's moves in `game` that was replaced, the length of the history before it."""
        return {length for player in self.players_in(game) for length in player.replaced_at}

    def forecast(self, games: int, seats: int) -> str:
        """A sentence on the requests needed to play in this many `games`, which have this many `seats` for it in all.

        It counts the moves that a casual scripted player makes in a few games.
        """
        casual, moves = Baseline("forgetful", self.rules, 0), 0
        for seed in range(_FORECAST_GAMES):
            game = Game(self.rules, seed)
            while not game.over:
                game.play(casual.act(game.view(game.turn)))
            moves += len(game.moves)
        expected = seats * moves / (_FORECAST_GAMES * self.rules.players)
        requests = math.ceil(float(f"{expected:.2g}"))
        more = " Each refused reply adds one." if self._retries else ""
        return f"{self.name} will play {counted(games, 'game')}, in roughly {counted(requests, 'request')}.{more}"

    def close(self) -> None:
        """Close the connections to the server."""
        self._client.close()

    def _player(self, seat: int, key: int | None) -> _Player:
        self._players_made += 1
        return _Player(stream_key(self._seed, "llm", self._players_made if key is None else key, seat))

    def _answers(self, players: list[_Player], views: list[View]) -> list[str]:
        decisions = [Decision(view, self._retries, player.seed) for player, view in zip(players, views, strict=True)]
        while waiting := [pair for pair in zip(players, decisions, strict=True) if pair[1].move is None]:
            prompts = [decision.prompt(**self._prompt_options) for _, decision in waiting]
            for (player, decision), prompt, reply in zip(waiting, prompts, self._client.replies(prompts), strict=True):
                if reply.cut_off:
                    # A move in an unfinished reply may be one that the model was about to reject.
                    decision.refuse("The reply was cut off before its end; answer more briefly.")
                else:
                    decision.take(reply.text)
                self._record(player, decision, prompt, reply)
        return [str(decision.move) for decision in decisions]

    def _record(self, player: _Player, decision: Decision, prompt: str, reply: Reply) -> None:
        usage = Usage(
            moves=int(decision.move is not None),
            replaced=int(decision.replaced),
            requests=1,
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
        )
        player.usage += usage
        self.total_usage += usage
        if decision.replaced:
            player.replaced_at.append(len(decision.view.history))
        if self._log:
            entry = {
                "messages": [{"role": "user", "content": prompt}, {"role": "assistant", "content": reply.text}],
                "move": decision.move,
                "error": decision.error,
                "replaced": decision.replaced,
                "episode": f"{player.seed:016x}",
                "seat": decision.view.seat,
                "model": self.settings["model"],
                "prompt_version": PROMPT_VERSION,
                "version": LOG_VERSION,
            }
            _append_to_log(self._log, json.dumps(entry) + "\n")
