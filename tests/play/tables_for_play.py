"""Sittings, servers and recorded games for the tests of playing."""

import threading
from contextlib import ExitStack, contextmanager

from authors_env import Game, Rules, make_agent
from authors_env.play.lineup import Lineup
from authors_env.play.server import LOOPBACK, bound_server
from authors_env.play.sitting import Sitting

SERVERS = ExitStack()


def sitting_of(game="authors", *, seed=1, seat=0, against="closer", save_to=None, **options):
    rules = Rules.preset(game, **options)
    lineup = Lineup(rules, seed)
    agents = lineup.seated(seat, [against], ["closer"] * rules.teams)
    return Sitting(rules, seed, seat, agents, lambda: lineup.agent("closer", "adviser"), save_to)


def play_on(sitting, until=lambda sitting: False):
    """Follow the hints until the condition holds or the game is over."""
    while not sitting.game.over and not until(sitting):
        if sitting.my_turn:
            sitting.play(sitting.hint().move)
        else:
            sitting.advance()
    return sitting


def finished_game(game="authors", seed=1, **options):
    played = Game(Rules.preset(game, **options), seed)
    agent = make_agent("closer", played.rules, seed)
    while not played.over:
        played.play(agent.act(played.view(played.turn)))
    return played


def wrong_claim(game, book):
    """A claim that names one teammate for every card outside the claimer's hand."""
    deck, seat = game.rules.deck, game.turn
    partner = (seat + 2) % game.rules.players
    named = (seat if card in game.hand(seat) else partner for card in deck.book_cards(deck.book_index(book)))
    return f"claim {book} {' '.join(map(str, named))}"


@contextmanager
def _served(app):
    with bound_server(app, 0) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield f"http://{LOOPBACK}:{server.port}"
        finally:
            server.shutdown()
            thread.join()


@contextmanager
def serving(app):
    """The address of the app, on a free port. It outlives the page, whose icon may still be on its way."""
    yield SERVERS.enter_context(_served(app))
