"""Tables, servers and recorded games for the tests of playing."""

import threading
from contextlib import ExitStack, contextmanager

from authors_env import Game, Rules, make_agent
from authors_env.play.lineup import Lineup
from authors_env.play.lobby import Lobby, TableSetup
from authors_env.play.review import GIVEN, PLAYED, Review
from authors_env.play.routes import table_app
from authors_env.play.server import LOOPBACK, bound_server
from authors_env.replay import Replay

SERVERS = ExitStack()


def table_of(game="authors", *, seed=1, seat=0, against="closer", adviser="closer", save_to=None, **options):
    rules = Rules.preset(game, **options)
    setup = TableSetup(rules, seat, [against], ["closer"] * rules.teams, adviser)
    return Lobby(setup, seed, save_to).open(setup)


def app_of(table):
    """The app of `authors play`, with this table already set."""
    lobby = Lobby(TableSetup(table.rules, table.seat), seed=1)
    lobby.table = table
    return table_app(lobby)


def review_of(game, agent=None, names=None):
    """What `authors replay` shows of a game, with `agent` as its --agent. By default closers played it."""
    names = tuple(names or ["closer"] * game.rules.players)
    replay = Replay(game.rules, tuple(map(tuple, game.decks)), tuple(game.moves), names, game.deal_key)
    given = agent and make_agent(agent, game.rules, 7)
    return Review(replay, Lineup(game.rules, 7), given, GIVEN if given else PLAYED)


def play_on(table, until=lambda table: False):
    """Follow the hints until the condition holds or the game is over."""
    while not table.game.over and not until(table):
        if table.my_turn:
            table.play(table.hint().move)
        else:
            table.advance()
    return table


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


def serve(app):
    """The address of the app, on a free port. It outlives the page, whose icon may still be on its way."""
    return SERVERS.enter_context(_served(app))
