"""Measures one agent against others."""

import itertools
from collections.abc import Iterator
from typing import Any

from authors_env.agents.names import make_agent, own_rules
from authors_env.arena.exhibits import Plot, Table, habits_table, in_points, percent, percent_span
from authors_env.arena.matches import Match, Schedule, agent_seed
from authors_env.arena.outcome import Outcome, plain
from authors_env.arena.results import Result
from authors_env.arena.running import checked_batch_size, checked_games, run
from authors_env.arena.scoreboard import Scoreboard
from authors_env.arena.statistics import Interval
from authors_env.errors import AuthorsError
from authors_env.files import PathLike
from authors_env.rules import OPTIONS, Rules
from authors_env.seeds import checked_seed
from authors_env.values import flag

GAMES = 2000


class Evaluation(Outcome):
    """A `Result` for each agent and opponent, and the paired `comparisons`. It prints as a table."""

    kind = "evaluation"

    def __init__(self, board: Scoreboard) -> None:
        super().__init__(board)
        self.results = [board.result(match) for match in range(len(board.schedule.matches))]
        self.comparisons = board.comparisons()
        if partner := self.results[0].partner:
            self.notes.append(f"The agent has one seat, and {partner} the others of its team.")

    def __getitem__(self, index: int) -> Result:
        return self.results[index]

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def _only(self) -> Result:
        if len(self) > 1:
            raise AuthorsError(f"this evaluation has {len(self)} results; pick one from its .results")
        return self[0]

    @property
    def win_share(self) -> float:
        """Of the only result."""
        return self._only().win_share

    @property
    def interval(self) -> Interval:
        """Of the only result."""
        return self._only().interval

    def to_dict(self, *, full: bool = False) -> dict[str, Any]:
        found = super().to_dict(full=full)
        return found | {"comparisons": plain(self.comparisons)} if full or self.comparisons else found

    def tables(self, *, full: bool = False) -> list[Table]:
        tables = [results_table(self.results)]
        if self.comparisons:
            rows = [
                [pair.agent, pair.other, pair.against, f"{100 * pair.difference:+.1f}", f"{low:+.1f} to {high:+.1f}"]
                for pair in self.comparisons
                for low, high in [(100 * pair.interval[0], 100 * pair.interval[1])]
            ]
            header = ["agent", "compared with", "against", "points", "95% interval"]
            tables.append(Table("Difference in win share on the same deals", header, rows, 3))
        if self[0].habits:
            played = [
                ([f"{result.agent} v {result.against}", role.replace("against", "opponent")], habits)
                for result in self
                for role, habits in (result.habits or {}).items()
            ]
            tables += [habits_table(["match", "role"], played, claims=self.rules.teams), self._by_seat()]
        return tables

    def _by_seat(self) -> Table:
        place = "team" if self.rules.teams and not self[0].partner else "seat"
        rows = [
            [result.agent, result.against]
            + [
                f"{books:.2f} ({percent(share)})"
                for books, share in zip(result.books_by_seat, result.win_share_by_seat, strict=True)
            ]
            for result in self
        ]
        header = ["agent", "against", *(f"{place} {seat}" for seat in range(len(rows[0]) - 2))]
        return Table(f"Books (and win share) by {place}", header, rows, 2)

    def plots(self) -> list[Plot]:
        shares = [in_points(f"{one.agent} v {one.against}", one.win_share, one.interval) for one in self]
        gaps = [
            in_points(f"{pair.agent} − {pair.other}, v {pair.against}", pair.difference, pair.interval)
            for pair in self.comparisons
        ]
        plots = [Plot("Win share", "win share, %", shares, ("parity", 100 * self[0].parity))]
        return [*plots, Plot("Paired difference", "points of win share", gaps, ("equal", 0))] if gaps else plots


def results_table(results: list[Result]) -> Table:
    rows = [
        [
            *(one.agent, one.against, f"{one.games:,}", percent(one.win_share), percent_span(one.interval)),
            *(percent(one.parity), f"{one.books:.2f}", f"{one.truncated:,}"),
        ]
        for one in results
    ]
    header = ["agent", "against", "games", "win share", "95% interval", "parity", "books", "cut off"]
    note = "Each deal is played with the agent in every seat. Games that are cut off are scored as they stand."
    return Table("Results", header, rows, 2, note)


def listed(agents: Any) -> list[Any]:
    return [] if agents is None else list(agents) if isinstance(agents, list | tuple) else [agents]


def evaluate(
    agent: Any,
    against: Any = "closer",
    game: str | Rules | None = None,
    games: int = GAMES,
    seed: int | None = 0,
    *,
    compare: Any = None,
    partner: Any = None,
    sample: bool | None = None,
    trust_pickle: bool = False,
    explain: bool = False,
    report: PathLike | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    batch_size: int | None = None,
    threads: int | None = None,
    **options: Any,
) -> Evaluation:
    """Play `agent` at a table of each of `against`, on deals that are replayed with it in every seat.

    Agents are anything that `make_agent` takes. Each of `compare` plays the same games, for a paired difference.
    `options` are those of `Rules`; any others go to `agent`. Without `game`, a checkpoint brings its own rules.
    `games`, for each opponent, is rounded up to whole deals. Ctrl-C returns the deals finished, as `interrupted`.
    """
    games, seed, batch_size = checked_games(games), checked_seed(seed), checked_batch_size(batch_size)
    candidates, opponents, partners = [agent, *listed(compare)], listed(against), [] if partner is None else [partner]
    if not opponents:
        raise AuthorsError("against names no opponent")
    specs = [*candidates, *opponents, *partners]
    rules = Rules.of(game or own_rules(specs) or "authors", **{k: options.pop(k) for k in OPTIONS if k in options})
    if partners and not rules.teams:
        raise AuthorsError(f"a partner needs a game with teams, like literature; {rules.game} has none")
    shared = {"sample": sample, "trust_pickle": trust_pickle}
    agents = tuple(
        make_agent(spec, rules, agent_seed(seed, index), **shared, **({} if index else options))
        for index, spec in enumerate(specs)
    )
    matches = tuple(
        Match(ours, len(candidates) + theirs, len(agents) - 1 if partners else ours)
        for ours, theirs in itertools.product(range(len(candidates)), range(len(opponents)))
    )
    pairs = [(match % len(opponents), match) for match in range(len(opponents), len(matches))]
    explain = flag("explain", explain) or report is not None
    schedule = Schedule(rules, seed, agents, matches, games, bool(partners), explain, batch_size, threads)
    return run(Scoreboard(schedule, pairs), Evaluation, report, overwrite=overwrite, progress=progress)
