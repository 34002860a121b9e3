"""Picks one action for each observation from the logits of its legal actions."""

import math

import numpy as np
import torch
from numpy.typing import NDArray

from authors_env.jit.compile import Array, entry
from authors_env.jit.threads import run_sliced
from authors_env.legacy.tokens import Tokens

_GRAIN = 2048  # observations a thread


@entry
def _pick(rows: Array, logits: Array, draws: Array, picks: Array, start: int, end: int) -> None:
    """`picks[row]` becomes an index into `logits`: the best one, or with `draws` a sampled one."""
    while start < end:
        stop, best = start, start
        while stop < len(rows) and rows[stop] == rows[start]:
            best = stop if logits[stop] > logits[best] else best
            stop += 1
        top, mass = logits[best], 0.0
        if len(draws):
            for index in range(start, stop):
                mass += math.exp(logits[index] - top)
            mass *= draws[rows[start]]
            for index in range(start, stop):
                mass -= math.exp(logits[index] - top)
                if mass < 0:
                    best = index
                    break
        picks[rows[start]] = best
        start = stop


def pick(tokens: Tokens, logits: torch.Tensor, generator: np.random.Generator | None) -> NDArray[np.int64]:
    """For each observation an index into the legal actions, or -1 if it has none. No generator means the best."""
    count = len(tokens.tables)
    picks, draws = np.full(count, -1, np.int64), np.empty(0) if generator is None else generator.random(count)
    rows, scores = tokens.action_rows.cpu().numpy(), logits.detach().cpu().numpy()
    run_sliced(lambda *span: _pick(rows, scores, draws, picks, *rows.searchsorted(span)), count, grain=_GRAIN)
    return picks
