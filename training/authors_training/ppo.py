"""PPO in which every seat can learn, against itself, its past and other agents, with any network."""

import copy
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from authors_env.networks.checkpoint import Checkpoint, first_weights_seed
from authors_env.networks.contract import NetworkSpec, forecasts, masked, remembers, run
from authors_env.networks.design import Design
from authors_env.support.seeds import stream_key
from authors_training.cluster import Cluster
from authors_training.config import PAST, Config
from authors_training.forecasts import side_loss
from authors_training.learner import Learner, Tensors, optimiser_for, prefixed, refuse_unless_it_trains, under
from authors_training.rollout import Rollouts, Step, Targets
from authors_training.seating import Room

_METRICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
_MEMORY_STEPS = 8  # the default `ppo.minibatch_steps` of a network with a memory
_WARM_UP = 64  # minibatches over which the rate rises after `start_from`, while the optimiser finds its scale


class Run(NamedTuple):
    """Consecutive steps in one room."""

    room: int
    steps: Sequence[Step]
    targets: Sequence[Targets]


def _replayed(network: Any, steps: Sequence[Step], seats: int) -> Iterator[tuple[Tensor, Tensor] | None]:
    """Each step's logits and values. A memory runs on through the steps, so that gradients follow it back."""
    states: Any = None
    for step in steps:
        moves, state = step.moves, None
        if remembers(network) and states is None:
            states = moves.state.new_zeros(len(step.ended), seats, *moves.state.shape[1:])
            replayed = torch.zeros(len(step.ended), seats, *[1] * (moves.state.ndim - 1), device=states.device).bool()
        places = moves.game, moves.seat
        if states is not None:
            state = torch.where(replayed[places], states[places], moves.state)
        if len(moves.game):
            logits, value, state = run(network, step.prepared, moves.mask, state)
        if states is not None and state is not None:
            states, replayed[places] = states.index_put(places, state), True
            replayed[torch.from_numpy(step.ended)] = False
        yield (logits, value) if len(moves.game) else None


class Objective(nn.Module):
    """The loss of a minibatch. It is a module so that DistributedDataParallel can average its gradients."""

    def __init__(self, rollouts: Sequence[Rollouts], config: Config) -> None:
        super().__init__()
        self.networks, self.ppo = nn.ModuleList(each.network for each in rollouts), config.ppo
        self.seats, self.forecasting = [each.room.rules.players for each in rollouts], rollouts[0].forecasting
        # The win's error would drown those of the books.
        weights = (
            [*[1.0] * len(config.rules.deck.books), 1 / max(config.env.win_bonus, 1)] if self.forecasting else [1.0]
        )
        self.part_weights = torch.tensor(weights, device=next(self.parameters()).device)

    def _outputs(
        self, room: int, steps: Sequence[Step], targets: Sequence[Targets]
    ) -> Iterator[tuple[Any, ...] | None]:
        """Each step's logits, its values by part, and the loss of the rest of its forecast."""
        if not self.forecasting:
            for output in _replayed(self.networks[room], steps, self.seats[room]):
                yield output and (output[0], output[1][:, None], 0)
            return
        for step, (advantage, _) in zip(steps, targets, strict=True):
            if not len((moves := step.moves).game):
                yield None
                continue
            forecast = cast(Any, self.networks[room]).forecast(step.prepared)
            seen = moves.mask, moves.action, moves.hits, moves.surprise, advantage + moves.luck
            yield masked(forecast.logits, moves.mask), forecast.values, side_loss(forecast, *seen, self.part_weights)

    def forward(
        self, minibatch: Sequence[Run], centre: float, spread: float, entropy_weight: float
    ) -> tuple[Tensor, Tensor]:
        """The loss and the metrics, each summed over the moves."""
        # Every weight must join the other processes' average, even one that this minibatch does not reach.
        nothing = 0 * torch.cat([each.flatten() for each in self.parameters()]).sum()
        sums, side, clip = nothing.expand(len(_METRICS)), nothing, self.ppo.clip
        for room, steps, targets in minibatch:
            outputs = self._outputs(room, steps, targets)
            for step, (advantage, judged), output in zip(steps, targets, outputs, strict=True):
                if output is None:
                    continue
                logs, value = output[0].log_softmax(1), output[1]
                log_ratio = logs.gather(1, step.moves.action[:, None])[:, 0] - step.moves.log_probability
                ratio = log_ratio.exp()
                scaled = (advantage.sum(1) - centre) / spread
                policy_loss = -torch.min(ratio * scaled, ratio.clamp(1 - clip, 1 + clip) * scaled)
                value_loss = (value - step.moves.value - advantage).square() @ self.part_weights
                side = side + (output[2] * judged).sum()
                entropy = -(output[0].softmax(1) * logs).sum(1)
                drift = (ratio - 1 - log_ratio).detach(), ((ratio - 1).abs() > clip).float()
                sums = sums + torch.stack([policy_loss, value_loss, entropy, *drift]) @ judged.float()
        policy_loss, value_loss, entropy = sums[:3]
        return policy_loss + self.ppo.value_weight * (value_loss + side) - entropy_weight * entropy, sums.detach()


