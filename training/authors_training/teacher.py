"""The agent whose moves the imitation trainer learns."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from authors_env.agents.base import Agent
from authors_env.agents.seating import Seating
from authors_env.tables.tables import Rows, Tables


class Teacher:
    """Labels every decision of the learning seats, and plays for the seats that the student does not.

    A student that saw only its teacher's games would not know what to do after a mistake of its own.

    Args:
        agent: Any agent. It is shown each seat's view, as when it plays.
        tables: The games. Their first deal must be still to come.
        student_share: The chance that a seat is the student's for a game.
        generator: Draws those seats.
    """

    def __init__(self, agent: Agent, tables: Tables, student_share: float, generator: np.random.Generator) -> None:
        self.agent = agent
        self._tables, self._seating = tables, Seating(tables, [agent])
        self._student_share, self._generator = student_share, generator
        self._its_seats = np.zeros((tables.count, tables.rules.players), np.bool_)
        self.draw_seats(np.ones(tables.count, np.bool_))

    def draw_seats(self, games: NDArray[np.bool_]) -> None:
        """Decide anew who plays each seat of these `games`."""
        draws = self._generator.random((games.sum(), self._tables.rules.players))
        self._its_seats[games] = draws >= self._student_share

    def plays(self, rows: Rows) -> NDArray[np.bool_]:
        """For each of these games, whether the teacher has the seat on turn."""
        return np.asarray(self._its_seats[rows, self._tables.turn[rows]])

    def label(self, rows: Rows, mask: Tensor) -> Tensor:
        """[row, action]: the teacher's probabilities, or if it cannot say, 1 for its move.

        The student's `mask` lacks the asks that would stall the hand. Where the teacher wants only those, every
        other action is as good.
        """
        if self.agent.has_probabilities:
            labels = torch.from_numpy(self.agent.batch_probabilities(self._tables, rows))
        else:
            labels = torch.nn.functional.one_hot(torch.from_numpy(self._seating.ask(self.agent, rows)), mask.shape[1])
        labels = labels.float().to(mask.device) * mask
        labels = torch.where(labels.sum(1, keepdim=True) > 0, labels, mask)
        return labels / labels.sum(1, keepdim=True)
