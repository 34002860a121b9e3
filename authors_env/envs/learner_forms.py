"""What the one-seat forms share: Gymnasium's way of seeding, and for the batches, a view of each env."""

import difflib
from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from numpy.typing import NDArray

from authors_env.envs.attributes import SETTINGS, WithOpponents
from authors_env.envs.learners import Learners
from authors_env.errors import AuthorsError
from authors_env.support.seeds import checked_seed


class GeneratorSeeded:
    """Gymnasium lets a caller assign `np_random` in place of giving a seed. The seed is then drawn from it."""

    _np_random: np.random.Generator | None
    _np_random_seed: int | None
    _generator_assigned = False

    @property
    def np_random(self) -> np.random.Generator:
        """A generator that is assigned here seeds the next `reset` that has no seed of its own."""
        if self._np_random is None:
            self._np_random, self._np_random_seed = seeding.np_random()
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        if not isinstance(generator, np.random.Generator):
            raise AuthorsError(f"np_random must be a numpy.random.Generator, not a {type(generator).__name__}")
        self._np_random = generator
        self._np_random_seed = -1  # Gymnasium's mark for a seed that is not known
        self._generator_assigned = True

    def _seed_of_reset(self, seed: object) -> int | None:
        """The seed that a reset was given, or else one from a newly assigned generator."""
        chosen = None if seed is None else checked_seed(seed)
        if chosen is not None:
            self._np_random, self._np_random_seed = seeding.np_random(chosen)
        elif self._generator_assigned:
            chosen = int(self.np_random.integers(2**63))
        self._generator_assigned = False
        return chosen


class LearnerBatch(WithOpponents):
    """The base of the native vector envs. They have no single envs in them, and so answer for those."""

    num_envs: int
    _episodes: Learners

    @property
    def seat(self) -> int | None:
        """The learners' seat, or None if it is drawn for each game. It may be assigned, for the games to come."""
        return self._episodes.fixed_seat

    @seat.setter
    def seat(self, seat: int | None) -> None:
        self._episodes.fix_seat(seat)

    def action_masks(self) -> NDArray[np.int8]:
        """[env, action], for the observations last returned."""
        return self._episodes.masks()

    def state(self) -> NDArray[np.float32]:
        """The whole truth of each game, for critics; see `state_layout`."""
        return self._episodes.state()

    def _attribute_of_each(self, name: str, rows: list[int]) -> list[Any]:
        episodes = self._episodes
        if name == "seat":
            episodes.require_ready()
            return list(episodes.seats[rows].tolist())
        if name == "players":
            episodes.require_ready()
            return [episodes.seating.names(row) for row in rows]
        if name in ("observation_space", "action_space", "state_space"):
            return [getattr(self.settings, name)()] * len(rows)
        return [getattr(self, name)] * len(rows)

    def _require_all(self, what: str, rows: Iterable[int]) -> None:
        if set(rows) != set(range(self.num_envs)):
            raise AuthorsError(f"{what} applies to all the envs of a native batch; leave out indices")

    def _set_for_all(self, name: str, value: object) -> None:
        """A name that is no setting is the caller's own, unless it looks like a misspelt setting."""
        if name not in SETTINGS and (near := difflib.get_close_matches(name.lower(), SETTINGS, n=1, cutoff=0.88)):
            raise AuthorsError(f"{name!r} is no setting; did you mean {near[0]!r}?")
        setattr(self, name, value)

    def _call_each(self, name: str, rows: list[int], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
        if name in ("action_masks", "state"):
            return list(getattr(self, name)()[rows])
        if name == "render":
            return [self._episodes.render(row) for row in rows]
        if name in ("set_opponents", "set_partner"):
            self._require_all(name, rows)
            getattr(self, name)(*arguments, **keywords)
            return [None] * len(rows)
        raise AttributeError(f"the envs offer action_masks, state, render, set_opponents and set_partner, not {name!r}")
