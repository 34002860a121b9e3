"""Brings an agent with a memory to a position that it did not play up to."""

from contextlib import suppress

from authors_env.agents.base import Agent
from authors_env.errors import IllegalMove
from authors_env.game import Game


class Follower:
    """Gives trial games for the positions of one game, which `start` holds before its first move."""

    def __init__(self, agent: Agent, start: Game) -> None:
        self._agent, self._start = agent, start
        # By seat: its latest trial, and the number of moves after which that was handed out.
        self._followed: dict[int, tuple[Game, int | None]] = {}

    @classmethod
    def of(cls, agent: Agent, game: Game) -> "Follower":
        """A follower for the positions of `game`, past and to come."""
        return cls(agent, Game(game.rules, decks=game.decks, deal_key=game.deal_key))

    def trial(self, game: Game) -> Game:
        """A game in the same position, to ask the agent about and play on. The agent has seen the seat's past."""
        if not getattr(self._agent, "remembers", False):
            return game.copy()
        seat, moves = game.turn, game.moves
        trial, asked_at = self._followed.pop(seat, (None, None))
        # A memory only moves forward, so an earlier position, or a trial that went another way, starts afresh.
        if trial is None or trial.moves != moves[: len(trial.moves)]:
            trial, asked_at = self._start.copy(), None
        for number in range(len(trial.moves), len(moves)):
            for step, action in enumerate(trial.view(trial.turn).to_actions(moves[number])):
                if trial.turn == seat and (number, step) != (asked_at, 0):
                    # The answer is not played, and it may rest on plans that the game has not followed.
                    with suppress(IllegalMove):
                        self._agent.action(trial.view(seat))
                trial.play_action(action)
        self._followed[seat] = trial, len(moves)
        return trial
