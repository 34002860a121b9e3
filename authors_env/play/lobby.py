"""Sets up tables: the one that the command line asks for, and those chosen on the start page."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from authors_env.agents.base import Agent
from authors_env.errors import AuthorsError
from authors_env.play.lineup import Lineup
from authors_env.play.table import Table
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key


@dataclass(frozen=True)
class TableSetup:
    """The rules, the person's seat, and the agents by name. Where no agent is named, `Lineup` chooses."""

    rules: Rules = field(default_factory=Rules)
    seat: int = 0
    against: Sequence[str] = ()
    partners: Sequence[str] = ()
    adviser: str | None = None


class Lobby:
    """Has one table at a time, which is `table`, made from `setup`. At first there is none.

    Args:
        command_setup: The table that the command line asks for.
        seed: Fixes the deals and the agents' choices at every table.
        save_to: The replay file to keep. Later games get a number after its name.
        **trust: `trust_pickle` and `trust_code`, as `make_agent` takes them.
    """

    def __init__(self, command_setup: TableSetup, seed: int, save_to: Path | None = None, **trust: bool) -> None:
        self.command_setup = self.setup = command_setup
        self.table: Table | None = None
        self._seed, self._save_to, self._trust = seed, save_to, trust
        self._tables_opened = 0

    def open(self, setup: TableSetup, report: Callable[[str], None] = lambda _work: None) -> Table:
        """Replace the table with one made from `setup`, unless that fails. `report` is told what takes the time."""
        seed = stream_key(self._seed, "table", self._tables_opened) if self._tables_opened else self._seed
        lineup = Lineup(setup.rules, seed, **self._trust)
        report("Loading the players")
        agents = lineup.seated(setup.seat, setup.against, setup.partners)
        adviser = self._named_adviser(lineup, setup)
        report("Dealing the cards")
        table = Table(lineup, setup.seat, agents, adviser, self._save_to)
        self.close()
        self.table, self.setup = table, setup
        self._tables_opened += 1
        return table

    def close(self) -> None:
        """Save the table's game, if saving was asked for, and release its agents."""
        if self.table is not None:
            self.table.save()
            self.table.lineup.close()

    def _named_adviser(self, lineup: Lineup, setup: TableSetup) -> Agent | None:
        """A named adviser is checked at once. The default one may need torch, so it waits for the first hint."""
        if setup.adviser is None:
            return None
        try:
            return lineup.adviser(setup.adviser)
        except AuthorsError as error:
            if setup is self.command_setup:
                raise
            print(f"authors: the usual adviser stands in at this table ({error})", file=sys.stderr)
            return None
