"""The loss of a minibatch: PPO's or imitation's, with the value's, the forecast's and the user's own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from authors_env.errors import AuthorsError, brief
from authors_env.networks.contract import remembers
from authors_env.networks.modules import device_of, tolerating_one_row
from authors_training.advantages import Targets
from authors_training.config import Config
from authors_training.forecasts import Prediction, hit_loss, predict, swing_errors, true_hits
from authors_training.hooks import Hooks, LossBatch
from authors_training.hyperparameters import IMITATION
from authors_training.rollout import Decisions, Rollouts, Step

_HIT_WEIGHT = 0.4  # of each legal ask's cross-entropy, against the squared error of a book's value
_PPO_METRICS = ("policy_loss", "approx_kl", "clip_fraction")
_IMITATION_METRICS = ("kl", "agreement")
Terms = dict[str, Tensor]  # by name, a number for each decision


class Segment(NamedTuple):
    """Consecutive steps at one table size. A minibatch has one segment from each."""

    table: int
    steps: Sequence[Step]
    targets: Sequence[Targets]


class Normalisation(NamedTuple):
    """The mean and the standard deviation of a rollout's advantages."""

    mean: float
    std: float


def replay_memories(network: nn.Module, steps: Sequence[Step], seats: int) -> Iterator[Prediction]:
    """The prediction for each of the `steps`. Each seat's memory runs on through them, so gradients follow it back."""
    first, games = steps[0].decisions.state, len(steps[0].ended)
    states = first.new_zeros(games, seats, *first.shape[1:])
    is_replayed = torch.zeros(games, seats, *[1] * (first.ndim - 1), dtype=torch.bool, device=first.device)
    for step in steps:
        decisions = step.decisions
        movers = decisions.game, decisions.seat
        state = torch.where(is_replayed[movers], states[movers], decisions.state)
        prediction = predict(network, step.features, decisions.mask, state, forecasting=False)
        assert prediction.state is not None
        states = states.index_put(movers, prediction.state)
        is_replayed[movers] = True
        is_replayed[torch.from_numpy(step.ended)] = False
        yield prediction


def _ppo_terms(decisions: Decisions, log_probabilities: Tensor, advantages: Tensor, clip: float) -> Terms:
    log_ratio = log_probabilities.gather(1, decisions.action[:, None])[:, 0] - decisions.log_probability
    ratio = log_ratio.exp()
    return {
        "policy_loss": -torch.min(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages),
        "approx_kl": (ratio - 1 - log_ratio).detach(),
        "clip_fraction": ((ratio - 1).abs() > clip).float(),
    }


def _imitation_terms(decisions: Decisions, log_probabilities: Tensor) -> Terms:
    teacher = decisions.teacher
    chance_of_our_best = teacher.gather(1, log_probabilities.argmax(1, keepdim=True))[:, 0]
    return {
        "kl": (torch.xlogy(teacher, teacher) - teacher * log_probabilities).sum(1),
        "agreement": torch.isclose(chance_of_our_best, teacher.amax(1), rtol=1e-3).float(),
    }


