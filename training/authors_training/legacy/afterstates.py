"""The games that a strategist learns from, and what an ask would lead to if it hit or missed."""

import copy

import numpy as np
from numpy.typing import NDArray

from authors_env.agents.names import make_agent
from authors_env.bots.baselines import OUTSIDE
from authors_env.engine.legal import ask_of, opponents_with_cards
from authors_env.engine.log import BOOK, event_at
from authors_env.errors import AuthorsError
from authors_env.jit.bits import lowest
from authors_env.jit.compile import Array, entry
from authors_env.jit.memory import copy_record
from authors_env.knowledge.state import play
from authors_env.legacy.tokens import Source
from authors_env.support.seeds import stream_key
from authors_env.tables.tables import Rows, Tables
from authors_training.config import Config
from authors_training.legacy.league import true_hands

IN_PLAY = -1


@entry
def _note_books(games: Array, seen: Array, layers: Array) -> None:
    for row in range(len(games)):
        for index in range(seen[row], games[row].public.event_count):
            kind, seat, _, book, _, _ = event_at(games[row].public, index)
            if kind == BOOK:
                layers[row, book] = seat
        seen[row] = games[row].public.event_count


@entry
def _suppose(specs: Array, games: Array, rows: Array, asks: Array, hits: Array, supposed: Array) -> None:
    """Play each ask in a copy whose other hands are changed to give the wanted answer. The asker cannot tell."""
    spec = specs[0]
    for index in range(len(rows)):
        game = supposed[index]
        copy_record(game, games[rows[index]])
        hands, (target, card) = game.secret.hands, ask_of(spec, game.public.turn, asks[index])
        if (hands[target] >> card & 1) != hits[index]:
            other = lowest(opponents_with_cards(spec, game.public, game.public.turn) & ~(1 << target))
            for seat in range(spec.players if hits[index] else 0):
                other = seat if hands[seat] >> card & 1 else other
            receiver = hands[target if hits[index] else other]
            exchanged = 1 << card | receiver & -receiver
            hands[target] ^= exchanged
            hands[other] ^= exchanged
        play(spec, game, asks[index])


class Games:
    """One seat against baselines. The games also stop just after its turn has ended, so that it can judge a miss."""

    def __init__(self, config: Config, seed: int) -> None:
        self.rules, self.encoding, self._generator = config.rules, config.encoding, np.random.default_rng(seed)
        self._pool = [make_agent(name, self.rules, stream_key(seed, "pool")).driver for name in config.env.opponents]
        if OUTSIDE in self._pool:
            raise AuthorsError("env.opponents: the lookahead trainer plays scripted baselines only")
        self.tables = Tables(self.rules, config.env.games)
        self.seats = self.tables.all_rows % self.rules.players
        self._drivers = np.zeros((self.tables.count, self.rules.players), np.int8)
        self._layers = np.empty((self.tables.count, len(self.rules.deck.books)), np.int64)
        self._seen = np.zeros(self.tables.count, np.int64)
        # In these a reader is told nothing, so that the strategist can also play opponents that it cannot read.
        self._unread = self.tables.all_rows < config.lookahead.unread * self.tables.count
        self.deal(self.tables.all_rows)

    def deal(self, rows: Rows) -> None:
        self._drivers[rows] = self._generator.choice(self._pool, size=(len(rows), 1))
        self._drivers[rows, self.seats[rows]] = OUTSIDE
        self._layers[rows], self._seen[rows] = IN_PLAY, 0
        deal_keys, agent_keys = self._generator.integers(2**62, size=(2, len(rows)))
        self.tables.seatings["drivers"] = OUTSIDE
        self.tables.start(rows, deal_keys, agent_keys, self._drivers[rows])
        self._advance(self.tables.waiting())

    def _advance(self, actions: Rows) -> None:
        self.tables.advance(actions)
        _note_books(self.tables.games, self._seen, self._layers)

    def step(self, actions: Rows) -> None:
        """Play the seat's action, and no more; or where it waits, the others until its next turn."""
        self.tables.seatings["drivers"][:, : self.rules.players] = self._drivers * (actions[:, None] < 0)
        self._advance(actions)

    @property
    def owners(self) -> NDArray[np.int64]:
        """[game, book]: who has laid it, counted from the learning seat."""
        return np.where(self._layers == IN_PLAY, IN_PLAY, (self._layers - self.seats[:, None]) % self.rules.players)

    def source(self, *, actions: bool = True) -> Source:
        rows = self.tables.all_rows
        observations, masks = self.tables.observe(self.encoding, rows, self.seats)
        hands = true_hands(self.tables, rows, self.seats)
        return Source(self.rules, self.encoding, observations, masks * np.int8(actions), rows, hands, self._unread)

    def fork(self, rows: Rows) -> "Games":
        """Copies of some games, to be played on apart from them."""
        fork = copy.copy(self)
        fork.tables = Tables(self.rules, len(rows))
        fork.tables.games, fork.tables.seatings = self.tables.games.take(rows), self.tables.seatings.take(rows)
        fork.seats, fork._drivers = self.seats[rows], self._drivers[rows]
        fork._layers, fork._seen, fork._unread = self._layers[rows], self._seen[rows], self._unread[rows]
        return fork

    def after(self, rows: Rows, asks: Rows, hits: NDArray[np.bool_]) -> Source:
        """What the seat would see after each ask. No action is offered."""
        supposed = Tables(self.rules, len(rows))
        _suppose(self.tables.spec, self.tables.games, rows, asks, hits, supposed.games)
        observations, masks = supposed.observe(self.encoding, supposed.all_rows, self.seats[rows])
        source = Source(self.rules, self.encoding, observations, np.zeros_like(masks), supposed.all_rows)
        return source._replace(unread=self._unread[rows])
