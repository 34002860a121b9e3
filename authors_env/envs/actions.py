"""Checks a batch of actions before any game moves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from authors_env.envs.settings import Settings
from authors_env.errors import IllegalMove, MalformedMove
from authors_env.moves import checked_action
from authors_env.tables.tables import Rows, Tables


def _within_space(tables: Tables, actions: Any) -> Rows:
    try:
        given = np.asarray(actions)
    except (TypeError, ValueError) as error:
        raise MalformedMove(f"actions must be {tables.count} whole numbers, one for each env: {error}") from None
    if given.shape != (tables.count,):
        raise MalformedMove(f"actions must have shape ({tables.count},), one for each env, not {given.shape}")
    if given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= tables.rules.num_actions:
        for row, action in enumerate(actions):
            try:
                checked_action(tables.rules, action)
            except MalformedMove as error:
                raise MalformedMove(f"env {row}: {error}") from None
    return given.astype(np.int64)


def legal_actions(
    tables: Tables, settings: Settings, actions: Any, ignored: NDArray[np.bool_] | None = None
) -> tuple[Rows, NDArray[np.bool_]]:
    """A fresh array of legal actions, and which of them are replacements. Rows that are `ignored` wait."""
    checked = _within_space(tables, actions)
    if ignored is not None:
        checked[ignored] = tables.waiting()[ignored]
    illegal = tables.find_illegal(checked, replace=settings.replace_illegal)
    if illegal.any():
        if not settings.replace_illegal:
            row = int(illegal.argmax())
            raise IllegalMove(f"env {row}: {tables.refusal(row, int(checked[row]))}")
        settings.warn_of_replacement()
    return checked, illegal