class PpoLearner(Learner):
    def __init__(self, config: Config, design: Design, steps: int, cluster: Cluster) -> None:
        super().__init__(config, steps)
        self.design, self.cluster = design, cluster
        self.network = design.build(NetworkSpec(config.rules, config.encoding), first_weights_seed(config.seed))
        self._span = config.ppo.minibatch_steps or (_MEMORY_STEPS if remembers(self.network) else 1)
        refuse_unless_it_trains(config, design, self.network, minibatch=config.env.games * self._span)
        self.network.to(cluster.device)
        seed, tables = stream_key(config.seed, "self-play", cluster.rank, steps), config.table_rules
        self._generator, self.rollouts = np.random.default_rng(seed), []
        # A book has a return of its own only where it pays, and is played once.
        once = not (config.rules.target_books or config.rules.tiebreak)
        forecasting = forecasts(self.network) and config.env.reward == "books" and once
        for rules in dict.fromkeys(tables):
            games = max(config.env.games * tables.count(rules) // len(tables) // cluster.size, 1)
            room = Room(config, rules, games, stream_key(seed, rules.players))
            network = self._for_table(NetworkSpec(rules, config.encoding))
            self.rollouts.append(Rollouts(room, network, self._generator, self.stopwatch, forecasting=forecasting))
        self.objective = cluster.averaging(Objective(self.rollouts, config))
        kind, keywords = optimiser_for(config, cluster.device)
        self.optimiser = kind(self.network.parameters(), **keywords)
        self._warming_up = _WARM_UP if config.start_from and not steps else 0
        has_past = PAST in (name.lower() for name in (*config.env.opponents, *config.env.partner))
        self._past = [copy.deepcopy(each.network) if has_past else None for each in self.rollouts]
        self.snapshots: list[Tensors] = []
        self.averaged: Any = None

    def _for_table(self, spec: NetworkSpec) -> Any:
        """A module for this table, whose weights are the very tensors of `self.network`."""
        if spec.rules == self.config.rules:
            return self.network
        network = (
            Checkpoint(self.network, self.config.rules, spec.encoding, {}, design=self.design)
            .player(spec.rules)
            .network
        )
        network.to(self.cluster.device).load_state_dict(self.network.state_dict(keep_vars=True), assign=True)
        return network

    def iterate(self) -> dict[str, float]:
        ppo = self.config.ppo
        self.cluster.align(list(self.network.parameters()))
        self._seat_a_past_self()

        self.objective.eval()
        runs, advantages = [], []
        for room, (rollouts, past) in enumerate(zip(self.rollouts, self._past, strict=True)):
            steps = rollouts.play(ppo.rollout_steps, past)
            with self.stopwatch("update"):
                targets = rollouts.judge(steps, ppo.gamma, ppo.gae_lambda)
            advantages += [advantage.sum(1)[judged] for advantage, judged in targets]
            spans = [slice(start, start + self._span) for start in range(0, len(steps), self._span)]
            runs.append([Run(room, steps[span], targets[span]) for span in spans])
        minibatches = [[each for each in side_by_side if each] for side_by_side in itertools.zip_longest(*runs)]
        advantage = torch.cat(advantages)
        moves = max(len(advantage), 1)
        centre, spread = (float(advantage.mean()), float(advantage.std()) + 1e-6) if moves > 1 else (0.0, 1.0)

        self.objective.train()
        rate, entropy_weight = self.config.learning_rate(self.progress), self.config.entropy(self.progress)
        sums = torch.zeros(len(_METRICS), device=self.cluster.device)
        with self.stopwatch("update"):
            for _ in range(ppo.epochs):
                for index in self._generator.permutation(len(minibatches)):
                    loss, metrics = self.objective(minibatches[index], centre, spread, entropy_weight)
                    self.optimiser.zero_grad()
                    # Every move weighs the same, however many share its minibatch.
                    (loss * len(minibatches) / moves).backward()
                    nn.utils.clip_grad_norm_(self.network.parameters(), ppo.max_grad_norm, foreach=True)
                    self.optimiser.param_groups[0]["lr"] = rate * (1 - self._warming_up / _WARM_UP)
                    self.optimiser.step()
                    self._warming_up = max(self._warming_up - 1, 0)
                    sums += metrics
        self.objective.eval()

        self._update_the_average()
        self.steps += self.cluster.total(len(advantage))
        return dict(zip(_METRICS, (sums / moves / ppo.epochs).tolist(), strict=True)) | {"learning_rate": rate}

    def _seat_a_past_self(self) -> None:
        """One snapshot plays all the `past` seats for a rollout, which keeps it to one more call a step."""
        if self._past[0] is not None:
            # A network's style changes most at the start, so most snapshots are taken then.
            if len(self.snapshots) <= self.progress ** (1 / 3) * self.config.self_play.snapshots:
                self.snapshots.append(copy.deepcopy(self.network.state_dict()))
            snapshot = self.snapshots[self._generator.integers(len(self.snapshots))]
            for past in filter(None, self._past):
                past.load_state_dict(snapshot)

    def _update_the_average(self) -> None:
        if kept := self.config.self_play.average:
            self.averaged = self.averaged or copy.deepcopy(self.network)
            for mean, latest in zip(
                self.averaged.state_dict().values(), self.network.state_dict().values(), strict=True
            ):
                mean.copy_(mean.lerp(latest, 1 - kept) if mean.is_floating_point() else latest)

    @property
    def player(self) -> Any:
        return self.averaged or self.network

    def state(self) -> Tensors:
        tensors = super().state() | (prefixed("averaged", self.averaged.state_dict()) if self.averaged else {})
        for index, snapshot in enumerate(self.snapshots):
            tensors |= prefixed(f"snapshot/{index}", snapshot)
        return tensors

    def restore(self, tensors: Tensors) -> None:
        super().restore(tensors)
        while snapshot := under(f"snapshot/{len(self.snapshots)}", tensors):
            self.snapshots.append(snapshot)
        if weights := under("averaged", tensors):
            self.averaged = copy.deepcopy(self.network)
            self.averaged.load_state_dict(weights)
