"""Observations, masks and whole states for rows of an array of games."""

from authors_env.engine.legal import look, write_mask
from authors_env.engine.records import OWN
from authors_env.jit.compile import Array, entry
from authors_env.jit.memory import local
from authors_env.knowledge.state import prefetch_game
from authors_env.observation.encode import encode, write_bits, write_table


@entry
def observe_rows(
    specs: Array,
    layouts: Array,
    games: Array,
    rows: Array,
    seats: Array,
    out: Array,
    masks: Array,
    start: int,
    stop: int,
) -> None:
    """Row i of `out` and `masks` is what `seats[i]` sees of `games[rows[i]]`."""
    spec, own = specs[0], local(OWN)
    for index in range(start, stop):
        if index + 1 < stop:
            prefetch_game(spec, games[rows[index + 1]])
        game = games[rows[index]]
        look(game.secret, game.public, seats[index], own)
        encode(spec, layouts[0], game.public, game.facts, own, out[index])
        write_mask(spec, game.public, own, masks[index])


@entry
def mask_of(specs: Array, games: Array, seat: int, mask: Array) -> None:
    own = local(OWN)
    look(games[0].secret, games[0].public, seat, own)
    write_mask(specs[0], games[0].public, own, mask)


@entry
def state_rows(specs: Array, layouts: Array, games: Array, out: Array) -> None:
    """The whole truth of each game, for critics."""
    spec, own = specs[0], local(OWN)
    for row in range(len(games)):
        secret, public, vector = games[row].secret, games[row].public, out[row]
        for seat in range(spec.players):
            write_bits(vector, seat * spec.cards, secret.hands[seat], spec.cards)
        write_bits(vector, spec.players * spec.cards, 0, spec.cards)
        for depth in range(public.stock):
            vector[spec.players * spec.cards + secret.deck[spec.cards - public.stock + depth]] = depth + 1
        look(secret, public, public.turn, own)
        write_table(spec, layouts[0], public, own, 0, vector)
