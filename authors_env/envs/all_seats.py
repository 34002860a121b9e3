"""What the two PettingZoo forms share: one `Game`, with every seat played by the caller."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from authors_env.envs.attributes import SingleGame
from authors_env.envs.resets import closed, given_start, not_reset, unplayable
from authors_env.envs.settings import RENDER_FPS, RENDER_MODES, Settings
from authors_env.errors import AuthorsError, IllegalMove, MalformedMove, unknown
from authors_env.game import Game
from authors_env.rules import Rules
from authors_env.support.seeds import checked_seed, stream_key
from authors_env.support.values import choice, whole
from authors_env.tables.kernels import MAX_REDEALS

Observation = Any  # a dict of the vector and the mask; with `mask="info"`, the vector


class AllSeats(SingleGame):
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
        self.action_spaces: dict[str, Any] = {agent: settings.action_space() for agent in self.possible_agents}
        self.observation_spaces: dict[str, Any] = {agent: self._observation_space() for agent in self.possible_agents}
        self.state_space = settings.state_space()
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._game: Game | None = None
        self._settled = False
        self._seed = self._games_dealt = self._moves = 0
        self._paid: list[float] = []
        self._seal()

    def _observation_space(self) -> spaces.Space[Any]:
        vector, mask = self.settings.observation_space(), spaces.Box(0, 1, (self.rules.num_actions,), np.int8)
        return vector if self._mask_in_info else spaces.Dict(observation=vector, action_mask=mask)

    @property
    def max_cycles(self) -> int | None:
        """It lowers `max_asks` to this many for each player. It may be assigned, for the games to come."""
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

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[self.possible_agents[self._seat(agent)]]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[self.possible_agents[self._seat(agent)]]

    def observe(self, agent: str) -> Observation:
        """What this agent may see now. Off turn its mask is all zero."""
        vector, mask = self.game.observe(self._seat(agent), self.settings.encoding)
        return vector if self._mask_in_info else {"observation": vector, "action_mask": mask}

    def state(self) -> NDArray[np.float32]:
        """The whole truth, for critics; see `state_layout`."""
        return self.game.state()

    def render(self) -> Any:
        """The table as the seat on turn sees it."""
        return self.settings.render(self.game.view(self.game.turn)) if self.render_mode else None

    def close(self) -> None:
        """Close the window, if any. `step` is then refused until the next `reset`."""
        self.settings.close()

    def _deal(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        """Start a game in which somebody has a move. A refusal leaves the environment as it was."""
        start = given_start(self.rules, options)
        # Until it is seeded or played, each reset draws afresh, so that copies of a new environment deal apart.
        settled = self._settled or seed is not None or self._moves > 0
        seed, first = (self._seed, self._games_dealt) if settled and seed is None else (checked_seed(seed), 0)
        stream = stream_key(seed, "deal")
        for number in range(first, first + (MAX_REDEALS if start is None else 1)):
            game = start.copy() if isinstance(start, Game) else Game(self.rules, deal_key=stream ^ number, deck=start)
            if not game.over:
                self._game, self._seed, self._games_dealt, self._moves = game, seed, number + 1, 0
                self._settled, self.settings.closed = settled, False
                self._paid = (
                    game.earned(*self.settings.weights)
                    if isinstance(start, Game)
                    else [0.0] * len(self.possible_agents)
                )
                self.agents = self.possible_agents.copy()
                return
        raise unplayable(self.rules, "anyone", start)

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

    def _with_masks(self, infos: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """New infos that hold each agent's mask."""
        game, size = self.game, self.rules.num_actions
        masks = {agent: np.zeros(size, np.int8) for agent in infos}
        if not game.over:
            masks[self.possible_agents[game.turn]] = game.view(game.turn).action_mask()
        return {agent: {**info, "action_mask": masks[agent]} for agent, info in infos.items()}

    def _terminated(self, game: Game) -> bool:
        return game.over and (self.settings.terminate_on_cut_off or not game.truncated)

    def _over(self) -> AuthorsError:
        if self.settings.closed:
            return closed()
        return not_reset() if self._game is None else IllegalMove("the game is over; call reset()")
