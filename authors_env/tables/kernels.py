"""The compiled loops over the rows of a batch."""

from typing import Any

from authors_env.bots.baselines import OUTSIDE, baseline_action
from authors_env.engine.legal import LEGAL, fault, look, random_action
from authors_env.engine.records import MAX_CARDS, MAX_SEATS, OVER, OWN, PLAYING
from authors_env.engine.scoring import earned
from authors_env.jit.chance import draw
from authors_env.jit.compile import Array, Record, Wanted, entry, inlined, kernel
from authors_env.jit.memory import CACHE_LINE, copy_record, local, prefetch, record
from authors_env.knowledge.state import (
    AHEAD,
    begin,
    deal_hand,
    deal_until_playable,
    play,
    prefetch_events,
    prefetch_game,
)
from authors_env.observation.rows import observe_game

WAIT = -1  # in place of an action: only scripted seats move
MAX_REDEALS = 1000
NEVER_PAID = -1
_NEXT_GAME = -2  # the draw of a game's agent stream that keys the next game's; moves draw from 0 up
FAR_AHEAD = 16  # as AHEAD, where a row is little work

SEATING = record(
    drivers=("i1", MAX_SEATS),
    actions_played="i8",
    agent_key="i8",  # the stream of the scripted seats, and of replacements for illegal actions
    deal_stream="i8",  # keys the deals of a table that deals again by itself
    games_dealt="i8",
    paid_at="i8",  # a fingerprint of the score when rewards were last paid
    paid=("f8", MAX_SEATS),  # by side
    games_started="i8",
    first_deck=("i1", MAX_CARDS),
)


@inlined
def _noise(seating: Record, seat: int) -> int:
    return draw(seating.agent_key, seating.actions_played * MAX_SEATS + seat)


