"""Plays every agent against every other, and rates them."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from authors_env.agents.base import Agent
from authors_env.arena.defaults import PER_RUN, TOURNAMENT_GAMES
from authors_env.arena.display import Estimate, Plot, Table, percent
from authors_env.arena.entrants import MAX_AGENTS, Entrants, run_of, table_rules, told_apart
from authors_env.arena.findings import lead_of
from authors_env.arena.matches import Match
from authors_env.arena.outcome import Outcome
from authors_env.arena.ratings import fit_ratings
from authors_env.arena.result_tables import habits_table, results_table, seat_table, square_table, with_usage
from authors_env.arena.results import Rating, Result
from authors_env.arena.running import Arena
from authors_env.arena.scoreboard import Scoreboard
from authors_env.arena.statistics import Interval
from authors_env.errors import AuthorsError
from authors_env.rules import Rules
from authors_env.support.files import PathLike
from authors_env.support.values import whole

ANCHOR = "closer"


def _span(interval: Interval) -> str:
    return "{:+z.0f} to {:+z.0f}".format(*interval)


class Tournament(Outcome):
    """What `tournament` found. It prints as tables.

    Attributes:
        ratings: One for each agent, with the highest first.
        results: One for each agent at a table of each other.
        anchor: The agent whose rating is 0, or None if the mean is.
        best: The name of the agent whose rating is above every other by more than chance, or None.
    """

    kind = "tournament"
    results: list[Result]

    def __init__(self, board: Scoreboard, players: Sequence[Agent], pairings: Sequence[tuple[int, int]]) -> None:
        super().__init__(board)
        self.results = [board.result(match) for match in range(len(pairings))]
        if self.rules.sides == 2:
            self.results += [board.result(match, mirrored=True) for match in range(len(pairings))]
        names = [player.name for player in players]
        self.anchor = ANCHOR if ANCHOR in names else None
        fit, weights = fit_ratings(board, pairings), np.eye(len(names))
        zero = weights[names.index(ANCHOR)] if self.anchor else weights.mean(axis=0)
        order = np.argsort(-fit.ratings, kind="stable").tolist()
        self.ratings: list[Rating] = []
        for place in order:
            checkpoint = getattr(players[place], "checkpoint", None)
            rating = Rating(
                names[place],
                *fit.gap(weights[place] - zero),
                *fit.gap(weights[order[0]] - weights[place], compared=math.comb(len(names), 2)),
                steps=checkpoint and checkpoint.steps,
                run=run_of(checkpoint.path) if checkpoint and checkpoint.path else None,
                habits=board.habits(players[place]),
            )
            self.ratings.append(rating)
        second, gaps = self.ratings[1], [rating.behind_interval for rating in self.ratings[1:]]
        first_gap = f"{second.behind:.0f} points of rating ({_span(second.behind_interval)})"
        self.best, self._finding = lead_of([names[place] for place in order], gaps, first_gap)
        self._usage = board.usage()

    def result(self, agent: str, against: str) -> Result:
        """The result of the `agent` of this name at a table of the one named `against`."""
        for result in self.results:
            if (result.agent, result.against) == (agent, against):
                return result
        raise AuthorsError(f"there was no match of {agent!r} against {against!r}")

    @property
    def summary(self) -> str:
        """The finding, in a sentence or two."""
        return self._finding

    def _figures(self, *, full: bool) -> dict[str, object]:
        return super()._figures(full=full) | {"anchor": self.anchor, "ratings": self.ratings, "best": self.best}

    def _ratings_table(self) -> Table:
        header = ["agent", "rating", "95% interval", "behind the first", "95% interval"]
        with_steps = any(rating.steps is not None for rating in self.ratings)
        rows = []
        for rank, rating in enumerate(self.ratings, 1):
            row = [f"{rank} {rating.agent}", f"{rating.rating:+z.0f}"]
            row.append("" if rating.agent == self.anchor else _span(rating.interval))
            row += ["", ""] if rank == 1 else [f"{rating.behind:.0f}", _span(rating.behind_interval)]
            if with_steps:
                row.append("" if rating.steps is None else f"{rating.steps:,}")
            rows.append(row)
        if with_steps:
            header.append("training steps")
        note = (
            "400 points more mean ten times the odds of winning. The intervals of the gaps allow for the number of "
            "agents; where one includes 0, that order may be chance. An agent that won or lost every game may lie "
            "any distance beyond its rating."
        )
        table = Table(f"Ratings (Elo scale; {self.anchor or 'the mean'} is 0)", header, rows, note=note)
        names = [rating.agent for rating in self.ratings]
        return with_usage(table, [{name: self._usage[name]} if name in self._usage else {} for name in names])

    def _cross_table(self, *, full: bool) -> Table:
        names, parity = [rating.agent for rating in self.ratings], 1 / self.rules.sides
        by_names = {(result.agent, result.against): result.win_share for result in self.results}
        shares = [[by_names.get((name, other)) for other in names] for name in names]
        leads = np.nan_to_num(np.array(shares, float) - parity)
        shades = leads / np.where(leads > 0, 1 - parity, parity)
        title = f"Win share of each row at a table of each column (parity {percent(parity)})"
        note = "Blue is above parity, and orange below."
        table = square_table(title, names, shares, full=full)
        return replace(table, shades=shades.tolist(), over="at a table of", note=note)

    def tables(self, *, full: bool = False) -> list[Table]:
        """The ratings and the cross-table; with `full`, also a row for each match."""
        tables = [self._ratings_table(), self._cross_table(full=full)]
        if habits := [([rating.agent], rating.habits) for rating in self.ratings if rating.habits]:
            tables.append(habits_table(["agent"], habits, claims=self.rules.teams))
        if full:
            rank = {rating.agent: place for place, rating in enumerate(self.ratings)}
            ranked = sorted(self.results, key=lambda result: (rank[result.agent], rank[result.against]))
            tables += [results_table("Results", ranked), seat_table(ranked, self.rules)]
        elif cut_off := [result for result in self.results if result.truncated]:
            tables.append(results_table("Matches with games that were cut off", cut_off))
        return tables

    def plots(self) -> list[Plot]:
        """The ratings, and those of each run's checkpoints along its training."""
        zero = (self.anchor or "the mean", 0.0)
        ratings = [Estimate(rating.agent, rating.rating, rating.interval) for rating in self.ratings]
        stages = Counter(run for run, _ in {(rating.run, rating.steps) for rating in self.ratings})
        curves = [
            Estimate(rating.run, rating.rating, rating.interval, rating.steps or 0)
            for rating in self.ratings
            if rating.run and stages[rating.run] > 1
        ]
        return [
            Plot("Ratings", "rating", ratings, zero),
            Plot("Strength over training", "rating", curves, zero, along="training steps"),
        ]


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
    """Play each agent at a table of each other, and rate them. No two games have the same deal.

    The arguments that are not listed here are those of `evaluate`.

    Args:
        agents: From 2 to 100. A glob or a folder stands for the files in it.
        games: For each match.
        per_run: How many checkpoints of a run's folder play, evenly spaced and with the final one among them.
        **options: Those of `Rules`.
    """
    arena = Arena(
        games, seed, sample, trust_pickle, trust_code, explain, report, overwrite, progress, batch_size, threads
    )
    entrants = Entrants(agents, whole("per_run", per_run, 1))
    if not 2 <= len(entrants.specs) <= MAX_AGENTS:
        raise AuthorsError(f"a tournament takes from 2 to {MAX_AGENTS} agents, not {len(entrants.specs)}")
    rules = table_rules(entrants.specs, game, options)
    players = told_apart(arena.agent(spec, rules, place) for place, spec in enumerate(entrants.specs))
    # Between two sides, one match is both agents' match.
    paired_off = itertools.combinations if rules.sides == 2 else itertools.permutations
    pairings = list(paired_off(range(len(players)), 2))
    matches = [Match(players[ours], (players[theirs],), (), deals) for deals, (ours, theirs) in enumerate(pairings)]
    return arena.run(arena.schedule(rules, matches), lambda board: Tournament(board, players, pairings), entrants.notes)
