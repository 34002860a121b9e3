"""Progress on standard error: a bar on a terminal, and an occasional plain line in a log or a pipe."""

import io
import math
import sys
import time
from typing import NoReturn

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 30.0
_LINE = "{desc}: {percentage:.0f}%, {n:,} of {total:,}{unit}, {elapsed} so far, about {remaining} left{postfix}"


class _Log(io.StringIO):
    """Takes each redrawing of a bar, and prints it as a whole line if `pause` seconds have passed since the last."""

    def __init__(self, pause: float) -> None:
        super().__init__()
        self._pause = pause
        self._printed_at = time.monotonic()

    def write(self, text: str) -> int:
        if text.strip() and time.monotonic() - self._printed_at >= self._pause:
            self._printed_at = time.monotonic()
            print(text.strip(), file=sys.stderr, flush=True)
        return len(text)


def progress_bar(total: int, description: str, unit: str, initial: int = 0, show: bool = True) -> "tqdm[NoReturn]":
    """A progress bar. Work that ends quickly shows nothing.

    Args:
        total: The count at which the work is done.
        description: What is being done, like "training".
        unit: What is counted, like "games".
        initial: The count to start from.
        show: Without it the bar prints nothing, and still counts.
    """
    show = show and sys.stderr is not None
    counting = {"desc": description, "total": total, "unit": f" {unit}", "initial": initial, "smoothing": 0}
    if show and sys.stderr.isatty():
        return tqdm(delay=1, leave=False, dynamic_ncols=True, unit_scale=total >= 10**5, **counting)
    log = _Log(SECONDS_BETWEEN_LINES if show else math.inf)
    # At position 0, a bar within another does not move the cursor.
    return tqdm(file=log, bar_format=_LINE, position=0, leave=False, miniters=0, **counting)
