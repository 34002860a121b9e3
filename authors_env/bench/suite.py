"""What is measured against what, and how."""

import platform
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any

from authors_env.bench import peers, workloads
from authors_env.bench.workloads import Workload
from authors_env.jit.threads import get_threads, usable_cores
from authors_env.knowledge.state import GAME
from authors_env.rules import Rules
from authors_env.support.progress import progress_bar

CPP_BOTS, FROM_PYTHON = "OpenSpiel go_fish, C++ random bots", "OpenSpiel go_fish from Python"
RL_ENVIRONMENT, HOLDEM, UNO = "OpenSpiel rl_environment", "PettingZoo Texas hold'em", "RLCard Uno"
_PACKAGES = ("authors-env", "numpy", "numba", "pettingzoo", "open-spiel", "rlcard")


@dataclass
class Case:
    """One thing that is timed, the names of the cases that it is compared `against`, and its rate in each round."""

    name: str
    workload: Workload
    against: Sequence[str] = ()
    unit: str = "decisions"
    rates: list[float] = field(default_factory=list)


def _cases_of(game: str) -> Iterator[Case]:
    def name(case: str) -> str:
        return f"{game}: {case}"

    rules, threads = Rules(game), get_threads()
    yield Case(name("whole games, compiled"), workloads.compiled_games(rules), [CPP_BOTS])
    for level in ("history", "knowledge", "belief"):
        yield Case(name(f"BatchEnv, {level}"), workloads.batch(rules, level), [FROM_PYTHON])
    for level in ("knowledge", "belief"):
        yield Case(
            name(f"BatchEnv, {level}, fresh arrays"), workloads.batch(rules, level, reuse_buffers=False), [FROM_PYTHON]
        )
    yield Case(name("AEC loop"), workloads.aec(rules), [RL_ENVIRONMENT, HOLDEM, UNO])
    yield Case(name("vector env against closers"), workloads.one_seat_vector(rules), [FROM_PYTHON])
    yield Case(name("evaluation"), workloads.evaluation(rules, 1), unit="games")
    if threads > 1:
        many = f", {threads} threads"
        yield Case(name(f"evaluation{many}"), workloads.evaluation(rules, threads), [name("evaluation")], "games")
        for level in ("knowledge", "belief"):
            alone = name(f"BatchEnv, {level}")
            yield Case(alone + many, workloads.batch(rules, level, threads=threads), [alone])
    yield Case(name("engine step, 1,024 games"), workloads.engine_steps(rules, 1024))
    yield Case(
        name("engine step, 65,536 games"), workloads.engine_steps(rules, 65_536), [name("engine step, 1,024 games")]
    )


def _cases(games: Sequence[str]) -> Iterator[Case]:
    yield Case(CPP_BOTS, peers.openspiel_bots())
    yield Case(FROM_PYTHON, peers.openspiel_python())
    yield Case(RL_ENVIRONMENT, peers.openspiel_rl_environment())
    yield Case(HOLDEM, peers.pettingzoo_holdem())
    yield Case(UNO, peers.rlcard_uno())
    for game in games:
        yield from _cases_of(game)
    yield Case("engine step, asks 1 to 50", workloads.endless_misses(0))
    yield Case("engine step, asks 1,951 to 2,000", workloads.endless_misses(1950), ["engine step, asks 1 to 50"])


def _rate(workload: Workload, seconds: float) -> float:
    done, start = 0, time.perf_counter()
    while not done or time.perf_counter() - start < seconds:
        done += next(workload)
    return done / (time.perf_counter() - start)


def _summary(values: Sequence[float]) -> dict[str, float]:
    return {"median": statistics.median(values), "low": min(values), "high": max(values)}


def measure_speeds(games: Sequence[str], rounds: int, seconds: float, *, progress: bool = False) -> dict[str, Any]:
    """The report that `authors bench --json` prints.

    Every round runs every case once, and ratios are taken within a round, so drift in the machine cancels.

    Args:
        games: The presets to measure.
        rounds: How often each case is measured.
        seconds: The length of one measurement.
        progress: Whether to show a progress bar.
    """
    planned = list(_cases(games))
    cases: dict[str, Case] = {}
    missing = []
    with progress_bar(len(planned) * (rounds + 1), "measuring", "cases", show=progress) as bar:
        for case in planned:
            try:
                next(case.workload)
                cases[case.name] = case
            except ImportError:
                missing.append(case.name)
            bar.update(1 if case.name in cases else rounds + 1)
        for case in [*cases.values()] * rounds:
            case.rates.append(_rate(case.workload, seconds))
            bar.update()
    results = [
        {
            "name": case.name,
            "unit": case.unit,
            "per_second": _summary(case.rates),
            "ratios": {
                other: _summary([ours / theirs for ours, theirs in zip(case.rates, cases[other].rates, strict=True)])
                for other in case.against
                if other in cases
            },
        }
        for case in cases.values()
    ]
    installed = {package.name.lower().replace("_", "-"): package.version for package in metadata.distributions()}
    return {
        "machine": {"system": platform.platform(), "cores": usable_cores(), "python": platform.python_version()},
        "versions": {name: installed[name] for name in _PACKAGES if name in installed},
        "rounds": rounds,
        "seconds": seconds,
        "state_bytes": GAME.itemsize,
        "results": results,
        "not_installed": missing,
    }
