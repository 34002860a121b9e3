"""The one place that handles signals: Ctrl-C, a scheduler's SIGTERM and a closed terminal's SIGHUP."""

import _thread
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType

_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# `timeout` and a closing terminal each signal twice, and the echo must not cut short the saving.
_ECHO_SECONDS = 5.0


@contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int], None]) -> Iterator[None]:
    """Handle these signals within the block. Off the main thread it does nothing, as Python allows nothing."""
    process = os.getpid()

    def handle(number: int, _frame: FrameType | None) -> None:
        if os.getpid() == process:
            handler(number)
        else:  # a forked child inherits the handler, and must still die when it is told to
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                previous = signal.signal(number, handle)
                undo.callback(signal.signal, number, previous)
        yield


@contextmanager
def signals_as_interrupts() -> Iterator[list[int]]:
    """Within this block, SIGTERM and SIGHUP raise KeyboardInterrupt. The list gets the number of each that did.

    A signal that is already handled or ignored, as under `nohup`, is left alone.
    """
    received: list[int] = []
    quiet_until = 0.0

    def interrupt(number: int) -> None:
        nonlocal quiet_until
        if time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + _ECHO_SECONDS
            received.append(number)
            raise KeyboardInterrupt

    with _handling([number for number in _TERMINATIONS if signal.getsignal(number) == signal.SIG_DFL], interrupt):
        yield received


@contextmanager
def delayed_termination() -> Iterator[None]:
    """As `signals_as_interrupts`, but the signal still ends the program once the block has tidied up."""
    received: list[int] = []
    try:
        with signals_as_interrupts() as received:
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


def request_stop() -> None:
    """From any thread, make the main one act as on SIGTERM. Unlike `os.kill`, this does not kill on Windows."""
    _thread.interrupt_main(signal.SIGTERM)


class StopRequest:
    """Notes a signal, so that a loop can finish its step and save before it stops."""

    def __init__(self) -> None:
        self.requested = False
        self._pressed_before = False
        self._interrupting = False

    def _note(self, number: int) -> None:
        pressed = number == signal.SIGINT
        # Under torchrun one Ctrl-C arrives twice.
        insists = pressed and self._pressed_before and "TORCHELASTIC_RUN_ID" not in os.environ
        self._pressed_before |= pressed
        self.requested = True
        if insists or self._interrupting:
            self._interrupting = False
            raise KeyboardInterrupt

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Within this block a signal only sets `requested`. A second Ctrl-C raises KeyboardInterrupt at once."""
        heeded = [number for number in _TERMINATIONS if signal.getsignal(number) != signal.SIG_IGN]
        with _handling([signal.SIGINT, *heeded], self._note):
            yield

    @contextmanager
    def abandoning(self) -> Iterator[None]:
        """For work that is not worth waiting for: a signal ends the block, and the caller goes on after it."""
        with suppress(KeyboardInterrupt):
            self._interrupting = True
            try:
                yield
            finally:
                self._interrupting = False
