"""One person's games against agents, whether clicked or typed."""

import os
import sys
from collections.abc import Callable, Mapping
from functools import cache
from itertools import count
from pathlib import Path

from authors_env.agents.base import Agent
from authors_env.errors import AuthorsError, IllegalMove
from authors_env.game import Game
from authors_env.moves import parse_move
from authors_env.play.advice import Hint, hint, play_whole_move
from authors_env.play.review import Review
from authors_env.replay import Replay, save_replay
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.view import View

HUMAN = "human"


class Sitting:
    """The first game is dealt as `Game(rules, seed)`. `adviser` is called when the first hint is wanted."""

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
        self._seed, self._agents, self._adviser = seed, agents, cache(adviser)
        self._games_played = 0
        self._hint: Hint | None = None
        self._saved = False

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

    def advance(self) -> None:
        """One move by the agent on turn."""
        play_whole_move(self.game, self._agents[self.game.turn])

    def hint(self) -> Hint:
        """Advice for the person's own turn. It stays the same until they move."""
        if not self.my_turn:
            raise IllegalMove("hints are for your own turn")
        self._hint = self._hint or hint(self.game, self._adviser())
        return self._hint

    def deal_again(self) -> None:
        if not self.game.over:
            raise AuthorsError("this game is not over yet")
        self._games_played += 1
        self.game, self._saved = Game(self.rules, stream_key(self._seed, "game", self._games_played)), False

    def review(self) -> Review:
        game = self.game
        decks = tuple(map(tuple, game.decks))
        return Review(Replay(self.rules, decks, tuple(game.moves), tuple(self.names), game.deal_key), self._adviser())

    def save(self) -> bool:
        """Write this game to `save_to`, once, and say so. Later games get a number. Returns whether it is saved."""
        if self.save_to is not None and not self._saved and (self.game.over or self.game.moves):
            path, numbers = self.save_to, count(2)
            while os.path.lexists(path):
                path = self.save_to.with_stem(f"{self.save_to.stem}-{next(numbers)}")
            try:
                save_replay(self.game, path, names=self.names)
            except AuthorsError as error:
                # The game is still here, to be saved some other way.
                print(f"authors: {error}", file=sys.stderr)
            else:
                self._saved = True
                print(f"Saved {path}", flush=True)
        return self._saved
