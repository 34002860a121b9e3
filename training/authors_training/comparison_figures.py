"""What comparing runs gives, as data, text, JSON and a page."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from authors_env.arena.exhibits import Estimate, Plot, Table, percent, percent_span
from authors_env.arena.outcome import plain
from authors_env.arena.page import page
from authors_env.arena.statistics import SEEDS_METHOD, Interval
from authors_env.rules import Rules
from authors_env.support.labels import printable

FORMAT_VERSION = 1
_METHOD = (
    f"A win share is the mean over a group's seeds, with a {SEEDS_METHOD}; one seed gets none. "
    "All play the same deals, so luck that they share is not in the interval."
)


@dataclass(frozen=True)
class Score:
    """A group against one opponent. `games` is for each seed, and `truncated` counts those cut off in all."""

    against: str
    games: int
    win_share: float
    interval: Interval | None
    by_seed: tuple[float, ...]
    truncated: int


@dataclass(frozen=True)
class CurvePoint:
    """A group's mean against the first opponent, after so many steps of training."""

    steps: int
    win_share: float
    interval: Interval | None


@dataclass(frozen=True)
class Group:
    """Runs that differ only in their seeds. `scores`, and the control's `untrained`, have one for each opponent."""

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
        return 1 / self.rules.sides

    @property
    def cells(self) -> list[str]:
        return [_cell(value) for value in self.settings.values()] or ["all runs"]

    @property
    def label(self) -> str:
        """A word speaks for itself, and any other value needs its key."""
        words = [
            _cell(value) if isinstance(value, str) and value else f"{key.rpartition('.')[2]}={_cell(value)}"
            for key, value in self.settings.items()
        ]
        return ", ".join(words) or "all runs"


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_cell, value))}]"
    return "-" if value in (None, "") else printable(value) if isinstance(value, str) else json.dumps(value)


def _figures(figure: Score | CurvePoint) -> list[str]:
    return [percent(figure.win_share), percent_span(figure.interval) if figure.interval else "-"]


def _estimate(label: str, figure: Score | CurvePoint, steps: int = 0) -> Estimate:
    interval = figure.interval and (100 * figure.interval[0], 100 * figure.interval[1])
    return Estimate(label, 100 * figure.win_share, interval, steps)


def _parity(groups: list[Group]) -> tuple[str, float] | None:
    return ("parity", 100 * groups[0].parity) if len({group.parity for group in groups}) == 1 else None


@dataclass(repr=False)
class RunComparison:
    """The `groups`, and the config `keys` that tell them apart. It prints as a table."""

    keys: list[str]
    groups: list[Group]
    seed: int
    sample: bool
    curve_games: int
    notes: list[str]
    versions: dict[str, str]
    report: Path | None = None

    @property
    def heading(self) -> str:
        """The games that were played, in a line."""
        first, runs = self.groups[0], sum(len(group.runs) for group in self.groups)
        options = "".join(f", {key}={value}" for key, value in first.rules.overrides.items() if key != "players")
        alike = all(group.rules == first.rules for group in self.groups)
        rules = f"{first.rules.game}, {first.rules.players} players{options}" if alike else "each under its own rules"
        games = min(group.scores[0].games for group in self.groups)
        moves = "sampled" if self.sample else "best"
        return f"{runs:,} run{'s' * (runs > 1)}; {rules}; seed {self.seed}; {games:,} games a match; {moves} moves"

    def table(self) -> Table:
        """A row for each opponent and group."""
        names, rows = [*(self.keys or ["group"]), "against"], []
        for opponent in range(len(self.groups[0].scores)):
            for group in self.groups:
                score = group.scores[opponent]
                control = _figures(group.untrained[opponent]) if group.untrained else ["-", "-"]
                figures = [str(len(group.seeds)), *_figures(score), percent(group.parity), f"{score.truncated:,}"]
                rows.append([*group.cells, score.against, *figures, *control])
        header = [*names, "seeds", "win share", "95% interval", "parity", "cut off"]
        header += ["untrained", "95% interval"] * any(group.untrained for group in self.groups)
        return Table("Final checkpoints", header, [row[: len(header)] for row in rows], len(names))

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

    def plots(self) -> list[Plot]:
        """The final win shares, then the learning curves."""
        plots = []
        for opponent, score in enumerate(self.groups[0].scores):
            estimates = [
                _estimate(group.label + suffix, scores[opponent])
                for group in self.groups
                for suffix, scores in (("", group.scores), (" (untrained)", group.untrained))
                if scores
            ]
            plots.append(Plot(f"Win share against {score.against}", "win share, %", estimates, _parity(self.groups)))
        points = [_estimate(group.label, point, point.steps) for group in self.groups for point in group.curve]
        return [*plots, Plot(self._curve_title, "win share, %", points, _parity(self.groups), along="training steps")]

    def _curve_table(self) -> Table:
        """For a terminal: the checkpoints nearest to each quarter of a run."""
        names, rows = self.keys or ["group"], []
        for group in self.groups:
            marks = [quarter * group.curve[-1].steps / 4 for quarter in (1, 2, 3, 4)]
            nearest = [min(group.curve, key=lambda point: abs(point.steps - mark)) for mark in marks]
            rows += [[*group.cells, f"{point.steps:,}", *_figures(point)] for point in dict.fromkeys(nearest)]
        return Table(self._curve_title, [*names, "steps", "win share", "95% interval"], rows, len(names))

    def html(self) -> str:
        """The report's page."""
        footer = [
            "Versions: " + ", ".join(f"{name}={version}" for name, version in self.versions.items()),
            "Beside this page, results.json holds these figures.",
        ]
        exhibits: dict[str, Any] = {"plots": self.plots(), "tables": [self.table(), self._runs_table()]}
        return page("Comparison of runs", self.heading, summary=_METHOD, notes=self.notes, footer=footer, **exhibits)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints, and the report's results.json holds."""
        groups = [
            plain({**vars(group), "rules": group.rules.to_dict(resolved=True), "parity": group.parity})
            for group in self.groups
        ]
        about = {"seed": self.seed, "sample": self.sample, "curve_games": self.curve_games, "method": SEEDS_METHOD}
        stored = {"format": "authors-comparison", "version": FORMAT_VERSION}
        return {**stored, **about, "keys": self.keys, "groups": groups, "notes": self.notes, "versions": self.versions}

    def __str__(self) -> str:
        curves = [self._curve_table()] if self.curve_games else []
        return "\n\n".join([self.heading, *map(str, [*curves, self.table()]), _METHOD, *self.notes])

    __repr__ = __str__
