"""A network as an agent."""

import zlib
from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from authors_env.agents.base import Agent
from authors_env.agents.context import Context, ContextTracker
from authors_env.agents.draws import game_draws
from authors_env.agents.user import AgentFailure
from authors_env.networks.checkpoint import Checkpoint
from authors_env.networks.contract import BrokenNetwork
from authors_env.networks.player import drawn_actions
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.tables.tables import Rows, Tables
from authors_env.view import View

Observations = NDArray[np.float32]
Masks = NDArray[np.int8]


class TorchAgent(Agent):
    """An agent that works out the chance of each action from observations, and then draws one.

    For single views it draws from its `seed`, and at `Tables` from each game's own stream.
    `encoding` is the observation that it reads. With `sample`, it does not keep to its best moves.
    """

    has_probabilities = True
    needs_log = False
    wants_batches = True

    def __init__(self, name: str, rules: Rules, encoding: Encoding, seed: int, *, sample: bool) -> None:
        super().__init__(name, rules)
        self.encoding, self.sample = encoding, sample
        self._generator = np.random.default_rng(stream_key(seed, "network"))
        self._tracker = ContextTracker()

    @abstractmethod
    def _decide(self, observations: Observations, masks: Masks, context: Context | None) -> Tensor:
        """The chance that each action is played, as [row, action]. Only an agent that remembers gets a context."""

    def _of_view(self, view: View) -> tuple[Observations, Masks, Context | None]:
        context = self._tracker.of_view(view) if self.remembers else None
        return view.observation(**vars(self.encoding))[None], view.action_mask()[None], context

    def _of_rows(self, tables: Tables, rows: Rows) -> tuple[Observations, Masks, Context | None]:
        context = self._tracker.of_rows(tables, rows) if self.remembers else None
        return *tables.observe(self.encoding, rows), context

    def predict(self, observations: ArrayLike, masks: ArrayLike, context: Context | None = None) -> NDArray[np.int64]:
        """An action for each row of `observations` and `masks`. A single observation gives a single action.

        Without a `context`, a network with a memory takes each row for a seat's first decision.
        """
        vectors, legal = np.ascontiguousarray(observations, np.float32), np.asarray(masks)
        if vectors.ndim == 1:
            return self.predict(vectors[None], legal[None], context).reshape(())
        return drawn_actions(self._decide(vectors, legal, context), self._generator.random(len(vectors)))

    def _action(self, view: View) -> int:
        return int(self.predict(*self._of_view(view))[0])

    def choose(self, tables: Tables, rows: Rows) -> Rows:
        return drawn_actions(self._decide(*self._of_rows(tables, rows)), game_draws(tables, rows))

    def _probabilities(self, view: View) -> NDArray[np.float64]:
        return _summing_to_one(self._decide(*self._of_view(view))).ravel()

    def batch_probabilities(self, tables: Tables, rows: Rows) -> NDArray[np.float64]:
        return _summing_to_one(self._decide(*self._of_rows(tables, rows)))


class _Memory(NamedTuple):
    """A seat's state around its latest decision. To be asked about that decision again does not move it on."""

    observation: int  # a checksum
    before: Tensor
    after: Tensor


class NetworkAgent(TorchAgent):
    """Plays a network's best move, breaking ties at random, or draws moves by the network's probabilities.

    A network with a memory has a state for each seat and game, which moves on at that seat's decisions.

    Args:
        checkpoint: Holds the network. Under its own rules the module is not copied, so it plays as it is now.
        rules: The rules to play by.
        seed: Fixes the draws for single views. At `Tables`, each game's own stream is used.
        name: What results and error messages call the agent.
        sample: Whether to draw moves. None leaves that to the checkpoint.
    """

    def __init__(
        self, checkpoint: Checkpoint, rules: Rules, seed: int, name: str = "network", sample: bool | None = None
    ) -> None:
        super().__init__(name, rules, checkpoint.encoding, seed, sample=checkpoint.sample if sample is None else sample)
        self.checkpoint = checkpoint
        self._player = checkpoint.player(rules)
        self.remembers = self._player.remembers
        self._memories: dict[int, dict[int, _Memory]] = {}  # by game, then by seat

    def _states(self, context: Context | None, observations: Observations) -> Tensor | None:
        """The memory of each row's seat before this decision."""
        states = self._player.initial_state(len(observations))
        if context is None or states is None:
            return states
        for game in context.finished.tolist():
            self._memories.pop(game, None)
        states = states.clone()
        for row, (game, seat) in enumerate(zip(context.game.tolist(), context.seat.tolist(), strict=True)):
            if memory := self._memories.get(game, {}).get(seat):
                asked_again = memory.observation == zlib.crc32(observations[row].data)
                states[row] = memory.before if asked_again else memory.after
        return states

    def _remember(
        self, context: Context | None, observations: Observations, before: Tensor | None, after: Tensor | None
    ) -> None:
        if context is None or before is None or after is None:
            return
        for row, (game, seat) in enumerate(zip(context.game.tolist(), context.seat.tolist(), strict=True)):
            memory = _Memory(zlib.crc32(observations[row].data), before[row].clone(), after[row].clone())
            self._memories.setdefault(game, {})[seat] = memory

    def _decide(self, observations: Observations, masks: Masks, context: Context | None) -> Tensor:
        before = self._states(context, observations)
        try:
            probabilities, after = self._player.probabilities(observations, masks, before, sample=self.sample)
        except BrokenNetwork as error:
            raise AgentFailure(f"{self.name}: {error}") from error
        self._remember(context, observations, before, after)
        return probabilities

    def assess(self, view: View) -> tuple[NDArray[np.float64], float]:
        """What the network thinks of any seat's `view`: the softmax of its logits, and the return that it expects.

        Off turn, the softmax is all zero. `probabilities` gives how the agent really plays.
        """
        observations, masks, context = self._of_view(view)
        before = self._states(context, observations)
        softmax, values, after = self._player.assess(observations, masks, before)
        if masks.any():
            self._remember(context, observations, before, after)
        return softmax[0], float(values[0])


def _summing_to_one(probabilities: Tensor) -> NDArray[np.float64]:
    """In float64, and with no rounding left that `Generator.choice` would refuse."""
    wide = probabilities.numpy().astype(np.float64)
    wide /= wide.sum(1, keepdims=True)
    return wide
