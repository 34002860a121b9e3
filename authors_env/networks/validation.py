"""Tries a network on real positions, so that one which breaks the contract is refused before any work is done."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from authors_env.errors import AuthorsError
from authors_env.networks.contract import (
    BrokenNetwork,
    forecasts,
    initial_state,
    method,
    prepare,
    remembers,
    run,
    splits,
)
from authors_env.networks.factory import NetworkFactory
from authors_env.networks.modules import copy_module, load_weights, non_finite
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.tensor_file import MAX_FILE_BYTES
from authors_env.networks.threads import one_thread, seeded
from authors_env.support.importing import described
from authors_env.tables.tables import Tables

_GAMES, _MOVES, _POSITIONS = 24, 12, 24


class MemoryUse(NamedTuple):
    """The bytes that training takes for one move."""

    kept: int  # from the rollout until the update
    working: int  # for a moment, while it learns from the move


def sample_positions(spec: NetworkSpec, count: int = _POSITIONS, moves: int = _MOVES) -> tuple[Tensor, Tensor]:
    """The observations and masks of up to `count` decisions, from among the first `moves` of random games."""
    tables, generator = Tables(spec.rules, _GAMES, threads=1), np.random.default_rng(0)
    tables.start(tables.all_rows, tables.all_rows, 0)
    seen = []
    for _ in range(moves):
        observations, masks = tables.observe(spec.encoding, tables.all_rows)
        seen.append((observations, masks))
        actions = (masks * generator.random(masks.shape)).argmax(1)
        tables.advance(np.where(tables.over, tables.waiting(), actions))
    observations, masks = (np.concatenate(arrays) for arrays in zip(*seen, strict=True))
    rows = generator.permutation(np.flatnonzero(masks.any(1)))[:count]
    return torch.from_numpy(observations[rows]), torch.from_numpy(masks[rows] == 1)


@contextmanager
def _on_a_copy(name: str, network: nn.Module, spec: NetworkSpec) -> Iterator[nn.Module]:
    """Gives a copy in `eval` mode on the CPU, and names the network in whatever goes wrong."""
    with one_thread(), seeded(0):
        try:
            copy = copy_module(network).cpu().eval()
        except Exception as error:
            raise BrokenNetwork(f"the network {name} cannot be copied: {described(error)}") from error
        try:
            yield copy
        except AuthorsError as error:
            raise BrokenNetwork(f"the network {name} breaks the contract: {error}") from None
        except Exception as error:
            inputs = f"float32 [n, {spec.observation_size}], bool [n, {spec.actions}]" + ", state" * remembers(network)
            raise BrokenNetwork(f"the network {name} fails in forward({inputs}): {described(error)}") from error


def _expect(what: str, found: object, shape: tuple[int, ...], meaning: str, where: Tensor | None = None) -> None:
    """`found` must be a float32 tensor of this shape, and finite in the places `where`, by default all."""
    expected = f"{what} must be a float32 tensor of shape {meaning} = {list(shape)}"
    if not isinstance(found, Tensor):
        raise BrokenNetwork(f"{expected}, not a {type(found).__name__}")
    if found.shape != shape or found.dtype != torch.float32:
        raise BrokenNetwork(f"{expected}, not {str(found.dtype).removeprefix('torch.')} of shape {list(found.shape)}")
    if not (found if where is None else found[where]).isfinite().all():
        raise BrokenNetwork(f"{what} must be finite, and came out NaN or infinite")


def _agree(one: tuple[Tensor, ...], other: tuple[Tensor, ...], mask: Tensor) -> bool:
    """Whether two calls gave the same logits for the legal actions, and the same values."""
    return one[0][mask].allclose(other[0][mask], atol=1e-4) and one[1].allclose(other[1], atol=1e-4)


def _check_forward(network: nn.Module, observation: Tensor, mask: Tensor) -> None:
    count, state = len(observation), []
    if remembers(network):
        first = method(network, "initial_state")(count)
        _expect("initial_state(n)", first, (count, *getattr(first, "shape", ())[1:]), "[n, ...]")
        state = [first.cpu()]
    inputs = observation.clone(), mask.clone()
    returned = network(*inputs, *state)
    if not isinstance(returned, tuple | list) or len(returned) != 2 + len(state):
        found = f"{len(returned)} things" if isinstance(returned, tuple | list) else f"a {type(returned).__name__}"
        raise BrokenNetwork(f"forward must return (logits, value{', state' * len(state)}), not {found}")
    _expect("logits", returned[0], tuple(mask.shape), "[n, actions]", mask)
    _expect("value", returned[1], (count,), "[n]")
    if state:
        _expect("the next state", returned[2], tuple(state[0].shape), "initial_state(n)'s")
    if not (inputs[0].equal(observation) and inputs[1].equal(mask)):
        raise BrokenNetwork("forward must not change its inputs")
    if splits(network) and not _agree(_outputs(network, observation, mask), tuple(returned), mask):
        raise BrokenNetwork(
            "forward must give what from_features(features(...)) gives, since self-play trains through those two. "
            "Make the change in one of them, or rename from_features"
        )


def _outputs(network: nn.Module, observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    return run(network, prepare(network, observation, mask), mask, initial_state(network, len(mask)))[:2]


def _check_forecast(network: nn.Module, spec: NetworkSpec, observation: Tensor, mask: Tensor) -> None:
    count, asks, parts = len(mask), spec.rules.num_asks, len(spec.rules.deck.books) + 1
    forecast = method(network, "forecast")(prepare(network, observation, mask))
    _expect("the forecast's logits", forecast.logits, tuple(mask.shape), "[n, actions]", mask)
    _expect("the forecast's values", forecast.values, (count, parts), "[n, books + 1]")
    _expect("the forecast's hits", forecast.hits, (count, asks), "[n, asks]")
    _expect("the forecast's swings", forecast.swings(mask[:, :asks].byte().argmax(1)), (count, parts), "[n, books + 1]")
    if not _agree((forecast.logits, forecast.values.sum(1)), network(observation, mask), mask):
        raise BrokenNetwork("forward must give the forecast's logits, and the sum of its values")


def check_outputs(name: str, network: nn.Module, spec: NetworkSpec) -> None:
    """Raise `BrokenNetwork` unless the network can play at the table `spec`. The message calls it `name`."""
    observation, mask = sample_positions(spec)
    with _on_a_copy(name, network, spec) as copy, torch.no_grad():
        if len(mask):
            _check_forward(copy, observation, mask)
            _check_forward(copy, observation[:1], mask[:1])
            if forecasts(copy):
                _check_forecast(copy, spec, observation, mask)


def _check_state_dict(network: nn.Module) -> None:
    weights = network.state_dict()
    for name, held in weights.items():
        if not isinstance(held, Tensor) or held.layout != torch.strided or held.is_quantized or held.is_complex():
            raise BrokenNetwork(f"a checkpoint holds only dense tensors of real numbers, and {name} is none")
    if (size := sum(held.nbytes for held in weights.values())) > MAX_FILE_BYTES:
        raise BrokenNetwork(f"a checkpoint may have at most {MAX_FILE_BYTES:,} bytes, and its weights have {size:,}")
    if faulty := non_finite(network):
        raise BrokenNetwork(f"{faulty} is NaN or infinite")


def check_storable(factory: NetworkFactory, network: nn.Module, spec: NetworkSpec) -> None:
    """Raise `BrokenNetwork` unless a checkpoint, which holds the `factory` and the weights, gives the network back."""
    observation, mask = sample_positions(spec)
    with _on_a_copy(factory.name, network, spec) as copy, torch.no_grad():
        _check_state_dict(copy)
        rebuilt = factory.build(spec, seed=1).cpu()
        as_built = f"built again with the options {dict(factory.options)}"
        if misfit := load_weights(rebuilt, copy.state_dict()):
            raise BrokenNetwork(f"{as_built}, it does not fit its own weights: {misfit}")
        outputs = []
        for each in (copy, rebuilt) if len(mask) else ():
            with seeded(0):
                outputs.append(_outputs(each, observation, mask))
        if outputs and not _agree(outputs[0], outputs[1], mask):
            raise BrokenNetwork(
                f"{as_built} and given its own weights, it answers otherwise. Either an option is missing, or its "
                "state_dict lacks something: keep layers in an nn.ModuleList, and tensors by register_buffer"
            )


def _bytes_of(kept: object) -> int:
    return sum(map(_bytes_of, kept)) if isinstance(kept, tuple | list) else getattr(kept, "nbytes", 0)


def _check_learning(network: nn.Module, observation: Tensor, mask: Tensor) -> MemoryUse:
    state = initial_state(network, len(mask))
    prepared = prepare(network, observation, mask)
    saved_bytes = {}

    def note_size(tensor: Tensor) -> Tensor:
        storage = tensor.untyped_storage()
        saved_bytes[storage.data_ptr()] = storage.nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note_size, lambda tensor: tensor):
        logits, value, _ = run(network.train(), prepared, mask, state)
    if not logits.requires_grad:
        raise BrokenNetwork("logits must depend on its parameters, or it cannot learn")
    (logits[mask].sum() + value.sum()).backward()
    for name, parameter in network.named_parameters():
        if parameter.grad is not None and parameter.grad.is_sparse:
            raise BrokenNetwork(f"the optimisers take no sparse gradient, as {name} has; drop sparse=True")
        if parameter.grad is not None and not parameter.grad.isfinite().all():
            raise BrokenNetwork(f"gradients must be finite, and that of {name} came out NaN or infinite")
    # A rollout's last minibatch can have a single row.
    _outputs(network, observation[:1], mask[:1])
    weights = {each.data_ptr() for each in network.parameters()}
    working = sum(size for address, size in saved_bytes.items() if address not in weights)
    return MemoryUse(_bytes_of((prepared, state)) // len(mask), working // len(mask))


def check_network(factory: NetworkFactory, network: nn.Module, spec: NetworkSpec) -> MemoryUse:
    """Raise `BrokenNetwork` unless the network, which `factory` built for `spec`, can play, learn and be saved."""
    check_outputs(factory.name, network, spec)
    check_storable(factory, network, spec)
    observation, mask = sample_positions(spec)
    with _on_a_copy(factory.name, network, spec) as copy, torch.enable_grad():
        return _check_learning(copy, observation, mask) if len(mask) else MemoryUse(0, 0)
