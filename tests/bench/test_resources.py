"""The thread pool, and the check against free memory."""

import sys
from types import SimpleNamespace

import psutil
import pytest

from authors_env import AuthorsError, BatchEnv
from authors_env.jit import threads
from authors_env.support import cgroups
from authors_env.tables.memory import usable_memory

GIB = 2**30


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


# The process's group, the part of the tree that is mounted, the files by group, and the cores and GiB that they leave.
V2 = "0::/jobs/7/step"
V1 = "4:memory:/docker/ab/inner\n3:cpuset:/\n2:cpu,cpuacct:/docker/ab/inner\n0::/"
CONTAINERS = {
    "v2, limited above its own group": (
        V2,
        "/",
        {
            "jobs": {"cpu.max": "800000 100000", "memory.max": 64 * GIB, "memory.current": 3 * GIB},
            "jobs/7": {
                "cpu.max": "150000 100000",
                "memory.max": 4 * GIB,
                "memory.current": 3 * GIB,
                "memory.stat": f"anon {2 * GIB}\nactive_file {GIB // 4}\ninactive_file {3 * GIB // 4}",
            },
            "jobs/7/step": {"cpu.max": "max 100000", "memory.max": "max", "memory.current": GIB},
        },
        (2, 2),
    ),
    "v2, in a namespace": ("0::/", "/", {"": {"cpu.max": "50000 100000", "memory.max": GIB}}, (1, 1)),
    "v1, in a group within the container's": (
        V1,
        "/docker/ab",
        {
            "": {
                "cpu.cfs_quota_us": -1,
                "cpu.cfs_period_us": 100000,
                "memory.limit_in_bytes": 8 * GIB,
                "memory.usage_in_bytes": 6 * GIB,
                "memory.stat": f"inactive_file 0\ntotal_inactive_file {GIB}",
            },
            "inner": {"cpu.cfs_quota_us": 300000, "cpu.cfs_period_us": 100000, "memory.limit_in_bytes": 2**63 - 4096},
        },
        (3, 3),
    ),
    "no limit": (V2, "/", {"jobs/7/step": {"cpu.max": "max 100000", "memory.max": "max"}}, (64, 100)),
    "not Linux": (None, "/", {}, (64, 100)),
}


@pytest.mark.parametrize(("group", "top", "files", "expected"), CONTAINERS.values(), ids=CONTAINERS)
def test_threads_and_memory_follow_the_tightest_cgroup(tmp_path, monkeypatch, group, top, files, expected):
    for folder, contents in files.items():
        (tmp_path / "tree" / folder).mkdir(parents=True)
        for name, text in contents.items():
            (tmp_path / "tree" / folder / name).write_text(f"{text}\n")
    if group:
        kind = "cgroup cgroup rw,cpu,cpuacct,memory" if group == V1 else "cgroup2 cgroup2 rw"
        mounts = f"1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:9 {top} {tmp_path}/tree rw shared:9 - {kind}\n"
        (tmp_path / "mountinfo").write_text(mounts)
        (tmp_path / "cgroup").write_text(f"{group}\n")
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _process: range(64), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GIB))
    monkeypatch.setattr(threads._pool, "threads", None)
    monkeypatch.delenv("AUTHORS_THREADS", raising=False)
    assert (threads.get_threads(), usable_memory() / GIB) == expected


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
