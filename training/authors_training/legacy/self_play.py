"""PPO in which every seat can learn, against itself, its past and other agents."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from authors_env.engine.records import MAX_SEATS
from authors_env.legacy.choosing import pick
from authors_env.legacy.network import Architecture, CardNetwork, Output, log_probabilities
from authors_env.legacy.tokens import Source, Tokens, tokenise
from authors_env.support.seeds import stream_key
from authors_env.tables.memory import refuse_unless_it_fits
from authors_training.cluster import Cluster
from authors_training.config import PAST, Config
from authors_training.learner import Learner, Tensors, optimiser_for, prefixed, under
from authors_training.legacy.advantages import side_advantages
from authors_training.legacy.league import LEARNER, SNAPSHOT, Room
from authors_training.legacy.precision import WorkingCopy, rounded
from authors_training.legacy.truth_heads import DeepTruthHeads, TruthHeads

# The latest steps wait for the next update, since their seats have not all moved again.
HELD_BACK = 12
_STEP_BYTES, _DEEP_STEP_BYTES = 16_000, 28_000
_METRICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")


@dataclass
class Slice:
    """One step of every game. Its learners' moves are one minibatch, which reuses the tokens made for playing."""

    tokens: Tokens
    picks: torch.Tensor
    log_probabilities: torch.Tensor
    sides: NDArray[np.int64]
    values: NDArray[np.float32]
    rewards: NDArray[np.float32]
    ended: NDArray[np.bool_]


