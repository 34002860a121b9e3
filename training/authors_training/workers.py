"""Further Python processes on this machine, for the ranks of a run and the runs of a sweep.

The pools of the standard library would not do. They import the user's script again, one killed worker breaks them for
all, and they cannot ask a job to save.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from typing import IO, NamedTuple, Self, cast

import cloudpickle

from authors_env.errors import AuthorsError
from authors_env.support.importing import described
from authors_env.support.stopping import request_stop, signals_as_interrupts
from authors_env.tables import memory

PROCESS_BYTES = 400 << 20  # what Python, torch and the kernels take in each process beside its games
_PROGRAM = "import sys; sys.path = sys.argv[1:]; from authors_training.workers import serve; serve()"
_packing = threading.Lock()  # cloudpickle has one list, for all threads, of the modules that it sends whole


class Failure(NamedTuple):
    """Why a job did not finish. Only an exception other than a user's mistake has a `traceback`."""

    message: str
    traceback: str = ""


def affordable_workers() -> int:
    """Return how many workers fit in half of the free memory. The other half is left for their games."""
    return memory.usable_memory() // (2 * PROCESS_BYTES)


def pack(job: Callable[[], object]) -> bytes:
    """Return a job as `Worker.submit` takes it, with any classes that another process could not import."""
    with _packing, ExitStack() as undo:
        for name, module in list(sys.modules.items()):
            if name.startswith("authors_user_"):
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(job))
        except Exception as error:
            raise AuthorsError(f"the network, hooks or agents cannot be sent to another process: {error}") from error


class Worker:
    """A process that runs jobs one after another, and does not outlive this one. As a context it is killed on exit."""

    def __init__(self) -> None:
        # In a group of its own, so that a terminal's Ctrl-C reaches only this process, which decides what is saved.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._jobs = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        self._caller = ThreadPoolExecutor(1)

    @property
    def alive(self) -> bool:
        """Whether it can take another job."""
        return self._process.poll() is None

    def submit(self, job: bytes, *, saves: bool = False) -> Future[Failure | None]:
        """Start a packed job. One that `saves` is interrupted and waited for when the worker is stopped."""
        return self._caller.submit(self._call, job, saves)

    def _call(self, job: bytes, saves: bool) -> Failure | None:
        try:
            pickle.dump((job, saves), self._jobs)
            self._jobs.flush()
            return cast(Failure | None, pickle.load(self._answers))
        except (EOFError, OSError, ValueError):
            status = self._process.wait()
            return Failure(
                f"a process was killed by signal {-status}" if status < 0 else f"a process exited ({status})"
            )

    def stop(self) -> None:
        """Ask it to end. A closed pipe does that on every system, and also when this process is killed."""
        with suppress(OSError):
            self._jobs.close()

    def stop_when_idle(self) -> None:
        """Ask it to end once it has answered the jobs that it has been given."""
        self._caller.submit(self.stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._caller.shutdown()
        self.stop()
        self._answers.close()
        self._process.wait()


def _attempt(job: bytes) -> Failure | None:
    try:
        pickle.loads(job)()
    except AuthorsError as error:
        return Failure(str(error))
    except Exception as error:
        return Failure(described(error), traceback.format_exc())
    return None


def serve() -> None:
    """The worker's side: run each job that comes on standard input, and answer on standard output."""
    # The pipes move to other descriptors, out of the way of a user's `print` and `input`.
    source = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs = queue.SimpleQueue[tuple[bytes, bool]]()
    saving = threading.Lock()

    def listen() -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                jobs.put(pickle.load(source))
        request_stop()
        with saving:
            os._exit(0)

    with suppress(KeyboardInterrupt, BrokenPipeError), signals_as_interrupts():
        threading.Thread(target=listen, daemon=True).start()
        while True:
            job, saves = jobs.get()
            with saving if saves else nullcontext():
                failure = _attempt(job)
            sys.stdout.flush()
            pickle.dump(failure, answers)
    os._exit(0)  # Python's own exit would wait for the thread that is reading
