"""One decision by a language model: it gets a few tries, and then a random move is played for it."""

from authors_env.errors import IllegalMove
from authors_env.language.prompt import write_prompt
from authors_env.language.reply import read_reply
from authors_env.seat_view import SeatView
from authors_env.support.seeds import stream_key

DEFAULT_RETRIES = 2
MAX_RETRIES = 100


class Decision:
    """Takes replies until the seat on turn has a move.

    Args:
        view: The view of the seat on turn.
        retries: How many more tries follow a first bad reply.
        seed: Fixes the replacement, together with the place in the game.

    Attributes:
        move: The move to play, or None while another reply is wanted.
        error: Why the latest reply was refused, or None if it was not.
        replaced: Whether the tries ran out, so that `move` is a random legal one.
    """

    def __init__(self, view: SeatView, retries: int, seed: int) -> None:
        self.view = view
        self.move: str | None = None
        self.error: str | None = None
        self.replaced = False
        self._retries_left = retries
        self._seed = seed

    def prompt(self, *, legal_moves: bool, deductions: bool) -> str:
        """The view's prompt with these options, and the reason if the latest reply was refused."""
        return self.with_feedback(write_prompt(self.view, legal_moves=legal_moves, deductions=deductions))

    def with_feedback(self, text: str) -> str:
        """`text`, followed by the reason if the latest reply was refused."""
        if self.error is None:
            return text
        return f"{text}\n\nYour last reply was refused. {self.error} Tries left: {self._retries_left + 1}."

    def take(self, reply: str) -> None:
        """Accept the move that `reply` states, or refuse the reply."""
        try:
            self.move = read_reply(self.view, reply)
            self.error = None
        except IllegalMove as error:
            self.refuse(str(error))

    def refuse(self, reason: str) -> None:
        """Spend a try. `reason` is a sentence for the model."""
        self.error = reason
        self._retries_left -= 1
        if self._retries_left < 0:
            legal = self.view.legal_moves()
            draw = stream_key(self._seed, "replacement", len(self.view.history), str(self.view.open_claim))
            self.move = legal[draw % len(legal)]
            self.replaced = True
