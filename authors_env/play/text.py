"""The table and whole games as plain text."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from authors_env.engine.position import Position
from authors_env.events import Deal
from authors_env.game import Game
from authors_env.language.certainties import Certain, certainties
from authors_env.play.choices import choices_of
from authors_env.play.results import HandResult, closing_notes, hand_results
from authors_env.render.recap import book_owners
from authors_env.replay import Replay
from authors_env.rules import Rules
from authors_env.support.labels import printable
from authors_env.view import View


def _by_book(rules: Rules, cards: Sequence[str]) -> str:
    books = groupby(cards, lambda card: rules.deck.cards.index(card) // rules.deck.book_size)
    return " | ".join(" ".join(group) for _, group in books) or "no cards"


def _side(rules: Rules, side: int) -> str:
    return f"{'team' if rules.teams else 'seat'} {side}"


def rules_line(rules: Rules) -> str:
    """The game, the number of players, and the options in which `rules` differ from their preset."""
    options = [f"{option}={value}" for option, value in rules.overrides.items() if option != "players"]
    return ", ".join([rules.game, f"{rules.players} players", *options])


def _seat_labels(rules: Rules, names: Sequence[str] | None) -> list[str]:
    labels = []
    for seat in range(rules.players):
        notes = [printable(names[seat]) if names else "", f"team {rules.side(seat)}" if rules.teams else ""]
        labels.append(f"seat {seat}" + (f" ({', '.join(filter(None, notes))})" if any(notes) else ""))
    width = min(40, max(map(len, labels)))
    return [label.ljust(width) for label in labels]


def _by_side(rules: Rules, books: Sequence[int]) -> str:
    return ", ".join(f"{_side(rules, side)}: {count}" for side, count in enumerate(books))


def score_line(position: Position) -> str:
    """The books of each side in `position`."""
    rules = position.rules
    match = f" (match to {rules.target_books})" if rules.target_books else ""
    return f"Books{match}: {_by_side(rules, position.books)}"


def _hand_line(rules: Rules, result: HandResult) -> str:
    tally = f"Hand {result.hand_number + 1} is over. Books in it: {_by_side(rules, result.hand_books)}."
    return " ".join([tally, *result.notes])


def event_lines(view: View, start: int) -> Iterator[str]:
    """The events of `view` from the index `start` on, with the seat's own draws and the result of each hand."""
    results, draws = hand_results(view), view.draws
    for index, event in enumerate(view.history[start:], start):
        if result := results.get(index):
            yield _hand_line(view.rules, result)
        yield f"{event} You drew {' '.join(draws[index])}." if index in draws else str(event)


def result_line(position: Position) -> str:
    """Who won the finished game of `position`, and why it ended as it did."""
    winners = " and ".join(_side(position.rules, side) for side in position.winners)
    result = f"{winners.capitalize()} {'wins' if len(position.winners) == 1 else 'share the win'}."
    return " ".join([*closing_notes(position), result])


def table_lines(view: View, names: Sequence[str]) -> Iterator[str]:
    """The seats with their players' `names`, the score and the hand, as `view` has them."""
    rules = view.rules
    for seat, label in enumerate(_seat_labels(rules, names)):
        yield f"  {label}  {view.hand_sizes[seat]:2} card{'s' * (view.hand_sizes[seat] != 1)}"
    if rules.stock_size:
        yield f"Stock: {view.stock_size}"
    yield score_line(view)
    if owners := book_owners(view):
        laid = (f"{book} ({'nobody' if side is None else _side(rules, side)})" for book, side in owners.items())
        yield f"Out of play: {', '.join(laid)}"
    yield f"Your hand: {_by_book(rules, view.hand)}"


def choice_lines(view: View) -> Iterator[str]:
    """The legal moves of the seat whose `view` this is, in a line for each kind."""
    choices = choices_of(view)
    if choices.targets:
        wanted = _by_book(view.rules, choices.wanted) if view.rules.ask == "card" else " ".join(choices.wanted)
        yield f"You can ask seat {' or '.join(map(str, choices.targets))} for: {wanted}"
    if choices.books:
        yield f"You can claim: {' '.join(choices.books)}"
    if choices.receivers:
        yield f"You must pass to seat {' or '.join(map(str, choices.receivers))}, like 'pass {choices.receivers[0]}'"


def certain_facts(hand: Certain) -> str:
    """What is certain of one `hand`, in a few words. It is empty if nothing is."""
    facts = {"holds": hand.holds, "some of": hand.holds_some_of, "none of": hand.holds_none_of, "not": hand.lacks}
    return "; ".join(f"{title} {' '.join(names)}" for title, names in facts.items() if names)


def deduction_lines(view: View) -> Iterator[str]:
    """What the seat whose `view` this is can deduce of each other hand."""
    for hand in certainties(view):
        if hand.cards and hand.seat != view.seat:
            yield f"  seat {hand.seat}: {certain_facts(hand) or 'nothing known'}"


def _hands(game: Game, names: Sequence[str] | None) -> Iterator[str]:
    for seat, label in enumerate(_seat_labels(game.rules, names)):
        yield f"      {label}  {_by_book(game.rules, game.hand(seat))}"
    if game.stock:
        yield f"      stock, from the top: {' '.join(game.stock)}"


def replay_lines(replay: Replay) -> Iterator[str]:
    """Every event of `replay`, numbered by move, with all hands after each deal."""
    yield rules_line(replay.rules)
    results = hand_results(replay.game())
    game, told = replay.start(), 0
    for number, move in enumerate(("", *replay.moves)):
        if move:
            game.play(move)
        events = game.history[told:]
        for place, event in enumerate(events):
            if result := results.get(told + place):
                yield f"{'':4}  {_hand_line(replay.rules, result)}"
            yield f"{number if number and not place else '':>4}  {event}"
        told += len(events)
        if any(isinstance(event, Deal) for event in events):
            yield from _hands(game, replay.names)
    yield score_line(game)
    yield result_line(game) if game.over else f"The replay stops here, with seat {game.turn} to move."
