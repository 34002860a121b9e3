"""Advice for a seat at a table that our engine does not deal, from that seat's transcript."""

import textwrap
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from authors_env.agents.base import Agent
from authors_env.game import Game
from authors_env.moves import parse_move
from authors_env.play.advice import hit_percents, play_whole_move, success_percent
from authors_env.transcripts.lines import Vocabulary
from authors_env.transcripts.reading import Reader
from authors_env.view import View

NEXT_BEST = 4
_WIDTH = 100


@dataclass(frozen=True)
class Choice:
    """A move. `chance` is that of a hit, or of a right claim; `preference` is a network's probability for it."""

    move: str
    chance: float | None
    preference: float | None = None


@dataclass(frozen=True)
class Certain:
    """What is certain of one hand. Where asks are by rank, `holds` has a rank for each card, and `lacks` is empty."""

    seat: int
    name: str
    cards: int
    holds: list[str]
    holds_some_of: list[str]
    holds_none_of: list[str]
    lacks: list[str]


def certainties(view: View, vocabulary: Vocabulary) -> list[Certain]:
    """Each hand, without what follows from a card's being in another hand or out of play."""
    known, deck, by_rank = view.knowledge(), view.rules.deck, view.rules.ask == "rank"
    by_book, cards, books = (len(deck.books), -1), np.array(deck.cards), np.array(deck.books)
    unplaced = ~known.holds.any(axis=0) & ~known.lacks.all(axis=0)
    found = []
    for seat, size in enumerate(view.hand_sizes):
        holds, lacks = known.holds[seat], known.lacks[seat] & unplaced & (known.holds[seat].sum() < size)
        none_of = known.lacks[seat].reshape(by_book).all(axis=1) & lacks.reshape(by_book).any(axis=1)
        found.append(
            Certain(
                seat,
                vocabulary.who(seat),
                size,
                (books.repeat(deck.book_size) if by_rank else cards)[holds].tolist(),
                books[known.holds_some[seat] & ~holds.reshape(by_book).any(axis=1)].tolist(),
                books[none_of].tolist(),
                [] if by_rank else cards[lacks & ~none_of.repeat(deck.book_size)].tolist(),
            )
        )
    return found


def _choices(game: Game, agent: Agent) -> list[Choice]:
    """The agent's move and then its next best. This plays on in `game`, since a claim takes several steps."""
    view, assess = game.view(game.turn), getattr(agent, "assess", None)
    preferences, played = assess(view)[0] if assess else None, len(game.moves)
    if claim := view.open_claim:
        played -= 1 + sum(holder not in (None, view.seat) for holder in claim.holders)
    play_whole_move(game, agent)
    best, hits = game.moves[played], hit_percents(view)

    def choice(move: str, action: int) -> Choice:
        parsed = parse_move(view.rules, move)
        percent = hits[parsed.seats[0], parsed.item] if parsed.verb == "ask" else None
        if parsed.verb == "claim" and parsed.seats:
            percent = success_percent(view, move)
        preference = None if preferences is None or claim else round(float(preferences[action]), 4)
        return Choice(move, None if percent is None else int(percent) / 100, preference)

    if claim:
        return [choice(best, 0)]
    first = view.to_actions(best)[0]
    legal = np.flatnonzero(view.action_mask()).tolist()
    others = [choice(view.describe(action), action) for action in legal if action != first]
    if preferences is None:
        others = [other for other in others if not other.move.startswith("claim")]
    others.sort(key=lambda other: (other.preference or 0, other.chance or 0), reverse=True)
    return [choice(best, first), *others[:NEXT_BEST]]


