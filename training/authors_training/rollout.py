"""Plays a batch of games with the network that is learning, and keeps its decisions for the update."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from authors_env.errors import AuthorsError
from authors_env.networks.contract import Prepared, initial_state, prepare, remembers, sample
from authors_env.networks.modules import device_of
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.stalling import without_stalling
from authors_env.tables.tables import Rows
from authors_training.forecasts import answer_noise, predict, true_hits, true_holders
from authors_training.games import LearnersGames
from authors_training.hooks import Hooks
from authors_training.learner import Diverged, Stopwatch
from authors_training.teacher import Teacher


class Decisions(NamedTuple):
    """At most one decision from each game, a row each. A column that a run does not need has no width.

    Values and rewards come in parts: a single one, or with a forecast, one for each book and one for the win.
    """

    game: Tensor
    seat: Tensor
    observation: Tensor  # for the `loss` hook only
    mask: Tensor
    state: Tensor  # the seat's memory before the decision
    action: Tensor
    log_probability: Tensor
    value: Tensor  # [decision, part]
    noise: Tensor  # [decision, part]: what the chance answer to the ask was worth
    surprise: Tensor  # [decision, 1]: whether the ask hit, less the chance that the network gave it
    holders: Tensor  # [decision, seat, card]: the true hands, for losses only
    teacher: Tensor  # [decision, action]: the teacher's probabilities

    def select(self, rows: Tensor) -> "Decisions":
        """The decisions in these `rows`."""
        return Decisions(*(column.index_select(0, rows) for column in self))


@dataclass
class Step:
    """One step of all the games: the learner's decisions, and what was paid up to its next ones."""

    decisions: Decisions
    features: Prepared  # the part of the network's work that has no weights, kept so that it is done once
    rewards: NDArray[np.float32]  # [game, side, part]
    ended: NDArray[np.bool_]  # [game]


