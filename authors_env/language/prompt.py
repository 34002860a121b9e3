"""A seat's view as a prompt: the rules, the history, the position, and how to answer.

The parts that change least come first, so that a server can reuse its work on the earlier prompts.
"""

from collections.abc import Iterator

from authors_env.events import Ask, Deal
from authors_env.language.certainties import certainties
from authors_env.language.rulebook import counted, rulebook, spaced
from authors_env.seat_view import SeatView

# Results depend on the wording, so any change to it, or to an event's sentence, needs a new version.
PROMPT_VERSION = 1


def write_prompt(view: SeatView, *, legal_moves: bool = False, deductions: bool = False) -> str:
    """The text of `View.prompt`."""
    # Each hand is shuffled afresh, so the earlier hands of a match tell nothing about the cards.
    deal = max(index for index, event in enumerate(view.history) if isinstance(event, Deal))
    history = "\n".join(["What has happened so far:", *sentences(view, deal)])
    return "\n\n".join([introduction(view), history, situation(view, legal_moves=legal_moves, deductions=deductions)])


def introduction(view: SeatView) -> str:
    """The part of the prompt that never changes during a game: the rules and the seat."""
    team = f", on team {view.rules.side(view.seat)}" if view.rules.teams else ""
    manner = "On your turn you may think first, and then end your reply with one move, on a line of its own."
    return f"{rulebook(view.rules)}\n\nYou are seat {view.seat}{team}. {manner}"


def sentences(view: SeatView, start: int) -> Iterator[str]:
    """A line for each event from index `start` of the history on, with the cards that only this seat saw."""
    dealt, draws = view.dealt, view.draws
    for index, event in enumerate(view.history[start:], start):
        if index in dealt:
            yield f"{event} You are dealt {spaced(dealt[index])}."
        elif index in draws and not (isinstance(event, Ask) and event.lucky):
            yield f"{event} You drew {spaced(draws[index])}."
        else:
            yield str(event)


def situation(view: SeatView, *, legal_moves: bool = False, deductions: bool = False) -> str:
    """The end of the prompt: the position, and what is wanted of the seat. The options are those of `View.prompt`."""
    parts = [_position(view)]
    if deductions and not view.over:
        parts.append(_deductions(view))
    parts.append(_request(view, legal_moves))
    return "\n\n".join("\n".join(lines) for lines in parts)


def answer_form(view: SeatView) -> str:
    """The sentence that says how to write the moves of the seat on turn."""
    rules = view.rules
    verbs = {move.split()[0] for move in view.legal_moves()}
    forms = []
    if "ask" in verbs:
        example = f"ask {(view.seat + 1) % rules.players} {rules.askable[0]}"
        forms.append(f'"Move: ask SEAT {rules.ask.upper()}", like "Move: {example}"')
    if "claim" in verbs:
        holders = [view.seat] * 3 + [(view.seat + 2) % rules.players] * 3
        forms.append(
            '"Move: claim BOOK" and the seat that holds each of its cards, in the order that the rules list them, '
            f'like "Move: claim {rules.deck.books[0]} {spaced(holders)}"'
        )
    forms += [f'"Move: {verb} SEAT"' for verb in ("name", "pass") if verb in verbs]
    return f"Answer with {', or with '.join(forms)}."


def result(view: SeatView) -> str:
    """How a finished game ended, in a sentence."""
    winners = " and ".join(f"{_side(view)} {side}" for side in view.winners)
    return f"The game {'was stopped early' if view.truncated else 'is over'}, and is won by {winners}."


def _side(view: SeatView) -> str:
    return "team" if view.rules.teams else "seat"


def _tally(owner: str, counts: tuple[int, ...]) -> str:
    return ", ".join(f"{owner} {number} has {count}" for number, count in enumerate(counts))


def _position(view: SeatView) -> Iterator[str]:
    side = _side(view)
    yield "The position now:"
    yield f"Cards: {_tally('seat', view.hand_sizes)}."
    if view.rules.stock_size:
        yield f"The stock has {counted(view.stock_size, 'card')}."
    yield f"Books{' in all hands so far' if view.rules.target_books else ''}: {_tally(side, view.books)}."
    if view.contenders:
        tied = " and ".join(f"{side} {number}" for number in view.contenders)
        yield f"This hand breaks the tie between {tied}. Books in it: {_tally(side, view.hand_books)}."
    yield f"Books still in play: {spaced(view.books_in_play) or 'none'}."
    yield f"Your hand: {spaced(view.hand) or 'empty'}."


def _deductions(view: SeatView) -> Iterator[str]:
    lines = []
    for hand in certainties(view):
        facts = {
            "holds" if view.rules.ask == "card" else "holds the ranks": hand.holds,
            "holds at least one card in each of these books:": hand.holds_some_of,
            "holds no card in these books:": hand.holds_none_of,
            "does not hold": hand.lacks,
        }
        known = "; ".join(f"{fact} {spaced(names)}" for fact, names in facts.items() if names)
        if known and hand.seat != view.seat:
            lines.append(f"Seat {hand.seat} {known}.")
    yield "What follows for certain about the other hands:"
    yield from lines or ["Nothing yet."]


def _request(view: SeatView, legal_moves: bool) -> Iterator[str]:
    if view.over:
        yield result(view)
        return
    if view.turn != view.seat:
        yield f"It is the turn of seat {view.turn}, so you have no move to make."
        return
    yield f"It is your turn, seat {view.seat}."
    if view.final_claimer is not None:
        yield "You must claim every remaining book, one at a time."
    if claim := view.open_claim:
        deck = view.rules.deck
        holders = zip(deck.book_cards(deck.book_index(claim.book)), claim.holders, strict=True)
        named = ", ".join(f"seat {holder} for {card}" for card, holder in holders if holder is not None)
        yield f"You are claiming {claim.book}, and have named {named or 'nobody yet'}. Who holds {claim.card}?"
    if legal_moves:
        yield f"Your legal moves: {', '.join(view.legal_moves())}."
    yield f"What is your move? {answer_form(view)}"
