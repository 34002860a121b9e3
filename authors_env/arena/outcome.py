"""What an evaluation and a tournament have in common: results, and all that is needed to cite and repeat them."""

import platform
import sys
from abc import ABC, abstractmethod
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
_BRIEF = ("agent", "against", "games", "win_share", "interval", "parity", "books", "truncated")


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


class Outcome(ABC):
    """`interrupted` is true if Ctrl-C stopped the run; the figures are then those of the deals finished."""

    kind: str
    results: list[Result]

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
        options = "".join(f", {key}={value}" for key, value in self.rules.overrides.items() if key != "players")
        return (
            f"{self.rules.game}, {self.rules.players} players{options}; seed {self.seed}; "
            f"{self.games:,} games a match on {self.deals:,} deal{'s' * (self.deals != 1)}"
        )

    @abstractmethod
    def tables(self, *, full: bool = False) -> list[Table]:
        """The figures; with `full`, also those that only the report has room for."""

    @abstractmethod
    def plots(self) -> list[Plot]:
        """What the report draws."""

    def to_dict(self, *, full: bool = False) -> dict[str, Any]:
        """What `--json` prints; with `full`, what the report's JSON holds."""
        results = [
            {
                key: value
                for key, value in plain(result).items()
                if full or key in _BRIEF or result.habits or (key == "partner" and value)
            }
            for result in self.results
        ]
        found = {"rules": self.rules.to_dict(resolved=True), "seed": self.seed, "results": results}
        if full or self.interrupted:
            found["interrupted"] = self.interrupted
        if not full:
            return found
        about = {"batch_size": self.batch_size, "agents": self.agents, "versions": self.versions}
        return {"format": f"authors-{self.kind}", "version": FORMAT_VERSION, **found, **about}

    def __str__(self) -> str:
        return "\n\n".join([self.heading, *map(str, self.tables()), *self.notes])

    __repr__ = __str__
