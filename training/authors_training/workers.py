"""The further processes of a run on one machine. They follow the first one, and never outlive it."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator

import cloudpickle

from authors_env.errors import AuthorsError

_READY = b"ready\n"
_GRACE_SECONDS = 3.0
# The path comes first, since the job may name modules that only the first process knew where to find.
_PROGRAM = (
    "import pickle, sys; sys.path = pickle.load(sys.stdin.buffer); import authors_training.workers as w; w.work()"
)
Job = Callable[[int, int, str], None]  # of the rank, the number of processes and the file at which they meet


def _failure(workers: list["subprocess.Popen[bytes]"], patience: float) -> AuthorsError | None:
    deadline = time.monotonic() + patience
    while not (ended := [each for each in workers if each.poll() is not None]):
        if time.monotonic() >= deadline:
            return None
        time.sleep(0.05)
    messages = [each.stdout.read().decode() for each in ended if each.stdout]
    status = ended[0].returncode
    how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
    return AuthorsError(max(messages) or f"a training process {how}. The last save is intact; go on with --resume")


@contextlib.contextmanager
def started(job: Job, processes: int) -> Iterator[str]:
    """Run `job` in `processes - 1` new processes, and give the file at which to meet them."""
    try:
        pickled = cloudpickle.dumps(job)
    except Exception as error:
        raise AuthorsError(f"cannot send the network to other processes ({error}); set processes = 1") from error
    workers: list[subprocess.Popen[bytes]] = []
    with tempfile.TemporaryDirectory(prefix="authors-") as folder, contextlib.ExitStack() as stack:
        meeting = os.path.join(folder, "meeting")
        for _ in range(1, processes):
            # A session of its own, so that a terminal's Ctrl-C reaches only the process that saves.
            pipe, command = subprocess.PIPE, [sys.executable, "-c", _PROGRAM]
            worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        try:
            for rank, worker in enumerate(workers, 1):
                assert worker.stdin
                worker.stdin.write(pickle.dumps(sys.path) + pickle.dumps((pickled, rank, processes, meeting)))
                worker.stdin.flush()
            if any(each.stdout and each.stdout.readline() != _READY for each in workers) or _failure(workers, 0):
                raise RuntimeError("a training process did not start")
            yield meeting
        except (RuntimeError, BrokenPipeError) as error:
            # All that torch can say is that a connection closed.
            if failure := _failure(workers, _GRACE_SECONDS):
                raise failure from error
            raise


def work() -> None:
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    pickled, *place = pickle.load(sys.stdin.buffer)
    # Standard input closes when the first process ends, however it ends.
    threading.Thread(target=lambda: os._exit(len(os.read(0, 1))), daemon=True).start()
    job = pickle.loads(pickled)
    answers.write(_READY)
    try:
        job(*place)
    except AuthorsError as error:
        answers.write(str(error)[:4000].encode())
    except KeyboardInterrupt:
        return
