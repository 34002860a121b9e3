import json
import random
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from sb3_contrib import MaskablePPO

import authors_env
from authors_env import AuthorsError, BatchEnv, Game, Rules, load_checkpoint, make_agent
from authors_env.agents.network import NetworkAgent
from authors_env.cli.main import main
from authors_env.legacy.checkpoint import FORMAT, Checkpoint
from authors_env.legacy.network import Architecture, CardNetwork
from authors_env.networks.tensor_file import read_tensor_file, write_tensor_file
from authors_env.observation.layout import LEVELS, Encoding
from authors_env.rules import PRESETS
from authors_env.sb3 import CardPolicy, make_vec_env, policy_kwargs

STORED = Path(__file__).parents[1] / "data" / "checkpoint-v1.safetensors"


def untrained(rules, level="belief", depth=0):
    network = CardNetwork(Architecture.fitting(rules, depth=depth), seed=1)
    with torch.no_grad():
        network.action_out.weight *= 100
    return NetworkAgent(Checkpoint(network, rules, Encoding(level), {}), rules, 0)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_checkpoint_of_each_format_still_thinks_the_same(version):
    stored = STORED.with_name(f"checkpoint-v{version}.safetensors")
    expected = json.loads(stored.with_suffix(".json").read_text())
    game = Game("authors", seed=expected["seed"])
    for move in expected["moves"]:
        game.play(move)
    chances, value = make_agent(stored).assess(game.view(game.turn))
    assert value == pytest.approx(expected["value"], abs=1e-4)
    assert chances == pytest.approx(expected["probabilities"], abs=1e-4)


@pytest.mark.parametrize("depth", [0, 1])
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("preset", PRESETS)
def test_one_network_plays_every_table_size_legally(preset, level, depth):
    checkpoint = untrained(Rules(preset), level, depth).checkpoint
    for players in PRESETS[preset].player_counts:
        rules = Rules(preset, players=players, target_books=3 if players == 6 else None)
        agent, batch = NetworkAgent(checkpoint, rules, 0, sample=True), BatchEnv(rules, 4, 0, observation=level)
        step, ended = batch.reset(), 0
        for _ in range(600):
            step = batch.step(agent.predict(step.observation, step.action_mask))
            if ended := step.terminated.sum():
                break
        assert ended


@pytest.mark.parametrize("depth", [0, 2])
def test_renaming_the_ranks_renames_the_policy(depth):
    rules, rng = Rules("authors"), random.Random(0)
    renamed = dict(zip(rules.deck.books, rng.sample(rules.deck.books, 13), strict=True))
    game, agent = Game(rules, seed=3), untrained(rules, depth=depth)
    twin = Game(rules, deck=[renamed[card[0]] + card[1] for card in game.decks[0]])
    for _ in range(25):
        move = rng.choice(game.legal_moves())
        game.play(move)
        twin.play(move[:-2] + renamed[move[-2]] + move[-1])
    view, other = game.view(game.turn), twin.view(twin.turn)
    (chances, value), (twin_chances, twin_value) = agent.assess(view), agent.assess(other)
    assert value == pytest.approx(twin_value, abs=1e-3)
    assert chances.max() > 1.5 * chances[chances > 0].min()
    for move in view.legal_moves():
        action = other.to_actions(move[:-2] + renamed[move[-2]] + move[-1])[0]
        assert chances[view.to_actions(move)[0]] == pytest.approx(twin_chances[action], abs=1e-3)


