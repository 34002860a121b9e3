"""Rewards, endings and privacy in the AEC and parallel forms."""

from collections import Counter

import numpy as np
import pettingzoo
import pytest
from env_helpers import assert_same, deck_with_a_dealt_book, every_preset, pick

import authors_env
from authors_env import AuthorsError, Game, IllegalMove, Rules, make_agent
from authors_env.rules import PRESETS

TABLES = [(game, players) for game, preset in PRESETS.items() for players in preset.player_counts]


def expected_returns(game, reward):
    sides = game.rules.sides
    if reward == "books":
        by_side = [own - (sum(game.books) - own) / (sides - 1) for own in game.books]
    else:
        by_side = [(sides * (side in game.winners) / len(game.winners) - 1) / (sides - 1) for side in range(sides)]
    return {f"player_{seat}": by_side[seat % sides] for seat in range(game.rules.players)}


def play_out(env, agent):
    """The sums of `env.rewards`, and of what `last()` gives."""
    stepped, received = Counter(), Counter()
    for name in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last(observe=False)
        received[name] += reward
        env.step(None if terminated or truncated else agent.action(env.game.view(env.game.turn)))
        stepped.update(env.rewards)
    return dict(stepped), dict(received)


@pytest.mark.parametrize(("game", "players"), TABLES)
@pytest.mark.parametrize("reward", ["win", "books"])
def test_both_ways_of_summing_rewards_agree_with_the_score(game, players, reward):
    endings = set()
    # The short games bring ties.
    for max_asks, seed in [(2000, 0), (2000, 1), (1, 2), (1, 3), (1, 4)]:
        env = authors_env.env(game, players=players, reward=reward, max_asks=max_asks)
        dealt_book = seed == 1
        env.reset(seed=seed, options={"deck": deck_with_a_dealt_book(env.rules)} if dealt_book else None)
        assert not dealt_book or env.game.books[0] == 1
        stepped, received = play_out(env, make_agent("closer", env.rules, seed))
        assert stepped == pytest.approx(expected_returns(env.game, reward))
        assert received == pytest.approx(stepped)
        assert sum(stepped.values()) == pytest.approx(0)
        endings.add("tie" if len(env.game.winners) > 1 else "win")
    assert "tie" in endings


@every_preset
def test_a_dealt_book_is_paid_with_the_first_step(game):
    env = authors_env.env(game, reward="books")
    env.reset(seed=0, options={"deck": deck_with_a_dealt_book(env.rules)})
    observation, reward, *_ = env.last()
    assert reward == 0
    env.step(observation["action_mask"].argmax())
    assert env.rewards == pytest.approx(expected_returns(env.game, "books"))
    assert env.rewards["player_0"] >= 1


@every_preset
@pytest.mark.parametrize("reward", ["win", "books"])
def test_a_match_is_one_episode(game, reward):
    env = authors_env.env(game, target_books=14, tiebreak=True, reward=reward)
    env.reset(seed=0)
    stepped, _ = play_out(env, make_agent("closer", env.rules, 0))
    assert env.game.hand_number > 0
    assert max(env.game.books) >= 14
    assert stepped == pytest.approx(expected_returns(env.game, reward))
    totals = authors_env.observation_layout(env.rules)["totals"].slice
    assert env.observe("player_0")["observation"][totals].tolist() == list(env.game.books)


@every_preset
def test_any_seat_can_observe_at_any_time_without_effect(game):
    env, control = authors_env.env(game), authors_env.env(game)
    env.reset(seed=3)
    control.reset(seed=3)
    agent = make_agent("closer", env.rules, 0)

    def observe_all():
        for seat, name in enumerate(env.possible_agents):
            seen, view = env.observe(name), env.game.view(seat)
            assert env.observation_space(name).contains(seen)
            assert seen["action_mask"].any() == (seat == env.game.turn and not env.game.over)
            # A view holds no other hand, so what equals its observation is private.
            assert_same(seen, {"observation": view.observation(), "action_mask": view.action_mask()})
            for array in seen.values():
                assert array.base is None or array.base.size == array.size
                array.fill(1)

    for _ in env.agent_iter():
        observe_all()
        assert_same(env.last(), control.last())
        action = None if env.game.over else agent.action(env.game.view(env.game.turn))
        env.step(action)
        control.step(action)
    observe_all()


