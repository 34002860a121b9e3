"""What the two PettingZoo forms share: one `Game`, with every seat played by the caller."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from authors_env.envs.attributes import SingleGame
from authors_env.envs.resets import Options, closed, given_start, not_reset, unplayable
from authors_env.envs.settings import RENDER_FPS, RENDER_MODES, Frame, Settings
from authors_env.errors import AuthorsError, IllegalMove, MalformedMove, unknown
from authors_env.game import Game
from authors_env.rules import Rules
from authors_env.support.seeds import checked_seed, stream_key
from authors_env.support.values import choice, whole
from authors_env.tables.kernels import MAX_REDEALS

Observation = Any  # a dict of the vector and the mask; with `mask="info"`, the vector
_Spaces = dict[str, spaces.Space[Any]]


class AllSeats(SingleGame):
    """The base of the AEC and parallel environments. `AuthorsEnv` describes its arguments."""

    metadata: dict[str, Any] = {  # noqa: RUF012  (PettingZoo declares it so)
        "name": "authors_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    rules: Rules

    def __init__(
        self,
        game: str | Rules = "authors",
        *,
        mask: str = "observation",
        max_cycles: int | None = None,
        **keywords: Any,
    ) -> None:
        self.settings = settings = Settings.read(game, keywords, also=("game", "mask", "max_cycles"))
        self._mask_in_info = choice("mask", mask, ("observation", "info")) == "info"
        self._given_rules = settings.rules
        self.max_cycles = max_cycles
        self.metadata = {**self.metadata, "name": f"{self.rules.game.replace('-', '_')}_v{settings.encoding.version}"}
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self.agents: list[str] = []
        # Each agent has spaces of its own, so that they can be seeded apart.
        self.action_spaces: _Spaces = {agent: settings.action_space() for agent in self.possible_agents}
        self.observation_spaces: _Spaces = {agent: self._observation_space() for agent in self.possible_agents}
        self.state_space = settings.state_space()
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._game: Game | None = None
        self._seed = self._games_dealt = self._moves = 0
        self._keeps_seed = False  # once it has been seeded or played
        self._paid: list[float] = []  # by seat, the sum of this game's rewards
        self._seal()

    def _observation_space(self) -> spaces.Space[Any]:
        vector = self.settings.observation_space()
        if self._mask_in_info:
            return vector
        return spaces.Dict(observation=vector, action_mask=spaces.Box(0, 1, (self.rules.num_actions,), np.int8))

    @property
    def max_cycles(self) -> int | None:
        """Lowers `max_asks` to this many for each player. It may be assigned, for the games to come."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, cycles: int | None) -> None:
        rules = self._given_rules
        if cycles is not None:
            cycles = whole("max_cycles", cycles, 1)
            rules = rules.replace(max_asks=min(cycles * rules.players, rules.max_asks))
        self._max_cycles = cycles
        self.settings.rules = self._fixed_rules = rules  # where the read-only `rules` is kept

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

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """The space of this agent's observations. All agents' spaces are equal."""
        return self.observation_spaces[self.possible_agents[self._seat(agent)]]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """The space of this agent's actions. All agents' spaces are equal."""
        return self.action_spaces[self.possible_agents[self._seat(agent)]]

    def observe(self, agent: str) -> Observation:
        """What this agent may see now. Off turn its mask is all zero."""
        vector, mask = self.game.observe(self._seat(agent), self.settings.encoding)
        return vector if self._mask_in_info else {"observation": vector, "action_mask": mask}

    def state(self) -> NDArray[np.float32]:
        """The whole truth, for critics; see `state_layout`."""
        return self.game.state()

    def render(self) -> Frame:
        """The table as the seat on turn sees it."""
        return self.settings.render(self.game.view(self.game.turn)) if self.render_mode else None

    def close(self) -> None:
        """Close the window, if any. `step` is then refused until the next `reset`."""
        self.settings.close()

    def _deal(self, seed: int | None, options: Options) -> None:
        """Start a game in which somebody has a move. A refusal leaves the environment as it was."""
        start = given_start(self.rules, options)
        # Until it is seeded or played, each reset draws afresh, so that copies of a new environment deal apart.
        keeps_seed = self._keeps_seed or seed is not None or self._moves > 0
        if keeps_seed and seed is None:
            seed, first = self._seed, self._games_dealt
        else:
            seed, first = checked_seed(seed), 0
        stream = stream_key(seed, "deal")
        for number in range(first, first + (MAX_REDEALS if start is None else 1)):
            game = start.copy() if isinstance(start, Game) else Game(self.rules, deal_key=stream ^ number, deck=start)
            if not game.over:
                break
        else:
            raise unplayable(self.rules, "anyone", start)
        self._game, self._moves = game, 0
        self._seed, self._games_dealt, self._keeps_seed = seed, number + 1, keeps_seed
        # Dealt books are paid with the first step, but what was won before a given position is not.
        self._paid = game.earned(*self.settings.weights) if isinstance(start, Game) else [0.0] * self.rules.players
        self.agents = self.possible_agents.copy()
        self.settings.closed = False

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
            noise = stream_key(self._seed, "replacement", self._games_dealt, self._moves)
            game.play_action(legal[noise % len(legal)])
            replaced = True
        self._moves += 1
        return replaced

    def _pay(self, game: Game) -> dict[str, float]:
        """What each agent has earned since the last call, or since before the deal."""
        settings = self.settings
        if settings.book_weight or game.over:
            paid = self._paid
            earned = game.earned(settings.book_weight, settings.win_weight)
            if earned != paid:
                self._paid = earned
                return {agent: earned[seat] - paid[seat] for agent, seat in self._seats.items()}
        return dict.fromkeys(self.possible_agents, 0.0)

    def _info(self, replaced: bool = False) -> dict[str, Any]:
        return {"illegal_action": replaced} if self.settings.replace_illegal else {}

    def _with_masks(self, infos: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """New infos that hold each agent's mask."""
        game = self.game
        masks = {agent: np.zeros(self.rules.num_actions, np.int8) for agent in infos}
        if not game.over:
            masks[self.possible_agents[game.turn]] = game.view(game.turn).action_mask()
        return {agent: {**info, "action_mask": masks[agent]} for agent, info in infos.items()}

    def _terminated(self, game: Game) -> bool:
        return game.over and self.settings.terminated(game.over, game.truncated)

    def _why_no_step(self) -> AuthorsError:
        if self.settings.closed:
            return closed()
        return not_reset() if self._game is None else IllegalMove("the game is over; call reset()")
