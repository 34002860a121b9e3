"""The compiled loops over the rows of a batch."""

from authors_env.bots.baselines import OUTSIDE, baseline_action
from authors_env.engine.legal import LEGAL, fault, look, random_action
from authors_env.engine.log import BOOK, CLAIM_LOST, CLAIM_RIGHT, event_at
from authors_env.engine.records import MAX_SEATS, OVER, OWN, PLAYING
from authors_env.engine.scoring import earned
from authors_env.jit.bits import shift_in_zeros
from authors_env.jit.chance import draw
from authors_env.jit.compile import Array, Record, Wanted, entry, inlined, kernel
from authors_env.jit.memory import CACHE_LINE, copy_record, local, prefetch, record
from authors_env.knowledge.state import AHEAD, begin, deal_until_playable, play, prefetch_events, prefetch_game
from authors_env.observation.rows import observe_game

WAIT = -1  # in place of an action: only baselines move
MAX_REDEALS = 1000
FAR_AHEAD = 16  # rows between a prefetch and its use, where a row is little work
_NEVER_PAID = -1
_NEXT_GAME = -2  # the draw of a game's agent stream that keys the next game's; moves draw from 0 up

# What a table keeps beside its game.
TABLE = record(
    drivers=("i1", MAX_SEATS),  # by seat: a baseline, or OUTSIDE
    actions_played="i8",
    agent_key="i8",  # the stream of the baselines, and of replacements for illegal actions
    paid_at="i8",  # a fingerprint of the score when rewards were last paid
    last_paid_books=("i2", MAX_SEATS),  # by side, as bits: the books that the last rewards paid for
    unpaid_books=("i2", MAX_SEATS),  # and those won since
    paid=("f8", MAX_SEATS),  # by side: the sum of this game's rewards
    deal_stream="i8",  # an environment keys each deal by this and the game's number
    game_number="i8",
    games_started="i8",  # unlike the number, no seed sets this back
)


@inlined
def _noise(table: Record, seat: int) -> int:
    return draw(table.agent_key, table.actions_played * MAX_SEATS + seat)


@entry
def draw_rows(keys: Array, out: Array) -> None:
    """Fill each row of `out` with the first draws of its key's stream, as numbers of 63 bits."""
    for row in range(len(keys)):
        for number in range(out.shape[1]):
            out[row, number] = shift_in_zeros(draw(keys[row], number), 1)


