"""A child process that answers each line with a line, in bounded time and memory, and does not outlive its use."""

import os
import selectors
import signal
import subprocess
import sys
import time
import weakref
from contextlib import suppress
from typing import IO, cast

MAX_ANSWER = 2**16  # bytes
MAX_DIAGNOSTICS = 2**20  # bytes on standard error for each answer
_GRACE = 2  # seconds to finish once its input has ended


class ProgramFault(Exception):
    """What the program did wrong, worded to follow its name."""


def _relay(diagnostics: bytes) -> None:
    with suppress(OSError, ValueError):
        print(diagnostics.decode(errors="replace"), end="", file=sys.stderr, flush=True)


def _end(process: "subprocess.Popen[bytes]", parent: int, grace: float) -> None:
    if os.getpid() != parent:
        return
    stdin, stdout, stderr = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
    try:
        stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(grace)
    finally:
        # The whole group, since a launcher may have left children of its own.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        _relay(stderr.read(MAX_ANSWER) or b"")
        stdout.close()
        stderr.close()


class Conversation:
    def __init__(self, arguments: list[str]) -> None:
        if os.name != "posix":
            raise ProgramFault("cannot be started: programs as agents need Linux or macOS")
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(arguments, 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        except (OSError, ValueError) as error:
            raise ProgramFault(f"cannot be started: {getattr(error, 'strerror', error)}") from None
        self._process, self._parent = process, os.getpid()
        self._finalizer = weakref.finalize(self, _end, process, self._parent, _GRACE)
        pipes = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
        self._stdin, self._stdout, self._stderr = descriptors = [pipe.fileno() for pipe in pipes]
        for descriptor in descriptors:
            os.set_blocking(descriptor, False)

    @property
    def is_open(self) -> bool:
        """False in a forked child too, which must not talk to its parent's program."""
        return self._finalizer.alive and os.getpid() == self._parent

    def close(self, grace: float = _GRACE) -> None:
        if self._finalizer.detach():
            _end(self._process, self._parent, grace)

    def ask(self, line: bytes, timeout: float) -> bytes:
        try:
            return self._exchange(line + b"\n", timeout)
        except BaseException:
            # Also on an interrupt: the answer that is still to come would be taken for the next one.
            self.close(grace=0)
            raise

    def _exchange(self, unsent: bytes, timeout: float) -> bytes:
        deadline, answer, diagnostics = time.monotonic() + timeout, b"", 0
        with selectors.DefaultSelector() as selector:
            selector.register(self._stdout, selectors.EVENT_READ)
            selector.register(self._stderr, selectors.EVENT_READ)
            selector.register(self._stdin, selectors.EVENT_WRITE)
            while not answer.endswith(b"\n"):
                if (left := deadline - time.monotonic()) <= 0:
                    raise ProgramFault(
                        f"gave no answer within {timeout:g} seconds. It must flush each line; "
                        "to allow it longer, put ,timeout=SECONDS after the command"
                    )
                ready = {key.fd for key, _ in selector.select(left)}
                if self._stderr in ready:
                    _relay(said := os.read(self._stderr, MAX_ANSWER))
                    if not said:
                        selector.unregister(self._stderr)
                    if (diagnostics := diagnostics + len(said)) > MAX_DIAGNOSTICS:
                        raise ProgramFault(f"flooded its standard error: over {MAX_DIAGNOSTICS:,} bytes for one move")
                if self._stdout in ready:
                    answer += self._read(answer, unasked=bool(unsent))
                elif self._stdin in ready and not (unsent := self._write(unsent)):
                    selector.unregister(self._stdin)
        return answer.strip()

    def _write(self, unsent: bytes) -> bytes:
        try:
            return unsent[os.write(self._stdin, unsent) :]
        except BlockingIOError:
            return unsent
        except BrokenPipeError:
            raise self._gone("stopped reading its input") from None

    def _read(self, so_far: bytes, *, unasked: bool) -> bytes:
        if not (more := os.read(self._stdout, MAX_ANSWER)):
            raise self._gone("closed its output")
        if len(so_far) + len(more) > MAX_ANSWER:
            raise ProgramFault(f"flooded its output: an answer is one line of at most {MAX_ANSWER:,} bytes")
        if unasked or b"\n" in more[:-1]:
            raise ProgramFault(
                f"wrote more than one line for each request: {(so_far + more)[:100].decode(errors='replace')!r}. "
                "Anything but answers belongs on standard error"
            )
        return more

    def _gone(self, otherwise: str) -> ProgramFault:
        try:
            status = self._process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            return ProgramFault(otherwise)
        return ProgramFault(f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}")
