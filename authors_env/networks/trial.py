"""Tries a network on real positions, so that one which breaks the contract is refused before it trains or plays."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from authors_env.networks.contract import BrokenNetwork, NetworkSpec, forecasts, prepare, remembers, run, splits
from authors_env.support.importing import described
from authors_env.tables.tables import Tables

_GAMES, _MOVES = 24, 12


def _positions(spec: NetworkSpec) -> tuple[Tensor, Tensor]:
    tables, generator = Tables(spec.rules, _GAMES, threads=1), np.random.default_rng(0)
    tables.start(tables.all_rows, tables.all_rows, 0)
    seen = []
    for _ in range(_MOVES):
        seen.append(tables.observe(spec.encoding, tables.all_rows))
        legal = seen[-1][1]
        tables.advance(np.where(tables.over, tables.waiting(), (legal * generator.random(legal.shape)).argmax(1)))
    observations, masks = (torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*seen, strict=True))
    rows = masks.any(1).nonzero()[:, 0]
    rows = rows[:: len(rows) // _GAMES + 1]
    return observations[rows], masks[rows].bool()


def _expect(what: str, found: Any, shape: tuple[int, ...], meaning: str, counts: Tensor | None = None) -> None:
    expected = f"{what} must be a float32 tensor of shape {meaning} = {list(shape)}"
    if not isinstance(found, Tensor):
        raise BrokenNetwork(f"{expected}, not a {type(found).__name__}")
    if found.shape != shape or found.dtype != torch.float32:
        raise BrokenNetwork(f"{expected}, not {str(found.dtype).removeprefix('torch.')} of shape {list(found.shape)}")
    if not (found if counts is None else found[counts]).isfinite().all():
        raise BrokenNetwork(f"{what} must be finite, and came out NaN or infinite")


def _try(network: Any, observation: Tensor, mask: Tensor) -> None:
    count, state = len(observation), []
    if remembers(network):
        state = [network.initial_state(count)]
        _expect("initial_state(n)", state[0], (count, *getattr(state[0], "shape", ())[1:]), "[n, ...]")
    given = observation.clone(), mask.clone()
    returned = network(*given, *state)
    if not isinstance(returned, tuple | list) or len(returned) != 2 + len(state):
        found = f"{len(returned)} things" if isinstance(returned, tuple | list) else f"a {type(returned).__name__}"
        raise BrokenNetwork(f"forward must return (logits, value{', state' * len(state)}), not {found}")
    _expect("logits", returned[0], tuple(mask.shape), "[n, actions]", mask)
    _expect("value", returned[1], (count,), "[n]")
    if state:
        _expect("the next state", returned[2], tuple(state[0].shape), "initial_state(n)'s")
    if not (given[0].equal(observation) and given[1].equal(mask)):
        raise BrokenNetwork("forward must not change its inputs")
    if splits(network):
        logits, value = network.from_features(network.features(observation, mask))
        if not (logits[mask].allclose(returned[0][mask], atol=1e-4) and value.allclose(returned[1], atol=1e-4)):
            raise BrokenNetwork(
                "forward must give what from_features(features(...)) gives, since self-play trains through those two. "
                "Make the change in one of them, or rename from_features"
            )


def _try_forecast(network: Any, spec: NetworkSpec, observation: Tensor, mask: Tensor) -> None:
    count, asks, parts = len(mask), spec.rules.num_asks, len(spec.rules.deck.books) + 1
    forecast, (logits, value) = network.forecast(network.features(observation, mask)), network(observation, mask)
    _expect("the forecast's logits", forecast.logits, tuple(mask.shape), "[n, actions]", mask)
    _expect("the forecast's values", forecast.values, (count, parts), "[n, books + 1]")
    _expect("the forecast's hits", forecast.hits, (count, asks), "[n, asks]")
    _expect("the forecast's swings", forecast.swings(mask[:, :asks].byte().argmax(1)), (count, parts), "[n, books + 1]")
    if not (
        forecast.logits[mask].allclose(logits[mask], atol=1e-4) and forecast.values.sum(1).allclose(value, atol=1e-4)
    ):
        raise BrokenNetwork("forward must give the forecast's logits, and the sum of its values")


def _bytes_of(kept: Any) -> int:
    return sum(map(_bytes_of, kept)) if isinstance(kept, tuple | list) else getattr(kept, "nbytes", 0)


def _training_bytes(network: nn.Module, observation: Tensor, mask: Tensor) -> tuple[int, int]:
    state = network.initial_state(len(mask)) if remembers(network) else None  # type: ignore[operator]
    weights, saved = {each.data_ptr() for each in network.parameters()}, {}

    def count(tensor: Tensor) -> Tensor:
        saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    prepared = prepare(network, observation, mask)
    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        logits, value, _ = run(network.train(), prepared, mask, state)
    if not logits.requires_grad:
        raise BrokenNetwork("logits must depend on its parameters, or it cannot learn")
    (logits[mask].sum() + value.sum()).backward()
    if not all(each.grad.isfinite().all() for each in network.parameters() if each.grad is not None):
        raise BrokenNetwork("gradients must be finite, and came out NaN or infinite")
    working = sum(size for place, size in saved.items() if place not in weights)
    return _bytes_of((prepared, state)) // len(mask), working // len(mask)


def refuse_unless_it_keeps_the_contract(name: str, network: nn.Module, spec: NetworkSpec) -> tuple[int, int]:
    """Returns the bytes that training keeps of one move, and those that learning from it takes for a moment."""
    observation, mask = _positions(spec)
    if not len(mask):
        return 0, 0
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            trial = copy.deepcopy(network).cpu().eval()
            _try(trial, observation, mask)
            _try(trial, observation[:1], mask[:1])
            if forecasts(trial):
                _try_forecast(trial, spec, observation, mask)
            return _training_bytes(trial, observation, mask)
    except BrokenNetwork as error:
        raise BrokenNetwork(f"the network {name} breaks the contract: {error}") from None
    except Exception as error:
        arguments = f"float32 [n, {spec.observation_size}], bool [n, {spec.actions}]" + ", state" * remembers(network)
        raise BrokenNetwork(f"the network {name} fails in forward({arguments}): {described(error)}") from error
