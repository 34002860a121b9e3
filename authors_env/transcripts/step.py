"""Plays one deal or move of a transcript in the engine, on a deck that fits what was seen.

The engine alone says what is legal and what follows: whose turn it is, who draws, when a hand ends. Each event that it
gives is held against the transcript's lines. Where those call for another deck, the move is played again on that one.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from authors_env import moves
from authors_env.engine import legal
from authors_env.engine.faults import reason
from authors_env.engine.log import decode
from authors_env.engine.position import EventLog, cards_drawn, dealt_places
from authors_env.engine.records import EVENT_CAPACITY, NEEDS_DEAL, OVER, spec_of
from authors_env.errors import AuthorsError
from authors_env.events import Ask, Deal, Event, Pass, Refill
from authors_env.jit.compile import Array
from authors_env.knowledge.deck_sampling import rearrange
from authors_env.knowledge.deck_search import members
from authors_env.knowledge.evidence import bits
from authors_env.knowledge.state import GAME, deal_one, fault_of, play_one
from authors_env.seat_view import SeatView
from authors_env.transcripts.evidence import NotedEvidence
from authors_env.transcripts.lines import Incomplete, Line, TranscriptError, Vocabulary
from authors_env.transcripts.words import Seen

# Whether another seat breaks these rules depends on the deck, so the evidence decides and not the deck at hand.
_FAULTS_OF_A_HAND = (legal.BOOK_NOT_HELD, legal.CARD_IS_HELD)


@dataclass(frozen=True)
class Progress:
    """A game between two steps."""

    records: Array
    evidence: NotedEvidence
    phase: int = NEEDS_DEAL
    turn: int = 0
    events: int = 0

    @classmethod
    def before_the_deal(cls, vocabulary: Vocabulary) -> "Progress":
        return cls(np.zeros(1, GAME), NotedEvidence(vocabulary))


class Step:
    """A `hand` line or a move, with the `notes` after it: the books, draws and the like that it brought about."""

    def __init__(self, vocabulary: Vocabulary, before: Progress, opening: Line, notes: Sequence[Line]) -> None:
        self._vocabulary, self._rules, self._me = vocabulary, vocabulary.rules, vocabulary.seat
        self._before, self._opening, self._spec = before, opening, spec_of(vocabulary.rules)
        self._mover = self._me if opening.verb == "hand" else before.turn
        self._notes = [note for note in notes if not note.cards]
        self._own_draws = [(note, card) for note in notes for card in note.cards]
        self._evidence = NotedEvidence(vocabulary) if opening.verb == "hand" else copy.copy(before.evidence)
        self.actions: list[int] = []
        with self._reading(opening):
            self._begin()
            self.after = self._follow()
        self._refuse_unused_notes()

    @contextmanager
    def _reading(self, line: Line) -> Iterator[None]:
        """Whatever is learnt or refused within comes from this line."""
        outer, self._evidence.line = self._evidence.line, line.number
        try:
            yield
        except TranscriptError:
            raise
        except AuthorsError as error:
            raise TranscriptError(line.number, error) from None
        self._evidence.line = outer

    def _staged(self) -> Array:
        """The position before this step, with the cards where the deck that now fits has them."""
        records = self._before.records.view(np.uint8).copy().view(GAME)
        rearrange(self._spec, records, np.array(self._evidence.search.deck, np.int8), 0)
        return records

    def _begin(self) -> None:
        line, before, who = self._opening, self._before, self._vocabulary.who
        if before.phase == OVER:
            raise AuthorsError("the game is over")
        if line.verb == "hand":
            if before.phase != NEEDS_DEAL:
                raise AuthorsError("this hand is not over; a hand line gives only the cards that you were dealt")
            return
        if before.phase == NEEDS_DEAL:
            raise AuthorsError("the next line must give the cards that you were dealt, like 'hand 2C 5D ...'")
        if line.seat is not None and line.seat != before.turn:
            raise AuthorsError(f"it is the turn of {who(before.turn)}, not of {who(line.seat)}")
        if line.verb == "ask":
            self._begin_ask(line)
        elif line.verb == "pass":
            self._play_if_legal(moves.seat_action(self._rules, self._mover, line.target), f"pass to {who(line.target)}")
        else:
            self._begin_claim(line)

    def _play_if_legal(self, action: int, move: str) -> None:
        fault = fault_of(self._spec, self._before.records, 0, self._mover, action)
        if fault and (self._mover == self._me or fault not in _FAULTS_OF_A_HAND):
            raise AuthorsError(f"{self._vocabulary.who(self._mover)} cannot {move}: {reason(fault)}")
        self.actions = [action]

    def _wanted(self) -> int:
        item = self._opening.item
        return self._evidence.book(item) if self._rules.ask == "rank" else 1 << item

    def _asked_book(self) -> int:
        return (self._wanted().bit_length() - 1) // self._rules.deck.book_size

    def _begin_ask(self, line: Line) -> None:
        rules, evidence, asker, wanted = self._rules, self._evidence, self._mover, self._wanted()
        if line.target == asker:
            raise AuthorsError(f"it is the turn of {self._vocabulary.who(asker)}, and one cannot ask oneself")
        move = f"ask {self._vocabulary.who(line.target)} for {rules.askable[line.item]}"
        self._play_if_legal(moves.ask_action(rules, asker, line.target, line.item), move)
        if rules.ask == "card" and not rules.bluff:
            try:
                evidence.note_lacks(asker, wanted)
            except AuthorsError as error:
                raise AuthorsError(f"{error}; and {reason(legal.CARD_IS_HELD)}") from None
        evidence.note_holds_some(asker, self._asked_book())
        if line.answer == "yes":
            self._hand_over(evidence, self._only_reading(line) if line.or_cards else line.cards)
        else:
            evidence.note_lacks(line.target, wanted)

    def _hand_over(self, evidence: NotedEvidence, cards: Sequence[Seen]) -> None:
        target, wanted = self._opening.target, self._wanted()
        evidence.note_gives(target, evidence.identify(cards, evidence.shown[target] & wanted), self._mover)
        evidence.note_lacks(target, wanted)

    def _only_reading(self, line: Line) -> tuple[Seen, ...]:
        """Of the two readings of a hit's cards, the one that the earlier lines allow."""
        possible = []
        for cards in (line.cards, line.or_cards):
            with suppress(AuthorsError):
                self._hand_over(copy.copy(self._evidence), cards)
                possible.append(cards)
        if len(possible) == 2:
            few, many = sorted(map(len, possible))
            raise AuthorsError(
                f"the {self._rules.deck.books[line.item]} after yes may be the rank or a count, so it is not clear how "
                f"many were handed over; write 'yes {few} card{'s' if few > 1 else ''}' or 'yes {many} cards'"
            )
        return possible[0] if possible else line.cards

    def _begin_claim(self, line: Line) -> None:
        rules = self._rules
        self._play_if_legal(moves.claim_action(rules, line.item), f"claim {rules.deck.books[line.item]}")
        if line.named:
            for card, holder in enumerate(line.holders, line.item * rules.deck.book_size):
                self._evidence.note_gives(holder, 1 << card, None)
            view = SeatView(rules, self._staged(), self._mover, EventLog(rules))
            self.actions = view.to_actions(moves.move_text(rules, moves.Move("claim", line.named, line.item)))
            return
        if self._mover != self._me:
            raise AuthorsError("another player's claim needs the holders that were named, and then yes or no")
        records, last = self._staged(), line
        events = play_one(self._spec, records, self.actions[0])[3]
        while events == self._before.events and (note := self._use("name", self._me)):
            last = note
            self.actions.append(moves.seat_action(rules, self._me, note.target))
            fault, *_, events = play_one(self._spec, records, self.actions[-1])
            if fault:
                raise TranscriptError(note.number, reason(fault))
        if events != self._before.events:
            raise TranscriptError(last.number, "that ends the claim, so write it whole, with its holders and yes or no")

    def _play(self) -> tuple[Progress, list[Event]]:
        records, start = self._staged(), self._before.events
        if not self.actions:
            phase, turn, count = deal_one(self._spec, records, 0, start == 0, False)
        for action in self.actions:
            fault, phase, turn, count = play_one(self._spec, records, action)
            if fault:
                raise AuthorsError(reason(fault))
        ring = records["public"]["events"][0]
        events = [decode(self._rules, ring.item(index % EVENT_CAPACITY)) for index in range(start, count)]
        return Progress(records, self._evidence, phase, turn, count), events

    def _follow(self) -> Progress:
        """Every deck that fits the events so far gives those same events, so each is gone through once."""
        search, done = self._evidence.search, 0
        while True:
            deck = search.deck.copy()
            after, events = self._play()
            while done < len(events) and deck == search.deck:
                self._learn(events[done])
                done += 1
            if deck == search.deck:
                return after

    def _use(self, verb: str, seat: int, **fields: int) -> Line | None:
        """Take the first note with this verb and seat, and these fields where it gives them."""
        for note in self._notes:
            if (note.verb, self._mover if note.seat is None else note.seat) == (verb, seat) and all(
                getattr(note, name) in (None, value) for name, value in fields.items()
            ):
                self._notes.remove(note)
                return note
        return None

    def _learn(self, event: Event) -> None:
        all_books = range(len(self._rules.deck.books))
        if isinstance(event, Deal):
            self._deal(event.seat)
        elif isinstance(event, Pass):
            self._use("pass", event.seat, target=event.target)
        elif isinstance(event, Ask) and event.hit:
            self._lay_books([event.seat], [self._asked_book()])
        elif cards_drawn(event):
            self._draw(event)
            self._lay_books([event.seat], all_books)
        elif isinstance(event, Ask) and self._opening.answer == "lucky":
            raise AuthorsError("the stock is empty, so no draw can be lucky")

    def _deal(self, first: int) -> None:
        rules, cards = self._rules, self._opening.cards
        if (size := len(dealt_places(rules, first, self._me))) != len(cards):
            raise AuthorsError(
                f"{self._vocabulary.who(self._me)} of {rules.players} players is dealt {size} cards, counting any that "
                f"make a book, and here are {len(cards)}"
            )
        for seat in range(rules.players):
            self._evidence.note_takes(seat, bits(dealt_places(rules, first, seat)), cards if seat == self._me else ())
        self._lay_books(range(rules.players), range(len(rules.deck.books)))

    def _draw(self, event: Event) -> None:
        evidence, line, count = self._evidence, self._opening, cards_drawn(event)
        places, after_miss = evidence.top_of_stock(count), isinstance(event, Ask)
        if isinstance(event, Refill):
            self._use("refill", event.seat, count=count)
        if after_miss and line.answer == "lucky":
            evidence.note_takes(event.seat, places, line.cards)
        elif event.seat == self._me:
            for place, (note, card) in zip(members(places), self._drawn_by_me(count), strict=True):
                with self._reading(note):
                    evidence.note_takes(self._me, 1 << place, [card])
        else:
            self._use("draw", event.seat)
            evidence.note_takes(
                event.seat, places, other_than=self._wanted() if after_miss and self._rules.lucky_draw else 0
            )

    def _drawn_by_me(self, count: int) -> list[tuple[Line, Seen]]:
        if count == 1 and self._own_draws and self._own_draws[0][0].or_cards:
            del self._own_draws[0]  # in "draw a 7", where one card was drawn, "a" is no ace
        drawn, self._own_draws = self._own_draws[:count], self._own_draws[count:]
        if missing := count - len(drawn):
            cards = f"{missing} {'more ' if drawn else ''}card{'s' if missing > 1 else ''}"
            raise Incomplete(self._opening.number, f"after this you drew {cards}; add a line 'draw{' CARD' * missing}'")
        return drawn

    def _lay_books(self, seats: Sequence[int], books: Sequence[int]) -> None:
        """These seats have just got cards. They lay what was seen whole or is noted, and hold none of `books` after."""
        evidence, size = self._evidence, self._rules.deck.book_size

        def may_hold_a_book(seat: int) -> bool:
            return seat != self._me and evidence.hand_size(seat) >= size

        for seat in seats:
            for book in books:
                if not evidence.book(book) & ~evidence.shown[seat]:
                    self._use("book", seat, item=book)
                    evidence.note_gives(seat, evidence.book(book), None)
            # A seat gets cards again within one step only by emptying its hand, which then leaves the later notes.
            while self._notes and may_hold_a_book(seat) and (note := self._use("book", seat)):
                with self._reading(note):
                    evidence.note_gives(seat, evidence.book(note.item), None)
        for seat in filter(may_hold_a_book, seats):
            if not all(evidence.is_short_of(seat, book) for book in books):
                who, label = self._vocabulary.who(seat), self._vocabulary.label(seat)
                raise Incomplete(
                    self._opening.number, f"after this {who} must have laid a book; add a line '{label} book BOOK'"
                )

    def _refuse_unused_notes(self) -> None:
        unused = [*self._notes, *(note for note, _ in self._own_draws)]
        if not unused:
            return
        note = min(unused, key=lambda note: note.number)
        who = self._vocabulary.who(self._mover if note.seat is None else note.seat)
        problems = {
            "book": f"{who} cannot have made this book in line {self._opening.number}; "
            "a book comes straight after the deal, hit or draw that made it whole",
            "draw": f"{who} has no more cards to draw after line {self._opening.number}",
            "refill": f"line {self._opening.number} does not lead {who} to refill, or not with that many cards",
            "pass": f"{who} cannot pass like this: in this game only a player with nobody to ask passes, to the left",
            "name": f"{who} has no claim open",
        }
        raise TranscriptError(note.number, problems[note.verb])
