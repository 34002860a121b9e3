"""A child process that answers each line with a line, in bounded time and memory, and does not outlive its use."""

import os
import queue
import signal
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from io import BufferedReader, BufferedWriter

import psutil

MAX_ANSWER = 2**16  # bytes
MAX_DIAGNOSTICS = 2**20  # bytes on standard error for each answer
ONLY_ANSWERS = "Anything but answers belongs on standard error"
_GRACE = 2  # seconds to finish once its input has ended


class ProgramFault(Exception):
    """What the program did wrong, worded to follow its name."""


class Program:
    """A running program. Each of its pipes has a thread, since Windows cannot wait on a pipe with a time limit.

    Args:
        arguments: The program's path and its arguments.
        owner: The program is ended when this object is freed, or else when Python exits.
    """

    def __init__(self, arguments: list[str], owner: object) -> None:
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(arguments, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        except (OSError, ValueError) as error:
            raise ProgramFault(f"cannot be started: {getattr(error, 'strerror', error)}") from None
        self._parent = os.getpid()
        self._finalizer = weakref.finalize(owner, self._end, _GRACE)
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()  # an empty one ends the input
        self._answers: queue.SimpleQueue[bytes | ProgramFault] = queue.SimpleQueue()
        self._diagnostics = 0  # bytes since the latest request
        threading.Thread(target=self._write_requests, args=[self._process.stdin], daemon=True).start()
        threading.Thread(target=self._read_answers, args=[self._process.stdout], daemon=True).start()
        self._relay = threading.Thread(target=self._relay_diagnostics, args=[self._process.stderr], daemon=True)
        self._relay.start()

    @property
    def is_open(self) -> bool:
        """Whether it can be asked. A forked child must not talk to its parent's program."""
        return self._finalizer.alive and os.getpid() == self._parent

    def ask(self, line: bytes, timeout: float) -> bytes:
        """Send `line`, and wait at most `timeout` seconds for the answer. A `ProgramFault` ends the program."""
        try:
            return self._exchange(line, timeout)
        except BaseException:
            # Also on an interrupt: the answer that is still to come would be taken for the next one.
            self.close(grace=0)
            raise

    def close(self, grace: float = _GRACE) -> None:
        """End its input, and after `grace` seconds kill whatever is left of it."""
        if self._finalizer.detach():
            self._end(grace)

    def _exchange(self, line: bytes, timeout: float) -> bytes:
        if not self._answers.empty():
            unasked = self._next_line(timeout)[:100].decode(errors="replace")
            raise ProgramFault(f"wrote more than one line for a request: {unasked!r}. {ONLY_ANSWERS}")
        self._diagnostics = 0
        self._requests.put(line + b"\n")
        return self._next_line(timeout)

    def _next_line(self, timeout: float) -> bytes:
        try:
            answer = self._answers.get(timeout=timeout)
        except queue.Empty:
            raise ProgramFault(
                f"gave no answer within {timeout:g} seconds. It must flush each line; "
                "to allow it longer, put ,timeout=SECONDS after the command"
            ) from None
        if isinstance(answer, ProgramFault):
            raise answer
        return answer.strip()

    def _write_requests(self, stdin: BufferedWriter) -> None:
        try:
            with stdin:
                while request := self._requests.get():
                    stdin.write(request)
                    stdin.flush()
        except OSError:
            self._answers.put(self._gone("stopped reading its input"))

    def _read_answers(self, stdout: BufferedReader) -> None:
        with stdout:
            while (line := stdout.readline(MAX_ANSWER)).endswith(b"\n") and self._answers.qsize() < 2:
                self._answers.put(line)
            if line.endswith(b"\n") or len(line) == MAX_ANSWER:
                fault = ProgramFault(f"flooded its output: an answer is one line of at most {MAX_ANSWER:,} bytes")
            else:
                fault = self._gone("closed its output")
            self._answers.put(fault)

    def _relay_diagnostics(self, stderr: BufferedReader) -> None:
        with stderr:
            while said := stderr.read1():
                with suppress(OSError, ValueError):
                    print(said.decode(errors="replace"), end="", file=sys.stderr, flush=True)
                self._diagnostics += len(said)
                if self._diagnostics > MAX_DIAGNOSTICS:
                    flood = f"flooded its standard error: over {MAX_DIAGNOSTICS:,} bytes for one move"
                    self._answers.put(ProgramFault(flood))
                    return

    def _gone(self, otherwise: str) -> ProgramFault:
        try:
            status = self._process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            return ProgramFault(otherwise)
        return ProgramFault(f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}")

    def _end(self, grace: float) -> None:
        if os.getpid() != self._parent:
            return
        try:
            self._requests.put(b"")
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(grace)
        finally:
            self._kill_with_children()
            self._process.wait()
        # Its last words come before our error message. The garbage collector may run this on that very thread.
        if threading.current_thread() is not self._relay:
            self._relay.join(_GRACE)

    def _kill_with_children(self) -> None:
        with suppress(OSError, psutil.Error):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)
            else:
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    child.kill()
        self._process.kill()
