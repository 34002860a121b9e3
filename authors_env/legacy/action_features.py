"""Describes a legal action for the network. Checkpoints depend on every line here."""

import math

import numpy as np

from authors_env.jit.compile import Array, Record, inlined, kernel
from authors_env.legacy.features import CERTAIN, HOLDING
from authors_env.legacy.reading import at

ACTION_FEATURES = 28
_ONE = np.float32(1)


@inlined
def _describe_seat(spec: Record, layout: Record, vector: Array, work: Record, book: int, seat: int, row: Array) -> None:
    if seat:
        for index in range(HOLDING):
            row[8 + index] = work.holding[book, seat, index]
        row[19] = work.threat[seat] / 2
        row[20] = (at(vector, layout.books + spec.side_of[seat]) - at(vector, layout.books)) / 4


@inlined
def _describe_ask(spec: Record, reading: Record, work: Record, seat: int, item: int, row: Array) -> float:
    book = item if spec.ask_rank else spec.book_of[item]
    first = book * spec.book_size
    hit = work.holding[book, seat, 2] if spec.ask_rank else reading.chance[seat, item]
    completing = at_once = _ONE
    for card in range(first, first + spec.book_size):
        completing *= hit if card == item and not spec.ask_rank else work.reach[card]
        at_once *= reading.chance[0, card] + reading.chance[seat, card]
    row[4], row[5] = completing, at_once
    if not spec.ask_rank:
        row[6], row[7], row[21] = reading.table[0, item], reading.table[seat, item], 2 * (work.best[item] - hit)
        # A miss on the riskiest card of a book shows less of the hand than a miss after the easy ones.
        riskiest = work.best[item]
        for card in range(first, first + spec.book_size):
            riskiest = min(riskiest, work.best[card] + reading.chance[0, card])
        runner_up = work.second[item] if hit == work.best[item] else work.best[item]
        row[22], row[23] = 2 * (work.best[item] - riskiest), work.best[item] < riskiest + 0.02
        row[24] = runner_up / (1.001 - hit)
    return float(hit)


@inlined
def _card_to_name(spec: Record, layout: Record, vector: Array) -> int:
    """The open claim's next card, or -1."""
    for book in range(spec.books):
        for member in range(spec.book_size if at(vector, layout.claim_book + book) else 0):
            if at(vector, layout.claim_card + member):
                return int(book * spec.book_size + member)
    return -1


@kernel
def describe_action(
    spec: Record, layout: Record, vector: Array, reading: Record, work: Record, action: int, row: Array
) -> tuple[int, int, int]:
    """Returns the book, the card (or -1) and the seat that the action is about."""
    seat, card = 0, -1
    if action < spec.num_asks:
        seat = action // spec.askable + 1
        item = action - (seat - 1) * spec.askable
        book, card = (item, -1) if spec.ask_rank else (int(spec.book_of[item]), item)
        success = _describe_ask(spec, reading, work, seat, item, row)
    elif action < spec.num_asks + spec.books:
        book = action - spec.num_asks
        success, row[25] = work.claimable[book], 1
    else:
        seat, card = action - spec.num_asks - spec.books, _card_to_name(spec, layout, vector)
        if card >= 0:
            book, success, row[26] = spec.book_of[card], reading.chance[seat, card], 1
            for member in range(spec.book_size):
                row[4] += at(vector, layout.claim_holders + member * spec.players + seat) / 2
        else:
            book, success, row[27] = 0, 0.5, 1
            while book < spec.books - 1 and work.token_of[book] < 0:
                book += 1
    # The network adds the first feature to the logit through a gain, so that it starts out as a rough counter.
    # A sure miss is a way to wait, and must stay likely enough to be tried; a hopeless claim need not.
    floor = 0.15 if action < spec.num_asks else 0.002
    row[0], row[1] = 0.5 + 0.5 * math.log(np.float32(max(success, 0.0) + floor)), success
    row[2], row[3] = success > CERTAIN, success == 0
    if work.token_of[book] >= 0:
        _describe_seat(spec, layout, vector, work, book, seat, row)
    return int(book), int(card), int(seat)
