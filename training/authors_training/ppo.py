"""The loop of the self-play and imitation trainers: collect a rollout, estimate advantages, learn from minibatches.

It is PPO as CleanRL writes it, with two differences that come from taking turns. Every seat can learn, so advantages
follow each side's own decisions. And a side's last decision in a rollout has no next value yet, so it is carried over.
Imitation runs the same loop with a teacher at the table, and another loss for the policy.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from authors_env.agents.names import make_agent
from authors_env.agents.network import NetworkAgent
from authors_env.networks.checkpoint import Checkpoint, first_weights_seed
from authors_env.networks.contract import forecasts, remembers
from authors_env.networks.factory import NetworkFactory
from authors_env.networks.modules import copy_module
from authors_env.networks.spec import NetworkSpec
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_training.advantages import estimate_advantages
from authors_training.cluster import Cluster
from authors_training.config import Config
from authors_training.config_types import PAST
from authors_training.games import LearnersGames
from authors_training.hooks import Hooks
from authors_training.hyperparameters import IMITATION
from authors_training.learner import Learner, Tensors, optimiser_for, prefixed, refuse_unless_it_trains, under
from authors_training.objective import Normalisation, Objective, Segment
from authors_training.rollout import Rollouts
from authors_training.teacher import Teacher

_MEMORY_STEPS = 8  # the default `ppo.minibatch_steps` of a network with a memory
_WARM_UP = 64  # minibatches over which the rate rises after `start_from`, while the optimiser finds its scale


class PpoLearner(Learner):
    """Trains any network against itself, its past and other agents, or after a teacher.

    Args:
        config: The run's settings.
        factory: Builds the network.
        steps: The decisions learnt from so far.
        cluster: The processes that train together. Each plays its share of the games.
        hooks: A user's `reward` and `loss`.
    """

    def __init__(
        self, config: Config, factory: NetworkFactory, steps: int, cluster: Cluster, hooks: Hooks | None = None
    ) -> None:
        super().__init__(config, steps)
        self.factory, self.cluster, self.hooks = factory, cluster, hooks or Hooks()
        self.network = factory.build(NetworkSpec(config.rules, config.encoding), first_weights_seed(config.seed))
        self._minibatch_steps = config.ppo.minibatch_steps or (_MEMORY_STEPS if remembers(self.network) else 1)
        refuse_unless_it_trains(config, factory, self.network, minibatch=config.env.games * self._minibatch_steps)
        self.network.to(cluster.device)
        optimiser, keywords = optimiser_for(config, cluster.device)
        self.optimiser = optimiser(self.network.parameters(), **keywords)
        self._warm_up_left = _WARM_UP if config.start_from and not steps else 0

        # A book has a return of its own only where it pays, and is played once.
        one_hand = not (config.rules.target_books or config.rules.tiebreak)
        self._forecasting = forecasts(self.network) and config.env.reward == "books" and one_hand
        self._seed = stream_key(config.seed, "self-play", cluster.rank, steps)
        self._generator = np.random.default_rng(self._seed)
        self.snapshots: list[Tensors] = []
        self.averaged: nn.Module | None = None
        self._past_networks: list[nn.Module] = []
        self.rollouts = [self._rollouts_for(rules) for rules in dict.fromkeys(config.table_rules)]
        self.objective = cluster.averaging(Objective(self.rollouts, config, self.hooks, forecasting=self._forecasting))

    def _network_for(self, rules: Rules) -> nn.Module:
        """A module for this table size, whose weights are the very tensors of `self.network`."""
        if rules == self.config.rules:
            return self.network
        checkpoint = Checkpoint(self.network, self.config.rules, self.config.encoding, {}, factory=self.factory)
        network = checkpoint.player(rules).network.to(self.cluster.device)
        network.load_state_dict(self.network.state_dict(keep_vars=True), assign=True)
        return network

    def _rollouts_for(self, rules: Rules) -> Rollouts:
        config, tables, network = self.config, self.config.table_rules, self._network_for(rules)
        games = max(config.env.games * tables.count(rules) // len(tables) // self.cluster.size, 1)
        seed = stream_key(self._seed, rules.players)
        opponents, partner = list(config.env.opponents), list(config.env.partner)
        if PAST in opponents + partner:
            self._past_networks.append(copy_module(network))
            checkpoint = Checkpoint(self._past_networks[-1], rules, config.encoding, {})
            past = NetworkAgent(checkpoint, rules, stream_key(seed, PAST), name=PAST, sample=config.self_play.sample)
            opponents, partner = ([past if name == PAST else name for name in names] for names in (opponents, partner))
        env = LearnersGames(
            rules,
            games,
            seed,
            opponents=opponents,
            partner=partner or None,
            mixed_tables=config.self_play.mixed_tables,
            **config.trust,
            **config.env_keywords,
        )
        # An anchor is a teacher that never plays.
        teacher, name, student_share = None, config.self_play.anchor, 1.0
        if config.trainer == IMITATION:
            name, student_share = config.imitation.teacher, config.imitation.student_share
        if name != "":
            agent = make_agent(name, rules, stream_key(seed, "teacher"), **config.trust)
            teacher = Teacher(agent, env.tables, student_share, self._generator)
        return Rollouts(
            env,
            network,
            self._generator,
            self.stopwatch,
            forecasting=self._forecasting,
            hooks=self.hooks,
            teacher=teacher,
        )

    def iterate(self) -> dict[str, float]:
        self._seat_a_snapshot()
        minibatches, advantages = self._collect()
        with self.stopwatch("update"):
            metrics = self._update(minibatches, advantages)
        self._update_the_average()
        self.steps += self.cluster.total(len(advantages))
        return metrics

    def _collect(self) -> tuple[list[list[Segment]], torch.Tensor]:
        """Play a rollout at each table size. Return its minibatches, and the advantages of all complete decisions."""
        ppo = self.config.ppo
        self.objective.eval()
        segments, advantages = [], []
        for table, rollouts in enumerate(self.rollouts):
            steps = rollouts.collect(ppo.rollout_steps)
            with self.stopwatch("update"):
                targets, paid_since = estimate_advantages(steps, ppo.gamma, ppo.gae_lambda)
                rollouts.carry_over(steps, [each.complete for each in targets], paid_since)
            advantages += [each.advantages.sum(1)[each.complete] for each in targets]
            spans = [
                slice(start, start + self._minibatch_steps) for start in range(0, len(steps), self._minibatch_steps)
            ]
            segments.append([Segment(table, steps[span], targets[span]) for span in spans])
        minibatches = [list(filter(None, side_by_side)) for side_by_side in itertools.zip_longest(*segments)]
        return minibatches, torch.cat(advantages)

    def _update(self, minibatches: Sequence[Sequence[Segment]], advantages: torch.Tensor) -> dict[str, float]:
        """Take a gradient step for each minibatch of each epoch. Return the metrics, as means over the decisions."""
        ppo, decisions = self.config.ppo, max(len(advantages), 1)
        normalisation = Normalisation(0.0, 1.0)
        if decisions > 1:
            normalisation = Normalisation(float(advantages.mean()), float(advantages.std()) + 1e-6)
        learning_rate, entropy_weight = self.config.learning_rate(self.progress), self.config.entropy(self.progress)
        totals: defaultdict[str, torch.Tensor | float] = defaultdict(float)
        self.objective.train()
        for _ in range(ppo.epochs):
            for index in self._generator.permutation(len(minibatches)):
                loss, sums = self.objective(minibatches[index], normalisation, entropy_weight)
                self.optimiser.zero_grad()
                # Every decision weighs the same, however many share its minibatch.
                (loss * len(minibatches) / decisions).backward()
                nn.utils.clip_grad_norm_(self.network.parameters(), ppo.max_grad_norm, foreach=True)
                self.optimiser.param_groups[0]["lr"] = learning_rate * (1 - self._warm_up_left / _WARM_UP)
                self.optimiser.step()
                self._warm_up_left = max(self._warm_up_left - 1, 0)
                for name, total in sums.items():
                    totals[name] += total
        self.objective.eval()
        means = {name: float(total) / decisions / ppo.epochs for name, total in totals.items()}
        return means | {"learning_rate": learning_rate}

    def _seat_a_snapshot(self) -> None:
        """One snapshot plays all the `past` seats for a rollout, so that they need only one network between them."""
        if not self._past_networks:
            return
        # A network's style changes most at the start, so most snapshots are taken then.
        if len(self.snapshots) <= self.progress ** (1 / 3) * self.config.self_play.snapshots:
            self.snapshots.append({name: tensor.clone() for name, tensor in self.network.state_dict().items()})
        snapshot = self.snapshots[self._generator.integers(len(self.snapshots))]
        for network in self._past_networks:
            network.load_state_dict(snapshot)

    @torch.no_grad()
    def _update_the_average(self) -> None:
        if not (kept := self.config.self_play.average):
            return
        if self.averaged is None:
            self.averaged = copy_module(self.network)
        for mean, latest in zip(self.averaged.parameters(), self.network.parameters(), strict=True):
            mean.copy_(mean.lerp(latest, 1 - kept) if latest.requires_grad else latest)
        for buffer, latest_buffer in zip(self.averaged.buffers(), self.network.buffers(), strict=True):
            buffer.copy_(latest_buffer)

    @property
    def player(self) -> nn.Module:
        return self.network if self.averaged is None else self.averaged

    def close(self) -> None:
        for rollouts in self.rollouts:
            rollouts.env.close()
            if rollouts.teacher:
                rollouts.teacher.agent.close()

    def state(self) -> Tensors:
        tensors = super().state()
        if self.averaged is not None:
            tensors |= prefixed("averaged", self.averaged.state_dict())
        for index, snapshot in enumerate(self.snapshots):
            tensors |= prefixed(f"snapshot/{index}", snapshot)
        return tensors

    def restore(self, tensors: Tensors) -> None:
        super().restore(tensors)
        while snapshot := under(f"snapshot/{len(self.snapshots)}", tensors):
            self.snapshots.append(snapshot)
        if weights := under("averaged", tensors):
            self.averaged = copy_module(self.network)
            self.averaged.load_state_dict(weights)
