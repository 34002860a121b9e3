"""Measures one agent against others."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from authors_env.agents.names import make_agent, own_rules
from authors_env.arena.defaults import EVALUATION_GAMES
from authors_env.arena.entrants import MAX_AGENTS, Entrants, split_options
from authors_env.arena.exhibits import (
    Plot,
    Table,
    habits_by_role,
    in_points,
    luck_of,
    percent,
    percent_span,
    points_span,
    results_table,
    seat_table,
)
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
from authors_env.support.values import flag

MAX_MATCHES = 2000


class Evaluation(Outcome):
    """A `Result` for each agent and opponent, and the paired `comparisons`. It prints as a table."""

    kind = "evaluation"
    results: list[Result]

    def __init__(self, board: Scoreboard, notes: Iterable[str] = ()) -> None:
        super().__init__(board)
        schedule = board.schedule
        self.results = [board.result(match) for match in range(len(schedule.matches))]
        self.comparisons = board.comparisons()
        by_agent: dict[int, list[int]] = {}
        for number, match in enumerate(schedule.matches):
            by_agent.setdefault(match.agent, []).append(number)
        # Each agent's matches, from the best agent down.
        self._ranked = sorted(by_agent.values(), key=lambda matches: -sum(self[match].win_share for match in matches))
        self._lead = board.difference(*self._ranked[:2]) if len(by_agent) > 1 else None
        if schedule.mixed_partners:
            names = ", ".join(schedule.agents[index].name for index in schedule.mixed_partners)
            self.notes.append(
                f"The agent has one seat. For each game, each other seat of its team is drawn from: {names}."
            )
        elif partner := self.results[0].partner:
            self.notes.append(f"The agent has one seat, and {partner} the others of its team.")
        self.notes += notes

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

    @property
    def summary(self) -> str:
        best = [self[match] for match in self._ranked[0]]
        if self._lead:
            (lead, interval), second = self._lead, self[self._ranked[1][0]].agent
            against = best[0].against if len(best) == 1 else f"{len(best)} opponents"
            return (
                f"{best[0].agent} does best against {against}: {100 * lead:.1f} points of win share ahead of {second} "
                f"({points_span(interval)}), {luck_of(interval)}."
            )
        hardest = min(best, key=lambda result: result.win_share)
        lead, (low, high) = hardest.win_share - hardest.parity, hardest.interval
        return (
            f"{hardest.agent} wins {percent(hardest.win_share)} ({percent_span(hardest.interval)}) "
            f"against {hardest.against}{', its hardest opponent' * (len(best) > 1)}: "
            f"{100 * abs(lead):.1f} points {'below' if lead < 0 else 'above'} parity, "
            f"{luck_of((low - hardest.parity, high - hardest.parity))}."
        )

    def _in_rank(self) -> list[Result]:
        by_agent = ([self[match] for match in matches] for matches in self._ranked)
        return [result for results in by_agent for result in sorted(results, key=lambda one: -one.win_share)]

    def tables(self, *, full: bool = False) -> list[Table]:
        results = self._in_rank() if full else self.results
        tables = [results_table(results, "Results, from the best down" if full and len(self) > 1 else "Results")]
        if self.comparisons:
            rows = [
                [pair.agent, pair.other, pair.against, f"{100 * pair.difference:+.1f}", points_span(pair.interval)]
                for pair in self.comparisons
            ]
            header = ["agent", "compared with", "against", "points", "95% interval"]
            tables.append(Table("Difference in win share on the same deals", header, rows, 3))
        if self[0].habits:
            labelled = [(f"{result.agent} v {result.against}", result) for result in results]
            tables += [habits_by_role(labelled, self.rules), seat_table(results, self.rules)]
        return tables

    def plots(self) -> list[Plot]:
        shares = [in_points(f"{one.agent} v {one.against}", one.win_share, one.interval) for one in self._in_rank()]
        gaps = [
            in_points(f"{pair.agent} − {pair.other}, v {pair.against}", pair.difference, pair.interval)
            for pair in self.comparisons
        ]
        plots = [Plot("Win share", "win share, %", shares, ("parity", 100 * self[0].parity))]
        return [*plots, Plot("Paired difference", "points of win share", gaps, ("no difference", 0))] if gaps else plots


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
    trust_code: bool = False,
    explain: bool = False,
    report: PathLike | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    batch_size: int | None = None,
    threads: int | None = None,
    **options: Any,
) -> Evaluation:
    """Play `agent` at a table of each of `against`, on deals that are replayed with it in every seat.

    Args:
        agent: Anything that `make_agent` takes. Here and below, a list or a glob stands for several.
        against: Fills the other sides. Each one is a match.
        game: A preset or `Rules`. Without it, a checkpoint brings its own rules.
        games: For each match, rounded up to whole deals.
        seed: Fixes the deals and the agents' luck.
        compare: Plays the same matches, for a paired difference.
        partner: In Literature, the agent's teammates. Of several, one is drawn for each seat and game.
        sample: Whether networks draw their moves. By default they play their best.
        trust_pickle: Allows `.zip` saves, which can run any code.
        trust_code: Allows checkpoints that name the code of their network.
        explain: Also counts how each agent plays, as `Result.habits`.
        report: A folder for report.html, results.json and games.csv.
        overwrite: Replaces an earlier report there.
        progress: False hides the progress on standard error.
        batch_size: Games played side by side.
        threads: For the games; by default every core.
        **options: Those of `Rules`, and `agent`'s own `name`, `observation`, `history_length`, `version`, `samples`
            or `vec_normalize`.

    Returns:
        The results. After Ctrl-C they are those of the deals finished, and `interrupted` is true.

    Raises:
        AuthorsError: For a wrong argument, an agent that fails or a report that cannot be written.
            If any deals were finished, its `outcome` has their results.
    """
    games, seed, batch_size = checked_games(games), checked_seed(seed), checked_batch_size(batch_size)
    entrants = [Entrants(agents) for agents in (agent, compare, against, partner)]
    measured, compared, opponents, partners = (one.specs for one in entrants)
    candidates = [*measured, *compared]
    if not measured or not opponents:
        raise AuthorsError("against names no opponent" if measured else "no agent is named")
    if len(candidates) * len(opponents) > MAX_MATCHES or len(partners) > MAX_AGENTS:
        raise AuthorsError(f"an evaluation takes at most {MAX_MATCHES:,} matches and {MAX_AGENTS} partners")
    own, given = split_options(options, OPTIONS)
    specs = [*candidates, *opponents, *partners]
    rules = Rules.of(game or own_rules(specs) or "authors", **given)
    if partners and not rules.teams:
        raise AuthorsError(f"a partner needs a game with teams, like literature; {rules.game} has none")
    shared = {"sample": sample, "trust_pickle": trust_pickle, "trust_code": trust_code}
    agents = tuple(
        make_agent(spec, rules, agent_seed(seed, index), **shared, **(own if index < len(measured) else {}))
        for index, spec in enumerate(specs)
    )
    teammates = tuple(range(len(specs) - len(partners), len(specs)))
    matches = tuple(
        Match(ours, len(candidates) + theirs, teammates[0] if teammates else ours)
        for ours, theirs in itertools.product(range(len(candidates)), range(len(opponents)))
    )
    pairs = [
        (ours * len(opponents) + theirs, other * len(opponents) + theirs)
        for ours in range(len(measured))
        for other in range(len(measured), len(candidates))
        for theirs in range(len(opponents))
    ]
    explain, mixed = flag("explain", explain) or report is not None, teammates if len(teammates) > 1 else ()
    sets = len(opponents) if compared else 0
    schedule = Schedule(rules, seed, agents, matches, games, bool(partners), explain, batch_size, threads, mixed, sets)
    board, notes = (
        Scoreboard(schedule, pairs, joint=len(candidates) > 1),
        [note for one in entrants for note in one.notes],
    )
    return run(board, lambda final: Evaluation(final, notes), report, overwrite=overwrite, progress=progress)
