"""The guard against stalling: the one step between the environment's mask and a network's."""

import torch
from torch import Tensor

from authors_env.networks.contract import NetworkSpec
from authors_env.networks.planes import MISS
from authors_env.observation.layout import EVENT_COLUMNS

MAX_MISSES, MAX_ASKS = 12, 200


def without_stalling(spec: NetworkSpec, observation: Tensor, mask: Tensor) -> Tensor:
    """Patient players would wait on each other for ever, by asks that they know to miss.

    With no stock, and after MAX_MISSES misses in a row or MAX_ASKS asks in a hand, such asks are masked.
    """
    rules, layout = spec.rules, spec.layout
    if "known" not in layout:
        return mask
    stalled = observation[:, layout["asks"].slice][:, 0] * rules.max_asks >= MAX_ASKS - 0.5
    if spec.encoding.history_length >= MAX_MISSES:
        events = observation[:, layout["events"].slice].unflatten(1, layout["events"].shape)
        stalled |= (events[:, :MAX_MISSES, EVENT_COLUMNS.index("kind")] == MISS).all(1)
    rows = (stalled & (observation[:, layout["stock"].slice][:, 0] == 0)).nonzero()[:, 0]
    if not len(rows):
        return mask
    useful = mask[rows]
    can_hit = observation[rows, layout["known"].slice].unflatten(1, (rules.num_asks, -1)).amax(2) >= 0
    useful[:, : rules.num_asks] &= can_hit
    return mask.index_copy(0, rows, torch.where(useful.any(1, keepdim=True), useful, mask[rows]))
