"""Who holds the open cards, given how the seats chose their asks: belief propagation over each seat's options.

Three kinds of fact tie the options together: every open card has one holder, every hand has its size, and a seat
that asked in one book liked it better than each other. Checkpoints depend on every line here.
"""

import numpy as np

from authors_env.engine.records import MAX_BOOKS, MAX_CARDS
from authors_env.jit.bits import count
from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.jit.memory import local, record
from authors_env.legacy.appeal import HOLDINGS, SEATS, SIZE, WHOLE
from authors_env.legacy.choices import OPTIONS

_LEAST = 1e-9  # of a message, so that it can be divided out again
_SWEEPS = 3
_EDGE_NOISE, _EDGE_NOISE_SHARE, _ODD_TARGET = 0.02, 0.05, 0.02  # an edge's own error; and a floor under its likelihood

POSTERIOR = record(
    chances=("f8", (SEATS, OPTIONS)),
    from_others=("f8", (SEATS, OPTIONS)),  # the messages: from the other seats' claims on the cards,
    from_size=("f8", (SEATS, OPTIONS)),  # from the hand's size,
    from_books=("f8", (SEATS, MAX_BOOKS, OPTIONS)),  # and from each other book
    claims=("f8", (SEATS, MAX_BOOKS, HOLDINGS)),  # the chances without `from_others`, by open cards held
)
_FRESH = record(
    messages=("f8", (2, HOLDINGS)),
    without=("f8", (2, HOLDINGS)),
    by_count=("f8", (MAX_BOOKS, SIZE + 1)),
    before=("f8", (MAX_BOOKS + 1, MAX_CARDS + SIZE + 1)),
    after=("f8", MAX_CARDS + SIZE + 1),
)
# By book: the means of an edge and of the cards held, their variances, and their covariance.
_MOMENTS = record(by_book=("f8", (MAX_BOOKS, 5)))


@inlined
def _replace(chances: Array, messages: Array, first: int, last: int, without: Array, fresh: Array) -> None:
    """Give one book's options `fresh` messages. `without` has their chances with the old ones divided out."""
    top, mass = 1e-300, 1e-300
    for place in range(np.uint64(last - first)):
        top = max(top, fresh[place])
    scale = 1.0 / top
    for place in range(np.uint64(last - first)):
        messages[np.uint64(first) + place] = fresh[place] = fresh[place] * scale + _LEAST
        mass += without[place] * fresh[place]
    scale = 1.0 / mass
    for place in range(np.uint64(last - first)):
        chances[np.uint64(first) + place] = without[place] * fresh[place] * scale


@inlined
def _divide_out(chances: Array, messages: Array, first: int, last: int, without: Array) -> None:
    for option in range(np.uint64(first), np.uint64(last)):
        without[option - np.uint64(first)] = chances[option] / messages[option]


@kernel
def _hear_others(spec: Record, open_cards: int, seat: int, hand: Record, posterior: Record, work: Record) -> None:
    chances, messages = posterior.chances[seat], posterior.from_others[seat]
    one, other = posterior.claims[seat % 3 + 1], posterior.claims[(seat + 1) % 3 + 1]
    for book in range(spec.books):
        first, last = hand.starts[book], hand.starts[book + 1]
        for option in range(first, last if last > first + 1 else first):
            cards = rest = open_cards >> book * SIZE & WHOLE & ~hand.cards[np.uint64(option)]
            ways = one[book, 0] * other[book, np.uint64(rest)]
            while cards:
                ways += one[book, np.uint64(cards)] * other[book, np.uint64(rest ^ cards)]
                cards = cards - 1 & rest
            work.messages[0, np.uint64(option - first)] = ways
        if last > first + 1:
            _divide_out(chances, messages, first, last, work.without[0])
            _replace(chances, messages, first, last, work.without[0], work.messages[0])


@kernel
def _tell_others(spec: Record, seat: int, hand: Record, posterior: Record) -> None:
    for book in range(spec.books):
        for option in range(np.uint64(hand.starts[book]), np.uint64(hand.starts[book + 1])):
            claim = posterior.chances[seat, option] / posterior.from_others[seat, option]
            posterior.claims[seat, book, np.uint64(hand.cards[option])] = claim


