"""The guard against stalling: the one step between the environment's mask and a network's.

Patient players would wait on each other for ever, by asks that miss. The guard reads nothing but the observation,
so that it is the same in training, in play and in an exported file.
"""

import torch
from torch import Tensor

from authors_env.engine.log import MISS
from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import EVENT_COLUMNS

MAX_MISSES, MAX_ASKS = 12, 200
_PRIME = 65_521


def patience(spec: NetworkSpec) -> int:
    """The number of asks after which a hand counts as stalled. It leaves time to finish before `max_asks`."""
    return max(min(MAX_ASKS, spec.rules.max_asks // 4), 1)


def _part(spec: NetworkSpec, observation: Tensor, name: str) -> Tensor:
    return observation[:, spec.layout[name].slice]


def _is_stalled(spec: NetworkSpec, observation: Tensor) -> Tensor:
    """[row, 1]. While there is a stock a miss draws a card, so the game moves on by itself."""
    stalled = _part(spec, observation, "asks") > (patience(spec) - 0.5) / spec.rules.max_asks
    if "known" in spec.layout and spec.encoding.history_length >= MAX_MISSES:
        first, step = spec.layout["events"].slice.start + EVENT_COLUMNS.index("kind"), len(EVENT_COLUMNS)
        kinds = observation[:, first : first + MAX_MISSES * step : step]
        stalled = stalled | (kinds == MISS).all(1, keepdim=True)
    return stalled & (_part(spec, observation, "stock") == 0)


def _asks_that_may_hit(spec: NetworkSpec, observation: Tensor) -> Tensor:
    known = _part(spec, observation, "known")
    return torch.unflatten(known, 1, (spec.rules.num_asks, -1)).amax(2) >= 0


def _random_asks(spec: NetworkSpec, observation: Tensor, mask: Tensor) -> Tensor:
    """Where nothing is known, no fixed rule can go round in circles if its asks are taken away at random.

    Ever more are taken, until at twice the patience one ask is left, or where there are claims, none.
    The random numbers are a hash of the ask's number and the seat's own hand, in integers, which export exactly.
    """
    asks_made = (_part(spec, observation, "asks") * spec.rules.max_asks).round().long()
    hand = _part(spec, observation, "hand")
    card_keys = torch.arange(1, hand.shape[1] + 1, device=hand.device) ** 3
    seed = (asks_made * 7919 + (hand.long() * card_keys).sum(1, keepdim=True)) % _PRIME
    hashed = seed * 257 + torch.arange(spec.rules.num_asks, device=hand.device) * 40_503
    for _ in range(2):
        hashed = (hashed * hashed + seed) % _PRIME
    hashed = torch.where(mask[:, : spec.rules.num_asks], hashed, -1)
    lowest_kept = (asks_made - patience(spec)) * (_PRIME // patience(spec) + 1)
    if not spec.rules.teams:
        lowest_kept = torch.minimum(lowest_kept, hashed.amax(1, keepdim=True))
    return hashed >= lowest_kept


def _narrowed(spec: NetworkSpec, observation: Tensor, mask: Tensor) -> Tensor:
    """The mask of stalled rows. It never takes a row's last move."""
    asks = _asks_that_may_hit(spec, observation) if "known" in spec.layout else _random_asks(spec, observation, mask)
    narrowed = torch.cat([mask[:, : spec.rules.num_asks] & asks, mask[:, spec.rules.num_asks :]], 1)
    return narrowed | (mask & ~narrowed.any(1, keepdim=True))


def without_stalling(spec: NetworkSpec, observation: Tensor, mask: Tensor) -> Tensor:
    """The `mask` that a network is given. Where a hand has stalled, it lacks the asks that would keep it so."""
    stalled = _is_stalled(spec, observation)
    if torch.compiler.is_exporting():
        return mask & (_narrowed(spec, observation, mask) | ~stalled)
    if not stalled.any():
        return mask
    rows = stalled.nonzero()[:, 0]
    return mask.index_copy(0, rows, _narrowed(spec, observation[rows], mask[rows]))
