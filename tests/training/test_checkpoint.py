import json
import random
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from small_runs import small, weights

from authors_env import AuthorsError, BatchEnv, Game, Rules, load_checkpoint, make_agent
from authors_env.cli.main import main
from authors_env.networks.checkpoint import FORMAT, untrained
from authors_env.networks.tensor_file import read_tensor_file, write_tensor_file
from authors_env.observation.layout import LEVELS, Encoding
from authors_env.rules import PRESETS
from authors_training import train

DATA = Path(__file__).parents[1] / "data"
STORED = DATA / "checkpoint-v1.safetensors"


def opinionated(rules, level="belief", depth=0):
    checkpoint = untrained(rules, "cards-v0", {"depth": depth}, Encoding(level), seed=1)
    with torch.no_grad():
        checkpoint.network.action_out.weight *= 100
    return checkpoint


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5, 7])
def test_a_stored_checkpoint_thinks_the_same_and_so_does_its_new_save(version, tmp_path):
    stored = DATA / f"checkpoint-v{version}.safetensors"
    expected = json.loads(stored.with_suffix(".json").read_text())
    game = Game("authors", seed=expected["seed"])
    for move in expected["moves"]:
        game.play(move)
    load_checkpoint(stored).save(again := tmp_path / "again.safetensors")
    assert read_tensor_file(stored, "checkpoint", FORMAT).description["format"] == version
    for path in (stored, again):
        chances, value = make_agent(path).assess(game.view(game.turn))
        assert value == pytest.approx(expected["value"], abs=1e-4)
        assert chances == pytest.approx(expected["probabilities"], abs=1e-4)


@pytest.mark.parametrize("name", ["cards", "cards-literature", "deep-cards", "deep-cards-options", "gru"])
def test_a_stored_format_6_checkpoint_gives_its_pinned_values(name):
    checkpoint = load_checkpoint(DATA / f"checkpoint-v6-{name}.safetensors")
    assert (checkpoint.encoding.recall, checkpoint.sample) == (False, False)
    env, generator = BatchEnv(checkpoint.rules, 8, 0, **vars(checkpoint.encoding)), np.random.default_rng(0)
    step = env.reset()
    for _ in range(9):
        step = env.step((step.action_mask * generator.random(step.action_mask.shape)).argmax(1))
    player = checkpoint.player(checkpoint.rules)
    probabilities, values, _ = player.assess(step.observation, step.action_mask, player.initial_state(8))
    pinned = json.loads((DATA / "checkpoint-v6.json").read_text())[name]
    assert [*probabilities.max(1), *values] == pytest.approx(pinned, abs=1e-4)


def test_a_file_says_what_it_observes_and_how_it_is_played():
    path = DATA / "checkpoint-v7.safetensors"
    assert load_checkpoint(path).encoding.recall
    assert make_agent(path).sample
    assert not make_agent(path, sample=False).sample


@pytest.mark.parametrize(("version", "trainer"), [(1, "maskable-ppo"), (5, "self-play")])
def test_an_old_checkpoint_trains_on_from_its_weights(version, trainer, tmp_path):
    start = load_checkpoint(DATA / f"checkpoint-v{version}.safetensors")
    settings = {"network.name": start.factory.name, "start_from": str(start.path), "steps": 100}
    settings |= {f"options.{key}": value for key, value in start.factory.options.items()}
    config = small(trainer, history_length=start.encoding.history_length, learning_rate=1e-4, **settings)
    trained = load_checkpoint(train(config, tmp_path / "run", progress=False))
    assert trained.factory == start.factory
    assert 0 < (weights(trained.network) - weights(start.network)).abs().max() < 0.01


@pytest.mark.parametrize("depth", [pytest.param(0, marks=pytest.mark.slow), 1])
@pytest.mark.parametrize("level", [pytest.param(level, marks=pytest.mark.slow) for level in LEVELS[:2]] + ["belief"])
@pytest.mark.parametrize(
    "preset", [pytest.param(name, marks=[pytest.mark.slow] * name.startswith("authors-")) for name in PRESETS]
)
def test_one_network_plays_every_table_size_legally(preset, level, depth):
    checkpoint = opinionated(Rules(preset), level, depth)
    for players in PRESETS[preset].player_counts:
        rules = Rules(preset, players=players, target_books=3 if players == 6 else None)
        agent, batch = make_agent(checkpoint, rules, 0, sample=True), BatchEnv(rules, 4, 0, observation=level)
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
    game, agent = Game(rules, seed=3), make_agent(opinionated(rules, depth=depth))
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


