import copy

import numpy as np
import pytest
import torch
from small_runs import small
from test_ppo import learner_of

from authors_env import AuthorsError, Game, Rules, evaluate, make_agent
from authors_env.networks.checkpoint import untrained
from authors_env.networks.contract import NetworkSpec
from authors_env.networks.deep_cards import DeepCards
from authors_env.networks.habits import habits
from authors_env.networks.planes import HIT, LUCKY, MISS, split_observation
from authors_env.observation.layout import Encoding
from authors_env.rules import PRESETS
from authors_training import train
from authors_training.forecasts import true_hits
from authors_training.seating import Room

DEEP = {"network.name": "deep-cards"}
OPTIONS = {"options.miss_cost": True, "options.read_team": True}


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


def play_at_random(room, generator):
    room.actions[:] = (room.step.action_mask * generator.random(room.step.action_mask.shape)).argmax(1)


@pytest.mark.parametrize("game", ["authors", "go-fish", "literature"])
def test_the_true_hits_are_the_asks_that_hit(game):
    config = small(game=game)
    room, generator, outcomes = Room(config, config.rules, 2, 0), np.random.default_rng(0), []
    room.env.tables.start_recording()
    for _ in range(6):
        hits = true_hits(room.env.tables, np.array([1]), room.step.seat[1:])[0]
        for action in np.flatnonzero(room.step.action_mask[1, : len(hits)])[::2]:
            trial = copy.deepcopy(room.env.tables.game(1))
            before = len(trial.view(0).history)
            trial.play_action(int(action))
            assert hits[action] == bool(trial.view(0).history[before].given)
            outcomes.append(hits[action])
        room.step.action_mask[:, len(hits) :] = 0
        play_at_random(room, generator)
        room.play()
    assert set(outcomes) == {False, True}


@pytest.mark.parametrize("game", ["authors", "literature"])
def test_each_book_pays_its_own_part_once_and_the_parts_sum_to_the_reward(game):
    config = small(game=game, win_bonus=3, **({"suits": 2} if game == "literature" else {"ranks": 4}))
    room, generator, sides = Room(config, config.rules, 32, 0), np.random.default_rng(0), config.rules.sides
    earned, finished = 0, []
    dealt_a_book = np.ones(32, bool)  # such a book is paid with the first step, so first games are passed over
    while len(finished) < 20:
        play_at_random(room, generator)
        parts, ended = room.play_by_book()
        np.testing.assert_allclose(parts.sum(2), room.step.rewards[:, :sides], atol=1e-5)
        earned = earned + parts
        shares = room.env.final_win_shares()
        finished += [(earned[row].copy(), shares[row]) for row in np.flatnonzero(ended & ~dealt_a_book)]
        earned[ended], dealt_a_book[ended] = 0, room.env.tables.books[ended].any(1)
    for parts, shares in finished:
        np.testing.assert_allclose(parts[:, -1], 3 * (sides * shares - 1) / (sides - 1), atol=1e-5)
        assert np.isclose(parts[:, :-1, None], [1, 0, -1 / (sides - 1)], atol=1e-5).any(2).all()


def test_a_sure_answer_is_no_surprise_and_luck_leaves_the_advantage():
    rollouts = learner_of(small(**DEEP, games=64)).rollouts[0]
    steps = rollouts.play(12, None)
    belief = rollouts.spec.layout["belief"].slice
    chance = torch.cat([s.moves.observation[:, belief][:, 52:].gather(1, s.moves.action[:, None]) for s in steps])
    surprise = torch.cat([step.moves.surprise for step in steps])
    assert surprise[chance == 1].abs().max() < 0.01
    assert surprise.std() > 0.3 > 6 * surprise.mean().abs()
    lucky, judged = rollouts.judge(steps, 1, 0)[0]
    luck = steps[0].moves.luck.clone()
    steps[0].moves.luck.zero_()
    assert luck[judged].any()
    torch.testing.assert_close(rollouts.judge(steps, 1, 0)[0].advantage[judged], (lucky + luck)[judged])


@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        *(({"game": game}, len(Rules(game).deck.books) + 1) for game in PRESETS),
        *(({"game": game, **OPTIONS}, len(Rules(game).deck.books) + 1) for game in PRESETS),
        ({"reward": "win"}, 1),
        ({"tiebreak": True}, 1),
    ],
    ids=str,
)
def test_it_trains_in_a_league_and_by_book_wherever_a_book_pays_once(settings, parts):
    learner = learner_of(small(**DEEP, **settings, opponents=["self", "past"], mixed_tables=True, games=3))
    assert all(np.isfinite(value) for _ in range(2) for value in learner.iterate().values())
    assert learner.rollouts[0].play(1, learner.network)[-1].moves.value.shape[1] == parts


@pytest.mark.slow
def test_it_learns_to_beat_its_first_weights(tmp_path):
    settings = {"steps": 50_000, "games": 256, "rollout_steps": 16, "learning_rate": 0.008, "ranks": 7}
    config = small(**DEEP, **settings, processes=1, every_seconds=100, checkpoints=1, **{"options.width": 24})
    first = untrained(config.rules, "deep-cards", config.network.options)
    result = evaluate(train(config, tmp_path, progress=False), first, games=1000, seed=5)[0]
    assert result.interval[0] > result.parity


def test_a_forecast_of_the_wrong_shape_is_refused():
    class Net(DeepCards):
        def from_features(self, given):
            return super().from_features(given)

        def forecast(self, given):
            forecast = super().forecast(given)
            return forecast._replace(hits=forecast.hits[:, 1:])

    with pytest.raises(AuthorsError, match=r"the forecast's hits must be .* \[n, asks\]"):
        learner_of(small(), Net)
