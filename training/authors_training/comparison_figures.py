"""What comparing runs gives."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from authors_env.arena.display import Plot, Table, in_points, percent, percent_span, points, points_span, rules_text
from authors_env.arena.findings import by_side, side_of
from authors_env.arena.report import Report, settings_text
from authors_env.arena.statistics import Interval
from authors_env.rules import Rules
from authors_env.support.labels import printable

_METHOD = (
    "A win share is the mean over a group's seeds. Its 95% interval covers the seeds, by Student's t, and the deals; "
    "one seed gets none. Differences are from the first group, in points, with intervals widened for their number."
)
_VERDICTS = {1: "{} did better", -1: "{} did worse", 0: "{} cannot be told from it"}


@dataclass(frozen=True)
class Score:
    """A group of runs against one opponent.

    Attributes:
        against: The opponent's name.
        games: For each seed.
        win_share: The mean over the seeds.
        interval: Its 95% interval, which covers the seeds and the deals. One seed gets None.
        by_seed: Each seed's win share.
        truncated: How many of all the seeds' games were cut off.
        difference: `win_share` less the first group's. It is None for that group, and under other rules than its.
        difference_interval: It takes two seeds in each group. All those of a comparison hold together at 95%.
    """

    against: str
    games: int
    win_share: float
    interval: Interval | None
    by_seed: tuple[float, ...]
    truncated: int
    difference: float | None = None
    difference_interval: Interval | None = None


@dataclass(frozen=True)
class CurvePoint:
    """A group's mean win share against the first opponent, after so many `steps` of training."""

    steps: int
    win_share: float
    interval: Interval | None


@dataclass(frozen=True)
class Group:
    """Runs that differ only in their seeds.

    Attributes:
        settings: The values that tell it from the other groups, by their dotted keys.
        rules: Those that it trained and played under.
        runs: The folders.
        seeds: The training seed of each run.
        sha256: Of each run's final checkpoint.
        scores: One for each opponent.
        untrained: With `control`, the same for the networks before training.
        curve: Its win share against the first opponent along its training.
    """

    settings: dict[str, Any]
    rules: Rules
    runs: list[str]
    seeds: list[int]
    sha256: list[str]
    scores: list[Score]
    untrained: list[Score]
    curve: list[CurvePoint]

    @property
    def parity(self) -> float:
        """The win share of equal players under its rules."""
        return 1 / self.rules.sides

    @property
    def cells(self) -> list[str]:
        """Its settings, as a table shows them."""
        return [_cell(value) for value in self.settings.values()] or ["all runs"]

    @property
    def label(self) -> str:
        """Its settings in a few words. A word speaks for itself, and any other value comes with its key."""
        words = [
            _cell(value) if isinstance(value, str) and value else f"{key.rpartition('.')[2]}={_cell(value)}"
            for key, value in self.settings.items()
        ]
        return ", ".join(words) or "all runs"


def _cell(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_cell, value))}]"
    if value in (None, ""):
        return "-"
    return printable(value) if isinstance(value, str) else json.dumps(value)


def _share_cells(figure: Score | CurvePoint) -> list[str]:
    return [percent(figure.win_share), percent_span(figure.interval)]


