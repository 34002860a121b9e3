"""Lends a run the settings and random generators that the whole process shares, and gives them back."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

from authors_env.jit.threads import get_threads, set_threads
from authors_env.networks.threads import seeded


def usable_cores() -> int:
    """Return `get_threads()` as the user set it, and not as a run on another thread has it for the moment."""
    with seeded(0):  # for its lock
        return get_threads()


def _seed_for_sb3(undo: ExitStack, seed: int) -> None:
    """SB3 draws from the global generators of Python and NumPy."""
    undo.callback(random.setstate, random.getstate())
    random.seed(seed)
    undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
    np.random.seed(seed % 2**32)  # noqa: NPY002


def _share_threads(undo: ExitStack, threads: int, device: torch.device) -> None:
    """Torch's idle threads spin, so it and the games never both get several. Beside a GPU the games get them."""
    undo.callback(torch.set_num_threads, torch.get_num_threads())
    undo.callback(set_threads, get_threads())
    if device.type == "cpu":
        torch.set_num_threads(threads or 1)
        set_threads(1)
    else:
        torch.set_num_threads(1)
        set_threads(threads or get_threads())


@contextmanager
def isolated(seed: int, device: torch.device, threads: int) -> Iterator[None]:
    """Run a part of training with seeded generators. Runs on other threads wait, so each stays repeatable.

    Args:
        seed: For the global generators.
        device: Where the network is.
        threads: The config's `threads`.
    """
    with seeded(seed, device), ExitStack() as undo:
        _seed_for_sb3(undo, seed)
        _share_threads(undo, threads, device)
        if device.type == "cuda":
            # The rounding of TF32 is far below the noise of a policy gradient.
            products = torch.backends.cuda.matmul
            undo.callback(setattr, products, "fp32_precision", products.fp32_precision)
            products.fp32_precision = "tf32"
        yield
