"""Operations on card sets that treat every book at once, and on seats."""

from authors_env.jit.compile import Record, inlined
from authors_env.jit.lanes import strided_bits


@inlined
def book_cards(spec: Record, book: int) -> int:
    return int(((1 << spec.book_size) - 1) << (book * spec.book_size))


@inlined
def book_marks(spec: Record, cards: int) -> int:
    """The last card of each book that `cards` touches."""
    lower = spec.last_cards - spec.first_cards
    return int((((cards & lower) + lower) | cards) & spec.last_cards)


@inlined
def books_touched(spec: Record, cards: int) -> int:
    """All the cards of each book that `cards` touches."""
    marks = book_marks(spec, cards)
    return int((marks << 1) - (marks >> (spec.book_size - 1)))


@inlined
def book_bits(spec: Record, cards: int) -> int:
    """One bit a book, set for each book that `cards` touches."""
    return int(strided_bits(book_marks(spec, cards) >> (spec.book_size - 1), spec.book_size))


@inlined
def whole_books(spec: Record, cards: int) -> int:
    return cards & ~books_touched(spec, ~cards)


@inlined
def without_lowest(spec: Record, cards: int) -> int:
    """`cards`, less the lowest one of each book."""
    return int(((cards | spec.last_cards) - spec.first_cards) & cards)


@inlined
def alone_in_book(spec: Record, cards: int) -> int:
    """Those of `cards` that share their book with no other of them."""
    return cards & ~books_touched(spec, without_lowest(spec, cards))


@inlined
def item_cards(spec: Record, item: int) -> int:
    """The cards that an ask for this card or rank is after."""
    return book_cards(spec, item) if spec.ask_rank else 1 << item


@inlined
def seat_after(spec: Record, seat: int, steps: int) -> int:
    seat += steps
    return int(seat - spec.players if seat >= spec.players else seat)


@inlined
def steps_between(spec: Record, seat: int, other: int) -> int:
    """How many seats to the left of `seat` the other sits."""
    return int(other - seat + (spec.players if other < seat else 0))


@inlined
def holder_at(packed: int, place: int) -> int:
    """The seat for one card of a claim, whose holders are packed three bits a card."""
    return packed >> (3 * place) & 7
