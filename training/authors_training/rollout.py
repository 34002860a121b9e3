"""Plays a room's games, and finds the advantage of each move that a learner made."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from authors_env.networks.contract import NetworkSpec, masked, prepare, remembers, run, sample
from authors_env.networks.stalling import without_stalling
from authors_training.forecasts import surprise_and_luck, true_hits
from authors_training.learner import Diverged, Stopwatch
from authors_training.seating import LEARNER, SNAPSHOT, Room


class Moves(NamedTuple):
    """At most one move from each game, a row each."""

    game: Tensor
    seat: Tensor
    observation: Tensor
    mask: Tensor
    state: Tensor  # the seat's memory before the move; no columns if the network has none
    action: Tensor
    log_probability: Tensor
    value: Tensor  # [move, part]: one part, or with a forecast one for each book and one for the rest
    # The rest is for a network with a forecast.
    luck: Tensor  # by part, what the answer to the ask was worth
    surprise: Tensor
    hits: Tensor


@dataclass
class Step:
    """The learners' moves in one step of all the games, and what that step paid."""

    moves: Moves
    prepared: Any  # the network's features of those moves
    rewards: NDArray[np.float32]  # [game, side, part]
    ended: NDArray[np.bool_]  # [game]


class Targets(NamedTuple):
    """By move. One that is not `judged` has nothing after it yet, and is learnt from after the next rollout."""

    advantage: Tensor  # [move, part]
    judged: Tensor


class Rollouts:
    def __init__(
        self, room: Room, network: Any, generator: np.random.Generator, stopwatch: Stopwatch, *, forecasting: bool
    ) -> None:
        self.forecasting = forecasting
        self.room, self.network, self.spec = room, network, NetworkSpec(room.rules, room.encoding)
        self._generator, self._stopwatch, self._device = generator, stopwatch, next(network.parameters()).device
        self._states = self._first_states(room.env.num_envs)
        self._waiting: list[Step] = []

    @torch.no_grad()
    def _first_states(self, games: int) -> Tensor:
        """[game, seat, ...]."""
        seats = self.room.rules.players
        states = self.network.initial_state(games * seats) if remembers(self.network) else torch.empty(games * seats, 0)
        return torch.unflatten(states.to(self._device), 0, (games, seats)).clone()

    def _move(self, network: Any, owner: int) -> tuple[Moves, Any]:
        rows, seen = self.room.on_turn(owner), self.room.step
        arrays = rows, seen.seat[rows], seen.observation[rows], seen.action_mask[rows].view(np.bool_)
        game, seat, observation, mask = (torch.from_numpy(array).to(self._device) for array in arrays)
        state, mask = self._states[game, seat], without_stalling(self.spec, observation, mask)
        rules, forecasting = self.room.rules, self.forecasting and owner == LEARNER
        parts, asks = (len(rules.deck.books) + 1, rules.num_asks) if forecasting else (1, 0)
        luck, surprise = (observation.new_zeros(len(rows), width) for width in (parts, 1))
        if not len(rows):
            hits = mask[:, :asks]
            return Moves(game, seat, observation, mask, state, game, game.float(), luck, luck, surprise, hits), None
        prepared, hits = prepare(network, observation, mask), mask[:, :0]
        if forecasting:
            forecast = network.forecast(prepared)
            logits, value = masked(forecast.logits, mask), forecast.values
        else:
            logits, value, next_state = run(network, prepared, mask, state if remembers(network) else None)
            value = value[:, None]
            if next_state is not None:
                self._states[game, seat] = next_state
        probabilities, draws = logits.softmax(1), torch.from_numpy(self._generator.random(len(rows), np.float32))
        if probabilities[:, 0].isnan().any():
            raise Diverged("the network's logits are NaN")
        # A past self plays as a checkpoint does.
        action = sample(probabilities, draws.to(self._device)) if owner == LEARNER else logits.argmax(1)
        self.room.actions[rows] = action.cpu().numpy()
        log_probability = probabilities.gather(1, action[:, None])[:, 0].log()
        if forecasting:
            hits = torch.from_numpy(true_hits(self.room.env.tables, rows, arrays[1])).to(self._device)
            surprise, luck = surprise_and_luck(forecast, action, hits)
        played = action, log_probability, value, luck, surprise, hits
        return Moves(game, seat, observation, mask, state, *played), prepared

    @torch.no_grad()
    def play(self, length: int, past: Any) -> list[Step]:
        """The moves left over from the last rollout, then `length` new steps."""
        steps = self._waiting
        for _ in range(length):
            with self._stopwatch("inference"):
                moves, prepared = self._move(self.network, LEARNER)
                if past is not None:
                    self._move(past, SNAPSHOT)
            with self._stopwatch("environment"):
                rewards, ended = self.room.play_by_book() if self.forecasting else self.room.play()
            steps.append(Step(moves, prepared, rewards if self.forecasting else rewards[..., None].copy(), ended))
            if remembers(self.network) and ended.any():
                self._states[torch.from_numpy(ended)] = self._first_states(int(ended.sum()))
        return steps

    @torch.no_grad()
    def judge(self, steps: list[Step], gamma: float, gae_lambda: float) -> list[Targets]:
        """Generalised advantage estimation along each side's own moves, with all that it is paid in between.

        Each side's latest move must wait for the side's next, so it is kept for the next rollout.
        """
        paid, next_value, next_advantage, owed = np.zeros((4, *steps[0].rewards.shape), np.float32)
        has_next, targets = np.zeros(paid.shape[:2], np.bool_), []
        for step in reversed(steps):
            paid[step.ended] = next_value[step.ended] = next_advantage[step.ended] = 0
            has_next[step.ended] = True
            paid += step.rewards
            movers = step.moves.game.cpu().numpy(), step.moves.seat.cpu().numpy() % self.room.rules.sides
            value, judged = step.moves.value.cpu().numpy(), has_next[movers]
            future = next_value[movers] + gae_lambda * next_advantage[movers]
            advantage = (paid[movers] + gamma * future - value - step.moves.luck.cpu().numpy()) * judged[:, None]
            owed[movers] += paid[movers] * ~judged[:, None]
            paid[movers], next_value[movers], next_advantage[movers], has_next[movers] = 0, value, advantage, True
            targets.append(Targets(*(torch.from_numpy(each).to(self._device) for each in (advantage, judged))))
        targets.reverse()
        self._keep_waiting(steps, targets, owed)
        return targets

    def _keep_waiting(self, steps: list[Step], targets: list[Targets], owed: NDArray[np.float32]) -> None:
        """One step for each side, paid what that side has earned since its move."""
        unjudged = [(step.moves, (~each.judged).nonzero()[:, 0]) for step, each in zip(steps, targets, strict=True)]
        columns = zip(*([column.index_select(0, rows) for column in moves] for moves, rows in unjudged), strict=True)
        waiting, sides = Moves(*map(torch.cat, columns)), self.room.rules.sides
        self._waiting = []
        for side in range(sides):
            rows = (waiting.seat % sides == side).nonzero()[:, 0]
            moves = Moves(*(column.index_select(0, rows) for column in waiting))
            prepared = prepare(self.network, moves.observation, moves.mask) if len(moves.game) else None
            rewards = owed * (np.arange(sides) == side)[:, None]
            self._waiting.append(Step(moves, prepared, rewards, np.zeros(len(owed), np.bool_)))
