"""The Gymnasium form: the caller plays one seat, and agents play the others."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from authors_env.envs.deals import given_deck
from authors_env.envs.learners import KEYWORDS, Learners
from authors_env.envs.settings import RENDER_FPS, RENDER_MODES, Settings
from authors_env.errors import IllegalMove
from authors_env.game import Game
from authors_env.moves import checked_action
from authors_env.rules import Rules
from authors_env.support.seeds import checked_seed

Vector = NDArray[np.float32]


class OneSeatEnv(gymnasium.Env[Any, Any]):
    """A step runs until the learner is on turn again or the game is over, and pays for all that happened in it."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        game: str | Rules = "authors",
        *,
        opponents: Any = "closer",
        partner: Any = None,
        seat: int | None = None,
        trust_pickle: bool = False,
        trust_code: bool = False,
        **keywords: Any,
    ) -> None:
        self.settings = settings = Settings.read(game, keywords, on_illegal="replace", also=KEYWORDS)
        self.rules, self.render_mode = settings.rules, settings.render_mode
        self.observation_space, self.action_space = settings.observation_space(), settings.action_space()
        self.state_space = settings.state_space()
        self._learners = Learners(
            settings,
            1,
            opponents,
            seat,
            partner=partner,
            trust_pickle=trust_pickle,
            trust_code=trust_code,
            record=True,
            threads=1,
        )
        self._over = self._watched = False

    @property
    def game(self) -> Game:
        """The game in progress, with every hand in it. Read it; moves go through `step`."""
        self._learners.require_ready()
        self._watched = True
        return self._learners.tables.game(0)

    @property
    def seat(self) -> int:
        """The learner's seat in this game."""
        self._learners.require_ready()
        return int(self._learners.seats[0])

    @property
    def players(self) -> list[str | None]:
        """The name of the agent in each seat of this game; None for the learner."""
        self._learners.require_ready()
        return self._learners.opponents.names(0)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        seed, deck = None if seed is None else checked_seed(seed), given_deck(self.rules, options)
        super().reset(seed=seed)
        self._learners.reset([seed], {deck: self._learners.tables.all_rows})
        self._over = self._watched = False
        return self._report(False)

    def step(self, action: Any) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        learners, tables = self._learners, self._learners.tables
        learners.require_ready()
        if self._over:
            raise IllegalMove("the game is over; call reset()")
        actions = np.array([checked_action(self.rules, action)], np.int64)
        replaced = tables.find_illegal(actions, replace=self.settings.replace_illegal)
        if replaced[0]:
            if not self.settings.replace_illegal:
                raise tables.refusal(0, int(actions[0]))
            self.settings.warn_of_replacement()
        outcome = learners.play(actions, replaced)
        terminated, truncated = outcome.terminated.item(), outcome.truncated.item()
        self._over = terminated or truncated
        if self._watched:
            tables.game(0)  # keeps the `Game` that the caller holds level with the table
        observation, info = self._report(replaced.item())
        if self._over:
            info |= {name: values.item() for name, values in learners.results(tables.all_rows).items()}
        return observation, outcome.rewards.item(), terminated, truncated, info

    def _report(self, replaced: bool) -> tuple[Vector, dict[str, Any]]:
        vectors, masks = self._learners.observe()
        self._learners.show()
        return vectors[0], {"action_mask": masks[0], "seat": self._learners.seats.item(), "illegal_action": replaced}

    def action_masks(self) -> NDArray[np.int8]:
        """The learner's mask, where sb3-contrib looks for it."""
        return np.asarray(self._learners.masks()[0])

    def set_opponents(self, opponents: Any) -> None:
        """Draw the other seats from this agent, or list of agents, from the next game on."""
        self._learners.opponents.replace(opponents)

    def set_partner(self, partner: Any) -> None:
        """As `set_opponents`, for the learner's teammates. None draws them from the opponents."""
        self._learners.opponents.replace_partner(partner)

    def state(self) -> Vector:
        """The whole truth, for critics; see `state_layout`."""
        return np.asarray(self._learners.state()[0])

    def render(self) -> Any:
        return self._learners.render(0)

    def close(self) -> None:
        self.settings.close_window()
