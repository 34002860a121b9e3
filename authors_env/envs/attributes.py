"""A setting that is assigned to an environment takes effect or is refused. It is never stored and ignored."""

from typing import Any

from authors_env.envs.settings import KEYWORDS, Settings, checked_render_mode
from authors_env.errors import AuthorsError
from authors_env.rules import OPTIONS

SETTINGS = (
    *OPTIONS, *KEYWORDS, "game", "rules", "np_random", "mask", "max_cycles", "opponents", "partner", "seat",
    "trust_pickle", "trust_code", "num_envs", "n_envs", "threads", "reuse_buffers", "autoreset_mode",
    "max_episode_steps",
)  # fmt: skip
_UNSET = object()


class _Fixed:
    """An attribute that only the constructor sets. A `__setattr__` would slow every step down."""

    def __init__(self, name: str) -> None:
        # Not through `vars(env)`: once that is asked for, Python reads all of the object's attributes more slowly.
        self.name, self.store = name, f"_fixed_{name}"

    def __get__(self, env: Any, _owner: type | None = None) -> Any:
        value = self if env is None else getattr(env, self.store, _UNSET)
        if value is _UNSET:
            raise AttributeError(f"{type(env).__name__!r} object has no attribute {self.name!r}")
        return value

    def __set__(self, env: Any, value: Any) -> None:
        if env._sealed and getattr(env, self.store, _UNSET) != value:
            remedy = "give a seed" if self.name == "np_random" else "make a new one with the keywords that you want"
            raise AuthorsError(f"{self.name} cannot be set on this environment; {remedy}")
        setattr(env, self.store, value)


class Configured:
    """The base of every form. A form lets a setting change by defining a property of its name."""

    settings: Settings
    _sealed = False

    def _seal(self) -> None:
        # A user's subclass may have a use of its own for a name like `reward`.
        self._sealed = type(self).__module__.startswith("authors_env.")


for _name in SETTINGS:
    setattr(Configured, _name, _Fixed(_name))


class SingleGame(Configured):
    """A form that always has its `Game` at hand, so that it can begin to render at any time."""

    @property
    def render_mode(self) -> str | None:
        """None, "ansi", "human" or "rgb_array". It may be assigned."""
        return self.settings.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.settings.render_mode = checked_render_mode(mode)
