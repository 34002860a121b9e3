"""Keeps a network's work on the thread that calls it."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def one_thread() -> Iterator[None]:
    """Torch's threads spin while they wait for each other, which is ruinous beside a busy core, and hang after a fork.

    The caller's setting is restored.
    """
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
