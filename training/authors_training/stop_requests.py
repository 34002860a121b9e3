"""Lets a run finish its update and save when it is told to stop."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

import torch

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class StopRequests:
    """Within this, the first Ctrl-C, SIGTERM or SIGHUP only sets `requested`. A second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self.requested = self._impatient = False
        self._previous: dict[int, Any] = {}

    def _handle(self, number: int, _frame: object) -> None:
        # Under torchrun one Ctrl-C arrives twice.
        insists = self.requested and number == signal.SIGINT and not torch.distributed.is_torchelastic_launched()
        interrupts, self.requested, self._impatient = insists or self._impatient, True, False
        if interrupts:
            raise KeyboardInterrupt

    def __enter__(self) -> "StopRequests":
        if threading.current_thread() is threading.main_thread():
            heeded = [each for each in _SIGNALS if each == signal.SIGINT or signal.getsignal(each) != signal.SIG_IGN]
            self._previous = {number: signal.signal(number, self._handle) for number in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    @contextlib.contextmanager
    def at_once(self) -> Iterator[None]:
        """For work that is not worth waiting for: a request ends it."""
        with contextlib.suppress(KeyboardInterrupt):
            self._impatient = True
            try:
                yield
            finally:
                self._impatient = False
