"""A random order of the deck that meets a list of conditions, found by simulated annealing.

A *place* is a position in the deck. Sets of places, like sets of cards, are bits.
"""

import math

from authors_env.engine.records import MAX_BOOKS, MAX_CARDS
from authors_env.jit.bits import lowest
from authors_env.jit.chance import any_of, below, draw, fraction
from authors_env.jit.compile import Array, entry, inlined
from authors_env.jit.memory import local, record

# Of `cards`, all within one book, from `least` to `most` lie in `places`.
CLAUSE = record(cards="i8", places="i8", least="i8", most="i8")
_WORK = record(place_of=("i8", MAX_CARDS), faults=("i8", MAX_BOOKS))
_STEPS_A_CARD = 200
_MIXING_A_CARD = 40
_MAX_COOLINGS = 2000
_COLDEST = 9.0  # as an inverse temperature


@inlined
def _faults(allowed: Array, clauses: Array, starts: Array, place_of: Array, book: int) -> int:
    size, faults = len(allowed) // (len(starts) - 1), 0
    for card in range(book * size, (book + 1) * size):
        faults += ~allowed[card] >> place_of[card] & 1
    for index in range(starts[book], starts[book + 1]):
        clause = clauses[index]
        cards, found = clause.cards, 0
        while cards:
            found += clause.places >> place_of[lowest(cards)] & 1
            cards &= cards - 1
        faults += not clause.least <= found <= clause.most
    return faults


@entry
def order_deck(allowed: Array, clauses: Array, starts: Array, key: int, deck: Array) -> bool:
    """Fill `deck`, so that each card is in an `allowed` place and all clauses hold. False if no order was found.

    The clauses of book b are those from `starts[b]` to `starts[b + 1]`.
    """
    work, cards, books = local(_WORK), len(deck), len(starts) - 1
    place_of, size, cooling = work.place_of, cards // books, _STEPS_A_CARD * cards
    for card in range(cards):
        place = below(draw(key, -1 - card), card + 1)
        deck[card] = deck[place]
        deck[place] = card
    for place in range(cards):
        place_of[deck[place]] = place
    total = 0
    for book in range(books):
        work.faults[book] = _faults(allowed, clauses, starts, place_of, book)
        total += work.faults[book]
    mixing = _MIXING_A_CARD * cards
    for step in range(_MAX_COOLINGS * cooling):
        # Once all conditions hold, only swaps that keep them are made, which evens out the chances of the orders.
        mixing -= total == 0
        if mixing == 0:
            return True
        noise = draw(key, step)
        card = below(noise, cards)
        other = deck[any_of(draw(noise, 0), allowed[card])]
        book, other_book = card // size, other // size
        place_of[card], place_of[other] = place_of[other], place_of[card]
        faults = _faults(allowed, clauses, starts, place_of, book)
        other_faults = faults if other_book == book else _faults(allowed, clauses, starts, place_of, other_book)
        change = faults - work.faults[book] + (0 if other_book == book else other_faults - work.faults[other_book])
        coldness = _COLDEST * (step % cooling + cooling / 2) / (1.5 * cooling)
        if change <= 0 or (total > 0 and fraction(draw(noise, 1)) < math.exp(-coldness * change)):
            deck[place_of[card]], deck[place_of[other]] = card, other
            work.faults[book], work.faults[other_book] = faults, other_faults
            total += change
        else:
            place_of[card], place_of[other] = place_of[other], place_of[card]
    return False
