"""What the two PettingZoo forms share: one `Game`, with every seat played by the caller."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from authors_env.envs.deals import given_deck, not_reset, unplayable
from authors_env.envs.settings import RENDER_FPS, RENDER_MODES, Settings
from authors_env.errors import AuthorsError, IllegalMove, MalformedMove, unknown
from authors_env.game import Game
from authors_env.rules import Rules
from authors_env.support.seeds import checked_seed, stream_key
from authors_env.support.values import whole
from authors_env.tables.kernels import MAX_REDEALS

Observation = dict[str, NDArray[Any]]


class AllSeats:
    metadata: dict[str, Any] = {  # noqa: RUF012  (PettingZoo declares it so)
        "name": "authors_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(self, game: str | Rules = "authors", *, max_cycles: int | None = None, **keywords: Any) -> None:
        self.settings = settings = Settings.read(game, keywords, also=("game", "max_cycles"))
        if max_cycles is not None:
            asks = whole("max_cycles", max_cycles, 1) * settings.rules.players
            settings.rules = settings.rules.replace(max_asks=min(asks, settings.rules.max_asks))
        self.rules, self.render_mode = settings.rules, settings.render_mode
        self.metadata = {**self.metadata, "name": f"{self.rules.game.replace('-', '_')}_v{settings.encoding.version}"}
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self.agents: list[str] = []
        # Each agent has spaces of its own, so that they can be seeded apart.
        self.action_spaces: dict[str, Any] = {agent: settings.action_space() for agent in self.possible_agents}
        self.observation_spaces: dict[str, Any] = {
            agent: spaces.Dict(
                observation=settings.observation_space(),
                action_mask=spaces.Box(0, 1, (self.rules.num_actions,), np.int8),
            )
            for agent in self.possible_agents
        }
        self.state_space = settings.state_space()
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._game: Game | None = None
        self._seed, self._games_dealt, self._moves = checked_seed(None), 0, 0
        self._paid: list[float] = []

    @property
    def game(self) -> Game:
        """The game in progress, with every hand in it. Read it; moves go through `step`."""
        if self._game is None:
            raise not_reset()
        return self._game

    def _seat(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except (KeyError, TypeError):
            raise unknown("agent", agent, self._seats) from None

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[self.possible_agents[self._seat(agent)]]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[self.possible_agents[self._seat(agent)]]

    def observe(self, agent: str) -> Observation:
        vector, mask = self.game.observe(self._seat(agent), self.settings.encoding)
        return {"observation": vector, "action_mask": mask}

    def state(self) -> NDArray[np.float32]:
        """The whole truth, for critics; see `state_layout`."""
        return self.game.state()

    def render(self) -> Any:
        """The table as the seat on turn sees it."""
        return self.settings.render(self.game.view(self.game.turn)) if self.render_mode else None

    def close(self) -> None:
        self.settings.close_window()

    def _deal(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        """Start a game in which somebody has a move. A refusal leaves the environment as it was."""
        deck = given_deck(self.rules, options)
        seed, first = (self._seed, self._games_dealt) if seed is None else (checked_seed(seed), 0)
        stream = stream_key(seed, "deal")
        for number in range(first, first + (MAX_REDEALS if deck is None else 1)):
            game = Game(self.rules, deal_key=stream ^ number, deck=deck)
            if not game.over:
                self._game, self._seed, self._games_dealt, self._moves = game, seed, number + 1, 0
                self._paid = [0.0] * self.rules.players
                self.agents = self.possible_agents.copy()
                return
        raise unplayable(self.rules, "anyone", deck)

    def _play(self, game: Game, action: Any) -> bool:
        """Play the mover's action. Returns whether it was replaced."""
        replaced = False
        try:
            game.play_action(action)
        except IllegalMove as error:
            if isinstance(error, MalformedMove) or not self.settings.replace_illegal:
                raise
            self.settings.warn_of_replacement()
            legal = np.flatnonzero(game.view(game.turn).action_mask())
            game.play_action(legal[stream_key(self._seed, "replacement", self._games_dealt, self._moves) % len(legal)])
            replaced = True
        self._moves += 1
        return replaced

    def _pay(self, game: Game) -> dict[str, float]:
        """What each agent has earned since the last call, or since before the deal."""
        settings = self.settings
        if settings.book_weight or game.over:
            earned, paid = game.earned(settings.book_weight, settings.win_weight), self._paid
            if earned != paid:
                self._paid = earned
                return {agent: earned[seat] - paid[seat] for agent, seat in self._seats.items()}
        return dict.fromkeys(self.possible_agents, 0.0)

    def _info(self, replaced: bool = False) -> dict[str, Any]:
        return {"illegal_action": replaced} if self.settings.replace_illegal else {}

    def _over(self) -> AuthorsError:
        return not_reset() if self._game is None else IllegalMove("the game is over; call reset()")
