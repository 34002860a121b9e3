"""A recorded game, to be looked at after any move and from any seat."""

from dataclasses import asdict
from functools import lru_cache
from typing import Any

from authors_env.agents.base import Agent
from authors_env.errors import AuthorsError
from authors_env.game import Game
from authors_env.play.opinion import LIKELIEST as LIKELIEST
from authors_env.play.opinion import Critic
from authors_env.play.scene import scene_of
from authors_env.replay import Replay
from authors_env.support.values import whole

_MOST_MARKS = 64


class Review:
    """`agent` gives its opinion of each position, from the view of the seat on turn."""

    def __init__(self, replay: Replay, agent: Agent) -> None:
        self._replay, self._agent = replay, agent
        self._critic = Critic(agent, replay.start())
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

    def _move_after(self, step: int) -> str | None:
        return self._replay.moves[step] if step < len(self._replay.moves) else None

    def _ask_opinion(self, step: int) -> dict[str, Any]:
        try:
            return asdict(self._critic.opinion(self.game_after(step), self._move_after(step)))
        except AuthorsError as error:
            # The rest of the position is still worth seeing.
            return {"agent": self._agent.name, "error": str(error)}

    def frame(self, step: object, seat: object, *, all_hands: bool = True) -> dict[str, Any]:
        """The position after `step` moves as `seat` sees it; "turn" stands for the seat on turn.

        Only with `all_hands` does it hold what that seat did not know: the truth, and what another seat would play.
        """
        replay = self._replay
        players, steps = replay.rules.players, len(replay.moves)
        step = whole("step", step, 0, steps)
        game = self.game_after(step)
        view = game.view(game.turn if seat == "turn" else whole("seat", seat, 0, players - 1))
        shown = [game.view(other) for other in range(players)] if all_hands else []
        sees_the_mover = not game.over and (all_hands or view.seat == game.turn)
        return {
            "step": step,
            "steps": steps,
            "next_move": self._move_after(step) if sees_the_mover else None,
            "scene": scene_of(view, replay.names or [""] * players, playing=False, open_views=shown),
            "truth": [*(other.hand for other in shown), game.stock] if all_hands else None,
            "opinion": self._opinion(step) if sees_the_mover else None,
        }
