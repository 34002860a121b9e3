"""Copying, inspecting and loading any `torch.nn.Module`, whatever it holds."""

import copy
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.overrides import TorchFunctionMode

Copied = TypeVar("Copied")


class _DetachWhenCopying(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


def copy_module(module: Copied, leave_out: Iterable[object] = ()) -> Copied:
    """A deep copy, in which the objects in `leave_out` become None.

    `copy.deepcopy` alone refuses a tensor that was computed from weights, such as an activation that a module keeps.
    """
    with _DetachWhenCopying():
        return copy.deepcopy(module, {id(each): None for each in leave_out})


def unwrapped(network: nn.Module) -> nn.Module:
    """The module inside the wrappers of `torch.compile` and of parallel training."""
    if isinstance(network, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(network.module)
    return unwrapped(network.get_submodule("_orig_mod")) if hasattr(network, "_orig_mod") else network


def device_of(network: nn.Module) -> torch.device:
    """Where the network's weights are."""
    return next(itertools.chain(network.parameters(), network.buffers()), torch.empty(0)).device


@contextmanager
def in_eval_mode(layers: Iterable[nn.Module]) -> Iterator[None]:
    """Put these `layers` in `eval` mode for a while. Each then gets back the mode that it had."""
    switched = [layer for layer in layers if layer.training]
    for layer in switched:
        layer.training = False
    try:
        yield
    finally:
        for layer in switched:
            layer.training = True


def tolerating_one_row(network: nn.Module, rows: int) -> AbstractContextManager[None]:
    """A single row has no variance, so for one, batch normalisation uses its running statistics even in training."""
    layers = network.modules() if rows == 1 and network.training else ()
    return in_eval_mode(layer for layer in layers if isinstance(layer, _BatchNorm))


def non_finite(network: nn.Module) -> str | None:
    """The name of a tensor that has a NaN, or of a learnt one that is infinite. A fixed mask may hold -inf."""
    for name, tensor in network.state_dict(keep_vars=True).items():
        if tensor.isnan().any() or (tensor.requires_grad and tensor.isinf().any()):
            return name
    return None


def load_weights(network: nn.Module, weights: Mapping[str, Tensor]) -> str | None:
    """Copy `weights` into the network, and return None; or else say which of them does not fit."""
    held = network.state_dict()
    for name in sorted(held.keys() & weights.keys()):
        if held[name].shape != weights[name].shape:
            return f"{name} has the shape {list(weights[name].shape)} there and {list(held[name].shape)} here"
    missing, unexpected = network.load_state_dict(weights, strict=False)
    if missing:
        return f"{missing[0]} is missing there"
    return f"{unexpected[0]} has no place here" if unexpected else None
