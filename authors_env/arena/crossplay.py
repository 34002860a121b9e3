"""Partners every agent with every other, to show how much each depends on teammates like itself."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from authors_env.agents.names import make_agent, own_rules
from authors_env.arena.defaults import CROSSPLAY_GAMES
from authors_env.arena.entrants import Entrants, told_apart
from authors_env.arena.exhibits import (
    TERMINAL_WIDTH,
    Plot,
    Table,
    habits_table,
    in_points,
    luck_of,
    percent,
    percent_span,
    points_span,
    square_table,
)
from authors_env.arena.matches import Match, Schedule, agent_seed
from authors_env.arena.outcome import Outcome, plain
from authors_env.arena.results import Gap, Result, Share
from authors_env.arena.running import checked_batch_size, checked_games, run
from authors_env.arena.scoreboard import Scoreboard
from authors_env.errors import AuthorsError
from authors_env.rules import Rules
from authors_env.support.files import PathLike
from authors_env.support.seeds import checked_seed
from authors_env.support.values import flag

MAX_AGENTS = 30
_FULL_SHADE = 0.1  # at least this far from the mean, so that noise stays pale


def _gap(board: Scoreboard, alike: list[int], mixed: list[int]) -> Gap:
    return Gap(Share(*board.mean(alike)), Share(*board.mean(mixed)), *board.difference(alike, mixed))


class Crossplay(Outcome):
    """A `Result` for each agent with each partner. It prints as tables.

    Attributes:
        names: The agents, in the order given.
        matrix: Win shares, as `matrix[agent][partner]`. The diagonal is self-play.
        gap: The mean of the diagonal against the mean of the rest.
        gaps: For each agent's name, its self-play against the rest of its row and column.
    """

    kind = "crossplay"
    results: list[Result]

    def __init__(self, board: Scoreboard, notes: Iterable[str] = ()) -> None:
        super().__init__(board)
        self.names = [agent.name for agent in board.schedule.agents[:-1]]
        self.against = board.schedule.agents[-1].name
        self.results = [board.result(match) for match in range(len(board.schedule.matches))]
        grid = np.arange(len(self.results)).reshape(len(self.names), -1)
        self.matrix = [[self.results[match].win_share for match in row] for row in grid]
        self.gap = _gap(board, grid.diagonal().tolist(), np.setdiff1d(grid, grid.diagonal()).tolist())
        self.gaps = {
            name: _gap(board, [int(grid[own, own])], np.setxor1d(grid[own], grid[:, own]).tolist())
            for own, name in enumerate(self.names)
        }
        self._habits = [([name], board.habits(own)) for own, name in enumerate(self.names) if board.schedule.explain]
        self.notes += notes

    def result(self, agent: str, partner: str) -> Result:
        """One cell of the matrix."""
        for result in self.results:
            if (result.agent, result.partner) == (agent, partner):
                return result
        raise AuthorsError(f"there was no match of {agent!r} partnered with {partner!r}")

    @property
    def summary(self) -> str:
        gap, best = self.gap, self._by_cross_play()[0]
        return (
            f"Against {self.against}, teams of one agent win {percent(gap.self_play.win_share)} and mixed teams "
            f"{percent(gap.cross_play.win_share)}: a gap of {100 * gap.difference:+.1f} points "
            f"({points_span(gap.interval)}), {luck_of(gap.interval)}."
        ) + f" Mixed teams win most with {best} in them." * (len(self.names) > 2)

    def _by_cross_play(self) -> list[str]:
        return sorted(self.names, key=lambda name: (-self.gaps[name].cross_play.win_share, -self.gaps[name].difference))

    def to_dict(self, *, full: bool = False) -> dict[str, Any]:
        figures = {"names": self.names, "against": self.against, "matrix": self.matrix}
        gap = plain(self.gap)
        figures |= {"self_play": gap.pop("self_play"), "cross_play": gap.pop("cross_play"), "gap": gap}
        gaps = [{"agent": name, **plain(own)} for name, own in self.gaps.items()]
        return super().to_dict(full=full) | figures | {"gaps": gaps}

    def _heat_map(self, fit: int | None) -> Table:
        deviations = np.array(self.matrix) - np.mean(self.matrix)
        shades = (deviations / max(np.abs(deviations).max(), _FULL_SHADE)).tolist()
        cells = [[percent(share) for share in row] for row in self.matrix]
        title = f"Win share of each row partnered with each column, against {self.against}"
        note = (
            "The row has one seat, and the column the others of its team; the diagonal is self-play. "
            f"Blue is above the mean of {percent(float(np.mean(self.matrix)))}, and orange below."
        )
        return square_table(title, self.names, cells, fit=fit, shades=shades, over="partnered with", note=note)

    def _all_gaps(self) -> list[tuple[str, Gap]]:
        return [*((name, self.gaps[name]) for name in self._by_cross_play()), ("all", self.gap)]

    def tables(self, *, full: bool = False) -> list[Table]:
        rows = [
            [
                *(name, percent(gap.self_play.win_share), percent(gap.cross_play.win_share)),
                *(f"{100 * gap.difference:+.1f}", points_span(gap.interval)),
            ]
            for name, gap in self._all_gaps()
        ]
        header = ["agent", "self-play", "cross-play", "gap, points", "95% interval"]
        note = "An agent's cross-play is the mean of its row and its column, without the diagonal."
        tables = [
            self._heat_map(None if full else TERMINAL_WIDTH),
            Table("Self-play and cross-play", header, rows, 1, note),
        ]
        ranked = sorted(self.results, key=lambda result: -result.win_share)
        if shown := [result for result in ranked if full or result.truncated]:
            rows = [
                [
                    *(one.agent, str(one.partner), percent(one.win_share), percent_span(one.interval)),
                    *(f"{one.books:.2f}", f"{one.truncated:,}"),
                ]
                for one in shown
            ]
            title = "Teams, from the best down" if full else "Teams with games that were cut off"
            tables.append(Table(title, ["agent", "partner", "win share", "95% interval", "books", "cut off"], rows, 2))
        if self._habits:
            tables.append(habits_table(["agent"], self._habits, claims=True))
        return tables

    def plots(self) -> list[Plot]:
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
    """Partner each of `agents` with each, itself included, against a team of `against`, all on the same deals.

    In each match one agent has a single seat, and its partner the other seats of that team.
    Without `game`, the rules are the first checkpoint's, or else Literature's. `options` are those of `Rules`.
    The other arguments are as for `evaluate`.
    """
    games, seed, batch_size = checked_games(games), checked_seed(seed), checked_batch_size(batch_size)
    entrants, opponents = Entrants(agents), Entrants(against).specs
    if not 2 <= (count := len(entrants.specs)) <= MAX_AGENTS:
        raise AuthorsError(f"cross-play takes from 2 to {MAX_AGENTS} agents, not {count}")
    if len(opponents) != 1:
        raise AuthorsError(f"cross-play is against one fixed team, so against names one agent, not {len(opponents)}")
    specs = [*entrants.specs, *opponents]
    rules = Rules.of(game or own_rules(specs) or "literature", **options)
    if not rules.teams:
        raise AuthorsError(f"cross-play needs a game with teams, like literature; {rules.game} has none")
    *players, opponent = (
        make_agent(
            spec, rules, agent_seed(seed, index), sample=sample, trust_pickle=trust_pickle, trust_code=trust_code
        )
        for index, spec in enumerate(specs)
    )
    matches = tuple(Match(agent, count, partner) for agent, partner in itertools.product(range(count), repeat=2))
    explain = flag("explain", explain) or report is not None
    schedule = Schedule(
        rules, seed, (*told_apart(players), opponent), matches, games, True, explain, batch_size, threads
    )
    board = Scoreboard(schedule, joint=True)
    return run(board, lambda final: Crossplay(final, entrants.notes), report, overwrite=overwrite, progress=progress)
