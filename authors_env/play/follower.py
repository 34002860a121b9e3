"""Brings an agent with a memory to a position that it did not play up to."""

from authors_env.agents.base import Agent
from authors_env.game import Game


class Follower:
    """Gives trial games for the positions of one game, which `start` holds before its first move."""

    def __init__(self, agent: Agent, start: Game) -> None:
        self._agent, self._start = agent, start
        self._followed: dict[int, Game] = {}

    @classmethod
    def of(cls, agent: Agent, game: Game) -> "Follower":
        """A follower for the positions that `game` has been through."""
        return cls(agent, Game(game.rules, decks=game.decks, deal_key=game.deal_key))

    def trial(self, game: Game) -> Game:
        """A game in the same position, free to be played on. The agent remembers it as the seat on turn would."""
        if not getattr(self._agent, "remembers", False):
            return game.copy()
        seat, moves, trial = game.turn, game.moves, self._followed.get(game.turn)
        # A memory only moves forward, so an earlier position, or a trial that went another way, starts afresh.
        if trial is None or trial.moves != moves[: len(trial.moves)]:
            trial = self._followed[seat] = self._start.copy()
        for move in moves[len(trial.moves) :]:
            for action in trial.view(trial.turn).to_actions(move):
                if trial.turn == seat:
                    self._agent.action(trial.view(seat))
                trial.play_action(action)
        return trial
