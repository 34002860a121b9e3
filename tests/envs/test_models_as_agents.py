"""An SB3 model plays on the observations that it was trained on, and a frozen copy stays as it was."""

import sys

import gymnasium
import numpy as np
import pytest
import torch
from env_helpers import OneSeat, assert_same, every_copy, started
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import authors_env.sb3
from authors_env import AuthorsError, evaluate, frozen_copy, make_agent

GAME = "go-fish"


def trained(env):
    return MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, learning_rate=1e-2, seed=0).learn(128)


def native(**keywords):
    return authors_env.sb3.make_vec_env(GAME, 8, seed=0, **keywords)


def sample(**keywords):
    batch = authors_env.BatchEnv(GAME, 64, seed=0, **keywords)
    step = batch.step(batch.reset().action_mask.argmax(axis=1))
    return step.observation, step.action_mask


def moves(agent, **options):
    return make_agent(agent, GAME, 0, **options).predict(*sample()).tolist()


@pytest.fixture(scope="module")
def normalised(tmp_path_factory):
    """A model under VecNormalize, its save, that of its statistics, and its moves as SB3 makes them."""
    folder, env = tmp_path_factory.mktemp("model"), VecNormalize(native(), clip_obs=3)
    model = trained(env)
    model.save(folder / "model.zip")
    env.save(folder / "stats.pkl")
    observations, masks = sample()
    expected = model.predict(env.normalize_obs(observations), action_masks=masks, deterministic=True)[0]
    return model, folder / "model.zip", folder / "stats.pkl", expected.tolist()


def test_a_model_plays_with_its_normalisation_however_it_is_named(normalised):
    model, path, statistics, expected = normalised
    assert moves(model) == moves(frozen_copy(model)) == expected
    assert moves(f"{path},vec_normalize={statistics}", trust_pickle=True) == expected
    assert moves(model.policy, vec_normalize=model.get_env()) == expected
    assert moves(MaskablePPO.load(path, VecNormalize.load(statistics, native()))) == expected
    assert moves(f"{path},vec_normalize=none", trust_pickle=True) == moves(model.policy) != expected


def test_evaluation_and_environments_use_the_normalisation_and_leave_it_as_it_is(normalised):
    model, wrapper = normalised[0], normalised[0].get_env()
    count = wrapper.obs_rms.count

    def by_hand(observations, masks):
        return model.predict(wrapper.normalize_obs(observations), action_masks=masks, deterministic=True)[0]

    ours, theirs = (evaluate(agent, "random", GAME, 40)[0] for agent in (model, by_hand))
    assert (ours.win_share, ours.books) == (theirs.win_share, theirs.books)
    named = evaluate(normalised[1], "random", GAME, 40, trust_pickle=True, vec_normalize=normalised[2])[0]
    assert (named.win_share, named.books) == (theirs.win_share, theirs.books)
    assert_same(*(started(OneSeat, GAME, opponents=agent).random_steps(5) for agent in (model, by_hand)))
    assert wrapper.obs_rms.count == count


def test_missing_statistics_are_refused(normalised):
    path = normalised[1]
    for agent in (path, MaskablePPO.load(path)):
        with pytest.raises(AuthorsError, match=r"statistics are missing.*vec_normalize"):
            make_agent(agent, GAME, trust_pickle=True)
    # Loading with an env drops the last observations.
    for env in (native(), VecNormalize(native())):
        with pytest.raises(AuthorsError, match="statistics are missing"):
            make_agent(MaskablePPO.load(path, env), GAME)


@pytest.mark.filterwarnings("error")
def test_normalised_rewards_alone_need_no_statistics(tmp_path):
    model = trained(VecNormalize(native(), norm_obs=False))
    model.save(tmp_path / "model.zip")
    assert moves(tmp_path / "model.zip", trust_pickle=True) == moves(model) == moves(model.policy)


def test_statistics_that_are_untrusted_or_do_not_fit_are_refused(normalised):
    model, path, statistics, _ = normalised
    for given, trusted, message in (
        (statistics, False, "is a pickle"),
        (path, True, "cannot load this as a VecNormalize"),
        (path.with_name("none.pkl"), True, "none.pkl"),
        (VecNormalize(native(observation="history")), True, "observes the shape"),
        (native(), True, "must be a VecNormalize"),
    ):
        with pytest.raises(AuthorsError, match=message):
            make_agent(model, GAME, vec_normalize=given, trust_pickle=trusted)


class WithoutBelief(gymnasium.Wrapper):
    """It keeps the space, and is no ObservationWrapper."""

    def step(self, action):
        observation, *rest = self.env.step(action)
        observation[authors_env.observation_layout(GAME)["belief"].slice] = 0
        return observation, *rest


