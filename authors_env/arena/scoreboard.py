"""Running totals of a schedule's matches. They are whole numbers, and take the same room after any number of games."""

import copy
from collections.abc import Sequence

import numpy as np

from authors_env.arena.counting import COUNTERS
from authors_env.arena.matches import AGAINST, AGENT, WHOLE_WIN, Match, Round, Schedule
from authors_env.arena.results import Comparison, Habits, Result
from authors_env.arena.statistics import difference_interval, share_interval

GROUPS = 100  # deals are summed in this many groups, for the ratings' covariance


class Scoreboard:
    """`pairs` are the matches to compare deal by deal."""

    def __init__(self, schedule: Schedule, pairs: Sequence[tuple[int, int]] = ()) -> None:
        self.schedule, self.pairs = schedule, list(pairs)
        matches, seatings, rules = len(schedule.matches), schedule.seatings, schedule.rules
        self.deals = 0
        self.group_deals = np.zeros(GROUPS, np.int64)
        self.group_shares = np.zeros((GROUPS, matches), np.int64)
        self._squares = np.zeros(matches, np.int64)
        self._pair_squares = np.zeros(len(pairs), np.int64)
        self._shares = np.zeros((matches, seatings), np.int64)
        self._books = np.zeros((matches, seatings, rules.sides), np.int64)
        self._truncated = np.zeros(matches, np.int64)
        self._counts = np.zeros((matches, seatings, rules.players, COUNTERS if schedule.explain else 0), np.int64)

    def plus(self, played: Round) -> "Scoreboard":
        """A new board with one more round, so that Ctrl-C can never leave a round half counted."""
        board = copy.deepcopy(self, {id(self.schedule): self.schedule, id(self.pairs): self.pairs})
        by_deal, groups = played.shares.sum(axis=2), np.array(played.deals) % GROUPS
        board.deals += len(played.deals)
        np.add.at(board.group_deals, groups, 1)
        np.add.at(board.group_shares, groups, by_deal.T)
        board._squares += (by_deal**2).sum(axis=1)
        for index, (first, second) in enumerate(self.pairs):
            board._pair_squares[index] += ((by_deal[first] - by_deal[second]) ** 2).sum()
        board._shares += played.shares.sum(axis=1)
        board._books += played.books.sum(axis=1)
        board._truncated += played.truncated.sum(axis=(1, 2))
        if played.counts is not None:
            board._counts += played.counts.sum(axis=1)
        return board

    @property
    def games(self) -> int:
        """In each match."""
        return self.deals * self.schedule.seatings

    def _moments(self, total: int, squares: int) -> tuple[float, float, int]:
        """The mean over deals, the sum of squared deviations from it, and the number of deals."""
        unit = WHOLE_WIN * self.schedule.seatings
        return total / (unit * self.deals), (squares * self.deals - total**2) / (unit**2 * self.deals), self.deals

    def result(self, match: int, *, mirrored: bool = False) -> Result:
        """With `mirrored`, a match between two sides as the opponent had it."""
        schedule, sides = self.schedule, self.schedule.rules.sides
        agent, against, partner = (schedule.agents[index].name for index in schedule.matches[match])
        seatings = np.arange(schedule.seatings)
        shares, books = self._shares[match], self._books[match, seatings, seatings % sides]
        if mirrored:
            shares, books = WHOLE_WIN * self.deals - shares[::-1], self._books[match, seatings[::-1], seatings]
        _, deviations, _ = self._moments(int(self._shares[match].sum()), int(self._squares[match]))
        mean = int(shares.sum()) / (WHOLE_WIN * self.games)
        return Result(
            agent=against if mirrored else agent,
            against=agent if mirrored else against,
            games=self.games,
            win_share=mean,
            interval=share_interval(mean, deviations, self.deals),
            parity=1 / sides,
            books=int(books.sum()) / self.games,
            truncated=int(self._truncated[match]),
            deals=self.deals,
            win_share_by_seat=tuple((shares / (WHOLE_WIN * self.deals)).tolist()),
            books_by_seat=tuple((books / self.deals).tolist()),
            partner=partner if schedule.partnered else None,
            habits=self._habits_by_role(match, mirrored) if schedule.explain else None,
        )

    def _habits_by_role(self, match: int, mirrored: bool) -> dict[str, Habits]:
        roles = np.where(self.schedule.roles == AGENT, AGAINST, AGENT) if mirrored else self.schedule.roles
        return {
            name: Habits.of(self._counts[match, roles == role].sum(axis=0), int((roles == role).sum()) * self.deals)
            for role, name in enumerate(Match._fields)
            if role in roles
        }

    def habits(self, agent: int) -> Habits:
        """One agent's habits over every seat that it had."""
        seats = np.array(self.schedule.matches)[:, self.schedule.roles] == agent
        return Habits.of(self._counts[seats].sum(axis=0), int(seats.sum()) * self.deals)

    def comparisons(self) -> list[Comparison]:
        found = []
        for (first, second), squares in zip(self.pairs, self._pair_squares.tolist(), strict=True):
            moments = self._moments(int(self._shares[first].sum() - self._shares[second].sum()), squares)
            ours, theirs = self.result(first), self.result(second)
            interval = difference_interval(*moments)
            found.append(Comparison(ours.agent, theirs.agent, ours.against, self.games, moments[0], interval))
        return found
