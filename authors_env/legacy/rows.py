"""Turns observations into the network's rows: one for the table, one a book in play and one a legal action."""

import numpy as np

from authors_env.engine.records import MAX_SEATS
from authors_env.jit.compile import Array, Record, entry, inlined, kernel
from authors_env.jit.memory import local
from authors_env.legacy.action_features import ACTION_FEATURES, describe_action
from authors_env.legacy.features import WORK, describe_book, describe_table
from authors_env.legacy.reading import READING, at, read
from authors_env.legacy.timeline import TIMELINE, replay
from authors_env.legacy.timeline_features import HINDSIGHT, describe_timeline, look_back

# An action's links: its table's row, its book's row, its number, and its cell.
LINKS, UNUSED = 4, -1
_PATIENT_MISSES, _PATIENT_ASKS = 12, 200


@inlined
def _clear(row: Array) -> None:
    for index in range(len(row)):
        row[np.uint64(index)] = 0


@inlined
def _concerns_live_book(spec: Record, work: Record, action: int, any_live: bool) -> bool:
    """Always so for a legal action; but SB3 also asks for a distribution without giving a mask."""
    if action < spec.num_asks:
        item = action % spec.askable
        return bool(work.token_of[item if spec.ask_rank else spec.book_of[item]] >= 0)
    return bool(work.token_of[action - spec.num_asks] >= 0 if action < spec.num_asks + spec.books else any_live)


@inlined
def _is_stalled(spec: Record, layout: Record, vector: Array, reading: Record, deep: bool) -> bool:
    """Patient players would wait on each other for ever, so asks that cannot hit are then not offered."""
    asks, patient = at(vector, layout.asks) * spec.max_asks, spec.teams or (deep and not at(vector, layout.stock))
    return bool(patient and (reading.miss_streak >= _PATIENT_MISSES or asks >= _PATIENT_ASKS))


@kernel
def _describe_actions(
    spec: Record, layout: Record, vector: Array, mask: Array, reading: Record, work: Record,
    stalled: bool, slots: int, live: tuple[int, int], token: int, actions: Array, links: Array,
) -> int:  # fmt: skip
    """Writes from `token` on, and returns where it stopped. `live` is the range of this observation's book rows."""
    for action in range(spec.num_actions):
        if mask[np.uint64(action)] and _concerns_live_book(spec, work, action, live[1] > live[0]):
            for feature in range(ACTION_FEATURES):
                actions[np.uint64(token), feature] = 0
            book, card, seat = describe_action(spec, layout, vector, reading, work, action, actions[token])
            if stalled and action < spec.num_asks and actions[token, 3]:
                continue
            book_row, cell = max(work.token_of[book], live[0]), 0
            if work.token_of[book] >= 0:
                cell = work.seat_slot[book, seat] * spec.book_size + (work.card_slot[card] if card >= 0 else 0)
            links[1, token], links[2, token] = book_row, action
            links[3, token] = book_row * slots * spec.book_size + cell
            token += 1
    return token


@entry
def describe_rows(
    specs: Array, layouts: Array, vectors: Array, masks: Array, first_row: int, end_row: int,
    starts: Array, timeline_start: int,
    tables: Array, books: Array, book_rows: Array, book_seats: Array, book_cards: Array, actions: Array, links: Array,
) -> None:  # fmt: skip
    """Describe the observations from `first_row` to `end_row`; `starts[row]` is where its books and actions go.

    A book's row has the timeline's features if it goes on past `timeline_start`.
    The links of an action that is left out are marked UNUSED.
    """
    spec, layout, reading, work = specs[0], layouts[0], local(READING), local(WORK)
    timeline, hindsight = local(TIMELINE), local(HINDSIGHT)
    deep, slots = books.shape[1] > timeline_start, book_seats.shape[1]
    for row in range(first_row, end_row):
        vector, mask = vectors[row], masks[row]
        read(spec, layout, vector, reading)
        if deep:
            replay(spec, layout, vector, timeline)
            look_back(spec, layout, vector, reading, timeline, hindsight)
        for seat in range(spec.players):
            work.threat[seat] = 0
        token = starts[row, 0]
        for book in range(spec.books):
            work.token_of[book] = token if at(vector, layout.in_play + book) > 0 else -1
            if work.token_of[book] < 0:
                work.claimable[book] = 0
                continue
            book_rows[token] = row
            _clear(books[token])
            describe_book(spec, layout, vector, reading, work, book, books[token])
            if deep:
                rest = books[token][timeline_start:]
                describe_timeline(spec, reading, work, timeline, hindsight, book, slots, rest)
                for slot in range(slots):
                    # Only a small table has an empty slot, and nobody sits in its last seat.
                    book_seats[token, slot] = row * MAX_SEATS + MAX_SEATS - 1
                for seat in range(spec.players - 1, -1, -1):
                    book_seats[token, work.seat_slot[book, seat]] = row * MAX_SEATS + seat
                for card in range(book * spec.book_size, (book + 1) * spec.book_size):
                    book_cards[token, work.card_slot[card]] = card
            token += 1
        live, first = (starts[row, 0], token), starts[row, 1]
        describe_table(spec, layout, vector, reading, token - starts[row, 0], tables[row])
        stalled, stop = _is_stalled(spec, layout, vector, reading, deep), first
        # If every ask seems sure to miss, as it can without a belief, they are all offered after all.
        for guarded in (stalled, False):
            if stop == first:
                stop = _describe_actions(
                    spec, layout, vector, mask, reading, work, guarded, slots, live, first, actions, links
                )
        for token in range(first, starts[row + 1, 1]):
            links[0, token] = row if token < stop else UNUSED
