"""Measures one agent against others."""

import itertools
from collections.abc import Iterator
from typing import Any

from authors_env.agents.names import make_agent, own_rules
from authors_env.arena.defaults import EVALUATION_GAMES
from authors_env.arena.exhibits import Plot, Table, habits_table, in_points, results_table, seat_table
from authors_env.arena.matches import Match, Schedule, agent_seed
from authors_env.arena.outcome import Outcome, plain
from authors_env.arena.results import Result
from authors_env.arena.running import checked_batch_size, checked_games, run
from authors_env.arena.scoreboard import Scoreboard
from authors_env.arena.statistics import Interval
from authors_env.errors import AuthorsError
from authors_env.rules import OPTIONS, Rules
from authors_env.support.files import PathLike
from authors_env.support.seeds import checked_seed
from authors_env.support.values import choice, flag

_AGENT_OPTIONS = ("name", "observation", "history_length", "version", "samples")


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
            tables += [
                habits_table(["match", "role"], played, claims=self.rules.teams),
                seat_table(self.results, self.rules),
            ]
        return tables

    def plots(self) -> list[Plot]:
        shares = [in_points(f"{one.agent} v {one.against}", one.win_share, one.interval) for one in self]
        gaps = [
            in_points(f"{pair.agent} − {pair.other}, v {pair.against}", pair.difference, pair.interval)
            for pair in self.comparisons
        ]
        plots = [Plot("Win share", "win share, %", shares, ("parity", 100 * self[0].parity))]
        return [*plots, Plot("Paired difference", "points of win share", gaps, ("equal", 0))] if gaps else plots


def _listed(agents: Any) -> list[Any]:
    return [] if agents is None else list(agents) if isinstance(agents, list | tuple) else [agents]


def evaluate(
    agent: Any,
    against: Any = "closer",
    game: str | Rules | None = None,
    games: int = EVALUATION_GAMES,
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
    `options` are those of `Rules`, and `agent`'s own `name`, `observation`, `history_length`, `version` or `samples`.
    Without `game`, a checkpoint brings its own rules.
    `games`, for each opponent, is rounded up to whole deals. Ctrl-C returns the deals finished, as `interrupted`.
    """
    games, seed, batch_size = checked_games(games), checked_seed(seed), checked_batch_size(batch_size)
    candidates, opponents, partners = [agent, *_listed(compare)], _listed(against), [] if partner is None else [partner]
    if not opponents:
        raise AuthorsError("against names no opponent")
    given = {choice("option", key, (*OPTIONS, *_AGENT_OPTIONS)): value for key, value in options.items()}
    if len(given) < len(options):
        raise AuthorsError("an option is given twice")
    own = {key: given.pop(key) for key in _AGENT_OPTIONS if key in given}
    specs = [*candidates, *opponents, *partners]
    rules = Rules.of(game or own_rules(specs) or "authors", **given)
    if partners and not rules.teams:
        raise AuthorsError(f"a partner needs a game with teams, like literature; {rules.game} has none")
    shared = {"sample": sample, "trust_pickle": trust_pickle}
    agents = tuple(
        make_agent(spec, rules, agent_seed(seed, index), **shared, **({} if index else own))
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
