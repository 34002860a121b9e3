"""The games that the self-play trainer plays, and who sits in each seat."""

import numpy as np
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent
from authors_env.envs.batch import BatchEnv
from authors_env.legacy.tokens import Source
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.tables.tables import Rows, Tables
from authors_training.config import PAST, SELF, Config

# A seat's owner: one of these, or 2 and up for the named agents.
LEARNER, SNAPSHOT = 0, 1


def true_hands(tables: Tables, rows: Rows, observers: Rows) -> Rows:
    """[row, seat from the observer], for the losses that may see the truth."""
    seats = (observers[:, None] + np.arange(tables.rules.players)) % tables.rules.players
    return np.asarray(tables.games["secret"]["hands"][rows[:, None], seats])


class Room:
    """A batch at one table size. In each game one side is the learner's, and one drawn opponent has the others."""

    def __init__(self, config: Config, rules: Rules, games: int, seed: int) -> None:
        self.rules, self.encoding = rules, config.encoding
        self.env = BatchEnv(rules, games, seed, reuse_buffers=True, **config.env_keywords)
        self._generator = np.random.default_rng(stream_key(seed, "seating"))
        names = [name.lower() if name.lower() in (SELF, PAST) else name for name in config.env.opponents]
        owners = list(dict.fromkeys([SELF, PAST, *names]))
        self._pool = np.array([owners.index(name) for name in names])
        self._agents: dict[int, Agent] = {
            owner: make_agent(name, rules, stream_key(seed, "opponent", owner), trust_pickle=config.trust_pickle)
            for owner, name in enumerate(owners)
            if owner > SNAPSHOT
        }
        self._drivers = np.array([0, 0, *(agent.driver for agent in self._agents.values())])
        if any(not agent.driver for agent in self._agents.values()):
            self.env.tables.start_recording()
        self._owners = np.zeros((games, rules.players), np.int64)
        self.step = self.env.reset()
        self._seat(self.env.tables.all_rows)
        self.actions = np.zeros(games, np.int64)

    def _seat(self, rows: Rows) -> None:
        rules, count = self.rules, len(rows)
        learning = np.arange(rules.players) % rules.sides == self._generator.integers(rules.sides, size=(count, 1))
        self._owners[rows] = np.where(learning, LEARNER, self._generator.choice(self._pool, size=(count, 1)))
        # Baselines then move inside the batch's own step, and cost no observation.
        self.env.tables.seatings["drivers"][rows, : rules.players] = self._drivers[self._owners[rows]]
        self._movers = self._owners[self.env.tables.all_rows, self.step.seat]

    def source(self, owner: int, *, with_hands: bool = False) -> Source:
        """The games in which this owner is on turn."""
        rows = np.flatnonzero(self._movers == owner)
        hands = true_hands(self.env.tables, rows, self.step.seat[rows]) if with_hands else None
        return Source(self.rules, self.encoding, self.step.observation, self.step.action_mask, rows, hands)

    def learning_sides(self) -> Rows:
        """The side on turn where it is a learner's, else -1."""
        return np.where(self._movers == LEARNER, self.step.seat % self.rules.sides, -1)

    def play(self) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Add the named agents' moves to `actions` and step. Returns rewards by side, and which games ended."""
        tables = self.env.tables
        for owner, agent in self._agents.items():
            rows = np.flatnonzero(self._movers == owner)
            if len(rows) and agent.driver:
                key = int(self._generator.integers(2**62))
                self.actions[rows] = tables.baseline_actions(rows, np.full(len(rows), agent.driver), key)
            elif len(rows):
                self.actions[rows] = agent.choose(tables, rows)
        self.step = self.env.step(self.actions)
        ended = self.step.terminated | self.step.truncated
        self._seat(np.flatnonzero(ended))
        return self.step.rewards[:, : self.rules.sides], ended
