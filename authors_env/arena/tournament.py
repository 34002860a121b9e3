"""Plays every agent against every other, and rates them."""

import itertools
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from authors_env.agents.names import make_agent, own_rules
from authors_env.arena.defaults import PER_RUN, TOURNAMENT_GAMES
from authors_env.arena.entrants import MAX_AGENTS, Entrants, run_of, told_apart
from authors_env.arena.exhibits import (
    TERMINAL_WIDTH,
    Estimate,
    Plot,
    Table,
    habits_table,
    luck_of,
    percent,
    results_table,
    seat_table,
    square_table,
)
from authors_env.arena.matches import Match, Schedule, agent_seed
from authors_env.arena.outcome import Outcome, plain
from authors_env.arena.ratings import fit_ratings
from authors_env.arena.results import Rating, Result
from authors_env.arena.running import checked_batch_size, checked_games, run
from authors_env.arena.scoreboard import Scoreboard
from authors_env.errors import AuthorsError
from authors_env.rules import Rules
from authors_env.support.files import PathLike
from authors_env.support.seeds import checked_seed
from authors_env.support.values import flag, whole

ANCHOR = "closer"


class Tournament(Outcome):
    """`ratings`, best first, and a `Result` for each agent against each other. It prints as tables."""

    kind = "tournament"
    results: list[Result]

    def __init__(self, board: Scoreboard, notes: Iterable[str] = ()) -> None:
        super().__init__(board)
        schedule = board.schedule
        ways = (False, True) if self.rules.sides == 2 else (False,)
        self.results = [board.result(match, mirrored=way) for way in ways for match in range(len(schedule.matches))]
        names = [agent.name for agent in schedule.agents]
        self.anchor = ANCHOR if ANCHOR in names else None
        fit, unit = fit_ratings(board), np.eye(len(names))
        zero, best = unit[names.index(ANCHOR)] if self.anchor else unit.mean(axis=0), unit[fit.ratings.argmax()]
        self.ratings: list[Rating] = []
        for index in np.argsort(-fit.ratings, kind="stable").tolist():
            (rating, margin), (behind, spread) = fit.gap(unit[index] - zero), fit.gap(best - unit[index])
            checkpoint = getattr(schedule.agents[index], "checkpoint", None)
            self.ratings.append(
                Rating(
                    names[index],
                    rating,
                    (rating - margin, rating + margin),
                    behind,
                    (behind - spread, behind + spread),
                    steps=checkpoint and checkpoint.steps,
                    run=run_of(checkpoint.path) if checkpoint and checkpoint.path else None,
                    habits=board.habits(index) if schedule.explain else None,
                )
            )
        self.notes += notes

    def result(self, agent: str, against: str) -> Result:
        """One cell of the cross-table."""
        for result in self.results:
            if (result.agent, result.against) == (agent, against):
                return result
        raise AuthorsError(f"there was no match of {agent!r} against {against!r}")

    @property
    def summary(self) -> str:
        best, second = self.ratings[:2]
        shown = percent(self.result(best.agent, second.agent).win_share)
        return (
            f"{best.agent} is rated best. It leads {second.agent} by {second.behind:.0f} ± "
            f"{second.behind_interval[1] - second.behind:.0f} points, {luck_of(second.behind_interval)}. "
            f"At a table of that agent it wins {shown}, where parity is {percent(1 / self.rules.sides)}."
        )

    def to_dict(self, *, full: bool = False) -> dict[str, Any]:
        return super().to_dict(full=full) | {"anchor": self.anchor, "ratings": plain(self.ratings)}

    def _ratings_table(self) -> Table:
        with_steps = any(rating.steps is not None for rating in self.ratings)
        rows = [
            [
                *(str(rank), rating.agent, f"{round(rating.rating):+}"),
                "" if rating.agent == self.anchor else "{:+} to {:+}".format(*map(round, rating.interval)),
                "" if rank == 1 else f"{rating.behind:.0f} ± {rating.behind_interval[1] - rating.behind:.0f}",
                *["" if rating.steps is None else f"{rating.steps:,}"] * with_steps,
            ]
            for rank, rating in enumerate(self.ratings, 1)
        ]
        header = ["#", "agent", "rating", "95% interval", "behind the best", *["training steps"] * with_steps]
        note = (
            "“±” gives the 95% interval of a gap: where the number after it is the larger, the order may be luck. "
            "400 points more mean ten times the odds of winning. "
            "An agent that won or lost every game may lie any distance beyond its rating."
        )
        return Table(f"Ratings (Elo scale; {self.anchor or 'the mean'} is 0)", header, rows, 2, note)

    def _cross_table(self, fit: int | None) -> Table:
        names, parity = [rating.agent for rating in self.ratings], 1 / self.rules.sides
        shares = {(result.agent, result.against): result.win_share for result in self.results}
        cells = [[percent(shares.get((name, other))) for other in names] for name in names]
        leads = [[shares.get((name, other), parity) - parity for other in names] for name in names]
        shades = [[lead / (1 - parity if lead > 0 else parity) for lead in row] for row in leads]
        title = f"Win share of each row at a table of each column (parity {percent(parity)})"
        note = "Blue is above parity, and orange below."
        return square_table(title, names, cells, fit=fit, shades=shades, over="at a table of", note=note)

    def tables(self, *, full: bool = False) -> list[Table]:
        tables = [self._ratings_table(), self._cross_table(None if full else TERMINAL_WIDTH)]
        if played := [([rating.agent], rating.habits) for rating in self.ratings if rating.habits]:
            tables.append(habits_table(["agent"], played, claims=self.rules.teams))
        if full:
            rank = {rating.agent: place for place, rating in enumerate(self.ratings)}
            ranked = sorted(self.results, key=lambda result: (rank[result.agent], rank[result.against]))
            return [*tables, results_table(ranked, "Results, from the best agent down"), seat_table(ranked, self.rules)]
        cut_off = [result for result in self.results if result.truncated]
        return [*tables, results_table(cut_off, "Matches with games that were cut off")] if cut_off else tables

    def plots(self) -> list[Plot]:
        zero = (self.anchor or "the mean", 0.0)
        estimates = [Estimate(rating.agent, rating.rating, rating.interval) for rating in self.ratings]
        plots = [Plot("Ratings", "rating", estimates, zero)]
        stages = Counter(folder for folder, _ in {(rating.run, rating.steps) for rating in self.ratings})
        curves = [
            Estimate(rating.run, rating.rating, rating.interval, rating.steps or 0)
            for rating in self.ratings
            if rating.run and stages[rating.run] > 1
        ]
        return [*plots, Plot("Strength over training", "rating", curves, zero, "training steps")] if curves else plots


