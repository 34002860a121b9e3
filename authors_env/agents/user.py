"""The user's own code as an agent: an object that acts on a view, or a function of batches."""

import ast
import copy
import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from authors_env.agents.base import Agent
from authors_env.agents.context import Context, ContextTracker
from authors_env.agents.views import views_on_turn
from authors_env.engine.position import EventLog
from authors_env.errors import AuthorsError, IllegalMove, MalformedMove, brief
from authors_env.game import Game
from authors_env.moves import Move, checked_action, move_text, parse_move
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules
from authors_env.support.importing import described, origin
from authors_env.support.seeds import stream_key
from authors_env.tables.tables import Rows, Tables
from authors_env.view import View

Player = TypeVar("Player")
Result = TypeVar("Result")


class AgentFailure(AuthorsError):
    """An agent raised an exception or gave no legal move. `row` is its table in a batch, where that is known."""

    row: int | None = None


class IllegalAgentMove(AgentFailure, IllegalMove):
    """The failure of an agent that answered, but with no legal move."""


def illegal(name: str, why: object, row: int | None = None) -> IllegalAgentMove:
    """The error that says `why` the move of the agent called `name`, at the table `row` if known, was illegal."""
    failure = IllegalAgentMove(f"{name} made an illegal move: {why}")
    failure.row = row
    return failure


def _called(name: str, function: Callable[..., Result], /, *arguments: object, **keywords: object) -> Result:
    try:
        return function(*arguments, **keywords)
    except (Exception, SystemExit) as error:
        raise AgentFailure(f"{name} raised {described(error)}") from error


def _literal(value: object) -> object:
    """Options typed after a name are text; numbers and truth values among them become what they spell."""
    if not isinstance(value, str):
        return value
    try:
        return ast.literal_eval(value.capitalize() if value.lower() in ("true", "false", "none") else value)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value


def _keywords(name: str, kind: type, options: dict[str, object], rules: Rules, seed: int) -> dict[str, object]:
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


def built(name: str, kind: type, options: dict[str, object], rules: Rules, seed: int) -> object:
    """An instance of a user's class, `kind`, made with its `options`, and with `rules` and `seed` if it takes them."""
    return _called(name, kind, **_keywords(name, kind, options, rules, seed))


def checked_actions(agent: Agent, answer: ArrayLike, rows: Rows) -> Rows:
    """The `answer` that `agent` gave for `rows`, checked to be one action within the action space for each."""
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


def _after_import(target: object, state: dict[str, Any]) -> dict[str, Any]:
    """A state to pickle. The import comes first, so that instances of the file's classes can be unpickled after it."""
    return {"_import": origin(target), **{key: value for key, value in state.items() if key != "_import"}}


def _context_parameter(function: Callable[..., ArrayLike]) -> inspect.Parameter | None:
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
    """A user's function from `(observations, masks)` to actions. The arrays are its own to keep or change.

    Args:
        name: What results and error messages call the agent.
        rules: The rules that it plays by.
        function: If it has a parameter `context`, that gets a `Context`.
        encoding: The observation that the function reads.
    """

    runs_user_code = True
    needs_log = False

    def __init__(self, name: str, rules: Rules, function: Callable[..., ArrayLike], encoding: Encoding) -> None:
        super().__init__(name, rules)
        self.target = function
        self.encoding = encoding
        parameter = _context_parameter(function)
        self._tracker = None if parameter is None else ContextTracker()
        self.remembers = parameter is not None
        self._context_by_position = parameter is not None and parameter.kind is parameter.POSITIONAL_ONLY

    def __getstate__(self) -> dict[str, Any]:
        return _after_import(self.target, vars(self))

    def predict(
        self, observations: NDArray[np.float32], masks: NDArray[np.int8], context: Context | None = None
    ) -> ArrayLike:
        """The function's answer, unchecked, for a batch of `observations` and `masks` and their `context`."""
        if context is None:
            return _called(self.name, self.target, observations, masks)
        if self._context_by_position:
            return _called(self.name, self.target, observations, masks, context)
        return _called(self.name, self.target, observations, masks, context=context)

    def _action(self, view: View) -> int:
        context = self._tracker.of_view(view) if self._tracker else None
        answer = self.predict(view.observation(**vars(self.encoding))[None], view.action_mask()[None], context)
        action = int(checked_actions(self, answer, np.zeros(1, np.int64))[0])
        try:
            view.to_actions(view.describe(action))
        except IllegalMove as error:
            raise illegal(self.name, error) from None
        return action

    def choose(self, tables: Tables, rows: Rows) -> Rows:
        if not len(rows):
            return rows
        context = self._tracker.of_rows(tables, rows) if self._tracker else None
        observations, masks = tables.observe(self.encoding, rows)
        return checked_actions(self, self.predict(observations, masks, context), rows)


@dataclass
class SeatState(Generic[Player]):
    """What a `TextAgent` keeps for one seat in one game."""

    player: Player
    # The player's views get this copy of the game's log: if it kept the log itself, the game would never be freed.
    log: EventLog
    # The holder of each card in the whole claim that the player last gave, which is then played in steps.
    claimed: dict[str, int] = field(default_factory=dict)

    def next_claim_step(self, view: View) -> str | None:
        """The move that goes on with that claim, if it is the one that is open in `view`."""
        if self.claimed and (claim := view.open_claim) and claim.card in self.claimed:
            return f"name {self.claimed[claim.card]}"
        return None


