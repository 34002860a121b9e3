"""Views of many tables at once, for agents that take them one by one."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from authors_env.observation.layout import Encoding, Part, observation_layout
from authors_env.rules import Rules
from authors_env.seat_view import move_texts
from authors_env.tables.tables import Rows, Tables
from authors_env.view import View

_ENCODING = Encoding("belief", 0)
_WORTH_A_BATCH = 16  # rows


@lru_cache(maxsize=256)
def _belief_part(rules: Rules) -> Part:
    return observation_layout(rules, **vars(_ENCODING))["belief"]


def views_on_turn(tables: Tables, rows: Rows) -> Iterator[View]:
    """The view of the seat on turn in each of the `rows` of `tables`, with its mask and belief worked out already.

    A call into compiled code costs more than the mask or belief that it works out, so one call serves all rows.
    Each view gets bytes of its own: a slice would show it the other tables.
    """
    rules, seats = tables.rules, tables.turn[rows]
    views = (tables.game(row).view(seat) for row, seat in zip(rows.tolist(), seats.tolist(), strict=True))
    if len(rows) < _WORTH_A_BATCH:
        yield from views
        return
    observations, masks = tables.observe(_ENCODING, rows, seats)
    part = _belief_part(rules)
    # An observation counts seats from its own, and a view from seat 0. The stock is last in both.
    places = np.full((len(rows), rules.players + 1), rules.players)
    places[:, :-1] = (np.arange(rules.players) - seats[:, None]) % rules.players
    beliefs = observations[:, part.slice].reshape(-1, *part.shape)[np.arange(len(rows))[:, None], places]
    texts = [None if rules.teams else move_texts(rules, seat, False) for seat in range(rules.players)]
    for view, mask, belief in zip(views, masks, beliefs, strict=True):
        view._known_mask, view._known_belief, view._known_texts = mask.tobytes(), belief.tobytes(), texts[view.seat]
        yield view
