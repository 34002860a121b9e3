"""The common part of agents that think in compiled code about deals sampled from their belief."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from authors_env.agents.base import Agent
from authors_env.engine.records import spec_of
from authors_env.jit.threads import run_sliced
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.support.values import whole
from authors_env.tables.tables import Rows, Tables
from authors_env.view import View

MAX_SAMPLES = 100_000


class SamplingAgent(Agent):
    """An agent whose move depends on the deals that it draws, so that it cannot give its probabilities.

    Args:
        name: What results and error messages call the agent.
        rules: The rules that it plays by.
        seed: Fixes its draws for views. In a batch it draws from each game's own stream.
        samples: The most deals that it draws for a move.
    """

    needs_log = False
    # Called with (specs, games, rows, keys, numbers, samples, actions, start, stop), it writes the actions from start
    # to stop. A row's randomness is the draw of its number from the stream of its key.
    think: ClassVar[Callable[..., None]]

    def __init__(self, name: str, rules: Rules, seed: int, samples: object) -> None:
        super().__init__(name, rules)
        self.samples = whole("samples", samples, 1, MAX_SAMPLES)
        self._key, self._moves = stream_key(seed, name), 0

    def _action(self, view: View) -> int:
        row, key, number, action = (np.full(1, value, np.int64) for value in (0, self._key, self._moves, 0))
        self._moves += 1
        type(self).think(spec_of(self.rules), view.redacted, row, key, number, self.samples, action, 0, 1)
        return int(action[0])

    def choose(self, tables: Tables, rows: Rows) -> Rows:
        # Each game's own stream, so that the size of the batch changes nothing.
        keys, numbers = ~tables.agent_keys[rows], tables.actions_played[rows]
        actions = np.empty(len(rows), np.int64)

        def job(start: int, stop: int) -> None:
            type(self).think(tables.spec, tables.games, rows, keys, numbers, self.samples, actions, start, stop)

        run_sliced(job, len(rows), tables.threads, grain=1)
        return actions
