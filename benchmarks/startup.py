"""Times first runs, each from an empty cache, in two installs: `python benchmarks/startup.py OLD_PYTHON NEW_PYTHON`.

Wall-clock times need a quiet machine; processor times depend on it less.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time

FIRST_STEP = "import authors_env as a; e = a.env(); e.reset(); e.step(e.last()[0]['action_mask'].argmax())"
CASES = {
    "step": ("import to the first AEC step", ["-c", FIRST_STEP]),
    "closer": ("authors eval closer --games 100", ["-m", "authors_env", "eval", "closer", "--games", "100"]),
    "champion": ("authors eval champion --games 100", ["-m", "authors_env", "eval", "champion", "--games", "100"]),
}


def processor_seconds():
    times = os.times()
    return times.children_user + times.children_system


def timed(python, arguments, folder):
    """Seconds by the clock and of the processor. It runs outside any checkout, so that each Python uses its install."""
    wall, processor = time.perf_counter(), processor_seconds()
    environment = os.environ | {"AUTHORS_CACHE_DIR": os.path.join(folder, "cache")}
    run = subprocess.run([python, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    if run.returncode:
        raise SystemExit(f"{python} failed:\n{run.stderr}")
    return time.perf_counter() - wall, processor_seconds() - processor


def first_and_second_run(python, arguments):
    with tempfile.TemporaryDirectory() as folder:
        return *timed(python, arguments, folder), *timed(python, arguments, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs=2, metavar="PYTHON", help="the old install's Python, then the new one's")
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    parser.add_argument("--rounds", type=int, default=1, help="medians are taken over these (default: 1)")
    given = parser.parse_args()
    pythons = [os.path.abspath(python) if os.sep in python else python for python in given.pythons]
    print("| seconds, old → new (ratio) | first run | its processor time | second run | its processor time |")
    print("|---|---|---|---|---|")
    for name, arguments in map(CASES.get, given.case or CASES):
        rounds = [[first_and_second_run(python, arguments) for python in pythons] for _ in range(max(given.rounds, 1))]
        old, new = (map(statistics.median, zip(*runs, strict=True)) for runs in zip(*rounds, strict=True))
        cells = [f"{before:.1f} → {after:.1f} ({after / before:.2f})" for before, after in zip(old, new, strict=True)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
