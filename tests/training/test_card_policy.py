"""`CardPolicy` in Stable-Baselines3, and its saves."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from mixes import mixes
from sb3_contrib import MaskablePPO
from small_networks import Counting
from small_runs import weights
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from authors_env import AuthorsError, Rules, evaluate, load_checkpoint, make_agent, save_checkpoint
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.validation import sample_positions
from authors_env.networks.wrappers import are_unchanged
from authors_env.observation.layout import LEVELS, Encoding
from authors_env.sb3 import CardPolicy, MemoryMaskablePPO, make_vec_env, policy_kwargs

DATA = Path(__file__).parents[1] / "data"
SB3 = {"n_steps": 4, "batch_size": 32, "n_epochs": 1, "seed": 0}
SMALL = {"players": 3, "ranks": 6, "hand_size": 3}


@pytest.mark.parametrize(("release", "network"), [("0.1", "cards-v0"), ("0.2", "cards-v0"), ("0.2-cards", "cards")])
def test_a_stored_save_loads_plays_and_trains_on(release, network, tmp_path):
    path, rules = DATA / f"sb3-{release}.zip", Rules(players=3, ranks=3)
    pinned = json.loads((DATA / "sb3.json").read_text())[release]
    observation, mask = np.float32([pinned["observation"]]), np.array([pinned["mask"]])
    model = MaskablePPO.load(path, make_vec_env(rules, n_envs=2, seed=0))
    found = model.policy.get_distribution(torch.tensor(observation), mask).distribution.probs[0]
    assert found.tolist() == pytest.approx(pinned["probabilities"], abs=1e-5)
    agent = make_agent(path, rules, trust_pickle=True)
    assert agent.checkpoint.factory.name == network
    assert pinned["probabilities"][agent.predict(observation, mask)[0]] == pytest.approx(found.max().item(), abs=1e-5)
    model.learn(16).save(tmp_path / "again.zip")
    assert weights(MaskablePPO.load(tmp_path / "again.zip").policy).equal(weights(model.policy))
    assert not weights(model.policy).equal(weights(agent.checkpoint.network))


def test_a_users_own_script_saves_a_checkpoint_of_cards(tmp_path):
    env = make_vec_env("go-fish", n_envs=8, seed=0, observation="knowledge")
    model = MaskablePPO(CardPolicy, env, policy_kwargs=policy_kwargs(env), **SB3).learn(64)
    save_checkpoint(model, tmp_path / "mine.safetensors")
    checkpoint = load_checkpoint(tmp_path / "mine.safetensors")
    assert (checkpoint.rules, checkpoint.encoding.observation, checkpoint.steps) == (Rules("go-fish"), "knowledge", 64)
    assert checkpoint.factory.name == "cards"
    with pytest.raises(AuthorsError, match="already exists"):
        save_checkpoint(model, tmp_path / "mine.safetensors")
    with pytest.raises(AuthorsError, match="must have shape"):
        checkpoint.predict(env.reset()[:, :-1], env.action_masks())


def test_the_policys_best_move_is_drawn_evenly_among_ties():
    env = make_vec_env("authors", n_envs=1, seed=0)
    model = MaskablePPO(CardPolicy, env, policy_kwargs=policy_kwargs(env), **SB3)
    seen, masks = env.reset(), env.action_masks()
    chances = model.policy.to_checkpoint({}).player(Rules()).probabilities(seen, masks, sample=False)[0][0]
    moves, _ = model.predict(seen.repeat(3000, 0), action_masks=masks.repeat(3000, 0), deterministic=True)
    assert chances.max() <= 0.5
    assert np.bincount(moves, minlength=len(chances)) / len(moves) == pytest.approx(chances.numpy(), abs=0.03)


@pytest.mark.parametrize(("network", "options"), [("cards", {}), ("cards-v0", {}), ("cards-v0", {"depth": 1})])
def test_the_policys_three_paths_agree(network, options):
    env = make_vec_env("literature", n_envs=16, seed=0)
    policy = MaskablePPO(CardPolicy, env, policy_kwargs=policy_kwargs(env, network, **options), **SB3).policy
    seen, masks = torch.from_numpy(env.reset()), env.action_masks()
    actions, values, logs = policy(seen, action_masks=masks)
    again, distribution = policy.evaluate_actions(seen, actions, masks), policy.get_distribution(seen, masks)
    torch.testing.assert_close(again[:2], (values, logs))
    torch.testing.assert_close((distribution.log_prob(actions), distribution.entropy()), (logs, again[2]))
    torch.testing.assert_close(policy.predict_values(seen), values)


@pytest.mark.parametrize("network", ["cards", "deep-cards", "mlp", "gru"])
def test_maskable_ppo_seats_any_network_and_its_saves_play_alike(tmp_path, network):
    env = make_vec_env("go-fish", n_envs=8, seed=0, **SMALL)
    model = MemoryMaskablePPO(CardPolicy, env, policy_kwargs=policy_kwargs(env, network, width=8), **SB3)
    before = weights(model.policy.network)
    assert not torch.equal(before, weights(model.learn(64).policy.network))
    save_checkpoint(model, tmp_path / "a.safetensors")
    model.save(tmp_path / "a.zip")
    agents, rules = [model, tmp_path / "a.zip", tmp_path / "a.safetensors"], Rules("go-fish", **SMALL)
    assert len({evaluate(each, "counter", rules, games=21, trust_pickle=True)[0].books for each in agents}) == 1

    seen, masks, player = env.reset(), env.action_masks(), load_checkpoint(agents[2]).player(rules)
    best, _ = player.probabilities(seen, masks, player.initial_state(8), sample=False)
    again = MemoryMaskablePPO.load(tmp_path / "a.zip")
    assert best[range(8), again.predict(seen, action_masks=masks, deterministic=True)[0]].all()
    again.set_env(env)
    assert again.learn(32, reset_num_timesteps=False).num_timesteps == 96
    fewer = MemoryMaskablePPO.load(tmp_path / "a.zip", env=make_vec_env(rules, n_envs=3, seed=0))
    assert fewer.learn(12, reset_num_timesteps=False).num_timesteps == 76


def test_maskable_ppo_carries_a_memory_or_says_that_it_cannot():
    env = make_vec_env("go-fish", n_envs=8, seed=0, **SMALL)
    with pytest.raises(AuthorsError, match="MemoryMaskablePPO"):
        MaskablePPO(CardPolicy, env, policy_kwargs=policy_kwargs(env, "gru"))
    model = MemoryMaskablePPO(CardPolicy, env, policy_kwargs=policy_kwargs(env, Counting), **SB3 | {"n_steps": 20})
    buffer, made = model.learn(1).rollout_buffer, np.zeros(8)
    assert buffer.episode_starts[1:].any()
    for starts, values in zip(buffer.episode_starts, buffer.values.reshape(8, 20).T, strict=True):
        made = np.where(starts, 0, made + 1)
        assert values.tolist() == made.tolist()


def one_seat():
    return gymnasium.make("authors_env:Authors-v0")


@pytest.mark.parametrize(
    ("wrap", "name"),
    [
        (lambda: VecNormalize(make_vec_env("authors", 8)), "VecNormalize"),
        (lambda: VecFrameStack(make_vec_env("authors", 8), 2), "VecFrameStack"),
        (lambda: gymnasium.wrappers.RescaleObservation(one_seat(), 0.0, 1.0), "RescaleObservation"),
        (lambda: gymnasium.wrappers.TransformObservation(one_seat(), np.sign, None), "TransformObservation"),
    ],
)
def test_card_policy_refuses_changed_observations(wrap, name):
    with pytest.raises(AuthorsError, match=f"and {name} (changes|rescales) it"):
        policy_kwargs(wrap())
    with pytest.raises(AuthorsError, match="as the environment gives it"):
        MaskablePPO(CardPolicy, wrap(), policy_kwargs=policy_kwargs(one_seat()), **SB3).learn(32)


def test_card_policy_takes_wrappers_that_leave_observations_alone():
    for env in (
        VecNormalize(make_vec_env("authors", 8), norm_obs=False),
        gymnasium.wrappers.FlattenObservation(gymnasium.wrappers.ClipReward(one_seat(), -1, 1)),
    ):
        model = MaskablePPO(CardPolicy, env, policy_kwargs=policy_kwargs(env), **SB3 | {"batch_size": 4})
        assert weights(model.learn(4).policy).isfinite().all()


@pytest.mark.parametrize("level", LEVELS)
def test_no_real_observation_is_taken_for_a_changed_one(level):
    for number, (game, _) in enumerate(mixes(20, "wrappers")):
        spec = NetworkSpec(game.rules, Encoding(level, number % 3 * 4, recall=number % 2 == 0))
        assert are_unchanged(spec, sample_positions(spec, 2000, moves=80)[0].numpy()), spec
