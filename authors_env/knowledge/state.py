"""A whole game as one record, and the compiled steps that keep its facts level with its events."""

import numpy as np

from authors_env.engine.legal import LEGAL, fault, look
from authors_env.engine.play import act, deal, new_game, shuffle
from authors_env.engine.recall import own_origin
from authors_env.engine.records import MAX_CARDS, NEEDS_DEAL, OWN, PUBLIC, SECRET
from authors_env.engine.scoring import earned
from authors_env.jit.compile import Array, Record, entry, inlined, kernel
from authors_env.jit.memory import CACHE_LINE, copy_record, local, prefetch, record
from authors_env.knowledge.facts import FACTS, catch_up

GAME = record(facts=FACTS, public=PUBLIC, secret=SECRET)
AHEAD = 4  # rows between a prefetch and its use


def _offset(dtype: np.dtype[np.void], field: str) -> int:
    assert dtype.fields is not None
    return int(dtype.fields[field][1])


# Only games with a stock use the fields from `slots` on, and `deck` once it is dealt.
_SLOTS_START = _offset(FACTS, "slots")
_PUBLIC_START = _offset(GAME, "public")
_EVENTS_START = _PUBLIC_START + _offset(PUBLIC, "events")
_SECRET_START = _offset(GAME, "secret")
_DECK_START = _SECRET_START + _offset(SECRET, "deck")
_ORIGINS_END = _SECRET_START + _offset(SECRET, "earlier_hands")


@inlined
def prefetch_game(spec: Record, game: Record) -> None:
    """Start loading what a move touches. Without this, a batch larger than the cache runs several times slower."""
    for offset in range(0, _PUBLIC_START if spec.stock_size else _SLOTS_START + CACHE_LINE, CACHE_LINE):
        prefetch(game, offset)
    for offset in range(_SECRET_START, _ORIGINS_END if spec.stock_size else _DECK_START, CACHE_LINE):
        prefetch(game, offset)
    prefetch(game, _PUBLIC_START)
    prefetch(game, _PUBLIC_START + CACHE_LINE)


@inlined
def prefetch_events(game: Record) -> None:
    """The second stage of `prefetch_game`: where the next event goes is known only once the first has arrived."""
    prefetch(game, _EVENTS_START + 4 * (game.public.event_count % len(game.public.events)))


@kernel
def begin(game: Record, deal_key: int) -> None:
    new_game(game.secret, game.public, deal_key)
    game.facts.events_seen = 0


@kernel
def deal_hand(spec: Record, game: Record, shuffled: bool) -> None:
    if shuffled:
        shuffle(spec, game.secret, game.public)
    deal(spec, game.secret, game.public)
    catch_up(spec, game.public, game.facts)


@inlined
def deal_until_playable(spec: Record, game: Record) -> None:
    while game.public.phase == NEEDS_DEAL:
        deal_hand(spec, game, True)


@inlined
def play(spec: Record, game: Record, action: int) -> None:
    """Play a legal action, and deal on if it ends a hand."""
    act(spec, game.secret, game.public, action)
    catch_up(spec, game.public, game.facts)
    deal_until_playable(spec, game)


@entry
def deal_one(specs: Array, games: Array, deal_key: int, first: bool, shuffled: bool) -> tuple[int, int, int]:
    """Deal one hand of a lone game. Returns its phase, turn and event count."""
    game = games[0]
    if first:
        begin(game, deal_key)
    deal_hand(specs[0], game, shuffled)
    return game.public.phase, game.public.turn, game.public.event_count


@entry
def fault_of(specs: Array, games: Array, row: int, seat: int, action: int) -> int:
    own = local(OWN)
    look(games[row].secret, games[row].public, seat, own)
    return fault(specs[0], games[row].public, own, action)


@entry
def play_one(specs: Array, games: Array, action: int) -> tuple[int, int, int, int]:
    """Play an action in a lone game if it is legal, without dealing on. Returns the fault, then as `deal_one`."""
    spec, game, own = specs[0], games[0], local(OWN)
    look(game.secret, game.public, game.public.turn, own)
    broken = fault(spec, game.public, own, action)
    if broken == LEGAL:
        act(spec, game.secret, game.public, action)
        catch_up(spec, game.public, game.facts)
    return broken, game.public.phase, game.public.turn, game.public.event_count


@entry
def redact(games: Array, row: int, seat: int, blank: Array) -> None:
    """Copy into a zeroed game only what `seat` may see."""
    game, seen, own = games[row], blank[0], local(OWN)
    look(game.secret, game.public, seat, own)
    copy_record(seen.public, game.public)
    copy_record(seen.facts, game.facts)
    seen.secret.hands[seat], seen.secret.unnamed, seen.secret.named = own.hand, own.unnamed, own.named
    seen.secret.earlier_hands[seat] = game.secret.earlier_hands[seat]
    for card in range(MAX_CARDS):
        seen.secret.origins[card] = own_origin(game.secret, seat, card)


@entry
def earned_by_seat(specs: Array, games: Array, book_weight: float, win_weight: float, out: Array) -> None:
    for seat in range(len(out)):
        out[seat] = earned(specs[0], games[0].public, specs[0].side_of[seat], book_weight, win_weight)
