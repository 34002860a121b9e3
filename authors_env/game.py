"""One game, checked at every move, and one seat's view of it. A game makes views, and a view makes games."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from authors_env.engine.faults import refused_action
from authors_env.engine.log import is_claim, with_holders
from authors_env.engine.position import EventLog, Position, cards_drawn, dealt_places
from authors_env.engine.records import EVENT_CAPACITY, NEEDS_DEAL, OVER
from authors_env.errors import AuthorsError
from authors_env.events import Ask, Claim, Deal, Pass
from authors_env.jit.compile import Array
from authors_env.knowledge.deck_sampling import checked_belief, rearrange, sample_decks
from authors_env.knowledge.state import GAME, deal_one, earned_by_seat, play_one
from authors_env.language.prompt import write_prompt
from authors_env.language.reply import read_reply
from authors_env.moves import checked_action
from authors_env.observation.layout import Encoding, compiled_layout, compiled_state_layout
from authors_env.observation.rows import state_rows, wanted_parts
from authors_env.rules import Rules
from authors_env.seat_view import Receipts, SeatView, observe
from authors_env.support.seeds import checked_seed, stream_key
from authors_env.support.values import whole
from authors_env.transcripts.reading import Reader, lines_of
from authors_env.transcripts.writing import transcript_of

MAX_SAMPLED_GAMES = 100_000


class View(SeatView):
    """All that one seat may know of a game at one moment, and nothing else. `Game.view` makes one."""

    @classmethod
    def from_transcript(cls, text: str) -> "View":
        """The view that a transcript describes, with no `Game` behind it.

        Args:
            text: A transcript, as `transcript` writes it or as a person types it. Suits that it leaves out are
                filled in with ones that fit.

        Raises:
            TranscriptError: If a line is malformed, illegal, or impossible after the earlier ones. It gives the
                line's number and the reason.
        """
        return cls.from_reader(Reader(lines_of(text)))

    @classmethod
    def from_reader(cls, reader: Reader) -> "View":
        """As `from_transcript`, for the lines that `reader` has taken so far."""
        return transcript_game(reader).view(reader.vocabulary.seat)

    def transcript(self) -> str:
        """All that this seat knows, as text with one event a line. `View.from_transcript` reads it back."""
        return transcript_of(self)

    def prompt(self, *, legal_moves: bool = False, deductions: bool = False) -> str:
        """The rules in force and all that this seat knows, in plain English, with the form of an answer.

        Args:
            legal_moves: Also list the moves that are legal now.
            deductions: Also say what follows for certain about the other hands.
        """
        return write_prompt(self, legal_moves=legal_moves, deductions=deductions)

    def read_reply(self, text: str) -> str:
        """The legal move that a language model's reply states, like "ask 2 JC". The last move stated counts.

        Args:
            text: The reply, with any reasoning before the move.

        Raises:
            IllegalMove: If the move breaks a rule; or `MalformedMove`, if there is none. The message is a sentence
                that can go back to the model.
        """
        return read_reply(self, text)

    def sample_games(self, count: int, seed: int | None = None, belief: ArrayLike | None = None) -> list["Game"]:
        """Games that this seat could not tell from its own: the same history and view, with other hidden cards.

        They are made from this view alone, so they say nothing of the true deal, nor of a match's later deals.

        Args:
            count: How many games to draw. One call for many is far quicker than many calls for one.
            seed: The same seed gives the same games. None takes a fresh one.
            belief: How often each seat is to hold each card, as [seat, card] with absolute seats and, if you like,
                a last row for the stock. The default is `belief()`. Where it contradicts what this seat has seen,
                what was seen holds.
        """
        count, seed = whole("count", count, 0, MAX_SAMPLED_GAMES), checked_seed(seed)
        chances = checked_belief(self.rules, self.belief() if belief is None else belief)
        *earlier, current = self._evidence()
        # The earlier hands of a match have no bearing on what comes, so one deck for each serves all the games.
        orders = [sample_decks(hand, 1, stream_key(seed, "earlier", at))[0].tolist() for at, hand in enumerate(earlier)]
        first = Game._from_order(self.rules, 0, *orders, current.search.deck)
        for action in self.actions():
            first.play_action(action)
        first._log.first(len(first._log.words))  # decoded once, for all the copies
        decks = sample_decks(current, count, stream_key(seed, "current"), chances)
        return [first._rearranged(deck, stream_key(seed, "later", at)) for at, deck in enumerate(decks)]


class Game(Position):
    """A game of any preset, with every hand in it. Give agents a `view`, never the game.

    Args:
        rules: The rules, or the name of a preset.
        seed: It shuffles the hands that no deck fixes. None takes a fresh one.
        deck: The cards of the first hand, in dealing order, like `["JC", "2H", ...]`.
        decks: The same for each of the first hands of a match, in place of `deck`.
        deal_key: Another game's `deal_key`, to shuffle as it does, in place of `seed`.
    """

    _encoding: Encoding | None = None  # the last one observed with, since looking up its layout costs as much as a move

    def __init__(
        self,
        rules: Rules | str = "authors",
        seed: int | None = None,
        *,
        deck: Iterable[str] | None = None,
        decks: Iterable[Iterable[str]] = (),
        deal_key: int | None = None,
    ) -> None:
        rules = Rules.of(rules)
        fixed = [rules.deck.order(cards) for cards in decks]
        if deck is not None:
            if fixed:
                raise AuthorsError("give either deck or decks, not both")
            fixed = [rules.deck.order(deck)]
        self._start(rules, stream_key(checked_seed(seed), "deal") if deal_key is None else deal_key, fixed)

    @classmethod
    def _from_order(cls, rules: Rules, deal_key: int, *orders: list[int]) -> "Game":
        """As `Game(rules, decks=..., deal_key=...)`, for decks of card indices that need no checking."""
        game = cls.__new__(cls)
        game._start(rules, deal_key, list(orders))
        return game

    def _start(self, rules: Rules, deal_key: int, fixed: list[list[int]]) -> None:
        super().__init__(rules, np.zeros(1, GAME), EventLog(rules))
        self._deal_key, self._fixed = deal_key, fixed
        self._dealt: list[bytes] = []
        self._receipts: tuple[Receipts, ...] = ((),) * rules.players
        self._noted_events = self._noted_hands = self._noted_stock = 0
        self._phase, self._turn = NEEDS_DEAL, 0
        self._bind()
        self._deal_on()

    def _bind(self) -> None:
        self._ring = self._records["public"]["events"][0]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_ring"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()

    def copy(self) -> "Game":
        """An independent game in the same position."""
        twin, log = Game.__new__(Game), self._log.fork()
        # Copied field by field, the padding would be left as stale memory, and views would carry it.
        records = self._records.view(np.uint8).copy().view(GAME)
        twin.__setstate__({**vars(self), "_records": records, "_log": log, "_dealt": self._dealt.copy()})
        return twin

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        twin = self.copy()
        # Agents that remember know a game by its log, so those copied along with it must get the same copy.
        twin._log = memo.setdefault(id(self._log), twin._log)
        return twin

    def _rearranged(self, deck: NDArray[np.int8], deal_key: int) -> "Game":
        """A copy as it would be with another deck that fits this hand's history. No view may have been taken yet."""
        twin = self.copy()
        rearrange(self._spec, twin._records, deck, deal_key)
        twin._dealt[-1], twin._deal_key, twin._fixed = deck.tobytes(), deal_key, []
        return twin

    def _read_events(self, count: int) -> None:
        words = self._log.words
        for index in range(len(words), count):
            word = self._ring.item(index % EVENT_CAPACITY)
            words.append(with_holders(word, self._records["public"][0]) if is_claim(word) else word)

    def _deal_on(self) -> None:
        """Deal one hand at a time: a run of hands that end at the deal could overrun the ring of events."""
        while self._phase == NEEDS_DEAL:
            deck, number = self._records["secret"]["deck"][0, : len(self.rules.deck.cards)], len(self._dealt)
            fixed = number < len(self._fixed)
            if fixed:
                deck[:] = self._fixed[number]
            self._phase, self._turn, count = deal_one(self._spec, self._records, self._deal_key, number == 0, not fixed)
            self._dealt.append(deck.tobytes())
            self._read_events(count)

    def _note_receipts(self) -> None:
        """Work out which cards each seat has got since the last call. Only views need it, so moves do not pay."""
        rules = self.rules
        if self._noted_hands == len(self._dealt) and not (rules.stock_size and self._noted_stock != self.stock_size):
            return
        got: list[list[tuple[int, int]]] = [[] for _ in range(rules.players)]
        count, cards = len(self._log.words), len(rules.deck.cards)
        for index, event in enumerate(self._log.between(self._noted_events, count), self._noted_events):
            if isinstance(event, Deal):
                deck = self._dealt[self._noted_hands]
                self._noted_hands, self._noted_stock = self._noted_hands + 1, rules.stock_size
                for seat in range(rules.players):
                    got[seat].append((index, sum(1 << deck[place] for place in dealt_places(rules, event.seat, seat))))
            elif drawn := cards_drawn(event):
                deck, top = self._dealt[self._noted_hands - 1], cards - self._noted_stock
                self._noted_stock -= drawn
                got[event.seat].append((index, sum(1 << card for card in deck[top : top + drawn])))
        self._receipts = tuple((*old, *new) if new else old for old, new in zip(self._receipts, got, strict=True))
        self._noted_events = count

    @property
    def turn(self) -> int:
        """The seat on turn. It means nothing once the game is over."""
        return self._turn

    @property
    def over(self) -> bool:
        """Whether the game has ended or been cut off."""
        return self._phase == OVER

    def hand(self, seat: int) -> list[str]:
        """The cards that `seat` holds, sorted by book."""
        return self.rules.deck.names(int(self._records["secret"]["hands"][0, self._seat(seat)]))

    @property
    def stock(self) -> list[str]:
        """The undealt cards, top first."""
        deck = self.decks[-1]
        return deck[len(deck) - self.stock_size :]

    @property
    def deal_key(self) -> int:
        """What shuffles the hands that no deck fixes. It gives the deals away, so keep it from agents."""
        return self._deal_key

    @property
    def decks(self) -> list[list[str]]:
        """The cards of each hand so far, in dealing order."""
        return [[self.rules.deck.cards[card] for card in deck] for deck in self._dealt]

    @property
    def moves(self) -> list[str]:
        """The moves so far: claims whole, and an open claim in its steps. With `decks` they give the game again."""
        played = [
            event.move
            for event in self.history
            if isinstance(event, Ask | Claim) or (isinstance(event, Pass) and not event.forced)
        ]
        if claim := self.view(self.turn).open_claim:
            played.append(f"claim {claim.book}")
            played += [f"name {holder}" for holder in claim.holders if holder not in (None, self.turn)]
        return played

    def view(self, seat: int) -> View:
        """All that `seat` may know, and nothing else. It is a snapshot: later moves do not change it."""
        seat = self._seat(seat)
        self._note_receipts()
        return View(self.rules, self._records, seat, self._log, self._receipts[seat])

    def legal_moves(self) -> list[str]:
        """The moves of the seat on turn, as text that `play` takes, with a claim in its steps; none once over."""
        return self.view(self._turn).legal_moves()

    def play(self, move: str) -> None:
        """Play a move for the seat on turn.

        Args:
            move: A move as text, like "ask 2 JC". A claim may be whole or in its steps.

        Raises:
            IllegalMove: If it breaks a rule. The message says which, and the game is unchanged.
        """
        for action in self.view(self._turn).to_actions(move):
            self.play_action(action)

    def play_action(self, action: int) -> None:
        """As `play`, for the move with the number `action`."""
        if type(action) is not int or not 0 <= action < self.rules.num_actions:
            action = checked_action(self.rules, action)
        fault, self._phase, self._turn, count = play_one(self._spec, self._records, action)
        if fault:
            raise refused_action(self.rules, self._turn, action, fault)
        self._read_events(count)
        if self._phase == NEEDS_DEAL:
            self._deal_on()

    def observe(self, seat: int, encoding: Encoding) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        """The observation that `encoding` asks for and the mask of `view(seat)`, without the cost of a view."""
        if encoding is not self._encoding:
            self._encoding, self._layout = encoding, compiled_layout(self.rules, encoding)
            self._parts = wanted_parts(self._layout[0])
        layout, size = self._layout
        return observe(self._spec, self._records, seat, layout, size, self.rules.num_actions, self._parts)

    def earned(self, book_weight: float, win_weight: float) -> list[float]:
        """Each seat's return so far: `book_weight` times the `books` reward, plus `win_weight` times `win`."""
        returns = np.empty(self.rules.players)
        earned_by_seat(self._spec, self._records, book_weight, win_weight, returns)
        return list(returns.tolist())

    def state(self) -> NDArray[np.float32]:
        """The whole truth as a vector, laid out by `state_layout`."""
        return np.asarray(states(self.rules, self._spec, self._records)[0])


def transcript_game(reader: Reader) -> Game:
    """A game that fits the lines that `reader` has taken.

    What the transcript's seat has not seen is made up, so only that seat's views of the game mean anything.
    """
    decks, actions = reader.decks_and_actions()
    game = Game(reader.vocabulary.rules, decks=decks, deal_key=0)
    for action in actions:
        game.play_action(action)
    return game


def own_decisions(view: View) -> Iterator[tuple[View, int | None]]:
    """The view at each earlier decision of this seat, with the action that it took; and last the present, with None.

    They are views of one new game, so an agent that remembers takes them for a game of its own.
    """
    game = Game._from_order(view.rules, 0, *(hand.search.deck for hand in view._evidence()))
    for action in view.actions():
        if game.turn == view.seat:
            yield game.view(view.seat), action
        game.play_action(action)
    yield game.view(view.seat), None


def states(rules: Rules, spec: Array, games: Array) -> NDArray[np.float32]:
    """`Game.state` for each of an array of game records."""
    layout, size = compiled_state_layout(rules)
    vectors = np.empty((len(games), size), np.float32)
    state_rows(spec, layout, games, vectors)
    return vectors
