"""The points at which a method of your own joins the self-play trainer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from authors_env.envs.batch import BatchStep


@dataclass(frozen=True)
class LossBatch:
    """One step of a minibatch, as `Hooks.loss` gets it. The rows are the decisions of the network's latest call."""

    observation: Tensor
    """What the seat on turn observed."""
    mask: Tensor
    """Which actions it could choose."""
    action: Tensor
    """The action that it played."""
    advantage: Tensor
    """How much better that action was than expected, before it is normalised. It is 0 for a side's last decision
    in a rollout, which comes again with its advantage in the next."""
    logits: Tensor
    """The network's masked logits now, with gradients."""
    value: Tensor
    """The network's value now, with gradients."""
    holders: Tensor
    """[decision, seat, card]: 1 where the seat truly holds the card. Seats are counted from the mover."""
    network: nn.Module
    """The network that is being trained, for calling heads of its own."""


@dataclass
class Update:
    """The state of a run after an update, as `Hooks.on_update` gets it."""

    steps: int
    """The decisions that have been learnt from so far."""
    network: nn.Module
    """The network that is being trained."""
    metrics: dict[str, float]
    """This update's row of `metrics.csv`. A name that you add becomes a column."""
    stopped: bool = False
    """Whether `stop` has been called."""

    def stop(self) -> None:
        """End the run after this update, and write its final checkpoint."""
        self.stopped = True


class Hooks:
    """Subclass this and override any of its methods, to change what the self-play trainer learns or records."""

    def reward(self, step: BatchStep) -> NDArray[np.float32]:
        """Return the rewards to learn from, as [env, seat], in place of `step.rewards`.

        Args:
            step: What the games' latest step returned. A game that waits on a network opponent shows that seat's turn.
        """
        return step.rewards

    def loss(self, batch: LossBatch) -> dict[str, Tensor]:
        """Return scalar losses by name. Each is added to PPO's loss, and is a column of `metrics.csv`.

        Args:
            batch: The minibatch that is being learnt from.
        """
        return {}

    def on_update(self, update: Update) -> None:
        """Read or add to the metrics after each update, or stop the run.

        Args:
            update: The step, the network and the metrics.
        """

    def overrides(self, method: str) -> bool:
        """Whether the method of this name is not the default, which the trainer need not call."""
        return getattr(getattr(self, method), "__func__", None) is not getattr(Hooks, method)
