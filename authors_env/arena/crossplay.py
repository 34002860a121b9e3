"""Partners every agent with every other, to show how much each depends on teammates like itself."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from authors_env.agents.base import Agent
from authors_env.arena.defaults import CROSSPLAY_GAMES
from authors_env.arena.display import Plot, Table, in_points, percent, points, points_span
from authors_env.arena.entrants import Entrants, table_rules, told_apart
from authors_env.arena.findings import lead_in_win_share, side_of
from authors_env.arena.matches import Match
from authors_env.arena.outcome import Outcome
from authors_env.arena.result_tables import habits_table, results_table, square_table
from authors_env.arena.results import Gap, Result
from authors_env.arena.running import Arena
from authors_env.arena.scoreboard import Scoreboard
from authors_env.errors import AuthorsError
from authors_env.rules import Rules
from authors_env.support.files import PathLike

MAX_AGENTS = 30
_FULL_SHADE = 0.1  # at least this far from the mean, so that noise stays pale


def _gap(board: Scoreboard, alike: list[int], mixed: list[int], compared: int = 1) -> Gap:
    return Gap(board.share([alike]), board.share([mixed]), *board.difference([alike], [mixed], compared))


class Crossplay(Outcome):
    """What `crossplay` found. It prints as tables.

    Attributes:
        names: The agents, in the order given.
        against: The name of the other team.
        results: One for each agent with each partner.
        matrix: Win shares, as `matrix[agent][partner]`. The diagonal is self-play.
        gap: The mean of the diagonal against the mean of the rest.
        gaps: For each agent's name, its self-play against the rest of its row and column.
        best: The agent whose mixed teams beat every other's by more than chance, or None. It takes three agents.
    """

    kind = "crossplay"
    results: list[Result]

    def __init__(self, board: Scoreboard, players: Sequence[Agent]) -> None:
        super().__init__(board)
        self.names = [player.name for player in players]
        self.results = [board.result(match) for match in range(len(board.schedule.matches))]
        self.against = self.results[0].against
        grid = np.arange(len(self.results)).reshape(len(players), -1)
        self.matrix = [[self.results[match].win_share for match in row] for row in grid]
        diagonal = grid.diagonal().tolist()
        self.gap = _gap(board, diagonal, np.setdiff1d(grid, diagonal).tolist())
        mixed = {name: np.setxor1d(grid[own], grid[:, own]).tolist() for own, name in enumerate(self.names)}
        self.gaps = {
            name: _gap(board, [alike], mixed[name], compared=len(players))
            for name, alike in zip(self.names, diagonal, strict=True)
        }
        # Two agents have the same mixed teams, so neither can lead.
        lead = lead_in_win_share(board, [(name, [matches]) for name, matches in mixed.items()], " in mixed teams")
        self.best = lead.best
        self._lead = f" {lead.sentence}" if len(players) > 2 else ""
        self._habits = [([player.name], habits) for player in players if (habits := board.habits(player))]

    def result(self, agent: str, partner: str) -> Result:
        """The result of the `agent` of this name, with the one named `partner` in the other seats of its team."""
        for result in self.results:
            if (result.agent, result.partner) == (agent, partner):
                return result
        raise AuthorsError(f"there was no match of {agent!r} partnered with {partner!r}")

    @property
    def summary(self) -> str:
        """The finding, in a sentence or two."""
        gap = self.gap
        verdict = f"a gap of {points(gap.difference)} points" if side_of(gap.interval) else "which may be chance"
        return (
            f"Against {self.against}, teams of one agent win {percent(gap.self_play.win_share)} and mixed teams "
            f"{percent(gap.cross_play.win_share)}, {verdict} ({points_span(gap.interval)} points). "
            f"Parity is {percent(self.results[0].parity)}.{self._lead}"
        )

    def _figures(self, *, full: bool) -> dict[str, object]:
        return super()._figures(full=full) | {
            "names": self.names,
            "against": self.against,
            "matrix": self.matrix,
            "self_play": self.gap.self_play,
            "cross_play": self.gap.cross_play,
            "gap": {"difference": self.gap.difference, "interval": self.gap.interval},
            "gaps": [{"agent": name, **vars(gap)} for name, gap in self.gaps.items()],
            "best": self.best,
        }

    def _heat_map(self, *, full: bool) -> Table:
        mean = float(np.mean(self.matrix))
        deviations = np.array(self.matrix) - mean
        shades = deviations / max(np.abs(deviations).max(), _FULL_SHADE)
        title = f"Win share of each row partnered with each column, against {self.against}"
        note = (
            "The row has one seat, and the column the others of its team; the diagonal is self-play. "
            f"Blue is above the mean of {percent(mean)}, and orange below."
        )
        table = square_table(title, self.names, self.matrix, full=full)
        return replace(table, shades=shades.tolist(), over="partnered with", note=note)

    def _all_gaps(self) -> list[tuple[str, Gap]]:
        return [*sorted(self.gaps.items(), key=lambda named: -named[1].cross_play.win_share), ("all", self.gap)]

    def _gaps_table(self) -> Table:
        rows = []
        for name, gap in self._all_gaps():
            shares = percent(gap.self_play.win_share), percent(gap.cross_play.win_share)
            rows.append([name, *shares, points(gap.difference), points_span(gap.interval)])
        header = ["agent", "self-play", "cross-play", "difference", "95% interval"]
        note = (
            "An agent's cross-play is the mean of its row and its column, without the diagonal. "
            "Differences are in points, and the single agents' intervals are widened for their number."
        )
        return Table("Self-play and cross-play", header, rows, note=note)

    def tables(self, *, full: bool = False) -> list[Table]:
        """The matrix and the gaps; and a row for each team, with `full` or where its games need one."""
        tables = [self._heat_map(full=full), self._gaps_table()]
        if full or any(result.truncated or result.usage for result in self.results):
            ranked = sorted(self.results, key=lambda result: -result.win_share)
            tables.append(results_table("Teams", ranked, "partner"))
        if self._habits:
            tables.append(habits_table(["agent"], self._habits, claims=True))
        return tables

    def plots(self) -> list[Plot]:
        """The gaps."""
        gaps = [in_points(name, gap.difference, gap.interval) for name, gap in self._all_gaps()]
        return [Plot("Self-play less cross-play", "points of win share", gaps, ("no gap", 0))]


def crossplay(
    agents: Any,
    against: Any = "closer",
    game: str | Rules | None = None,
    games: int = CROSSPLAY_GAMES,
    seed: int | None = 0,
    *,
    sample: bool | None = None,
    trust_pickle: bool = False,
    trust_code: bool = False,
    explain: bool = False,
    report: PathLike | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    batch_size: int | None = None,
    threads: int | None = None,
    **options: Any,
) -> Crossplay:
    """Partner each agent with each, itself included, against one fixed team. No two games have the same deal.

    In each match one agent has a single seat, and its partner the other seats of that team.
    The arguments that are not listed here are those of `evaluate`.

    Args:
        agents: From 2 to 30. A glob or a folder stands for the files in it.
        against: The agent of the other team.
        game: A preset or `Rules` with teams. Without it, the rules are the checkpoints', or else Literature's.
        **options: Those of `Rules`.
    """
    arena = Arena(
        games, seed, sample, trust_pickle, trust_code, explain, report, overwrite, progress, batch_size, threads
    )
    entrants, opponents = Entrants(agents), Entrants(against).specs
    if not 2 <= len(entrants.specs) <= MAX_AGENTS:
        raise AuthorsError(f"cross-play takes from 2 to {MAX_AGENTS} agents, not {len(entrants.specs)}")
    if len(opponents) != 1:
        raise AuthorsError(f"cross-play is against one fixed team, so against names one agent, not {len(opponents)}")
    specs = [*entrants.specs, *opponents]
    rules = table_rules(specs, game, options, default="literature")
    if not rules.teams:
        raise AuthorsError(f"cross-play needs a game with teams, like literature; {rules.game} has none")
    *made, opponent = (arena.agent(spec, rules, place) for place, spec in enumerate(specs))
    players = told_apart(made)
    teams = itertools.product(players, repeat=2)
    matches = [Match(agent, (opponent,), (partner,), deals) for deals, (agent, partner) in enumerate(teams)]
    return arena.run(arena.schedule(rules, matches), lambda board: Crossplay(board, players), entrants.notes)
