"""Whatever ends a measurement, the games finished are kept; and nothing but JSON reaches its output."""

import errno
import json
import os
import signal
import subprocess
import sys

import pytest
from arena_helpers import games_of

from authors_env import AuthorsError, evaluate, tournament
from authors_env.agents.user import AgentFailure
from authors_env.cli.main import main
from authors_env.support.stopping import signals_as_interrupts

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
BOT = """
import atexit, ctypes, signal, subprocess, sys, time

def steady(observations, masks):
    return masks.argmax(axis=1)

def late(happening):
    calls = []
    def act(observations, masks):
        if len(masks) > 60 and not calls:
            calls.append(happening())
        return steady(observations, masks)
    return act

def shout():
    subprocess.run(["echo", "a subprocess"])
    ctypes.CDLL(None).puts(b"a C library")
    print("the first stdout", file=sys.__stdout__)
    atexit.register(print, "at exit")

failing = late(lambda: 1 / 0)
interrupted = late(lambda: signal.raise_signal(signal.SIGINT))
terminated = late(lambda: signal.raise_signal(signal.SIGTERM))
noisy = late(lambda: (shout(), signal.raise_signal(signal.SIGTERM)))
waiting = late(lambda: (print("under way", flush=True), time.sleep(100)))
"""


@pytest.fixture
def bot(tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    return tmp_path / "bot.py"


def stored(folder):
    return json.loads((folder / "results.json").read_text("utf-8"))


def test_an_agents_late_exception_carries_the_games_finished(bot, tmp_path):
    with pytest.raises(AgentFailure, match="ZeroDivisionError") as failure:
        evaluate(f"{bot}:failing", "random", games=10**6, name="a", ranks=5, report=tmp_path / "report")
    kept = failure.value.outcome
    assert kept.interrupted
    assert (
        kept.results == evaluate(f"{bot}:steady", "random", games=kept.games, name="a", ranks=5, explain=True).results
    )
    assert len(games_of(tmp_path / "report")) == kept.games >= 32
    assert "An error ended the run: a raised ZeroDivisionError" in kept.report.read_text("utf-8")


@posix
@pytest.mark.parametrize(("ending", "status"), [("failing", 2), ("interrupted", 130), ("terminated", 143)])
@pytest.mark.parametrize("command", ["eval", "tournament random", "crossplay random --set players=4"])
def test_each_command_prints_and_reports_the_games_finished(command, ending, status, bot, tmp_path, capsys):
    name, *more = command.split()
    words = [name, f"{bot}:{ending}", *more, "--games", "1e6", "--json", "--report", str(tmp_path / "report")]
    assert main([*words, "--set", "max_asks=40"]) == status
    out, err = capsys.readouterr()
    printed = json.loads(out)
    assert printed["interrupted"]
    assert printed["results"][0]["games"] >= 32
    assert "Interrupted after" in err
    assert printed["results"] == stored(tmp_path / "report")["results"]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@posix
def test_a_full_disk_costs_the_list_of_games_and_no_figure(tmp_path):
    import resource

    (tmp_path / "games.csv").write_text("an earlier report's")
    settings = {"agents": ["random", "greedy"], "games": 4000, "ranks": 3, "batch_size": 512}
    whole, limits = tournament(**settings, explain=True), resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
        with pytest.raises(AuthorsError, match=r"games\.csv is left out") as failure:
            tournament(**settings, report=tmp_path, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.outcome.results == whole.results
    assert stored(tmp_path)["ratings"] == whole.to_dict()["ratings"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "results.json"]


def test_the_figures_are_printed_when_no_file_can_be_written(tmp_path, monkeypatch, capsys):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    evaluate("greedy", games=4, explain=True)
    monkeypatch.setattr(os, "fsync", full)
    assert main(["eval", "greedy", "--games", "40", "--json", "--report", str(tmp_path)]) == 2
    out, err = capsys.readouterr()
    assert json.loads(out)["results"][0]["games"] == 40
    assert "No space left" in err


@posix
def test_only_json_reaches_standard_output(bot):
    command = [sys.executable, "-m", "authors_env", "eval", f"{bot}:noisy", "--games", "1e6", "--json"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 143
    assert json.loads(ended.stdout)["results"][0]["games"] >= 32
    for noise in ("a subprocess", "a C library", "the first stdout", "at exit"):
        assert noise in ended.stderr


@posix
@pytest.mark.slow
def test_a_closed_terminal_leaves_the_report(bot, tmp_path):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "authors_env", "eval", f"{bot}:waiting", "--games", "1e6", "--report", tmp_path]
    # A test run under nohup would hand down its habit of ignoring the signal.
    terminal = {"stdout": theirs, "stderr": theirs, "preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)}
    with subprocess.Popen(command, **terminal) as process:
        try:
            os.close(theirs)
            with open(ours, errors="replace") as screen:
                next(line for line in screen if "under way" in line)
            process.send_signal(signal.SIGHUP)
            assert process.wait(timeout=120) == 129
        finally:
            process.kill()
    assert len(games_of(tmp_path)) == stored(tmp_path)["results"][0]["games"] >= 32


@posix
def test_a_program_told_to_end_does_so_after_its_report(bot, tmp_path):
    script = f"import authors_env; authors_env.evaluate({f'{bot}:terminated'!r}, games=1e6, report={str(tmp_path)!r})"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == -signal.SIGTERM
    assert stored(tmp_path)["interrupted"]


@posix
def test_an_ignored_signal_stays_ignored_and_an_echo_is_dropped():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with signals_as_interrupts() as received:
            signal.raise_signal(signal.SIGHUP)
            with pytest.raises(KeyboardInterrupt):
                signal.raise_signal(signal.SIGTERM)
            signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGHUP, before)
    assert received == [signal.SIGTERM]
