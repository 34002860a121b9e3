"""Progress on standard error: a bar on a terminal, and an occasional plain line in a log or a pipe."""

import sys
from typing import Any

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 30.0
_LINE = "{desc}: {percentage:.0f}%, {n:,} of {total:,}{unit}, {elapsed} so far, about {remaining} left{postfix}"
_LINE_WITHOUT_TOTAL = "{desc}: {n:,}{unit}, {elapsed} so far{postfix}"


class _Lines(tqdm):
    """Prints only from `update`, and no more often than `mininterval`."""

    monitor_interval = 0

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:
            print(self, file=sys.stderr, flush=True)

    def set_postfix_str(self, s: str = "", refresh: bool | None = True) -> None:
        super().set_postfix_str(s, refresh=False)

    def clear(self, nolock: bool = False) -> None:
        """A printed line stays."""

    def close(self) -> None:
        self.last_print_t = -float("inf")  # tqdm then takes it that there is no bar to wipe
        super().close()


class _Silent(tqdm):
    """Still counts, which a disabled `tqdm` does not."""

    def update(self, n: float | None = 1) -> None:
        self.n += n or 0


def progress_bar(total: int | None, description: str, unit: str, initial: int = 0, show: bool = True) -> "tqdm[Any]":
    """A `tqdm` that counts to `total` of `unit`, such as "games". Work that ends quickly shows nothing."""
    shared: dict[str, Any] = {"desc": description, "unit": f" {unit.strip()}", "initial": initial, "smoothing": 0}
    if not show or sys.stderr is None:
        return _Silent(total=total, disable=True, **shared)
    if sys.stderr.isatty():
        return tqdm(total=total, delay=1, leave=False, dynamic_ncols=True, unit_scale=(total or 0) >= 10**5, **shared)
    pause, line = SECONDS_BETWEEN_LINES, _LINE if total else _LINE_WITHOUT_TOTAL
    return _Lines(total=total, delay=pause, mininterval=pause, miniters=0, bar_format=line, **shared)
