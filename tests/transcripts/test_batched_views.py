import numpy as np
from mixes import mixes

from authors_env.agents.views import views_on_turn
from authors_env.tables.tables import Tables


def test_views_made_in_a_batch_equal_those_made_alone():
    compared = 0
    for game, rng in mixes(15, "batched views"):
        tables = Tables(game.rules, 24, record=True)
        tables.start(tables.all_rows, tables.all_rows, tables.all_rows)
        for _ in range(6):
            rows, actions = np.flatnonzero(~tables.over), tables.waiting()
            for row, view in zip(rows.tolist(), views_on_turn(tables, rows), strict=True):
                alone = tables.game(row).view(view.seat)
                assert view.belief().tobytes() == alone.belief().tobytes()
                assert view.belief(public=True).tobytes() == alone.belief(public=True).tobytes()
                assert view.legal_moves() == alone.legal_moves() != []
                view.belief()[:], view.action_mask()[:] = 0, 0
                assert view.belief().any()
                actions[row] = rng.choice(np.flatnonzero(view.action_mask()))
                compared += bool(view._known_belief)
            tables.advance(actions)
    assert compared > 500
