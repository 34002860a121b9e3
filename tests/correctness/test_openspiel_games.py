"""The OpenSpiel adapter: its tree, what players know in it, and resampling."""

import collections
import pickle
import random

import numpy as np
import pytest
from mixes import lively_action, mixes, truth

from authors_env import AuthorsError, Game, IllegalMove, Rules
from authors_env.rules import PRESETS

pyspiel = pytest.importorskip("pyspiel")
from authors_env.openspiel import GAME_NAMES, load_game  # noqa: E402

TINY = Rules.preset("go-fish", players=2, ranks=3, suits=2, hand_size=2, refill=1)


def roll_chance(state, rng):
    while state.is_chance_node():
        state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
    return state


def random_state(game, rng, moves):
    state = roll_chance(game.new_initial_state(), rng)
    for _ in range(moves):
        if not state.is_terminal():
            state.apply_action(lively_action(state.node.table, rng))
            roll_chance(state, rng)
    return state


def all_states(state, chance=1.0):
    """Every state below this one that is no chance node, with the product of the chance outcomes that lead to it."""
    if state.is_chance_node():
        for card, probability in state.chance_outcomes():
            yield from all_states(state.child(card), chance * probability)
    else:
        yield state, chance
        for action in state.legal_actions():
            yield from all_states(state.child(action), chance)


@pytest.mark.parametrize("preset", PRESETS)
def test_openspiels_random_simulation_passes_on_each_preset(preset):
    game = pyspiel.load_game(GAME_NAMES[preset], {"max_asks": 60})
    assert game.rules == Rules.preset(preset, max_asks=60)
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


def test_openspiels_random_simulation_passes_on_mixes_of_options():
    small = (game.rules for game, _ in mixes(60, "simulation") if len(game.rules.deck.cards) <= 16)
    for number, rules in enumerate(small):
        game = load_game(rules, reward=("win", "books")[number % 2], max_asks=min(rules.max_asks, 20))
        assert pyspiel.load_game(str(game)).rules == game.rules
        pyspiel.random_sim_test(game, num_sims=1, serialize=False, verbose=False)
    assert number > 10


def test_the_tree_plays_the_same_game_as_the_engine():
    for first, rng in mixes(60, "tree"):
        state = random_state(load_game(first.rules), rng, 60)
        game = Game(first.rules, decks=state.node.table.decks)
        for step in state.full_history():
            if step.player >= 0:
                assert game.turn == step.player
                game.play_action(step.action)
        assert state.is_terminal() == game.over
        assert state.returns() == game.earned(0, 1)
        assert state.legal_actions() == np.flatnonzero(game.view(game.turn).action_mask()).tolist()
        assert state.view(0).history == game.history
        assert np.array_equal(state.observation_tensor(1), game.view(1).observation())


def test_every_deal_is_as_likely_as_any_other():
    chances = []

    def deal(state, chance):
        if not state.is_chance_node():
            chances.append(chance)
        for card, probability in state.chance_outcomes() if state.is_chance_node() else ():
            deal(state.child(card), chance * probability)

    deal(load_game("authors", players=3, ranks=2, suits=4).new_initial_state(), 1.0)
    assert chances == pytest.approx([1 / 560] * 560)  # 8! / (3! 3! 2!)


def test_information_states_have_perfect_recall_and_tensors_tell_apart_just_what_strings_do():
    pasts, tensors = collections.defaultdict(set), collections.defaultdict(set)
    game = load_game(TINY, max_asks=10)
    for state, _ in all_states(game.new_initial_state()):
        for seat in range(2):
            past, replay = [], game.new_initial_state()
            for step in state.full_history():
                if step.player == seat:
                    past.append((replay.information_state_string(seat), step.action))
                replay.apply_action(step.action)
            key, view = state.information_state_string(seat), state.view(seat)
            pasts[key].add((tuple(past), view.redacted.tobytes()))
            tensors[key].add(tuple(state.information_state_tensor(seat)))
    assert len(pasts) > 300
    assert all(len(found) == 1 for found in (*pasts.values(), *tensors.values()))
    assert len(set.union(*tensors.values())) == len(tensors)


def test_the_quick_information_state_is_the_one_that_openspiel_makes():
    tried = 0
    for state, rng in mixed_states(25, "quick tensor"):
        seat = rng.randrange(state.num_players())
        if state.get_game().get_type().provides_information_state_tensor:
            assert state.information_state_tensor(seat) == pyspiel.State.information_state_tensor(state, seat)
            tried += 1
        with pytest.raises(pyspiel.SpielError):
            state.information_state_tensor(state.num_players())
    assert tried > 3


