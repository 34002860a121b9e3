"""Runs in several processes: on one machine, under torchrun, and across two network namespaces."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

import psutil
import pytest
import torch
from small_runs import NET, rows, small

from authors_env import AuthorsError, load_checkpoint
from authors_env.networks.checkpoint import untrained
from authors_env.tables import memory
from authors_training import train
from authors_training.hooks import Hooks
from authors_training.job import Job
from authors_training.runner import process_count
from authors_training.workers import PROCESS_BYTES


def test_two_processes_play_apart_and_share_weights_buffers_and_what_on_update_sets(tmp_path):
    class Net(torch.nn.Module):
        def __init__(self, spec, width):
            super().__init__()
            self.norm = torch.nn.BatchNorm1d(spec.observation_size)
            self.layer, self.unused = torch.nn.Linear(spec.observation_size, spec.actions), torch.nn.Linear(1, 1)

        def forward(self, observation, mask):
            out = self.layer(self.norm(observation)) / 100
            return out, out[:, 0]

    class Watches(Hooks):
        updates, saved = 0, False

        def loss(self, batch):
            self.network = batch.network
            return {}

        def reward(self, step):
            if self.updates == 1:  # in the second rollout, before anything more is learnt
                seen = self.network.state_dict(), torch.tensor(step.observation)
                torch.save(seen, tmp_path / f"rank{torch.distributed.get_rank()}.pt")
            return step.rewards

        def on_update(self, update):
            self.updates += 1
            with (tmp_path / "calls").open("a") as file:
                file.write(".")
            if self.updates == 2:
                update.stop()

    final = train(small(processes=2, steps=10**6), tmp_path / "run", network=Net, hooks=Watches())
    (first, first_seen), (second, second_seen) = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert not torch.equal(first_seen, second_seen)
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert (tmp_path / "calls").read_text() == ".."
    trained = load_checkpoint(final, network=Net)
    start = untrained(trained.rules, Net, {"width": 8}).network.state_dict()
    assert not any(torch.equal(first[name], start[name]) for name in ("layer.weight", "norm.running_mean"))
    assert trained.training["processes"] == 2
    assert not [child for child in psutil.Process().children() if "authors_training" in " ".join(child.cmdline())]
    with pytest.raises(AuthorsError, match="network="):
        load_checkpoint(final, trust_code=True)


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [{0}, {1}, {0, 1}])
def test_an_exception_in_any_processs_hook_comes_with_its_traceback(tmp_path, ranks):
    class Fails(Hooks):
        def loss(self, batch):
            if torch.distributed.get_rank() in ranks:
                raise RuntimeError("no good")
            return {}

    with pytest.raises(RuntimeError, match="no good") as raised:
        train(small(processes=2), tmp_path, hooks=Fails())
    assert raised.traceback[-1].name == "loss" if 0 in ranks else "in loss" in str(raised.value)


@pytest.mark.parametrize(("cores", "free", "count"), [(2, 100, 2), (64, 100, 31), (64, 4, 3), (64, 1, 1)])
def test_the_processes_are_as_many_as_the_cores_games_and_memory_allow(tmp_path, monkeypatch, cores, free, count):
    monkeypatch.setattr("authors_training.isolation.get_threads", lambda: cores)
    monkeypatch.setattr(memory, "usable_memory", lambda: free * PROCESS_BYTES)
    assert process_count(Job(small(games=2000), tmp_path)) == count


def test_processes_that_would_not_fit_or_cannot_get_the_hooks_are_refused(tmp_path, monkeypatch):
    hooks = Hooks()
    hooks.lock = threading.Lock()
    assert process_count(Job(small(games=2000), tmp_path, hooks=hooks)) == 1
    with pytest.raises(AuthorsError, match="cannot be sent"):
        train(small(processes=2), tmp_path, hooks=hooks)
    monkeypatch.setattr(memory, "usable_memory", lambda: 3 * PROCESS_BYTES)
    with pytest.raises(AuthorsError, match=r"processes=8 .* at most 3 would fit"):
        train(small(processes=8), tmp_path)


def wait_for(condition, *processes, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        assert all(process.poll() is None for process in processes)
        time.sleep(0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("victim", "number", "status"),
    [
        ("worker", signal.SIGKILL, 2),
        ("group", signal.SIGINT, 130),
        ("group", signal.SIGTERM, 130),
        ("worker", signal.SIGTERM, 130),
        ("leader", signal.SIGKILL, -9),
    ],
)
def test_a_signal_to_any_process_ends_the_whole_run_with_its_save_intact(tmp_path, victim, number, status):
    (tmp_path / "net.py").write_text(NET)
    (tmp_path / "a.toml").write_text(small(processes=2, steps=10**9).to_toml())
    words = ["train", "a.toml", "--out", "run", "--set", "network.name=net.py:Net"]
    command = [sys.executable, "-m", "authors_env", *words]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True) as leader:
        wait_for((tmp_path / "run" / "resume.state").exists, leader)
        (worker,) = psutil.Process(leader.pid).children()
        os.kill({"worker": worker.pid, "leader": leader.pid, "group": -leader.pid}[victim], number)
        # Standard error closes only when both processes have ended.
        said = leader.communicate(timeout=120)[1]
    assert leader.returncode == status
    assert "Traceback" not in said
    assert victim == "leader" or ("--resume" in said and not worker.is_running())
    assert int(rows(tmp_path / "run")[-1]["steps"]) > 0


RECORDS_EACH_RANK = """
import torch
from authors_training.hooks import Hooks

