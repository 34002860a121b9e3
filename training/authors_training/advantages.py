"""Generalised advantage estimation (GAE) for games in which several sides take turns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from authors_training.rollout import Step


class Targets(NamedTuple):
    """What the decisions of one step are to learn from."""

    advantages: Tensor  # [decision, part]
    complete: Tensor  # [decision]: False where the side has not decided again, so that its next value is unknown


def estimate_advantages(
    steps: Sequence[Step], gamma: float, gae_lambda: float
) -> tuple[list[Targets], NDArray[np.float32]]:
    """GAE along each side's own decisions. A decision's reward is all that its side is paid before its next one.

    Args:
        steps: A rollout, in order.
        gamma: The discount from each of a side's decisions to its next.
        gae_lambda: From 0, which trusts the next value, to 1, which trusts the rewards that followed.

    Returns:
        The targets of each step; and, as [game, side, part], the rewards that follow the incomplete decisions.
    """
    shape = games, sides, _ = steps[0].rewards.shape
    reward, next_value, next_advantage, paid_since = np.zeros((4, *shape), np.float32)
    has_next = np.zeros((games, sides), np.bool_)
    targets = []
    for step in reversed(steps):
        reward[step.ended] = next_value[step.ended] = next_advantage[step.ended] = 0
        has_next[step.ended] = True
        reward += step.rewards

        decisions = step.decisions
        mover = decisions.game.cpu().numpy(), decisions.seat.cpu().numpy() % sides
        value, noise = decisions.value.cpu().numpy(), decisions.noise.cpu().numpy()
        complete = has_next[mover]
        delta = reward[mover] + gamma * next_value[mover] - value - noise
        advantages = (delta + gamma * gae_lambda * next_advantage[mover]) * complete[:, None]
        paid_since[mover] += reward[mover] * ~complete[:, None]

        reward[mover] = 0
        next_value[mover] = value
        next_advantage[mover] = advantages
        has_next[mover] = True
        device = decisions.value.device
        targets.append(Targets(torch.from_numpy(advantages).to(device), torch.from_numpy(complete).to(device)))
    return targets[::-1], paid_since