@pytest.mark.parametrize("kind", ["OBSERVATION", "INFORMATION_STATE"])
def test_rl_environment_plays_a_game_to_its_rewards(kind):
    from open_spiel.python.rl_environment import Environment, ObservationType

    game = load_game("literature", players=4, eights=True, max_asks=30)
    env, rng = Environment(game, observation_type=ObservationType[kind]), random.Random(0)
    env.seed(0)
    step = env.reset()
    while not step.last():
        seat = step.current_player()
        assert (len(step.observations["info_state"][seat]),) == env.observation_spec()["info_state"]
        step = env.step([rng.choice(step.observations["legal_actions"][seat])])
    assert step.rewards == env.get_state.node.table.earned(0, 1)


def check_resampling(states):
    changed = 0
    for state, rng in states:
        seat, draw = rng.randrange(state.num_players()), rng.random()
        other = state.resample_from_infostate(seat, lambda draw=draw: draw)
        assert other.information_state_string(seat) == state.information_state_string(seat)
        assert other.observation_tensor(seat) == state.observation_tensor(seat)
        if state.get_game().get_type().provides_information_state_tensor:
            assert other.information_state_tensor(seat) == state.information_state_tensor(seat)
        # From a state that looks the same, the same draw gives the same result: the truth plays no part.
        again = other.resample_from_infostate(seat, lambda: 0.5)
        assert again.history() == state.resample_from_infostate(seat, lambda: 0.5).history()
        changed += not np.array_equal(truth(other.node.table), truth(state.node.table))
    return changed


def mixed_states(count, salt):
    for first, rng in mixes(count, salt):
        yield random_state(load_game(first.rules), rng, rng.choice((0, 3, 10, 25, 60))), rng


def test_resampling_keeps_the_information_state_and_uses_nothing_else():
    assert check_resampling(mixed_states(70, "resampling")) > 25


@pytest.mark.slow
def test_resampling_finds_a_deal_all_through_full_games():
    assert check_resampling(mixed_states(600, "long resampling")) > 200
    for preset in PRESETS:
        rng = random.Random(preset)
        assert check_resampling((random_state(load_game(preset), rng, moves), rng) for moves in range(0, 150, 4)) > 5


def test_resampling_is_about_even_over_the_deals_that_fit():
    game, rng = load_game("go-fish", players=2, ranks=3, suits=3, hand_size=2), random.Random(1)
    state = random_state(game, rng, 2)
    key, moves = state.information_state_string(0), state.node.table.moves
    fitting = collections.Counter()

    def search(node, chance):
        table = node.node.table
        if not node.is_chance_node() and table.moves == moves:
            fitting[tuple(node.history())] += chance * (node.information_state_string(0) == key)
        elif node.is_chance_node():
            for card, probability in node.chance_outcomes():
                if len(node.history()) >= 2 or card == state.history()[len(node.history())]:
                    search(node.child(card), chance * probability)
        elif (move := moves[len(table.moves)]) in table.legal_moves():
            search(node.child(node.string_to_action(move)), chance)

    search(game.new_initial_state(), 1.0)
    fitting, total = +fitting, fitting.total()
    drawn = collections.Counter(tuple(state.resample_from_infostate(0, rng.random).history()) for _ in range(600))
    assert len(fitting) > 5
    assert drawn.keys() == fitting.keys()
    assert sum(abs(drawn[deal] / 600 - chance / total) for deal, chance in fitting.items()) / 2 < 0.12


def test_games_and_states_can_be_pickled():
    game = load_game("literature", players=8, bluff=True)
    state = random_state(game, random.Random(0), 20)
    assert pickle.loads(pickle.dumps(game)).rules == game.rules
    copy = pickle.loads(pickle.dumps(state))
    action = state.legal_actions()[0]
    assert str(copy.child(action)) == str(state.child(action))


def test_parameters_stand_for_none_and_for_the_presets_deal():
    assert pyspiel.load_game("python_go_fish(players=2)").rules.hand_size == 7
    assert pyspiel.load_game("python_go_fish(hand_size=0)").rules.hand_size is None
    assert load_game("go-fish", hand_size=None, target_books=3).rules.to_dict() == {
        "game": "go-fish",
        "hand_size": None,
        "target_books": 3,
    }


def test_mistakes_are_named():
    with pytest.raises(AuthorsError, match="did you mean 'players'"):
        load_game("authors", player=3)
    with pytest.raises(AuthorsError, match="needs a stock"):
        pyspiel.load_game("python_authors(players=2)")
    state = load_game(TINY).new_initial_state()
    with pytest.raises(AuthorsError, match="chance node"):
        state.resample_from_infostate(0, random.random)
    with pytest.raises(IllegalMove, match="chance node"):
        state.apply_action(5)
    for card in (0, 2, 1, 4):
        state.apply_action(card)
    with pytest.raises(IllegalMove, match="holds a card"):
        state.apply_action(2)
    assert state.history() == [0, 2, 1, 4]
