"""Who sits where in the one-seat forms, and the moves of the opponents that compiled code cannot make."""

from collections.abc import Callable
from typing import Any

import numpy as np

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent
from authors_env.agents.program import ProgramAgent
from authors_env.agents.user import checked_actions, illegal
from authors_env.bots.baselines import OUTSIDE
from authors_env.errors import AuthorsError
from authors_env.support.seeds import checked_seed, stream_key
from authors_env.support.values import is_none
from authors_env.tables.tables import Rows, Tables

LEARNER = -1
OPPONENT, PARTNER = "opponent", "partner"


class _Pool:
    """The agents given for one role, from which each of its seats is drawn."""

    def __init__(self, role: str, given: Any, make: Callable[[Any, int], Agent], seed: int, number: int) -> None:
        self.role, self.given, self.number, self._make = role, given, number, make
        self._specs = list(given) if isinstance(given, list | tuple) else [given]
        self.agents = [self._made(index, seed) for index in range(len(self._specs))]

    def _made(self, index: int, seed: int) -> Agent:
        return self._make(self._specs[index], stream_key(seed, self.role, self.number, index))

    def reseed(self, seed: int) -> None:
        self.number = 0
        for index, agent in enumerate(self.agents):
            # Baselines draw from their game's stream, and a program takes no seed and is started only once.
            if agent.driver == OUTSIDE and not isinstance(agent, ProgramAgent):
                self.agents[index] = self._made(index, seed)


class Opponents:
    """Fills the other seats of each new game: from the opponents, and the learner's team from the partners, if any."""

    def __init__(
        self, tables: Tables, opponents: Any, partner: Any = None, *, trust_pickle: bool, trust_code: bool = False
    ) -> None:
        self._tables, self._trust = tables, {"trust_pickle": trust_pickle, "trust_code": trust_code}
        self._seed = checked_seed(None)
        self._pools: dict[str, _Pool] = {}
        # The pools come first; after them, agents of earlier pools that still have games to finish.
        self._agents: list[Agent] = []
        self._seated = np.full((tables.count, tables.rules.players), LEARNER, np.int64)
        self.replace(opponents)
        self.replace_partner(partner)

    def _make(self, spec: Any, seed: int) -> Agent:
        return make_agent(spec, self._tables.rules, seed, **self._trust)

    def given(self, role: str) -> Any:
        """What the caller last gave for `OPPONENT` or `PARTNER`."""
        return self._pools[role].given if role in self._pools else None

    def _fill(self, role: str, given: Any) -> None:
        number = self._pools[role].number + 1 if role in self._pools else 0
        self._pools[role] = _Pool(role, given, self._make, self._seed, number)
        self._line_up()

    def replace(self, opponents: Any) -> None:
        """Draw from these from now on. Games in progress keep their players."""
        if isinstance(opponents, list | tuple) and not opponents:
            raise AuthorsError("opponents must name at least one agent")
        self._fill(OPPONENT, opponents)

    def replace_partner(self, partner: Any) -> None:
        """As `replace`, for the learner's teammates. With None they are drawn from the opponents."""
        if is_none(partner):
            self._pools.pop(PARTNER, None)
            self._line_up()
        elif not self._tables.rules.teams:
            raise AuthorsError(f"partner needs a game with teams, and in {self._tables.rules.game} each plays alone")
        elif isinstance(partner, list | tuple) and not partner:
            raise AuthorsError("partner must name at least one agent, or be None")
        else:
            self._fill(PARTNER, partner)

    def _line_up(self) -> None:
        pooled = [agent for pool in self._pools.values() for agent in pool.agents]
        agents, taken = pooled.copy(), self._seated != LEARNER
        playing, places = np.unique(self._seated[taken], return_inverse=True)
        moved = []
        for agent in (self._agents[index] for index in playing):
            if agent not in agents:
                agents.append(agent)
            moved.append(agents.index(agent))
        self._seated[taken] = np.array(moved, np.int64)[places]
        self._agents = agents
        self._drivers = np.array([agent.driver for agent in pooled] + [OUTSIDE], np.int8)  # LEARNER indexes the last
        self._any_outside = any(agent.driver == OUTSIDE for agent in agents)
        if self._any_outside:
            self._tables.start_recording()

    def reseed(self, seed: int) -> None:
        """Make the pools anew, so that agents with a generator of their own play the same after the same seed.

        It is for a reset of every row: no game keeps its players.
        """
        self._seed = seed
        for pool in self._pools.values():
            pool.reseed(seed)
        self._seated[:] = LEARNER
        self._line_up()

    def seat(self, rows: Rows, learners: Rows, noise: Rows) -> Any:
        """Fill these rows' other seats by `noise`, which is [row, seat]. Returns the drivers for `Tables.start`."""
        rules, opponents = self._tables.rules, len(self._pools[OPPONENT].agents)
        seated = noise % opponents
        if PARTNER in self._pools:
            own_team = np.arange(rules.players) % rules.sides == learners[:, None] % rules.sides
            seated = np.where(own_team, opponents + noise % len(self._pools[PARTNER].agents), seated)
        seated[np.arange(len(rows)), learners] = LEARNER
        self._seated[rows] = seated
        return self._drivers[seated]

    def close(self) -> None:
        """End the programs. One that a pool has dropped ends as it is freed."""
        for agent in self._agents:
            if isinstance(agent, ProgramAgent):
                agent.close()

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
