import json
from pathlib import Path

import pytest
import torch

from authors_env import evaluate, load_checkpoint, make_agent
from authors_env.cli.main import main
from authors_training import train
from authors_training.config_file import config_from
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


def test_the_network_of_the_first_champions_trains_on_as_any_other(tmp_path):
    start = make_agent("champion-v0", "literature").checkpoint
    settings = config(
        trainer="self-play", game="literature", tables=[6, 8], opponents=["self", "past", "closer", "champion-v0"],
        steps=200, games=16, rollout_steps=8, start_from="champion-v0", learning_rate=1e-5, average=0.5,
        **{"network.name": start.factory.name, "network.options": start.factory.options},
    )  # fmt: skip
    trained = load_checkpoint(train(settings, tmp_path, progress=False)).network
    assert 0 < (trained.book_in.weight - start.network.book_in.weight).abs().max() < 0.01


@pytest.mark.usefixtures("as_in_a_run")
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
    assert (trained.factory, trained.encoding) == (start.factory, start.encoding)
