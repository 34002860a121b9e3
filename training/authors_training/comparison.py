"""Scores groups of runs, with intervals that cover their training seeds and the deals."""

import os
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from authors_env.agents.base import Agent
from authors_env.agents.specs import Spec, read_spec
from authors_env.arena.dealing import Dealer
from authors_env.arena.defaults import EVALUATION_GAMES
from authors_env.arena.entrants import Entrants, evenly_spaced
from authors_env.arena.matches import Match
from authors_env.arena.report import refuse_to_replace, report_folder, save_report
from authors_env.arena.running import MAX_GAMES, Arena
from authors_env.arena.scoreboard import Scoreboard
from authors_env.arena.statistics import seeds_margin, share_interval, widened
from authors_env.arena.table_files import table_writer
from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import Checkpoint, untrained
from authors_env.rules import Rules
from authors_env.support.files import PathLike, user_path, write_atomically
from authors_env.support.labels import printable
from authors_env.support.values import whole
from authors_training.comparison_figures import CurvePoint, Group, RunComparison, Score
from authors_training.run_folder import versions
from authors_training.run_groups import Run, differing_keys, finished_run, grouped, run_folders

_CURVE_POINTS, _CURVE_GAMES = 10, 500


class _Matches:
    """Gathers the matches of some networks under one set of rules, and then plays them together."""

    def __init__(self, arena: Arena, dealer: Dealer, rules: Rules, opponents: Sequence[Spec]) -> None:
        self._arena, self._dealer, self._rules = arena, dealer, rules
        self._opponents: list[Agent] = [arena.agent(spec, rules, place) for place, spec in enumerate(opponents, 1)]
        self._matches: list[Match] = []

    def enter(self, network: Checkpoint | Path) -> list[int]:
        """Add a match of `network` against each opponent, and return their numbers."""
        agent, first = self._arena.agent(read_spec(network), self._rules, 0), len(self._matches)
        for place, opponent in enumerate(self._opponents):
            self._matches.append(self._dealer.match(agent, [opponent], (), place))
        return list(range(first, len(self._matches)))

    def play(self, games: int) -> Scoreboard:
        """Play so many `games` of each match."""
        board, stop = self._arena.play(replace(self._arena.schedule(self._rules, self._matches), least_games=games))
        if stop:
            raise stop
        return board


def _score(board: Scoreboard, matches: Sequence[int]) -> Score:
    """A group against one opponent, from the match of each of its seeds."""
    result, by_seed = board.result(*matches), tuple(board.win_share([match]) for match in matches)
    interval = result.interval if len(matches) > 1 else None
    return Score(result.against, board.games, result.win_share, interval, by_seed, result.truncated)


def _with_difference(
    score: Score, board: Scoreboard, matches: Sequence[int], firsts: Sequence[int], compared: int
) -> Score:
    """`score`, which is of these `matches`, with its difference from the first group's."""
    difference, interval = board.difference([[each] for each in matches], [[each] for each in firsts], compared)
    known = len(matches) > 1 and len(firsts) > 1
    return replace(score, difference=difference, difference_interval=interval if known else None)


def mean_curve(board: Scoreboard, seeds: Sequence[Mapping[int, int]]) -> list[CurvePoint]:
    """A group's learning curve. Each of its `seeds` has the number of a match for each checkpoint's steps.

    Seeds save at slightly different steps, so each one's win shares are interpolated to the first one's steps.
    """
    first, last = max(map(min, seeds)), min(map(max, seeds))
    matches = [match for seed in seeds for match in seed.values()]
    curve = []
    for steps in np.unique(np.clip(list(seeds[0]), first, last)).tolist():
        shares, weights = [], []
        for seed in seeds:
            shares.append(float(np.interp(steps, list(seed), [board.win_share([match]) for match in seed.values()])))
            weights += [float(np.interp(steps, list(seed), one_hot)) / len(seeds) for one_hot in np.eye(len(seed))]
        mean, (_, deviations) = statistics.fmean(shares), board.moments(matches, weights)
        interval = widened(mean, share_interval(mean, deviations, board.games), seeds_margin(shares))
        curve.append(CurvePoint(steps, mean, interval if len(seeds) > 1 else None))
    return curve


def _curve(matches: _Matches, runs: Sequence[Run], games: int) -> list[CurvePoint]:
    seeds = []
    for run in runs:
        stages: list[tuple[int, Checkpoint | Path]] = [*run.earlier.items(), (run.checkpoint.steps, run.checkpoint)]
        chosen = [stages[place] for place in evenly_spaced(len(stages), _CURVE_POINTS)]
        seeds.append({steps: matches.enter(network)[0] for steps, network in chosen})
    return mean_curve(matches.play(games), seeds)


def _control(run: Run) -> Checkpoint:
    """The run's network with the random weights of its seed."""
    config, factory = run.config, run.checkpoint.factory
    assert factory, "a checkpoint from a file always has one"
    return untrained(config.rules, factory.network_class, factory.options, config.encoding, config.seed)


