"""Advice for a seat at a table that our engine does not deal, from that seat's transcript."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.game import transcript_game
from authors_env.language.certainties import Certain, certainties
from authors_env.moves import parse_move
from authors_env.play.adviser import Adviser, Hint
from authors_env.play.chances import success_percent
from authors_env.play.ranking import Network
from authors_env.play.results import closing_notes
from authors_env.play.text import certain_facts
from authors_env.transcripts.reading import Reader

NEXT_BEST = 4
_WIDTH = 100


@dataclass(frozen=True)
class Choice:
    """A move. `chance` is that of a hit, or of a right claim; `preference` is a network's probability for it."""

    move: str
    chance: float | None
    preference: float | None = None


class Advice:
    """All that `authors advise` says of a transcript: `str()` gives it as text, and `to_dict()` for JSON.

    Args:
        reader: Has read the transcript.
        agent: Gives the agent that advises. It is called only if the seat has a move.
    """

    def __init__(self, reader: Reader, agent: Callable[[], Agent]) -> None:
        # The cards that the seat has not seen are made up in this game, so only that seat's views of it are used.
        game = transcript_game(reader)
        self.vocabulary = reader.vocabulary
        self.view = game.view(self.vocabulary.seat)
        self.hint: Hint | None = None
        self.choices: list[Choice] = []
        if game.over or game.turn != self.view.seat:
            return
        adviser, preferences = Adviser(agent(), game), None
        if isinstance(adviser.agent, Network) and not self.view.open_claim:
            preferences, _ = adviser.agent.assess(adviser.copy_of(game).view(game.turn))
        self.hint = adviser.hint(game, self.vocabulary.who)
        self.choices = self._choices(self.hint.move, preferences)

    def _choices(self, advised: str, preferences: NDArray[np.float64] | None) -> list[Choice]:
        """The move advised and then the next best: a network's own, or else the asks that are likeliest to hit."""
        view = self.view

        def choice(move: str, action: int) -> Choice:
            percent = success_percent(view, move)
            preference = None if preferences is None else round(float(preferences[action]), 4)
            return Choice(move, None if percent is None else percent / 100, preference)

        if view.open_claim:
            return [choice(advised, 0)]
        first = view.to_actions(advised)[0]
        legal = np.flatnonzero(view.action_mask()).tolist()
        others = [choice(view.describe(action), action) for action in legal if action != first]
        if preferences is None:
            others = [other for other in others if not other.move.startswith("claim")]
        others.sort(key=lambda other: (other.preference or 0, other.chance or 0), reverse=True)
        return [choice(advised, first), *others[:NEXT_BEST]]

    def to_dict(self) -> dict[str, object]:
        """The advice as `authors advise --json` prints it."""
        view, hint, who = self.view, self.hint, self.vocabulary.who
        best = self.choices[0] if self.choices else None
        return {
            "move": best and best.move,
            "chance": best and best.chance,
            "preference": best and best.preference,
            "reason": hint and hint.reason,
            "replaced": bool(hint and hint.replaced),
            "next_best": [asdict(choice) for choice in self.choices[1:]],
            "agent": hint and hint.agent,
            "rules": view.rules.to_dict(),
            "seat": view.seat,
            "turn": None if view.over else view.turn,
            "books": view.books,
            "winners": view.winners,
            "stock": view.stock_size,
            "certain": [{"name": who(hand.seat), **asdict(hand)} for hand in certainties(view)],
        }

    def __str__(self) -> str:
        view = self.view
        books = ", ".join(f"{count} for {self._side(side)}" for side, count in enumerate(view.books))
        score = f"Books: {books}." + (f" Stock: {view.stock_size}." if view.rules.stock_size else "")
        if view.over:
            winners = " and ".join(map(self._side, view.winners))
            return "\n".join([f"The game is over, won by {winners}.", *closing_notes(view), score])
        moves = self._move_lines(self.hint) if self.hint else [f"It is the turn of {self.vocabulary.who(view.turn)}."]
        return "\n".join([*moves, "Certain:", *map(self._hand_line, certainties(view)), score])

    def _move_lines(self, hint: Hint) -> Iterator[str]:
        width = max(len(self._spoken(choice.move)) for choice in self.choices)
        advised, *others = self.choices
        yield f"{hint.agent} plays:"
        yield self._choice_line(advised, width)
        yield textwrap.fill(hint.reason, _WIDTH, initial_indent="  ", subsequent_indent="  ")
        if others:
            by_chance = others[0].preference is None and others[0].chance is not None
            yield "The likeliest other asks:" if by_chance else "Next best:"
        yield from (self._choice_line(other, width) for other in others)

    def _choice_line(self, choice: Choice, width: int) -> str:
        figures = []
        if choice.chance is not None:
            figures.append(f"{choice.chance:4.0%} {'to hit' if choice.move.startswith('ask') else 'to be right'}")
        if choice.preference is not None:
            figures.append(f"preference {choice.preference:.0%}")
        return f"  {self._spoken(choice.move):{width}}  {', '.join(figures)}".rstrip()

    def _hand_line(self, hand: Certain) -> str:
        who = self.vocabulary.who(hand.seat) + (" (you)" if hand.seat == self.view.seat else "")
        line = f"{who}, {hand.cards} card{'s' * (hand.cards != 1)}"
        if facts := certain_facts(hand):
            line += f": {facts}"
        return textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="      ", break_on_hyphens=False)

    def _spoken(self, move: str) -> str:
        """A move with the names of its seats, as it would be typed."""
        rules = self.view.rules
        parsed = parse_move(rules, move)
        seats = " ".join(self.vocabulary.label(seat) for seat in parsed.seats)
        if parsed.verb == "ask":
            return f"ask {seats} {rules.askable[parsed.item]}"
        if parsed.verb == "claim":
            return f"claim {rules.deck.books[parsed.item]} {seats}".rstrip()
        return f"{parsed.verb} {seats}"

    def _side(self, side: int) -> str:
        rules = self.view.rules
        if not rules.teams:
            return self.vocabulary.who(side)
        return f"the team of {'/'.join(map(self.vocabulary.label, range(side, rules.players, rules.sides)))}"
