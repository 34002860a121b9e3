"""A setting that is assigned to an environment takes effect or is refused. It is never stored and ignored."""

from typing import TYPE_CHECKING

from authors_env.envs.settings import KEYWORDS, Settings, checked_render_mode
from authors_env.errors import AuthorsError
from authors_env.rules import OPTIONS

if TYPE_CHECKING:
    from authors_env.envs.episodes import Episodes

SETTINGS = (
    *OPTIONS, *KEYWORDS, "game", "rules", "np_random", "mask", "max_cycles", "opponents", "partner", "seat",
    "trust_pickle", "trust_code", "num_envs", "n_envs", "threads", "reuse_buffers", "autoreset_mode",
    "max_episode_steps", "mixed_tables",
)  # fmt: skip
_UNSET = object()


class _Fixed:
    """An attribute that only the constructor sets. A `__setattr__` would slow every step down."""

    def __init__(self, name: str) -> None:
        # Not through `vars(env)`: once that is asked for, Python reads all of the object's attributes more slowly.
        self.name, self.store = name, f"_fixed_{name}"

    def __get__(self, env: "Configured | None", _owner: type | None = None) -> object:
        value = self if env is None else getattr(env, self.store, _UNSET)
        if value is _UNSET:
            raise AttributeError(f"{type(env).__name__!r} object has no attribute {self.name!r}")
        return value

    def __set__(self, env: "Configured", value: object) -> None:
        if env._sealed and getattr(env, self.store, _UNSET) != value:
            remedy = "give a seed" if self.name == "np_random" else "make a new one with the keywords that you want"
            raise AuthorsError(f"{self.name} cannot be set on this environment; {remedy}")
        setattr(env, self.store, value)


class Configured:
    """The base of every form. A form lets a setting change by defining a property of its name."""

    settings: Settings
    _sealed = False

    def _seal(self) -> None:
        """Refuse new values for the fixed settings from now on."""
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


class WithOpponents(Configured):
    """A form that seats agents, who may be changed between games."""

    _episodes: "Episodes"

    def set_opponents(self, opponents: object) -> None:
        """Draw the opponents from this agent, or list of agents, from each env's next game on.

        A model or a module is copied as it is now, so call this again to play against what it has learnt since.
        """
        self._episodes.opponents.set_opponents(opponents)

    def set_partner(self, partner: object) -> None:
        """As `set_opponents`, for the learner's teammates. None means what it does in the constructor."""
        self._episodes.opponents.set_partner(partner)

    @property
    def opponents(self) -> object:
        """The opponents, as they were given. Assigning to it calls `set_opponents`."""
        return self._episodes.opponents.given("opponent")

    @opponents.setter
    def opponents(self, opponents: object) -> None:
        self.set_opponents(opponents)

    @property
    def partner(self) -> object:
        """The partner, as it was given. Assigning to it calls `set_partner`."""
        return self._episodes.opponents.given("partner")

    @partner.setter
    def partner(self, partner: object) -> None:
        self.set_partner(partner)
