"""The random numbers that seat each new game of a batch."""

import numpy as np
from numpy.typing import NDArray

from authors_env.jit.bits import shift_in_zeros
from authors_env.jit.chance import draw
from authors_env.jit.compile import Array, entry


@entry
def _draw_rows(keys: Array, out: Array) -> None:
    for row in range(len(keys)):
        for number in range(out.shape[1]):
            out[row, number] = shift_in_zeros(draw(keys[row], number), 1)


def draws(keys: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """[key, count]: the first draws of each stream, as numbers of 63 bits."""
    out = np.empty((len(keys), count), np.int64)
    _draw_rows(keys, out)
    return out