@kernel
def _fit_size(spec: Record, free: int, hand: Record, chances: Array, messages: Array, work: Record) -> None:
    """`before[b, n]` weighs the ways to hold n cards in the books before b; `after[n]`, to make up the rest."""
    for held in range(free + SIZE + 1):
        work.before[0, held], work.after[held] = held == SIZE, held == free
    for book in range(spec.books):
        by_count, mass = work.by_count[book], 1e-300
        for held in range(SIZE + 1):
            by_count[held] = work.before[book + 1, held] = 0
        for option in range(np.uint64(hand.starts[book]), np.uint64(hand.starts[book + 1])):
            by_count[np.uint64(count(hand.cards[option]))] += chances[option] / messages[option]
        for held in range(SIZE):
            mass += by_count[held]
        for held in range(SIZE):
            by_count[held] /= mass
        earlier, later = work.before[book], work.before[book + 1]
        for held in range(np.uint64(free + 1)):
            ways = 0.0
            for here in range(np.uint64(SIZE)):
                ways += by_count[here] * earlier[held + np.uint64(SIZE) - here]
            later[held + np.uint64(SIZE)] = ways
    for book in range(spec.books - 1, -1, -1):
        first, last, by_count = hand.starts[book], hand.starts[book + 1], work.by_count[book]
        if last > first + 1:
            for here in range(np.uint64(SIZE)):
                ways = 0.0
                for held in range(np.uint64(free + 1)):
                    ways += work.before[book, held + np.uint64(SIZE)] * work.after[held + here]
                work.messages[1, here] = ways
            for option in range(first, last):
                work.messages[0, np.uint64(option - first)] = work.messages[1, count(hand.cards[np.uint64(option)])]
            _divide_out(chances, messages, first, last, work.without[0])
            _replace(chances, messages, first, last, work.without[0], work.messages[0])
        for held in range(np.uint64(free + 1)):
            ways = 0.0
            for here in range(np.uint64(SIZE)):
                ways += by_count[here] * work.after[held + here]
            work.after[held] = ways


@inlined
def _compare(hand: Record, chances: Array, messages: Array, book: int, other: int, work: Record) -> None:
    first, last, start, stop = hand.starts[book], hand.starts[book + 1], hand.starts[other], hand.starts[other + 1]
    _divide_out(chances, messages[other], first, last, work.without[0])
    _divide_out(chances, messages[book], start, stop, work.without[1])
    for place in range(HOLDINGS):
        work.messages[1, place] = 0
    for place in range(np.uint64(last - first)):
        row, ways = hand.together[np.uint64(first) + place], 0.0
        for rival in range(np.uint64(stop - start)):
            ways += row[np.uint64(start) + rival] * work.without[1, rival]
            work.messages[1, rival] += row[np.uint64(start) + rival] * work.without[0, place]
        work.messages[0, place] = ways
    _replace(chances, messages[other], first, last, work.without[0], work.messages[0])
    _replace(chances, messages[book], start, stop, work.without[1], work.messages[1])


@kernel
def _compare_books(spec: Record, hand: Record, chances: Array, messages: Array, work: Record) -> None:
    for book in range(spec.books):
        for other in range(spec.books if hand.linked >> book & 1 else 0):
            if hand.starts[other + 1] > hand.starts[other] + 1 and not (hand.linked >> other & 1 and other <= book):
                _compare(hand, chances, messages, book, other, work)


