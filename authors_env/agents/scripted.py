"""The compiled baselines as agents."""

import numpy as np

from authors_env.agents.base import Agent
from authors_env.bots.baselines import BASELINES
from authors_env.engine.records import spec_of
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.tables.kernels import baseline_rows
from authors_env.view import View


class Baseline(Agent):
    def __init__(self, name: str, rules: Rules, seed: int) -> None:
        super().__init__(name, rules)
        self.driver = BASELINES.index(name) + 1
        self._key = stream_key(seed, "baseline")
        self._moves = 0

    def _action(self, view: View) -> int:
        action, row, driver = np.empty(1, np.int64), np.zeros(1, np.int64), np.full(1, self.driver, np.int64)
        baseline_rows(spec_of(self.rules), view._records, row, driver, self._key, self._moves, action)
        self._moves += 1
        return int(action[0])
