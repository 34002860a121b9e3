"""Hooks and SB3's callbacks in a whole run: how they are given, `on_update`, stopping, errors and resuming."""

import pytest
import torch
from sb3_contrib import MaskablePPO
from small_runs import contents, rows, small, weights
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback

from authors_env import AuthorsError, load_checkpoint
from authors_env.cli.main import main
from authors_training import load_config, train
from authors_training.hooks import Hooks

FILE = """
import authors_training.hooks

class Mine(authors_training.hooks.Hooks):
    def __init__(self, weight=1):
        self.weight = weight

    def loss(self, batch):
        return {"My Loss": self.weight + 0 * batch.value.sum()}
"""


class Watches(Hooks):
    def __init__(self, stop_at=None):
        self.stop_at, self.seen = stop_at, []

    def on_update(self, update):
        self.seen.append((update.steps, dict(update.metrics)))
        update.metrics["Norm, of all"] = weights(update.network).norm()
        if self.stop_at and update.steps >= self.stop_at:
            update.stop()


class Doubles(Hooks):
    def __init__(self, factor=2):
        self.factor = factor

    def reward(self, step):
        return self.factor * step.rewards


def test_on_update_reads_and_adds_to_each_row_and_changes_no_weight(tmp_path):
    hooks = Watches()
    final = load_checkpoint(train(small(check_games=4), tmp_path / "hooks", hooks=hooks))
    table = rows(tmp_path / "hooks")[1:]
    assert [(steps, bool(metrics.get("books") is not None)) for steps, metrics in hooks.seen] == [
        (int(row["steps"]), bool(row["books"])) for row in table
    ]
    assert float(table[-1]["Norm, of all"]) == pytest.approx(float(weights(final.network).norm()), rel=1e-5)
    assert torch.equal(weights(final.network), weights(load_checkpoint(train(small(), tmp_path / "plain")).network))


def test_stop_ends_the_run_with_a_final_checkpoint_and_it_can_go_on(tmp_path):
    config = small(steps=500, every_seconds=1000)
    stopped = load_checkpoint(train(config, tmp_path, hooks=Watches(stop_at=200)))
    before = rows(tmp_path)
    assert int(before[-2]["steps"]) < 200 <= stopped.steps == int(before[-1]["steps"])
    assert load_checkpoint(train(config, tmp_path, resume=True)).steps >= 500
    assert rows(tmp_path)[: len(before)] == before


def test_hooks_in_a_file_need_trust_and_take_options(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(FILE)
    (tmp_path / "a.toml").write_text(small(steps=200).to_toml())
    assert main(["train", "a.toml", "--set", "hooks=mine.py:Mine,weight=3", "--out", "run"]) == 0
    resume = ["train", "run/config.toml", "--resume", "--set", "steps=400"]
    assert main(resume) == 2
    assert "--trust-code" in capsys.readouterr().err
    assert main([*resume, "--trust-code"]) == 0
    assert [float(row["My Loss"]) for row in rows(tmp_path / "run")] == pytest.approx([3] * len(rows(tmp_path / "run")))


def test_hooks_that_change_what_is_learnt_are_not_dropped_in_silence(tmp_path):
    train(small(steps=200), tmp_path, hooks=Doubles(3))
    own = load_config(tmp_path / "config.toml", {"steps": 400})
    assert own.hooks == "<Doubles,factor=3>"
    for config in (own, small(steps=400)):
        with pytest.raises(AuthorsError, match="give them again"):
            train(config, tmp_path, resume=True)
    record = load_checkpoint(train(own, tmp_path, resume=True, hooks=Doubles(4))).training
    assert record["schedule_changes"][0]["changed"]["hooks"] == ["<Doubles,factor=3>", "<Doubles,factor=4>"]


def test_large_rewards_are_no_divergence(tmp_path):
    assert load_checkpoint(train(small(ranks=5), tmp_path, hooks=Doubles(1e5))).steps >= 600


@pytest.mark.parametrize("method", ["reward", "loss", "on_update"])
def test_an_exception_in_a_hook_is_its_own_and_the_save_is_intact(tmp_path, method):
    def fail(self, _):
        raise RuntimeError("no good")

    train(small(steps=200), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(RuntimeError, match="no good") as raised:
        train(small(steps=2000), tmp_path, resume=True, hooks=type("Fails", (Hooks,), {method: fail}))
    assert raised.traceback[-1].name == "fail"
    assert contents(tmp_path) == before


def test_what_is_no_hook_or_no_metric_is_refused_by_name(tmp_path):
    class Lists(Hooks):
        def on_update(self, update):
            update.metrics["mine"] = torch.ones(2)

    for trainer, given, named in [
        ("self-play", {"hooks": print}, "subclass of authors_training.Hooks"),
        ("self-play", {"callback": []}, "takes hooks"),
        ("maskable-ppo", {"hooks": Hooks()}, "callback="),
        ("maskable-ppo", {"callback": Hooks()}, "must be an SB3 callback"),
    ]:
        with pytest.raises(AuthorsError, match=named):
            train(small(trainer), tmp_path / "run", **given)
        assert not (tmp_path / "run").exists()
    with pytest.raises(AuthorsError, match="'mine' must be one number"):
        train(small(), tmp_path / "run", hooks=Lists)


class Counts(BaseCallback):
    def __init__(self, stop_at=10**9):
        super().__init__()
        self.stop_at, self.events = stop_at, []

    def _on_training_start(self):
        self.events.append(("start", self.num_timesteps))

    def _on_step(self):
        return self.num_timesteps < self.stop_at

    def _on_training_end(self):
        self.events.append(("end", self.num_timesteps))


def test_sb3_callbacks_see_one_call_of_learn_and_may_save_and_stop(tmp_path):
    config, run = small("maskable-ppo", steps=512), tmp_path / "run"
    first, second = Counts(stop_at=300), Counts()
    final = train(config, run, callback=[first, CheckpointCallback(8, tmp_path / "saves")])
    assert (first.events, load_checkpoint(final).steps) == ([("start", 0), ("end", 304)], 256)
    assert MaskablePPO.load(tmp_path / "saves" / "rl_model_256_steps.zip").num_timesteps == 256
    train(config, run, resume=True, callback=second)
    assert second.events == [("start", 256), ("end", 512)]