@dataclass(repr=False)
class RunComparison(Report):
    """What `compare` found. It prints as tables.

    Attributes:
        keys: The config keys that tell the groups apart.
        groups: In the order in which their runs were given.
        seed: Fixed the deals.
        sample: Whether the networks were told to draw their moves or to play their best; None left it to each.
        curve_games: For each checkpoint of a curve.
        versions: Of this package and of its libraries.
    """

    kind = "comparison"
    keys: list[str]
    groups: list[Group]
    seed: int
    sample: bool | None
    curve_games: int
    notes: list[str]
    versions: dict[str, str]
    report: Path | None = None

    @property
    def heading(self) -> str:
        """The games that were played, in a line."""
        first, runs = self.groups[0], sum(len(group.runs) for group in self.groups)
        alike = all(group.rules == first.rules for group in self.groups)
        parts = [
            "1 run" if runs == 1 else f"{runs:,} runs",
            rules_text(first.rules) if alike else "each under its own rules",
            f"seed {self.seed}",
            f"{min(group.scores[0].games for group in self.groups):,} games a match",
        ]
        if self.sample is not None:
            parts.append("sampled moves" if self.sample else "best moves")
        return "; ".join(parts)

    @property
    def summary(self) -> str:
        """The finding: the first group's win share, and which of the others differ from it by more than chance."""
        first, sentences = self.groups[0], []
        for place, score in enumerate(first.scores):
            sentence = f"Against {score.against}, the first group ({first.label}) wins {percent(score.win_share)}"
            sentences.append(f"{sentence}, where parity is {percent(first.parity)}.")
            intervals = [(f'"{group.label}"', group.scores[place].difference_interval) for group in self.groups]
            if sides := [(label, side_of(interval)) for label, interval in intervals if interval]:
                sentences.append(f"Of the others, {by_side(sides, _VERDICTS)}.")
        if any(len(group.seeds) == 1 for group in self.groups):
            sentences.append("A group needs two seeds or more for an interval.")
        return " ".join(sentences)

    @property
    def _names(self) -> list[str]:
        return self.keys or ["group"]

    def _scores(self) -> Iterator[tuple[Group, Score, list[Score]]]:
        """For each opponent and group: the group, its score, and its control's if it has one."""
        for place in range(len(self.groups[0].scores)):
            for group in self.groups:
                yield group, group.scores[place], group.untrained[place : place + 1]

    def table(self) -> Table:
        """A row for each opponent and group."""
        header = [*self._names, "against", "seeds", "win share", "95% interval"]
        if len(self.groups) > 1:
            header += ["difference", "95% interval"]
        header += ["parity", "cut off"]
        if self.groups[0].untrained:
            header += ["untrained", "95% interval"]
        rows = []
        for group, score, controls in self._scores():
            row = [*group.cells, score.against, str(len(group.seeds)), *_share_cells(score)]
            if len(self.groups) > 1:
                row += [points(score.difference), points_span(score.difference_interval)]
            row += [percent(group.parity), f"{score.truncated:,}"]
            rows.append(row + [cell for control in controls for cell in _share_cells(control)])
        return Table("Final checkpoints", header, rows, len(self._names) + 1, _METHOD)

    def numbers(self) -> Table:
        """`table` for a spreadsheet: shares are plain fractions, and each end of an interval has its own column."""

        def cells(figure: float | None, interval: Interval | None) -> list[str]:
            return ["" if number is None else f"{number:z.4f}" for number in (figure, *(interval or (None, None)))]

        figures = ["win_share", "difference", *(["untrained"] if self.groups[0].untrained else [])]
        header = [*self._names, "against", "seeds", "games", "parity", "truncated"]
        header += [figure + end for figure in figures for end in ("", "_low", "_high")]
        rows = []
        for group, score, controls in self._scores():
            row = [
                *group.cells,
                score.against,
                *map(str, (len(group.seeds), score.games, group.parity, score.truncated)),
            ]
            row += cells(score.win_share, score.interval) + cells(score.difference, score.difference_interval)
            rows.append(row + [cell for control in controls for cell in cells(control.win_share, control.interval)])
        return Table("Final checkpoints", header, rows, len(self._names) + 1)

    def _runs_table(self) -> Table:
        rows = [
            [printable(run), str(seed), *(percent(score.by_seed[place]) for score in group.scores), sha256[:12]]
            for group in self.groups
            for place, (run, seed, sha256) in enumerate(zip(group.runs, group.seeds, group.sha256, strict=True))
        ]
        opponents = [f"against {score.against}" for score in self.groups[0].scores]
        return Table("Each run", ["run", "seed", *opponents, "SHA-256"], rows)

    @property
    def _curve_title(self) -> str:
        return f"Learning curves, against {self.groups[0].scores[0].against} ({self.curve_games:,} games a checkpoint)"

    def _curve_table(self) -> Table:
        """For a terminal: the checkpoints nearest to each quarter of a run."""
        rows = []
        for group in self.groups:
            quarters = [quarter * group.curve[-1].steps / 4 for quarter in (1, 2, 3, 4)]
            nearest = [min(group.curve, key=lambda point: abs(point.steps - steps)) for steps in quarters]
            rows += [[*group.cells, f"{point.steps:,}", *_share_cells(point)] for point in dict.fromkeys(nearest)]
        return Table(self._curve_title, [*self._names, "steps", "win share", "95% interval"], rows, len(self._names))

    def tables(self, *, full: bool = False) -> list[Table]:
        """The curves in brief and the final figures; with `full`, the final figures and each run's."""
        if full:
            return [self.table(), self._runs_table()]
        return [self._curve_table(), self.table()] if self.curve_games else [self.table()]

    def plots(self) -> list[Plot]:
        """The final win shares, then the learning curves."""
        one_parity = len({group.parity for group in self.groups}) == 1
        parity = ("parity", 100 * self.groups[0].parity) if one_parity else None
        plots = []
        for place, score in enumerate(self.groups[0].scores):
            estimates = [
                in_points(group.label + suffix, scores[place].win_share, scores[place].interval)
                for group in self.groups
                for suffix, scores in (("", group.scores), (" (untrained)", group.untrained))
                if scores
            ]
            plots.append(Plot(f"Win share against {score.against}", "win share, %", estimates, parity))
        curves = [
            in_points(group.label, point.win_share, point.interval, point.steps)
            for group in self.groups
            for point in group.curve
        ]
        return [*plots, Plot(self._curve_title, "win share, %", curves, parity, along="training steps")]

    def _figures(self, *, full: bool) -> dict[str, object]:
        return {
            "seed": self.seed,
            "sample": self.sample,
            "curve_games": self.curve_games,
            "method": _METHOD,
            "keys": self.keys,
            "groups": [vars(group) | {"parity": group.parity} for group in self.groups],
            "versions": self.versions,
        }

    def _footer(self) -> list[str]:
        return [f"Versions: {settings_text(self.versions)}"]

    def to_dict(self, *, full: bool = True) -> dict[str, Any]:
        """What `--json` prints, and the report's results.json holds."""
        return super().to_dict(full=full)
