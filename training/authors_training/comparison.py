"""Scores groups of runs on the same deals, with intervals over their training seeds."""

import json
import os
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from authors_env.arena.defaults import EVALUATION_GAMES
from authors_env.arena.entrants import listed
from authors_env.arena.evaluation import evaluate
from authors_env.arena.results import Result
from authors_env.arena.running import MAX_GAMES, checked_games
from authors_env.arena.statistics import seeds_interval
from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import Checkpoint, untrained
from authors_env.rules import Rules
from authors_env.support.files import PathLike, user_path, write_atomically
from authors_env.support.labels import printable
from authors_env.support.progress import progress_bar
from authors_env.support.seeds import checked_seed
from authors_env.support.values import whole
from authors_training.comparison_figures import CurvePoint, Group, RunComparison, Score
from authors_training.run_folder import versions
from authors_training.run_groups import Run, differing_keys, finished_run, grouped, run_folders, settings_of

PAGE, FIGURES = "report.html", "results.json"
_SHARES = (0.0, 1.0)
_CURVE_POINTS, _CURVE_GAMES = 10, 500


def _scores(by_seed: Sequence[Sequence[Result]]) -> list[Score]:
    """From each seed's results, one for each opponent."""
    scores = []
    for results in zip(*by_seed, strict=True):
        shares, games = tuple(result.win_share for result in results), results[0].games
        truncated = sum(result.truncated for result in results)
        mean, interval = statistics.fmean(shares), seeds_interval(shares, _SHARES)
        scores.append(Score(results[0].against, games, mean, interval, shares, truncated))
    return scores


def _stages(run: Run) -> dict[int, Any]:
    """Checkpoints by their steps, evenly spaced and ending with the final one."""
    stages = [*run.earlier.items(), (run.checkpoint.steps, run.checkpoint)]
    places = np.linspace(len(stages) - 1, 0, min(len(stages), _CURVE_POINTS)).round().astype(int)
    return dict(stages[place] for place in places[::-1])


def mean_curve(curves: Sequence[Mapping[int, float]]) -> list[CurvePoint]:
    """Seeds save at slightly different steps, so each one's win shares are interpolated to the first one's steps."""
    first, last = max(map(min, curves)), min(map(max, curves))
    steps = np.unique(np.clip(list(curves[0]), first, last))
    shares = np.array([np.interp(steps, list(curve), list(curve.values())) for curve in curves])
    return [
        CurvePoint(step, statistics.fmean(column), seeds_interval(column, _SHARES))
        for step, column in zip(steps.tolist(), shares.T.tolist(), strict=True)
    ]


def _controls(group: Sequence[Run], notes: list[str]) -> list[Checkpoint]:
    if not (design := group[0].checkpoint.design):
        notes.append(f"{printable(str(group[0].folder))} has a network of release 0.1, and so no control.")
        return []
    config = group[0].config
    return [untrained(config.rules, design.kind, design.options, config.encoding, run.config.seed) for run in group]


def _usable_groups(places: Iterable[PathLike], notes: list[str], *, trust_code: bool) -> list[list[Run]]:
    found = {folder: finished_run(folder, trust_code=trust_code) for folder in run_folders(places)}
    if not any(found.values()):
        raise AuthorsError("there is no finished run to compare; finish them with --resume")
    notes += [
        f"{printable(str(folder))} has not finished, and is left out." for folder, run in found.items() if not run
    ]
    groups = []
    for group in grouped(run for run in found.values() if run):
        by_seed: dict[int, Run] = {}
        for run in group:
            # A repeat is no new evidence, and would narrow the interval.
            if (first := by_seed.setdefault(run.config.seed, run)) is not run:
                notes.append(printable(f"{run.folder} has the config and seed of {first.folder}, and is left out."))
        groups.append(list(by_seed.values()))
    return groups


def _report_folder(report: PathLike, *, overwrite: bool) -> Path:
    folder = user_path(report)
    for path in (folder / PAGE, folder / FIGURES):
        if os.path.lexists(path) and not overwrite:
            raise AuthorsError(f"{path} already exists; choose another folder, or pass --overwrite")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AuthorsError(f"cannot write a report in {folder}: {error.strerror}") from None
    return folder


def compare(
    runs: PathLike | Iterable[PathLike],
    against: Any = "closer",
    games: int = EVALUATION_GAMES,
    seed: int | None = 0,
    *,
    control: bool = False,
    curve_games: int | None = None,
    sample: bool | None = None,
    trust_code: bool = False,
    trust_pickle: bool = False,
    report: PathLike | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> RunComparison:
    """Group runs by the keys in which their configs differ, and score each group over its training seeds.

    `runs` are runs' folders, folders of runs or globs. Each final checkpoint plays `games` games against each of
    `against`, on the same deals. With `control`, so does each run's network with the random weights of its seed.
    For the curves, up to ten checkpoints of each run play `curve_games` against the first opponent.
    """
    games, seed, notes = checked_games(games), checked_seed(seed), list[str]()
    opponents = listed(against)
    curve_games = min(games, _CURVE_GAMES) if curve_games is None else whole("curve_games", curve_games, 0, MAX_GAMES)
    found = _usable_groups([runs] if isinstance(runs, str | os.PathLike) else runs, notes, trust_code=trust_code)
    folder = None if report is None else _report_folder(report, overwrite=overwrite)
    keys = differing_keys([group[0].config for group in found])
    shared: dict[str, Any] = {"sample": sample, "trust_code": trust_code, "trust_pickle": trust_pickle}

    def played(agent: Any, rules: Rules, against: list[Any] = opponents, games: int = games) -> list[Result]:
        evaluation = evaluate(agent, against, rules, games, seed, progress=False, **shared)
        if evaluation.interrupted:
            raise KeyboardInterrupt
        return evaluation.results

    def curve(run: Run) -> dict[int, float]:
        match = run.config.rules, opponents[:1], curve_games
        return {steps: played(stage, *match)[0].win_share for steps, stage in _stages(run).items()}

    groups = []
    with progress_bar(len(found), "comparing", "groups", show=progress) as bar:
        for group in found:
            rules, settings = group[0].config.rules, settings_of(group[0].config)
            groups.append(
                Group(
                    settings={key: settings.get(key) for key in keys},
                    rules=rules,
                    runs=[str(run.folder) for run in group],
                    seeds=[run.config.seed for run in group],
                    sha256=[str(run.checkpoint.sha256) for run in group],
                    scores=_scores([played(run.checkpoint, rules) for run in group]),
                    untrained=_scores([played(each, rules) for each in _controls(group, notes)]) if control else [],
                    curve=mean_curve([curve(run) for run in group]) if curve_games else [],
                )
            )
            bar.update()
    comparison = RunComparison(keys, groups, seed, bool(sample), curve_games, notes, versions())
    if folder:
        figures = json.dumps(comparison.to_dict(), indent=1, allow_nan=False) + "\n"
        write_atomically(folder / FIGURES, figures, overwrite=overwrite)
        comparison.report = write_atomically(folder / PAGE, comparison.html(), overwrite=overwrite)
    return comparison