@inlined
def prefetch_mover(game: Record) -> None:
    """Start loading what the seat on turn may do, which after a threaded step lies in another core's cache."""
    prefetch(game.secret, 0)
    prefetch(game.secret, CACHE_LINE)
    prefetch(game.public, 0)
    prefetch(game.public, CACHE_LINE // 2)


@kernel
def _note_books(spec: Record, public: Record, table: Record, first_event: int) -> None:
    """Mark the books that were won from this event on as unpaid."""
    for index in range(first_event, public.event_count):
        kind, seat, _, book, _, _ = event_at(public, index)
        if kind in (BOOK, CLAIM_RIGHT, CLAIM_LOST):
            table.unpaid_books[spec.side_of[seat] ^ int(kind == CLAIM_LOST)] |= 1 << book


@kernel
def _open_table(spec: Record, public: Record, table: Record) -> None:
    """Begin the table's accounts for a new game."""
    table.games_started += 1
    table.actions_played = 0
    table.paid_at = _NEVER_PAID
    for side in range(MAX_SEATS):
        table.paid[side] = 0.0
        table.unpaid_books[side] = 0
    _note_books(spec, public, table, 0)


@kernel
def _deal(spec: Record, game: Record, table: Record, deal_key: int) -> None:
    begin(game, deal_key)
    deal_until_playable(spec, game)
    _open_table(spec, game.public, table)


@entry
def start_rows(specs: Array, games: Array, tables: Array, rows: Array, deal_keys: Array) -> None:
    """Deal a new game in each of `rows`."""
    for index in range(len(rows)):
        _deal(specs[0], games[rows[index]], tables[rows[index]], deal_keys[index])


@entry
def load_row(specs: Array, games: Array, tables: Array, row: int, source: Array) -> None:
    """Put a copy of the game `source[0]` in `row`."""
    copy_record(games[row], source[0])
    _open_table(specs[0], games[row].public, tables[row])


@entry
def check_rows(specs: Array, games: Array, tables: Array, actions: Array, replace: bool, illegal: Array) -> int:
    """Mark each illegal action and count them; with `replace`, put a random legal one in its place."""
    spec, own, found = specs[0], local(OWN), 0
    for row in range(len(games)):
        illegal[row] = False
        if actions[row] == WAIT:
            continue
        prefetch_mover(games[min(row + FAR_AHEAD, len(games) - 1)])
        game = games[row]
        look(game.secret, game.public, game.public.turn, own)
        if fault(spec, game.public, own, actions[row]) != LEGAL:
            illegal[row] = True
            found += 1
            if replace and game.public.phase == PLAYING:
                actions[row] = random_action(spec, game.public, own, _noise(tables[row], own.seat), True)
    return found


@inlined
def _play_logged(spec: Record, game: Record, table: Record, action: int, log: Array, row: int) -> None:
    if log.shape[1]:
        log[row, table.actions_played] = action
    table.actions_played += 1
    in_play, first_event = game.public.in_play, game.public.event_count
    play(spec, game, action)
    if game.public.in_play != in_play:
        _note_books(spec, game.public, table, first_event)


@entry
def advance_rows(
    specs: Array,
    games: Array,
    tables: Array,
    rows: Array,
    actions: Array,
    log: Array,
    start: int,
    stop: int,
    baselines: Wanted,
) -> int:
    """Play the action of each of `rows`, then its baselines. Returns how many rows stopped early with a full log."""
    spec, own, full, capacity = specs[0], local(OWN), 0, log.shape[1]
    for index in range(start, stop):
        if index + 2 * AHEAD < stop:
            prefetch_game(spec, games[rows[index + 2 * AHEAD]])
            prefetch_events(games[rows[index + AHEAD]])
        row = rows[index]
        game, table, action = games[row], tables[row], actions[row]
        while game.public.phase == PLAYING:
            if capacity and table.actions_played == capacity:
                full += 1
                break
            seat = game.public.turn
            if baselines is not None and action == WAIT and table.drivers[seat] != OUTSIDE:
                look(game.secret, game.public, seat, own)
                action = baseline_action(spec, game.public, game.facts, own, table.drivers[seat], _noise(table, seat))
            if action == WAIT:
                break
            _play_logged(spec, game, table, action, log, row)
            action = WAIT
    return full


@entry
def baseline_rows(
    specs: Array, games: Array, rows: Array, drivers: Array, keys: Array, numbers: Array, out: Array
) -> None:
    """What a baseline would play for the seat on turn in each of `rows`, with that numbered draw from that key."""
    own = local(OWN)
    for index in range(len(rows)):
        game = games[rows[index]]
        look(game.secret, game.public, game.public.turn, own)
        noise = draw(keys[index], numbers[index])
        out[index] = baseline_action(specs[0], game.public, game.facts, own, drivers[index], noise)


@inlined
def _pay(spec: Record, public: Record, table: Record, weights: tuple[float, float], rewards: Array) -> None:
    """Write what each seat has earned since it was last paid."""
    for side in range(MAX_SEATS):
        table.last_paid_books[side] = table.unpaid_books[side]
        table.unpaid_books[side] = 0
    fingerprint = public.in_play * 2 + (public.phase == OVER)
    if fingerprint == table.paid_at and not public.hand_number:
        for seat in range(spec.players):
            rewards[seat] = 0.0
        return
    table.paid_at = fingerprint
    book_weight, win_weight = weights
    for side in range(spec.sides):
        so_far = earned(spec, public, side, book_weight, win_weight)
        for seat in range(side, spec.players, spec.sides):
            rewards[seat] = so_far - table.paid[side]
        table.paid[side] = so_far


@entry
def collect_rows(
    specs: Array,
    games: Array,
    tables: Array,
    rows: Array,
    weights: tuple[float, float],
    rewards: Array,
    over: Array,
    truncated: Array,
) -> None:
    """For each of `rows`: what each seat has earned since the last call, and whether the game is over or cut off."""
    for index in range(len(rows)):
        public = games[rows[index]].public
        _pay(specs[0], public, tables[rows[index]], weights, rewards[index])
        over[index] = public.phase == OVER
        truncated[index] = public.truncated


@kernel
def _deal_next(spec: Record, game: Record, table: Record) -> bool:
    """Deal the table's next game in which somebody has a move. Returns whether there is one."""
    for _ in range(MAX_REDEALS):
        table.game_number += 1
        table.agent_key = draw(table.agent_key, _NEXT_GAME)
        _deal(spec, game, table, draw(table.deal_stream, table.game_number))
        if game.public.phase != OVER:
            return True
    return False


@entry
def self_play_rows(
    specs: Array,
    layouts: Array,
    games: Array,
    tables: Array,
    actions: Array,
    log: Array,
    weights: tuple[float, float],
    finals: Array,
    vectors: Array,
    masks: Array,
    turns: Array,
    rewards: Array,
    over: Array,
    truncated: Array,
    start: int,
    stop: int,
    knowledge: Wanted,
    belief: Wanted,
) -> int:
    """A whole step where the caller plays every seat. It is one call, since threads queue for the GIL between calls.

    Each row plays its action and is paid; a game that ends is kept in `finals`, and the next is dealt. A row that
    waits is only observed. Returns how many rows found no playable deal.
    """
    spec, unplayable = specs[0], 0
    for row in range(start, stop):
        if row + 2 * AHEAD < stop:
            prefetch_game(spec, games[row + 2 * AHEAD])
            prefetch_events(games[row + AHEAD])
        game, table = games[row], tables[row]
        if actions[row] != WAIT:
            _play_logged(spec, game, table, actions[row], log, row)
            _pay(spec, game.public, table, weights, rewards[row])
            over[row] = game.public.phase == OVER
            truncated[row] = game.public.truncated
            if over[row]:
                copy_record(finals[row], game)
                unplayable += not _deal_next(spec, game, table)
        turns[row] = game.public.turn
        observe_game(spec, layouts[0], game, game.public.turn, vectors[row], masks[row], knowledge, belief)
    return unplayable
