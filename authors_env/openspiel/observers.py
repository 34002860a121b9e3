"""What a player knows, as OpenSpiel's strings and tensors."""

from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from authors_env.engine.position import cards_drawn
from authors_env.events import Ask, BookLaid, Claim, Deal, Event, Pass, Refill
from authors_env.observation.layout import Encoding, compiled_layout
from authors_env.openspiel.tree import Node
from authors_env.rules import Rules

_KINDS = (Deal, Ask, Refill, BookLaid, Claim, Pass)


class _State(Protocol):
    node: Node


def max_events(rules: Rules) -> int | None:
    """The most events that a game can have; None if it can have any number of hands."""
    if rules.target_books or rules.tiebreak:
        return None
    # Each refill, and each forced pass before it, takes a card; in Literature no seat passes twice.
    return 1 + rules.max_asks + len(rules.deck.books) + 2 * rules.stock_size + rules.players * rules.teams


def _event_width(rules: Rules) -> int:
    return len(_KINDS) + 2 * rules.players + len(rules.deck.books) + 2 * rules.deck.book_size + 1


@lru_cache(maxsize=1 << 14)
def _event_row(rules: Rules, event: Event) -> NDArray[np.float32]:
    deck, seats = rules.deck, range(rules.players)
    book, wanted, shown = getattr(event, "book", None), None, set()
    if isinstance(event, Ask):
        wanted, shown = event.wanted, {*event.given, event.lucky}
        book = deck.books[deck.cards.index(wanted) // deck.book_size] if rules.ask == "card" else wanted
    cards = deck.book_cards(deck.books.index(book) if book else 0)
    row = [
        *(isinstance(event, kind) for kind in _KINDS),
        *(seat == event.seat for seat in seats),
        *(seat == getattr(event, "target", None) for seat in seats),
        *(name == book for name in deck.books),
        *(card == wanted for card in cards),
        *(card in shown for card in cards),
        cards_drawn(event),
    ]
    return np.array(row, np.float32)


def _move_under_way(node: Node, seats: list[int]) -> list[str]:
    """An ask that waits for its draw is public; an open claim is known to the claimer alone."""
    table = node.table
    if node.pending is not None:
        return [f"Seat {table.turn} plays {table.view(table.turn).describe(node.pending)}."]
    if table.rules.teams and table.turn in seats and (claim := table.view(table.turn).open_claim):
        return [f"Claiming {claim.book}: {' '.join('?' if seat is None else str(seat) for seat in claim.holders)}"]
    return []


class RecallObserver:
    """The information state: every public event, and the cards that were dealt to or drawn by the seats it may see."""

    def __init__(self, rules: Rules, *, own_cards: bool = True, all_cards: bool = False) -> None:
        self._rules, self._own_cards, self._all_cards = rules, own_cards, all_cards
        self.tensor: NDArray[np.float32] | None = None
        self.dict: dict[str, NDArray[np.float32]] = {}
        if (events := max_events(rules)) is None:
            return
        cards = len(rules.deck.cards)
        shapes = {
            "player": (rules.players,),
            "dealt": (rules.players, cards),
            "drawn": (rules.players, cards),
            "events": (events, _event_width(rules)),
        }
        if rules.teams:
            shapes |= dict.fromkeys(("named", "holders"), (cards, rules.players))
            shapes["open_claim"] = (len(rules.deck.books),)
        sizes = [int(np.prod(shape)) for shape in shapes.values()]
        self.tensor = np.zeros(sum(sizes), np.float32)
        for name, part in zip(shapes, np.split(self.tensor, np.cumsum(sizes)[:-1]), strict=True):
            self.dict[name] = part.reshape(shapes[name])

    def _seats(self, player: int) -> list[int]:
        return list(range(self._rules.players)) if self._all_cards else [player] if self._own_cards else []

    def string_from(self, state: _State, player: int) -> str:
        node, seats = state.node, self._seats(player)
        lines = [f"Seat {player}"] if self._own_cards else []
        for event, received in zip(node.table.history, node.received, strict=True):
            private = (f" [{seat}: {' '.join(received[seat])}]" for seat in seats if seat in received)
            lines.append(str(event) + "".join(private))
        return "\n".join(lines + _move_under_way(node, seats))

    def set_from(self, state: _State, player: int) -> None:
        if self.tensor is None:
            return
        node, parts, deck, seats = state.node, self.dict, self._rules.deck, self._seats(player)
        self.tensor.fill(0)
        parts["player"][player] = self._own_cards
        for number, (event, received) in enumerate(zip(node.table.history, node.received, strict=True)):
            parts["events"][number] = _event_row(self._rules, event)
            for seat in received.keys() & seats:
                cards = [deck.cards.index(card) for card in received[seat]]
                parts["drawn" if number else "dealt"][seat, cards] = number / len(parts["events"]) if number else 1
            if isinstance(event, Claim):
                self._mark("named", event.book, event.named)
                self._mark("holders", event.book, event.holders)
        if self._rules.teams and node.table.turn in seats and (claim := node.table.view(node.table.turn).open_claim):
            parts["open_claim"][deck.books.index(claim.book)] = 1
            self._mark("named", claim.book, claim.holders)

    def list_from(self, state: _State, player: int) -> list[float]:
        """The tensor as a list, whose zeros are all one object."""
        assert self.tensor is not None
        self.set_from(state, player)
        values, places = [0.0] * len(self.tensor), np.flatnonzero(self.tensor != 0)
        for place, value in zip(places.tolist(), self.tensor[places].tolist(), strict=True):
            values[place] = value
        return values

    def _mark(self, part: str, book: str, seats: tuple[int | None, ...]) -> None:
        deck = self._rules.deck
        for card, seat in enumerate(seats, deck.books.index(book) * deck.book_size):
            if seat is not None:
                self.dict[part][card, seat] = 1


class ViewObserver:
    """The observation: the vector and the text that our own environments give."""

    def __init__(self, rules: Rules, encoding: Encoding) -> None:
        self._encoding = encoding
        self.tensor = np.zeros(compiled_layout(rules, encoding)[1], np.float32)
        self.dict = {"observation": self.tensor}

    def string_from(self, state: _State, player: int) -> str:
        table = state.node.table
        return "The cards are being dealt." if table.awaits_deal else str(table.view(player))

    def set_from(self, state: _State, player: int) -> None:
        table = state.node.table
        self.tensor[:] = 0 if table.awaits_deal else table.observe(player, self._encoding)[0]
