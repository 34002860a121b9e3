import copy

import numpy as np
import pytest
import torch

from authors_env import Game, Rules, make_agent
from authors_env.networks.checkpoint import untrained
from authors_env.networks.habits import habits
from authors_env.networks.planes import HIT, LUCKY, MISS, split_observation
from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import Encoding

pytestmark = pytest.mark.usefixtures("as_in_a_run")


def habits_by_hand(events, seat, book):
    """`events` are (kind, seat, book), oldest first."""
    asks = [at for at, (kind, _, of) in enumerate(events) if kind in (HIT, MISS, LUCKY) and of == book]
    own, hits = [at for at in asks if events[at][1] == seat], [at for at in asks if events[at][0] == HIT]

    def turns(start, stop=None):
        return sum(event[:2] == (MISS, seat) for event in events[start:stop])

    spans = [
        turns(asks[-1] + 1 if asks else 0),
        turns(hits[0]) if hits else 0,
        turns(asks[0]) if asks else 0,
        turns(own[-1] + 1 if own else 0),
        turns(0, own[0]) if own else 0,
    ]
    opened, missed = (own[0] == asks[0], events[own[-1]][0] == MISS) if own else (0, 0)
    return [*(min(span, 3) / 2 for span in spans), min(turns(0), 6) / 3, opened, missed]


@pytest.mark.parametrize(("game", "window"), [("authors", 48), ("go-fish", 7), ("literature", 20)])
def test_habits_are_what_the_events_say(game, window):
    game, spec = Game(game, seed=1), NetworkSpec(Rules(game), Encoding(history_length=window))
    counter, books, seen = make_agent("counter", game.rules, seed=0), len(game.rules.deck.books), []
    for _ in range(40):
        seen.append(game.view(game.turn).observation(history_length=window))
        game.play(counter.act(game.view(game.turn)))
    planes = split_observation(spec, torch.from_numpy(np.stack(seen)))
    number, row = torch.ones(books, len(seen)).nonzero().unbind(1)
    found = habits(spec, planes, number, row)
    for place in range(0, len(row), 3):
        events = [tuple(event) for event in planes.parts["events"][:, [0, 1, 3], row[place]].int().tolist()][::-1]
        expected = [habits_by_hand(events, seat, int(number[place])) for seat in range(game.rules.players)]
        np.testing.assert_allclose(found[:, :, place].T, expected, atol=1e-6)


def test_a_miss_costs_the_same_in_every_ask_of_one_seat_and_a_sure_hit_pays_none():
    game = Game("authors-asked", seed=1)
    counter = make_agent("counter", game.rules, seed=0)
    network = untrained(game.rules, "deep-cards", {"miss_cost": True}).network
    free, sure_hits = copy.deepcopy(network), 0
    free.miss_out = None
    for _ in range(20):
        view = game.view(game.turn)
        mask = torch.as_tensor(view.action_mask()).bool()[None]
        given = network.features(torch.as_tensor(view.observation())[None], mask)
        forecast = network.forecast(given)
        paid, miss = (free.forecast(given).logits - forecast.logits).view(3, -1), (-forecast.hits).sigmoid().view(3, -1)
        legal = mask.view(3, -1)
        costs = ((paid * legal).sum(1) / (miss * legal).sum(1))[:, None]
        torch.testing.assert_close(paid[legal], (costs * miss)[legal], atol=1e-5, rtol=0)
        assert costs.std() > 1e-4
        sure_hits += int((miss[legal] < 1e-3).sum())
        game.play(counter.act(view))
    assert sure_hits
