"""Turns an observation into one row for the table, one for each book in play and one for each legal action.

No feature names a rank, a suit or a number of seats: cards and seats are listed in order of importance.
So the same weights serve every card, book and table size. Checkpoints depend on every line here.
"""

import math

import numpy as np

from authors_env.engine.records import MAX_BOOK_SIZE, MAX_BOOKS, MAX_CARDS, MAX_SEATS
from authors_env.engine.sets import item_cards
from authors_env.jit.compile import Array, Record, entry, inlined, kernel
from authors_env.jit.memory import local, record
from authors_env.neural.reading import READING, at, read
from authors_env.observation.layout import ABSENT

TABLE_FEATURES, ACTION_FEATURES, TRUTH_FEATURES = 21, 28, 8
_SUMMARY, _CARD, _HOLDING = 16, 7, 11
_OPPONENTS_LISTED, _TEAMMATES_LISTED = 3, 2
_CERTAIN = 0.99995
_PATIENT_MISSES, _PATIENT_ASKS = 12, 200
_ONE = np.float32(1)

_WORK = record(
    holding=("f4", (MAX_BOOKS, MAX_SEATS, _HOLDING)),
    best=("f4", MAX_CARDS),  # the likeliest opponent's chance
    second=("f4", MAX_CARDS),
    reach=("f4", MAX_CARDS),  # that, and the chance that the card is on the observer's side already
    claimable=("f4", MAX_BOOKS),
    threat=("f4", MAX_SEATS),
    token_of=("i8", MAX_BOOKS),
    cards=("f4", (MAX_BOOK_SIZE, _CARD)),
    keys=("f4", MAX_SEATS),
    spotted=("f4", MAX_BOOK_SIZE),
)


def book_features(book_size: int, teams: bool) -> int:
    return _SUMMARY + _CARD * book_size + _HOLDING * (_OPPONENTS_LISTED + _TEAMMATES_LISTED * teams)


@inlined
def _rank_among(keys: Array, length: int, index: int) -> int:
    """Where an entry comes when the keys are sorted downwards."""
    rank = 0
    for other in range(length):
        rank += (keys[other] > keys[index]) | ((keys[other] == keys[index]) & (other < index))
    return rank


@inlined
def _describe_cards(spec: Record, reading: Record, work: Record, book: int, row: Array) -> None:
    size = spec.book_size
    for member in range(size):
        card = book * size + member
        best = second = mate = ours = spotted = np.float32(0)
        for seat in range(1, spec.players):
            chance = reading.chance[seat, card]
            if spec.side_of[seat]:
                best, second = max(best, chance), max(second, min(best, chance))
                spotted = max(spotted, reading.table[seat, card])
            else:
                mate, ours = max(mate, chance), ours + chance
        mine = reading.chance[0, card]
        work.best[card], work.second[card], work.reach[card] = best, second, best + ours + mine
        work.spotted[member] = max(spotted, reading.table[0, card])
        work.keys[member] = mine * (np.float32(2) + reading.table[0, card]) + best - ours
        values = (mine, reading.table[0, card], best, second, mate, reading.chance[spec.players, card], spotted)
        for index in range(_CARD):
            work.cards[member, index] = values[index]
    for member in range(size):
        start = _SUMMARY + _CARD * _rank_among(work.keys, size, member)
        for index in range(_CARD):
            row[np.uint64(start + index)] = work.cards[member, index]


@inlined
def _summarise(spec: Record, reading: Record, work: Record, book: int, row: Array) -> None:
    held = exposed = suspected = takes = mates = stock = np.float32(0)
    completing = claimable = unopposed = _ONE
    for member in range(spec.book_size):
        card = book * spec.book_size + member
        held += reading.chance[0, card]
        exposed += np.float32(reading.table[0, card] > _CERTAIN)
        suspected += reading.table[0, card] * reading.chance[0, card]
        takes += np.float32(work.best[card] > _CERTAIN)
        mates += work.reach[card] - work.best[card] - reading.chance[0, card]
        stock += reading.chance[spec.players, card]
        completing *= work.reach[card]
        claimable *= max(reading.chance[0, card], work.cards[member, 4])
        unopposed *= work.reach[card] - work.best[card]
    work.claimable[book] = claimable
    missing, scale = spec.book_size - held, 2.0 / spec.book_size
    row[0], row[1], row[2], row[3] = held > 0, held * scale, missing == 1, missing == 2
    row[4], row[5], row[6], row[7] = exposed * scale, suspected * scale, takes * scale, mates * scale
    row[8], row[9], row[10], row[11] = stock * scale, completing, math.sqrt(abs(completing)), claimable
    row[12], row[13] = unopposed, reading.holds_some[0, book]
    row[14], row[15] = 0.5 * math.sqrt(reading.asked[0, book]), reading.recency[0, book]


