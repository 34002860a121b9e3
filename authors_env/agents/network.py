"""A checkpoint as an agent."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.agents.context import Context, ContextTracker
from authors_env.agents.user import AgentFailure
from authors_env.networks.checkpoint import Checkpoint
from authors_env.networks.contract import BrokenNetwork
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.tables.tables import Rows, Tables
from authors_env.view import View


class _Memory(NamedTuple):
    """A seat's state around its latest decision. To be asked about that decision again does not move it on."""

    observation: int  # a hash
    before: torch.Tensor
    after: torch.Tensor


class NetworkAgent(Agent):
    """Plays the network's best move, or with `sample` draws moves by their probabilities.

    A network with a memory has a state for each seat and game, which moves on at that seat's decisions.
    """

    def __init__(
        self, checkpoint: Checkpoint, rules: Rules, seed: int, name: str = "network", sample: bool | None = None
    ) -> None:
        super().__init__(name, rules)
        self.checkpoint, self.encoding, self.sample = checkpoint, checkpoint.encoding, bool(sample)
        self._player = checkpoint.player(rules)
        self._generator = np.random.default_rng(stream_key(seed, "network"))
        self.remembers, self._tracker = self._player.remembers, ContextTracker()
        self._memories: dict[int, dict[int, _Memory]] = {}

    def _recall(self, context: Context, observations: Any) -> torch.Tensor:
        for game in context.finished.tolist():
            self._memories.pop(game, None)
        state = self._player.initial_state(len(observations))
        assert state is not None
        rows = list(state)
        for row, (game, seat) in enumerate(zip(context.game.tolist(), context.seat.tolist(), strict=True)):
            if memory := self._memories.get(game, {}).get(seat):
                rows[row] = memory.before if memory.observation == hash(observations[row].tobytes()) else memory.after
        return torch.stack(rows)

    def _remember(self, context: Context, observations: Any, before: Any, after: Any) -> None:
        for row, (game, seat) in enumerate(zip(context.game.tolist(), context.seat.tolist(), strict=True)):
            memory = _Memory(hash(observations[row].tobytes()), before[row].clone(), after[row].clone())
            self._memories.setdefault(game, {})[seat] = memory

    def predict(self, observations: Any, masks: Any, context: Context | None = None) -> NDArray[np.int64]:
        """An action for each row; for a single observation and mask, a single action.

        Without a `context`, a network with a memory takes each row for a seat's first decision.
        """
        if np.ndim(observations) == 1:
            return np.asarray(self.predict(np.asarray(observations)[None], [masks], context)[0])
        context = context if self.remembers and len(observations) else None
        state = self._recall(context, observations) if context else self._player.initial_state(len(observations))
        try:
            actions, after = self._player.choose(observations, masks, state, self._generator if self.sample else None)
        except BrokenNetwork as error:
            raise AgentFailure(f"{self.name}: {error}") from error
        if context:
            self._remember(context, observations, state, after)
        return actions

    def assess(self, view: View) -> tuple[NDArray[np.float64], float]:
        """The probability of each action, all zero off turn; and the return that the network still expects."""
        observations, masks = view.observation(**vars(self.encoding))[None], view.action_mask()[None]
        context = self._tracker.of_view(view) if self.remembers else None
        state = self._recall(context, observations) if context else None
        probabilities, values, after = self._player.assess(observations, masks, state)
        if context and masks.any():
            self._remember(context, observations, state, after)
        return probabilities[0], float(values[0])

    def _action(self, view: View) -> int:
        context = self._tracker.of_view(view) if self.remembers else None
        return int(self.predict(view.observation(**vars(self.encoding)), view.action_mask(), context))

    def choose(self, tables: Tables, rows: Rows) -> Rows:
        context = self._tracker.of_rows(tables, rows) if self.remembers else None
        return self.predict(*tables.observe(self.encoding, rows), context)
