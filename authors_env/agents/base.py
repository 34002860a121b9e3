"""What every agent offers: moves for one view, and for many tables at once."""

from abc import ABC, abstractmethod

from authors_env.bots.baselines import OUTSIDE
from authors_env.errors import AuthorsError, IllegalMove
from authors_env.rules import Rules
from authors_env.tables.tables import Rows, Tables
from authors_env.view import View


class Agent(ABC):
    """A player for one set of rules, as `make_agent` returns it. One agent may play any number of seats and games."""

    # A baseline's number lets `Tables` move it inside compiled code; any other agent is asked through `choose`.
    driver = OUTSIDE
    # Whether its move may depend on the earlier decisions that it was shown, and not only on the view.
    remembers = False

    def __init__(self, name: str, rules: Rules) -> None:
        self.name = name
        self.rules = rules

    def act(self, view: View) -> str:
        """A move, as text. A claim comes in its steps."""
        action = self.action(view)
        return view.describe(action)

    def action(self, view: View) -> int:
        """The next action number."""
        if not isinstance(view, View):
            raise AuthorsError(f"an agent takes a view, like game.view(game.turn), not a {type(view).__name__}")
        if view.rules != self.rules:
            raise AuthorsError(f"{self.name} was made for {self.rules}, and this game has {view.rules}")
        if view.over or view.turn != view.seat:
            raise IllegalMove(f"seat {view.seat} has no move: " + ("the game is over" if view.over else "not its turn"))
        return self._action(view)

    @abstractmethod
    def _action(self, view: View) -> int:
        """As `action`, for a view known to be on turn."""

    def choose(self, tables: Tables, rows: Rows) -> Rows:
        """An action for the seat on turn in each of `rows`, from that seat's view alone. The caller checks them."""
        actions = tables.waiting()[: len(rows)]
        for index, row in enumerate(rows.tolist()):
            game = tables.game(row)
            actions[index] = self._action(game.view(game.turn))
        return actions

    def __repr__(self) -> str:
        return f"<agent {self.name}>"
