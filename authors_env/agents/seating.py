"""Who sits in each seat of a batch of games, and the loop that asks them for their moves.

The environments, evaluation and training all play their games through this.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from authors_env.agents.base import Agent
from authors_env.agents.user import AgentFailure, checked_actions, illegal
from authors_env.bots.baselines import OUTSIDE
from authors_env.support.importing import described
from authors_env.tables.tables import Rows, Tables

CALLER = -1  # in a lineup, a seat whose moves the caller gives


class Seating:
    """Agents at a batch of tables. Baselines move inside compiled code, and any other agent is asked once for all
    the games that wait on it.

    Args:
        tables: The games. They begin to record their actions if an agent needs that.
        agents: The players that a lineup may name, by their index.

    Attributes:
        lineups: [row, seat]: the index in `agents` of each seat's player, or CALLER.
        asked: The rows of the latest call to an agent, to tell where a failure without a `row` happened.
    """

    def __init__(self, tables: Tables, agents: Sequence[Agent] = ()) -> None:
        self.tables = tables
        self.agents: list[Agent] = []
        self.lineups = np.full((tables.count, tables.rules.players), CALLER, np.int64)
        self.asked = tables.all_rows[:0]
        self.set_agents(agents)

    def set_agents(self, agents: Sequence[Agent]) -> None:
        """Let new lineups name these agents. Those who are still at a table stay there, and follow them in `agents`."""
        kept = list(agents)
        new_index = np.full(len(self.agents) + 1, CALLER)  # CALLER indexes the last entry
        for index in np.unique(self.lineups[self.lineups != CALLER]).tolist():
            if self.agents[index] not in kept:
                kept.append(self.agents[index])
            new_index[index] = kept.index(self.agents[index])
        self.agents = kept
        self.lineups = new_index[self.lineups]
        self._drivers = np.array([*(agent.driver for agent in kept), OUTSIDE], np.int8)
        in_python = [agent for agent in kept if agent.driver == OUTSIDE]
        self._all_compiled = not in_python
        if any(agent.needs_log for agent in in_python):
            self.tables.start_recording()

    def deal(self, rows: Rows, lineups: ArrayLike, deal_keys: ArrayLike, agent_keys: ArrayLike) -> None:
        """Start new games. Nobody moves until `play`.

        Args:
            rows: Where to deal.
            lineups: [row, seat] for those rows: an index in `agents`, or CALLER.
            deal_keys: For each of `rows`, the key that shuffles its cards.
            agent_keys: For each of `rows`, the key of its players' random choices.
        """
        self.lineups[rows] = lineups
        self.tables.start(rows, deal_keys, agent_keys, self._drivers[np.asarray(lineups)])

    def play(
        self,
        actions: Rows | None = None,
        rows: Rows | None = None,
        on_end: Callable[[Rows], object] | None = None,
        may_wait: int = 0,
    ) -> None:
        """Play the caller's actions and then the agents' moves, until each game is over or waits on the caller.

        Args:
            actions: A legal action or WAIT for every row of the batch. With None, all wait.
            rows: The games to play; by default, all.
            on_end: Is called with the rows whose games are over, as soon as they are, and once for each.
            may_wait: How many of the games may be left waiting on an agent, until a later call.

        Raises:
            AgentFailure: An agent raised an exception or made an illegal move, which was not played.
        """
        tables = self.tables
        rows = tables.all_rows if rows is None else rows
        while len(rows):
            tables.advance(actions, rows)
            if self._all_compiled and on_end is None:
                return
            over = tables.over[rows]
            if on_end is not None and over.any():
                on_end(rows[over])
            movers = self.lineups[rows, tables.turn[rows]]
            waiting = ~over & (movers != CALLER)
            rows, movers = rows[waiting], movers[waiting]
            if len(rows) <= may_wait:
                return
            actions = tables.waiting()
            for index in self._asked_next(np.unique(movers).tolist()):
                its_rows = rows[movers == index]
                actions[its_rows] = self.ask(self.agents[index], its_rows)

    def _asked_next(self, movers: list[int]) -> list[int]:
        """An agent behind a server waits until the others have moved, so that its requests go out together."""
        return [index for index in movers if self.agents[index].concurrency is None] or movers

    def ask(self, agent: Agent, rows: Rows) -> Rows:
        """The actions of any agent for the seats on turn in `rows`, checked to be legal. Nothing is played."""
        tables, self.asked = self.tables, rows
        try:
            answer = agent.choose(tables, rows)
        except AgentFailure:
            raise
        except Exception as error:
            raise AgentFailure(f"{agent.name} raised {described(error)}") from error
        actions = tables.waiting()
        actions[rows] = checked_actions(agent, answer, rows)
        refused = tables.find_illegal(actions)
        if refused.any():
            row = int(refused.argmax())
            raise illegal(agent.name, tables.refusal(row, int(actions[row])), row)
        return actions[rows]

    def names(self, row: int) -> list[str | None]:
        """The name of each seat's agent in one game, and None for the caller."""
        return [None if index == CALLER else self.agents[index].name for index in self.lineups[row].tolist()]

    def close(self) -> None:
        """End the agents' programs and connections. An agent opens them again when it is next asked."""
        for agent in self.agents:
            agent.close()
