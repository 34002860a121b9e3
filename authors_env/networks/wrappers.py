"""Finds out whether a wrapper has changed the observations on which a model was trained."""

import itertools
from collections.abc import Iterator

import gymnasium
import numpy as np
from numpy.typing import NDArray

from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import bounds

_FRACTIONS = ("asks", "belief", "table_belief", "earlier_hands")  # all other parts hold whole numbers
_CHANGES_THE_MEANING = (gymnasium.wrappers.DelayObservation, gymnasium.wrappers.MaxAndSkipObservation)


def _layers(env: object) -> Iterator[object]:
    """An environment and all that it wraps, from the outside in. Of several side by side, the first stands for all."""
    while env is not None:
        yield env
        # Wrappers pass attributes through, so only an object's own are looked at.
        own = vars(env)
        env = own.get("venv", own.get("env", next(iter(own.get("envs", ())), None)))


def _same_box(one: object, other: object) -> bool:
    if not (isinstance(one, gymnasium.spaces.Box) and isinstance(other, gymnasium.spaces.Box)):
        return False
    return np.array_equal(one.low, other.low) and np.array_equal(one.high, other.high)


def _changes_observations(wrapper: object, inner: object) -> bool:
    space, inner_space = getattr(wrapper, "observation_space", None), getattr(inner, "observation_space", None)
    if not isinstance(inner_space, gymnasium.spaces.Box):
        return False  # it adapts another form, such as PettingZoo's
    if getattr(space, "shape", None) != inner_space.shape or isinstance(wrapper, _CHANGES_THE_MEANING):
        return True
    if not isinstance(wrapper, gymnasium.ObservationWrapper):
        return False
    if not _same_box(space, inner_space):
        return True
    probe = np.random.default_rng(0).uniform(inner_space.low.clip(min=-1), inner_space.high.clip(max=64))
    probe = probe.astype(np.float32)
    return not np.array_equal(wrapper.observation(probe.copy()), probe)


def changing_wrapper(env: object) -> str | None:
    """The name of the innermost wrapper in `env`, vectorised or not, that is seen to change the observation.

    SB3's `VecNormalize` is left to the caller.
    """
    pairs = reversed(list(itertools.pairwise(_layers(env))))
    return next((type(wrapper).__name__ for wrapper, inner in pairs if _changes_observations(wrapper, inner)), None)


def has_our_bounds(spec: NetworkSpec, space: object) -> bool:
    """Whether `space`, which has the right shape, has the bounds of the environment's own."""
    if not isinstance(space, gymnasium.spaces.Box):
        return False
    low, high = bounds(spec.layout)
    differs = (space.low != low) | (space.high != high)
    if "totals" in spec.layout:
        differs[spec.layout["totals"].slice] = False  # a model may play for another target than it learnt
    return not differs.any()


def are_unchanged(spec: NetworkSpec, observations: NDArray[np.floating]) -> bool:
    """Whether these rows agree with themselves as all real observations do, and hardly any transformed ones."""
    parts = {
        name: observations[:, part.slice].reshape(len(observations), *part.shape) for name, part in spec.layout.items()
    }
    hand = parts["hand"]
    holds_cards = hand.any(1)
    checks = [
        np.isin(hand, (0, 1)),
        hand.sum(1) == parts["hand_sizes"][:, 0],
        parts["in_play"][holds_cards].any(1),
        parts["events"][holds_cards, :1, 0] > 0,
        *(part % 1 == 0 for name, part in parts.items() if name not in _FRACTIONS),
    ]
    if "known" in parts:
        checks.append(parts["known"].max(1)[hand == 1] == -1)
    if "belief" in parts:
        checks.append(np.isclose(parts["belief"][:, 0], hand, atol=1e-3))
    return all(check.all() for check in checks)
