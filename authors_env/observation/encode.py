"""Writes an observation. It is handed the public state, the facts and one seat's own cards, so it cannot leak."""

from authors_env.engine.recall import draw_of
from authors_env.engine.records import EVENT_CAPACITY, PLAYING
from authors_env.engine.sets import book_bits, books_touched, holder_at, seat_after, steps_between
from authors_env.jit.bits import lowest
from authors_env.jit.compile import Array, Record, Wanted, inlined, kernel
from authors_env.jit.lanes import LANES, event_row, filled, from_bits, from_bytes, from_strided_bits, store, store_first
from authors_env.jit.memory import local
from authors_env.knowledge.belief import BELIEF, TABLE_ROUNDS, estimate, estimate_within, write_chances
from authors_env.knowledge.deduce import INSIGHT, add_own_hand, table_insight
from authors_env.observation.layout import ABSENT, EVENT_COLUMNS, HASH_BYTES

_COLUMNS = len(EVENT_COLUMNS)


@inlined
def _put(out: Array, start: int, values: Array, length: int) -> None:
    """Parts are written in order, so a store may spill into the next part, but never past the vector's end."""
    if start + LANES <= len(out):
        store(out, start, values)
    else:
        store_first(out, start, values, length)


@inlined
def _write_signs(out: Array, start: int, plus: int, minus: int, length: int) -> None:
    if start + 4 * LANES <= len(out):
        # A loop of fixed length unrolls.
        for done in range(0, 4 * LANES, LANES):
            store(out, start + done, from_bits(plus >> done) - from_bits(minus >> done))
    else:
        for done in range(0, length, LANES):
            _put(out, start + done, from_bits(plus >> done) - from_bits(minus >> done), length - done)


@inlined
def write_bits(out: Array, start: int, bits: int, length: int) -> None:
    if length <= LANES:
        _put(out, start, from_bits(bits), length)
    else:
        _write_signs(out, start, bits, 0, length)


@inlined
def _write_known(spec: Record, insight: Record, seat: int, out: Array, start: int) -> None:
    holds = insight.holds[seat]
    _write_signs(out, start, holds, ~(holds | insight.may_hold[seat]), spec.cards)


@inlined
def _write_some(spec: Record, insight: Record, seat: int, out: Array, start: int) -> None:
    books = books_touched(spec, insight.holds[seat] | insight.some_of[seat])
    _put(out, start, from_strided_bits(books, spec.book_size, 0), spec.books)


@inlined
def _write_claim(spec: Record, layout: Record, own: Record, seat: int, out: Array) -> None:
    book = spec.book_of[lowest(own.unnamed)] if own.unnamed else 0
    unnamed = own.unnamed >> (book * spec.book_size)
    write_bits(out, layout.claim_book, 1 << book if unnamed else 0, spec.books)
    write_bits(out, layout.claim_card, unnamed & -unnamed, spec.book_size)
    holders = 0
    for member in range(spec.book_size if unnamed else 0):
        if not unnamed >> member & 1:
            holders |= 1 << (member * spec.players + steps_between(spec, seat, holder_at(own.named, member)))
    write_bits(out, layout.claim_holders, holders, spec.book_size * spec.players)


@inlined
def write_table(spec: Record, layout: Record, public: Record, own: Record, seat: int, out: Array) -> None:
    """The parts from `hand_sizes` to `claim_holders`, with seats counted from `seat`."""
    for steps in range(spec.players):
        out[layout.hand_sizes + steps] = public.sizes[seat_after(spec, seat, steps)]
    out[layout.stock] = public.stock
    write_bits(out, layout.in_play, book_bits(spec, public.in_play), spec.books)
    for steps in range(spec.sides):
        out[layout.books + steps] = public.books[spec.side_of[seat_after(spec, seat, steps)]]
    turn = 1 << steps_between(spec, seat, public.turn) if public.phase == PLAYING else 0
    write_bits(out, layout.turn, turn, spec.players)
    out[layout.asks] = public.asks / spec.max_asks
    if layout.totals != ABSENT:
        for steps in range(spec.sides):
            side = spec.side_of[seat_after(spec, seat, steps)]
            out[layout.totals + steps] = public.totals[side]
            out[layout.contenders + steps] = public.contenders >> side & 1
    if spec.teams:
        out[layout.final_claimer] = public.final_claimer
        _write_claim(spec, layout, own, seat, out)


