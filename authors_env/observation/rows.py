"""Observations, masks and whole states for rows of an array of games."""

from authors_env.engine.legal import look, write_mask
from authors_env.engine.recall import recollect
from authors_env.engine.records import OWN, RECALL
from authors_env.jit.compile import Array, Record, Wanted, entry, inlined
from authors_env.jit.memory import local
from authors_env.knowledge.state import prefetch_game
from authors_env.observation.encode import encode_up_to, write_bits, write_recall, write_table
from authors_env.observation.layout import ABSENT


@inlined
def observe_game(
    spec: Record, layout: Record, game: Record, seat: int, out: Array, mask: Array, knowledge: Wanted, belief: Wanted
) -> None:
    own = local(OWN)
    look(game.secret, game.public, seat, own)
    encode_up_to(spec, layout, game.public, game.facts, own, out, knowledge, belief)
    if layout.dealt != ABSENT:
        recall = local(RECALL)
        recollect(game.secret, seat, recall)
        write_recall(spec, layout, game.public, recall, seat, out)
    write_mask(spec, game.public, own, mask)


@entry
def observe_rows_up_to(
    specs: Array,
    layouts: Array,
    games: Array,
    rows: Array,
    seats: Array,
    out: Array,
    masks: Array,
    start: int,
    stop: int,
    knowledge: Wanted,
    belief: Wanted,
) -> None:
    for index in range(start, stop):
        if index + 1 < stop:
            prefetch_game(specs[0], games[rows[index + 1]])
        observe_game(
            specs[0], layouts[0], games[rows[index]], seats[index], out[index], masks[index], knowledge, belief
        )


def wanted_parts(layouts: Array) -> tuple[Wanted, Wanted]:
    """Whether a layout has the knowledge parts, and the belief parts."""
    if layouts["belief"].item() != ABSENT:
        return True, True
    return layouts["known"].item() != ABSENT or None, None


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
    observe_rows_up_to(specs, layouts, games, rows, seats, out, masks, start, stop, *wanted_parts(layouts))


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