def _usable_groups(places: Iterable[PathLike], notes: list[str], *, trust_code: bool) -> list[list[Run]]:
    found = {folder: finished_run(folder, trust_code=trust_code) for folder in run_folders(places)}
    if not any(found.values()):
        raise AuthorsError("there is no finished run to compare; finish them with --resume")
    notes += [printable(f"{folder} has not finished, and is left out.") for folder, run in found.items() if not run]
    groups = []
    for group in grouped(run for run in found.values() if run):
        by_seed: dict[int, Run] = {}
        for run in group:
            # A repeat is no new evidence, and would narrow the interval.
            if (first := by_seed.setdefault(run.config.seed, run)) is not run:
                notes.append(printable(f"{run.folder} has the config and seed of {first.folder}, and is left out."))
        groups.append(list(by_seed.values()))
    return groups


def _scored_groups(
    found: Sequence[Sequence[Run]], arena: Arena, opponents: Sequence[Spec], curve_games: int, *, control: bool
) -> list[Group]:
    firsts = [runs[0] for runs in found]
    keys = differing_keys([run.config for run in firsts], [run.settings for run in firsts])
    dealer, groups = Dealer(len(opponents)), {}
    for rules in dict.fromkeys(run.config.rules for run in firsts):
        alike = {place: runs for place, runs in enumerate(found) if runs[0].config.rules == rules}
        matches = _Matches(arena, dealer, rules, opponents)
        # For each group and opponent, the match of each seed.
        finals, controls = {}, {}
        for place, runs in alike.items():
            finals[place] = np.transpose([matches.enter(run.checkpoint) for run in runs]).tolist()
            controls[place] = np.transpose([matches.enter(_control(run)) for run in runs if control]).tolist()
        board = matches.play(arena.games)
        for place, runs in alike.items():
            scores = [_score(board, seeds) for seeds in finals[place]]
            if place and 0 in alike:
                compared = (len(alike) - 1) * len(opponents)
                paired = zip(scores, finals[place], finals[0], strict=True)
                scores = [_with_difference(score, board, ours, first, compared) for score, ours, first in paired]
            curve = _curve(_Matches(arena, dealer, rules, opponents[:1]), runs, curve_games) if curve_games else []
            groups[place] = Group(
                settings={key: runs[0].settings.get(key) for key in keys},
                rules=rules,
                runs=[str(run.folder) for run in runs],
                seeds=[run.config.seed for run in runs],
                sha256=[str(run.checkpoint.sha256) for run in runs],
                scores=scores,
                untrained=[_score(board, seeds) for seeds in controls[place]],
                curve=curve,
            )
    return [groups[place] for place in sorted(groups)]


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
    table: PathLike | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> RunComparison:
    """Group the runs that differ only in their seeds, score each group, and give its difference from the first.

    Args:
        runs: Runs' folders, folders of runs, or globs of either.
        against: An agent, or a list. Each final checkpoint plays at a table of each, under its own rules.
        games: For each run and opponent.
        seed: Fixes the deals and the agents' random choices.
        control: Also scores each run's network untrained, with the random weights of its seed.
        curve_games: For the curves, up to ten checkpoints of each run play so many games against the first opponent.
            By default they play 500, or `games` if that is fewer. With 0 there are no curves.
        sample: Whether networks draw their moves or play their best. By default each plays as its file says.
        trust_code: Allows runs that name the code of their network.
        trust_pickle: Allows `.zip` saves as opponents, which can run any code.
        report: A folder for report.html and results.json.
        table: A file for the table, whose name ends in `.md`, `.tex` or `.csv`.
        overwrite: Replaces an earlier report or table.
        progress: False hides the progress on standard error.
    """
    arena = Arena(games, seed, sample, trust_pickle, trust_code, progress=progress)
    if curve_games is None:
        curve_games = min(arena.games, _CURVE_GAMES)
    curve_games = whole("curve_games", curve_games, 0, MAX_GAMES)
    opponents = Entrants(against)
    if not opponents.specs:
        raise AuthorsError("against names no opponent")
    table_file = None if table is None else user_path(table)
    if table_file:
        write_table = table_writer(table_file)
        refuse_to_replace(table_file, overwrite=overwrite)
    notes = opponents.notes
    found = _usable_groups([runs] if isinstance(runs, str | os.PathLike) else runs, notes, trust_code=trust_code)
    folder = None if report is None else report_folder(report, overwrite=overwrite)

    groups = _scored_groups(found, arena, opponents.specs, curve_games, control=control)
    if any(group.rules != groups[0].rules for group in groups):
        notes.append("A group under other rules than the first plays another game, so it has no difference from it.")
    comparison = RunComparison(list(groups[0].settings), groups, arena.seed, sample, curve_games, notes, versions())
    try:
        if folder:
            save_report(comparison, folder, overwrite=overwrite)
        if table_file:
            shown = comparison.numbers() if table_file.suffix.lower() == ".csv" else comparison.table()
            write_atomically(table_file, write_table(shown), overwrite=overwrite)
    except AuthorsError as error:
        vars(error)["outcome"] = comparison
        raise
    return comparison
