"""A view as text."""

from collections.abc import Iterable

from authors_env.events import Ask, BookLaid, Claim, Deal, Pass, Refill
from authors_env.rules import Rules
from authors_env.seat_view import SeatView
from authors_env.transcripts.lines import VERSION


def _joined(words: Iterable[object]) -> str:
    return " ".join(map(str, words))


def game_line(rules: Rules) -> str:
    return _joined(["game", rules.game, *(f"{option}={value}".lower() for option, value in rules.overrides.items())])


def _answer(ask: Ask) -> str:
    word, cards = ("lucky", (ask.lucky,)) if ask.lucky else ("yes", ask.given)
    if not cards:
        return "no"
    return word if cards == (ask.wanted,) else f"{word} {' '.join(cards)}"


def transcript_of(view: SeatView) -> str:
    lines = [f"version {VERSION}", game_line(view.rules), f"seat {view.seat}"]
    dealt, draws = view.dealt, view.draws
    for index, event in enumerate(view.history):
        match event:
            case Ask():
                lines.append(f"{event.seat} {event.move} {_answer(event)}")
            case BookLaid():
                lines.append(f"{event.seat} book {event.book}")
            case Refill():
                lines.append(f"{event.seat} refill {event.count}")
            case Pass():
                lines.append(f"{event.seat} {event.move}")
            case Claim():
                outcome = "yes" if event.outcome == "right" else f"no {_joined(event.holders)}"
                lines.append(f"{event.seat} {event.move} {outcome}")
            case Deal():
                lines.append(f"hand {_joined(dealt[index])}")
        if index in draws and not (isinstance(event, Ask) and event.lucky):
            lines.append(f"draw {_joined(draws[index])}")
    if claim := view.open_claim:
        lines.append(f"{view.seat} claim {claim.book}")
        lines += [f"{view.seat} name {holder}" for holder in claim.holders if holder not in (None, view.seat)]
    return "\n".join(lines) + "\n"