def _for_each_row(rows: Rows, results: Iterable[Result]) -> list[Result]:
    """`results`, one for each of `rows`, as a list. A failure is marked with the row whose result was due."""
    collected: list[Result] = []
    try:
        for result in results:
            collected.append(result)
    except AgentFailure as failure:
        if failure.row is None:
            failure.row = int(rows[len(collected)])
        raise
    return collected


class TextAgent(Agent, Generic[Player]):
    """An agent that answers a view with a move as text, and may give a claim whole.

    A subclass makes a *player* for each seat and game, in `_player`, and gets the players' moves, in `_answers`.
    """

    remembers = True

    def __init__(self, name: str, rules: Rules) -> None:
        super().__init__(name, rules)
        # All views of a game share its log, so the log stands for the game, and players go when their game does.
        self._games: WeakKeyDictionary[EventLog, dict[int, SeatState[Player]]] = WeakKeyDictionary()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_games": list(self._games.items())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _games=WeakKeyDictionary(state["_games"]))

    @abstractmethod
    def _player(self, seat: int, key: int | None) -> Player:
        """What is to be kept for one seat in one game. `key` is the game's random stream, if it is in a batch."""

    @abstractmethod
    def _answers(self, players: list[Player], views: list[View]) -> Iterable[str]:
        """Each player's move in its view, unchecked. No two views are of the same game, and there may be none."""

    def players_in(self, game: Game) -> list[Player]:
        """The players that this agent has made for its seats in `game`."""
        return [state.player for state in self._games.get(game._log, {}).values()]

    def act(self, view: View) -> str:
        """The agent's move, as text, for the `view` of the seat on turn. A claim is whole if it was given whole."""
        action = self.action(view)
        move = parse_move(self.rules, view.describe(action))
        holders = tuple(self._state(view, None).claimed.values()) if move.verb == "claim" else move.seats
        return move_text(self.rules, Move(move.verb, holders, move.item))

    def choose(self, tables: Tables, rows: Rows) -> Rows:
        views = list(views_on_turn(tables, rows))
        states = _for_each_row(rows, map(self._state, views, tables.agent_keys[rows].tolist()))
        for state, view in zip(states, views, strict=True):
            view._log = state.log
        return np.array(_for_each_row(rows, self._actions(states, views)), np.int64)

    def _action(self, view: View) -> int:
        state = self._state(view, None)
        [action] = self._actions([state], [view._with_log(state.log)])
        return action

    def _state(self, view: View, key: int | None) -> SeatState[Player]:
        seats = self._games.setdefault(view._log, {})
        if view.seat not in seats:
            log = next(iter(seats.values())).log if seats else copy.copy(view._log)
            seats[view.seat] = SeatState(self._player(view.seat, key), log)
        return seats[view.seat]

    def _actions(self, states: list[SeatState[Player]], views: list[View]) -> Iterator[int]:
        """A legal action for each view. A player is not asked while its whole claim is being played."""
        claim_steps = [state.next_claim_step(view) for state, view in zip(states, views, strict=True)]
        asked = [index for index, step in enumerate(claim_steps) if step is None]
        answers = iter(self._answers([states[index].player for index in asked], [views[index] for index in asked]))
        for state, view, claim_step in zip(states, views, claim_steps, strict=True):
            yield self._first_action(state, view, claim_step or next(answers))

    def _first_action(self, state: SeatState[Player], view: View, answer: str) -> int:
        try:
            action = view.to_actions(answer)[0]
        except MalformedMove as error:
            raise illegal(self.name, f"{brief(answer)}: {error}") from None
        except IllegalMove as error:
            raise illegal(self.name, error) from None
        if action >= self.rules.num_asks and (move := parse_move(self.rules, answer)).verb == "claim":
            state.claimed = dict(zip(self.rules.deck.book_cards(move.item), move.seats, strict=False))
        return action


class Actor(Protocol):
    """A user's own player."""

    def act(self, view: View) -> str: ...


class ViewAgent(TextAgent[Actor]):
    """A user's class with `act(view) -> move`, built anew for each seat and game; or one such object for them all.

    Args:
        name: What results and error messages call the agent.
        rules: The rules that it plays by.
        seed: Each player whose constructor has a parameter `seed` gets one that follows from this.
        target: The class or the object.
        options: The keywords of the class's constructor.
    """

    runs_user_code = True

    def __init__(
        self, name: str, rules: Rules, seed: int, target: type[Actor] | Actor, options: dict[str, object]
    ) -> None:
        super().__init__(name, rules)
        self.target = target
        self._keywords = _keywords(name, target, options, rules, seed) if isinstance(target, type) else {}
        self._takes_seed = "seed" in self._keywords and "seed" not in options
        self._options = options
        self._seed = seed
        self._players_made = 0

    def __getstate__(self) -> dict[str, Any]:
        return _after_import(self.target, super().__getstate__())

    def _player(self, seat: int, key: int | None) -> Actor:
        if not isinstance(self.target, type):
            return self.target
        self._players_made += 1
        # Read anew, so that no two players share a list or a table that was typed as an option.
        keywords = self._keywords | {option: _literal(value) for option, value in self._options.items()}
        if self._takes_seed:
            game = self._players_made if key is None else key
            keywords["seed"] = stream_key(self._seed, "player", game, seat) % 2**32
        return _called(self.name, self.target, **keywords)

    def _answers(self, players: list[Actor], views: list[View]) -> Iterator[str]:
        for player, view in zip(players, views, strict=True):
            yield _called(self.name, player.act, view)
