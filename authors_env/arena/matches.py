"""Plays matches on duplicate deals, a round of deals at a time."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.agents.user import AgentFailure, TextAgent, checked_actions, illegal
from authors_env.arena.counting import COUNTERS, count_rows
from authors_env.bots.baselines import OUTSIDE
from authors_env.errors import AuthorsError
from authors_env.jit.threads import run_sliced
from authors_env.replay import save_replay
from authors_env.rules import Rules
from authors_env.support.importing import described
from authors_env.support.seeds import stream_key, stream_keys
from authors_env.tables.tables import Rows, Tables

WHOLE_WIN = 840  # any tie of up to eight sides divides it, so sums are exact whatever their order
AGENT, AGAINST, PARTNER = range(3)
BATCH_SIZE = 2048
_ONE_BY_ONE_BATCH_SIZE = 64  # for agents that gain nothing from a batch, and are built anew for each game in it
_FIRST_ROUND = 4
_ROUND_GAMES = 2**16
_LOGGED_ACTIONS = 2**25


class Match(NamedTuple):
    """Indices of agents, by role. Where no partner is named, the agent is its own."""

    agent: int
    against: int
    partner: int


class Round(NamedTuple):
    """Finished deals. The arrays are [match, deal, seating, ...]."""

    deals: range
    shares: Rows  # the agent's, out of WHOLE_WIN
    books: Rows  # by side
    truncated: NDArray[np.bool_]
    actions: Rows
    counts: Rows | None  # by seat and counter


@dataclass(frozen=True)
class Schedule:
    """Who plays whom. Every match has the same deals, and each deal is played once for each seating."""

    rules: Rules
    seed: int
    agents: tuple[Agent, ...]
    matches: tuple[Match, ...]
    games: int
    partnered: bool = False
    explain: bool = False
    batch_size: int | None = None
    threads: int | None = None
    mixed_partners: tuple[int, ...] = ()  # drawn from for each seat and game, in place of a match's own partner
    deal_sets: int = 0  # matches this far apart are paired on the same deals

    @property
    def seatings(self) -> int:
        """In seating `s` the agent has seat `s`; without a partner, it has that seat's whole side."""
        return self.rules.players if self.partnered else self.rules.sides

    @property
    def deals(self) -> int:
        return -(-self.games // self.seatings)

    @cached_property
    def roles(self) -> Rows:
        """[seating, seat]."""
        seating, seat = np.ogrid[: self.seatings, : self.rules.players]
        ours = np.where((seat == seating) | (not self.partnered), AGENT, PARTNER)
        return np.where((seat - seating) % self.rules.sides == 0, ours, AGAINST)

    def lineups(self, deals: range) -> Rows:
        """The agent in each seat: [match, deal, seating, seat]."""
        shape = len(deals), self.seatings, self.rules.players
        seated = np.array(self.matches)[:, np.broadcast_to(self.roles, shape)]
        if not self.mixed_partners:
            return np.asarray(seated)
        draws = stream_keys(
            self.seed, "arena partner", range(*(end * self.roles.size for end in (deals.start, deals.stop)))
        )
        drawn = np.array(self.mixed_partners)[draws.reshape(shape) % len(self.mixed_partners)]
        return np.where(self.roles == PARTNER, drawn, seated)

    def partner_name(self, match: int) -> str | None:
        partners = self.mixed_partners or (self.matches[match].partner,)
        return " + ".join(self.agents[index].name for index in partners) if self.partnered else None

    def keys(self, purpose: str, deals: range) -> Rows:
        """A key for each game: [match, deal, seating]. Each game has its own deal, unless its match is paired."""
        games = range(deals.start * self.seatings, deals.stop * self.seatings)
        streams = [match % (self.deal_sets or len(self.matches)) for match in range(len(self.matches))]
        keys = [stream_keys(self.seed, f"arena {purpose}/{stream}", games) for stream in streams]
        return np.reshape(keys, (len(streams), len(deals), self.seatings))


def agent_seed(seed: int, index: int) -> int:
    return stream_key(seed, "arena agent", index)


class Arena:
    """`finished` is told of games as they end. A game in which an agent fails is saved in `failure_folder`."""

    def __init__(self, schedule: Schedule, finished: Callable[[int], object], failure_folder: Path | None) -> None:
        self.schedule, self._finished, self._failure_folder = schedule, finished, failure_folder
        self._drivers = np.array([agent.driver for agent in schedule.agents])
        self._compiled = OUTSIDE not in self._drivers
        one_by_one = any(isinstance(agent, TextAgent) for agent in schedule.agents)
        longest = schedule.rules.max_asks * (schedule.rules.target_books or 1)
        self._batch_size = schedule.batch_size or min(
            _ONE_BY_ONE_BATCH_SIZE if one_by_one else BATCH_SIZE, max(_LOGGED_ACTIONS // longest, 16)
        )

    def rounds(self) -> Iterator[Round]:
        """Rounds start small and double, so that even with slow agents an interrupted run has deals to report."""
        schedule = self.schedule
        largest = max(min(self._batch_size, _ROUND_GAMES // len(schedule.matches)) // schedule.seatings, 1)
        done, size = 0, largest if self._compiled else min(_FIRST_ROUND, largest)
        while done < schedule.deals:
            yield self._round(range(done, min(done + size, schedule.deals)))
            done, size = done + size, min(done + size, largest)

    def _round(self, deals: range) -> Round:
        schedule = self.schedule
        shape = len(schedule.matches), len(deals), schedule.seatings
        match, deal, seating = np.indices(shape).reshape(3, -1)
        lineups = schedule.lineups(deals)[match, deal, seating]
        deal_keys, agent_keys = schedule.keys("deal", deals).ravel(), schedule.keys("play", deals).ravel()
        parts = []
        for start in range(0, len(match), self._batch_size):
            span = slice(start, start + self._batch_size)
            record = schedule.explain or not self._compiled
            tables = Tables(schedule.rules, len(match[span]), record=record, threads=schedule.threads)
            tables.start(tables.all_rows, deal_keys[span], agent_keys[span], self._drivers[lineups[span]])
            self._play(tables, lineups[span], deals.start + deal[span])
            shares = tables.win_shares[tables.all_rows, seating[span] % schedule.rules.sides] * WHOLE_WIN
            actions = tables.seatings["actions_played"].copy()
            counts = [_counted(tables, deal_keys[span], actions)] if schedule.explain else []
            parts.append([shares.round().astype(np.int64), tables.books, tables.truncated, actions, *counts])
        joined = [np.concatenate(part).reshape(*shape, *part[0].shape[1:]) for part in zip(*parts, strict=True)]
        return Round(deals, joined[0], joined[1], joined[2], joined[3], joined[4] if schedule.explain else None)

    def _play(self, tables: Tables, lineups: Rows, deals: Rows) -> None:
        live, actions = tables.all_rows, tables.waiting()
        while True:
            tables.advance(actions)
            playing, live = len(live), np.flatnonzero(~tables.over)
            self._finished(playing - len(live))
            if not len(live):
                return
            movers, actions = lineups[live, tables.turn[live]], tables.waiting()
            for index in np.unique(movers).tolist():
                rows = live[movers == index]
                try:
                    actions[rows] = _chosen(self.schedule.agents[index], tables, rows)
                except AgentFailure as failure:
                    raise self._reported(failure, tables, rows, lineups, deals) from failure.__cause__
            if len(rows := np.flatnonzero(tables.find_illegal(actions))):
                row = int(rows[0])
                name = self.schedule.agents[lineups[row, tables.turn[row]]].name
                refused = illegal(name, tables.refusal(row, int(actions[row])), row)
                raise self._reported(refused, tables, rows, lineups, deals)

    def _reported(self, failure: AgentFailure, tables: Tables, rows: Rows, lineups: Rows, deals: Rows) -> AgentFailure:
        row = int(rows[0]) if failure.row is None else failure.row
        game, names = tables.game(row), [self.schedule.agents[index].name for index in lineups[row]]
        where = f"move {len(game.moves) + 1} of deal {deals[row]}, in seat {game.turn}, with seed {self.schedule.seed}"
        if failure.row is None and len(rows) > 1:
            where += f" (the first of {len(rows)} games in that call)"
        try:
            folder = self._failure_folder or Path(tempfile.mkdtemp(prefix="authors-"))
            free = next(path for number in range(1, 10**9) if not (path := folder / f"failure-{number}.json").exists())
            saved = f"The game so far is saved as a replay: {save_replay(game, free, names=[n[:200] for n in names])}"
        except (AuthorsError, OSError) as error:
            saved = f"Its replay could not be saved: {error}"
        return type(failure)(f"{failure}\nThis was at {where}. {saved}")


def _chosen(agent: Agent, tables: Tables, rows: Rows) -> Rows:
    try:
        return checked_actions(agent, agent.choose(tables, rows), rows)
    except AgentFailure:
        raise
    except Exception as error:
        raise AgentFailure(f"{agent.name} raised {described(error)}") from error


def _counted(tables: Tables, deal_keys: Rows, lengths: Rows) -> Rows:
    counts = np.zeros((tables.count, tables.rules.players, COUNTERS), np.int64)

    def job(start: int, stop: int) -> None:
        count_rows(tables.spec, deal_keys, tables.log, lengths, counts, start, stop)

    run_sliced(job, tables.count, tables.threads)
    return counts