class SelfPlayLearner(Learner):
    def __init__(self, config: Config, steps: int, cluster: Cluster) -> None:
        super().__init__(config, steps)
        self.cluster, self.device, self.options = cluster, cluster.device, config.self_play
        step_bytes = _DEEP_STEP_BYTES if config.network.depth else _STEP_BYTES
        held = (config.ppo.rollout_steps + HELD_BACK) * step_bytes
        refuse_unless_it_fits("env.games", config.env.games, held + config.network.working_bytes)
        seed, tables = stream_key(config.seed, "self-play", cluster.rank, steps), config.table_rules
        self.rooms = [
            Room(config, rules, config.env.games * tables.count(rules) // len(tables), stream_key(seed, rules.players))
            for rules in dict.fromkeys(tables)
        ]
        architecture = Architecture.fitting(config.rules, **config.network.sizes)
        self.network = CardNetwork(architecture, stream_key(config.seed, "weights")).to(self.device)
        heads = DeepTruthHeads if architecture.deep else TruthHeads
        self.heads: TruthHeads | DeepTruthHeads = heads(architecture, stream_key(config.seed, "heads")).to(self.device)
        self.parameters = [*self.network.parameters(), *self.heads.parameters()]
        dtype = getattr(torch, self.options.precision)
        self._network, self._heads = WorkingCopy(self.network, dtype), WorkingCopy(self.heads, dtype)
        kind, keywords = optimiser_for(config, self.device)
        self.optimiser = kind(self.parameters, **keywords)
        self.snapshots: list[CardNetwork] = []
        self.averaged: CardNetwork | None = None
        self._generator = np.random.default_rng(seed)
        self._slices: list[Slice] = []

    @property
    def player(self) -> CardNetwork:
        return self.averaged or self.network

    def _values(self, tokens: Tokens, output: Output) -> torch.Tensor:
        if not self.options.critic_sees_hands:
            return output.values
        return output.values + self._heads.module.luck(tokens, output)

    def _move(self, network: CardNetwork, sources: list[Source]) -> tuple[Tokens, Output, torch.Tensor]:
        tokens = rounded(tokenise(sources, self.device, deep=network.architecture.deep), network.gain.dtype)
        output = network(tokens)
        picks = torch.from_numpy(pick(tokens, output.logits, self._generator)).to(self.device)
        actions, start = tokens.action_numbers[picks].cpu().numpy(), 0
        for room, source in zip(self.rooms, sources, strict=True):
            room.actions[source.rows] = actions[start : start + len(source.rows)]
            start += len(source.rows)
        return tokens, output, picks

    @torch.no_grad()
    def _play_step(self, snapshot: CardNetwork | None) -> Slice:
        with self.stopwatch("inference"):
            with_hands = self.options.critic_sees_hands or self.options.predict_holders > 0
            sources = [room.source(LEARNER, with_hands=with_hands) for room in self.rooms]
            tokens, output, picks = self._move(self._network.module, sources)
            sides = np.concatenate([room.learning_sides() for room in self.rooms])
            values = np.zeros(len(sides), np.float32)
            values[sides >= 0] = self._values(tokens, output).cpu().numpy()
            chosen = log_probabilities(tokens, output.logits)[picks]
            if snapshot is not None:
                self._move(snapshot, [room.source(SNAPSHOT) for room in self.rooms])
        with self.stopwatch("environment"):
            rewards, ended, start = np.zeros((len(sides), MAX_SEATS), np.float32), np.empty(len(sides), np.bool_), 0
            for room in self.rooms:
                games = slice(start, start := start + room.env.num_envs)
                rewards[games, : room.rules.sides], ended[games] = room.play()
        return Slice(tokens, picks, chosen, sides, values, rewards, ended)

    def _advantages(self) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        played = [
            np.stack([getattr(each, name) for each in self._slices]) for name in ("sides", "values", "rewards", "ended")
        ]
        advantages, known = np.empty_like(played[1]), np.empty_like(played[3])
        ppo, carry = self.config.ppo, np.empty((MAX_SEATS, 4))
        side_advantages(played[0], played[1], played[2], played[3], ppo.gamma, ppo.gae_lambda, carry, advantages, known)
        return advantages, known

    def _loss(
        self, played: Slice, advantages: NDArray[np.float32], known: NDArray[np.bool_], spread: float
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss of one minibatch, and its metrics."""
        ppo, tokens, moved = self.config.ppo, played.tokens, played.sides >= 0
        weights = known[moved].astype(np.float32) / max(int(known.sum()), 1)
        weight, advantage, target = (
            torch.from_numpy(array).to(self.device)
            for array in (weights, advantages[moved] / spread, (advantages + played.values)[moved])
        )
        output = self._network.module(tokens)
        logs = log_probabilities(tokens, output.logits)
        log_ratio = logs.index_select(0, played.picks) - played.log_probabilities
        ratio = log_ratio.exp()
        policy_loss = -weight @ torch.min(ratio * advantage, ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * advantage)
        value_loss = weight @ (self._values(tokens, output) - target) ** 2
        entropy = -(logs.exp() @ logs) / max(len(weight), 1)
        loss = policy_loss + ppo.value_weight * value_loss - self.config.entropy(self.progress) * entropy
        if self.options.critic_sees_hands:
            # The checkpoint keeps only the value that sees no hands, so that one is trained on its own too.
            loss = loss + ppo.value_weight * 0.25 * (weight @ (output.values - target) ** 2)
        if self.options.predict_holders and len(logs):
            loss = loss + self.options.predict_holders * self._heads.module.holder_loss(tokens, output)
        with torch.no_grad():
            drift = weight @ (ratio - 1 - log_ratio), weight @ ((ratio - 1).abs() > ppo.clip).float()
            return loss, torch.stack([policy_loss, value_loss, entropy, *drift])

    def _descend(self, loss: torch.Tensor) -> None:
        self.optimiser.zero_grad()
        loss.backward()
        self._network.hand_over_gradients()
        self._heads.hand_over_gradients()
        self.cluster.average_gradients(self.parameters)
        nn.utils.clip_grad_norm_(self.parameters, self.config.ppo.max_grad_norm, foreach=True)
        self.optimiser.step()
        self._refresh_working_copies()

    def _refresh_working_copies(self) -> None:
        self._network.refresh()
        self._heads.refresh()

    def _update(self) -> dict[str, float]:
        ppo, rate = self.config.ppo, self.config.learning_rate(self.progress)
        self.optimiser.param_groups[0]["lr"] = rate
        advantages, known = self._advantages()
        spread = float(advantages[known].std()) + 1e-6 if known.sum() > 1 else 1.0
        summed = torch.zeros(len(_METRICS), device=self.device)
        for _ in range(ppo.epochs):
            for step in self._generator.permutation(ppo.rollout_steps):
                loss, metrics = self._loss(self._slices[step], advantages[step], known[step], spread)
                self._descend(loss)
                summed += metrics
        self.steps += self.cluster.total(int(known[: ppo.rollout_steps].sum()))
        del self._slices[: ppo.rollout_steps]
        means = (summed / ppo.epochs / ppo.rollout_steps).tolist()
        return dict(zip(_METRICS, means, strict=True)) | {"learning_rate": rate}

    def _draw_snapshot(self) -> CardNetwork | None:
        """One past network plays all the `past` seats for a rollout, which keeps it to one more call a step."""
        if PAST not in (name.lower() for name in self.config.env.opponents):
            return None
        if len(self.snapshots) <= self.progress * self.options.snapshots:
            self.snapshots.append(copy.deepcopy(self.network))
        return self.snapshots[self._generator.integers(len(self.snapshots))]

    def iterate(self) -> dict[str, float]:
        self.cluster.align(self.parameters)
        self._refresh_working_copies()
        snapshot = self._draw_snapshot()
        while len(self._slices) < self.config.ppo.rollout_steps + HELD_BACK:
            self._slices.append(self._play_step(snapshot))
        with self.stopwatch("update"):
            metrics = self._update()
        if self.options.average:
            self.averaged = self.averaged or copy.deepcopy(self.network)
            for mean, latest in zip(self.averaged.parameters(), self.network.parameters(), strict=True):
                mean.data.lerp_(latest.data, 1 - self.options.average)
        return metrics

    def state(self) -> Tensors:
        tensors = super().state() | prefixed("heads", self.heads.state_dict())
        for index, snapshot in enumerate(self.snapshots):
            tensors |= prefixed(f"snapshot/{index}", snapshot.state_dict())
        return tensors | (prefixed("averaged", self.averaged.state_dict()) if self.averaged else {})

    def restore(self, tensors: Tensors) -> None:
        def rebuilt(weights: Tensors) -> CardNetwork:
            network: CardNetwork = copy.deepcopy(self.network)
            network.load_state_dict(weights)
            return network

        super().restore(tensors)
        self.heads.load_state_dict(under("heads", tensors))
        while weights := under(f"snapshot/{len(self.snapshots)}", tensors):
            self.snapshots.append(rebuilt(weights))
        if weights := under("averaged", tensors):
            self.averaged = rebuilt(weights)
