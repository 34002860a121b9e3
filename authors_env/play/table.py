"""One person's games against agents, whether clicked or typed."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from authors_env.agents.base import Agent
from authors_env.agents.llm import LanguageModel
from authors_env.errors import AuthorsError, IllegalMove
from authors_env.game import Game
from authors_env.moves import parse_move
from authors_env.play.adviser import Adviser, Hint, play_whole_move
from authors_env.play.lineup import Lineup
from authors_env.play.replay_file import ReplayFile
from authors_env.play.review import Review
from authors_env.replay import Replay
from authors_env.support.seeds import stream_key
from authors_env.view import View

HUMAN = "human"


class Table:
    """A person and some agents, who play one game after another.

    Args:
        lineup: Has the rules and the seed, and made the agents. The first game is dealt as `Game(rules, seed)`.
        seat: The person's seat.
        agents: The agent in each other seat.
        adviser: The agent that gives hints. Without one, the default agent is loaded when a hint is first wanted.
        save_to: A replay file that is written after every move, so that nothing that ends the process loses the game.
    """

    def __init__(
        self,
        lineup: Lineup,
        seat: int,
        agents: Mapping[int, Agent],
        adviser: Agent | None = None,
        save_to: Path | None = None,
    ) -> None:
        self.rules, self.seat, self.lineup = lineup.rules, seat, lineup
        self.names = [HUMAN if other == seat else agents[other].name for other in range(self.rules.players)]
        self._agents, self._named_adviser, self._save_to = agents, adviser, save_to
        self._games_played = 0
        self._deal(lineup.seed)

    def _deal(self, seed: int) -> None:
        self.game = Game(self.rules, seed)
        self._file = ReplayFile()
        self._adviser: Adviser | None = None
        self._hint: Hint | None = None

    @cached_property
    def _advising_agent(self) -> Agent:
        return self._named_adviser or self.lineup.adviser(None)

    @property
    def view(self) -> View:
        """All that the person may know."""
        return self.game.view(self.seat)

    @property
    def my_turn(self) -> bool:
        """Whether the person is to move."""
        return not self.game.over and self.game.turn == self.seat

    def play(self, move: object) -> None:
        """Play the person's `move`. A claim comes whole, so that it can be called off until the last card."""
        parsed = parse_move(self.rules, move)
        actions = self.view.to_actions(str(move))
        if parsed.verb == "claim" and not parsed.seats:
            raise IllegalMove("a claim names a holder for each of its six cards, like 'claim low-C 0 0 2 4 4 2'")
        for action in actions:
            self.game.play_action(action)
        self._hint = None
        self._write()

    def advance(self) -> None:
        """Let the agent on turn make one move."""
        play_whole_move(self.game, self._agents[self.game.turn])
        self._write()

    def hint(self) -> Hint:
        """Advice for the person's own turn. It stays the same until they move."""
        if not self.my_turn:
            raise IllegalMove("hints are for your own turn")
        if self._adviser is None:
            self._adviser = Adviser(self._advising_agent, self.game)
        if self._hint is None:
            self._hint = self._adviser.hint(self.game)
        return self._hint

    def notes(self) -> list[str]:
        """A sentence for each language model at the table that had moves of this game played for it."""
        return [
            f"The model in seat {seat} stated no legal move in {count} of its decisions, so a random one was played."
            for seat, agent in sorted(self._agents.items())
            if isinstance(agent, LanguageModel) and (count := agent.usage(self.game).replaced)
        ]

    def deal_again(self) -> None:
        """Start another game among the same players, once this one is over."""
        if not self.game.over:
            raise AuthorsError("this game is not over yet")
        self._games_played += 1
        self._deal(stream_key(self.lineup.seed, "game", self._games_played))

    def review(self) -> Review:
        """The game so far, for the replay viewer. It shows every hand."""
        game = self.game
        decks = tuple(tuple(deck) for deck in game.decks)
        replay = Replay(self.rules, decks, tuple(game.moves), tuple(self.names), game.deal_key)
        return Review(replay, self.lineup, self._named_adviser)

    def save(self) -> bool:
        """Make sure that the replay file has this game, and say so once. Returns whether it is saved."""
        self._write()
        return self._file.announce()

    def _write(self) -> None:
        if self._save_to is not None:
            self._file.write(self.game, self._save_to, self.names)
