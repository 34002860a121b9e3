"""Keeps standard output for a command's JSON."""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress

_STDOUT, _STDERR = 1, 2


def _divert() -> None:
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    os.dup2(_STDERR, _STDOUT)


@contextmanager
def reserved_stdout(*, also_at_exit: bool) -> Iterator[None]:
    """Within this, only `sys.stdout` reaches standard output: subprocesses and C libraries write to standard error.

    C's buffers are flushed, and `atexit` functions run, only as the process ends; `also_at_exit` diverts those too.
    """
    original = sys.__stdout__
    if original is None or sys.__stderr__ is None:
        yield
        return
    with ExitStack() as undo:
        if also_at_exit:
            undo.callback(atexit.register, _divert)
        kept = os.dup(_STDOUT)
        undo.callback(os.close, kept)
        undo.callback(os.dup2, kept, _STDOUT)
        _divert()
        undo.callback(original.flush)
        if sys.stdout is original:
            reserved = open(kept, "w", encoding=original.encoding, errors=original.errors, closefd=False)  # noqa: SIM115
            undo.enter_context(redirect_stdout(undo.enter_context(reserved)))
        yield
