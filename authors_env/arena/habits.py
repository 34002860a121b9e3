"""Counts what each seat did in a batch of finished games, for `explain`."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from authors_env.arena.counting import COUNTERS, SHOWN, SHOWN_LOST, count_rows
from authors_env.game import Game
from authors_env.jit.threads import run_sliced
from authors_env.tables.tables import Rows, Tables


def _counted(tables: Tables, deal_keys: Rows, log: NDArray[np.int16], lengths: Rows) -> Rows:
    counts = np.zeros((len(lengths), tables.rules.players, COUNTERS), np.int64)

    def job(start: int, stop: int) -> None:
        count_rows(tables.spec, deal_keys, log, lengths, counts, start, stop)

    run_sliced(job, len(lengths), tables.threads)
    return counts


def _share_of_replaced(tables: Tables, row: int, deal_key: int, replaced_at: Collection[int]) -> Rows:
    """What the moves made at these lengths of the history added to one game's counts."""
    game, places = Game(tables.rules, deal_key=deal_key), []
    for place, action in enumerate(tables.actions(row)):
        if len(game.history) in replaced_at:
            places.append(place)
        game.play_action(action)
    keys, log = np.full(len(places), deal_key), tables.log[[row] * len(places)]
    before, after = (_counted(tables, keys, log, np.array(places) + played) for played in (0, 1))
    added = np.asarray((after - before).sum(axis=0))
    added[:, [SHOWN, SHOWN_LOST]] = 0  # a book is shown to the table whoever chose the ask
    return added


def habit_counts(tables: Tables, deal_keys: Rows, replaced_at: Sequence[Collection[int]]) -> Rows:
    """The counters as [row, seat, counter].

    Args:
        tables: The games, which recorded their actions.
        deal_keys: For each row.
        replaced_at: For each row, the length of the history before each random move that was played for a language
            model. Those moves say nothing of the model, and are left out. It may be empty.
    """
    counts = _counted(tables, deal_keys, tables.log, tables.actions_played.copy())
    for row, lengths in enumerate(replaced_at):
        if lengths:
            counts[row] -= _share_of_replaced(tables, row, int(deal_keys[row]), lengths)
    return counts
