"""The Gymnasium env, the native vector env and the native SB3 VecEnv."""

from collections import Counter

import gymnasium
import numpy as np
import pytest
from env_helpers import (
    OneSeat,
    Sb3,
    Vector,
    assert_same,
    deck_with_a_dealt_book,
    env_id,
    every_copy,
    every_preset,
    one_seat_forms,
    pick,
    started,
)
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import authors_env
from authors_env import AuthorsError, Game, IllegalMove, make_agent
from authors_env.envs.one_seat import OneSeatEnv
from authors_env.events import Ask, Claim


def first_legal(observations, masks):
    return masks.argmax(axis=1)


class Remembering:
    """Its move depends on how many it has made in this game."""

    def __init__(self):
        self.made = 0

    def act(self, view):
        self.made += 1
        moves = view.legal_moves()
        return moves[7 * self.made % len(moves)]


def play_out(env, agent):
    """The sum of the rewards and the last step."""
    total = 0.0
    while True:
        step = env.step(agent.action(env.game.view(env.seat)))
        total += step[1]
        if step[2] or step[3]:
            return total, step


@every_preset
@pytest.mark.parametrize("reward", ["win", "books"])
def test_the_learner_gets_its_outcome_whoever_moves_last(game, reward):
    env, waits = OneSeatEnv(game, reward=reward), []
    agent, sides = make_agent("closer", env.rules, 0), env.rules.sides
    for seed in range(12):
        env.reset(seed=seed, options={"deck": deck_with_a_dealt_book(env.rules)} if seed == 0 else None)
        total, (observation, *_, info) = play_out(env, agent)
        books, side = env.game.books, env.seat % sides
        share = (side in env.game.winners) / len(env.game.winners)
        lead = sides * share - 1 if reward == "win" else sides * books[side] - sum(books)
        assert total == pytest.approx(lead / (sides - 1), abs=1e-5)
        assert (info["win_share"], info["books"], info["action_mask"].any()) == (share, books[side], False)
        assert_same(observation, env.game.view(env.seat).observation())
        movers = [event.seat for event in env.game.history if isinstance(event, Ask | Claim)]
        waits.append(movers[::-1].index(env.seat) if env.seat in movers else 0)
    assert max(waits) >= 3, "in no game did the learner sit out the end"
    with pytest.raises(IllegalMove, match="the game is over"):
        env.step(0)


@every_preset
def test_a_match_is_one_episode_for_the_learner(game):
    env = OneSeatEnv(game, target_books=14)
    env.reset(seed=0)
    _, (*_, terminated, _, info) = play_out(env, make_agent("closer", env.rules, 0))
    assert terminated
    assert max(env.game.books) >= 14
    assert info["books"] == env.game.books[env.seat % env.rules.sides]


def test_the_game_is_that_of_the_seed_and_stays_current():
    env = OneSeatEnv(seat=2)
    _, info = env.reset(seed=4)
    game = env.game
    assert (game.decks, game.turn, info["seat"]) == (Game(seed=4).decks, 2, 2)
    info["action_mask"].fill(0)
    observation, *_ = env.step(env.action_masks().argmax())
    assert_same(observation, game.view(2).observation())


def test_seats_and_opponents_are_drawn_for_each_game():
    env, seats, names = OneSeatEnv(opponents=["random", "greedy", "greedy"]), Counter(), Counter()
    env.reset(seed=0)
    for _ in range(400):
        env.reset()
        assert env.players[env.seat] is None
        seats[env.seat] += 1
        names.update(env.players)
    assert all(70 < seats[seat] < 130 for seat in range(4))
    assert 340 < names["random"] < 460
    assert names["random"] + names["greedy"] == 1200


def test_the_named_baseline_is_the_one_that_plays():
    def mean_books(opponents):
        env = OneSeatEnv(opponents=opponents)
        agent, books = make_agent("counter", env.rules, 0), []
        for seed in range(6):
            env.reset(seed=seed)
            books.append(play_out(env, agent)[1][-1]["books"])
        return np.mean(books)

    assert mean_books("random") > 7 > 5 > mean_books("closer")


