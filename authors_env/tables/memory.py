"""Refuses a batch that cannot fit, before anything is allocated."""

from collections.abc import Iterator

import psutil

from authors_env.errors import AuthorsError
from authors_env.support.cgroups import memory_left

_ALWAYS_FITS = 1 << 26
_SPARE = 1 << 28  # for the compiler and the threads' stacks and heaps, which are mapped after a batch is


def _left_under_ulimits() -> Iterator[int]:
    """These limits count what is mapped, used or not, and the libraries alone map a gigabyte or more."""
    process = psutil.Process()
    if hasattr(process, "rlimit"):
        mapped = process.memory_info()
        for resource, taken in ((psutil.RLIMIT_AS, mapped.vms), (psutil.RLIMIT_DATA, mapped.data)):
            limit, _hard = process.rlimit(resource)
            if limit != psutil.RLIM_INFINITY:
                yield max(limit - taken - _SPARE, 0)


def usable_memory() -> int:
    """Bytes free on the machine, or less under a container's limit, `ulimit -v` or `ulimit -d`."""
    limits = [int(psutil.virtual_memory().available), memory_left(), *_left_under_ulimits()]
    return min(limit for limit in limits if limit is not None)


def refuse_unless_it_fits(what: str, count: int, bytes_each: int) -> None:
    """Raise an error if `count` things of `bytes_each` cannot fit. `what` is the option that sets the count."""
    needed = count * bytes_each
    if needed > _ALWAYS_FITS and needed > (usable := usable_memory()):
        raise AuthorsError(
            f"{what}={count:,} needs about {needed / 2**30:,.1f} GiB of memory and {usable / 2**30:,.1f} GiB are free; "
            f"at most {usable // bytes_each:,} would fit"
        )
