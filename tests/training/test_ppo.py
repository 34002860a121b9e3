import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial

import numpy as np
import psutil
import pytest
import torch
from small_runs import NET, TRAINERS, rows, small, weights
from test_networks import Counting

from authors_env import AuthorsError, evaluate, load_checkpoint
from authors_env.cli.main import main
from authors_env.networks.checkpoint import untrained
from authors_env.networks.design import Design
from authors_training import load_config, train
from authors_training.cluster import Cluster
from authors_training.ppo import PpoLearner, _replayed
from authors_training.rollout import Moves, Step
from authors_training.seating import LEARNER, Room


def learner_of(config, network=None):
    design = Design.of(network) if network else Design.of(config.network.name, config.network.options)
    return PpoLearner(config, design, 0, Cluster("cpu"))


@pytest.mark.parametrize("trainer", TRAINERS)
def test_cards_learns_to_beat_its_first_weights(tmp_path, trainer):
    settings = {"steps": 80_000, "games": 256, "rollout_steps": 16, "learning_rate": 0.008, "ranks": 7}
    config = small(trainer, **settings, processes=1, every_seconds=100, checkpoints=1, **{"options.width": 24})
    first = untrained(config.rules, "cards", config.network.options)
    result = evaluate(train(config, tmp_path, progress=False), first, games=1000, seed=5)[0]
    assert result.interval[0] > result.parity


def test_a_side_is_credited_with_what_it_is_paid_off_turn_even_after_the_rollout():
    def step(seat, value, rewards, ended=False):
        one = torch.zeros(1, dtype=torch.long)
        seen = torch.zeros(1, rollouts.spec.observation_size), torch.ones(1, rollouts.spec.actions).bool()
        nothing = torch.zeros(3, 1, 1)
        moves = Moves(one, one + seat, *seen, torch.empty(1, 0), one, one.float(), torch.full((1, 1), value), *nothing)
        return Step(moves, None, np.array([rewards], np.float32)[..., None], np.array([ended]))

    rollouts = learner_of(small(game="go-fish", players=2, games=1)).rollouts[0]
    first = rollouts.judge([step(0, 0.5, [0, 0]), step(0, 0.25, [1, -1]), step(1, -1.0, [-2, 2])], 1.0, 0.5)
    assert [(each.advantage.item(), each.judged.item()) for each in first] == [(-0.25, True), (0, False), (0, False)]
    second = rollouts.judge([*rollouts.play(0, None), step(1, 3.0, [4, -4], ended=True)], 1.0, 0.5)
    assert all(each.judged.item() for each in second)
    assert [each.advantage.item() for each in second] == [1 - 2 + 4 - 0.25, 2 + 3 + 0.5 * -7 + 1, -4 - 3]


@pytest.mark.parametrize("game", ["authors-asked", "literature"])
def test_every_move_of_a_learner_is_learnt_from(game, monkeypatch):
    learner, made, real = learner_of(small(game=game, rollout_steps=3, opponents=["self", "counter"])), [], Room.play
    monkeypatch.setattr(Room, "play", lambda room: made.append(len(room.on_turn(LEARNER))) or real(room))
    for _ in range(20):
        learner.iterate()
    waiting = sum(len(step.moves.game) for step in learner.rollouts[0].play(0, None))
    assert learner.steps + waiting == sum(made)
    assert waiting <= 16 * learner.config.rules.sides


def test_the_update_replays_the_memories_that_played():
    rollouts = learner_of(small(game="go-fish", ranks=4, players=3, hand_size=2), Counting).rollouts[0]
    rollouts.judge(rollouts.play(5, None), 1, 1)
    steps = rollouts.play(20, None)
    assert any(step.ended.any() for step in steps)
    assert max(step.moves.value.max() for step in steps) > 2
    for step, (_, value) in zip(steps, _replayed(rollouts.network, steps, 3), strict=True):
        assert torch.equal(value, step.moves.value[:, 0])


def test_a_gradient_follows_a_memory_back_through_its_seats_decisions():
    rollouts = learner_of(small(**{"network.name": "gru"})).rollouts[0]
    steps = rollouts.play(8, None)
    steps[0].prepared.requires_grad_()
    list(_replayed(rollouts.network, steps, 4))[-1][1].sum().backward()
    assert steps[0].prepared.grad.any()


@pytest.mark.parametrize("trainer", TRAINERS)
def test_the_same_seed_gives_the_same_weights_whatever_the_callers_torch_settings(tmp_path, trainer, request):
    def trained(name, seed):
        return weights(load_checkpoint(train(small(trainer, seed=seed, steps=200), tmp_path / name)).network)

    first, state = trained("first", 1), torch.get_rng_state()
    products = torch.backends.cuda.matmul
    request.addfinalizer(partial(setattr, products, "fp32_precision", products.fp32_precision))
    products.fp32_precision = "tf32"
    assert torch.equal(first, trained("again", 1))
    assert not torch.equal(first, trained("other", 2))
    assert torch.equal(state, torch.get_rng_state())
    assert products.fp32_precision == "tf32"


def test_several_tables_and_every_kind_of_opponent_and_partner_train_on_from_a_checkpoint(tmp_path):
    start = train(small(game="literature", opponents=["greedy"], steps=1), tmp_path / "start")
    settings = {"tables": [4, 6, 8], "opponents": ["self", "past", "closer", str(start)], "average": 0.5}
    settings |= {"partner": ["self", "counter"], "start_from": str(start), "learning_rate": 1e-4}
    config = small(game="literature", eights=True, games=24, check_against="start", check_games=4, **settings)
    trained = load_checkpoint(train(config, tmp_path / "run"))
    assert 0 < (weights(trained.network) - weights(load_checkpoint(start).network)).abs().max() < 0.01
    met = {each["name"]: each["sha256"] for each in trained.training["met"]}
    assert met == {"closer": None, "counter": None, str(start): load_checkpoint(start).sha256}
    assert trained.training["started_from"]["met"] == [{"name": "greedy", "sha256": None}]
    learner = learner_of(config)
    assert all(each.network.book_in.weight is learner.network.book_in.weight for each in learner.rollouts)