class Advice:
    """All that `authors advise` says of a transcript. `agent` is called only if the seat has a move."""

    def __init__(self, reader: Reader, agent: Callable[[], Agent]) -> None:
        self.vocabulary, self.view = reader.vocabulary, reader.view()
        self.certain = certainties(self.view, self.vocabulary)
        self.agent: Agent | None = None
        self.choices: list[Choice] = []
        if not self.view.over and self.view.turn == self.view.seat:
            self.agent = agent()
            self.choices = _choices(self._replayed(reader, self.agent), self.agent)

    def _replayed(self, reader: Reader, agent: Agent) -> Game:
        """An agent that remembers is first shown each of the seat's earlier decisions."""
        earlier = None
        for game in reader.replay():
            if earlier:
                agent.action(earlier)
            earlier = game.view(game.turn) if agent.remembers and game.turn == self.view.seat else None
        return game

    def to_dict(self) -> dict[str, Any]:
        view, best = self.view, self.choices[0] if self.choices else None
        return {
            "move": best and best.move,
            "chance": best and best.chance,
            "preference": best and best.preference,
            "next_best": [asdict(choice) for choice in self.choices[1:]],
            "agent": self.agent and self.agent.name,
            "rules": view.rules.to_dict(),
            "seat": view.seat,
            "turn": None if view.over else view.turn,
            "books": view.books,
            "winners": view.winners,
            "stock": view.stock_size,
            "certain": [asdict(hand) for hand in self.certain],
        }

    def _spoken(self, move: str) -> str:
        """A move with the names of its seats, as it would be typed."""
        rules, parsed = self.view.rules, parse_move(self.view.rules, move)
        seats = [self.vocabulary.label(seat) for seat in parsed.seats]
        if parsed.verb == "ask":
            return f"ask {seats[0]} {rules.askable[parsed.item]}"
        return " ".join([parsed.verb, *([rules.deck.books[parsed.item]] if parsed.verb == "claim" else []), *seats])

    def _side(self, side: int) -> str:
        rules = self.view.rules
        if not rules.teams:
            return self.vocabulary.who(side)
        return f"the team of {'/'.join(map(self.vocabulary.label, range(side, rules.players, rules.sides)))}"

    def _move_lines(self) -> list[str]:
        view = self.view
        if view.over:
            winners = " and ".join(map(self._side, view.winners))
            return [f"The game is {'cut off' if view.truncated else 'over'}, won by {winners}."]
        if self.agent is None:
            return [f"It is the turn of {self.vocabulary.who(view.turn)}."]
        width = max(len(self._spoken(choice.move)) for choice in self.choices)
        lines = [f"{self.agent.name} plays:"]
        for place, choice in enumerate(self.choices):
            if place == 1:
                by_chance = choice.preference is None and choice.chance is not None
                lines.append("The likeliest other asks:" if by_chance else "Next best:")
            aim = "to hit" if choice.move.startswith("ask") else "to be right"
            notes = [] if choice.chance is None else [f"{choice.chance:4.0%} {aim}"]
            notes += [] if choice.preference is None else [f"preference {choice.preference:.0%}"]
            lines.append(f"  {self._spoken(choice.move):{width}}  {', '.join(notes)}".rstrip())
        return lines

    def _hand_line(self, hand: Certain) -> str:
        parts = (
            ("holds", hand.holds),
            ("some of", hand.holds_some_of),
            ("none of", hand.holds_none_of),
            ("not", hand.lacks),
        )
        said = "; ".join(f"{title} {' '.join(items)}" for title, items in parts if items)
        who = f"{hand.name}{' (you)' if hand.seat == self.view.seat else ''}"
        line = f"{who}, {hand.cards} card{'' if hand.cards == 1 else 's'}{f': {said}' if said else ''}"
        return textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="      ", break_on_hyphens=False)

    def __str__(self) -> str:
        view = self.view
        books = ", ".join(f"{count} for {self._side(side)}" for side, count in enumerate(view.books))
        score = f"Books: {books}." + (f" Stock: {view.stock_size}." if view.rules.stock_size else "")
        hands = [] if view.over else ["Certain:", *map(self._hand_line, self.certain)]
        return "\n".join([*self._move_lines(), *hands, score])
