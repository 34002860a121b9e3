"""A game played by typing."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterable

from authors_env.errors import AuthorsError, IllegalMove, unknown
from authors_env.play import text
from authors_env.play.choices import choices_of
from authors_env.play.sitting import Sitting
from authors_env.render.recap import this_hand
from authors_env.replay import save_replay

_COMMANDS = {
    "hint": "what an agent would play",
    "know": "what can be deduced of the other hands",
    "log": "all that has happened in this hand",
    "table": "the table and your hand again",
    "help": "this list",
    "quit": "leave the game",
}
_ALIASES = {"?": "help", "exit": "quit", "q": "quit", "hand": "table", "moves": "table", "deductions": "know"}


def _say(lines: Iterable[object]) -> None:
    print(*lines, sep="\n", flush=True)


class Terminal:
    """`pause` is the seconds to wait before each move of an agent."""

    def __init__(self, sitting: Sitting, pause: float) -> None:
        self._sitting, self._pause, self._told = sitting, pause, 0

    def run(self) -> None:
        sitting = self._sitting
        text.tolerate_any_character(sys.stdin, sys.stdout)
        if sys.stdin.isatty():
            with contextlib.suppress(ImportError):
                import readline  # noqa: F401  (importing it gives `input` a history and editing keys)
        _say([f"{text.rules_line(sitting.rules)}. You are seat {sitting.seat}. Type a move, or help."])
        try:
            self._play_out()
        except EOFError:
            _say(["", "You left the game."])
            return
        won = sitting.rules.side(sitting.seat) in sitting.game.winners
        _say(["", text.score_line(sitting.view), text.result_line(sitting.view) + " Well played!" * won])
        if not sitting.save() and sys.stdin.isatty():
            with contextlib.suppress(EOFError):
                self._offer_to_save()

    def _play_out(self) -> None:
        while True:
            view = self._sitting.view
            _say(text.event_lines(view, self._told))
            self._told = len(view.history)
            if self._sitting.game.over:
                return
            if self._sitting.my_turn:
                self._take_turn()
            else:
                time.sleep(self._pause)
                self._sitting.advance()

    def _take_turn(self) -> None:
        _say(["", *self._table()])
        answers: dict[str, Callable[[], Iterable[object]]] = {
            "hint": self._hint,
            "know": lambda: text.deduction_lines(self._sitting.view),
            "log": self._log,
            "table": self._table,
            "help": self._help,
        }
        while True:
            line = " ".join(input("> ").split())
            command = _ALIASES.get(line.lower(), line.lower())
            if command == "quit":
                raise EOFError
            try:
                if command in answers:
                    _say(answers[command]())
                elif move := line and self._completed(line):
                    return self._sitting.play(move)
            except IllegalMove as error:
                _say([f"Not played: {error}", *self._advice(line)])
            except AuthorsError as error:
                _say([error])

    def _table(self) -> list[str]:
        view = self._sitting.view
        return [*text.table_lines(view, self._sitting.names), *text.choice_lines(view)]

    def _log(self) -> Iterable[str]:
        view = self._sitting.view
        return text.event_lines(view, len(view.history) - len(this_hand(view.history)))

    def _hint(self) -> list[str]:
        hint = self._sitting.hint()
        return [f"{hint.agent} suggests: {hint.move}" + ("" if hint.chance is None else f" ({hint.chance}%)")]

    def _help(self) -> list[str]:
        rules = self._sitting.rules
        opponent, partner = ((self._sitting.seat + steps) % rules.players for steps in (1, 2))
        wanted = rules.askable[0]
        moves = {f"ask {opponent} {wanted.lower()}": f"ask seat {opponent} for the {rules.ask} {wanted}"}
        if rules.teams:
            moves["claim low-c"] = "claim a book; you are asked who holds each card"
            moves[f"claim low-c{f' {self._sitting.seat} {partner}' * 3}"] = (
                "the same, with the holders from low to high"
            )
            moves[f"pass {partner}"] = f"give seat {partner} the turn, when you have no cards"
        entries = moves | _COMMANDS
        return [f"  {words:{max(map(len, entries))}}  {meaning}" for words, meaning in entries.items()]

    def _completed(self, line: str) -> str | None:
        """The move, after asking for the holders of a claim that names none. None if the claim is called off."""
        view, (verb, *rest) = self._sitting.view, line.lower().split()
        if verb.isalpha() and not rest and verb not in ("ask", "claim", "pass"):
            raise unknown("command", verb, ["ask", *(["claim", "pass"] * view.rules.teams), *_COMMANDS])
        if verb != "claim" or len(rest) != 1:
            return line
        view.to_actions(line)
        seats, named = [str(seat) for seat in choices_of(view).holders], []
        for card in view.rules.deck.book_cards(view.rules.deck.book_index(rest[0])):
            holder = str(view.seat) if card in view.hand else None
            while holder is None or (card not in view.hand and holder not in seats):
                holder = input(f"Who holds {card}? Seat {' or '.join(seats)}, or cancel: ").strip().lower()
                if holder in ("cancel", "quit"):
                    _say(["No claim was made."])
                    return None
            named.append(holder)
        return f"{line} {' '.join(named)}"

    def _advice(self, line: str) -> Iterable[str]:
        """The legal ask that a slip like "jc 2" or "ask seat 2 for jc" may have meant, or else all choices."""
        view = self._sitting.view
        words = [word for word in line.lower().split() if word not in ("ask", "seat", "player", "for", "from", "the")]
        for order in (words[-2:], words[:-3:-1]) if len(words) <= 3 else ():
            with contextlib.suppress(IllegalMove):
                return [f"Did you mean '{view.describe(view.to_actions(' '.join(['ask', *order]))[0])}'?"]
        return text.choice_lines(view)

    def _offer_to_save(self) -> None:
        while name := input("Save the replay as (Enter to skip): ").strip():
            try:
                _say([f"Saved {save_replay(self._sitting.game, name, names=self._sitting.names)}"])
                return
            except AuthorsError as error:
                _say([error])