@inlined
def _write_events(spec: Record, layout: Record, public: Record, seat: int, out: Array) -> None:
    """The latest event comes first."""
    known = min(layout.history_length, public.event_count)
    start, latest, players, events = layout.events, public.event_count - 1, spec.players, public.events
    for age in range(known):
        _put(
            out,
            start + age * _COLUMNS,
            event_row(events[(latest - age) & (EVENT_CAPACITY - 1)], seat, players),
            _COLUMNS,
        )
    end = layout.events + layout.history_length * _COLUMNS
    for unused in range(start + known * _COLUMNS, end, LANES):
        _put(out, unused, filled(0.0), end - unused)


@inlined
def _write_knowledge(
    spec: Record, layout: Record, facts: Record, mine: Record, table: Record, seat: int, out: Array
) -> None:
    cards, books = spec.cards, spec.books
    for index in range(spec.players - 1):
        _write_known(spec, mine, seat_after(spec, seat, index + 1), out, layout.known + index * cards)
    for index in range(spec.players - 1):
        _write_some(spec, mine, seat_after(spec, seat, index + 1), out, layout.holds_some + index * books)
    _write_known(spec, table, seat, out, layout.exposed)
    _write_some(spec, table, seat, out, layout.exposed_some)
    for steps in range(spec.players):
        _put(out, layout.asked + steps * books, from_bytes(facts.asked, seat_after(spec, seat, steps) * LANES), books)


@kernel
def _write_beliefs(
    spec: Record, layout: Record, facts: Record, mine: Record, table: Record, seat: int, out: Array
) -> None:
    belief, cards = local(BELIEF), spec.cards
    estimate(spec, facts, mine, belief)
    for steps in range(spec.players + 1):
        place = seat_after(spec, seat, steps) if steps < spec.players else spec.players
        write_chances(spec, belief, place, out, layout.belief + steps * cards)
    estimate_within(spec, facts, table, belief, TABLE_ROUNDS)
    for steps in range(spec.players):
        write_chances(spec, belief, seat_after(spec, seat, steps), out, layout.table_belief + steps * cards)


@inlined
def encode_up_to(
    spec: Record,
    layout: Record,
    public: Record,
    facts: Record,
    own: Record,
    out: Array,
    knowledge: Wanted,
    belief: Wanted,
) -> None:
    """Write the parts of one level of observation. Those that are not wanted are not even compiled."""
    write_bits(out, layout.hand, own.hand, spec.cards)
    write_table(spec, layout, public, own, own.seat, out)
    _write_events(spec, layout, public, own.seat, out)
    if knowledge is None or not knowledge:
        return
    mine, table = local(INSIGHT), local(INSIGHT)
    table_insight(spec, public, facts, table)
    add_own_hand(spec, table, own, mine)
    _write_knowledge(spec, layout, facts, mine, table, own.seat, out)
    if belief is None or not belief:
        return
    _write_beliefs(spec, layout, facts, mine, table, own.seat, out)


@kernel
def write_recall(spec: Record, layout: Record, public: Record, recall: Record, seat: int, out: Array) -> None:
    """Write the parts that `recall=True` appends."""
    for card in range(spec.cards):
        origin = recall.origins[card]
        out[layout.dealt + card] = origin != 0 and draw_of(origin) == 0
        if layout.drawn != ABSENT:
            out[layout.drawn + card] = draw_of(origin)
        if layout.named != ABSENT:
            book = spec.book_of[card]
            member = card - book * spec.book_size
            # Seat 0 cannot have held a whole book, so `holders` is 0 only for a book that nobody has claimed.
            claimed = public.holders[book] != 0
            out[layout.named + card] = claimed * (1 + steps_between(spec, seat, holder_at(public.named[book], member)))
            holder = holder_at(public.holders[book], member)
            out[layout.holders + card] = claimed * (1 + steps_between(spec, seat, holder))
    if layout.earlier_hands != ABSENT:
        for index in range(HASH_BYTES):
            out[layout.earlier_hands + index] = (recall.earlier_hands >> 8 * index & 255) / 256