@kernel
def _follow_targets(spec: Record, free: int, hand: Record, chances: Array) -> None:
    """Each edge came out above zero. What the other books add to it is taken to be normal, given the hand's size."""
    moments = local(_MOMENTS)
    for leaning in range(hand.leanings):
        edges, mean, spread, shared, held, held_spread = hand.edges[leaning], 0.0, 0.0, 0.0, 0.0, 1e-3
        for book in range(spec.books):
            edge = cards = edge_squared = cards_squared = both = 0.0
            for option in range(np.uint64(hand.starts[book]), np.uint64(hand.starts[book + 1])):
                chance, number = chances[option], count(hand.cards[option])
                edge += chance * edges[option]
                edge_squared += chance * edges[option] * edges[option]
                cards, cards_squared = cards + chance * number, cards_squared + chance * number * number
                both += chance * edges[option] * number
            its = moments.by_book[book]
            its[0], its[1], its[2] = edge, cards, edge_squared - edge * edge
            its[3], its[4] = cards_squared - cards * cards, both - edge * cards
            mean, held, spread = mean + edge, held + cards, spread + its[2]
            held_spread, shared = held_spread + its[3], shared + its[4]
        slope = shared / held_spread
        mean, spread = mean + slope * (free - held), max(spread - slope * shared, 0.0)
        noise = _EDGE_NOISE**2 + _EDGE_NOISE_SHARE * spread
        if mean > 0 and mean * mean > 9 * (spread + noise):
            continue
        for book in range(spec.books):
            first, last, its = hand.starts[book], hand.starts[book + 1], moments.by_book[book]
            own = its[2] - 2 * slope * its[4] + slope * slope * its[3]
            if own > 0.002 * (spread + noise):
                scale, mass = 1 / np.sqrt(max(spread - own, 0.0) + noise), 1e-300
                for option in range(np.uint64(first), np.uint64(last)):
                    margin = (mean + edges[option] - its[0] - slope * (count(hand.cards[option]) - its[1])) * scale
                    margin *= 0.8 + 0.17 * margin * margin
                    chances[option] *= _ODD_TARGET + 1 + margin / np.sqrt(1 + margin * margin)
                    mass += chances[option]
                for option in range(np.uint64(first), np.uint64(last)):
                    chances[option] /= mass


@kernel
def _begin(spec: Record, seat: int, hand: Record, posterior: Record) -> None:
    """Two books that were both asked in get one table, or each would count the other's evidence twice."""
    chances, options = posterior.chances[seat], hand.starts[spec.books]
    for option in range(np.uint64(options)):
        chances[option] = hand.alone[option]
        posterior.from_others[seat, option] = posterior.from_size[seat, option] = 1
    for book in range(spec.books):
        for option in range(np.uint64(options if hand.linked else 0)):
            posterior.from_books[seat, book, option] = 1
        for other in range(spec.books if hand.linked >> book & 1 else 0):
            for option in range(hand.starts[book], hand.starts[book + 1]):
                if hand.starts[other + 1] == hand.starts[other] + 1:
                    chances[option] *= hand.together[option, hand.starts[other]]
                elif hand.linked >> other & 1 and other > book:
                    for rival in range(hand.starts[other], hand.starts[other + 1]):
                        hand.together[option, rival] *= hand.together[rival, option]
        mass = 0.0
        for option in range(hand.starts[book], hand.starts[book + 1]):
            mass += chances[option]
        for option in range(hand.starts[book], hand.starts[book + 1]):
            chances[option] /= mass


@kernel
def infer(spec: Record, now: Record, hands: Array, posterior: Record) -> None:
    """`now` is seat 0's insight, and `hands` has each other seat's options, weighed."""
    work = local(_FRESH)
    for seat in range(1, SEATS):
        for book in range(spec.books):
            for cards in range(HOLDINGS):
                posterior.claims[seat, book, cards] = cards == 0 and seat >= spec.players
    for seat in range(1, spec.players):
        _begin(spec, seat, hands[seat], posterior)
        _tell_others(spec, seat, hands[seat], posterior)
    for sweep in range(_SWEEPS):
        for seat in range(1, spec.players):
            if now.may_hold[seat]:
                hand, chances = hands[seat], posterior.chances[seat]
                free = min(max(now.sizes[seat] - count(now.holds[seat]), 0), MAX_CARDS)
                _hear_others(spec, now.open, seat, hand, posterior, work)
                _compare_books(spec, hand, chances, posterior.from_books[seat], work)
                if sweep == 1:  # once only, since it keeps no message to divide out
                    _follow_targets(spec, free, hand, chances)
                _fit_size(spec, free, hand, chances, posterior.from_size[seat], work)
                _tell_others(spec, seat, hand, posterior)
