"""How each hand and the game ended. The engine deals the next hand in the same move, so this is read from events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from authors_env.engine.position import Position, cards_drawn
from authors_env.engine.records import MAX_BARREN_HANDS
from authors_env.events import Ask, Claim, Deal, Event
from authors_env.render.recap import owners_after, this_hand
from authors_env.rules import Rules


@dataclass(frozen=True)
class HandResult:
    """The table as a hand left it.

    Attributes:
        hand_number: The hand, counted from 0.
        owners: The side that scored each book that left play, or None where nobody did.
        hand_books: The books of each side in this hand.
        books: The books of each side in the match so far.
        notes: Sentences that say why the hand ended early, if it did.
    """

    hand_number: int
    owners: dict[str, int | None]
    hand_books: tuple[int, ...]
    books: tuple[int, ...]
    notes: list[str]


def hand_results(position: Position) -> dict[int, HandResult]:
    """The result of each hand before that of `position`, under the place in the history of the deal that follows it."""
    rules, history = position.rules, position.history
    deals = [(index, event) for index, event in enumerate(history) if isinstance(event, Deal)]
    results, totals = {}, (0,) * rules.sides
    for number, ((start, deal), (end, _)) in enumerate(pairwise(deals)):
        events = history[start:end]
        owners = owners_after(rules, events)
        made = tuple(list(owners.values()).count(side) for side in range(rules.sides))
        if not deal.tiebreak:
            totals = tuple(before + more for before, more in zip(totals, made, strict=True))
        results[end] = HandResult(number, owners, made, totals, list(_early_end(rules, events)))
    return results


def closing_notes(position: Position) -> list[str]:
    """Sentences that say why the game of `position` ended as it did. There are none while it goes on."""
    return [*_why_it_ended(position), *_how_it_was_scored(position)] if position.over else []


def _early_end(rules: Rules, events: Sequence[Event]) -> Iterator[str]:
    if len(owners_after(rules, events)) < len(rules.deck.books):
        stock_ran_out = rules.end_on_empty_stock and sum(map(cards_drawn, events)) == rules.stock_size
        cause = "the stock ran out" if stock_ran_out else "a player ran out of cards"
        yield f"Play stopped because {cause}, which is a house rule at this table."


def _why_it_ended(position: Position) -> Iterator[str]:
    rules, events = position.rules, this_hand(position.history)
    if not position.truncated:
        yield from _early_end(rules, events)
        if rules.target_books:
            yield f"The match is over because the leading score has reached {_books(rules.target_books)}."
        return
    asks = sum(isinstance(event, Ask) for event in events)
    if asks >= rules.max_asks:
        yield f"The game was stopped because this hand reached the limit of {asks:,} ask{'s' * (asks != 1)}."
    else:
        yield f"The game was stopped because {MAX_BARREN_HANDS} hands in a row ended without a book."
    yield "The books won so far decide it."


def _how_it_was_scored(position: Position) -> Iterator[str]:
    winners = position.winners
    if len(winners) > 1:
        tied = "Both teams" if position.rules.teams else f"{len(winners)} players"
        share = "half" if len(winners) == 2 else f"1/{len(winners)}"
        yield f"{tied} have {_books(position.books[winners[0]])}, so it is a tie: each gets {share} of the win."
    elif position.contenders:
        yield "The leaders were tied, so the last hand was played to settle it."
    unscored = sum(isinstance(event, Claim) and event.outcome == "void" for event in position.history)
    if unscored:
        yield f"{_books(unscored)} went to nobody, because a claim named the wrong teammate for a card."


def _books(count: int) -> str:
    return f"{count} book{'s' * (count != 1)}"
