"""The user's own code as an agent: an object that acts on a view, or a function of batches."""

import ast
import copy
import inspect
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from authors_env.agents.base import Agent
from authors_env.agents.context import Context, ContextTracker
from authors_env.agents.views import views_on_turn
from authors_env.engine.position import EventLog
from authors_env.errors import AuthorsError, IllegalMove, MalformedMove, brief
from authors_env.moves import Move, checked_action, move_text, parse_move
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules
from authors_env.support.importing import described, origin
from authors_env.support.seeds import stream_key
from authors_env.tables.tables import Rows, Tables
from authors_env.view import View


class AgentFailure(AuthorsError):
    """An agent raised an exception or gave no legal move. `row` is its table in a batch, where that is known."""

    row: int | None = None


class IllegalAgentMove(AgentFailure, IllegalMove):
    """The failure of an agent that answered, but with no legal move."""


def illegal(name: str, why: object, row: int | None = None) -> IllegalAgentMove:
    failure = IllegalAgentMove(f"{name} made an illegal move: {why}")
    failure.row = row
    return failure


def _called(name: str, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    try:
        return function(*arguments, **keywords)
    except (Exception, SystemExit) as error:
        raise AgentFailure(f"{name} raised {described(error)}") from error


def _literal(value: Any) -> Any:
    """Options typed after a name are text; numbers and truth values among them become what they spell."""
    if not isinstance(value, str):
        return value
    try:
        return ast.literal_eval(value.capitalize() if value.lower() in ("true", "false", "none") else value)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value


def _keywords(name: str, kind: type, options: dict[str, Any], rules: Rules, seed: int) -> dict[str, Any]:
    """The options, with `rules` and `seed` for a constructor that names them."""
    keywords = {key: _literal(value) for key, value in options.items()}
    try:
        signature = inspect.signature(kind)
    except ValueError:
        return keywords
    offered = {key: value for key, value in (("rules", rules), ("seed", seed)) if key in signature.parameters}
    try:
        signature.bind(**offered | keywords)
    except TypeError as error:
        raise AuthorsError(f"{name}: cannot build {kind.__name__}: {error}") from None
    return offered | keywords


def built(name: str, kind: type, options: dict[str, Any], rules: Rules, seed: int) -> Any:
    return _called(name, kind, **_keywords(name, kind, options, rules, seed))


def checked_actions(agent: Agent, answer: Any, rows: Rows) -> Rows:
    """A batch's answer as actions within the action space."""
    try:
        given = np.asarray(answer)
    except (TypeError, ValueError, RuntimeError):
        given = np.empty(0)
    if given.shape != rows.shape:
        why = f"it must return an array of shape {rows.shape}, one action for each observation, not {brief(answer)}"
        raise illegal(agent.name, why)
    if given.dtype.kind not in "iu" or ((given < 0) | (given >= agent.rules.num_actions)).any():
        for row, action in zip(rows.tolist(), given.tolist(), strict=True):
            try:
                checked_action(agent.rules, action)
            except MalformedMove as error:
                raise illegal(agent.name, error, row) from None
    return given.astype(np.int64)


def _after_import(target: Any, state: dict[str, Any]) -> dict[str, Any]:
    """A state to pickle. The import comes first, so that instances of the file's classes can be unpickled after it."""
    return {"_import": origin(target), **{key: value for key, value in state.items() if key != "_import"}}


def _context_parameter(function: Callable[..., Any]) -> inspect.Parameter | None:
    """The parameter named `context`, after those for the observations and masks. A torch module's is in `forward`."""
    for called in (function, getattr(function, "forward", None)):
        try:
            signature = inspect.signature(called)  # type: ignore[arg-type]
            if "context" in signature.parameters.keys() - signature.bind_partial(None, None).arguments:
                return signature.parameters["context"]
        except (TypeError, ValueError):
            continue
    return None


class BatchAgent(Agent):
    """A function from `(observations, masks)` to actions. The arrays are its own to keep or change.

    If it has a parameter `context`, that gets a `Context`.
    """

    def __init__(self, name: str, rules: Rules, function: Callable[..., Any], encoding: Encoding) -> None:
        super().__init__(name, rules)
        self.target, self.encoding = function, encoding
        parameter = _context_parameter(function)
        self._tracker = None if parameter is None else ContextTracker()
        self.remembers = parameter is not None
        self._context_by_position = parameter is not None and parameter.kind is parameter.POSITIONAL_ONLY

    def __getstate__(self) -> dict[str, Any]:
        return _after_import(self.target, vars(self))

    def predict(self, observations: Any, masks: Any, context: Context | None = None) -> Any:
        if context is None:
            return _called(self.name, self.target, observations, masks)
        if self._context_by_position:
            return _called(self.name, self.target, observations, masks, context)
        return _called(self.name, self.target, observations, masks, context=context)

    def _action(self, view: View) -> int:
        context = [self._tracker.of_view(view)] if self._tracker else []
        answer = self.predict(view.observation(**vars(self.encoding))[None], view.action_mask()[None], *context)
        action = int(checked_actions(self, answer, np.zeros(1, np.int64))[0])
        try:
            view.to_actions(view.describe(action))
        except IllegalMove as error:
            raise illegal(self.name, error) from None
        return action

    def choose(self, tables: Tables, rows: Rows) -> Rows:
        if not len(rows):
            return rows
        context = [self._tracker.of_rows(tables, rows)] if self._tracker else []
        return checked_actions(self, self.predict(*tables.observe(self.encoding, rows), *context), rows)


@dataclass
class Sitting:
    """One seat in one game: who plays it, and the whole claim that it is in the middle of, as a holder by card."""

    # A player that keeps its views must not keep the game's own log alive, or it would never be freed.
    lent_log: EventLog
    player: Any = None
    claimed: dict[str, int] = field(default_factory=dict)


class TextAgent(Agent):
    """An agent that answers one view at a time with a move as text, and may give a claim whole."""

    remembers = True

    def __init__(self, name: str, rules: Rules) -> None:
        super().__init__(name, rules)
        # All views of a game share its log, so the log stands for the game, and players go when their game does.
        self._games: WeakKeyDictionary[EventLog, dict[int, Sitting]] = WeakKeyDictionary()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_games": list(self._games.items())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _games=WeakKeyDictionary(state["_games"]))

    def _player(self, seat: int, key: int | None) -> Any:
        """What is to be kept for one seat in one game. `key` is the game's stream of luck, where it has one."""
        return None

    @abstractmethod
    def _answer(self, sitting: Sitting, view: View) -> Any:
        """The move, unchecked."""

    def _sitting(self, view: View, key: int | None) -> Sitting:
        if (seats := self._games.get(view._log)) is None:
            seats = self._games[view._log] = {}
        if view.seat not in seats:
            log = next(iter(seats.values())).lent_log if seats else copy.copy(view._log)
            seats[view.seat] = Sitting(log, self._player(view.seat, key))
        return seats[view.seat]

    def _action(self, view: View) -> int:
        sitting = self._sitting(view, None)
        return self._decide(sitting, view._with_log(sitting.lent_log))

    def _decide(self, sitting: Sitting, view: View) -> int:
        if sitting.claimed and (claim := view.open_claim) and claim.card in sitting.claimed:
            answer = f"name {sitting.claimed[claim.card]}"
        else:
            answer = self._answer(sitting, view)
        try:
            action = view.to_actions(answer)[0]
        except IllegalMove as error:
            raise illegal(self.name, f"{brief(answer)}: {error}" if type(error) is MalformedMove else error) from None
        if action >= self.rules.num_asks and (move := parse_move(self.rules, answer)).verb == "claim":
            sitting.claimed = dict(zip(self.rules.deck.book_cards(move.item), move.seats, strict=False))
        return action

    def act(self, view: View) -> str:
        """A move, as text. A claim comes whole if the player gave it whole."""
        action = self.action(view)
        move = parse_move(self.rules, view.describe(action))
        holders = tuple(self._sitting(view, None).claimed.values()) if move.verb == "claim" else move.seats
        return move_text(self.rules, Move(move.verb, holders, move.item))

    def choose(self, tables: Tables, rows: Rows) -> Rows:
        actions, keys = [], tables.seatings["agent_key"][rows].tolist()
        for row, key, view in zip(rows.tolist(), keys, views_on_turn(tables, rows), strict=True):
            try:
                sitting = self._sitting(view, key)
                view._log = sitting.lent_log
                actions.append(self._decide(sitting, view))
            except AgentFailure as failure:
                failure.row = row
                raise
        return np.array(actions, np.int64)


class ViewAgent(TextAgent):
    """A class with `act(view) -> move`, built anew for each seat and game; or one such object for all of them."""

    def __init__(self, name: str, rules: Rules, seed: int, target: Any, options: dict[str, Any]) -> None:
        super().__init__(name, rules)
        self.target = target
        self._keywords = _keywords(name, target, options, rules, seed) if isinstance(target, type) else {}
        self._takes_seed = "seed" in self._keywords.keys() - options.keys()
        self._options, self._seed, self._sittings_made = options, seed, 0

    def __getstate__(self) -> dict[str, Any]:
        return _after_import(self.target, super().__getstate__())

    def _player(self, seat: int, key: int | None) -> Any:
        if not isinstance(self.target, type):
            return self.target
        self._sittings_made += 1
        # Read anew, so that no two players share a list or a table that was typed as an option.
        keywords = self._keywords | {option: _literal(value) for option, value in self._options.items()}
        if self._takes_seed:
            keywords["seed"] = (
                stream_key(self._seed, "player", self._sittings_made if key is None else key, seat) % 2**32
            )
        return _called(self.name, self.target, **keywords)

    def _answer(self, sitting: Sitting, view: View) -> Any:
        return _called(self.name, sitting.player.act, view)
