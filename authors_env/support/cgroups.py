"""The limits that a container or a batch scheduler sets on this process, through Linux's control groups.

A limit may be on the process's own group or on any group above it, and the tightest one holds.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")


def _lines(file: Path) -> list[str]:
    try:
        return file.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return []


def _numbers(*files: Path) -> list[int]:
    """The numbers in those of `files` that exist. No limit is written as "max" or -1, and neither counts."""
    return [int(word) for file in files for line in _lines(file) for word in line.split() if word.isdecimal()]


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those above it, in cgroup v1's tree for `controller` and in v2's."""
    own_group = {}
    for line in _lines(_PROCESS / "cgroup"):
        _number, controllers, path = line.split(":", 2)
        if not controllers:
            own_group["cgroup2"] = PurePosixPath(path)
        elif controller in controllers.split(","):
            own_group["cgroup"] = PurePosixPath(path)
    for line in _lines(_PROCESS / "mountinfo"):
        _, _, _, top_group, folder, *_, filesystem, _source, options = line.split(" ")
        if filesystem == "cgroup2" or (filesystem == "cgroup" and controller in options.split(",")):
            # A container is shown only the part of the tree that starts at its own group.
            with suppress(KeyError, ValueError):
                group = own_group[filesystem].relative_to(top_group)
                yield from (Path(folder, each) for each in (group, *group.parents))


def cpu_quota() -> int | None:
    """How many cores' worth of time this process may use, rounded up; None if there is no limit."""
    quotas = []
    for group in _groups("cpu"):
        match _numbers(group / "cpu.max", group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period]:
                quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


def memory_left() -> int | None:
    """How many more bytes this process and the others in its groups may take; None if there is no limit."""
    left = []
    for group in _groups("memory"):
        limit = _numbers(group / "memory.max", group / "memory.limit_in_bytes")
        used = _numbers(group / "memory.current", group / "memory.usage_in_bytes")
        counts = dict(line.split() for line in _lines(group / "memory.stat"))
        # Cached files count as used, but the kernel drops them before it refuses memory. v1 sums subgroups apart.
        cached = sum(int(counts.get(f"total_{name}", counts.get(name, 0))) for name in ("active_file", "inactive_file"))
        if limit:
            left.append(max(limit[0] - sum(used) + cached, 0))
    return min(left, default=None)
