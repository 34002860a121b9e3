"""The keywords that every environment takes."""

import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from authors_env.errors import AuthorsError
from authors_env.networks.spec import ENCODING_KEYWORDS
from authors_env.observation.layout import Encoding, Part, bounds, observation_layout, state_layout
from authors_env.rules import OPTIONS, Rules
from authors_env.support.values import choice, flag, real
from authors_env.view import View

if TYPE_CHECKING:
    from authors_env.render.screen import Screen

RENDER_MODES = ("ansi", "human", "rgb_array")
RENDER_FPS = 2
KEYWORDS = (*ENCODING_KEYWORDS, "reward", "win_bonus", "terminate_on_cut_off", "on_illegal", "render_mode")

Frame: TypeAlias = str | NDArray[np.uint8] | None  # what `render` returns
_Flag = TypeVar("_Flag", bool, NDArray[np.bool_])


def _box(parts: dict[str, Part]) -> spaces.Box:
    return spaces.Box(*bounds(parts), dtype=np.float32)


def checked_render_mode(mode: object) -> str | None:
    """One of `RENDER_MODES`, or None."""
    return None if mode is None else choice("render_mode", mode, RENDER_MODES)


@dataclass
class Settings:
    """An environment's checked keywords, and the spaces and rendering that follow from them.

    Attributes:
        rules: The rules of its games.
        encoding: What an observation holds.
        book_weight: The weight of the `books` reward.
        win_weight: The weight of the `win` reward.
        replace_illegal: Whether a masked action is replaced, rather than refused.
        render_mode: One of `RENDER_MODES`, or None.
        terminate_on_cut_off: Whether a game that reaches `max_asks` is terminated as well as truncated.
        closed: True from `close` until the next `reset`.
    """

    rules: Rules
    encoding: Encoding
    book_weight: float
    win_weight: float
    replace_illegal: bool
    render_mode: str | None
    terminate_on_cut_off: bool
    closed: bool = field(default=False, init=False)
    _warned: bool = field(default=False, init=False)
    _screen: "Screen | None" = field(default=None, init=False)

    @classmethod
    def read(
        cls, game: str | Rules, keywords: dict[str, Any], *, on_illegal: str = "raise", also: tuple[str, ...] = ()
    ) -> "Settings":
        """Check a constructor's keywords.

        Args:
            game: A preset's name, or `Rules`.
            keywords: The options of `Rules`, and `KEYWORDS`.
            on_illegal: The form's default for that keyword.
            also: The keywords that the constructor has taken itself, for the hint after a misspelt one.
        """
        given = {choice("option", key, (*OPTIONS, *KEYWORDS, *also)): value for key, value in keywords.items()}
        if len(given) < len(keywords):
            raise AuthorsError("an option is given twice")
        if misspelt := [key for key in also if key in given]:
            raise AuthorsError(f"spell the option {misspelt[0]!r} exactly so")
        pays_books = choice("reward", given.get("reward", "win"), ("win", "books")) == "books"
        win_bonus = real("win_bonus", given.get("win_bonus", 0.0))
        if win_bonus and not pays_books:
            raise AuthorsError("win_bonus adds to reward='books' only")
        on_illegal = choice("on_illegal", given.get("on_illegal", on_illegal), ("raise", "replace"))
        return cls(
            rules=Rules.of(game, **{key: value for key, value in given.items() if key in OPTIONS}),
            encoding=Encoding(**{key: value for key, value in given.items() if key in ENCODING_KEYWORDS}),
            book_weight=float(pays_books),
            win_weight=win_bonus if pays_books else 1.0,
            replace_illegal=on_illegal == "replace",
            render_mode=checked_render_mode(given.get("render_mode")),
            terminate_on_cut_off=flag("terminate_on_cut_off", given.get("terminate_on_cut_off", True)),
        )

    @property
    def weights(self) -> tuple[float, float]:
        """The weights of the `books` reward and of the `win` reward."""
        return self.book_weight, self.win_weight

    def terminated(self, over: _Flag, cut_off: _Flag) -> _Flag:
        """Whether a game counts as terminated. One that is cut off is paid its outcome, so by default it does."""
        return over if self.terminate_on_cut_off else over ^ cut_off

    def observation_space(self) -> spaces.Box:
        """A new space for one seat's observation vector."""
        return _box(observation_layout(self.rules, **vars(self.encoding)))

    def state_space(self) -> spaces.Box:
        """A new space for what `state()` returns."""
        return _box(state_layout(self.rules))

    def action_space(self) -> "spaces.Discrete[np.int64]":
        """A new space for one seat's action."""
        return spaces.Discrete(self.rules.num_actions)

    def warn_of_replacement(self) -> None:
        """Say, the first time only, that a masked action was replaced."""
        if not self._warned:
            self._warned = True
            warnings.warn(
                "a masked action was replaced by a random legal one; use the action mask, or pass on_illegal='raise'",
                stacklevel=4,
            )

    def render(self, view: View) -> Frame:
        """The view as text or as a picture, by the render mode. In `human` mode it is shown, and None is returned."""
        if self.render_mode is None:
            return None
        if self.render_mode == "ansi":
            return str(view)
        if self._screen is None:
            from authors_env.render.screen import Screen

            self._screen = Screen(RENDER_FPS)
        if self.render_mode == "rgb_array":
            return self._screen.picture(view)
        self._screen.show(view)
        return None

    def close(self) -> None:
        """Close the window, if there is one, and refuse steps until the next reset."""
        self.closed = True
        if self._screen is not None:
            self._screen.close()
