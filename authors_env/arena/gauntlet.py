"""The fixed benchmark: the same deals against the same panel, for everyone."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from authors_env.agents.names import make_agent, own_rules
from authors_env.arena import panel
from authors_env.arena.entrants import MAX_AGENTS, Entrants, split_options, told_apart
from authors_env.arena.exhibits import (
    Plot,
    Table,
    habits_by_role,
    in_points,
    luck_of,
    percent,
    percent_span,
    seat_table,
)
from authors_env.arena.matches import Match, Schedule, agent_seed
from authors_env.arena.outcome import Outcome, figures_of, plain
from authors_env.arena.results import PanelResult, Share
from authors_env.arena.running import checked_batch_size, run
from authors_env.arena.scoreboard import Scoreboard
from authors_env.arena.statistics import seeds_and_deals_interval
from authors_env.errors import AuthorsError
from authors_env.rules import OPTIONS, Rules
from authors_env.support.files import PathLike
from authors_env.support.values import flag

MARK = "†"


def marked(text: str, result: PanelResult) -> str:
    return f"{text} {MARK}" if result.trained_against else text


@dataclass(frozen=True)
class SeedResults:
    """One agent of a gauntlet, with intervals over deals alone."""

    agent: str
    results: list[PanelResult]
    mean: Share


class Gauntlet(Outcome):
    """The figures of the benchmark. With several agents they are means, and their intervals cover the seeds too.

    Attributes:
        version: Of the gauntlet. Cite it with the figures.
        results: One for each member of the panel.
        mean: Over the panel.
        worst: The result with the lowest win share.
        seeds: Each agent's own figures.
    """

    kind = "gauntlet"
    results: list[PanelResult]

    def __init__(self, board: Scoreboard, met: Sequence[bool], notes: Iterable[str] = ()) -> None:
        super().__init__(board)
        self.version = panel.VERSION
        size = len(panel.BOTS) + len(panel.NETWORKS)
        grid = [list(range(first, first + size)) for first in range(0, len(met), size)]

        def pooled(matches: list[int]) -> PanelResult:
            return PanelResult(**vars(board.pooled(matches)), trained_against=any(met[match] for match in matches))

        self.seeds = [
            SeedResults(board.result(row[0]).agent, [pooled([match]) for match in row], Share(*board.mean(row)))
            for row in grid
        ]
        self.results = []
        for member in range(size):
            result, shares = (
                pooled([row[member] for row in grid]),
                [seed.results[member].win_share for seed in self.seeds],
            )
            self.results.append(replace(result, interval=seeds_and_deals_interval(shares, result.interval)))
        mean, over_deals = board.mean(range(len(met)))
        self.mean = Share(mean, seeds_and_deals_interval([seed.mean.win_share for seed in self.seeds], over_deals))
        self.worst = min(self.results, key=lambda result: result.win_share)
        if self.interrupted:
            self.notes.append("These are not the gauntlet's figures, which take every deal.")
        if len(grid) > 1:
            self.notes.append(f"The {len(grid)} agents count as seeds of one method: intervals cover seeds and deals.")
        if any(met):
            self.notes.append(f"{MARK} The checkpoint's own record says that it trained with this opponent.")
        self.notes += notes

    @property
    def heading(self) -> str:
        return f"Gauntlet {self.version}: {super().heading}"

    @property
    def summary(self) -> str:
        worst, (low, high) = self.worst, self.worst.interval
        who = f"{self.seeds[0].agent} wins" if len(self.seeds) == 1 else f"The {len(self.seeds)} seeds win"
        lead, luck = worst.win_share - worst.parity, luck_of((low - worst.parity, high - worst.parity))
        return (
            f"{who} {percent(self.mean.win_share)} against the panel ({percent_span(self.mean.interval)}). "
            f"The worst match is {percent(worst.win_share)} against {marked(worst.against, worst)}: "
            f"{100 * abs(lead):.1f} points {'below' if lead < 0 else 'above'} parity, "
            f"{luck}{' and seeds' * (len(self.seeds) > 1)}."
        )

    def to_dict(self, *, full: bool = False) -> dict[str, Any]:
        worst = {key: getattr(self.worst, key) for key in ("win_share", "interval", "against", "trained_against")}
        seeds = [
            {"agent": seed.agent, "results": [figures_of(one, full=full) for one in seed.results], "mean": seed.mean}
            for seed in self.seeds
        ]
        figures = {"gauntlet": self.version, "mean": self.mean, "worst": worst}
        return {**super().to_dict(full=full), **plain(figures | {"seeds": seeds} if full or seeds[1:] else figures)}

    def _in_rank(self) -> list[PanelResult]:
        return sorted(self.results, key=lambda result: -result.win_share)

    def tables(self, *, full: bool = False) -> list[Table]:
        results = self._in_rank() if full else self.results
        rows = [
            [
                *(marked(one.against, one), percent(one.win_share), percent_span(one.interval)),
                *(f"{one.games:,}", f"{one.books:.2f}", f"{one.truncated:,}"),
            ]
            for one in results
        ]
        for label, share in (("mean", self.mean), (marked("worst", self.worst), self.worst)):
            rows.append([label, percent(share.win_share), percent_span(share.interval), "", "", ""])
        header = ["against", "win share", "95% interval", "games", "books", "cut off"]
        tables = [Table(f"Results (parity {percent(self.worst.parity)})", header, rows)]
        if len(self.seeds) > 1:
            rows = [
                [
                    seed.agent,
                    percent(seed.mean.win_share),
                    *(marked(percent(one.win_share), one) for one in seed.results),
                ]
                for seed in sorted(self.seeds, key=lambda seed: -seed.mean.win_share)
            ]
            tables.append(Table("Each seed", ["agent", "mean", *(one.against for one in self.results)], rows))
        if self.worst.habits:
            who = self.seeds[0].agent if len(self.seeds) == 1 else "all seeds"
            shown = [replace(one, agent=who, against=marked(one.against, one)) for one in results]
            tables += [
                habits_by_role([(f"v {one.against}", one) for one in shown], self.rules),
                seat_table(shown, self.rules),
            ]
        return tables

    def plots(self) -> list[Plot]:
        shares = [in_points(marked(f"v {one.against}", one), one.win_share, one.interval) for one in self._in_rank()]
        shares.append(in_points("mean", self.mean.win_share, self.mean.interval))
        return [Plot("Win share", "win share, %", shares, ("parity", 100 * self.worst.parity))]


def _default_table(game: str | Rules | None, specs: Sequence[Any]) -> Rules:
    asked = Rules.of(game or own_rules(specs) or "authors")
    rules = Rules.preset(asked.game)
    if game and asked.to_dict(resolved=True) != rules.to_dict(resolved=True):
        raise AuthorsError(f"the gauntlet is played only at a preset's default table; for {asked}, use evaluate")
    return rules


def played(
    agents: Any,
    game: str | Rules | None,
    games: int,
    *,
    explain: bool = False,
    report: PathLike | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    batch_size: int | None = None,
    threads: int | None = None,
    **options: Any,
) -> Gauntlet:
    """The first `games` of each of the gauntlet's matches. `options` go to each agent."""
    entrants, batch_size = Entrants(agents), checked_batch_size(batch_size)
    if not 1 <= (count := len(entrants.specs)) <= MAX_AGENTS:
        raise AuthorsError(f"a gauntlet takes from 1 to {MAX_AGENTS} agents, not {count}")
    rules = _default_table(game, entrants.specs)
    # All get the same seed, so that an agent's figures do not depend on its place in the list.
    players = told_apart(make_agent(spec, rules, agent_seed(panel.SEED, 0), **options) for spec in entrants.specs)
    seated = (*players, *panel.panel(rules))
    matches = tuple(
        Match(ours, theirs, ours) for ours, theirs in itertools.product(range(count), range(count, len(seated)))
    )
    met = [panel.trained_against(seated[match.agent], seated[match.against]) for match in matches]
    explain = flag("explain", explain) or report is not None
    schedule = Schedule(rules, panel.SEED, seated, matches, games, False, explain, batch_size, threads)
    return run(
        Scoreboard(schedule, joint=True),
        lambda final: Gauntlet(final, met, entrants.notes),
        report,
        overwrite=overwrite,
        progress=progress,
        columns={"trained_against": list(map(int, met))},
    )


def gauntlet(
    agents: Any,
    game: str | Rules | None = None,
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
) -> Gauntlet:
    """Play the benchmark: fixed deals against a fixed panel, at a preset's default table. It needs the `train` extra.

    `agents` is one agent, or a list or glob of several, which count as training seeds of one method.
    Without `game`, the preset is the first checkpoint's, or else `authors`. `options` are the agents' own, such as
    `observation`. The other arguments are as for `evaluate`; `sample` does not reach the panel.
    """
    own, fixed = split_options(options, (*OPTIONS, "games", "seed"))
    if fixed:
        raise AuthorsError(f"the gauntlet fixes its rules, games and seed; to set {', '.join(fixed)}, use evaluate")
    own |= {"sample": sample, "trust_pickle": trust_pickle, "trust_code": trust_code}
    running: dict[str, Any] = {"report": report, "overwrite": overwrite, "progress": progress, "threads": threads}
    return played(agents, game, panel.GAMES, explain=explain, batch_size=batch_size, **running, **own)