@inlined
def _describe_holdings(spec: Record, layout: Record, vector: Array, reading: Record, work: Record, book: int) -> None:
    size, first_in_turn = spec.book_size, True
    for seat in range(1, spec.players):
        expected = certain = np.float32(0)
        none = completing = _ONE
        for member in range(size):
            chance = reading.chance[seat, book * size + member]
            expected += chance
            certain += np.float32(chance > _CERTAIN)
            none *= _ONE - chance
            completing *= chance + (_ONE - chance) * work.spotted[member]
        hand_size, holding = at(vector, layout.hand_sizes + seat), work.holding[book, seat]
        some = max(reading.holds_some[seat, book], _ONE - none)
        holding[0], holding[1], holding[2] = expected * 2 / size, certain * 2 / size, some
        holding[3], holding[4] = reading.holds_some[seat, book], 0.5 * math.sqrt(reading.asked[seat, book])
        holding[5], holding[6] = reading.recency[seat, book], completing * some
        holding[7], holding[8], holding[9] = first_in_turn and hand_size > 0, seat / spec.players, hand_size / 10
        holding[10] = reading.books_shown[seat] / 3
        first_in_turn &= hand_size == 0
        work.threat[seat] += completing * some


@inlined
def _list_holdings(spec: Record, work: Record, book: int, row: Array, hands: Array, truth: Array) -> None:
    """The opponents, then the teammates, who are likely to hold most of the book."""
    opponents = spec.players - spec.players // spec.sides
    for seat in range(1, spec.players):
        work.keys[seat - 1] = work.holding[book, seat, 0] + np.float32(8 if spec.side_of[seat] else 0)
    for seat in range(1, spec.players):
        rank = _rank_among(work.keys, spec.players - 1, seat - 1)
        slot = rank if spec.side_of[seat] else _OPPONENTS_LISTED + rank - opponents
        if slot < _OPPONENTS_LISTED + (0 if spec.side_of[seat] else _TEAMMATES_LISTED):
            start = _SUMMARY + _CARD * spec.book_size + _HOLDING * slot
            for index in range(_HOLDING):
                row[np.uint64(start + index)] = work.holding[book, seat, index]
            for member in range(spec.book_size if len(hands) else 0):
                truth[slot] += (hands[seat] >> (book * spec.book_size + member) & 1) * 2 / spec.book_size


@inlined
def _describe_luck(spec: Record, reading: Record, work: Record, book: int, hands: Array, truth: Array) -> None:
    """For the critic alone: how many of the best guesses in this book are right."""
    right = wrong = 0
    for card in range(book * spec.book_size, (book + 1) * spec.book_size):
        guessed = hands[0] >> card & 1
        for seat in range(1, spec.players):
            if hands[seat] >> card & 1 and (not spec.side_of[seat] or reading.chance[seat, card] == work.best[card]):
                guessed = 1
        right, wrong = right + guessed, wrong + 1 - guessed
    truth[5], truth[6], truth[7] = right / spec.book_size, wrong == 0, wrong == 1


@inlined
def _describe_table(spec: Record, layout: Record, vector: Array, reading: Record, live: int, row: Array) -> None:
    mine, best, second, others, with_cards, ours = at(vector, layout.books), 0.0, 0.0, 0.0, 0, 0.0
    for side in range(1, spec.sides):
        books = float(at(vector, layout.books + side))
        best, second, others = max(best, books), max(second, min(best, books)), others + books
    for seat in range(1, spec.players):
        with_cards += spec.side_of[seat] and at(vector, layout.hand_sizes + seat) > 0
        ours += 0.0 if spec.side_of[seat] else at(vector, layout.hand_sizes + seat)
    row[0], row[1], row[2], row[3] = mine / 4, best / 4, second / 4, others / 4 / (spec.sides - 1)
    row[4], row[5] = live / 8, min(max((mine - best) / (live + 1), -1.0), 1.0) * 2
    row[6], row[7] = mine + live < best, mine > best + live
    row[8], row[9], row[10] = at(vector, layout.hand_sizes) / 10, ours / 10, at(vector, layout.stock) / 20
    row[11], row[12], row[13] = 4 / spec.players - 1, with_cards / 3, with_cards == 1
    row[14], row[15] = at(vector, layout.stock) == 0, min(reading.miss_streak / 8, 2.0)
    row[16], row[17] = min(max(mine - best, -1.0), 1.0), spec.teams and at(vector, layout.final_claimer) > 0
    row[18], row[19], row[20] = 0.0, 0.0, reading.books_shown[0] / 3
    if layout.totals != ABSENT:
        leader = 0.0
        for side in range(1, spec.sides):
            leader = max(leader, at(vector, layout.totals + side) - at(vector, layout.books + side))
        row[18] = math.tanh((at(vector, layout.totals) - mine - leader) / 4)
        row[19] = at(vector, layout.contenders)