def test_with_a_partner_the_learner_has_one_seat_of_its_team():
    config = small(game="literature", opponents=["greedy"], partner=["counter"])
    owners = Room(config, config.rules, 64, 0)._owners
    seats = (owners == LEARNER).argmax(1)
    assert set(seats) == set(range(6))
    assert {tuple(np.roll(row, -seat)) for row, seat in zip(owners, seats, strict=True)} == {(LEARNER, 2, 3, 2, 3, 2)}


@pytest.mark.parametrize(("mixed", "kinds_at_a_table"), [(False, {1}), (True, {1, 2})])
def test_each_side_draws_its_own_opponent_only_at_mixed_tables(mixed, kinds_at_a_table):
    config = small(opponents=["greedy", "counter"], mixed_tables=mixed)
    owners = Room(config, config.rules, 64, 0)._owners
    assert ((owners == LEARNER).sum(1) == 1).all()
    assert {len(set(row) - {LEARNER}) for row in owners} == kinds_at_a_table


def test_a_team_at_a_mixed_table_is_of_one_kind():
    config = small(game="literature", opponents=["greedy", "counter"], mixed_tables=True)
    owners = Room(config, config.rules, 64, 0)._owners
    assert {frozenset(row) for row in owners} == {frozenset({LEARNER, 2}), frozenset({LEARNER, 3})}


def test_an_exploiter_takes_any_network_and_fine_tunes_a_checkpoint(tmp_path, capsys, monkeypatch):
    configs = []

    def train_few_games(config, *arguments, **keywords):
        configs.append(config)
        return train(replace(config, env=replace(config.env, games=16)), *arguments, **keywords)

    monkeypatch.setattr("authors_training.exploit.train", train_few_games)
    words = ["exploit", "counter", "--game", "go-fish", "--steps", "1", "--games", "4", "--json", "--quiet"]
    assert main([*words, "--network", "gru", "--out", str(tmp_path / "a")]) == 0
    first = json.loads(capsys.readouterr().out)["exploiter"]
    assert main([*words, "--start-from", first, "--out", str(tmp_path / "b")]) == 0
    assert load_checkpoint(json.loads(capsys.readouterr().out)["exploiter"]).design.name == "gru"
    assert [each.ppo for each in configs] == [load_config(name).ppo for name in ("exploit", "exploit-fine-tune")]


def test_a_class_that_no_file_holds_trains_in_two_processes_which_play_apart_and_learn_as_one(tmp_path):
    class Net(torch.nn.Module):
        def __init__(self, spec, width):
            super().__init__()
            self.layer, self.unused = torch.nn.Linear(spec.observation_size, spec.actions), torch.nn.Linear(1, 1)

        def forward(self, observation, mask):
            if self.training and torch.distributed.is_initialized() and len(mask) == 8:
                torch.save((self.layer.weight.data, observation), tmp_path / f"rank{torch.distributed.get_rank()}.pt")
            return self.layer(observation) / 100, self.layer(observation)[:, 0] / 100

    final = train(
        small(processes=2, rollout_steps=32, steps=1, final_learning_rate=0.003), tmp_path / "run", network=Net
    )
    (first, first_seen), (second, second_seen) = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert not torch.equal(first_seen, second_seen)
    trained = load_checkpoint(final, network=Net)
    start = untrained(trained.rules, Net, {"width": 8}).network.layer.weight
    assert (first - second).abs().mean() < (first - start).abs().mean() / 5
    assert trained.training["processes"] == 2
    assert not [child for child in psutil.Process().children() if "authors_training" in " ".join(child.cmdline())]
    with pytest.raises(AuthorsError, match="network="):
        load_checkpoint(final, trust_code=True)


@pytest.mark.parametrize(
    ("victim", "number", "status"),
    [
        ("worker", signal.SIGKILL, 2),
        pytest.param("group", signal.SIGINT, 130, marks=pytest.mark.slow),
        pytest.param("group", signal.SIGTERM, 130, marks=pytest.mark.slow),
        pytest.param("worker", signal.SIGTERM, 130, marks=pytest.mark.slow),
        pytest.param("leader", signal.SIGKILL, -9, marks=pytest.mark.slow),
    ],
)
def test_a_signal_to_any_process_ends_the_whole_run_with_its_save_intact(tmp_path, victim, number, status):
    (tmp_path / "net.py").write_text(NET)
    (tmp_path / "a.toml").write_text(small(processes=2, steps=10**9).to_toml())
    words = ["train", "a.toml", "--out", "run", "--set", "network.name=net.py:Net"]
    command = [sys.executable, "-m", "authors_env", *words]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True) as leader:
        while leader.poll() is None and not (tmp_path / "run" / "resume.state").exists():
            time.sleep(0.05)
        (worker,) = psutil.Process(leader.pid).children()
        os.kill({"worker": worker.pid, "leader": leader.pid, "group": -leader.pid}[victim], number)
        # Standard error closes only when both processes have ended.
        said = leader.communicate(timeout=120)[1]
    assert leader.returncode == status
    assert "Traceback" not in said
    assert victim == "leader" or ("--resume" in said and not worker.is_running())
    assert int(rows(tmp_path / "run")[-1]["steps"]) > 0