@every_preset
def test_swapping_unseen_cards_changes_nothing_that_a_seat_is_given(game):
    deck = np.random.default_rng(1).permutation(Rules.preset(game).deck.cards).tolist()
    given = []
    for cards in (deck, [deck[0], deck[2], deck[1], *deck[3:]]):
        env = authors_env.env(game, render_mode="ansi")
        env.reset(seed=0, options={"deck": cards})
        given.append((env.last(), env.render(), env.game.hand(1)))
    assert_same(given[0][:2], given[1][:2])
    assert given[0][2] != given[1][2]


def a_miss(game):
    """An ask that misses, found by peeking; any ask where none does."""
    view = game.view(game.turn)
    asks = np.flatnonzero(view.action_mask()[: game.rules.num_asks])
    for action in asks:
        _, target, wanted = view.describe(action).split()
        if not any(card.startswith(wanted) for card in game.hand(int(target))):
            return action
    return asks[0]


@every_preset
def test_players_who_always_miss_are_cut_off_with_observations_in_bounds(game):
    # Go Fish cannot go on missing for long once its stock is drawn.
    max_asks = 30 if game == "go-fish" else 300
    env, asks = authors_env.env(game, max_asks=max_asks, history_length=64), 0
    env.reset(seed=0)
    for name in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        assert env.observation_space(name).contains(observation)
        assert env.state_space.contains(env.state())
        assert (terminated, truncated) == (asks == max_asks, asks == max_asks)
        asks += not truncated
        env.step(None if truncated else a_miss(env.game))
    assert asks == max_asks


@every_preset
def test_the_parallel_form_plays_the_aec_game_and_ignores_actions_off_turn(game):
    aec, parallel = (make(game, reward="books", max_asks=80) for make in (authors_env.env, authors_env.parallel_env))
    aec.reset(seed=2)
    (observations, infos), rng = parallel.reset(seed=2), np.random.default_rng(0)
    while parallel.agents:
        mover = aec.agent_selection
        assert {info["active_agent"] for info in infos.values()} == {mover}
        action = pick(observations[mover]["action_mask"], rng)
        aec.step(action)
        observations, *outcome, infos = parallel.step({**dict.fromkeys(parallel.agents, "nonsense"), mover: action})
        assert outcome == [aec.rewards, aec.terminations, aec.truncations]
        assert_same(observations, {name: aec.observe(name) for name in aec.agents})
    assert infos["player_0"]["active_agent"] is None
    with pytest.raises(IllegalMove, match="the game is over"):
        parallel.step({})
    parallel.reset(seed=2)
    with pytest.raises(IllegalMove, match="player_0, who is on turn"):
        parallel.step({"player_1": 0})


@every_preset
def test_a_seed_deals_what_it_deals_in_a_game(game):
    env = authors_env.env(game)
    env.reset(seed=np.int64(7))
    assert env.unwrapped.game.decks == Game(game, seed=7).decks


def test_max_cycles_cuts_off_after_that_many_asks_for_each_seat():
    assert pettingzoo.make("aec", "authors/Authors-v0", max_cycles=5).rules.max_asks == 20
    assert pettingzoo.make("parallel", "authors/Literature-v0", max_cycles=5, max_asks=9).rules.max_asks == 9


def test_calls_out_of_order_are_refused():
    env = authors_env.env(max_asks=1)
    for call in (env.last, env.agent_iter, env.state, lambda: env.observe("player_0")):
        with pytest.raises(AuthorsError, match=r"call reset\(\) first"):
            call()
    env.reset(seed=0)
    with pytest.raises(AuthorsError, match="did you mean 'player_1'"):
        env.observe("player1")
    with pytest.raises(AuthorsError, match=r"call step\(\)"):
        list(env.agent_iter())
    env.step(env.last()[0]["action_mask"].argmax())
    with pytest.raises(IllegalMove, match="must step with None"):
        env.step(0)
    for _ in env.agent_iter():
        env.step(None)
    with pytest.raises(IllegalMove, match="the game is over"):
        env.step(None)


def test_a_wrapper_can_end_the_episode_early():
    env = authors_env.env()
    env.reset(seed=0)
    env.unwrapped.truncations = dict.fromkeys(env.agents, True)
    for _ in env.agent_iter():
        env.step(None)
    assert (env.agents, env.game.over) == ([], False)
