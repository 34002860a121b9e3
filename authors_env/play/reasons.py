"""What speaks for a move and what against it, in plain sentences.

The sentences are made from the mover's view alone. So they fit any agent, and do not claim to be its own thinking.
"""

from collections.abc import Callable

import numpy as np

from authors_env.moves import parse_move
from authors_env.play.chances import hit_percents, named_card_percents, success_percent
from authors_env.view import View


def seat_number(seat: int) -> str:
    """The usual words for a `seat` within a sentence."""
    return f"seat {seat}"


def reason_for(view: View, move: str, *, to_mover: bool, who: Callable[[int], str] = seat_number) -> str:
    """Say how likely a move is to work, what it would win, and what it gives away.

    Args:
        view: The view of the seat on turn.
        move: A legal move of that seat, as text.
        to_mover: Whether the reader is the mover, who is then addressed as "you".
        who: Gives the words for a seat.
    """
    parsed = parse_move(view.rules, move)
    if parsed.verb == "ask":
        whose = "your" if to_mover else f"{who(view.seat)}'s"
        return _Ask(view, move, whose, who).reason()
    if parsed.verb == "claim" and parsed.seats:
        return _claim_reason(view, move)
    if parsed.verb == "claim":
        return "This opens a claim. A holder is then named for each card of the book."
    seat = parsed.seats[0]
    if parsed.verb == "name":
        return f"The chance that {who(seat)} holds the claim's next card is {success_percent(view, move)}%."
    cards = view.hand_sizes[seat]
    return f"A player with no cards must pass the turn on, and {who(seat)} has {cards} card{'s' * (cards != 1)}."


def _best_hit_percent(view: View) -> int | None:
    """The chance of the likeliest legal ask, or None if there is no legal ask."""
    percents = hit_percents(view)
    asks = [parse_move(view.rules, move) for move in view.legal_moves() if move.startswith("ask")]
    return max((int(percents[ask.seats[0], ask.item]) for ask in asks), default=None)


def _claim_reason(view: View, claim: str) -> str:
    chance = success_percent(view, claim)
    if chance == 100:
        return "It is known who holds all six cards, so the claim is certain to be right and to win the book."
    if chance == 0:
        outlook = "The claim is certain to be wrong, since a card is known not to be where it is named."
    else:
        guesses = int((named_card_percents(view, claim) < 100).sum())
        outlook = f"It guesses who holds {guesses} of the six cards, and has a {chance}% chance to win the book."
    best_ask = _best_hit_percent(view)
    if view.open_claim:
        return outlook
    if best_ask is None:
        return f"{outlook} Nobody can be asked, so the books that are left must be claimed."
    if best_ask == 0:
        return f"{outlook} Every ask is certain to miss, so only a claim can still win a book this turn."
    return f"{outlook} A wrong claim can give the book to the other team."


class _Ask:
    """The reasons for one ask. `whose` is the possessive for the asker, such as "your"."""

    def __init__(self, view: View, move: str, whose: str, who: Callable[[int], str]) -> None:
        rules, parsed = view.rules, parse_move(view.rules, move)
        self.view, self.rules, self.whose, self.who = view, rules, whose, who
        self.target, self.item = parsed.seats[0], parsed.item
        self.chance = success_percent(view, move)
        self.by_rank = rules.ask == "rank"
        size = rules.deck.book_size
        self.book = self.item if self.by_rank else self.item // size
        # Whether each place is known to hold each card of the book.
        self.holds = view.knowledge().holds[:, self.book * size : (self.book + 1) * size]
        self.book_is_shown = bool(view.knowledge(public=True).holds_some[view.seat, self.book])

    def reason(self) -> str:
        gain = self._use_of_a_miss() if self.chance == 0 else self._gain_of_a_hit()
        return f"{self._likelihood()} {gain} {self._what_it_shows()}"

    def _likelihood(self) -> str:
        target, wanted = self.who(self.target), "that rank" if self.by_rank else "that card"
        if self.chance == 100:
            return f"It is certain to hit, since {target} is known to hold {wanted}."
        best = _best_hit_percent(self.view)
        if self.chance != 0:
            rival = "no other ask is likelier" if self.chance == best else f"the likeliest ask has {best}%"
            return f"It has a {self.chance}% chance to hit; {rival}."
        if self.rules.askable[self.item] in self.view.hand:
            miss = f"It is a bluff, and certain to miss, since the card is in {self.whose} own hand"
        else:
            miss = f"It is certain to miss, since {target} cannot hold {wanted}"
        return f"{miss}; " + (f"the likeliest ask has a {best}% chance." if best else "no other ask can hit either.")

    def _gain_of_a_hit(self) -> str:
        size, players = self.rules.deck.book_size, self.rules.players
        held = int(self.holds[self.view.seat].sum())
        handed_over = max(1, int(self.holds[self.target].sum())) if self.by_rank else 1
        if held + handed_over == size:
            return "A hit completes the book."
        placed = np.asarray(self.holds[:players].any(axis=0))
        if not self.by_rank:
            placed[self.item % size] = True
        if placed.all():
            return "It is known who holds the book's other cards, so after a hit the book can be won this turn."
        count = f"{'at least ' if self.by_rank else ''}{held + handed_over}"
        return f"After a hit, {self.whose} hand has {count} of the book's {size} cards."

    def _use_of_a_miss(self) -> str:
        effects = []
        if self.view.stock_size:
            effects.append("draws a card from the stock")
        if self.rules.after_miss == "asked":
            effects.append(f"chooses {self.who(self.target)} to move next")
        if self.rules.teams:
            effects.append(f"tells {self.whose} teammates where the card is not")
        if effects:
            return f"A miss {' and '.join(effects)}."
        if self.book_is_shown:
            return f"A miss gives up the turn, but keeps the rest of {self.whose} hand secret."
        return "A miss wins nothing, and ends the turn."

    def _what_it_shows(self) -> str:
        if self.book_is_shown:
            return f"It gives little away: everyone knows that {self.whose} hand has part of this book."
        audience = "teammates and opponents alike" if self.rules.teams else "everyone"
        return f"It shows {audience} that {self.whose} hand has part of this book."
