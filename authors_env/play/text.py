"""The table and whole games as plain text."""

import sys
from collections.abc import Iterator, Sequence
from itertools import compress, groupby
from typing import TextIO

from authors_env.agents.specs import printable
from authors_env.engine.position import Position
from authors_env.events import Deal
from authors_env.game import Game
from authors_env.play.choices import choices_of
from authors_env.play.hand_results import HandResult, hand_results
from authors_env.render.recap import book_owners
from authors_env.replay import Replay
from authors_env.rules import Rules
from authors_env.view import View


def tolerate_any_character(*streams: TextIO) -> None:
    """Names from files, and typed bytes, need not fit the terminal's encoding."""
    for stream in streams:
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace" if stream is sys.stdin else "backslashreplace")


def _by_book(rules: Rules, cards: Sequence[str]) -> str:
    books = groupby(cards, lambda card: rules.deck.cards.index(card) // rules.deck.book_size)
    return " | ".join(" ".join(group) for _, group in books) or "no cards"


def _side(rules: Rules, side: int) -> str:
    return f"{'team' if rules.teams else 'seat'} {side}"


def rules_line(rules: Rules) -> str:
    options = [f"{option}={value}" for option, value in rules.overrides.items() if option != "players"]
    return ", ".join([rules.game, f"{rules.players} players", *options])


def _seat_labels(rules: Rules, names: Sequence[str] | None) -> list[str]:
    labels = []
    for seat in range(rules.players):
        notes = [printable(names[seat]) if names else "", f"team {rules.side(seat)}" if rules.teams else ""]
        labels.append(f"seat {seat}" + (f" ({', '.join(filter(None, notes))})" if any(notes) else ""))
    return [label.ljust(min(40, max(map(len, labels)))) for label in labels]


def _by_side(rules: Rules, books: Sequence[int]) -> str:
    return ", ".join(f"{_side(rules, side)}: {count}" for side, count in enumerate(books))


def score_line(position: Position) -> str:
    rules = position.rules
    return (
        f"Books{f' (match to {rules.target_books})' if rules.target_books else ''}: {_by_side(rules, position.books)}"
    )


def _hand_line(rules: Rules, result: HandResult) -> str:
    return f"Hand {result.hand_number + 1} is over. Books in it: {_by_side(rules, result.hand_books)}."


def event_lines(view: View, start: int) -> Iterator[str]:
    """The events from `start` on, with the cards of one's own draws, and each hand's result before the next deal."""
    results, draws = hand_results(view), view.draws
    for index, event in enumerate(view.history[start:], start):
        if result := results.get(index):
            yield _hand_line(view.rules, result)
        yield f"{event} You drew {' '.join(draws[index])}." if index in draws else str(event)


def result_line(position: Position) -> str:
    winners = " and ".join(_side(position.rules, side) for side in position.winners)
    result = f"{winners.capitalize()} {'wins' if len(position.winners) == 1 else 'share the win'}."
    return f"The game was cut off. {result}" if position.truncated else result


def table_lines(view: View, names: Sequence[str]) -> Iterator[str]:
    rules = view.rules
    for seat, label in enumerate(_seat_labels(rules, names)):
        yield f"  {label}  {view.hand_sizes[seat]:2} card{'s' * (view.hand_sizes[seat] != 1)}"
    if rules.stock_size:
        yield f"Stock: {view.stock_size}"
    yield score_line(view)
    if owners := book_owners(view):
        laid = (f"{book} ({'void' if side is None else _side(rules, side)})" for book, side in owners.items())
        yield f"Out of play: {', '.join(laid)}"
    yield f"Your hand: {_by_book(rules, view.hand)}"


def choice_lines(view: View) -> Iterator[str]:
    choices = choices_of(view)
    if choices.targets:
        wanted = _by_book(view.rules, choices.wanted) if view.rules.ask == "card" else " ".join(choices.wanted)
        yield f"You can ask seat {' or '.join(map(str, choices.targets))} for: {wanted}"
    if choices.books:
        yield f"You can claim: {' '.join(choices.books)}"
    if choices.receivers:
        yield f"You must pass to seat {' or '.join(map(str, choices.receivers))}, like 'pass {choices.receivers[0]}'"


def deduction_lines(view: View) -> Iterator[str]:
    """What is certain of the other hands, leaving out what the viewer's own cards and the laid books make plain."""
    deck, known = view.rules.deck, view.knowledge()
    unplaced = ~known.holds.any(axis=0) & ~known.lacks.all(axis=0)
    for seat, size in enumerate(view.hand_sizes):
        if size and seat != view.seat:
            placed = known.holds[seat].reshape(len(deck.books), -1).any(axis=1)
            facts = {
                "has": compress(deck.cards, known.holds[seat]),
                "has some of": compress(deck.books, known.holds_some[seat] & ~placed),
                "lacks": compress(deck.cards, known.lacks[seat] & unplaced),
            }
            parts = [f"{verb} {listed}" for verb, names in facts.items() if (listed := " ".join(names))]
            yield f"  seat {seat}: {'; '.join(parts) or 'nothing known'}"


def _hands(game: Game, names: Sequence[str] | None) -> Iterator[str]:
    for seat, label in enumerate(_seat_labels(game.rules, names)):
        yield f"      {label}  {_by_book(game.rules, game.hand(seat))}"
    if game.stock:
        yield f"      stock, from the top: {' '.join(game.stock)}"


def replay_lines(replay: Replay) -> Iterator[str]:
    """Every event, numbered by move, with all hands after each deal."""
    yield rules_line(replay.rules)
    game, told, results = replay.start(), 0, hand_results(replay.game())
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
