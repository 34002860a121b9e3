"""A network at one table, between NumPy arrays and moves."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from authors_env.errors import AuthorsError
from authors_env.networks import contract
from authors_env.networks.contract import BrokenNetwork, Prepared, move_probabilities, prepare, run
from authors_env.networks.modules import device_of, in_eval_mode
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.stalling import without_stalling
from authors_env.networks.threads import one_thread
from authors_env.support.importing import described

_ROWS_A_CALL = 1024  # more would not fit in the processor's cache


def drawn_actions(probabilities: Tensor, draws: NDArray[np.float64]) -> NDArray[np.int64]:
    """An action for each row of `probabilities`, from that row's uniform draw."""
    with one_thread():
        return contract.sample(probabilities, torch.from_numpy(draws).to(probabilities.dtype)).numpy()


class Player:
    """Runs `network` at the table `spec`, in `eval` mode, on the caller's thread, behind the guard against stalling.

    In its methods, `observations` and `masks` have a row for each decision. `state` is the memory of each row's seat,
    or None if the network has none. `sample` says whether moves are drawn from the softmax, or are the best ones.
    """

    def __init__(self, network: nn.Module, spec: NetworkSpec) -> None:
        self.network, self.spec = network, spec
        self.remembers = contract.remembers(network)
        self._layers = list(network.modules())

    def initial_state(self, count: int) -> Tensor | None:
        """The memory of `count` seats before their first decision."""
        return contract.initial_state(self.network, count)

    @contextmanager
    def _playing(self) -> Iterator[None]:
        with one_thread(), torch.no_grad(), in_eval_mode(self._layers):
            yield

    def _inputs(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Tensor, Tensor]:
        spec = self.spec
        observation = torch.from_numpy(np.require(observations, np.float32, ("C_CONTIGUOUS", "WRITEABLE")))
        mask = torch.from_numpy(np.asarray(masks) != 0)
        if observation.ndim != 2 or observation.shape[1] != spec.observation_size:
            found = tuple(observation.shape)
            raise AuthorsError(f"observations must have shape (n, {spec.observation_size}) for {spec}, not {found}")
        if mask.shape != (len(observation), spec.actions):
            raise AuthorsError(f"masks must have shape ({len(observation)}, {spec.actions}), not {tuple(mask.shape)}")
        return observation, without_stalling(spec, observation, mask)

    def _run(
        self, observation: Tensor, mask: Tensor, state: Tensor | None
    ) -> tuple[Prepared, Tensor, Tensor, Tensor | None]:
        device = device_of(self.network)
        observation, mask = observation.to(device), mask.to(device)
        try:
            prepared = prepare(self.network, observation, mask)
            logits, value, state = run(self.network, prepared, mask, None if state is None else state.to(device))
        except Exception as error:
            raise BrokenNetwork(f"the network raised {described(error)}") from error
        if not logits.amax(1).isfinite().all():
            raise BrokenNetwork("the network's logits came out NaN or infinite")
        return prepared, logits, value, state

    def probabilities(
        self, observations: ArrayLike, masks: ArrayLike, state: Tensor | None = None, *, sample: bool
    ) -> tuple[Tensor, Tensor | None]:
        """The chance that each action is played, as [row, action]; and the next state."""
        with self._playing():
            observation, mask = self._inputs(observations, masks)
            choices = np.count_nonzero(mask.numpy(), axis=1)
            if not choices.all():
                raise AuthorsError(f"row {choices.argmin()} has no legal action: that seat is not on turn")
            # A forced move needs no network, unless a memory has to see it.
            if self.remembers or (choices > 1).all():
                return self._probabilities(observation, mask, state, sample)
            rows = torch.from_numpy(np.flatnonzero(choices > 1))
            found, _ = self._probabilities(observation.index_select(0, rows), mask.index_select(0, rows), None, sample)
            return mask.float().index_copy_(0, rows, found), None

    def _probabilities(
        self, observation: Tensor, mask: Tensor, state: Tensor | None, sample: bool
    ) -> tuple[Tensor, Tensor | None]:
        probabilities, next_states = torch.empty(mask.shape), []
        for start in range(0, len(mask), _ROWS_A_CALL):
            rows = slice(start, start + _ROWS_A_CALL)
            memory = None if state is None else state[rows]
            prepared, logits, _, memory = self._run(observation[rows], mask[rows], memory)
            probabilities[rows] = move_probabilities(self.network, prepared, logits, sample=sample)
            if memory is not None:
                next_states.append(memory)
        return probabilities, torch.cat(next_states) if next_states else state

    def assess(
        self, observations: ArrayLike, masks: ArrayLike, state: Tensor | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float32], Tensor | None]:
        """The softmax of the logits, all zero off turn; the return that the network still expects; the next state."""
        with self._playing():
            observation, mask = self._inputs(observations, masks)
            _, logits, value, state = self._run(observation, mask, state)
            return (logits.cpu().double().softmax(1) * mask).numpy(), value.cpu().numpy(), state
