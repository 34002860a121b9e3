"""The network's input, held to the true game."""

import random
from collections import Counter

import numpy as np
import pytest
import torch

from authors_env import BatchEnv, Game, Rules, make_agent, set_threads
from authors_env.engine.records import MAX_SEATS, spec_of
from authors_env.events import Ask
from authors_env.jit.compile import entry
from authors_env.jit.threads import get_threads
from authors_env.legacy import timeline
from authors_env.legacy.features import book_features, seat_slots
from authors_env.legacy.reading import READING, read
from authors_env.legacy.timeline_features import HINDSIGHT, look_back
from authors_env.legacy.tokens import tokenise
from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import Encoding, compiled_layout, observation_layout

WHOLE_HAND = Encoding(history_length=512)


@entry
def _replay(specs, layouts, vector, readings, timelines, hindsights):
    read(specs[0], layouts[0], vector, readings[0])
    timeline.replay(specs[0], layouts[0], vector, timelines[0])
    look_back(specs[0], layouts[0], vector, readings[0], timelines[0], hindsights[0])


def replayed(game):
    records = [np.zeros(1, kind) for kind in (READING, timeline.TIMELINE, HINDSIGHT)]
    vector = game.view(0).observation(**vars(WHOLE_HAND))
    _replay(spec_of(game.rules), compiled_layout(game.rules, WHOLE_HAND)[0], vector, *records)
    return records[1][0], records[2][0]


def midgame(rules, games, steps=25):
    env, generator = BatchEnv(rules, games, 0, history_length=64), np.random.default_rng(0)
    step = env.reset()
    for _ in range(steps):
        step = env.step((step.action_mask * generator.random(step.action_mask.shape))[:, : rules.num_asks].argmax(1))
    spec = NetworkSpec(rules, Encoding(history_length=64))
    return spec, torch.from_numpy(step.observation), torch.from_numpy(step.action_mask == 1)


@pytest.mark.parametrize("players", [3, 4, 6])
def test_the_timeline_agrees_with_the_events_and_brackets_the_deal(players):
    rules, rng = Rules("authors", players=players), random.Random(players)
    game, closer, book_of = Game(rules, seed=players), make_agent("closer", rules), rules.deck.books.index
    dealt = Counter((place % players, book_of(card[0])) for place, card in enumerate(game.decks[0]))
    while not game.over:
        view = game.view(game.turn)
        game.play(closer.act(view) if rng.random() < 0.8 else rng.choice(view.legal_moves()))
        expected, askers = np.zeros((5, players, 13)), Counter()
        hits, misses, lost, entries, opened = expected
        for ask in (event for event in game.view(0).history if isinstance(event, Ask)):
            place = ask.seat, book_of(ask.wanted[0])
            (hits if ask.given else misses)[place] += 1
            lost[ask.target, place[1]] += len(ask.given)
            if not entries[place]:
                entries[place], opened[place] = hits[ask.seat].sum() + misses[ask.seat].sum(), not askers[place[1]]
                askers[place[1]] += 1
        found, hindsight = replayed(game)
        facts = [timeline.HITS, timeline.MISSES, timeline.LOST, timeline.ENTRY, timeline.OPENED]
        assert np.array_equal(found["by_book"][:players, facts, :13].swapaxes(0, 1), expected)
        for seat, book in np.ndindex(players, 13):
            assert hindsight["least"][seat, book] <= dealt[seat, book]
            assert min(dealt[seat, book], 3) <= hindsight["most"][seat, book]
    assert all(hindsight["least"][place] == length for place, length in dealt.items())


@pytest.mark.parametrize("rules", [Rules("authors", players=3), Rules("authors", players=6), Rules("literature")])
def test_an_asks_cell_is_its_own_card_and_seat(rules):
    tokens, size = tokenise(*midgame(rules, 32, steps=8), deep=True), rules.deck.book_size
    start, cells = book_features(size, rules.teams), seat_slots(rules.teams) * size
    listed = (tokens.action_numbers < rules.num_asks) & (tokens.action_cells % cells >= size)
    chosen = tokens.action_cells[listed]
    assert len(chosen) > 500
    assert torch.equal(tokens.books[:, start : start + cells].flatten()[chosen], tokens.actions[listed, 1])
    cards = tokens.book_cards[chosen // cells, chosen % size]
    assert torch.equal(cards, tokens.action_numbers[listed] % len(rules.deck.cards))
    targets = tokens.action_rows * MAX_SEATS + tokens.action_numbers // len(rules.deck.cards) + 1
    assert torch.equal(tokens.book_seats.flatten()[chosen // size], targets[listed])


def test_tokens_are_the_same_on_any_number_of_threads():
    inputs, before = midgame(Rules("authors"), 2100, steps=10), get_threads()
    try:
        tokens = [set_threads(threads) or tokenise(*inputs, deep=True) for threads in (1, 4)]
    finally:
        set_threads(before)
    assert all(map(torch.equal, *tokens))


def test_a_deep_network_may_not_wait_for_ever_but_is_always_offered_an_ask():
    spec, observations, masks = midgame(Rules("authors"), 32)
    layout = spec.layout

    def sure_misses_offered():
        return int(tokenise(spec, observations, masks, deep=True).actions[:, 3].sum())

    assert sure_misses_offered() > 0
    observations[:, layout["asks"].slice] = 0.5
    assert sure_misses_offered() == 0
    observations[:, layout["belief"].slice] = 0
    assert sure_misses_offered() == masks.sum()


@pytest.mark.parametrize("preset", ["authors", "go-fish", "literature"])
def test_any_observation_within_the_space_gives_finite_tokens(preset):
    env = BatchEnv(preset, 1, 0, history_length=64)
    space, generator = env.single_observation_space, np.random.default_rng(0)
    vectors = generator.uniform(space.low, space.high, (200, *space.shape))
    events = observation_layout(preset, history_length=64)["events"].slice
    vectors[:, events] = generator.integers(1, 5, vectors[:, events].shape)
    spec, masks = NetworkSpec(env.rules, Encoding(history_length=64)), torch.ones(200, env.rules.num_actions) == 1
    tokens = tokenise(spec, torch.from_numpy(vectors), masks, deep=True)
    assert all(tensor.isfinite().all() for tensor in tokens)