@pytest.mark.parametrize(
    ("wrap", "named"),
    [
        (lambda env: gymnasium.wrappers.RescaleObservation(env, -1.0, 1.0), "under RescaleObservation"),
        (gymnasium.wrappers.NormalizeObservation, "under NormalizeObservation"),
        (lambda env: gymnasium.wrappers.TransformObservation(env, np.tanh, None), "under TransformObservation"),
        (lambda env: VecFrameStack(native(), 2), "under VecFrameStack"),
        (WithoutBelief, "was not trained on the observations"),
    ],
)
def test_a_model_whose_observations_a_wrapper_changed_is_refused(wrap, named, tmp_path):
    env = wrap(gymnasium.make("authors_env:GoFish-v0"))
    model = MaskablePPO("MlpPolicy", env, n_steps=4, batch_size=4, n_epochs=1, policy_kwargs={"net_arch": []}).learn(4)
    model.save(tmp_path / "model.zip")
    for form in (model, frozen_copy(model)):
        with pytest.raises(AuthorsError, match=named):
            make_agent(form, GAME)
    with pytest.raises(AuthorsError, match="If a wrapper such as"):
        make_agent(tmp_path / "model.zip", GAME, trust_pickle=True)


def test_a_bare_policy_shows_a_wrapper_by_its_bounds():
    env = gymnasium.wrappers.RescaleObservation(gymnasium.make("authors_env:GoFish-v0"), 0.0, 1.0)
    with pytest.raises(AuthorsError, match="RescaleObservation"):
        make_agent(MaskablePPO("MlpPolicy", env).policy, GAME)


def test_a_models_probabilities_are_those_of_its_moves():
    model, view = MaskablePPO("MlpPolicy", native()), authors_env.Game(GAME, seed=0).view(0)
    legal = np.flatnonzero(view.action_mask())
    model.policy.action_net.weight.data[:] = 0
    model.policy.action_net.bias.data[legal[1:3]] = 1
    best, drawn = (make_agent(model, GAME, 0, sample=sample) for sample in (False, True))
    assert best.probabilities(view)[legal[:4]].tolist() == [0, 0.5, 0.5, 0]
    assert {best.action(view) for _ in range(20)} == set(legal[1:3])
    assert drawn.probabilities(view)[legal[0]] == pytest.approx(1 / (len(legal) - 2 + 2 * np.e))


def test_a_model_goes_on_learning_and_its_frozen_copy_does_not():
    model = trained(VecNormalize(native()))
    live = make_agent(model, GAME)
    copies, before = [frozen_copy(model), frozen_copy(live)], moves(model)
    model.learn(128)
    assert moves(live) != before
    assert [moves(copy) for copy in copies] == [before] * 2
    with pytest.raises(AuthorsError, match="holds its weights"):
        frozen_copy(lambda observations, masks: model.predict(observations, action_masks=masks)[0])


@every_copy
def test_an_env_with_a_frozen_opponent_can_be_copied(normalised, clone):
    first = started(OneSeat, GAME, opponents=frozen_copy(normalised[0]))
    assert_same(clone(clone(first)).random_steps(3), first.random_steps(3))


def test_a_model_observes_what_its_env_showed_it():
    keywords = {"observation": "knowledge", "history_length": 2}
    for env in (native(**keywords), make_vec_env("authors_env:GoFish-v0", 4, env_kwargs=keywords)):
        model = MaskablePPO("MlpPolicy", env)
        observations, masks = sample(**keywords)
        expected = model.predict(observations, action_masks=masks, deterministic=True)[0]
        assert np.array_equal(make_agent(frozen_copy(model), GAME).predict(observations, masks), expected)


def test_a_model_moves_on_one_thread_and_the_callers_setting_stays(normalised):
    frozen, seen, before = frozen_copy(normalised[0]), [], torch.get_num_threads()
    frozen.policy.action_net.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
    torch.set_num_threads(2)
    try:
        moves(frozen)
        assert (seen, torch.get_num_threads()) == ([1], 2)
    finally:
        torch.set_num_threads(before)


def test_a_model_with_a_memory_plays_as_its_checkpoint_does(tmp_path):
    env, sb3 = native(), authors_env.sb3
    keywords = {"policy_kwargs": sb3.policy_kwargs(env, network="gru"), "n_steps": 8, "n_epochs": 1, "seed": 0}
    model = sb3.MemoryMaskablePPO(sb3.CardPolicy, env, **keywords).learn(64)
    model.save(tmp_path / "model.zip")
    sb3.save_checkpoint(model, tmp_path / "model.safetensors")
    forms = model, frozen_copy(model), tmp_path / "model.zip", tmp_path / "model.safetensors"
    agents = [make_agent(form, GAME, trust_pickle=True) for form in forms]
    assert all(agent.remembers for agent in agents)
    *others, expected = (started(OneSeat, GAME, opponents=agent).random_steps(3) for agent in agents)
    assert_same(others, [expected] * 3)


NET = """
from stable_baselines3.common.torch_layers import FlattenExtractor

class Extractor(FlattenExtractor):
    pass
"""


@pytest.mark.parametrize("place", ["work", "saves"])
def test_a_save_finds_its_classes_in_the_working_folder_or_its_own(place, tmp_path, monkeypatch):
    for name in ("work", "saves"):
        (tmp_path / name).mkdir()
    (tmp_path / place / "own_net.py").write_text(NET, encoding="utf-8")
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path / place)
        keywords = {"features_extractor_class": __import__("own_net").Extractor}
        model = MaskablePPO("MlpPolicy", native(), policy_kwargs=keywords)
        model.save(tmp_path / "saves" / "model.zip")
    del sys.modules["own_net"]
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    monkeypatch.chdir(tmp_path / "work")
    assert moves("../saves/model.zip", trust_pickle=True) == moves(model)
    del sys.modules["own_net"]
