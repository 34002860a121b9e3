"""Random play that never leaves compiled code."""

from authors_env.engine.legal import look, random_action
from authors_env.engine.play import act, deal, new_game, shuffle
from authors_env.engine.records import NEEDS_DEAL, OVER, OWN
from authors_env.jit.chance import draw
from authors_env.jit.compile import Array, entry
from authors_env.jit.memory import local
from authors_env.knowledge.state import AHEAD, begin, deal_until_playable, play, prefetch_events, prefetch_game
from authors_env.tables.kernels import FAR_AHEAD, prefetch_mover


@entry
def play_random_games(specs: Array, games: Array, key: int, count: int) -> int:
    """Whole games, shuffles included, on the bare engine. Returns the number of decisions."""
    spec, secret, public, own, decisions = specs[0], games[0].secret, games[0].public, local(OWN), 0
    for number in range(count):
        new_game(secret, public, draw(key, -2 - number))
        while public.phase != OVER:
            if public.phase == NEEDS_DEAL:
                shuffle(spec, secret, public)
                deal(spec, secret, public)
            else:
                look(secret, public, public.turn, own)
                act(spec, secret, public, random_action(spec, public, own, draw(key, decisions), False))
                decisions += 1
    return decisions


@entry
def step_randomly(specs: Array, games: Array, key: int) -> None:
    """One random move in every game, with the facts kept up and finished games dealt again."""
    spec, own = specs[0], local(OWN)
    for row in range(len(games)):
        if row + 2 * AHEAD < len(games):
            prefetch_game(spec, games[row + 2 * AHEAD])
            prefetch_events(games[row + AHEAD])
        game = games[row]
        if game.public.phase == OVER:
            begin(game, draw(key, -2 - row))
            deal_until_playable(spec, game)
        look(game.secret, game.public, game.public.turn, own)
        play(spec, game, random_action(spec, game.public, own, draw(key, row), False))


@entry
def choose_randomly(specs: Array, games: Array, key: int, actions: Array) -> None:
    """Write a random legal action for each of `games` into `actions`, from the stream `key`."""
    own = local(OWN)
    for row in range(len(games)):
        prefetch_mover(games[min(row + FAR_AHEAD, len(games) - 1)])
        look(games[row].secret, games[row].public, games[row].public.turn, own)
        actions[row] = random_action(specs[0], games[row].public, own, draw(key, row), False)
