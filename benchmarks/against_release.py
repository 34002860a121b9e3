"""This install's speed beside another's, such as the last release's: `python benchmarks/against_release.py PYTHON`.

PYTHON is the interpreter of the other install. The two take turns, on one thread, and are timed in CPU seconds, so
that other work on the machine slows both alike. A ratio above 1 means that this install is faster.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack

# Each is an expression that makes one of the workloads of `authors bench`.
SPEEDS = {
    "batch": ("BatchEnv, Authors, steps", "batch(Rules('authors'), 'belief')"),
    "batch-history": ("BatchEnv, Authors, `history`, steps", "batch(Rules('authors'), 'history')"),
    "aec": ("AEC loop, Authors, steps", "aec(Rules('authors'))"),
    "vector": ("vector env against closers, Authors, steps", "one_seat_vector(Rules('authors'))"),
    "vector-literature": ("vector env against closers, Literature, steps", "one_seat_vector(Rules('literature'))"),
    "vector-go-fish": ("vector env against closers, Go Fish, steps", "one_seat_vector(Rules('go-fish'))"),
    "evaluation": ("evaluation among closers, Authors, games", "evaluation(Rules('authors'), 1)"),
}
FIRST_STEP = "import authors_env as a; e = a.env(); e.reset(); e.step(e.last()[0]['action_mask'].argmax())"
FIRST_RUNS = {
    "first-step": ("import to the first AEC step", ["-c", FIRST_STEP]),
    "first-closer": ("authors eval closer --games 100", ["-m", "authors_env", "eval", "closer", "--games", "100"]),
    "first-champion": (
        "authors eval champion --games 100",
        ["-m", "authors_env", "eval", "champion", "--games", "100"],
    ),
}
# For each line "SECONDS EXPRESSION" it runs that workload for so long, and answers with its rate.
WORKER = """
import sys, time
from authors_env import Rules
from authors_env.bench.workloads import aec, batch, evaluation, one_seat_vector

started = {}
for line in sys.stdin:
    seconds, expression = line.split(maxsplit=1)
    if expression not in started:
        started = {expression: eval(expression)}
        next(started[expression])
    done, start = 0, time.process_time()
    while not done or time.process_time() - start < float(seconds):
        done += next(started[expression])
    print(done / (time.process_time() - start), flush=True)
"""
ONE_THREAD = {"AUTHORS_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def rate(worker: subprocess.Popen[str], expression: str, seconds: float) -> float:
    print(seconds, expression, file=worker.stdin, flush=True)
    answer = worker.stdout.readline()
    if not answer:
        raise SystemExit(f"{worker.args[0]} could not run {expression}")
    return float(answer)


def speed_rows(pythons: list[str], cases: list[str], rounds: int, seconds: float) -> Iterator[str]:
    with ExitStack() as stack:
        # Outside any checkout, each Python imports its own install.
        settings = {"cwd": stack.enter_context(tempfile.TemporaryDirectory()), "env": os.environ | ONE_THREAD}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        workers = [stack.enter_context(subprocess.Popen([each, "-c", WORKER], **settings, **pipes)) for each in pythons]
        for name, expression in map(SPEEDS.get, cases):
            rates = [[rate(worker, expression, seconds) for worker in workers] for _ in range(rounds)]
            theirs, ours = map(statistics.median, zip(*rates, strict=True))
            low, ratio, high = statistics.quantiles([new / old for old, new in rates], n=4, method="inclusive")
            yield f"| {name} a CPU second | {theirs:,.0f} | {ours:,.0f} | {ratio:.2f} ({low:.2f} to {high:.2f}) |"


def cpu_seconds(python: str, arguments: list[str], folder: str) -> float:
    before = os.times()
    environment = os.environ | ONE_THREAD | {"AUTHORS_CACHE_DIR": os.path.join(folder, "cache")}
    run = subprocess.run([python, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    if run.returncode:
        raise SystemExit(f"{python} failed:\n{run.stderr}")
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def first_and_second_run(python: str, arguments: list[str]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        return [cpu_seconds(python, arguments, folder) for _ in range(2)]


def first_run_rows(pythons: list[str], cases: list[str], rounds: int) -> Iterator[str]:
    for name, arguments in map(FIRST_RUNS.get, cases):
        runs = [[first_and_second_run(python, arguments) for python in pythons] for _ in range(rounds)]
        for index, cache in enumerate(("empty cache", "cached")):
            theirs, ours = (statistics.median(run[install][index] for run in runs) for install in (0, 1))
            yield f"| {name}, {cache}, CPU seconds | {theirs:.1f} | {ours:.1f} | {theirs / ours:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", metavar="PYTHON", help="the other install's Python")
    parser.add_argument("--case", action="append", choices=[*SPEEDS, *FIRST_RUNS], help="default: all")
    parser.add_argument("--rounds", type=int, default=15, help="turns that each takes at a speed (default: 15)")
    parser.add_argument("--seconds", type=float, default=0.1, help="CPU seconds for each turn (default: 0.1)")
    parser.add_argument("--first-runs", type=int, default=1, help="times that each first run is made (default: 1)")
    given = parser.parse_args()
    if given.rounds < 2 or given.first_runs < 1:
        parser.error("it needs at least 2 rounds and 1 first run")
    pythons = [os.path.abspath(given.python) if os.sep in given.python else given.python, sys.executable]
    cases = given.case or [*SPEEDS, *FIRST_RUNS]
    print("| median | the other install | this one | how many times as fast (quartiles) |\n|---|---|---|---|")
    for row in speed_rows(pythons, [case for case in cases if case in SPEEDS], given.rounds, given.seconds):
        print(row, flush=True)
    for row in first_run_rows(pythons, [case for case in cases if case in FIRST_RUNS], given.first_runs):
        print(row, flush=True)


if __name__ == "__main__":
    main()