@inlined
def _describe_seat(spec: Record, layout: Record, vector: Array, work: Record, book: int, seat: int, row: Array) -> None:
    if seat:
        for index in range(_HOLDING):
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
def _describe_action(
    spec: Record, layout: Record, vector: Array, reading: Record, work: Record, action: int, row: Array
) -> int:
    """Returns the book that the action is about."""
    seat = 0
    if action < spec.num_asks:
        seat = action // spec.askable + 1
        item = action - (seat - 1) * spec.askable
        book = item if spec.ask_rank else spec.book_of[item]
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
    row[2], row[3] = success > _CERTAIN, success == 0
    if work.token_of[book] >= 0:
        _describe_seat(spec, layout, vector, work, book, seat, row)
    return int(book)


@inlined
def _concerns_live_book(spec: Record, work: Record, action: int, any_live: bool) -> bool:
    """Always so for a legal action; but SB3 also asks for a distribution without giving a mask."""
    if action < spec.num_asks:
        item = action % spec.askable
        return bool(work.token_of[item if spec.ask_rank else spec.book_of[item]] >= 0)
    return bool(work.token_of[action - spec.num_asks] >= 0 if action < spec.num_asks + spec.books else any_live)


@inlined
def _is_stalled(spec: Record, layout: Record, vector: Array, reading: Record) -> bool:
    """Two patient teams would wait on each other for ever, so asks that cannot hit are then not offered."""
    asks = at(vector, layout.asks) * spec.max_asks
    return bool(spec.teams and (reading.miss_streak >= _PATIENT_MISSES or asks >= _PATIENT_ASKS))


@entry
def describe_rows(
    specs: Array,
    layouts: Array,
    vectors: Array,
    masks: Array,
    chosen: Array,
    hands: Array,
    cursor: Array,
    tables: Array,
    books: Array,
    book_rows: Array,
    truths: Array,
    actions: Array,
    action_links: Array,
) -> None:
    """Append the `chosen` observations to zeroed arrays; `cursor` counts the rows of each kind written so far.

    `hands[i]` holds the true card sets from the observer on, or nothing. `action_links` is [4, action]:
    its table's row, its book's row, its number, and whether it is an ask that would hit.
    """
    spec, layout, reading, work = specs[0], layouts[0], local(READING), local(_WORK)
    for index in range(len(chosen)):
        vector, mask, row, first = vectors[chosen[index]], masks[chosen[index]], cursor[0], cursor[1]
        read(spec, layout, vector, reading)
        for seat in range(spec.players):
            work.threat[seat] = 0
        for book in range(spec.books):
            token = cursor[1]
            work.token_of[book] = token if at(vector, layout.in_play + book) > 0 else -1
            if work.token_of[book] < 0:
                work.claimable[book] = 0
                continue
            truth = truths[token if hands.shape[1] else 0]
            _describe_cards(spec, reading, work, book, books[token])
            _summarise(spec, reading, work, book, books[token])
            _describe_holdings(spec, layout, vector, reading, work, book)
            _list_holdings(spec, work, book, books[token], hands[index], truth)
            if hands.shape[1]:
                _describe_luck(spec, reading, work, book, hands[index], truth)
            book_rows[token] = row
            cursor[1] += 1
        _describe_table(spec, layout, vector, reading, cursor[1] - first, tables[row])
        stalled = _is_stalled(spec, layout, vector, reading)
        for action in range(spec.num_actions):
            if mask[np.uint64(action)] and _concerns_live_book(spec, work, action, cursor[1] > first):
                token = cursor[2]
                book = _describe_action(spec, layout, vector, reading, work, action, actions[token])
                if stalled and action < spec.num_asks and actions[token, 3]:
                    for feature in range(ACTION_FEATURES):
                        actions[token, feature] = 0
                    continue
                action_links[0, token], action_links[1, token] = row, max(work.token_of[book], first)
                action_links[2, token] = action
                if hands.shape[1] and action < spec.num_asks:
                    wanted = item_cards(spec, action % spec.askable)
                    action_links[3, token] = hands[index, action // spec.askable + 1] & wanted != 0
                cursor[2] += 1
        cursor[0] += 1
