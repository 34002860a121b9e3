"""The thread pool, and the check against free memory."""

import sys

import numpy as np
import psutil
import pytest

from authors_env import AuthorsError, BatchEnv
from authors_env.bots.baselines import CLOSER
from authors_env.jit import threads
from authors_env.tables.memory import usable_memory


@pytest.mark.parametrize("extra", [0.0, threads._MOST_EXTRA])
@pytest.mark.parametrize(("size", "count", "grain"), [(2, 2, 1), (9, 8, 1), (256, 2, 128), (1001, 7, 128), (5, 4, 128)])
def test_slices_cover_a_batch_once_however_large_the_callers_share(size, count, grain, extra):
    covered = []

    def job(start, stop):
        covered.extend(range(start, stop))

    threads._pool.extra_shares[job.__code__] = extra
    threads.run_sliced(job, size, count, grain)
    assert sorted(covered) == list(range(size))


def test_a_workers_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.run_sliced(lambda start, stop: 1 / (stop - 256), 256, 2)


def test_a_baseline_seated_in_one_row_of_a_batch_plays_there_and_changes_no_other_row():
    plain, mixed = (BatchEnv("authors", 6, seed=0) for _ in range(2))
    first, second = plain.reset(), mixed.reset()
    mixed.tables.seatings["drivers"][2, 1:4] = CLOSER
    others = np.arange(6) != 2
    for _ in range(30):
        first, second = plain.step(first.action_mask.argmax(axis=1)), mixed.step(second.action_mask.argmax(axis=1))
        assert all(np.array_equal(one[others], other[others]) for one, other in zip(first, second, strict=True))
    assert mixed.tables.seatings["actions_played"][2] != plain.tables.seatings["actions_played"][2]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize(("limit", "taken"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_batch_that_would_pass_a_ulimit_is_refused(limit, taken):
    process, resource = psutil.Process(), getattr(psutil, limit)
    soft, hard = process.rlimit(resource)
    process.rlimit(resource, (getattr(process.memory_info(), taken) + 2**29, hard))
    try:
        assert 0 < usable_memory() < 2**29
        with pytest.raises(AuthorsError, match="would fit"):
            BatchEnv("authors", 100_000)
    finally:
        process.rlimit(resource, (soft, hard))
