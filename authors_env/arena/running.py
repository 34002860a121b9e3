"""Runs a schedule with a progress bar and a report. Whatever ends it early, the deals finished are kept."""

import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import TypeVar

from authors_env.arena.matches import Arena
from authors_env.arena.outcome import Outcome
from authors_env.arena.report import Report
from authors_env.arena.scoreboard import Scoreboard
from authors_env.errors import AuthorsError
from authors_env.support.files import PathLike
from authors_env.support.progress import progress_bar
from authors_env.support.stopping import signals_as_interrupts
from authors_env.support.values import whole

MAX_GAMES = 10**9
MAX_BATCH_SIZE = 2**20
Kind = TypeVar("Kind", bound=Outcome)


def checked_games(games: object) -> int:
    return whole("games", games, 1, MAX_GAMES)


def checked_batch_size(batch_size: object) -> int | None:
    return None if batch_size is None else whole("batch_size", batch_size, 1, MAX_BATCH_SIZE)


@contextmanager
def _reporting(report: Callable[[], Report]) -> Iterator[Report]:
    """A signal that would have ended the caller's program still does, but only once the report is written."""
    received: list[int] = []
    try:
        with signals_as_interrupts() as received, report() as opened:
            yield opened
    finally:
        if received:
            signal.raise_signal(received[0])


def _played(board: Scoreboard, report: Report | None, *, show: bool) -> tuple[Scoreboard, BaseException | None]:
    """The board of the deals finished, and what stopped the rest."""
    schedule = board.schedule
    try:
        with progress_bar(
            schedule.deals * schedule.seatings * len(schedule.matches), "playing", "games", 0, show
        ) as bar:
            for played in Arena(schedule, bar.update, report.folder if report else None).rounds():
                if report:
                    report.add_games(played)
                board = board.plus(played)
    except (KeyboardInterrupt, Exception) as error:
        if not board.deals:
            raise
        return board, error
    return board, None


def run(
    board: Scoreboard,
    conclude: Callable[[Scoreboard], Kind],
    folder: PathLike | None,
    *,
    overwrite: bool,
    progress: bool | None,
    columns: Mapping[str, Sequence[object]] | None = None,
) -> Kind:
    """An error is raised with the figures so far as its `outcome`. `columns`, by match, are added to the CSV."""
    schedule = board.schedule
    with (
        nullcontext()
        if folder is None
        else _reporting(lambda: Report(folder, schedule, overwrite=overwrite, columns=columns)) as report
    ):
        board, stop = _played(board, report, show=progress is None or bool(progress))
        outcome, failure = conclude(board), stop if isinstance(stop, Exception) else None
        if failure:
            outcome.notes.append(f"An error ended the run: {str(failure).partition(chr(10))[0] or repr(failure)}")
        try:
            if report:
                report.finish(outcome)
        except AuthorsError as error:
            if failure:
                outcome.notes.append(str(error))
            failure = failure or error
    if failure:
        vars(failure)["outcome"] = outcome
        failure.add_note(f"The figures of the {board.deals:,} deals finished are this error's `outcome`.")
        raise failure
    if stop:
        with suppress(OSError):  # the terminal may be gone
            print("authors-env: interrupted; the figures are those of the deals finished.", file=sys.stderr)
    return outcome
