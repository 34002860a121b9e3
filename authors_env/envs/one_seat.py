"""The Gymnasium form: the caller plays one seat, and agents play the others."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from authors_env.envs.attributes import SETTINGS, SingleGame, WithOpponents
from authors_env.envs.learner_forms import GeneratorSeeded
from authors_env.envs.learners import KEYWORDS, Learners
from authors_env.envs.resets import given_start
from authors_env.envs.settings import RENDER_FPS, RENDER_MODES, Frame, Settings
from authors_env.errors import IllegalMove
from authors_env.game import Game
from authors_env.moves import checked_action
from authors_env.rules import Rules

Vector = NDArray[np.float32]


class OneSeatEnv(GeneratorSeeded, SingleGame, WithOpponents, gymnasium.Env[Any, Any]):
    """What `gymnasium.make("authors_env:Authors-v0")` makes: the caller plays one seat, and agents play the others.

    A step runs until the learner is on turn again or the game is over, and pays for all that happened in it.
    The info holds `action_mask`, `seat` and `illegal_action`, and at the end `win_share` and `books`.

    Args:
        game: A preset's name, or `Rules`.
        opponents: An agent as `make_agent` takes it, or a list from which each seat of each game is drawn. A model
            or a module is copied, so it does not change as the original learns.
        partner: The learner's teammates in Literature, given in the same way. None draws them from `opponents`.
        seat: The learner's seat. None draws it for each game.
        trust_pickle: Allows a `.zip` as an agent. Loading one runs code from the file.
        trust_code: Allows a checkpoint that names the code of its network.
        **keywords: As for `authors_env.env`, but `on_illegal` defaults to "replace".
    """

    _episodes: Learners
    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        game: str | Rules = "authors",
        *,
        opponents: object = "closer",
        partner: object = None,
        seat: int | None = None,
        trust_pickle: bool = False,
        trust_code: bool = False,
        **keywords: Any,
    ) -> None:
        self.settings = settings = Settings.read(game, keywords, on_illegal="replace", also=KEYWORDS)
        self.rules = settings.rules
        self.observation_space, self.action_space = settings.observation_space(), settings.action_space()
        self.state_space = settings.state_space()
        self._episodes = Learners(
            settings,
            1,
            opponents,
            partner,
            seat=seat,
            trust_pickle=trust_pickle,
            trust_code=trust_code,
            record=True,
            threads=1,
        )
        self._over = False
        self._game_was_read = False
        self._seal()

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Gymnasium's way to set an attribute through wrappers. A setting is taken here, and not by a wrapper."""
        return super().set_wrapper_attr(name, value, force=force or name in SETTINGS)

    @property
    def game(self) -> Game:
        """The game in progress, with every hand in it. Read it; moves go through `step`."""
        self._episodes.require_ready()
        self._game_was_read = True
        return self._episodes.tables.game(0)

    @property
    def seat(self) -> int:
        """The learner's seat in this game. Assigning a seat, or None to draw it, applies from the next game on."""
        self._episodes.require_ready()
        return int(self._episodes.seats[0])

    @seat.setter
    def seat(self, seat: int | None) -> None:
        self._episodes.fix_seat(seat)

    @property
    def players(self) -> list[str | None]:
        """The name of the agent in each seat of this game; None for the learner."""
        self._episodes.require_ready()
        return self._episodes.seating.names(0)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        """Start a game, and play up to the learner's first move.

        Args:
            seed: Fixes this game and all that follow. Without one, the deals go on from where they are.
            options: `"deck"` gives the first hand's cards in dealing order, or `"game"` a `Game` to go on from.
                Unless `seat` is set, the learner takes the seat that is on turn in that game.
        """
        start = given_start(self.rules, options)
        self._episodes.reset(self._episodes.tables.all_rows, [self._seed_of_reset(seed)], [start])
        self._over = self._game_was_read = False
        return self._report(replaced=False)

    def step(self, action: Any) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        """Play the learner's action, and the others' up to its next turn."""
        episodes, tables = self._episodes, self._episodes.tables
        episodes.require_open()
        if self._over:
            raise IllegalMove("the game is over; call reset()")
        actions = np.array([checked_action(self.rules, action)], np.int64)
        illegal = tables.find_illegal(actions, replace=self.settings.replace_illegal).item()
        if illegal:
            if not self.settings.replace_illegal:
                raise tables.refusal(0, int(actions[0]))
            self.settings.warn_of_replacement()
        outcome = episodes.play(actions)
        terminated, truncated = outcome.terminated.item(), outcome.truncated.item()
        self._over = terminated or truncated
        if self._game_was_read:
            tables.game(0)  # keeps the `Game` that the caller holds level with the table
        observation, info = self._report(replaced=illegal)
        if self._over:
            info |= {name: values.item() for name, values in episodes.results(tables.all_rows).items()}
        return observation, outcome.rewards.item(), terminated, truncated, info

    def _report(self, replaced: bool) -> tuple[Vector, dict[str, Any]]:
        vectors, masks = self._episodes.observe()
        self._episodes.show()
        return vectors[0], {"action_mask": masks[0], "seat": self._episodes.seats.item(), "illegal_action": replaced}

    def action_masks(self) -> NDArray[np.int8]:
        """The learner's mask, where sb3-contrib looks for it."""
        return np.asarray(self._episodes.masks()[0])

    def state(self) -> Vector:
        """The whole truth, for critics; see `state_layout`."""
        return np.asarray(self._episodes.state()[0])

    def render(self) -> Frame:
        """The table as the learner sees it."""
        return self._episodes.render(0)

    def close(self) -> None:
        """Close the window and end the agents' programs. `step` is then refused until the next `reset`."""
        self._episodes.close()
