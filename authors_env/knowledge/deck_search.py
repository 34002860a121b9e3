"""The search for an order of the deck that fits a history. It keeps one that fits every constraint so far.

A constraint bars cards from places in the deck, or wants one of a book's cards in certain places. The first kind is a
bipartite matching, mended along augmenting paths; the second is met by a backtracking search over that matching.
Each search starts from the last order that fitted, so most constraints cost only a check.
Sets are ints, with a bit for each member.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

_FIRST_TRY_STEPS = 50
_LAST_TRY_STEPS = 20_000


def members(bits: int) -> Iterator[int]:
    """The members of a set, in rising order."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class _Constraint(NamedTuple):
    """At least one of these cards is in one of these places."""

    cards: int
    places: int

    def implies(self, other: "_Constraint") -> bool:
        return not (self.cards & ~other.cards or self.places & ~other.places)


class _Matching:
    """Each card in a place that it is allowed."""

    def __init__(self, allowed: list[int], place_of: list[int], deck: list[int]) -> None:
        self.allowed, self.place_of, self.deck = allowed, place_of, deck

    def copy(self) -> "_Matching":
        return _Matching(self.allowed.copy(), self.place_of.copy(), self.deck.copy())

    def meets(self, constraint: _Constraint) -> bool:
        return any(constraint.places >> self.place_of[card] & 1 for card in members(constraint.cards))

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
    """The search is to start again, with what it has learnt of which constraints are hard."""


class _Search:
    def __init__(self, constraints: tuple[_Constraint, ...]) -> None:
        self._constraints, self._steps_left = constraints, 0
        self._failures: Counter[_Constraint] = Counter()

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
        """Only a constraint on a card that has moved can be unmet."""
        unmet = [
            constraint
            for constraint in self._constraints
            if constraint.cards & moved and not matching.meets(constraint)
        ]
        if not unmet:
            return matching
        if not self._steps_left:
            raise _OutOfSteps
        self._steps_left -= 1
        able = {one: [card for card in members(one.cards) if matching.allowed[card] & one.places] for one in unmet}
        constraint = min(unmet, key=lambda one: len(able[one]) / (1 + self._failures[one]))
        moved = 0
        for one in unmet:
            moved |= one.cards
        for card in able[constraint]:
            attempt = matching.copy()
            shifted = attempt.confine(card, constraint.places)
            if shifted is not None and (found := self._mend(attempt, moved | shifted)):
                return found
            matching.allowed[card] &= ~constraint.places
        self._failures[constraint] += 1
        return None


class DeckSearch:
    """After a method has returned False, no order fits, and this search is of no more use."""

    def __init__(self, cards: int) -> None:
        self._matching = _Matching([(1 << cards) - 1] * cards, list(range(cards)), list(range(cards)))
        self.constraints: tuple[_Constraint, ...] = ()  # those of the second kind

    def __copy__(self) -> "DeckSearch":
        twin = DeckSearch.__new__(DeckSearch)
        twin._matching, twin.constraints = self._matching.copy(), self.constraints
        return twin

    @property
    def deck(self) -> list[int]:
        """The cards in an order that fits."""
        return self._matching.deck

    @property
    def allowed(self) -> list[int]:
        """By card, the places that constraints on that very card leave for it."""
        return self._matching.allowed

    def put_all(self, cards: int, places: int) -> bool:
        """Require that all of these cards are among these places."""
        moved = 0
        for card in members(cards):
            if (shifted := self._matching.confine(card, places)) is None:
                return False
            moved |= shifted
        return not moved or self._mend(moved)

    def put_some(self, cards: int, places: int) -> bool:
        """Require that at least one of these cards is among these places."""
        constraint = _Constraint(cards, places)
        if any(not self.allowed[card] & ~places for card in members(cards)):
            return True
        related = [old for old in self.constraints if old.cards & cards]
        if any(old.implies(constraint) for old in related):
            return True
        weaker = {old for old in related if constraint.implies(old)}
        self.constraints = (*(old for old in self.constraints if old not in weaker), constraint)
        return self._matching.meets(constraint) or self._mend(cards)

    def _mend(self, moved: int) -> bool:
        found = _Search(self.constraints).run(self._matching, moved)
        if found:
            # What the search barred was only its guess.
            self._matching.place_of, self._matching.deck = found.place_of, found.deck
        return found is not None
