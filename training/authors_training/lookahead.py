"""Trains a strategist on top of a frozen deep network.

Its forecast of each book learns by temporal differences. Its ratings learn to match the forecast one ask ahead,
where hit and miss are both weighed, so that no luck is in the target.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from authors_env.agents.baselines import CLOSER
from authors_env.neural.choosing import pick
from authors_env.neural.features import TRUTH_FEATURES
from authors_env.neural.layers import sum_by
from authors_env.neural.network import Architecture, CardNetwork, Output, log_probabilities
from authors_env.neural.shortlist import shortlist
from authors_env.neural.stakes import SEATS
from authors_env.neural.strategist import Forecast, Ratings, Standing, Strategist
from authors_env.neural.tokens import Source, Tokens, tokenise
from authors_env.seeds import stream_key
from authors_env.tables.kernels import WAIT
from authors_env.tables.memory import refuse_unless_it_fits
from authors_training.afterstates import IN_PLAY, Games
from authors_training.cluster import Cluster
from authors_training.config import Config
from authors_training.learner import Learner, Tensors, optimiser_for, prefixed, under

_STEP_BYTES, _BATCH = 40_000, 256
_ASKS_TRIED = 4  # of a shortlist, drawn at random
_WARM_UP = 0.005  # the part of the run over which the learning rate rises
_HOLDERS, _BOOKS_MOVED, _SHARES, _SWINGS = 0.3, 8.0, 300.0, 2.0  # weights in the loss
_BLEND_MEMORY, _BLEND_PRIOR = 0.2, 0.1  # the part of the run that the blend's fit remembers; and its pull to the start


class Lesson(NamedTuple):
    """Some shortlists, cut to the asks that were tried, with what those led to."""

    lists: torch.Tensor
    books: torch.Tensor
    shares: torch.Tensor
    swings: torch.Tensor


@dataclass
class Slice:
    """One step of every game, and one minibatch."""

    tokens: Tokens
    output: Output
    standing: Standing
    live: torch.Tensor  # [game, book]
    winners: torch.Tensor  # [game, book, seat]; as forecast, until the target replaces it
    shares: torch.Tensor
    lesson: Lesson
    surprises: torch.Tensor  # [game, opinion]: of the ask made, less what the policy expected; in win share
    owners: torch.Tensor  # after the step
    ended: torch.Tensor
    results: torch.Tensor


def _centred(values: torch.Tensor, listed: torch.Tensor) -> torch.Tensor:
    weights = listed.view(*listed.shape, *[1] * (values.ndim - 2)).float()
    return (values - (values * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True)) * weights


class LookaheadLearner(Learner):
    strategist: Strategist

    def __init__(self, config: Config, steps: int, cluster: Cluster) -> None:
        super().__init__(config, steps)
        self.cluster, self.device = cluster, cluster.device
        refuse_unless_it_fits("env.games", config.env.games, (config.ppo.rollout_steps + 1) * _STEP_BYTES)
        seed = stream_key(config.seed, "lookahead", cluster.rank, steps)
        self.games, self._generator = Games(config, stream_key(seed, "games")), np.random.default_rng(seed)
        architecture = Architecture.fitting(config.rules, **vars(config.network))
        self.network = CardNetwork(architecture).to(self.device).requires_grad_(False)
        self.strategist = Strategist(architecture, config.lookahead.blocks, stream_key(config.seed, "weights"))
        self.parameters = list(self.strategist.to(self.device).parameters())
        kind, keywords = optimiser_for(config, self.device)
        self.optimiser = kind(self.parameters, **keywords)
        # The sums of a least-squares fit: the opinions against each other, and in the last column against the outcome.
        self._fit = _BLEND_PRIOR * torch.cat([torch.eye(3), self.strategist.blend.cpu()[:, None]], dim=1)
        self._prior, self._slices = self._fit.clone(), list[Slice]()
        self._stagger()

    def start_from(self, network: CardNetwork) -> None:
        """A checkpoint with a strategist is stored in float16, so it learns on the network as that will be read."""
        self.network.load_state_dict({name: tensor.half() for name, tensor in network.state_dict().items()})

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
        tokens, standing = tokenise([source], self.device, deep=True), Standing.of(source, self.device)
        output = self.network(tokens)
        return tokens, output, standing, self.strategist.forecast(tokens, output, standing)

    def _outcomes(self, rows: torch.Tensor, asks: torch.Tensor, possible: torch.Tensor, hit: bool) -> torch.Tensor:
        """[ask, the books expected for each seat and then the win share]; zero where that answer is impossible."""
        outcomes = torch.zeros((len(rows), SEATS + 1), device=self.device)
        for part in possible.nonzero()[:, 0].split(_BATCH) if possible.any() else ():
            source = self.games.after(rows[part].cpu().numpy(), asks[part].cpu().numpy(), np.full(len(part), hit))
            forecast = self._read(source)[3]
            outcomes[part] = torch.cat([forecast.totals, forecast.shares[:, None]], dim=1)
        return outcomes

    def _lesson(self, tokens: Tokens, forecast: Forecast, lists: np.ndarray) -> Lesson:
        # Lessons are dear, and worth more as the forecast improves.
        share = self.config.lookahead.lessons * (0.25 + 1.5 * self.progress)
        lists = lists[self._generator.random(len(lists)) < share]
        order = np.argsort(self._generator.random(lists.shape) + (lists < 0), axis=1)
        tried = self._tensor(np.take_along_axis(lists, order[:, :_ASKS_TRIED], axis=1))
        flat = tried[tried >= 0]
        rows, asks, believed = tokens.action_rows[flat], tokens.action_numbers[flat], tokens.actions[flat, 1]
        may_hit, may_miss = believed > 0, believed < 1
        hits, misses = self._outcomes(rows, asks, may_hit, True), self._outcomes(rows, asks, may_miss, False)
        chance = torch.where(may_hit & may_miss, forecast.holders[tokens.action_cells[flat]].exp(), believed)
        expected = torch.lerp(misses, hits, chance[:, None])
        books = expected[:, :SEATS].gather(1, forecast.seats[tokens.action_books[flat]])
        books -= forecast.totals[rows].gather(1, forecast.seats[tokens.action_books[flat]])
        swings = torch.where(may_hit & may_miss, hits[:, -1] - misses[:, -1], torch.nan)
        columns = torch.cat([books, expected[:, -1:], swings[:, None]], dim=1)
        laid_out = columns.new_zeros((*tried.shape, SEATS + 2)).index_put_((tried >= 0,), columns)
        return Lesson(tried, laid_out[..., :SEATS], laid_out[..., SEATS], laid_out[..., SEATS + 1])

    @staticmethod
    def _surprises(forecast: Forecast, ratings: Ratings, logs: torch.Tensor, picks: torch.Tensor) -> torch.Tensor:
        made, expected = (ratings.asks == picks[ratings.rows, None]).float(), logs[ratings.asks].exp()
        surprises = torch.zeros((len(picks), 3), device=picks.device)
        surprises[ratings.rows] = torch.einsum("rp,rpo->ro", (made - expected) * ratings.listed, ratings.opinions)
        return surprises * forecast.worth[:, None]

    @torch.no_grad()
    def _play_step(self) -> tuple[Slice, float]:
        with self.stopwatch("inference"):
            games, (tokens, output, standing, forecast) = self.games, self._read(self.games.source())
            lists = shortlist(tokens, output.logits)
            ratings = self.strategist.rate(tokens, output, forecast, self._tensor(lists))
            logs = log_probabilities(tokens, self.strategist.logits(tokens, output, ratings))
            picks, lesson = pick(tokens, logs, self._generator), self._lesson(tokens, forecast, lists)
            surprises = self._surprises(forecast, ratings, logs, self._tensor(picks))
        with self.stopwatch("environment"):
            live = self._tensor(games.owners == IN_PLAY)
            winners = torch.zeros((*live.shape, SEATS), device=self.device).index_put_((live,), forecast.by_seat)
            games.step(np.append(tokens.action_numbers.cpu().numpy(), WAIT)[picks])
            over, results = games.tables.over, games.tables.win_shares[games.tables.all_rows, games.seats]
            after = map(self._tensor, (games.owners, over, results.astype(np.float32)))
            played = Slice(tokens, output, standing, live, winners, forecast.shares, lesson, surprises, *after)
            games.deal(np.flatnonzero(over))
        return played, float(-(logs.exp() @ logs)) / max(int((picks >= 0).sum()), 1)

    def _look_back(self) -> torch.Tensor:
        """Put targets in place of the forecasts, in all slices but the last. Returns the sums for the blend's fit."""
        smoothing, sums = self.config.ppo.gae_lambda, torch.zeros((3, 4), device=self.device)
        winners, shares = self._slices[-1].winners, self._slices[-1].shares
        for played in reversed(self._slices[:-1]):
            laid = nn.functional.one_hot(played.owners.clamp(min=0), SEATS).float()
            winners = torch.where(played.ended[:, None, None], played.winners, winners)
            targets = torch.where(played.owners[..., None] == IN_PLAY, winners, laid)
            shares = torch.where(played.ended, played.results, shares)
            sums += played.surprises.T @ torch.cat([played.surprises, (shares - played.shares)[:, None]], dim=1)
            winners, shares = (
                torch.lerp(played.winners, targets, smoothing),
                torch.lerp(played.shares, shares, smoothing),
            )
            played.winners = targets
        return sums

    def _loss(self, played: Slice) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss; and as metrics the ratings' squared error, that of no ratings at all, and the forecast's."""
        tokens, lesson, count = played.tokens, played.lesson, len(played.live)
        forecast = self.strategist.forecast(tokens, played.output, played.standing)
        targets = played.winners[played.live].gather(1, forecast.seats)
        own_error = sum_by(tokens.book_rows, forecast.winners[:, 0].exp() - targets[:, 0], count).square().sum()
        loss = own_error - (targets * forecast.winners).sum()
        loss = loss - _HOLDERS * tokens.truths[:, TRUTH_FEATURES:].flatten() @ forecast.holders
        ratings = self.strategist.rate(tokens, played.output, forecast, lesson.lists)
        seats = forecast.seats[tokens.action_books[ratings.asks]]
        books_error = torch.zeros_like(lesson.books).scatter_add(2, seats, ratings.books - lesson.books)
        share_error = _centred(ratings.shares - lesson.shares, ratings.listed).square().sum()
        swing_error = ((ratings.swings - lesson.swings.nan_to_num()) * lesson.swings.isfinite()).square().sum()
        loss = loss + _BOOKS_MOVED * _centred(books_error, ratings.listed).square().sum()
        loss = loss + _SHARES * share_error + _SWINGS * swing_error
        spread = _centred(lesson.shares, ratings.listed).square().sum()
        return loss / count, torch.stack([share_error, spread, own_error / count]).detach()

    def _update(self) -> dict[str, float]:
        ppo = self.config.ppo
        decisions = self.cluster.total(sum(int((each.standing.waiting == 0).sum()) for each in self._slices[:-1]))
        kept = max(1 - decisions / self.config.steps / _BLEND_MEMORY, 0)
        self._fit = torch.lerp(self._prior, self._fit, kept) + self.cluster.summed(self._look_back()).cpu()
        self.strategist.blend.copy_(torch.linalg.solve(self._fit[:, :3], self._fit[:, 3]))
        summed = torch.zeros(3, device=self.device)
        order = np.concatenate([self._generator.permutation(ppo.rollout_steps) for _ in range(ppo.epochs)])
        for done, step in enumerate(order, 1):
            warmth = (self.steps + decisions * done / len(order)) / self.config.steps / _WARM_UP
            rate = self.optimiser.param_groups[0]["lr"] = self.config.learning_rate(self.progress) * min(warmth, 1)
            loss, metrics = self._loss(self._slices[step])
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
        return super().state() | prefixed("strategist", self.strategist.state_dict()) | {"fit": self._fit}

    def restore(self, tensors: Tensors) -> None:
        super().restore(tensors)
        self.strategist.load_state_dict(under("strategist", tensors))
        self._fit = tensors["fit"]
