"""What every agent offers: moves and their probabilities, for one view or for many tables at once."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from authors_env.bots.baselines import OUTSIDE
from authors_env.errors import AuthorsError, IllegalMove
from authors_env.rules import Rules
from authors_env.tables.tables import Rows, Tables
from authors_env.view import View


class Agent(ABC):
    """A player for one set of rules, as `make_agent` returns it. One agent may play any number of seats and games.

    Args:
        name: What results and error messages call the agent.
        rules: The rules that it plays by. It refuses a view of any other game.
    """

    # A baseline's number lets `Tables` move it inside compiled code; any other agent is asked through `choose`.
    driver = OUTSIDE
    # Whether its move may depend on the earlier decisions that it was shown, and not only on the view.
    remembers = False
    # Whether it is a user's own code, which may also remember from one game to the next.
    runs_user_code = False
    # Whether it plays with the very weights of a model or module that its user may go on training.
    shares_weights = False
    # Whether `choose` reads `tables.game(row)`, for which the tables must record their actions.
    needs_log = True
    # Whether a call to `choose` costs much, and each further row in it little, as with a network.
    wants_batches = False
    # How many requests to a server it may have open at once; None if it makes none.
    concurrency: int | None = None
    has_probabilities = False
    """Whether the agent can say how likely each of its moves is. If it cannot, `probabilities` raises."""

    def __init__(self, name: str, rules: Rules) -> None:
        self.name = name
        self.rules = rules

    def act(self, view: View) -> str:
        """The agent's move, as text, for the `view` of the seat on turn. A claim comes in its steps."""
        action = self.action(view)
        return view.describe(action)

    def action(self, view: View) -> int:
        """The agent's next action number, for the `view` of the seat on turn."""
        self._check_on_turn(view)
        return self._action(view)

    def probabilities(self, view: View) -> NDArray[np.float64]:
        """The chance that `action(view)` returns each action number. Equally good moves are equally likely.

        Asking draws nothing from the agent's random stream, and to ask and then act counts as one decision.
        An agent that cannot say raises `AuthorsError`; `has_probabilities` tells beforehand.
        """
        self._check_on_turn(view)
        return self._probabilities(view)

    def choose(self, tables: Tables, rows: Rows) -> Rows:
        """An action for the seat on turn in each of the `rows` of `tables`. The caller checks that they are legal."""
        actions = np.empty(len(rows), np.int64)
        for index, row in enumerate(rows.tolist()):
            game = tables.game(row)
            actions[index] = self._action(game.view(game.turn))
        return actions

    def batch_probabilities(self, tables: Tables, rows: Rows) -> NDArray[np.float64]:
        """`probabilities` for the seat on turn in each of the `rows` of `tables`, as [row, action]."""
        if not self.has_probabilities:
            raise self._no_probabilities()
        probabilities = np.empty((len(rows), self.rules.num_actions))
        for index, row in enumerate(rows.tolist()):
            game = tables.game(row)
            probabilities[index] = self._probabilities(game.view(game.turn))
        return probabilities

    def close(self) -> None:  # noqa: B027 (most agents hold nothing)
        """Release what the agent holds, such as a program or a connection. A later decision opens it again."""

    @abstractmethod
    def _action(self, view: View) -> int:
        """As `action`, for a view known to be on turn."""

    def _probabilities(self, view: View) -> NDArray[np.float64]:
        """As `probabilities`, for a view known to be on turn. A subclass that gives it sets `has_probabilities`."""
        raise self._no_probabilities()

    def _no_probabilities(self) -> AuthorsError:
        return AuthorsError(f"{self.name} cannot say how likely its moves are: it offers no probabilities")

    def _check_on_turn(self, view: View) -> None:
        if not isinstance(view, View):
            raise AuthorsError(f"an agent takes a view, like game.view(game.turn), not a {type(view).__name__}")
        if view.rules != self.rules:
            raise AuthorsError(f"{self.name} was made for {self.rules}, and this game has {view.rules}")
        if view.over or view.turn != view.seat:
            raise IllegalMove(f"seat {view.seat} has no move: " + ("the game is over" if view.over else "not its turn"))

    def __repr__(self) -> str:
        return f"<agent {self.name}>"
