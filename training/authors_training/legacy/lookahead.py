"""Trains a strategist on top of a frozen deep network: its forecast, its ratings and their blend."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from authors_env.bots.baselines import CLOSER
from authors_env.legacy.choosing import pick
from authors_env.legacy.network import Architecture, CardNetwork, Output, log_probabilities
from authors_env.legacy.strategist import Forecast, Ratings, Standing, Strategist
from authors_env.legacy.tokens import Source, Tokens, tokenise
from authors_env.support.seeds import stream_key
from authors_env.tables.kernels import WAIT
from authors_env.tables.memory import refuse_unless_it_fits
from authors_training.cluster import Cluster
from authors_training.config import Config
from authors_training.learner import Learner, Tensors, optimiser_for, prefixed, under
from authors_training.legacy.afterstates import Games
from authors_training.legacy.forecasting import Luck, Outlook, Sequel, Step, Targets, forecast_loss, look_back
from authors_training.legacy.lessons import Lesson, contenders, lesson_loss, look_ahead

_STEP_BYTES = 40_000
_WARM_UP = 0.005  # the part of the run over which the learning rate rises
_BRANCHES = 0.7  # their weight in the loss, against the games themselves
_BLEND_MEMORY, _BLEND_PRIOR = 0.3, 0.1  # the part of the run that the blend's fit remembers; and its pull to the start
_KEPT_BLEND = 2.0  # the pull to a trained strategist's blend, which fades


class Slice(NamedTuple):
    """One step of every game, and one minibatch."""

    step: Step
    lesson: Lesson
    surprises: torch.Tensor  # [game, opinion]: of the ask made, less what the policy expected; in win share
    branches: list[tuple[Step, Targets]]


class LookaheadLearner(Learner):
    strategist: Strategist

    def __init__(self, config: Config, steps: int, cluster: Cluster) -> None:
        super().__init__(config, steps)
        self.cluster, self.device = cluster, cluster.device
        step_bytes = int(_STEP_BYTES * (1 + 2 * config.lookahead.branches))
        held = (config.ppo.rollout_steps + 1) * step_bytes
        refuse_unless_it_fits("env.games", config.env.games, held + config.network.working_bytes)
        seed = stream_key(config.seed, "lookahead", cluster.rank, steps)
        self.games, self._generator = Games(config, stream_key(seed, "games")), np.random.default_rng(seed)
        architecture = Architecture.fitting(config.rules, **config.network.sizes)
        self.network = CardNetwork(architecture).to(self.device).requires_grad_(False)
        options, weights_seed = config.lookahead, stream_key(config.seed, "weights")
        self.strategist = Strategist(architecture, options.blocks, weights_seed, options.revision).to(self.device)
        self._luck = Luck(architecture.width, weights_seed).to(self.device) if options.remove_luck else None
        self.parameters = [*self.strategist.parameters(), *(self._luck.parameters() if self._luck else ())]
        kind, keywords = optimiser_for(config, self.device)
        self.optimiser = kind(self.parameters, **keywords)
        self._slices = list[Slice]()
        self._begin_fit(_BLEND_PRIOR)
        self._prior = self._fit.clone()
        self._stagger()

    def _begin_fit(self, weight: float) -> None:
        """The sums of a least-squares fit: the opinions against each other, and last against the outcome."""
        self._fit = weight * torch.cat([torch.eye(3), self.strategist.blend.cpu()[:, None]], dim=1)

    def start_from(self, network: CardNetwork) -> None:
        """A checkpoint with a strategist is stored in float16, so it learns on the network as that will be read."""
        self.network.load_state_dict({name: tensor.half() for name, tensor in network.state_dict().items()})

    def keep(self, strategist: Strategist) -> None:
        """Go on from a trained strategist. The parts that its revision lacks stay as they were made."""
        self.strategist.load_state_dict(strategist.state_dict(), strict=False)
        self._begin_fit(_KEPT_BLEND)

    def _stagger(self) -> None:
        """Games that all begin together would fill each minibatch with one stage of the hand."""
        tables = self.games.tables
        for _ in range(40):
            rows = np.flatnonzero((tables.turn == self.games.seats) & ~tables.over)
            actions, key = tables.waiting(), int(self._generator.integers(2**62))
            actions[rows] = tables.baseline_actions(rows, np.full(len(rows), CLOSER), key)
            self.games.step(actions)
            self.games.deal(np.flatnonzero(tables.over | (self._generator.random(tables.count) < 0.04)))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def _read(self, source: Source) -> tuple[Tokens, Output, Standing, Forecast]:
        tokens = tokenise([source], self.device, deep=True)
        output, standing = self.network(tokens), self.strategist.standing(source, tokens)
        return tokens, output, standing, self.strategist.forecast(tokens, output, standing)

    def _forecast(self, source: Source) -> Forecast:
        return self._read(source)[3]

    @staticmethod
    def _surprises(forecast: Forecast, ratings: Ratings, logs: torch.Tensor, picks: torch.Tensor) -> torch.Tensor:
        made, expected = (ratings.asks == picks[ratings.rows, None]).float(), logs[ratings.asks].exp()
        surprises = torch.zeros((len(picks), 3), device=picks.device)
        surprises[ratings.rows] = torch.einsum("rp,rpo->ro", (made - expected) * ratings.listed, ratings.opinions)
        return surprises * forecast.worth[:, None]

    def _branches(self, tokens: Tokens, others: torch.Tensor) -> list[tuple[Step, Targets]]:
        """Play out, until the seat's next turn, those of the asks that it did not make which would have missed.

        Every risky ask is judged by the position after its miss, yet a game has only about four such positions.
        """
        asks = others[tokens.action_hits[others] == 0]
        if not len(asks):
            return []
        games = self.games.fork(tokens.action_rows[asks].cpu().numpy())
        games.step(tokens.action_numbers[asks].cpu().numpy())
        tokens, output, standing, forecast = self._read(games.source(actions=False))
        outlook = Outlook.of(games, forecast)
        games.step(games.tables.waiting())
        step = Step(tokens, output, standing, outlook, Sequel.of(games, self.device), torch.zeros_like(outlook.shares))
        later = Outlook.of(games, self._forecast(games.source(actions=False)))
        return [(step, look_back([step], later, 0.0)[0])]

    @torch.no_grad()
    def _play_step(self) -> tuple[Slice, float]:
        with self.stopwatch("inference"):
            games, (tokens, output, standing, forecast) = self.games, self._read(self.games.source())
            lists, outlook = self.strategist.shortlist(tokens, output), Outlook.of(games, forecast)
            ratings = self.strategist.rate(tokens, output, forecast, self._tensor(lists))
            logs = log_probabilities(tokens, self.strategist.logits(tokens, output, ratings))
            picks = pick(tokens, logs, self._generator)
            made = self._tensor(picks[picks >= 0])
            surprises = self._surprises(forecast, ratings, logs, self._tensor(picks))
            # Lessons are dear, and worth more as the forecast improves.
            shares = self.config.lookahead.lessons * (0.25 + 1.5 * self.progress), self.config.lookahead.branches
            blend = self.strategist.blend
            tried, others = (contenders(forecast, ratings, blend, share, self._generator) for share in shares)
            lesson = look_ahead(games, tokens, forecast, tried, self._forecast)
            branches = self._branches(tokens, others[(others >= 0) & ~torch.isin(others, made)])
            fortune = torch.zeros_like(forecast.shares)
            fortune[tokens.action_rows[made]] = tokens.action_hits[made] - forecast.hit_chances(tokens, made)
        with self.stopwatch("environment"):
            games.step(np.append(tokens.action_numbers.cpu().numpy(), WAIT)[picks])
            step = Step(tokens, output, standing, outlook, Sequel.of(games, self.device), fortune)
            games.deal(np.flatnonzero(games.tables.over))
        return Slice(step, lesson, surprises, branches), float(-(logs.exp() @ logs)) / max(len(made), 1)

    def _loss(self, played: Slice, targets: Targets) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss; and as metrics the ratings' squared error, that of no ratings at all, and the forecast's."""
        step, lesson, tokens, count = played.step, played.lesson, played.step.tokens, len(played.surprises)
        forecast = self.strategist.forecast(tokens, step.output, step.standing)
        loss, own_error = forecast_loss(step, targets, forecast, self._luck)
        for branch, its_targets in played.branches:
            its_forecast = self.strategist.forecast(branch.tokens, branch.output, branch.standing)
            loss = loss + _BRANCHES * forecast_loss(branch, its_targets, its_forecast, self._luck)[0]
        ratings = self.strategist.rate(tokens, step.output, forecast, lesson.lists)
        ratings_loss, share_error, spread = lesson_loss(lesson, tokens, forecast, ratings)
        return (loss + ratings_loss) / count, torch.stack([share_error, spread, own_error / count]).detach()

    def _update(self) -> dict[str, float]:
        ppo = self.config.ppo
        steps, last = [each.step for each in self._slices[:-1]], self._slices[-1].step
        targets = look_back(steps, last.outlook, ppo.gae_lambda)
        decisions = self.cluster.total(sum(int((each.standing.waiting == 0).sum()) for each in steps))
        surprises = torch.cat([each.surprises for each in self._slices[:-1]])
        sums = surprises.T @ torch.cat([surprises, torch.cat([each.gains for each in targets])[:, None]], dim=1)
        kept = max(1 - decisions / self.config.steps / _BLEND_MEMORY, 0)
        self._fit = torch.lerp(self._prior, self._fit, kept) + self.cluster.summed(sums).cpu()
        self.strategist.blend.copy_(torch.linalg.solve(self._fit[:, :3], self._fit[:, 3]))
        summed = torch.zeros(3, device=self.device)
        order = np.concatenate([self._generator.permutation(ppo.rollout_steps) for _ in range(ppo.epochs)])
        for done, step in enumerate(order, 1):
            warmth = (self.steps + decisions * done / len(order)) / self.config.steps / _WARM_UP
            rate = self.optimiser.param_groups[0]["lr"] = self.config.learning_rate(self.progress) * min(warmth, 1)
            loss, metrics = self._loss(self._slices[step], targets[step])
            self.optimiser.zero_grad()
            loss.backward()
            self.cluster.average_gradients(self.parameters)
            nn.utils.clip_grad_norm_(self.parameters, ppo.max_grad_norm, foreach=True)
            self.optimiser.step()
            summed += metrics
        self.steps += decisions
        del self._slices[:-1]
        error, spread, own_error = summed.tolist()
        return {"policy_loss": error / max(spread, 1e-9), "value_loss": own_error / len(order), "learning_rate": rate}

    def iterate(self) -> dict[str, float]:
        self.cluster.align(self.parameters)
        entropies = []
        while len(self._slices) <= self.config.ppo.rollout_steps:
            played, entropy = self._play_step()
            self._slices.append(played)
            entropies.append(entropy)
        with self.stopwatch("update"):
            return self._update() | {"entropy": float(np.mean(entropies))}

    def state(self) -> Tensors:
        tensors = super().state() | prefixed("strategist", self.strategist.state_dict()) | {"fit": self._fit}
        return tensors | prefixed("luck", self._luck.state_dict() if self._luck else {})

    def restore(self, tensors: Tensors) -> None:
        super().restore(tensors)
        self.strategist.load_state_dict(under("strategist", tensors))
        self._fit = tensors["fit"]
        if self._luck:
            self._luck.load_state_dict(under("luck", tensors))
