"""The batch of games that a learner plays, which does not hold up all of them for the opponents of a few."""

import numpy as np

from authors_env.agents.seating import CALLER
from authors_env.envs.batch import BatchEnv, BatchStep
from authors_env.tables.tables import Rows


class LearnersGames(BatchEnv):
    """A `BatchEnv` whose steps may leave some games waiting on an opponent that runs in Python.

    To bring the last game round to the learner would take dozens of calls to each opponent, on ever fewer games.
    """

    def start(self) -> BatchStep:
        """Deal the first games. The learner is on turn in all of them."""
        first = self.reset()
        self._episodes.may_wait = self.num_envs // 4
        return first

    def on_turn(self) -> Rows:
        """The games in which the learner is to move, which are at least half."""
        tables = self.tables
        return np.flatnonzero(self._episodes.seating.lineups[tables.all_rows, tables.turn] == CALLER)

    def move(self, rows: Rows, actions: Rows) -> BatchStep:
        """Play an action in each of the games `on_turn`."""
        all_actions, ignored = np.zeros(self.num_envs, np.int64), np.ones(self.num_envs, np.bool_)
        all_actions[rows], ignored[rows] = actions, False
        return self._step(all_actions, ignored)
