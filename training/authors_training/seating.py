"""The games that the self-play trainer plays, and who sits in each seat."""

import numpy as np
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent
from authors_env.envs.batch import BatchEnv
from authors_env.observation.layout import observation_layout
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.tables.tables import Rows
from authors_training.config import PAST, SELF, Config
from authors_training.forecasts import by_book

# A seat's owner: one of these, or 2 and up for the named agents.
LEARNER, SNAPSHOT = 0, 1


class Room:
    """A batch at one table size. In each game one side is the learner's, and one drawn opponent has the others.

    With partners the learner has one seat of its team, and each other seat is drawn from them.
    """

    def __init__(self, config: Config, rules: Rules, games: int, seed: int) -> None:
        self.rules, self.encoding = rules, config.encoding
        self.env = BatchEnv(rules, games, seed, reuse_buffers=True, **config.env_keywords)
        self._mixed, self._win_bonus = config.self_play.mixed_tables, config.env.win_bonus
        self._in_play = observation_layout(rules, **vars(self.encoding))["in_play"].slice
        self._generator = np.random.default_rng(stream_key(seed, "seating"))
        given = *config.env.opponents, *config.env.partner
        names = [name.lower() if name.lower() in (SELF, PAST) else name for name in given]
        owners = list(dict.fromkeys([SELF, PAST, *names]))
        self._pool, self._partners = np.split(
            np.array([owners.index(name) for name in names]), [len(config.env.opponents)]
        )
        self._agents: dict[int, Agent] = {
            owner: make_agent(name, rules, stream_key(seed, "opponent", owner), **config.trust)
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
        rules, count, seats = self.rules, len(rows), np.arange(self.rules.players)
        learner = self._generator.integers(rules.players if len(self._partners) else rules.sides, size=(count, 1))
        team = np.full((count, rules.players), LEARNER)
        if len(self._partners):
            team = np.where(seats == learner, LEARNER, self._generator.choice(self._partners, size=team.shape))
        others = self._generator.choice(self._pool, size=(count, rules.sides if self._mixed else 1))
        others = others[:, seats % others.shape[1]]
        self._owners[rows] = np.where(seats % rules.sides == learner % rules.sides, team, others)
        # Baselines then move inside the batch's own step, and cost no observation.
        self.env.tables.seatings["drivers"][rows, : rules.players] = self._drivers[self._owners[rows]]
        self._movers = self._owners[self.env.tables.all_rows, self.step.seat]

    def on_turn(self, owner: int) -> Rows:
        """The games in which this owner moves next."""
        return np.flatnonzero(self._movers == owner)

    def learning_sides(self) -> Rows:
        """The side on turn where it is a learner's, else -1."""
        return np.where(self._movers == LEARNER, self.step.seat % self.rules.sides, -1)

    def play(self) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Add the named agents' moves to `actions` and step. Returns rewards by side, and which games ended."""
        tables = self.env.tables
        for owner, agent in self._agents.items():
            rows = self.on_turn(owner)
            if len(rows) and agent.driver:
                key = int(self._generator.integers(2**62))
                self.actions[rows] = tables.baseline_actions(rows, np.full(len(rows), agent.driver), key)
            elif len(rows):
                self.actions[rows] = agent.choose(tables, rows)
        self.step = self.env.step(self.actions)
        ended = self.step.terminated | self.step.truncated
        self._seat(np.flatnonzero(ended))
        return self.step.rewards[:, : self.rules.sides], ended

    def play_by_book(self) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """As `play`, with rewards by side and book. The last column is what no book explains, such as the win."""
        before, sides = self.step.observation[:, self._in_play] > 0, self.rules.sides
        rewards, ended = self.play()
        gone = before & (ended[:, None] | (self.step.observation[:, self._in_play] == 0))
        bonus = self._win_bonus * (sides * self.env.final_win_shares() - 1) / (sides - 1) * ended[:, None]
        return by_book(rewards, bonus, gone), ended