def test_new_opponents_sit_down_in_the_next_game():
    env = OneSeatEnv(opponents="random", seat=0, max_asks=40)
    agent = make_agent("random", env.rules, 0)
    env.reset(seed=0)
    env.set_opponents(Remembering)
    for wrong in ([], "closr", make_agent("closer", "go-fish")):
        with pytest.raises(AuthorsError):
            env.set_opponents(wrong)
    play_out(env, agent)
    assert env.players == [None, "random", "random", "random"]
    env.reset()
    env.set_opponents("closer")
    play_out(env, agent)
    assert all("Remembering" in name for name in env.players[1:])
    env.reset()
    assert env.players == [None, "closer", "closer", "closer"]


@one_seat_forms
def test_an_agent_that_needs_views_can_join_a_running_batch(form):
    built = []

    class Counted(Remembering):
        def __init__(self):
            super().__init__()
            built.append(self)

    made = started(form, "authors", opponents="random", max_asks=30)
    made.random_steps(3)
    made.env.unwrapped.set_opponents(Counted)
    made.random_steps(40)
    assert len(built) >= 6


@pytest.mark.parametrize("game", ["go-fish", "literature"])
@one_seat_forms
@every_copy
def test_python_opponents_are_copied_with_their_memory(form, game, clone):
    first = started(form, game, opponents=[Remembering, first_legal, "closer"], max_asks=40)
    first.random_steps(3)
    second = clone(first)
    assert_same(first.random_steps(10), second.random_steps(10))


@one_seat_forms
@pytest.mark.parametrize("answer", [lambda masks: masks.argmin(axis=1), lambda masks: np.full(len(masks), -1)])
def test_an_opponents_illegal_move_is_named_and_never_replaced(form, answer):
    def cheat(observations, masks):
        return answer(masks)

    made = started(form, "authors", opponents=cheat, seat=0)
    with pytest.raises(IllegalMove, match="cheat made an illegal move"):
        made.random_steps(20)
    with pytest.raises(AuthorsError, match="reset"):
        made.random_steps(1)
    made.reset(0)
    assert made.mask.any()


@one_seat_forms
def test_reset_gives_up_when_the_learner_can_never_move(form):
    made = form("authors", seat=3, max_asks=1)
    with pytest.raises(AuthorsError, match="1,000 games in a row ended before the learner"):
        made.reset(0)


def test_a_pickled_model_is_an_opponent_only_when_trusted(tmp_path):
    MaskablePPO("MlpPolicy", Sb3("authors").env).save(path := tmp_path / "model.zip")
    with pytest.raises(AuthorsError, match=r"trust.pickle"):
        Vector("authors", opponents=path)
    made = started(Vector, "authors", opponents=path, trust_pickle=True, max_asks=20)
    first = made.random_steps(10)
    made.reset(0)
    assert_same(made.random_steps(10), first)


def assert_same_infos(native, synced):
    assert native.keys() == synced.keys()
    for name, values in native.items():
        if isinstance(values, dict):
            assert_same_infos(values, synced[name])
        elif name == "final_obs":
            assert_same(list(values), list(synced[name]))
        else:
            assert_same(values, synced[name])


@every_preset
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_native_vector_env_equals_a_sync_one(game, mode):
    assert_native_equals_sync(game, mode, max_asks=90)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("max_asks", [20, 2000])
def test_a_step_limit_truncates_the_native_vector_env_as_it_does_a_sync_one(mode, max_asks):
    assert_native_equals_sync("go-fish", mode, max_episode_steps=5, max_asks=max_asks, disable_env_checker=True)


def assert_native_equals_sync(game, mode, **keywords):
    keywords |= {"num_envs": 4, "opponents": ["closer", "random"], "reward": "books"}
    native = gymnasium.make_vec(env_id(game), autoreset_mode=mode, **keywords)
    synced = gymnasium.make_vec(
        env_id(game), vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **keywords
    )
    assert native.metadata["autoreset_mode"] == mode
    assert (native.observation_space, native.action_space) == (synced.observation_space, synced.action_space)
    rng, endings = np.random.default_rng(0), 0
    ours, theirs = (env.reset(seed=[5, 6, 7, 99]) for env in (native, synced))
    for _ in range(80):
        assert_same(ours[:-1], theirs[:-1])
        assert_same_infos(ours[-1], theirs[-1])
        if len(ours) == 5 and (over := ours[2] | ours[3]).any():
            endings += over.sum()
            if mode == AutoresetMode.DISABLED:
                with pytest.raises(IllegalMove, match=f"env {over.argmax()}: the game is over"):
                    native.step(np.zeros(4, int))
                assert_same(*(env.reset(options={"reset_mask": over})[0] for env in (native, synced)))
        actions = pick(native.action_masks(), rng)
        ours, theirs = (env.step(actions) for env in (native, synced))
    assert endings >= 4


