"""Runs a job over slices of a batch on several threads.

The workers are plain Python threads calling kernels that release the GIL. Unlike an OpenMP pool,
they do not clash with torch's, and a forked child starts its own.
"""

import os
import queue
import threading
from collections.abc import Callable

from authors_env.support.cgroups import cpu_quota
from authors_env.support.values import whole

MAX_THREADS = 1024
_SHARE_STEP, _MOST_EXTRA = 0.002, 0.15
Job = Callable[[int, int], object]


class _Pool:
    def __init__(self) -> None:
        self.threads: int | None = None
        self.extra_shares: dict[object, float] = {}
        self.forget_workers()

    def forget_workers(self) -> None:
        self.tasks: queue.SimpleQueue[tuple[Job, int, int, queue.SimpleQueue[BaseException | None]]]
        self.tasks = queue.SimpleQueue()
        self.workers = 0

    def work(self) -> None:
        while True:
            job, start, stop, results = self.tasks.get()
            failure = None
            try:
                job(start, stop)
            except BaseException as error:
                failure = error
            # An idle worker must not keep a batch's arrays alive.
            del job
            results.put(failure)


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.forget_workers)


def usable_cores() -> int:
    """The cores that this process may run on, or fewer under a container's or a scheduler's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cpu_quota() or cores)


def set_threads(threads: int | None) -> None:
    """Set how many threads batches and evaluation use. Results do not depend on it.

    Args:
        threads: None means the variable AUTHORS_THREADS, or else every core that this process may use.
    """
    _pool.threads = None if threads is None else whole("threads", threads, 1, MAX_THREADS)


def get_threads() -> int:
    """How many threads batches and evaluation use; see `set_threads`."""
    if _pool.threads is None:
        wanted = os.environ.get("AUTHORS_THREADS") or min(usable_cores(), MAX_THREADS)
        _pool.threads = whole("AUTHORS_THREADS", wanted, 1, MAX_THREADS)
    return _pool.threads


def run_sliced(job: Job, size: int, threads: int | None = None, grain: int = 128) -> None:
    """Run a job on several threads, and wait for it. An exception in any of them is raised here.

    Args:
        job: It is called as `job(start, stop)`, on slices that together cover `range(size)`.
        size: The number of rows.
        threads: The most threads to use. None follows `set_threads`.
        grain: The fewest rows that are worth a thread.
    """
    workers = min(threads or get_threads(), size // grain) - 1
    if workers < 1:
        job(0, size)
        return
    while _pool.workers < workers:
        _pool.workers += 1
        threading.Thread(target=_pool.work, name="authors-env", daemon=True).start()
    # Workers wake late, and so would the caller if it had to wait for them. So its own slice is a little larger,
    # by a share that each kind of job learns.
    kind = getattr(job, "__code__", None)
    extra = _pool.extra_shares.get(kind, 0.0)
    own = int(size // (workers + 1) * (1 + extra))
    results: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()
    for index in range(workers):
        start, stop = own + (size - own) * index // workers, own + (size - own) * (index + 1) // workers
        _pool.tasks.put((job, start, stop, results))
    try:
        job(0, own)
    finally:
        must_wait = results.qsize() < workers
        failures = [results.get() for _ in range(workers)]
    _pool.extra_shares[kind] = min(extra + 2 * _SHARE_STEP, _MOST_EXTRA) if must_wait else max(extra - _SHARE_STEP, 0.0)
    for failure in failures:
        if failure is not None:
            raise failure
