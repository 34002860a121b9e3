"""Random numbers for agents that move outside compiled code, from each game's own stream."""

import numpy as np
from numpy.typing import NDArray

from authors_env.jit.chance import draw
from authors_env.jit.compile import Array, entry
from authors_env.tables.tables import Rows, Tables

_BITS = 53  # of a float64


@entry
def _draw_each(keys: Array, numbers: Array, uniforms: Array) -> None:
    for index in range(len(keys)):
        uniforms[index] = (draw(keys[index], numbers[index]) & ((1 << _BITS) - 1)) / (1 << _BITS)


def game_draws(tables: Tables, rows: Rows) -> NDArray[np.float64]:
    """A number in [0, 1) for the decision in each of the `rows`. The other games at the `tables` do not change it."""
    uniforms = np.empty(len(rows))
    # The key itself is the stream of the scripted seats.
    _draw_each(~tables.agent_keys[rows], tables.actions_played[rows], uniforms)
    return uniforms