class Objective(nn.Module):
    """The loss of a minibatch. It is a module so that DistributedDataParallel can average its gradients.

    Args:
        rollouts: Those of each table size, whose networks share their weights.
        config: The run's settings.
        hooks: Its `loss` is added.
        forecasting: Whether to use the network's `forecast`.
    """

    def __init__(self, rollouts: Sequence[Rollouts], config: Config, hooks: Hooks, *, forecasting: bool) -> None:
        super().__init__()
        self.networks = nn.ModuleList(each.network for each in rollouts)
        self.rules = [each.spec.rules for each in rollouts]
        self.ppo, self.hooks, self.forecasting = config.ppo, hooks, forecasting
        self.imitating = config.trainer == IMITATION
        self.metrics = (*(_IMITATION_METRICS if self.imitating else _PPO_METRICS), "value_loss", "entropy")
        self.anchor_weight = None if config.self_play.anchor == "" else config.self_play.anchor_weight
        if self.anchor_weight is not None:
            self.metrics += _IMITATION_METRICS
        part_weights = [1.0]
        if forecasting:
            self.metrics += ("hit_loss", "swing_loss")
            # The error of the win would drown those of the books.
            part_weights = [1.0] * len(config.rules.deck.books) + [1 / max(config.env.win_bonus, 1)]
        self.part_weights = torch.tensor(part_weights, device=device_of(self))

    def _predictions(self, table: int, steps: Sequence[Step]) -> Iterator[Prediction]:
        network = self.networks[table]
        if steps and remembers(network):
            return replay_memories(network, steps, self.rules[table].players)
        return (
            predict(network, step.features, step.decisions.mask, None, forecasting=self.forecasting) for step in steps
        )

    def _terms(
        self, table: int, decisions: Decisions, advantages: Tensor, prediction: Prediction, normalisation: Normalisation
    ) -> Terms:
        log_probabilities = prediction.logits.log_softmax(1)
        terms = _imitation_terms(decisions, log_probabilities) if "kl" in self.metrics else {}
        if not self.imitating:
            normalised = (advantages.sum(1) - normalisation.mean) / normalisation.std
            terms |= _ppo_terms(decisions, log_probabilities, normalised, self.ppo.clip)
        returns = decisions.value + advantages
        terms["value_loss"] = (prediction.values - returns).square() @ self.part_weights
        terms["entropy"] = -(prediction.logits.softmax(1) * log_probabilities).sum(1)
        if forecast := prediction.forecast:
            terms["hit_loss"] = hit_loss(forecast, decisions.mask, true_hits(self.rules[table], decisions.holders))
            errors = swing_errors(forecast, decisions.action, decisions.surprise, advantages + decisions.noise)
            terms["swing_loss"] = errors @ self.part_weights
        return terms

    def _users_losses(self, table: int, decisions: Decisions, targets: Targets, prediction: Prediction) -> Terms:
        """What the `loss` hook says of one step, scaled to a sum over its complete decisions."""
        batch = LossBatch(
            observation=decisions.observation,
            mask=decisions.mask,
            action=decisions.action,
            advantage=targets.advantages.sum(1),
            logits=prediction.logits,
            value=prediction.values.sum(1),
            holders=decisions.holders.float(),
            network=self.networks[table],
        )
        with tolerating_one_row(batch.network, len(batch.action)):
            losses = self.hooks.loss(batch)
        if not isinstance(losses, dict):
            raise AuthorsError(f"the loss hook must return a dict of scalar tensors by name, not {brief(losses)}")
        for name, loss in losses.items():
            if not isinstance(loss, Tensor) or loss.numel() != 1:
                raise AuthorsError(f"the loss hook's {name!r} must be a scalar tensor, such as a mean over the batch")
            if name in self.metrics:
                raise AuthorsError(
                    f"the loss hook's {name!r} is one of the trainer's own metrics; give it another name"
                )
        return {name: loss.sum() * targets.complete.sum() for name, loss in losses.items()}

    def forward(
        self, minibatch: Sequence[Segment], normalisation: Normalisation, entropy_weight: float
    ) -> tuple[Tensor, Terms]:
        """The loss and the metrics, each as a sum over the minibatch's complete decisions."""
        # Every weight must join the other processes' average, even one that this minibatch does not reach.
        zero = 0 * torch.cat([each.flatten() for each in self.parameters()]).sum()
        sums = dict.fromkeys(self.metrics, zero)
        for table, all_steps, all_targets in minibatch:
            played = [(step, each) for step, each in zip(all_steps, all_targets, strict=True) if len(each.complete)]
            predictions = self._predictions(table, [step for step, _ in played])
            for (step, targets), prediction in zip(played, predictions, strict=True):
                terms = self._terms(table, step.decisions, targets.advantages, prediction, normalisation)
                complete = targets.complete.float()
                totals = {name: term @ complete for name, term in terms.items()}
                if self.hooks.overrides("loss"):
                    totals |= self._users_losses(table, step.decisions, targets, prediction)
                for name, total in totals.items():
                    sums[name] = sums.get(name, zero) + total

        loss = sums["kl"] if self.imitating else sums["policy_loss"] - entropy_weight * sums["entropy"]
        if self.anchor_weight is not None:
            loss = loss + self.anchor_weight * sums["kl"]
        loss = loss + self.ppo.value_weight * sums["value_loss"]
        if self.forecasting:
            loss = loss + self.ppo.value_weight * (_HIT_WEIGHT * sums["hit_loss"] + sums["swing_loss"])
        loss = loss + sum(total for name, total in sums.items() if name not in self.metrics)
        return loss, {name: total.detach() for name, total in sums.items()}
