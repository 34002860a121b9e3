"""Runs a schedule to its end or to Ctrl-C, with a progress bar and a report."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import TypeVar

from tqdm import tqdm

from authors_env.arena.matches import Arena
from authors_env.arena.outcome import Outcome
from authors_env.arena.report import Report
from authors_env.arena.scoreboard import Scoreboard
from authors_env.support.files import PathLike
from authors_env.support.values import whole

MAX_GAMES = 10**9
MAX_BATCH_SIZE = 2**20
Kind = TypeVar("Kind", bound=Outcome)


def checked_games(games: object) -> int:
    return whole("games", games, 1, MAX_GAMES)


def checked_batch_size(batch_size: object) -> int | None:
    return None if batch_size is None else whole("batch_size", batch_size, 1, MAX_BATCH_SIZE)


def run(
    board: Scoreboard,
    conclude: Callable[[Scoreboard], Kind],
    folder: PathLike | None,
    *,
    overwrite: bool,
    progress: bool | None,
) -> Kind:
    schedule = board.schedule
    total = schedule.deals * schedule.seatings * len(schedule.matches)
    hidden = None if progress is None else not progress
    with nullcontext() if folder is None else Report(folder, schedule, overwrite=overwrite) as report:
        try:
            with tqdm(total=total, unit=" games", disable=hidden, delay=1, leave=False, smoothing=0) as bar:
                for played in Arena(schedule, bar.update, report.folder if report else None).rounds():
                    if report:
                        report.add_games(played)
                    board = board.plus(played)
        except KeyboardInterrupt:
            if not board.deals:
                raise
            print("authors-env: interrupted; the figures are those of the deals finished.", file=sys.stderr)
        outcome = conclude(board)
        if report:
            outcome.report = report.finish(outcome)
    return outcome
