"""Asks an agent about the positions of a game that someone else is playing."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from authors_env.agents.base import Agent
from authors_env.agents.llm import LanguageModel
from authors_env.errors import IllegalMove
from authors_env.game import Game
from authors_env.play.reasons import reason_for, seat_number

NO_MOVE_STATED = "The model stated no legal move, so this one was picked at random."


@dataclass(frozen=True)
class Hint:
    """An agent's advice to the seat on turn.

    Attributes:
        agent: The agent's name.
        move: Its move, as text.
        reason: What speaks for the move.
        replaced: Whether the move is a random one, in place of a language model's reply that held no legal move.
    """

    agent: str
    move: str
    reason: str
    replaced: bool


def play_whole_move(game: Game, agent: Agent) -> None:
    """Let `agent` move for the seat on turn in `game`, through every step of a claim."""
    seat = game.turn
    game.play_action(agent.action(game.view(seat)))
    while (view := game.view(seat)).open_claim:
        game.play_action(agent.action(view))


def _replaced_moves(agent: Agent) -> int:
    return agent.total_usage.replaced if isinstance(agent, LanguageModel) else 0


@dataclass(frozen=True)
class _Shown:
    """The copy of the game in which an agent has been shown one seat's decisions, and the move last asked about."""

    game: Game
    asked_at: int | None = None


class Adviser:
    """An agent that is asked what it would play. One with a memory is first shown the seat's earlier decisions.

    Args:
        agent: Any agent.
        game: The game that it will be asked about, in any position.
    """

    def __init__(self, agent: Agent, game: Game) -> None:
        self.agent = agent
        self._start = Game(game.rules, decks=game.decks, deal_key=game.deal_key)
        self._shown: dict[int, _Shown] = {}

    def copy_of(self, game: Game) -> Game:
        """A game in the same position, to ask the agent about and to play on."""
        if not self.agent.remembers:
            return game.copy()
        seat, moves = game.turn, game.moves
        shown = self._shown.pop(seat, None)
        # A memory only moves forward, so an earlier position, or a copy that went another way, starts afresh.
        if shown is None or shown.game.moves != moves[: len(shown.game.moves)]:
            shown = _Shown(self._start.copy())
        copy = shown.game
        for number in range(len(copy.moves), len(moves)):
            for step, action in enumerate(copy.view(copy.turn).to_actions(moves[number])):
                already_seen = (number, step) == (shown.asked_at, 0)
                if copy.turn == seat and not already_seen:
                    # The answer is not played, and it may rest on plans that the game has not followed.
                    with suppress(IllegalMove):
                        self.agent.action(copy.view(seat))
                copy.play_action(action)
        self._shown[seat] = _Shown(copy, len(moves))
        return copy

    def hint(
        self, game: Game, who: Callable[[int], str] = seat_number, *, to_mover: bool = True, in_steps: bool = False
    ) -> Hint:
        """The agent's move for the seat on turn, and what speaks for it.

        Args:
            game: The position. It is not changed.
            who: Gives the words for a seat.
            to_mover: Whether the reader is the seat on turn, who is then addressed as "you".
            in_steps: Whether to give only the next step of a claim, and not the whole claim.
        """
        replaced_before = _replaced_moves(self.agent)
        move = self._move(game, in_steps)
        replaced = _replaced_moves(self.agent) > replaced_before
        reason = reason_for(game.view(game.turn), move, to_mover=to_mover, who=who)
        return Hint(self.agent.name, move, f"{NO_MOVE_STATED} {reason}" if replaced else reason, replaced)

    def _move(self, game: Game, in_steps: bool) -> str:
        copy = self.copy_of(game)
        view = copy.view(game.turn)
        action = self.agent.action(view)
        move = view.describe(action)
        if in_steps or not move.startswith(("claim", "name")):
            return move
        copy.play_action(action)
        if copy.view(view.seat).open_claim:
            play_whole_move(copy, self.agent)
        return copy.moves[-1]