@inlined
def prefetch_mover(game: Record) -> None:
    """Start loading what the seat on turn may do, which after a threaded step lies in another core's cache."""
    prefetch(game.secret, 0)
    prefetch(game.secret, CACHE_LINE)
    prefetch(game.public, 0)
    prefetch(game.public, CACHE_LINE // 2)


@kernel
def _restart(spec: Record, game: Record, seating: Record, deal_key: int, shuffled: bool) -> None:
    begin(game, deal_key)
    deal_hand(spec, game, shuffled)
    for place in range(MAX_CARDS):
        seating.first_deck[place] = game.secret.deck[place]
    deal_until_playable(spec, game)
    seating.games_started += 1
    seating.actions_played, seating.paid_at = 0, NEVER_PAID
    for side in range(MAX_SEATS):
        seating.paid[side] = 0.0


@entry
def start_rows(specs: Array, games: Array, seatings: Array, rows: Array, deal_keys: Array, shuffled: bool) -> None:
    for index in range(len(rows)):
        _restart(specs[0], games[rows[index]], seatings[rows[index]], deal_keys[index], shuffled)


@entry
def check_rows(specs: Array, games: Array, seatings: Array, actions: Array, replace: bool, illegal: Array) -> int:
    """Mark each illegal action and count them; with `replace`, put a random legal one in its place."""
    spec, own, found = specs[0], local(OWN), 0
    for row in range(len(games)):
        prefetch_mover(games[min(row + FAR_AHEAD, len(games) - 1)])
        game = games[row]
        look(game.secret, game.public, game.public.turn, own)
        illegal[row] = actions[row] != WAIT and fault(spec, game.public, own, actions[row]) != LEGAL
        if illegal[row]:
            found += 1
            if replace and game.public.phase == PLAYING:
                actions[row] = random_action(spec, game.public, own, _noise(seatings[row], own.seat), True)
    return found


@inlined
def _play_logged(spec: Record, game: Record, seating: Record, action: int, log: Array, row: int) -> None:
    if log.shape[1]:
        log[row, seating.actions_played] = action
    seating.actions_played += 1
    play(spec, game, action)


@inlined
def _prefetch_ahead(spec: Record, games: Array, row: int, stop: int) -> None:
    if row + 2 * AHEAD < stop:
        prefetch_game(spec, games[row + 2 * AHEAD])
        prefetch_events(games[row + AHEAD])


@entry
def play_rows(specs: Array, games: Array, seatings: Array, actions: Array, log: Array, start: int, stop: int) -> int:
    """As `advance_rows` where no seat is scripted, so that the baselines need not be compiled."""
    for row in range(start, stop):
        _prefetch_ahead(specs[0], games, row, stop)
        if actions[row] != WAIT and games[row].public.phase == PLAYING:
            _play_logged(specs[0], games[row], seatings[row], actions[row], log, row)
    return 0


@entry
def advance_rows(specs: Array, games: Array, seatings: Array, actions: Array, log: Array, start: int, stop: int) -> int:
    """Play each row's action, then its scripted seats. Returns how many rows stopped early with a full log."""
    spec, own, full, capacity = specs[0], local(OWN), 0, log.shape[1]
    for row in range(start, stop):
        _prefetch_ahead(spec, games, row, stop)
        game, seating, action = games[row], seatings[row], actions[row]
        while game.public.phase == PLAYING:
            if capacity and seating.actions_played == capacity:
                full += 1
                break
            if action == WAIT:
                seat = game.public.turn
                if seating.drivers[seat] == OUTSIDE:
                    break
                look(game.secret, game.public, seat, own)
                action = baseline_action(
                    spec, game.public, game.facts, own, seating.drivers[seat], _noise(seating, seat)
                )
            _play_logged(spec, game, seating, action, log, row)
            action = WAIT
    return full


@entry
def baseline_rows(
    specs: Array, games: Array, rows: Array, drivers: Array, key: int, first_draw: int, out: Array
) -> None:
    """What a baseline would play for the seat on turn in each of `rows`."""
    own = local(OWN)
    for index in range(len(rows)):
        game = games[rows[index]]
        look(game.secret, game.public, game.public.turn, own)
        out[index] = baseline_action(
            specs[0], game.public, game.facts, own, drivers[index], draw(key, first_draw + index)
        )


@inlined
def _collect(spec: Record, public: Record, seating: Record, weights: tuple[float, float], rewards: Array) -> None:
    fingerprint = public.in_play * 2 + (public.phase == OVER)
    if fingerprint == seating.paid_at and not public.hand_number:
        for seat in range(spec.players):
            rewards[seat] = 0.0
        return
    seating.paid_at, (book_weight, win_weight) = fingerprint, weights
    for side in range(spec.sides):
        so_far = earned(spec, public, side, book_weight, win_weight)
        for seat in range(side, spec.players, spec.sides):
            rewards[seat] = so_far - seating.paid[side]
        seating.paid[side] = so_far


@kernel
def _redeal(spec: Record, game: Record, seating: Record) -> bool:
    for _ in range(MAX_REDEALS):
        seating.games_dealt += 1
        seating.agent_key = draw(seating.agent_key, _NEXT_GAME)
        _restart(spec, game, seating, draw(seating.deal_stream, seating.games_dealt), True)
        if game.public.phase != OVER:
            return True
    return False


@inlined
def _report(spec: Record, game: Record, seating: Record, weights: tuple[float, float], results: Any, row: int) -> bool:
    """One row of `collect_rows`. Returns False if no playable deal was found."""
    rewards, terminated, truncated, finals, turns = results
    truncated[row] = game.public.truncated
    terminated[row] = game.public.phase == OVER and not game.public.truncated
    _collect(spec, game.public, seating, weights, rewards[row])
    playable = True
    if game.public.phase == OVER and len(finals):
        copy_record(finals[row], game)
        playable = _redeal(spec, game, seating)
    turns[row] = game.public.turn
    return playable


@entry
def collect_rows(
    specs: Array,
    games: Array,
    seatings: Array,
    weights: tuple[float, float],
    rewards: Array,
    terminated: Array,
    truncated: Array,
    finals: Array,
    turns: Array,
    start: int,
    stop: int,
) -> int:
    """Pay each seat what it has earned since the last call, and report the games that are over.

    Given `finals`, those games are kept there and dealt again. Returns how many rows found no playable deal.
    """
    unplayable, results = 0, (rewards, terminated, truncated, finals, turns)
    for row in range(start, stop):
        unplayable += not _report(specs[0], games[row], seatings[row], weights, results, row)
    return unplayable


@inlined
def _any_scripted(seating: Record) -> bool:
    drivers = 0
    for seat in range(MAX_SEATS):
        drivers |= seating.drivers[seat] != OUTSIDE
    return drivers != 0


@entry
def step_rows(
    specs: Array,
    layouts: Array,
    games: Array,
    seatings: Array,
    actions: Array,
    log: Array,
    weights: tuple[float, float],
    rewards: Array,
    terminated: Array,
    truncated: Array,
    finals: Array,
    turns: Array,
    vectors: Array,
    masks: Array,
    start: int,
    stop: int,
    knowledge: Wanted,
    belief: Wanted,
) -> tuple[int, int]:
    """Play, collect and observe in one call, since threads queue for the GIL between calls.

    It stops before a row with a scripted seat. Returns where it stopped, and how many rows found no playable deal.
    """
    spec, unplayable, results = specs[0], 0, (rewards, terminated, truncated, finals, turns)
    for row in range(start, stop):
        _prefetch_ahead(spec, games, row, stop)
        game, seating = games[row], seatings[row]
        if _any_scripted(seating):
            return row, unplayable
        if actions[row] != WAIT and game.public.phase == PLAYING:
            _play_logged(spec, game, seating, actions[row], log, row)
        unplayable += not _report(spec, game, seating, weights, results, row)
        observe_game(spec, layouts[0], game, game.public.turn, vectors[row], masks[row], knowledge, belief)
    return stop, unplayable
