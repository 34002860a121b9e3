"""What differs on Windows, macOS and a GPU, each tested by its cause."""

import errno
import io
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch
from small_runs import rows, small

from authors_env import load_checkpoint
from authors_env.cli.main import main
from authors_env.cli.sweep import varied
from authors_env.support.shell import shell_command
from authors_training import load_config, sweep, sweeps, train
from authors_training.cluster import loopback_interface
from authors_training.isolation import isolated


def test_gloo_gets_the_systems_own_name_for_loopback(monkeypatch):
    addresses = {"Local Area Connection": "192.0.2.7", "Loopback Pseudo-Interface 1": "127.0.0.1"}
    interfaces = {name: [SimpleNamespace(family=socket.AF_INET, address=each)] for name, each in addresses.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: interfaces)
    assert loopback_interface() == "Loopback Pseudo-Interface 1"


def test_files_that_another_program_holds_open_end_no_run_and_lose_no_row(tmp_path, monkeypatch):
    def replace(draft, path):
        if Path(path) in held:
            raise PermissionError(errno.EACCES, "Access is denied")
        real(draft, path)

    train(small(steps=200), tmp_path)
    held, real = {tmp_path / "metrics.csv", tmp_path / "learning-curve.png"}, os.replace
    monkeypatch.setattr(os, "replace", replace)
    before = rows(tmp_path)
    middle = load_checkpoint(train(small(steps=600), tmp_path, resume=True)).steps
    assert rows(tmp_path) == before
    assert (tmp_path / "metrics.new.csv").exists()
    held.clear()
    train(small(steps=900), tmp_path, resume=True)
    assert str(middle) in [row["steps"] for row in rows(tmp_path)]
    assert not list(tmp_path.glob("*.new.*"))


@pytest.mark.slow
def test_ctrl_c_saves_a_sweeps_runs_without_any_signal_to_their_processes(tmp_path, monkeypatch):
    def interrupted_once_it_trains(*arguments):
        while not (tmp_path / "seed=0" / "run.json").exists():
            time.sleep(0.05)
        monkeypatch.setattr(sweeps, "wait", real_wait)
        raise KeyboardInterrupt

    def send_signal(process, number):
        # On Windows every such signal kills at once.
        saved_before_the_signal.append((tmp_path / "seed=0" / "resume.state").exists())
        real_send(process, signal.SIGKILL)

    real_wait, real_send, saved_before_the_signal = sweeps.wait, subprocess.Popen.send_signal, []
    monkeypatch.setattr(sweeps, "wait", interrupted_once_it_trains)
    monkeypatch.setattr(subprocess.Popen, "send_signal", send_signal)
    with pytest.raises(KeyboardInterrupt):
        sweep("study", tmp_path, overrides={"steps": 1e9, "games": 16, "check_games": 0, "every_seconds": 1000})
    assert saved_before_the_signal == [True]


def test_a_pipe_with_a_code_page_takes_any_name(tmp_path, monkeypatch):
    def printed(*words):
        pipe = io.TextIOWrapper(io.BytesIO(), "cp1252", "surrogateescape")
        monkeypatch.setattr(sys, "stdout", pipe)
        assert main(words) == 0
        return pipe.buffer.getvalue()

    assert rb"\u0141ukasz" in printed("eval", "greedy,name=Łukasz", "--games", "4")
    (tmp_path / "a.toml").write_bytes(printed("train", "study", "--dry-run", "--set=check_against=greedy,name=Łé"))
    assert load_config(tmp_path / "a.toml").saving.check_against == "greedy,name=Łé"


@pytest.mark.parametrize(
    ("platform", "command"),
    [
        ("win32", r'authors train runs\a\config.toml "my runs\lr=1,wide"'),
        ("linux", r"authors train 'runs\a\config.toml' 'my runs\lr=1,wide'"),
    ],
)
def test_a_suggested_command_is_quoted_for_the_systems_shell(monkeypatch, platform, command):
    monkeypatch.setattr(sys, "platform", platform)
    assert shell_command("authors", "train", r"runs\a\config.toml", r"my runs\lr=1,wide") == command


@pytest.mark.parametrize("listed", [r'["runs\new\final", "C:\Users\me"]', r"[runs\new\final, C:\Users\me]"])
def test_a_backslash_on_the_command_line_is_part_of_a_path(listed):
    paths = (r"runs\new\final", r"C:\Users\me")
    assert load_config("study", {"opponents": listed}).env.opponents == paths
    assert varied([f"start_from={listed[1:-1]}"]) == {"start_from": list(paths)}


def test_an_accelerators_generator_is_seeded_for_each_update_and_given_back(monkeypatch):
    """A second generator of the CPU stands in for that of the device."""
    generator, real_generator = torch.Generator(), torch.Generator
    backend = SimpleNamespace(
        get_rng_state=lambda _device: generator.get_state(),
        set_rng_state=lambda state, _device: generator.set_state(state),
    )
    monkeypatch.setattr(torch, "xpu", backend)
    monkeypatch.setattr(torch, "get_device_module", lambda _device: backend)
    monkeypatch.setattr(torch, "Generator", lambda _device: real_generator())

    def drawn(seed):
        with isolated(seed, torch.device("xpu"), threads=0):
            return float(torch.rand(1, generator=generator))

    before = generator.get_state()
    assert drawn(1) == drawn(1) != drawn(2)
    assert torch.equal(generator.get_state(), before)
