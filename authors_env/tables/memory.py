"""Refuses a batch that cannot fit, before anything is allocated."""

from pathlib import Path

import psutil

from authors_env.errors import AuthorsError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_ALWAYS_FITS = 1 << 26


def usable_memory() -> int:
    """Bytes free on the machine, or the container's limit if that is lower."""
    usable = int(psutil.virtual_memory().available)
    for name in _CONTAINER_LIMITS:
        try:
            usable = min(usable, int(Path(name).read_text(encoding="ascii")))
        except (OSError, ValueError):
            continue
    return usable


def refuse_unless_it_fits(what: str, count: int, bytes_each: int) -> None:
    needed = count * bytes_each
    if needed > _ALWAYS_FITS and needed > (usable := usable_memory()):
        raise AuthorsError(
            f"{what}={count:,} needs about {needed / 2**30:,.1f} GiB of memory and {usable / 2**30:,.1f} GiB are free; "
            f"at most {usable // bytes_each:,} would fit"
        )
