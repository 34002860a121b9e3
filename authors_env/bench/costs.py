"""What `authors bench --long` adds: start-up, memory, evaluation and training."""

import csv
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import psutil

from authors_env.agents.names import make_agent
from authors_env.arena.evaluation import evaluate
from authors_env.bench import workloads
from authors_env.errors import AuthorsError
from authors_env.game import Game
from authors_env.jit.threads import get_threads
from authors_env.rules import Rules
from authors_env.support.progress import progress_bar

LONG_RUN_STEPS = 100_000_000
TIMED_GAMES, MANY_GAMES, SEARCH_GAMES = 10_000, 200_000, 20
TRAINING_STEPS = {"demo": 500_000, "quick": 130_000}  # by config: about eight updates each
_FIRST_STEP = "import authors_env as a; e = a.env(); e.reset(); e.step(e.last()[0]['action_mask'].argmax())"
Costs = Iterator[tuple[str, float]]


def _seconds_to_run(*arguments: str, **environment: str) -> float:
    start = time.perf_counter()
    run = subprocess.run([sys.executable, *arguments], capture_output=True, env={**os.environ, **environment})
    if run.returncode:
        raise AuthorsError(f"python {' '.join(arguments)} failed: {run.stderr.decode(errors='replace')[-1000:]}")
    return time.perf_counter() - start


def start_up() -> Costs:
    """How long a new process takes to its first step, and to print the help."""
    with tempfile.TemporaryDirectory() as empty:
        yield "seconds to the first step, compiling", _seconds_to_run("-c", _FIRST_STEP, AUTHORS_CACHE_DIR=empty)
    for name, arguments in (
        ("seconds to the first step, cached", ("-c", _FIRST_STEP)),
        ("seconds for authors --help", ("-m", "authors_env", "--help")),
    ):
        yield name, statistics.median(_seconds_to_run(*arguments) for _ in range(5))


def _evaluate(agent: str, games: int, report: str | None = None) -> None:
    if evaluate(agent, "closer", "authors", games, report=report, progress=False).interrupted:
        raise KeyboardInterrupt


def memory() -> Costs:
    """Whether a long run gains memory, and how much an evaluation allocates."""
    steps = workloads.batch(Rules("authors"), "history", reuse_buffers=False, threads=get_threads())
    done, before = next(steps), psutil.Process().memory_info().rss
    while done < LONG_RUN_STEPS:
        done += next(steps)
    yield f"MB of memory gained over {LONG_RUN_STEPS:,} steps", (psutil.Process().memory_info().rss - before) / 1e6
    with tempfile.TemporaryDirectory() as folder:
        _evaluate("closer", 4, os.path.join(folder, "imports"))
        for games in (TIMED_GAMES, MANY_GAMES):
            tracemalloc.start()
            try:
                _evaluate("closer", games, os.path.join(folder, str(games)))
                _now, peak = tracemalloc.get_traced_memory()
            finally:
                tracemalloc.stop()
            yield f"MB allocated at most to evaluate {games:,} games with a report", peak / 1e6


def evaluation(agent: str) -> Costs:
    """How long `agent` takes to be evaluated, once it is loaded."""
    _evaluate(agent, 4)  # loads the kernels and the weights
    start = time.perf_counter()
    _evaluate(agent, TIMED_GAMES)
    yield f"seconds to evaluate {agent} against closer in {TIMED_GAMES:,} games", time.perf_counter() - start


def _search_moves(seed: int) -> Iterator[float]:
    game = Game("authors", seed=seed)
    agent = make_agent("search", game.rules, seed=seed)
    while not game.over:
        view, start = game.view(game.turn), time.perf_counter()
        move = agent.act(view)
        yield 1e3 * (time.perf_counter() - start)
        game.play(move)


def search() -> Costs:
    """How long `search` takes for a move."""
    list(_search_moves(0))  # loads the kernels
    taken = [milliseconds for seed in range(SEARCH_GAMES) for milliseconds in _search_moves(seed)]
    yield "ms for a move of search, on average", statistics.fmean(taken)
    yield "ms for a move of search, at most", max(taken)


def training(config: str) -> Costs:
    """The speed of a short run of the shipped `config`: the median over its updates, as the run records them."""
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        steps = f"steps={TRAINING_STEPS[config]}"
        _seconds_to_run("-m", "authors_env", "train", config, "--out", str(run), "--set", steps)
        rows = csv.DictReader((run / "metrics.csv").read_text(encoding="utf-8").splitlines())
        rates = [float(row["steps_per_second"]) for row in rows if row["steps_per_second"]]
    yield f"training steps a second in {config}", statistics.median(rates)


def can_train() -> bool:
    """Whether the `train` extra is installed."""
    return all(importlib.util.find_spec(module) for module in ("torch", "sb3_contrib", "safetensors"))


def measure_costs(*, progress: bool = False) -> dict[str, float]:
    """Each figure, by its unit and name. Those of networks are left out without the `train` extra."""
    parts = [start_up(), memory(), evaluation("closer"), search()]
    if can_train():
        parts += [evaluation("champion"), *map(training, TRAINING_STEPS)]
    costs: dict[str, float] = {}
    with progress_bar(len(parts), "long measurements", "parts", show=progress) as bar:
        for part in parts:
            costs.update(part)
            bar.update()
    return costs