def test_gymnasiums_vector_wrappers_see_whole_episodes():
    env = RecordEpisodeStatistics(gymnasium.make_vec("Authors-v0", num_envs=8))
    _, info = env.reset(seed=0)
    while "episode" not in info:
        *_, info = env.step(info["action_mask"].argmax(axis=1))
    ended = info["_episode"]
    assert info["episode"]["r"][ended] == pytest.approx((4 * info["win_share"][ended] - 1) / 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": [1, 2]}, "one for each of the 3 envs"),
        ({"seed": [1, 2, -3]}, "seed"),
        ({"seed": 1.5}, "seed"),
        ({"options": {"reset_mask": [0, 1, 1]}}, "reset_mask"),
        ({"options": ["2C"]}, "options must be a dict"),
    ],
)
def test_a_refused_reset_leaves_the_games_as_they_were(arguments, message):
    made, control = started(Vector, "authors"), started(Vector, "authors")
    with pytest.raises(AuthorsError, match=message):
        made.env.reset(**arguments)
    assert_same(made.random_steps(3), control.random_steps(3))


@every_preset
@pytest.mark.parametrize("limits", [{"max_asks": 70}, {"max_asks": 20, "max_episode_steps": 4}])
def test_the_native_vec_env_equals_a_dummy_one(game, limits):
    keywords = {"reward": "books", **limits}
    native = authors_env.sb3.make_vec_env(game, n_envs=4, **keywords)
    dummy = DummyVecEnv([lambda: Monitor(OneSeat(game, **keywords).env)] * 4)
    dummy._seeds = list(native.seed(3))
    assert_same(native.reset(), dummy.reset())
    rng, endings = np.random.default_rng(0), 0
    for _ in range(60):
        masks = np.stack(native.env_method("action_masks"))
        assert_same(masks, np.stack(dummy.env_method("action_masks")))
        actions = pick(masks, rng)
        (*ours, infos), (*theirs, expected) = native.step(actions), dummy.step(actions)
        assert_same(ours, theirs)
        for row, (info, other) in enumerate(zip(infos, expected, strict=True)):
            episode, other_episode = info.pop("episode", {}), other.pop("episode", {})
            assert {**episode, "t": 0} == pytest.approx({**other_episode, "t": 0}, abs=1e-5)
            if episode:
                endings += 1
                # Our mask and seat go with the observation that is returned, and so with the new game.
                other |= {name: dummy.reset_infos[row][name] for name in ("action_mask", "seat")}
            info.pop("cut_off", None)
            assert_same(info, dict(other))
    assert endings >= 4


def test_maskable_ppo_learns_the_same_with_reused_buffers_and_evaluates_through_a_wrapper():
    def weights(**keywords):
        env = authors_env.sb3.make_vec_env("go-fish", n_envs=8, on_illegal="raise", observation="history", **keywords)
        model = MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, seed=0).learn(256)
        returns, _ = evaluate_policy(model, VecNormalize(env), n_eval_episodes=8, return_episode_rewards=True)
        assert all(-1 / 3 - 1e-5 <= value <= 1 for value in returns)
        return model.policy.parameters_to_vector()

    assert_same(weights(), weights(reuse_buffers=True))


def test_the_vec_env_answers_sb3s_calls():
    env = authors_env.sb3.make_vec_env("authors", n_envs=2, seed=0, seat=0, render_mode="rgb_array")
    decks = [Game(seed=seed).decks[0] for seed in (10, 11)]
    env.set_options([{"deck": deck} for deck in decks])
    env.reset()
    assert_same(env.state(), np.stack([Game(deck=deck).state() for deck in decks]))
    assert env.get_attr("settings")[1] is env.settings
    assert env.has_attr("action_masks")
    assert not env.has_attr("lives")
    assert_same(env.env_method("action_masks", indices=1), [env.action_masks()[1]])
    assert env.render().shape[2] == 3
    env.env_method("set_opponents", "random")
    with pytest.raises(AuthorsError, match="applies to all"):
        env.env_method("set_opponents", "random", indices=0)
