"""One person's games against agents, whether clicked or typed."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from authors_env.agents.base import Agent
from authors_env.errors import AuthorsError, IllegalMove
from authors_env.game import Game
from authors_env.moves import parse_move
from authors_env.play.advice import Hint, hint, play_whole_move
from authors_env.play.follower import Follower
from authors_env.play.replay_file import ReplayFile
from authors_env.play.review import Review
from authors_env.replay import Replay
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.view import View

HUMAN = "human"


class Sitting:
    """The first game is dealt as `Game(rules, seed)`. `adviser` is called when the first hint is wanted.

    `save_to` is written after every move, so that nothing that ends the process can lose the game.
    """

    def __init__(
        self,
        rules: Rules,
        seed: int,
        seat: int,
        agents: Mapping[int, Agent],
        adviser: Callable[[], Agent],
        save_to: Path | None = None,
    ) -> None:
        self.rules, self.seat, self.save_to = rules, seat, save_to
        self.names = [HUMAN if other == seat else agents[other].name for other in range(rules.players)]
        self.game = Game(rules, seed)
        self.seed, self._agents, self._adviser = seed, agents, cache(adviser)
        self._games_played = 0
        self._hint: Hint | None = None
        self._follower: Follower | None = None
        self._file = ReplayFile()

    @property
    def view(self) -> View:
        return self.game.view(self.seat)

    @property
    def my_turn(self) -> bool:
        return not self.game.over and self.game.turn == self.seat

    def play(self, move: object) -> None:
        """The person's move. A claim comes whole, so that it can be thought better of until the last card."""
        parsed = parse_move(self.rules, move)
        actions = self.view.to_actions(str(move))
        if parsed.verb == "claim" and not parsed.seats:
            raise IllegalMove("a claim names a holder for each of its six cards, like 'claim low-C 0 0 2 4 4 2'")
        for action in actions:
            self.game.play_action(action)
        self._hint = None
        self._keep()

    def advance(self) -> None:
        """One move by the agent on turn."""
        play_whole_move(self.game, self._agents[self.game.turn])
        self._keep()

    def hint(self) -> Hint:
        """Advice for the person's own turn. It stays the same until they move."""
        if not self.my_turn:
            raise IllegalMove("hints are for your own turn")
        self._follower = self._follower or Follower.of(self._adviser(), self.game)
        self._hint = self._hint or hint(self.game, self._adviser(), self._follower)
        return self._hint

    def deal_again(self) -> None:
        if not self.game.over:
            raise AuthorsError("this game is not over yet")
        self._games_played += 1
        self.game = Game(self.rules, stream_key(self.seed, "game", self._games_played))
        self._follower, self._file = None, ReplayFile()

    def review(self) -> Review:
        game = self.game
        decks = tuple(map(tuple, game.decks))
        return Review(Replay(self.rules, decks, tuple(game.moves), tuple(self.names), game.deal_key), self._adviser())

    def _keep(self) -> None:
        if self.save_to is not None:
            self._file.write(self.game, self.save_to, self.names)

    def save(self) -> bool:
        """Make sure that `save_to` has this game, and say so once. Returns whether it is saved."""
        self._keep()
        return self._file.announce()
