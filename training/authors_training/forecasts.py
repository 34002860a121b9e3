"""How a network with a `forecast` learns with less noise. The true hands reach only these losses, never its input.

Each book has a return of its own, so that chance in one book does not blur the value of another. And whether an ask
hits is mostly chance. Its surprise is the answer less the probability of a hit. That, times what the network expects
a hit to gain over a miss, is a control variate: it is subtracted from the advantage, and its mean is zero as far as
the probability is right. So the probability is learnt from every ask that could have been made.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from authors_env.networks.contract import Forecast, Prepared, masked, method, run
from authors_env.networks.modules import tolerating_one_row
from authors_env.rules import Rules
from authors_env.tables.tables import Tables


class Prediction(NamedTuple):
    """What any network says of a batch of decisions."""

    logits: Tensor  # masked
    values: Tensor  # [decision, part]
    state: Tensor | None
    forecast: Forecast | None


def predict(
    network: nn.Module, features: Prepared, mask: Tensor, state: Tensor | None, *, forecasting: bool
) -> Prediction:
    """Call the network on its `features`: with `forecasting` through its `forecast`, and else with its `state`."""
    if not forecasting:
        logits, value, state = run(network, features, mask, state)
        return Prediction(logits, value[:, None], state, None)
    with tolerating_one_row(network, len(mask)):
        forecast: Forecast = method(network, "forecast")(features)
    return Prediction(masked(forecast.logits, mask), forecast.values, None, forecast)


def true_holders(tables: Tables) -> NDArray[np.bool_]:
    """[game, seat, card]: who holds each card, with seats counted from the one on turn."""
    rules = tables.rules
    seats = (tables.turn[:, None] + np.arange(rules.players)) % rules.players
    hands = np.ascontiguousarray(tables.games["secret"]["hands"][tables.all_rows[:, None], seats], "<i8")
    return np.unpackbits(hands[..., None].view(np.uint8), 2, len(rules.deck.cards), "little").view(np.bool_)


def true_hits(rules: Rules, holders: Tensor) -> Tensor:
    """[decision, ask]: 1 where the ask would hit, given the true `holders`."""
    return holders[:, 1:].reshape(len(holders), rules.num_asks, -1).float().amax(2)


def _as_ask(forecast: Forecast, action: Tensor) -> Tensor:
    """Any ask stands in for an action that is none, since its surprise is zero."""
    return action.clamp(max=forecast.hits.shape[1] - 1)


def answer_noise(forecast: Forecast, action: Tensor, hits: Tensor) -> tuple[Tensor, Tensor]:
    """Each action's surprise, as [decision, 1]; and what that was worth, as [decision, part]."""
    ask = _as_ask(forecast, action)[:, None]
    surprise = (hits.gather(1, ask) - forecast.hits.gather(1, ask).sigmoid()) * (ask == action[:, None])
    return surprise, surprise * forecast.swings(ask[:, 0])


def hit_loss(forecast: Forecast, mask: Tensor, hits: Tensor) -> Tensor:
    """[decision]: the cross-entropy of the answers to all the legal asks."""
    legal = mask[:, : hits.shape[1]].float()
    return nn.functional.binary_cross_entropy_with_logits(forecast.hits, hits, legal, reduction="none").sum(1)


def swing_errors(forecast: Forecast, action: Tensor, surprise: Tensor, noisy_advantages: Tensor) -> Tensor:
    """[decision, part]: the squared part of the advantages that the surprise does not explain."""
    return (surprise * forecast.swings(_as_ask(forecast, action)) - noisy_advantages).square()
