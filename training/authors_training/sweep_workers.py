"""The processes of a sweep. Each trains one run after another, so torch and the kernels load once in each.

A pool from the standard library would not do: one killed worker breaks it for all, and it cannot ask a job to save.
"""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple

from authors_env.errors import AuthorsError
from authors_env.support.importing import described
from authors_env.support.stopping import signals_as_interrupts
from authors_training.config import Config
from authors_training.runner import train


class Job(NamedTuple):
    folder: Path
    config: Config


def _stop_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _attempt(job: Job) -> str | None:
    try:
        train(job.config, job.folder, resume=os.path.exists(job.folder / "run.json"), progress=False)
    except Exception as error:
        return str(error) if isinstance(error, AuthorsError) else described(error)
    return None


def _work(parent: Connection) -> None:
    threading.Thread(target=_stop_with_the_parent, daemon=True).start()
    with suppress(KeyboardInterrupt, EOFError, ConnectionError), signals_as_interrupts():
        while True:
            parent.send(_attempt(parent.recv()))


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(theirs,))
        with theirs, ExitStack() as stack:
            # The child inherits this, so Ctrl-C during its imports prints no traceback.
            if threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
            self.process.start()

    def begin(self, job: Job) -> None:
        self.job = job
        with suppress(ConnectionError):  # `result` then reports its death
            self.pipe.send(job)

    def result(self) -> str | None:
        try:
            error: str | None = self.pipe.recv()
        except (EOFError, ConnectionError):
            self.process.join()
            status = self.process.exitcode or 0
            return f"its process was killed by signal {-status}" if status < 0 else f"its process exited ({status})"
        return error


def _dismiss(workers: list[_Worker], idle: list[_Worker]) -> None:
    """Ask each to save and stop, and wait. A second Ctrl-C kills them; their last saves stay intact."""
    try:
        for worker in workers:
            if worker not in idle:
                worker.process.terminate()
            worker.pipe.close()
        for worker in workers:
            worker.process.join()
    finally:
        for worker in workers:
            worker.process.kill()
            worker.process.join()


def side_by_side(jobs: Iterable[Job], at_once: int) -> Generator[tuple[Job, str | None], None, None]:
    """Each job as it ends, with its error or None. Closing this generator stops the rest."""
    waiting, workers = deque(jobs), list[_Worker]()
    idle, busy = list[_Worker](), list[_Worker]()
    try:
        while waiting or busy:
            while waiting and len(busy) < at_once:
                if not idle:
                    idle.append(_Worker())
                    workers.append(idle[-1])
                busy.append(idle.pop())
                busy[-1].begin(waiting.popleft())
            ready = wait([worker.pipe for worker in busy])
            for worker in [worker for worker in busy if worker.pipe in ready]:
                busy.remove(worker)
                error = worker.result()
                if worker.process.is_alive():
                    idle.append(worker)
                yield worker.job, error
    finally:
        _dismiss(workers, idle)
