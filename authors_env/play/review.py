"""A recorded game, to be looked at after any move and from any seat."""

from functools import lru_cache
from typing import Any

import numpy as np

from authors_env.agents.base import Agent
from authors_env.game import Game
from authors_env.play.advice import whole_move
from authors_env.play.scene import scene_of
from authors_env.replay import Replay
from authors_env.support.values import whole

LIKELIEST = 5
_MOST_MARKS = 64


class Review:
    """`agent` gives its opinion of each position, from the view of the seat on turn."""

    def __init__(self, replay: Replay, agent: Agent) -> None:
        self._replay, self._agent = replay, agent
        # Copies of the game at even intervals, so that scrubbing never replays more than one interval.
        self._interval = max(16, len(replay.moves) // _MOST_MARKS)
        self._marks = [replay.start()]
        # An agent may break ties at random, and should not change its mind while the viewer changes seats.
        self._opinion = lru_cache(maxsize=4096)(self._ask_opinion)

    def _moved_on(self, mark: int, step: int) -> Game:
        game = self._marks[mark].copy()
        for move in self._replay.moves[mark * self._interval : step]:
            game.play(move)
        return game

    def game_after(self, step: int) -> Game:
        while len(self._marks) <= step // self._interval:
            self._marks.append(self._moved_on(len(self._marks) - 1, len(self._marks) * self._interval))
        return self._moved_on(step // self._interval, step)

    def _ask_opinion(self, step: int) -> dict[str, Any]:
        game, agent = self.game_after(step), self._agent
        if not hasattr(agent, "assess"):
            only = {"move": whole_move(game, agent), "probability": None}
            return {"agent": agent.name, "moves": [only], "value": None}
        view = game.view(game.turn)
        probabilities, value = agent.assess(view)
        legal = np.flatnonzero(view.action_mask()).tolist()
        likeliest = sorted(legal, key=lambda action: -probabilities[action])[:LIKELIEST]
        moves = [{"move": view.describe(action), "probability": float(probabilities[action])} for action in likeliest]
        return {"agent": agent.name, "moves": moves, "value": float(value)}

    def frame(self, step: object, seat: object) -> dict[str, Any]:
        """The position after `step` moves as `seat` sees it, and beside it the truth."""
        replay = self._replay
        players, steps = replay.rules.players, len(replay.moves)
        step = whole("step", step, 0, steps)
        game = self.game_after(step)
        view = game.view(whole("seat", seat, 0, players - 1))
        return {
            "step": step,
            "steps": steps,
            "next_move": replay.moves[step] if step < steps else None,
            "scene": scene_of(view, replay.names or [""] * players, playing=False),
            "truth": [*(game.hand(holder) for holder in range(players)), game.stock],
            "opinion": None if game.over else self._opinion(step),
        }
