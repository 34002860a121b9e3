"""The observer's chance to win, and what each book means for it, if every book is won independently of the others."""

import numpy as np

from authors_env.engine.records import MAX_BOOKS
from authors_env.jit.compile import Array, Record, entry, inlined
from authors_env.jit.memory import local, record

SEATS = 4
_SIDE = MAX_BOOKS + 1
# A tally is how many of the open books the first three seats have won; the last seat has the rest.
_STEPS = (_SIDE * _SIDE, _SIDE, 1, 0)
_TALLIES = record(chances=("f4", (_SIDE, _SIDE**3)), shares=("f4", (2, _SIDE**3)))


@inlined
def _spread(tallies: Record, winners: Array, done: int) -> None:
    """The chance of each tally after one more book."""
    before, after = tallies.chances[done], tallies.chances[done + 1]
    for first in range(done + 2):
        for second in range(done + 2 - first):
            for third in range(done + 2 - first - second):
                tally, chance = (first * _SIDE + second) * _SIDE + third, 0.0
                for seat, won in enumerate((first, second, third, done + 1 - first - second - third)):
                    if won:
                        chance += before[np.uint64(tally - _STEPS[seat])] * winners[seat]
                after[np.uint64(tally)] = chance


@inlined
def _score(tallies: Record, scores: Array, books: int) -> None:
    for first in range(books + 1):
        for second in range(books + 1 - first):
            for third in range(books + 1 - first - second):
                mine, tied, beaten = scores[0] + first, 1, False
                for seat, won in enumerate((second, third, books - first - second - third)):
                    tied, beaten = tied + (scores[seat + 1] + won == mine), beaten | (scores[seat + 1] + won > mine)
                tallies.shares[books & 1, (first * _SIDE + second) * _SIDE + third] = 0.0 if beaten else 1.0 / tied


@inlined
def _gather(tallies: Record, winners: Array, done: int, stakes: Array) -> None:
    """The expected win share of each tally one book earlier; and over all tallies, for each winner of that book."""
    later, earlier = tallies.shares[~done & 1], tallies.shares[done & 1]
    for first in range(done + 1):
        for second in range(done + 1 - first):
            for third in range(done + 1 - first - second):
                tally, share = (first * _SIDE + second) * _SIDE + third, 0.0
                for seat in range(SEATS):
                    outcome = later[np.uint64(tally + _STEPS[seat])]
                    share += outcome * winners[seat]
                    stakes[seat] += outcome * tallies.chances[done, np.uint64(tally)]
                earlier[np.uint64(tally)] = share


@entry
def _weigh(scores: Array, starts: Array, winners: Array, shares: Array, stakes: Array) -> None:
    tallies = local(_TALLIES)
    tallies.chances[0, 0] = 1
    for row in range(len(scores)):
        first, books = starts[row], starts[row + 1] - starts[row]
        for done in range(books - 1):
            _spread(tallies, winners[first + done], done)
        _score(tallies, scores[row], books)
        for done in range(books - 1, -1, -1):
            _gather(tallies, winners[first + done], done, stakes[first + done])
        shares[row] = tallies.shares[0, 0]


def weigh_stakes(scores: Array, book_rows: Array, winners: Array) -> tuple[Array, Array]:
    """The win share of each row, and as [book, seat] that share if the seat gets the book.

    `scores` is [row, seat] and `winners` [book, seat], with seats counted from the observer.
    """
    shares, stakes = np.empty(len(scores), np.float32), np.zeros(winners.shape, np.float32)
    _weigh(scores, np.searchsorted(book_rows, np.arange(len(scores) + 1)), winners, shares, stakes)
    return shares, stakes