class Records(Hooks):
    network = None

    def loss(self, batch):
        self.network = batch.network
        return {}

    def reward(self, step):
        if self.network:
            seen = self.network.state_dict(), torch.tensor(step.observation)
            torch.save(seen, f"rank{torch.distributed.get_rank()}.pt")
        return step.rewards
"""


@pytest.mark.slow
def test_two_processes_under_torchrun_play_apart_and_learn_as_one(tmp_path):
    (tmp_path / "two.toml").write_text(small().to_toml())
    (tmp_path / "ranks.py").write_text(RECORDS_EACH_RANK)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    words = [f"--master-port={port}", "-m", "authors_env", "train", "two.toml", "--set=hooks=ranks.py:Records"]
    loopback = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    subprocess.run([*launch, *words], check=True, env=loopback, cwd=tmp_path)
    (first, first_seen), (second, second_seen) = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert not torch.equal(first_seen, second_seen)
    assert load_checkpoint(tmp_path / "runs" / "two" / "final.safetensors").training["processes"] == 2


class Machine:
    """A network namespace with one address, and a folder of its own."""

    def __init__(self, rank, folder):
        self.rank, self.folder = rank, folder / f"machine{rank}"
        self.name, self.address = f"authors-{os.getpid()}-{rank}", f"192.0.2.{rank + 1}"
        self.launcher = None
        self.folder.mkdir()

    def ip(self, *words):
        subprocess.run(["ip", "-n", self.name, *words], check=True)

    def train(self, *words):
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", f"--node-rank={self.rank}"]
        torchrun += ["--nproc-per-node=1", "--master-addr=192.0.2.1", "--master-port=29500"]
        command = ["ip", "netns", "exec", self.name, *torchrun, "-m", "authors_env", "train", "a.toml", *words]
        with (self.folder / "log").open("w") as log:
            env = {**os.environ, "GLOO_SOCKET_IFNAME": "wire"}
            self.launcher = subprocess.Popen(command, cwd=self.folder, env=env, stderr=log)

    def switch_off(self):
        if self.launcher and self.launcher.poll() is None:
            for process in psutil.Process(self.launcher.pid).children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            self.launcher.kill()
            self.launcher.wait()


@pytest.fixture
def machines(tmp_path):
    """Two machines, joined by one wire and by nothing else."""
    first, second = both = Machine(0, tmp_path), Machine(1, tmp_path)
    with contextlib.ExitStack() as undo:
        for machine in both:
            if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", machine.name]).returncode:
                pytest.skip("network namespaces are not allowed here")
            undo.callback(subprocess.run, ["ip", "netns", "delete", machine.name], check=True)
            undo.callback(machine.switch_off)
        first.ip("link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns", second.name)
        for machine in both:
            machine.ip("address", "add", f"{machine.address}/24", "dev", "wire")
            machine.ip("link", "set", "wire", "up")
            machine.ip("link", "set", "lo", "up")
        yield both


STOPS = """
import pathlib
from authors_training.hooks import Hooks

class Stops(Hooks):
    def on_update(self, update):
        if pathlib.Path("stop").exists():
            update.stop()
"""


@pytest.mark.slow
@pytest.mark.parametrize("dead", [0, 1])
def test_a_machine_that_dies_ends_the_other_within_a_minute_and_the_run_resumes_to_its_end(machines, dead):
    run = machines[0].folder / "runs" / "a"
    for machine in machines:
        (machine.folder / "a.toml").write_text(small(steps=10**9, hooks="stops.py:Stops").to_toml())
        (machine.folder / "stops.py").write_text(STOPS)
        machine.train("--trust-code")
    wait_for((run / "resume.state").exists, *(machine.launcher for machine in machines))

    # The wire goes first, so that the other machine hears of no closed socket.
    machines[dead].ip("link", "set", "wire", "down")
    machines[dead].switch_off()
    survivor = machines[1 - dead]
    assert survivor.launcher.wait(timeout=60) != 0
    assert "go on with --resume" in (survivor.folder / "log").read_text()

    before = int(rows(run)[-1]["steps"])
    machines[dead].ip("link", "set", "wire", "up")
    (machines[0].folder / "stop").touch()
    for machine in machines:
        machine.train("--trust-code", "--resume")
    assert [machine.launcher.wait(timeout=240) for machine in machines] == [0, 0]
    final = load_checkpoint(run / "final.safetensors")
    assert final.steps >= before
    assert final.training["processes"] == json.loads((run / "run.json").read_text())["processes"] == 2
    assert not (machines[1].folder / "runs").exists()
