"""What the reports of `evaluate`, `tournament`, `gauntlet` and `crossplay` have in common."""

import platform
import sys
from collections.abc import Sequence
from typing import Any

from authors_env.agents.base import Agent
from authors_env.arena.display import rules_text
from authors_env.arena.entrants import same_game
from authors_env.arena.findings import listing
from authors_env.arena.report import Report, plain, settings_text
from authors_env.arena.results import Result
from authors_env.arena.scoreboard import Scoreboard
from authors_env.arena.training_records import trained_tables
from authors_env.rules import Rules
from authors_env.support.importing import origin
from authors_env.version import __version__

_MAIN_FIGURES = (
    "agent",
    "against",
    "games",
    "win_share",
    "interval",
    "parity",
    "books",
    "truncated",
    "trained_against",
)


def _identity(agent: Agent, rules: Rules) -> dict[str, Any]:
    """What tells this agent from any other, as far as that is known."""
    checkpoint, source = getattr(agent, "checkpoint", None), origin(getattr(agent, "target", None))
    identity = {
        "name": agent.name,
        "sha256": getattr(source or checkpoint or agent, "sha256", None),
        "steps": getattr(checkpoint, "steps", None),
        "sample": getattr(agent, "sample", None),
        "samples": getattr(agent, "samples", None),
        **(vars(agent.encoding) if hasattr(agent, "encoding") else {}),
        **getattr(agent, "settings", {}),
    }
    if checkpoint and not any(same_game(rules, table) for table in trained_tables(checkpoint)):
        identity["trained_on"] = rules_text(checkpoint.rules)
    return {key: value for key, value in identity.items() if value is not None}


def _versions() -> dict[str, str]:
    used: list[str] = [name for name in ("numpy", "numba", "scipy", "torch") if name in sys.modules]
    libraries = {name: str(sys.modules[name].__version__) for name in used}
    return {"authors-env": __version__, "python": platform.python_version(), **libraries}


def figures_of(result: Result, *, full: bool) -> dict[str, Any]:
    """A result for JSON: its main figures, or all of them with `full` or where its habits were counted."""
    figures: dict[str, Any] = plain(result)
    for name, used in result.usage.items():
        figures["usage"][name]["replaced_share"] = used.replaced_share
    if full or result.habits:
        return figures
    shown = [*_MAIN_FIGURES, *(key for key in ("partner", "usage") if figures[key])]
    return {key: value for key, value in figures.items() if key in shown}


class Outcome(Report):
    """The report of some matches under one set of rules.

    Attributes:
        results: One for each match.
        rules: Those that were played by.
        seed: Fixed the deals and the agents' random choices.
        games: In each match.
        deals: The same number, since each game has a deal of its own.
        interrupted: Whether the run ended early. The figures are then those of the games finished.
        agents: Each one's name and settings, the SHA-256 of its file, and `trained_on` if it learnt other rules.
        versions: Of this package and of the libraries that it used.
        batch_size: The one that was asked for, if any.
    """

    results: Sequence[Result]
    batch_size: int | None = None

    def __init__(self, board: Scoreboard) -> None:
        schedule = board.schedule
        self.rules, self.seed = schedule.rules, schedule.seed
        self.games = self.deals = board.games
        self.interrupted = board.games < schedule.games
        self.versions = _versions()
        self.agents: list[dict[str, Any]] = []
        for agent in schedule.agents:
            if (identity := _identity(agent, self.rules)) not in self.agents:
                self.agents.append(identity)
        self.notes = []
        if self.interrupted:
            self.notes.append(f"Interrupted after {board.games:,} of {schedule.games:,} games a match.")
        for rules in dict.fromkeys(agent["trained_on"] for agent in self.agents if "trained_on" in agent):
            names = listing([agent["name"] for agent in self.agents if agent.get("trained_on") == rules])
            self.notes.append(f"{names} trained under other rules ({rules}) than these ({rules_text(self.rules)}).")

    @property
    def heading(self) -> str:
        """The rules, the seed and the number of games, in a line."""
        return f"{rules_text(self.rules)}; seed {self.seed}; {self.games:,} games a match"

    def _figures(self, *, full: bool) -> dict[str, object]:
        results = [figures_of(result, full=full) for result in self.results]
        figures: dict[str, object] = {"rules": self.rules, "seed": self.seed, "results": results}
        if full or self.interrupted:
            figures["interrupted"] = self.interrupted
        if full:
            figures |= {"batch_size": self.batch_size, "agents": self.agents, "versions": self.versions}
        return figures

    def _footer(self) -> list[str]:
        return [
            f"Seed: {self.seed}" + (f"; batch size: {self.batch_size}" if self.batch_size else ""),
            f"Rules: {settings_text(self.rules.to_dict(resolved=True))}",
            f"Versions: {settings_text(self.versions)}",
            *(f"Agent: {settings_text(agent)}" for agent in self.agents if len(agent) > 1),
        ]