def tournament(
    agents: Any,
    game: str | Rules | None = None,
    games: int = TOURNAMENT_GAMES,
    seed: int | None = 0,
    *,
    per_run: int = PER_RUN,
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
) -> Tournament:
    """Play each of `agents` at a table of each other, `games` games a match, all on the same deals.

    Globs and folders stand for the files in them; of a run's folder, `per_run` evenly spaced checkpoints play.
    `options` are those of `Rules`. The other arguments are as for `evaluate`.
    """
    games, seed, batch_size = checked_games(games), checked_seed(seed), checked_batch_size(batch_size)
    entrants = Entrants(agents, whole("per_run", per_run, 1))
    if not 2 <= len(entrants.specs) <= MAX_AGENTS:
        raise AuthorsError(f"a tournament takes from 2 to {MAX_AGENTS} agents, not {len(entrants.specs)}")
    rules = Rules.of(game or own_rules(entrants.specs) or "authors", **options)
    players = told_apart(
        make_agent(
            spec, rules, agent_seed(seed, index), sample=sample, trust_pickle=trust_pickle, trust_code=trust_code
        )
        for index, spec in enumerate(entrants.specs)
    )
    # Between two sides, one match is both agents' match.
    pairings = itertools.combinations if rules.sides == 2 else itertools.permutations
    matches = tuple(Match(ours, theirs, ours) for ours, theirs in pairings(range(len(players)), 2))
    explain = flag("explain", explain) or report is not None
    board = Scoreboard(Schedule(rules, seed, players, matches, games, False, explain, batch_size, threads))
    return run(board, lambda final: Tournament(final, entrants.notes), report, overwrite=overwrite, progress=progress)
