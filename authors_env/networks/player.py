"""A network at one table, between NumPy arrays and moves."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from authors_env.errors import AuthorsError
from authors_env.networks.contract import BrokenNetwork, NetworkSpec, prepare, remembers, run, sample
from authors_env.networks.stalling import without_stalling
from authors_env.networks.threads import one_thread
from authors_env.support.importing import described

_TIE = 1e-5  # rounding differs with the size of a batch, and must not choose among equal moves


class Player:
    """It runs on the caller's thread alone. A `state` is the memory of each row's seat, or None if it has none."""

    rows_a_call = 1024  # more would leave the cache

    def __init__(self, network: Any, spec: NetworkSpec) -> None:
        self.network, self.spec, self.remembers = network, spec, remembers(network)

    def initial_state(self, count: int) -> Tensor | None:
        return self.network.initial_state(count).detach() if self.remembers else None

    def _checked(self, observations: Any, masks: Any) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        spec, vectors, legal = self.spec, np.asarray(observations, np.float32), np.asarray(masks) != 0
        if vectors.ndim != 2 or vectors.shape[1] != spec.observation_size:
            raise AuthorsError(
                f"observations must have shape (n, {spec.observation_size}) for {spec.rules} with "
                f"observation={spec.encoding.observation!r} and history_length={spec.encoding.history_length}, "
                f"not {vectors.shape}"
            )
        if legal.shape != (len(vectors), spec.actions):
            raise AuthorsError(f"masks must have shape ({len(vectors)}, {spec.actions}), not {legal.shape}")
        return vectors, legal

    def _outputs(self, observations: Any, masks: Any, state: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
        device = next(self.network.parameters(), torch.empty(0)).device
        observation, mask = torch.tensor(observations, device=device), torch.tensor(masks, device=device)
        try:
            mask = without_stalling(self.spec, observation, mask)
            logits, value, state = run(self.network, prepare(self.network, observation, mask), mask, state)
        except Exception as error:
            raise BrokenNetwork(f"the network raised {described(error)}") from error
        if not logits.amax(1).isfinite().all():
            raise BrokenNetwork("the network's logits came out NaN or infinite")
        return logits.cpu(), value.cpu(), state

    def _choose(
        self, observations: Any, masks: Any, state: Tensor | None, generator: np.random.Generator | None
    ) -> tuple[NDArray[np.int64], Tensor | None]:
        logits, _, state = self._outputs(observations, masks, state)
        if generator is None:
            return (logits >= logits.amax(1, keepdim=True) - _TIE).numpy().argmax(1), state
        return sample(logits.softmax(1), torch.from_numpy(generator.random(len(logits), np.float32))).numpy(), state

    def choose(
        self, observations: Any, masks: Any, state: Tensor | None = None, generator: np.random.Generator | None = None
    ) -> tuple[NDArray[np.int64], Tensor | None]:
        """An action for each row, the best one or with a `generator` a drawn one; and the next state."""
        vectors, legal = self._checked(observations, masks)
        if not (can_move := legal.any(1)).all():
            raise AuthorsError(f"row {can_move.argmin()} has no legal action: that seat is not on turn")
        actions, states = np.empty(len(legal), np.int64), []
        with one_thread(), torch.no_grad():
            for start in range(0, len(actions), self.rows_a_call):
                rows = slice(start, start + self.rows_a_call)
                memory = None if state is None else state[rows]
                actions[rows], memory = self._choose(vectors[rows], legal[rows], memory, generator)
                states += [] if memory is None else [memory]
            return actions, torch.cat(states) if states else state

    def assess(
        self, observations: Any, masks: Any, state: Tensor | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float32], Tensor | None]:
        """The probability of each action, the return that the network still expects, and the next state."""
        vectors, legal = self._checked(observations, masks)
        with one_thread(), torch.no_grad():
            logits, value, state = self._outputs(vectors, legal, state)
            return logits.double().softmax(1).numpy() * legal, value.numpy(), state
