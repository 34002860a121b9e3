"""What all kinds of measurement have in common: results, and all that is needed to cite and repeat them."""

import platform
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from authors_env import __version__
from authors_env.agents.base import Agent
from authors_env.arena.exhibits import Plot, Table
from authors_env.arena.results import Result
from authors_env.arena.scoreboard import Scoreboard
from authors_env.support.importing import origin

FORMAT_VERSION = 1
_BRIEF = ("agent", "against", "games", "win_share", "interval", "parity", "books", "truncated", "trained_against")


def _identity(agent: Agent) -> dict[str, Any]:
    checkpoint, source = getattr(agent, "checkpoint", None), origin(getattr(agent, "target", None))
    found = {
        "name": agent.name,
        "sha256": getattr(source or checkpoint or agent, "sha256", None),
        "steps": getattr(checkpoint, "steps", None),
        "sample": getattr(agent, "sample", None),
        "samples": getattr(agent, "samples", None),
        **(vars(agent.encoding) if hasattr(agent, "encoding") else {}),
    }
    return {key: value for key, value in found.items() if value is not None}


def _versions() -> dict[str, str]:
    used: list[str] = [name for name in ("numpy", "numba", "scipy", "torch") if name in sys.modules]
    libraries = {name: str(sys.modules[name].__version__) for name in used}
    return {"authors-env": __version__, "python": platform.python_version(), **libraries}


def plain(figures: Any) -> Any:
    """A result as what JSON would give back."""
    if hasattr(figures, "__dataclass_fields__"):
        figures = asdict(figures)
    if isinstance(figures, dict):
        return {key: plain(value) for key, value in figures.items()}
    return [plain(value) for value in figures] if isinstance(figures, list | tuple) else figures


def figures_of(result: Result, *, full: bool) -> dict[str, Any]:
    """A result for JSON: its main figures, or all of them with `full` or where its habits were counted."""
    everything = full or result.habits
    return {
        key: value
        for key, value in plain(result).items()
        if everything or key in _BRIEF or (key == "partner" and value)
    }


class Outcome(ABC):
    """The figures of some matches. It prints as tables.

    Attributes:
        results: One for each match.
        interrupted: Whether the run ended early. The figures are then those of the deals finished.
        agents: Each one's name and settings, and the SHA-256 of its file.
        notes: What a reader of the figures should know.
        report: The path of the report's page, if one was written.
    """

    kind: str
    results: Sequence[Result]

    def __init__(self, board: Scoreboard) -> None:
        schedule = board.schedule
        self.rules, self.seed, self.deals, self.games = schedule.rules, schedule.seed, board.deals, board.games
        self.interrupted = board.deals < schedule.deals
        self.agents: list[dict[str, Any]] = []
        for identity in map(_identity, schedule.agents):
            if identity not in self.agents:
                self.agents.append(identity)
        self.versions = _versions()
        self.report: Path | None = None
        self.notes: list[str] = []
        if self.interrupted:
            self.notes.append(f"Interrupted after {board.deals:,} of {schedule.deals:,} deals.")
        self.batch_size = schedule.batch_size

    @property
    def heading(self) -> str:
        """The rules, the seed and the number of games, in a line."""
        options = "".join(f", {key}={value}" for key, value in self.rules.overrides.items() if key != "players")
        return (
            f"{self.rules.game}, {self.rules.players} players{options}; seed {self.seed}; "
            f"{self.games:,} games a match on {self.deals:,} deal{'s' * (self.deals != 1)}"
        )

    @property
    @abstractmethod
    def summary(self) -> str:
        """The finding, in a sentence or two."""

    @abstractmethod
    def tables(self, *, full: bool = False) -> list[Table]:
        """The figures; with `full`, also those that only the report has room for."""

    @abstractmethod
    def plots(self) -> list[Plot]:
        """What the report draws."""

    def to_dict(self, *, full: bool = False) -> dict[str, Any]:
        """What `--json` prints; with `full`, what the report's JSON holds."""
        results = [figures_of(result, full=full) for result in self.results]
        found = {"rules": self.rules.to_dict(resolved=True), "seed": self.seed, "results": results}
        if full or self.interrupted:
            found["interrupted"] = self.interrupted
        if not full:
            return found
        about = {"batch_size": self.batch_size, "agents": self.agents, "versions": self.versions}
        return {"format": f"authors-{self.kind}", "version": FORMAT_VERSION, **found, **about}

    def __str__(self) -> str:
        return "\n\n".join([self.heading, *map(str, self.tables()), self.summary, *self.notes])

    __repr__ = __str__
