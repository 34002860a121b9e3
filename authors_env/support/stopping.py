"""Lets a scheduler's SIGTERM and a closed terminal's SIGHUP end long work as Ctrl-C does."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# `timeout` and a closing terminal each signal twice, and the echo must not cut short the saving.
_ECHO_SECONDS = 5.0


@contextmanager
def signals_as_interrupts() -> Iterator[list[int]]:
    """Within this, both signals raise KeyboardInterrupt. The list gets the number of each that did.

    A signal that is already handled or ignored, as under `nohup`, is left alone.
    """
    received: list[int] = []
    process, quiet_until = os.getpid(), 0.0

    def interrupt(number: int, frame: object) -> None:
        nonlocal quiet_until
        if os.getpid() != process:  # a forked worker inherits the handler, and must still die when told to
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        elif time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + _ECHO_SECONDS
            received.append(number)
            raise KeyboardInterrupt

    may_handle = threading.current_thread() is threading.main_thread()
    taken = [number for number in _SIGNALS if may_handle and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, interrupt)
        yield received
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
