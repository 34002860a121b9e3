"""From a user's seed to the keys of independent random streams."""

import hashlib
import secrets

import numpy as np
from numpy.typing import NDArray

from authors_env.support.values import whole

MAX_SEED = 2**128


def checked_seed(seed: object) -> int:
    """The seed as an int; a fresh one from the system for None."""
    return secrets.randbits(63) if seed is None else whole("seed", seed, 0, MAX_SEED)


def stream_key(seed: int, *purpose: str | int) -> int:
    """A 63-bit key. It is a one-way hash, so an agent's key says nothing of the deal's."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little") >> 1


def stream_keys(seed: int, purpose: str, indices: range) -> NDArray[np.int64]:
    """`stream_key(seed, purpose, index)` for each index."""
    return np.fromiter((stream_key(seed, purpose, index) for index in indices), np.int64, len(indices))
