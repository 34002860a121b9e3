"""A population as one agent: one of its members is drawn for each side and game."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.agents.context import ContextTracker
from authors_env.agents.specs import read_spec
from authors_env.bots.baselines import OUTSIDE
from authors_env.errors import AuthorsError, brief
from authors_env.game import own_decisions
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.support.values import real
from authors_env.tables.tables import Rows, Tables
from authors_env.view import View

_KEY_RANGE = 2**63  # of `stream_key`
_MOST_NAMED = 4  # a larger mixture is named by its size


@dataclass(frozen=True)
class Mixture:
    """What `mixture` returns: agents, as `make_agent` takes them, and weights that sum to 1."""

    agents: tuple[object, ...]
    weights: tuple[float, ...]

    @property
    def name(self) -> str:
        """What results call it, like "mixture(closer 75%, random 25%)"."""
        if len(self.agents) > _MOST_NAMED:
            return f"mixture of {len(self.agents)}"
        shares = (
            f"{read_spec(each).label} {weight:.0%}" for each, weight in zip(self.agents, self.weights, strict=True)
        )
        return f"mixture({', '.join(shares)})"


def _listed(what: str, given: Iterable[object]) -> list[object]:
    if isinstance(given, str | bytes | dict | set) or not isinstance(given, Iterable):
        raise AuthorsError(f"a mixture's {what} must be a list, not {brief(given)}")
    return list(given)


def mixture(agents: Iterable[object], weights: Iterable[float] | None = None) -> Mixture:
    """One of several agents, drawn anew for each side and game. Give it wherever an agent is named.

    `make_agent(mixture(...), rules)` gives it `act`, `action` and, if every member has them, `probabilities`.

    Args:
        agents: The members, each as `make_agent` takes it. A module or a model plays as it is when the mixture is
            made into an agent, whatever it learns afterwards.
        weights: How often each is drawn, in proportion. By default, all are equally likely.
    """
    members = _listed("agents", agents)
    if not members:
        raise AuthorsError("a mixture needs at least one agent")
    given = [1] * len(members) if weights is None else _listed("weights", weights)
    shares = [real("a mixture's weight", weight) for weight in given]
    if len(shares) != len(members):
        raise AuthorsError(f"a mixture of {len(members)} agents needs {len(members)} weights, not {len(shares)}")
    total = real("the sum of a mixture's weights", sum(shares))
    if total == 0:
        raise AuthorsError("a mixture needs a weight above 0")
    return Mixture(tuple(members), tuple(share / total for share in shares))


class MixtureAgent(Agent):
    """A `Mixture` that plays.

    Once it has moved in a game, its probabilities there are those of the member that it drew. In any other position
    it weighs each member by how likely that one was to make the seat's earlier moves, and draws by those weights.
    So `probabilities` over a game's whole tree, as a solver asks for them, is one policy that plays as the mixture.

    Args:
        name: What results and error messages call the agent.
        rules: The rules that it plays by.
        seed: Fixes the draws.
        members: The agents to draw from.
        weights: The chance of each. They sum to 1.
    """

    remembers = True

    def __init__(self, name: str, rules: Rules, seed: int, members: Sequence[Agent], weights: Sequence[float]) -> None:
        super().__init__(name, rules)
        self.members = tuple(members)
        self.weights = np.array(weights)
        self.has_probabilities = all(member.has_probabilities for member in members)
        self.runs_user_code = any(member.runs_user_code for member in members)
        self.needs_log = any(member.needs_log for member in members)
        self.wants_batches = all(member.wants_batches or member.driver != OUTSIDE for member in members)
        self.concurrency = max(member.concurrency or 0 for member in members) or None
        self._seed = seed
        self._generator = np.random.default_rng(stream_key(seed, "mixture"))
        self._tracker = ContextTracker()
        self._drawn: dict[int, dict[int, Agent]] = {}  # by game and side, for games that come one view at a time

    def act(self, view: View) -> str:
        self._check_on_turn(view)
        return self._member(view).act(view)

    def choose(self, tables: Tables, rows: Rows) -> Rows:
        actions = np.empty(len(rows), np.int64)
        for member, places in self._members_on_turn(tables, rows):
            actions[places] = member.choose(tables, rows[places])
        return actions

    def batch_probabilities(self, tables: Tables, rows: Rows) -> NDArray[np.float64]:
        if not self.has_probabilities:
            raise self._no_probabilities()
        probabilities = np.empty((len(rows), self.rules.num_actions))
        for member, places in self._members_on_turn(tables, rows):
            probabilities[places] = member.batch_probabilities(tables, rows[places])
        return probabilities

    def close(self) -> None:
        for member in self.members:
            member.close()

    def _action(self, view: View) -> int:
        return self._member(view).action(view)

    def _probabilities(self, view: View) -> NDArray[np.float64]:
        if not self.has_probabilities:
            raise self._no_probabilities()
        if member := self._drawn_in(view).get(self.rules.side(view.seat)):
            return member.probabilities(view)
        weights, policies = self._posterior(view)
        return np.asarray(weights @ policies)

    def _members_on_turn(self, tables: Tables, rows: Rows) -> Iterator[tuple[Agent, Rows]]:
        """Each member that is to move, with its places in `rows`. A game's key fixes its draws, so none is stored."""
        games_and_sides = zip(
            tables.agent_keys[rows].tolist(), (tables.turn[rows] % self.rules.sides).tolist(), strict=True
        )
        uniform = [stream_key(self._seed, key, side) / _KEY_RANGE for key, side in games_and_sides]
        drawn = np.searchsorted(self.weights.cumsum()[:-1], uniform, side="right")
        for index in np.unique(drawn).tolist():
            yield self.members[index], np.flatnonzero(drawn == index)

    def _drawn_in(self, view: View) -> dict[int, Agent]:
        context = self._tracker.of_view(view)
        for game in context.finished.tolist():
            self._drawn.pop(game, None)
        return self._drawn.setdefault(int(context.game[0]), {})

    def _member(self, view: View) -> Agent:
        drawn, side = self._drawn_in(view), self.rules.side(view.seat)
        if side not in drawn:
            weights = self._posterior(view)[0] if self.has_probabilities else self.weights
            drawn[side] = self.members[self._generator.choice(len(weights), p=weights)]
        return drawn[side]

    def _posterior(self, view: View) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The chance of each member, given the seat's moves so far; and their probabilities now, [member, action]."""
        weights = self.weights
        policies = np.zeros((len(self.members), self.rules.num_actions))
        for decision, action in own_decisions(view):
            for index in np.flatnonzero(weights):
                policies[index] = self.members[index].probabilities(decision)
            # A move that no member would have made tells nothing about them.
            if action is not None and (joint := weights * policies[:, action]).any():
                weights = joint / joint.sum()
        return weights, policies
