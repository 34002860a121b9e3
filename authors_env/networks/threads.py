"""Borrows torch's process-wide settings, its thread count and its random generators, and gives them back."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

_generators_lock = threading.RLock()


def _renew_the_lock() -> None:
    """The thread that held it does not live on in a forked child."""
    global _generators_lock
    _generators_lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_the_lock)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch on the calling thread.

    Its own threads spin while they wait for each other, which is ruinous beside a busy core, and hang after a fork.
    """
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, device: "torch.device | str" = "cpu") -> Iterator[None]:
    """Seed the generators from which layers such as `Dropout` draw: the CPU's, and that of `device`.

    All threads share those generators, so only one thread at a time may be inside this block.
    """
    import torch

    device = torch.device(device)
    accelerators = [] if device.type in ("cpu", "meta") else [device]
    with _generators_lock, torch.random.fork_rng(accelerators, device_type=device.type if accelerators else "cpu"):
        torch.default_generator.manual_seed(seed)
        for each in accelerators:
            torch.get_device_module(each).set_rng_state(torch.Generator(each).manual_seed(seed).get_state(), each)
        yield
