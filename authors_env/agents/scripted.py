"""The compiled baselines as agents."""

import numpy as np
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.bots.baselines import BASELINES
from authors_env.bots.probabilities import baseline_probabilities
from authors_env.engine.records import spec_of
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.tables.kernels import baseline_rows
from authors_env.tables.tables import Rows, Tables
from authors_env.view import View

_ONLY_ROW = np.zeros(1, np.int64)


class Baseline(Agent):
    """One of the five scripted baselines.

    Args:
        name: Which one, as in `BASELINES`.
        rules: The rules that it plays by.
        seed: Fixes its random choices for single views. At `Tables`, it draws from each game's key.
    """

    needs_log = False
    has_probabilities = True

    def __init__(self, name: str, rules: Rules, seed: int) -> None:
        super().__init__(name, rules)
        self.driver = BASELINES.index(name) + 1
        self._key = stream_key(seed, "baseline")
        self._moves = 0

    def choose(self, tables: Tables, rows: Rows) -> Rows:
        # Each game's own stream, so that the size of the batch changes nothing.
        return self._actions(tables.games, rows, ~tables.agent_keys[rows], tables.actions_played[rows])

    def batch_probabilities(self, tables: Tables, rows: Rows) -> NDArray[np.float64]:
        return baseline_probabilities(self.rules, tables.games, rows, self.driver)

    def _probabilities(self, view: View) -> NDArray[np.float64]:
        return baseline_probabilities(self.rules, view._records, _ONLY_ROW, self.driver).ravel()

    def _action(self, view: View) -> int:
        key, number = (np.full(1, value, np.int64) for value in (self._key, self._moves))
        self._moves += 1
        return int(self._actions(view._records, _ONLY_ROW, key, number)[0])

    def _actions(self, games: NDArray[np.void], rows: Rows, keys: Rows, numbers: Rows) -> Rows:
        actions = np.empty(len(rows), np.int64)
        drivers = np.full(len(rows), self.driver, np.int64)
        baseline_rows(spec_of(self.rules), games, rows, drivers, keys, numbers, actions)
        return actions
