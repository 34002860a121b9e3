"""The keywords that every environment takes."""

import warnings
from dataclasses import dataclass, fields
from typing import Any, TypeAlias, TypeVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from authors_env.errors import AuthorsError
from authors_env.observation.layout import Encoding, Part, bounds, observation_layout, state_layout
from authors_env.rules import OPTIONS, Rules
from authors_env.support.values import choice, flag, real
from authors_env.view import View

Frame: TypeAlias = str | NDArray[np.uint8] | None  # what `render` returns
_Flag = TypeVar("_Flag", bool, NDArray[np.bool_])
RENDER_MODES = ("ansi", "human", "rgb_array")
RENDER_FPS = 2
_ENCODING = tuple(field.name for field in fields(Encoding))
KEYWORDS = (*_ENCODING, "reward", "win_bonus", "terminate_on_cut_off", "on_illegal", "render_mode")


def _box(parts: dict[str, Part]) -> spaces.Box:
    return spaces.Box(*bounds(parts), dtype=np.float32)


def checked_render_mode(mode: object) -> str | None:
    return None if mode is None else choice("render_mode", mode, RENDER_MODES)


@dataclass
class Settings:
    rules: Rules
    encoding: Encoding
    book_weight: float
    win_weight: float
    replace_illegal: bool
    render_mode: str | None
    _warned: bool = False
    _screen: Any = None
    terminate_on_cut_off: bool = True
    closed: bool = False  # from `close` until the next `reset`

    @classmethod
    def read(
        cls, game: str | Rules, keywords: dict[str, Any], *, on_illegal: str = "raise", also: tuple[str, ...] = ()
    ) -> "Settings":
        """Check a constructor's keywords. `also` names those that it has taken itself, for the error's hint."""
        given = {choice("option", key, (*OPTIONS, *KEYWORDS, *also)): value for key, value in keywords.items()}
        if len(given) < len(keywords):
            raise AuthorsError("an option is given twice")
        if misspelt := [key for key in also if key in given]:
            raise AuthorsError(f"spell the option {misspelt[0]!r} exactly so")
        books = choice("reward", given.get("reward", "win"), ("win", "books")) == "books"
        win_bonus = real("win_bonus", given.get("win_bonus", 0.0))
        if win_bonus and not books:
            raise AuthorsError("win_bonus adds to reward='books' only")
        return cls(
            Rules.of(game, **{key: value for key, value in given.items() if key in OPTIONS}),
            Encoding(**{key: value for key, value in given.items() if key in _ENCODING}),
            book_weight=float(books),
            win_weight=win_bonus if books else 1.0,
            replace_illegal=choice("on_illegal", given.get("on_illegal", on_illegal), ("raise", "replace"))
            == "replace",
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
        return _box(observation_layout(self.rules, **vars(self.encoding)))

    def state_space(self) -> spaces.Box:
        return _box(state_layout(self.rules))

    def action_space(self) -> "spaces.Discrete[np.int64]":
        return spaces.Discrete(self.rules.num_actions)

    def warn_of_replacement(self) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(
                "a masked action was replaced by a random legal one; use the action mask, or pass on_illegal='raise'",
                stacklevel=4,
            )

    def render(self, view: View) -> Any:
        """What `render()` returns in this mode: text, a picture, or None after showing one."""
        if self.render_mode in (None, "ansi"):
            return self.render_mode and str(view)
        if self._screen is None:
            from authors_env.render.screen import Screen

            self._screen = Screen()
        return self._screen.picture(view) if self.render_mode == "rgb_array" else self._screen.show(view)

    def close(self) -> None:
        self.closed = True
        self.close_window()

    def close_window(self) -> None:
        if self._screen is not None:
            self._screen.close()
