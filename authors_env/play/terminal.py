"""A game played by typing."""

import contextlib
import io
import sys
import time
from collections.abc import Callable, Iterable

from authors_env.agents.llm import ServerFailure
from authors_env.errors import AuthorsError, IllegalMove, unknown
from authors_env.play import text
from authors_env.play.choices import choices_of
from authors_env.play.table import Table
from authors_env.render.recap import this_hand
from authors_env.replay import save_replay

_COMMANDS = {
    "hint": "what an agent would play, and what speaks for it",
    "know": "what can be deduced of the other hands",
    "log": "all that has happened in this hand",
    "table": "the table and your hand again",
    "help": "this list",
    "quit": "leave the game",
}
_ALIASES = {"?": "help", "exit": "quit", "q": "quit", "hand": "table", "moves": "table", "deductions": "know"}


def _say(lines: Iterable[object]) -> None:
    print(*lines, sep="\n", flush=True)


def _ask_for_holder(card: str, seats: list[str]) -> str | None:
    """One of `seats`, or None if the person calls the claim off."""
    while True:
        answer = input(f"Who holds {card}? Seat {' or '.join(seats)}, or cancel: ").strip().lower()
        if answer in seats:
            return answer
        if answer in ("cancel", "quit"):
            return None


class Terminal:
    """Plays one game of `table` on standard input and output, waiting `pause` seconds before each agent's move."""

    def __init__(self, table: Table, pause: float) -> None:
        self._table, self._pause = table, pause
        self._events_told = 0

    def run(self) -> None:
        """Play until the game ends or the person leaves."""
        table = self._table
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")
        if sys.stdin.isatty():
            with contextlib.suppress(ImportError):
                import readline  # noqa: F401  (importing it gives `input` a history and editing keys)
        _say([f"{text.rules_line(table.rules)}. You are seat {table.seat}. Type a move, or help."])
        try:
            self._play_out()
        except EOFError:
            _say(["", "You left the game."])
            return
        _say(["", text.score_line(table.view), text.result_line(table.view), *table.notes()])
        if table.rules.side(table.seat) in table.game.winners:
            _say(["Well played!"])
        if not table.save() and sys.stdin.isatty():
            with contextlib.suppress(EOFError):
                self._offer_to_save()

    def _play_out(self) -> None:
        while True:
            view = self._table.view
            _say(text.event_lines(view, self._events_told))
            self._events_told = len(view.history)
            if self._table.game.over:
                return
            if self._table.my_turn:
                self._take_turn()
            else:
                time.sleep(self._pause)
                self._let_agent_move()

    def _let_agent_move(self) -> None:
        try:
            self._table.advance()
        except ServerFailure as failure:
            _say([f"The language model in seat {self._table.game.turn} could not move: {failure.cause}."])
            if input("Press Enter to try again, or type quit: ").strip():
                raise EOFError from None

    def _take_turn(self) -> None:
        _say(["", *self._table_lines()])
        answers: dict[str, Callable[[], Iterable[object]]] = {
            "hint": self._hint,
            "know": lambda: text.deduction_lines(self._table.view),
            "log": self._log,
            "table": self._table_lines,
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
                    return self._table.play(move)
            except IllegalMove as error:
                _say([f"Not played: {error}", *self._correction(line)])
            except AuthorsError as error:
                _say([error])

    def _table_lines(self) -> list[str]:
        view = self._table.view
        return [*text.table_lines(view, self._table.names), *text.choice_lines(view)]

    def _log(self) -> Iterable[str]:
        view = self._table.view
        return text.event_lines(view, len(view.history) - len(this_hand(view.history)))

    def _hint(self) -> list[str]:
        hint = self._table.hint()
        return [f"{hint.agent} suggests: {hint.move}", hint.reason]

    def _help(self) -> list[str]:
        rules = self._table.rules
        opponent, partner = ((self._table.seat + steps) % rules.players for steps in (1, 2))
        wanted = rules.askable[0]
        moves = {f"ask {opponent} {wanted.lower()}": f"ask seat {opponent} for the {rules.ask} {wanted}"}
        if rules.teams:
            moves["claim low-c"] = "claim a book; you are asked who holds each card"
            holders = f" {self._table.seat} {partner}" * 3
            moves[f"claim low-c{holders}"] = "the same, with the holders from low to high"
            moves[f"pass {partner}"] = f"give seat {partner} the turn, when you have no cards"
        entries = moves | _COMMANDS
        width = max(map(len, entries))
        return [f"  {words:{width}}  {meaning}" for words, meaning in entries.items()]

    def _completed(self, line: str) -> str | None:
        """The move, after asking for the holders of a claim that names none. None if the claim is called off."""
        view = self._table.view
        verb, *rest = line.lower().split()
        if verb.isalpha() and not rest and verb not in ("ask", "claim", "pass"):
            verbs = ["ask", "claim", "pass"] if view.rules.teams else ["ask"]
            raise unknown("command", verb, [*verbs, *_COMMANDS])
        if verb != "claim" or len(rest) != 1:
            return line
        view.to_actions(line)  # refuses a book that cannot be claimed, before any holder is asked for
        seats = [str(seat) for seat in choices_of(view).holders]
        named = []
        for card in view.rules.deck.book_cards(view.rules.deck.book_index(rest[0])):
            holder = str(view.seat) if card in view.hand else _ask_for_holder(card, seats)
            if holder is None:
                _say(["No claim was made."])
                return None
            named.append(holder)
        return f"{line} {' '.join(named)}"

    def _correction(self, line: str) -> Iterable[str]:
        """The legal ask that a slip like "jc 2" or "ask seat 2 for jc" may have meant, or else all choices."""
        view = self._table.view
        words = [word for word in line.lower().split() if word not in ("ask", "seat", "player", "for", "from", "the")]
        last_two = words[-2:] if len(words) <= 3 else []
        for order in (last_two, last_two[::-1]):
            with contextlib.suppress(IllegalMove):
                (action,) = view.to_actions(" ".join(["ask", *order]))
                return [f"Did you mean '{view.describe(action)}'?"]
        return text.choice_lines(view)

    def _offer_to_save(self) -> None:
        while name := input("Save the replay as (Enter to skip): ").strip():
            try:
                _say([f"Saved {save_replay(self._table.game, name, names=self._table.names)}"])
                return
            except AuthorsError as error:
                _say([error])
