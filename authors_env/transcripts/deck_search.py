"""Keeps one order of the deck that fits every demand made of it so far, or finds that there is none.

A demand bars cards from places in the deck, or wants one of a book's cards in certain places. The first kind is a
bipartite matching, mended along augmenting paths; the second is met by a backtracking search over that matching.
Each search starts from the last order that fitted, so most demands cost only a check. Sets are ints, a bit a member.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

_FIRST_TRY_STEPS = 50
_LAST_TRY_STEPS = 20_000


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class _Demand(NamedTuple):
    """At least one of these cards is in one of these places."""

    cards: int
    places: int

    def implies(self, other: "_Demand") -> bool:
        return not (self.cards & ~other.cards or self.places & ~other.places)


class _Matching:
    """Each card in a place that it is allowed."""

    def __init__(self, allowed: list[int], place_of: list[int], deck: list[int]) -> None:
        self.allowed, self.place_of, self.deck = allowed, place_of, deck

    def copy(self) -> "_Matching":
        return _Matching(self.allowed.copy(), self.place_of.copy(), self.deck.copy())

    def meets(self, demand: _Demand) -> bool:
        return any(demand.places >> self.place_of[card] & 1 for card in members(demand.cards))

    def confine(self, card: int, places: int) -> int | None:
        """Returns the cards that had to move; None, leaving this matching spoilt, if they cannot."""
        self.allowed[card] &= places
        vacant = self.place_of[card]
        if places >> vacant & 1:
            return 0
        queue, displaced_by, reached = [card], {}, 0
        for mover in queue:
            options = self.allowed[mover] & ~reached
            reached |= options
            for place in members(options):
                other = self.deck[place]
                displaced_by[other] = mover
                if self.allowed[other] >> vacant & 1:
                    return self._rotate(other, vacant, displaced_by)
                queue.append(other)
        return None

    def _rotate(self, card: int, vacant: int, displaced_by: dict[int, int]) -> int:
        moved = 0
        while True:
            self.deck[vacant], self.place_of[card], vacant = card, vacant, self.place_of[card]
            moved |= 1 << card
            if card not in displaced_by:
                return moved
            card = displaced_by[card]


class _OutOfSteps(Exception):
    """The search is to start again, with what it has learnt of which demands are hard."""


class _Search:
    def __init__(self, demands: tuple[_Demand, ...]) -> None:
        self._demands, self._steps_left = demands, 0
        self._failures: Counter[_Demand] = Counter()

    def run(self, matching: _Matching, moved: int) -> _Matching | None:
        steps = _FIRST_TRY_STEPS
        while steps <= _LAST_TRY_STEPS:
            self._steps_left, steps = steps, 2 * steps
            try:
                return self._mend(matching.copy(), moved)
            except _OutOfSteps:
                continue
        return None

    def _mend(self, matching: _Matching, moved: int) -> _Matching | None:
        """Only a demand on a card that has moved can be unmet."""
        unmet = [demand for demand in self._demands if demand.cards & moved and not matching.meets(demand)]
        if not unmet:
            return matching
        if not self._steps_left:
            raise _OutOfSteps
        self._steps_left -= 1
        able = {one: [card for card in members(one.cards) if matching.allowed[card] & one.places] for one in unmet}
        demand, moved = min(unmet, key=lambda one: len(able[one]) / (1 + self._failures[one])), 0
        for one in unmet:
            moved |= one.cards
        for card in able[demand]:
            trial = matching.copy()
            if (shifted := trial.confine(card, demand.places)) is not None and (
                found := self._mend(trial, moved | shifted)
            ):
                return found
            matching.allowed[card] &= ~demand.places
        self._failures[demand] += 1
        return None


class DeckSearch:
    """After a method has returned False, no order fits, and this search is of no more use."""

    def __init__(self, cards: int) -> None:
        self._matching = _Matching([(1 << cards) - 1] * cards, list(range(cards)), list(range(cards)))
        self._demands: tuple[_Demand, ...] = ()

    def __copy__(self) -> "DeckSearch":
        twin = DeckSearch.__new__(DeckSearch)
        twin._matching, twin._demands = self._matching.copy(), self._demands
        return twin

    @property
    def deck(self) -> list[int]:
        """The cards in an order that fits."""
        return self._matching.deck

    def is_barred(self, card: int, places: int) -> bool:
        """Whether demands on this very card keep it from all of these places."""
        return not self._matching.allowed[card] & places

    def put_all(self, cards: int, places: int) -> bool:
        """Demand that all of these cards be among these places."""
        moved = 0
        for card in members(cards):
            if (shifted := self._matching.confine(card, places)) is None:
                return False
            moved |= shifted
        return not moved or self._mend(moved)

    def put_some(self, cards: int, places: int) -> bool:
        """Demand that at least one of these cards be among these places."""
        demand = _Demand(cards, places)
        if any(self.is_barred(card, ~places) for card in members(cards)):
            return True
        related = [old for old in self._demands if old.cards & cards]
        if any(old.implies(demand) for old in related):
            return True
        weaker = {old for old in related if demand.implies(old)}
        self._demands = (*(old for old in self._demands if old not in weaker), demand)
        return self._matching.meets(demand) or self._mend(cards)

    def _mend(self, moved: int) -> bool:
        found = _Search(self._demands).run(self._matching, moved)
        if found:
            # What the search barred was only its guess.
            self._matching.place_of, self._matching.deck = found.place_of, found.deck
        return found is not None
