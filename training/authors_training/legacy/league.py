"""The self-play trainer's rooms, as sources for the compiled features."""

import numpy as np

from authors_env.legacy.tokens import Source
from authors_env.tables.tables import Rows, Tables
from authors_training import seating
from authors_training.seating import LEARNER as LEARNER
from authors_training.seating import SNAPSHOT as SNAPSHOT


def true_hands(tables: Tables, rows: Rows, observers: Rows) -> Rows:
    """[row, seat from the observer], for the losses that may see the truth."""
    seats = (observers[:, None] + np.arange(tables.rules.players)) % tables.rules.players
    return np.asarray(tables.games["secret"]["hands"][rows[:, None], seats])


class Room(seating.Room):
    def source(self, owner: int, *, with_hands: bool = False) -> Source:
        """The games in which this owner is on turn."""
        rows = self.on_turn(owner)
        hands = true_hands(self.env.tables, rows, self.step.seat[rows]) if with_hands else None
        return Source(self.rules, self.encoding, self.step.observation, self.step.action_mask, rows, hands)
