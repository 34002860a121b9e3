"""Plays a schedule in rounds. A round has the same few games of every match, and counts only once all have ended.

Games that end sooner are different from the others, so the finished part of a round would give biased figures.
"""

import itertools
import math
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from authors_env.agents.base import Agent
from authors_env.agents.llm import LanguageModel
from authors_env.agents.mixture import MixtureAgent
from authors_env.agents.seating import Seating
from authors_env.agents.usage import Usage
from authors_env.agents.user import AgentFailure, TextAgent
from authors_env.arena.habits import habit_counts
from authors_env.arena.matches import Schedule
from authors_env.bots.baselines import OUTSIDE
from authors_env.errors import AuthorsError
from authors_env.replay import save_replay
from authors_env.tables.tables import Rows, Tables

WHOLE_WIN = 840  # any tie of up to eight sides divides it, so sums are exact whatever their order
BATCH_SIZE = 2048
_ONE_BY_ONE_BATCH_SIZE = 64  # for agents that gain nothing from a batch, and are built anew for each game in it
_FIRST_TURNS = 4  # of the agent round the table
_FIRST_NETWORK_GAMES = 512  # fewer would take nearly as long
_MOST_ROUND_GAMES = 2**16
_MOST_LOGGED_ACTIONS = 2**25
_LONGEST_NAME = 200  # in a replay


class Round(NamedTuple):
    """Some finished `games` of every match. The arrays are [match, game, ...]."""

    games: range
    lineups: Rows  # by seat: a place in the schedule's agents
    usage: list[dict[str, Usage]]  # by match, and then by the name of a language model
    shares: Rows  # the agent's, out of WHOLE_WIN
    books: Rows  # by side
    truncated: Rows
    actions: Rows
    counts: Rows  # by seat and counter; without `explain` there are no counters


def _language_models(agent: Agent) -> list[LanguageModel]:
    """The agent if it is a language model, or those in it if it is a mixture."""
    if isinstance(agent, MixtureAgent):
        return [model for member in agent.members for model in _language_models(member)]
    return [agent] if isinstance(agent, LanguageModel) else []


def forecasts(schedule: Schedule) -> list[str]:
    """For each language model, a line that says how many games it will play and about how many requests they take."""
    games: dict[Agent, int] = {}
    seats: dict[Agent, float] = {}
    for match in schedule.matches:
        for role, pool in enumerate(match.by_role):
            for agent in filter(_language_models, pool):
                role_seats = int((schedule.roles[0] == role).sum())
                games[agent] = games.get(agent, 0) + schedule.games
                seats[agent] = seats.get(agent, 0) + schedule.games * role_seats / len(pool)
    return [model.forecast(games[agent], round(seats[agent])) for agent in games for model in _language_models(agent)]


