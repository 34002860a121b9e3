"""Running totals of a schedule's matches. They are whole numbers, and take the same room after any number of games."""

import copy
from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.agents.usage import Usage
from authors_env.arena.counting import COUNTERS
from authors_env.arena.matches import AGAINST, AGENT, ROLES, Schedule
from authors_env.arena.playing import WHOLE_WIN, Round
from authors_env.arena.results import Habits, Result, Share
from authors_env.arena.statistics import Interval, difference_interval, seeds_margin, share_interval, widened

Seeds = Sequence[Sequence[int]]
"""The numbers of some matches for each training seed. An agent that stands alone is one seed."""


def _added(first: dict[str, Usage], second: dict[str, Usage]) -> dict[str, Usage]:
    return {name: first.get(name, Usage()) + second.get(name, Usage()) for name in first | second}


class Scoreboard:
    """The totals of the first `games` of every match of a `schedule`, and the figures that follow from them."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.games = schedule, 0
        matches, seatings, rules = len(schedule.matches), schedule.seatings, schedule.rules
        self._paired = len(set(schedule.deal_sets.tolist())) < matches
        # Sums over games of the products of two matches' shares. Where no deals are shared, the squares are enough.
        self._products = np.zeros((matches, matches) if self._paired else matches)
        self._shares = np.zeros((matches, seatings), np.int64)
        self._books = np.zeros((matches, seatings, rules.sides), np.int64)
        self._truncated = np.zeros(matches, np.int64)
        self._counts = np.zeros((matches, seatings, rules.players, COUNTERS if schedule.explain else 0), np.int64)
        self._usage: list[dict[str, Usage]] = [{}] * matches

    def plus(self, played: Round) -> "Scoreboard":
        """A new board with one more round, so that Ctrl-C can never leave a round half counted."""

        def by_seating(by_game: NDArray[np.int64]) -> NDArray[np.int64]:
            rounds = len(played.games) // self.schedule.seatings
            shape = len(by_game), rounds, self.schedule.seatings, *by_game.shape[2:]
            return np.asarray(by_game.reshape(shape).sum(axis=1))

        shares = played.shares.astype(float)  # exact, since no sum of their products reaches 2**53
        board = copy.copy(self)
        board.games = played.games.stop
        board._products = self._products + (shares @ shares.T if self._paired else (shares**2).sum(axis=1))
        board._shares = self._shares + by_seating(played.shares)
        board._books = self._books + by_seating(played.books)
        board._truncated = self._truncated + played.truncated.sum(axis=1)
        board._counts = self._counts + by_seating(played.counts)
        board._usage = list(map(_added, self._usage, played.usage))
        return board

    def moments(self, matches: Sequence[int], weights: Sequence[float]) -> tuple[float, float]:
        """The mean of a weighted sum of these matches' win shares, and its squared deviations summed over games."""
        chosen, factors = np.array(matches), np.array(weights) / WHOLE_WIN
        totals, sets = self._shares[chosen].sum(axis=1).astype(float), self.schedule.deal_sets[chosen]
        products = self._products[np.ix_(chosen, chosen)] if self._paired else self._products[chosen]
        # Matches on different deals are independent.
        deviations = np.where(sets[:, None] == sets, products - np.outer(totals, totals) / self.games, 0)
        return float(factors @ totals) / self.games, max(float(factors @ deviations @ factors), 0.0)

    def win_share(self, matches: Sequence[int]) -> float:
        """The mean over these matches."""
        return int(self._shares[list(matches)].sum()) / (WHOLE_WIN * self.games * len(matches))

    def share(self, seeds: Seeds, compared: int = 1) -> Share:
        """The mean win share of some matches. Its interval is one of `compared`, and covers the seeds and the deals."""
        matches = [match for seed in seeds for match in seed]
        mean = self.win_share(matches)
        _, deviations = self.moments(matches, [1 / len(matches)] * len(matches))
        margin = seeds_margin(list(map(self.win_share, seeds)), compared=compared)
        return Share(mean, widened(mean, share_interval(mean, deviations, self.games, compared), margin))

    def difference(self, first: Seeds, second: Seeds, compared: int = 1) -> tuple[float, Interval]:
        """The mean win share of the `first` matches less that of the `second`, and its interval, as in `share`."""
        added, taken = ([match for seed in seeds for match in seed] for seeds in (first, second))
        weights = [1 / len(added)] * len(added) + [-1 / len(taken)] * len(taken)
        mean = self.win_share(added) - self.win_share(taken)
        _, deviations = self.moments(added + taken, weights)
        over_deals = difference_interval(mean, deviations, self.games, compared, float(np.dot(weights, weights)))
        margin = seeds_margin(list(map(self.win_share, first)), list(map(self.win_share, second)), compared=compared)
        return mean, widened(mean, over_deals, margin, lowest=-1.0)

    def result(self, *matches: int, mirrored: bool = False) -> Result:
        """The figures of a match, or of several training seeds' matches against one opponent.

        With `mirrored`, a match between two sides is seen from the opponent's.
        """
        schedule, chosen = self.schedule, list(matches)
        sides, seatings = schedule.rules.sides, np.arange(schedule.seatings)
        agent = " + ".join(schedule.matches[match].agent.name for match in matches)
        against = schedule.matches[matches[0]].against
        share = self.share([[match] for match in matches])
        games = self.games * len(matches)
        games_a_seating = games // schedule.seatings
        shares = self._shares[chosen].sum(axis=0) / (WHOLE_WIN * games_a_seating)
        books_by_side = self._books[chosen].sum(axis=0) / games_a_seating
        books, roles = books_by_side[seatings, seatings % sides], schedule.roles
        if mirrored:
            agent, against = against, agent
            share = Share(1 - share.win_share, (1 - share.interval[1], 1 - share.interval[0]))
            shares, books = 1 - shares[::-1], books_by_side[seatings[::-1], seatings]
            roles = np.where(roles == AGENT, AGAINST, AGENT)
        counts = self._counts[chosen].sum(axis=0)
        habits = {
            name: Habits.of(counts[roles == role].sum(axis=0).tolist(), int((roles == role).sum()) * games_a_seating)
            for role, name in enumerate(ROLES)
            if schedule.explain and role in roles
        }
        usage = reduce(_added, (self._usage[match] for match in matches))
        return Result(
            agent=agent,
            against=against,
            games=games,
            win_share=share.win_share,
            interval=share.interval,
            parity=1 / sides,
            books=float(books.mean()),
            truncated=int(self._truncated[chosen].sum()),
            deals=self.games * len(set(schedule.deal_sets[chosen].tolist())),
            win_share_by_seat=tuple(shares.tolist()),
            books_by_seat=tuple(books.tolist()),
            partner=schedule.matches[matches[0]].partner,
            habits=habits or None,
            usage=dict(sorted(usage.items(), key=lambda named: (named[0] != agent, named[0] != against))),
        )

    def habits(self, agent: Agent) -> Habits | None:
        """One agent's habits over all its seats, if they were counted. It must not be one of several in a role."""
        schedule = self.schedule
        if not schedule.explain:
            return None
        plays_role = np.array([[agent in pool for pool in match.by_role] for match in schedule.matches])
        seats = plays_role[:, schedule.roles]
        return Habits.of(self._counts[seats].sum(axis=0).tolist(), int(seats.sum()) * self.games // schedule.seatings)

    def usage(self) -> dict[str, Usage]:
        """What each language model used in all the matches, by its name."""
        return reduce(_added, self._usage)
