import json
from pathlib import Path

import numpy as np
import pytest
import torch

from authors_env import AuthorsError, evaluate, load_checkpoint, make_agent
from authors_env.cli.main import main
from authors_env.legacy.tokens import tokenise
from authors_training import train
from authors_training.cluster import Cluster
from authors_training.config_file import config_from
from authors_training.legacy.advantages import side_advantages
from authors_training.legacy.league import LEARNER
from authors_training.legacy.precision import rounded
from authors_training.legacy.self_play import SelfPlayLearner
from authors_training.soap import Soap


def config(**overrides):
    return config_from({}, {"threads": 1, "check_games": 0, "checkpoints": 1, **overrides})


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["maskable-ppo", "self-play"])
def test_a_trainer_learns_to_beat_the_counter(tmp_path, trainer):
    settings = {"trainer": trainer, "games": 256, "rollout_steps": 16, "learning_rate": 0.008}
    before = train(config(**settings | {"steps": 1, "learning_rate": 0}), tmp_path / "before", progress=False)
    after = train(config(**settings, steps=120_000), tmp_path / "after", progress=False)
    untrained, trained = (evaluate(path, "counter", games=1000, seed=5).win_share for path in (before, after))
    # An untrained network is already a rough counter.
    assert trained > max(untrained + 0.08, 0.38)


def deep_learner(precision):
    settings = config(
        trainer="self-play", depth=1, width=16, history_length=64, precision=precision, tables=[3, 6], games=32,
        rollout_steps=3, opponents=["closer", "past"], critic_sees_hands=True, predict_holders=10,
    )  # fmt: skip
    return SelfPlayLearner(settings, 0, Cluster("cpu"))


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_every_weight_of_a_deep_network_trains_and_the_trained_one_plays(precision):
    learner = deep_learner(precision)
    before = [each.clone() for each in learner.parameters]
    learner.iterate()
    assert not any(map(torch.equal, before, learner.parameters))
    for exact, playing in zip(learner.network.parameters(), learner._network.module.parameters(), strict=True):
        assert exact.dtype == torch.float32
        assert torch.equal(exact.to(getattr(torch, precision)), playing)


def test_bfloat16_finds_the_gradient_of_float32():
    def gradient(precision):
        learner = deep_learner(precision)
        tokens = tokenise([room.source(LEARNER, with_hands=True) for room in learner.rooms], deep=True)
        tokens = rounded(tokens, getattr(torch, precision))
        output, heads = learner._network.module(tokens), learner._heads.module
        learner._descend(heads.holder_loss(tokens, output) + (heads.luck(tokens, output) - 1).square().mean())
        return learner.network.book_in.weight.grad.flatten()

    assert torch.cosine_similarity(gradient("float32"), gradient("bfloat16"), dim=0) > 0.99


@pytest.mark.parametrize("trainer", ["maskable-ppo", "self-play"])
def test_the_same_seed_gives_the_same_weights(tmp_path, trainer):
    def weights(name, seed):
        path = train(config(trainer=trainer, steps=600, games=16, rollout_steps=8, seed=seed), tmp_path / name)
        return torch.cat([each.flatten() for each in load_checkpoint(path).network.parameters()])

    first = weights("first", 1)
    assert torch.equal(first, weights("again", 1))
    assert not torch.equal(first, weights("other", 2))


def test_teams_several_tables_and_every_kind_of_opponent_train_on_from_a_checkpoint(tmp_path):
    start = make_agent("champion-v0", "literature").checkpoint.network
    settings = config(
        trainer="self-play", game="literature", tables=[6, 8], opponents=["self", "past", "closer", "champion"],
        steps=1500, games=16, rollout_steps=8, start_from="champion", learning_rate=1e-5, predict_holders=1,
        critic_sees_hands=True, average=0.5, **start.architecture.sizes,
    )  # fmt: skip
    trained = load_checkpoint(train(settings, tmp_path, progress=False)).network
    assert 0 < (trained.book_in.weight - start.book_in.weight).abs().max() < 0.01


def test_a_deep_start_names_every_setting_that_it_needs(tmp_path):
    needs = r"network\.width = 128, network\.depth = 5, env\.history_length = 160 or more$"
    with pytest.raises(AuthorsError, match=needs):
        train(config(trainer="self-play", start_from="champion", games=4), tmp_path)
    with pytest.raises(AuthorsError, match=r"needs env\.history_length = 160"):
        train(config(trainer="self-play", start_from="champion", games=4, width=128, depth=5), tmp_path)


def test_a_side_is_credited_with_what_it_is_paid_off_turn():
    # Side 0 moves twice, side 1 once, then somebody else's move ends the game; side 0 opens the next one.
    sides = np.array([[0], [0], [1], [-1], [0]])
    values = np.array([[0.5], [0.25], [-1.0], [0.0], [9.0]], np.float32)
    rewards = np.array([[[0, 0]], [[1, -1]], [[-2, 2]], [[4, -4]], [[7, -7]]], np.float32)
    ended = np.array([[False], [False], [False], [True], [False]])
    advantages, known = np.empty_like(values), np.empty_like(ended)
    side_advantages(sides, values, rewards, ended, 1.0, 0.5, np.empty((2, 4)), advantages, known)
    assert known[:, 0].tolist() == [True, True, True, False, False]
    assert advantages[:3, 0].tolist() == [0.25 - 0.5 + 0.5 * 2.75, 1 - 2 + 4 - 0.25, 2 - 4 + 1]


def test_soap_fits_correlated_inputs_better_than_adam():
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randn(256, 1, generator=generator) + 0.05 * torch.randn(256, 8, generator=generator)
    targets = inputs @ torch.randn(8, 4, generator=generator)

    def final_loss(kind):
        weights = torch.zeros(8, 4, requires_grad=True)
        optimiser = kind([weights], lr=0.02)
        for _ in range(1500):
            optimiser.zero_grad()
            (loss := (inputs @ weights - targets).square().mean()).backward()
            optimiser.step()
        return float(loss.detach())

    assert final_loss(Soap) < final_loss(torch.optim.Adam) / 5


@pytest.mark.slow
def test_an_exploiter_finds_the_counters_weakness(tmp_path, capsys):
    words = ["exploit", "counter", "--steps", "2e5", "--games", "1000", "--json", "--quiet", "--out", str(tmp_path)]
    assert main(words) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["gain"] == pytest.approx(found["win_share"] - 0.25)
    assert found["interval"][0] > 0.05


@pytest.mark.slow
def test_an_exploiter_takes_its_starts_shape_and_ignores_a_file_named_like_its_config(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "exploit").write_text("not a config")
    start = load_checkpoint(Path(__file__).parents[1] / "data" / "checkpoint-v2.safetensors")
    words = ["exploit", "counter", "--steps", "1", "--games", "4", "--start-from", str(start.path), "--out", "run"]
    assert main([*words, "--json", "--quiet"]) == 0
    trained = load_checkpoint(json.loads(capsys.readouterr().out)["exploiter"])
    assert (trained.network.architecture, trained.encoding) == (start.network.architecture, start.encoding)