class Rounds:
    """Iterating over it plays the games.

    Args:
        schedule: What to play.
        batch_size: How many games are played side by side. None chooses it to suit the agents.
        threads: For the compiled code.
        finished: Is told how many more games have ended.
        failure_folder: Where a game is saved if an agent fails in it. None takes a temporary folder.
    """

    def __init__(
        self,
        schedule: Schedule,
        batch_size: int | None,
        threads: int | None,
        finished: Callable[[int], object],
        failure_folder: Path | None,
    ) -> None:
        self._schedule, self._threads = schedule, threads
        self._finished, self._failure_folder = finished, failure_folder
        self._models = list(map(_language_models, schedule.agents))
        self._compiled = all(agent.driver != OUTSIDE for agent in schedule.agents)
        self._batch_size = batch_size or self._suitable_batch_size()

    def _suitable_batch_size(self) -> int:
        if any(self._models):
            return self._games_for_models() * len(self._schedule.matches)
        rules = self._schedule.rules
        one_by_one = any(isinstance(agent, TextAgent) for agent in self._schedule.agents)
        most_actions = rules.max_asks * (rules.target_books or 1)
        return min(_ONE_BY_ONE_BATCH_SIZE if one_by_one else BATCH_SIZE, max(_MOST_LOGGED_ACTIONS // most_actions, 16))

    def _games_for_models(self) -> int:
        """Enough of each match to keep every request busy, and no more, since an outage loses the round in play."""
        schedule = self._schedule
        concurrency = max(agent.concurrency or 1 for agent in schedule.agents)
        matches = sum(any(map(_language_models, match.agents)) for match in schedule.matches)
        return math.ceil(concurrency / matches / schedule.seatings) * schedule.seatings

    def __iter__(self) -> Iterator[Round]:
        """Rounds start small and double, so that even with slow agents an interrupted run has games to report."""
        schedule = self._schedule
        largest = min(self._batch_size, _MOST_ROUND_GAMES // len(schedule.matches))
        largest = max(largest // schedule.seatings, 1) * schedule.seatings
        turns = _FIRST_TURNS
        if all(agent.wants_batches for agent in schedule.agents if agent.driver == OUTSIDE):
            turns = max(_FIRST_NETWORK_GAMES // len(schedule.matches) // schedule.seatings, turns)
        first = largest if self._compiled else min(turns * schedule.seatings, largest)
        if any(self._models):
            first = largest = self._games_for_models()
        done = 0
        while done < schedule.games:
            games = range(done, min(done + min(max(done, first), largest), schedule.games))
            yield self._round(games)
            done = games.stop

    def _round(self, games: range) -> Round:
        schedule = self._schedule
        lineups, deals = schedule.lineups(games), schedule.deal_numbers(games)
        deal_keys, agent_keys = schedule.keys("deal", games), schedule.keys("play", games)
        usage: list[dict[str, Usage]] = [{} for _ in schedule.matches]
        batches = []
        for start in range(0, deals.size, self._batch_size):
            match, game = np.divmod(np.arange(start, min(start + self._batch_size, deals.size)), len(games))
            tables = self._play(*(each[match, game] for each in (lineups, deals, deal_keys, agent_keys)))
            replaced_at: list[set[int]] = [set() for _ in match] if any(self._models) else []
            for row, lengths in enumerate(replaced_at):
                totals, finished = usage[match[row]], tables.game(row)
                for model in {model for place in lineups[match[row], game[row]] for model in self._models[place]}:
                    totals[model.name] = totals.get(model.name, Usage()) + model.usage(finished)
                    lengths |= model.replaced_at(finished)
            counts = np.zeros((tables.count, schedule.rules.players, 0), np.int64)
            if schedule.explain:
                counts = habit_counts(tables, deal_keys[match, game], replaced_at)
            shares = tables.win_shares[tables.all_rows, game % schedule.rules.sides] * WHOLE_WIN
            batches.append((shares.round(), tables.books, tables.truncated, tables.actions_played.copy(), counts))
        figures = [np.concatenate(parts).astype(np.int64) for parts in zip(*batches, strict=True)]
        return Round(games, lineups, usage, *(each.reshape(*deals.shape, *each.shape[1:]) for each in figures))

    def _play(self, lineups: Rows, deals: Rows, deal_keys: Rows, agent_keys: Rows) -> Tables:
        """Play one batch of games to their ends."""
        record = self._schedule.explain or not self._compiled
        tables = Tables(self._schedule.rules, len(deals), record=record, threads=self._threads)
        seating = Seating(tables, self._schedule.agents)
        seating.deal(tables.all_rows, lineups, deal_keys, agent_keys)
        try:
            seating.play(on_end=lambda rows: self._finished(len(rows)))
        except AgentFailure as failure:
            failure.args = (f"{failure}\n{self._whereabouts(failure, seating, deals)}",)
            raise
        return tables

    def _whereabouts(self, failure: AgentFailure, seating: Seating, deals: Rows) -> str:
        """Save the game in which an agent failed, and say which move it was and where the replay is."""
        row = int(seating.asked[0]) if failure.row is None else failure.row
        game = seating.tables.game(row)
        where = f"move {len(game.moves) + 1} of deal {deals[row]}, in seat {game.turn}, with seed {self._schedule.seed}"
        if failure.row is None and len(seating.asked) > 1:
            where += f" (the first of {len(seating.asked)} games in that call)"
        try:
            folder = self._failure_folder or Path(tempfile.mkdtemp(prefix="authors-"))
            paths = (folder / f"failure-{number}.json" for number in itertools.count(1))
            names = [str(name)[:_LONGEST_NAME] for name in seating.names(row)]
            path = save_replay(game, next(path for path in paths if not path.exists()), names=names)
            saved = f"The game so far is saved as a replay: {path}"
        except (AuthorsError, OSError) as error:
            saved = f"Its replay could not be saved: {error}"
        return f"This was at {where}. {saved}"