class Rollouts:
    """The games at one table size, which go on from each rollout to the next.

    Args:
        env: The games, with the opponents seated.
        network: Plays the caller's seats.
        generator: Draws its moves.
        stopwatch: Is told where the time goes.
        forecasting: Whether to use the network's `forecast`.
        hooks: Its `reward` replaces the rewards, and its `loss` needs the true hands.
        teacher: Labels each decision, and plays some of them.
    """

    def __init__(
        self,
        env: LearnersGames,
        network: nn.Module,
        generator: np.random.Generator,
        stopwatch: Stopwatch,
        *,
        forecasting: bool,
        hooks: Hooks,
        teacher: Teacher | None = None,
    ) -> None:
        self.env, self.network, self.teacher = env, network, teacher
        self.spec = NetworkSpec(env.rules, env.settings.encoding)
        self._generator, self._stopwatch, self._hooks = generator, stopwatch, hooks
        self._forecasting = forecasting
        self._device = device_of(network)
        self._latest = env.start()
        self._states = self._first_states(env.num_envs) if remembers(network) else None
        self._carried_over: list[Step] = []
        # Only a side's last decision can be carried over, so only its observation is kept: [game, side, :].
        self._last_observed = torch.zeros(
            env.num_envs, env.rules.sides, self.spec.observation_size, device=self._device
        )

    def _tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def _first_states(self, games: int) -> Tensor:
        """Each seat's memory at the start of a game, as [game, seat, ...]."""
        seats = self.spec.rules.players
        states = initial_state(self.network, games * seats)
        assert states is not None
        return torch.unflatten(states, 0, (games, seats)).clone()

    def _decide(self, rows: Rows) -> tuple[Decisions, Prepared]:
        latest, count = self._latest, len(rows)
        chosen = slice(None) if count == self.env.num_envs else rows  # a slice copies nothing
        game, seat = self._tensor(rows), self._tensor(latest.seat[chosen])
        observation = self._tensor(latest.observation[chosen])
        mask = without_stalling(self.spec, observation, self._tensor(latest.action_mask[chosen].view(np.bool_)))
        unused = observation.new_zeros(count, 0)
        self._last_observed[game, seat % self.spec.rules.sides] = observation

        state = None if self._states is None else self._states[game, seat]
        features = prepare(self.network, observation, mask)
        prediction = predict(self.network, features, mask, state, forecasting=self._forecasting)
        if self._states is not None and prediction.state is not None:
            self._states[game, seat] = prediction.state
        probabilities = prediction.logits.softmax(1)
        if probabilities[:, 0].isnan().any():
            raise Diverged("the network's logits are NaN")

        labels, played = unused, probabilities
        if self.teacher:
            labels = self.teacher.label(rows, mask)
            played = torch.where(self._tensor(self.teacher.plays(rows))[:, None], labels, probabilities)
        action = sample(played, self._tensor(self._generator.random(count, np.float32)))

        needs_holders = self._forecasting or self._hooks.overrides("loss")
        holders = self._tensor(true_holders(self.env.tables)[chosen]) if needs_holders else unused
        surprise, noise = unused, torch.zeros_like(prediction.values)
        if prediction.forecast:
            surprise, noise = answer_noise(prediction.forecast, action, true_hits(self.spec.rules, holders))
        decisions = Decisions(
            game=game,
            seat=seat,
            observation=observation if self._hooks.overrides("loss") else unused,
            mask=mask,
            state=unused if state is None else state,
            action=action,
            log_probability=probabilities.gather(1, action[:, None])[:, 0].log(),
            value=prediction.values,
            noise=noise,
            surprise=surprise,
            holders=holders,
            teacher=labels,
        )
        return decisions, features

    def _shaped_rewards(self) -> NDArray[np.float32]:
        """What the `reward` hook pays, as [game, side]. A team learns from the mean of its seats' rewards."""
        rules, shape = self.spec.rules, self._latest.rewards.shape
        # The trainer still needs these arrays, and a hook may well write into them.
        given = copy.deepcopy(self._latest)
        rewards = np.asarray(self._hooks.reward(given), np.float32)
        if rewards.shape != shape or not np.isfinite(rewards).all():
            found = "NaN or infinity" if rewards.shape == shape else f"the shape {rewards.shape}"
            raise AuthorsError(f"the reward hook must return finite numbers as [env, seat], {shape}; it gave {found}")
        return np.asarray(rewards.reshape(shape[0], -1, rules.sides).mean(axis=1))

    def _rewards(self) -> NDArray[np.float32]:
        """What the latest step paid, as [game, side, part]."""
        paid = self._latest.rewards[:, : self.spec.rules.sides]
        rewards = self.env.rewards_by_book() if self._forecasting else paid[..., None].copy()
        if self._hooks.overrides("reward"):
            rewards[..., -1] += self._shaped_rewards() - paid
        return rewards

    @torch.no_grad()
    def collect(self, length: int) -> list[Step]:
        """The decisions that were carried over from the last rollout, and then `length` new steps."""
        steps, self._carried_over = self._carried_over, []
        for _ in range(length):
            rows = self.env.on_turn()
            with self._stopwatch("inference"):
                decisions, features = self._decide(rows)
            with self._stopwatch("environment"):
                self._latest = self.env.move(rows, decisions.action.cpu().numpy())
                ended = self._latest.terminated | self._latest.truncated
                steps.append(Step(decisions, features, self._rewards(), ended))
            if self.teacher:
                self.teacher.draw_seats(ended)
            if self._states is not None and ended.any():
                self._states[self._tensor(ended)] = self._first_states(int(ended.sum()))
        return steps

    @torch.no_grad()
    def carry_over(self, steps: Sequence[Step], complete: Sequence[Tensor], paid_since: NDArray[np.float32]) -> None:
        """Put the decisions that have no advantage yet at the start of the next rollout, as one step for each side.

        Args:
            steps: This rollout.
            complete: For each step, which of its decisions have an advantage.
            paid_since: [game, side, part]: what each side has been paid since its last decision.
        """
        parts = [step.decisions.select((~done).nonzero()[:, 0]) for step, done in zip(steps, complete, strict=True)]
        waiting = Decisions(*map(torch.cat, zip(*parts, strict=True)))
        games, sides, _ = paid_since.shape
        for side in range(sides):
            decisions = waiting.select((waiting.seat % sides == side).nonzero()[:, 0])
            observation = self._last_observed[decisions.game, side]
            features = prepare(self.network, observation, decisions.mask) if len(observation) else None
            rewards = paid_since * (np.arange(sides) == side)[:, None]
            self._carried_over.append(Step(decisions, features, rewards, np.zeros(games, np.bool_)))