@pytest.mark.parametrize(
    ("rules", "named"),
    [
        (Rules("go-fish"), "ask is card there and rank here"),
        (Rules("literature"), "team play is False there"),
        (Rules(suits=3), "book_in.weight has the shape"),
    ],
)
def test_rules_that_it_cannot_play_are_refused_with_the_difference(rules, named):
    with pytest.raises(AuthorsError, match=named):
        make_agent(STORED, rules)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"format": FORMAT + 1}, "upgrade authors-env"),
        ({"sample": "often"}, "sample must be"),
        ({"format": 2}, "depth must be"),
        ({"format": 2, "architecture": {"width": 64, "action_width": 32, "depth": 10**6}}, "depth must be"),
        ({"architecture": {"width": 10**9, "action_width": 32}}, "width must be"),
        ({"architecture": {"width": 63, "action_width": 32}}, "do not fit"),
        ({"rules": {"game": "authors", "players": 5}}, "layout"),
        ({"training": None}, "no training"),
    ],
)
def test_a_wrong_description_is_refused(tmp_path, change, named):
    file, path = read_tensor_file(STORED, "checkpoint", 1), tmp_path / "wrong.safetensors"
    write_tensor_file(path, "checkpoint", 1, file.tensors, file.description | change)
    with pytest.raises(AuthorsError, match=named):
        load_checkpoint(path)


@pytest.mark.parametrize(
    ("record", "named"), [(json.loads("[" * 30 + "]" * 30), "nested"), ("x" * 2**20, "at most")], ids=["deep", "long"]
)
def test_a_description_past_the_limits_is_neither_written_nor_read(tmp_path, record, named):
    checkpoint, path = load_checkpoint(STORED), tmp_path / "large.safetensors"
    checkpoint.training["record"] = record
    with pytest.raises(AuthorsError, match=named):
        checkpoint.save(path)
    assert not list(tmp_path.iterdir())
    safetensors.torch.save_file({}, path, {"authors-env": json.dumps({"training": checkpoint.training})})
    with pytest.raises(AuthorsError, match=named):
        load_checkpoint(path)


def test_a_file_that_would_be_too_large_to_read_is_not_written(tmp_path):
    tensors, path = {"weight": torch.zeros(100)}, tmp_path / "state"
    write_tensor_file(path, "state", 1, tensors, {})
    size = path.stat().st_size
    assert read_tensor_file(path, "state", 1, size).tensors["weight"].equal(tensors["weight"])
    with pytest.raises(AuthorsError, match=f"at most {size - 1}"):
        write_tensor_file(tmp_path / "other", "state", 1, tensors, {}, limit=size - 1)
    assert list(tmp_path.iterdir()) == [path]


def test_any_damage_is_refused_with_our_error(tmp_path):
    rng, clean, path = random.Random(0), STORED.read_bytes(), tmp_path / "damaged.safetensors"
    header = len(clean[: 8 + int.from_bytes(clean[:8], "little")].rstrip())
    for attempt in range(300):
        data = bytearray(clean)
        if attempt % 3:
            data[rng.randrange(header if attempt % 3 == 1 else len(data))] ^= 1 << rng.randrange(8)
        else:
            del data[rng.randrange(len(data)) :]
        path.write_bytes(data)
        with pytest.raises(AuthorsError, match=r"damaged\.safetensors"):
            load_checkpoint(path)


def test_a_foreign_file_exits_2(tmp_path, capsys):
    safetensors.torch.save_file({"weight": torch.zeros(2)}, tmp_path / "foreign.safetensors")
    assert main(["eval", str(tmp_path / "foreign.safetensors")]) == 2
    assert "not saved by authors-env" in capsys.readouterr().err
