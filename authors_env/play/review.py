"""A recorded game, to be looked at after any move and from any seat."""

from dataclasses import asdict
from functools import lru_cache

from authors_env.agents.base import Agent
from authors_env.agents.specs import AGENTS
from authors_env.errors import AuthorsError
from authors_env.game import Game
from authors_env.play.adviser import Adviser
from authors_env.play.lineup import Lineup
from authors_env.play.ranking import rank_moves
from authors_env.play.scene import Json, scene_of
from authors_env.replay import Replay
from authors_env.support.values import choice, whole

# Besides the built-in names, a page may ask for the agent that played, or for the one that the command line gave.
PLAYED, GIVEN = "played", "given"
_MOST_SNAPSHOTS = 64


class Review:
    """The positions of a replay, each with an agent's ranking of the moves of the seat on turn.

    Args:
        replay: The game.
        lineup: Makes the built-in agents when they are first asked.
        given: The agent that the command line names, if any. It also speaks for a seat that no built-in agent played.
        opens_on: The agent that the viewer shows first: `PLAYED` or `GIVEN`.
    """

    def __init__(self, replay: Replay, lineup: Lineup, given: Agent | None = None, opens_on: str = PLAYED) -> None:
        self._replay, self._lineup, self._given, self._opens_on = replay, lineup, given, opens_on
        self._names = replay.names or ("",) * replay.rules.players
        self._advisers: dict[str | None, Adviser] = {}
        # An agent may break ties at random, and should not change its mind while the viewer changes seats.
        self._cached_rank = lru_cache(maxsize=4096)(self._rank)
        # Copies of the game at even intervals, so that scrubbing never replays more than one interval.
        self._interval = max(16, len(replay.moves) // _MOST_SNAPSHOTS)
        game = replay.start()
        self._snapshots = [game.copy()]
        self._hand_ends = [0] if game.hand_number else []
        for step, move in enumerate(replay.moves, 1):
            hand_number = game.hand_number
            game.play(move)
            if game.hand_number > hand_number:
                self._hand_ends.append(step)
            if step % self._interval == 0:
                self._snapshots.append(game.copy())
        self._last = game

    def outline(self) -> Json:
        """The places that a viewer can go to, and the agents that it can ask. `hand_ends` are steps that deal anew."""
        return {
            "steps": len(self._replay.moves),
            "hand_ends": self._hand_ends,
            "players": self._replay.rules.players,
            "agents": [{"key": key, "label": label} for key, label in self._agent_labels().items()],
            "opens_on": self._opens_on,
        }

    def game_after(self, step: int) -> Game:
        """The game after `step` moves."""
        snapshot = step // self._interval
        game = self._snapshots[snapshot].copy()
        for move in self._replay.moves[snapshot * self._interval : step]:
            game.play(move)
        return game

    def frame(self, step: object, seat: object, *, all_hands: bool = True, agent: object = None) -> Json:
        """One position, as a page draws it. The arguments come from a page, so each is checked.

        Args:
            step: How many moves have been made.
            seat: The seat whose view is shown, or "turn" for the seat on turn.
            all_hands: Whether to add what that seat did not know: all hands, and what another seat would play.
            agent: The key of the agent that ranks the moves, from `outline`.
        """
        players = self._replay.rules.players
        step = whole("step", step, 0, len(self._replay.moves))
        key = choice("agent", agent or self._opens_on, self._agent_labels())
        game = self.game_after(step)
        view = game.view(game.turn if seat == "turn" else whole("seat", seat, 0, players - 1))
        open_views = [game.view(other) for other in range(players)] if all_hands else []
        sees_the_mover = not game.over and (all_hands or view.seat == game.turn)
        return {
            "step": step,
            "next_move": self._move_after(step) if sees_the_mover else None,
            "scene": scene_of(view, self._names, playing=False, open_views=open_views),
            "truth": [*(other.hand for other in open_views), game.stock] if all_hands else None,
            "ranking": self._ranking(step, key) if sees_the_mover else None,
        }

    def _agent_labels(self) -> dict[str, str]:
        given = {GIVEN: self._given.name} if self._given else {}
        return {PLAYED: "The one that played"} | given | {name: name for name in AGENTS}

    def _move_after(self, step: int) -> str | None:
        return self._replay.moves[step] if step < len(self._replay.moves) else None

    def _built_in_player(self, seat: int) -> str | None:
        """A name in a file could be a path to code or to a server, so it only ever picks from the built-in names."""
        name = self._names[seat].partition(",")[0].strip().lower()
        return name if name in AGENTS else None

    def _adviser(self, key: str | None) -> Adviser:
        """The adviser for a built-in name or for `GIVEN`. None stands for the default agent."""
        if key not in self._advisers:
            agent = self._given if key == GIVEN and self._given else self._lineup.adviser(key)
            self._advisers[key] = Adviser(agent, self._last)
        return self._advisers[key]

    def _rank(self, step: int, key: str) -> Json:
        game = self.game_after(step)
        player = self._built_in_player(game.turn)
        asked = key if key != PLAYED else player or (GIVEN if self._given else None)
        ranking = rank_moves(self._adviser(asked), game, self._move_after(step))
        return {**asdict(ranking), "stands_in": key == PLAYED and player is None}

    def _ranking(self, step: int, key: str) -> Json:
        try:
            return self._cached_rank(step, key)
        except AuthorsError as error:
            # The rest of the position is still worth seeing, and the agent is asked again the next time.
            return {"error": str(error)}
