"""Running totals of a schedule's matches. They are whole numbers, and take the same room after any number of games."""

import copy
from collections.abc import Mapping, Sequence

import numpy as np

from authors_env.arena.counting import COUNTERS
from authors_env.arena.matches import AGAINST, AGENT, WHOLE_WIN, Match, Round, Schedule
from authors_env.arena.results import Comparison, Habits, Result
from authors_env.arena.statistics import Interval, difference_interval, share_interval

GROUPS = 100  # deals are summed in this many groups, for the ratings' covariance


class Scoreboard:
    """`pairs` are the matches to compare deal by deal. With them or with `joint`, any matches can be combined."""

    def __init__(self, schedule: Schedule, pairs: Sequence[tuple[int, int]] = (), *, joint: bool = False) -> None:
        self.schedule, self.pairs = schedule, list(pairs)
        matches, seatings, rules = len(schedule.matches), schedule.seatings, schedule.rules
        self.deals = 0
        self.group_deals = np.zeros(GROUPS, np.int64)
        self.group_shares = np.zeros((GROUPS, matches), np.int64)
        self._squares = np.zeros(matches, np.int64)
        self._products = np.zeros((matches, matches) if joint or pairs else 0, np.int64)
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
        if board._products.size:
            board._products += by_deal @ by_deal.T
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

    def _moments(self, weights: Mapping[int, int]) -> tuple[float, float, int]:
        """Of a weighted mean or difference of matches' shares: its mean, its squared deviations, and the deals.

        The weights are scaled so that the positive ones sum to 1.
        """
        matches, factors = list(weights), np.array(list(weights.values()), object)  # Python's integers cannot overflow
        products = self._products[np.ix_(matches, matches)] if len(matches) > 1 else self._squares[matches, None]
        total = factors @ self._shares[matches].sum(axis=1).astype(object)
        squares = factors @ products.astype(object) @ factors
        unit = WHOLE_WIN * self.schedule.seatings * sum(weight for weight in factors if weight > 0)
        return total / (unit * self.deals), (squares * self.deals - total**2) / (unit**2 * self.deals), self.deals

    def mean(self, matches: Sequence[int]) -> tuple[float, Interval]:
        """The mean win share of these matches, and its interval over deals."""
        moments = self._moments(dict.fromkeys(matches, 1))
        return moments[0], share_interval(*moments)

    def difference(self, first: Sequence[int], second: Sequence[int]) -> tuple[float, Interval]:
        """The mean win share of some matches less that of others, and its interval paired by deal."""
        moments = self._moments(dict.fromkeys(first, len(second)) | dict.fromkeys(second, -len(first)))
        return moments[0], difference_interval(*moments, (len(first), len(second)))

    def result(self, match: int, *, mirrored: bool = False) -> Result:
        """With `mirrored`, a match between two sides as the opponent had it."""
        return self.pooled([match], mirrored=mirrored)

    def pooled(self, matches: list[int], *, mirrored: bool = False) -> Result:
        """The matches of several agents against one opponent, as one result."""
        schedule, sides = self.schedule, self.schedule.rules.sides
        agent = " + ".join(schedule.agents[schedule.matches[match].agent].name for match in matches)
        against = schedule.agents[schedule.matches[matches[0]].against].name
        seatings, rounds = np.arange(schedule.seatings), self.deals * len(matches)
        shares, by_side = self._shares[matches].sum(axis=0), self._books[matches].sum(axis=0)
        books, games = by_side[seatings, seatings % sides], rounds * schedule.seatings
        if mirrored:
            shares, books = WHOLE_WIN * rounds - shares[::-1], by_side[seatings[::-1], seatings]
        _, deviations, _ = self._moments(dict.fromkeys(matches, 1))
        mean = int(shares.sum()) / (WHOLE_WIN * games)
        return Result(
            agent=against if mirrored else agent,
            against=agent if mirrored else against,
            games=games,
            win_share=mean,
            interval=share_interval(mean, deviations, self.deals),
            parity=1 / sides,
            books=int(books.sum()) / games,
            truncated=int(self._truncated[matches].sum()),
            deals=self.deals,
            win_share_by_seat=tuple((shares / (WHOLE_WIN * rounds)).tolist()),
            books_by_seat=tuple((books / rounds).tolist()),
            partner=schedule.partner_name(matches[0]),
            habits=self._habits_by_role(matches, mirrored) if schedule.explain else None,
        )

    def _habits_by_role(self, matches: list[int], mirrored: bool) -> dict[str, Habits]:
        roles = np.where(self.schedule.roles == AGENT, AGAINST, AGENT) if mirrored else self.schedule.roles
        counts, rounds = self._counts[matches].sum(axis=0), self.deals * len(matches)
        return {
            name: Habits.of(counts[roles == role].sum(axis=0), int((roles == role).sum()) * rounds)
            for role, name in enumerate(Match._fields)
            if role in roles
        }

    def habits(self, agent: int) -> Habits:
        """One agent's habits over every seat that it had."""
        seats = np.array(self.schedule.matches)[:, self.schedule.roles] == agent
        return Habits.of(self._counts[seats].sum(axis=0), int(seats.sum()) * self.deals)

    def comparisons(self) -> list[Comparison]:
        found = []
        for first, second in self.pairs:
            ours, theirs = self.result(first), self.result(second)
            found.append(
                Comparison(ours.agent, theirs.agent, ours.against, self.games, *self.difference([first], [second]))
            )
        return found
