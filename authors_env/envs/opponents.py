"""Who sits where in the one-seat forms, and the moves of the opponents that compiled code cannot make."""

from typing import Any

import numpy as np

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent
from authors_env.agents.user import checked_actions, illegal
from authors_env.bots.baselines import OUTSIDE
from authors_env.errors import AuthorsError
from authors_env.support.seeds import checked_seed, stream_key
from authors_env.tables.tables import Rows, Tables

LEARNER = -1


class Opponents:
    """A pool of agents, from which each seat of each new game is filled."""

    def __init__(self, tables: Tables, opponents: Any, *, trust_pickle: bool) -> None:
        self._tables, self._trust_pickle = tables, trust_pickle
        self._seed, self._pools = checked_seed(None), 0
        # The pool comes first; after it, agents of earlier pools that still have games to finish.
        self._agents: list[Agent] = []
        self._seated = np.full((tables.count, tables.rules.players), LEARNER, np.int64)
        self.replace(opponents)

    def _made(self, index: int, opponent: Any) -> Agent:
        seed = stream_key(self._seed, "opponent", self._pools, index)
        return make_agent(opponent, self._tables.rules, seed, trust_pickle=self._trust_pickle)

    def replace(self, opponents: Any) -> None:
        """Draw from these from now on. Games in progress keep their players."""
        given = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
        if not given:
            raise AuthorsError("opponents must name at least one agent")
        pool = [self._made(index, opponent) for index, opponent in enumerate(given)]
        taken = self._seated != LEARNER
        playing, places = np.unique(self._seated[taken], return_inverse=True)
        self._seated[taken] = len(pool) + places
        self._agents = pool + [self._agents[index] for index in playing]
        self._given, self._pools = given, self._pools + 1
        self._drivers = np.array([agent.driver for agent in pool] + [OUTSIDE], np.int8)  # LEARNER indexes the last
        self._any_outside = any(agent.driver == OUTSIDE for agent in self._agents)
        if self._any_outside:
            self._tables.start_recording()

    def reseed(self, seed: int) -> None:
        """Make the pool anew, so that agents with a generator of their own play the same after the same seed."""
        self._seed, self._pools = seed, 0
        for index, opponent in enumerate(self._given):
            if self._agents[index].driver == OUTSIDE:
                self._agents[index] = self._made(index, opponent)
        self._pools = 1

    def seat(self, rows: Rows, learners: Rows, noise: Rows) -> Any:
        """Fill these rows' other seats by `noise`, which is [row, seat]. Returns the drivers for `Tables.start`."""
        seated = noise % len(self._given)
        seated[np.arange(len(rows)), learners] = LEARNER
        self._seated[rows] = seated
        return self._drivers[seated]

    def names(self, row: int) -> list[str | None]:
        return [None if index == LEARNER else self._agents[index].name for index in self._seated[row].tolist()]

    def advance(self, actions: Rows | None = None) -> None:
        """Play the learners' actions, then the opponents', until each game is over or its learner is on turn."""
        tables = self._tables
        tables.advance(actions)
        while self._any_outside:
            movers = np.where(tables.over, LEARNER, self._seated[tables.all_rows, tables.turn])
            if (movers == LEARNER).all():
                return
            actions = tables.waiting()
            for index in np.unique(movers[movers != LEARNER]).tolist():
                agent, rows = self._agents[index], np.flatnonzero(movers == index)
                actions[rows] = checked_actions(agent, agent.choose(tables, rows), rows)
            refused = tables.find_illegal(actions)
            if refused.any():
                row = int(refused.argmax())
                raise illegal(f"opponent {self._agents[movers[row]].name}", tables.refusal(row, int(actions[row])), row)
            tables.advance(actions)