def test_a_users_own_sb3_script_saves_a_checkpoint_that_plays_alike(tmp_path):
    env = make_vec_env("go-fish", n_envs=8, seed=0, observation="knowledge")
    model = MaskablePPO(CardPolicy, env, n_steps=8, batch_size=64, n_epochs=1, policy_kwargs=policy_kwargs(env), seed=0)
    model.learn(64)
    authors_env.save_checkpoint(model, tmp_path / "mine.safetensors")
    model.save(tmp_path / "mine.zip")
    checkpoint, seen, masks = load_checkpoint(tmp_path / "mine.safetensors"), env.reset(), env.action_masks()
    assert (checkpoint.rules, checkpoint.encoding.observation, checkpoint.steps) == (Rules("go-fish"), "knowledge", 64)
    for player in (model, MaskablePPO.load(tmp_path / "mine.zip")):
        best = player.predict(seen, action_masks=masks, deterministic=True)[0]
        assert np.array_equal(checkpoint.predict(seen, masks), best)
    with pytest.raises(AuthorsError, match="already exists"):
        authors_env.save_checkpoint(model, tmp_path / "mine.safetensors")
    with pytest.raises(AuthorsError, match="must have shape"):
        checkpoint.predict(seen[:, :-1], masks)


@pytest.mark.parametrize("depth", [0, 1])
def test_the_policys_three_paths_agree(depth):
    env = make_vec_env("literature", n_envs=16, seed=0)
    policy = MaskablePPO(CardPolicy, env, policy_kwargs=policy_kwargs(env, depth=depth), n_steps=4, seed=0).policy
    seen, masks = torch.from_numpy(env.reset()), env.action_masks()
    actions, values, logs = policy(seen, action_masks=masks)
    again, distribution = policy.evaluate_actions(seen, actions, masks), policy.get_distribution(seen, masks)
    torch.testing.assert_close(again[:2], (values, logs))
    torch.testing.assert_close((distribution.log_prob(actions), distribution.entropy()), (logs, again[2]))
    torch.testing.assert_close(policy.predict_values(seen), values)


@pytest.mark.parametrize(
    ("rules", "named"),
    [(Rules("go-fish"), "ask is card there and rank here"), (Rules("literature"), "book is 4 there and 6 here")],
)
def test_rules_that_it_cannot_play_are_refused_with_the_difference(rules, named):
    with pytest.raises(AuthorsError, match=named):
        make_agent(STORED, rules)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"format": 7}, "format 7"),
        ({"format": 2}, "depth must be"),
        ({"format": 2, "architecture": {"width": 64, "action_width": 32, "depth": 10**6}}, "depth must be"),
        ({"architecture": {"width": 10**9, "action_width": 32}}, "width must be"),
        ({"architecture": {"width": 63, "action_width": 32}}, "do not fit"),
        ({"rules": {"game": "authors", "players": 5}}, "layout"),
        ({"training": None}, "no training"),
        ({"training": {"a": json.loads("[" * 30 + "]" * 30)}}, "nested"),
        ({"training": {"a": "x" * 2**20}}, "at most"),
    ],
)
def test_a_wrong_description_is_refused(tmp_path, change, named):
    file, path = read_tensor_file(STORED, "checkpoint", 1), tmp_path / "wrong.safetensors"
    write_tensor_file(path, "checkpoint", 1, file.tensors, file.description | change)
    with pytest.raises(AuthorsError, match=named):
        load_checkpoint(path)


def test_any_damage_is_refused_with_our_error(tmp_path):
    rng, clean, path = random.Random(0), STORED.read_bytes(), tmp_path / "damaged.safetensors"
    header = len(clean[: 8 + int.from_bytes(clean[:8], "little")].rstrip())
    for trial in range(300):
        data = bytearray(clean)
        if trial % 3:
            data[rng.randrange(header if trial % 3 == 1 else len(data))] ^= 1 << rng.randrange(8)
        else:
            del data[rng.randrange(len(data)) :]
        path.write_bytes(data)
        with pytest.raises(AuthorsError, match=r"damaged\.safetensors"):
            load_checkpoint(path)


def test_a_foreign_file_exits_2(tmp_path, capsys):
    safetensors.torch.save_file({"weight": torch.zeros(2)}, tmp_path / "foreign.safetensors")
    assert main(["eval", str(tmp_path / "foreign.safetensors")]) == 2
    assert "not saved by authors-env" in capsys.readouterr().err
