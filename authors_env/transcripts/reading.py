"""From a transcript to the view that it describes."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress

from authors_env.engine.records import NEEDS_DEAL
from authors_env.errors import AuthorsError, brief
from authors_env.support.values import whole
from authors_env.transcripts.headings import read_table
from authors_env.transcripts.lines import HEADINGS, VERSION, Incomplete, Line, TranscriptError, Vocabulary
from authors_env.transcripts.step import Progress, Step
from authors_env.transcripts.words import content_of, words_of

MAX_LENGTH = 32 * 2**20  # characters: room for a hand of a million asks
_NEEDS_GAME = "a transcript begins with its game, like 'game authors players=4'"
_NEEDS_SEAT = "say next which seat is yours, like 'seat 0'; seat 0 moves first, and the others follow to the left"


def lines_of(text: object) -> Iterator[str]:
    """The lines as an editor counts them."""
    if not isinstance(text, str):
        raise AuthorsError(f"a transcript is text, not {brief(text)}")
    if len(text) > MAX_LENGTH:
        raise AuthorsError(f"a transcript may have at most {MAX_LENGTH:,} characters, and this has {len(text):,}")
    return (line.removesuffix("\n") for line in io.StringIO(text, newline=None))


class Reader:
    """Takes a transcript line by line, at a cost for each that does not grow. After a refusal it is of no more use.

    A deal or move is checked with the lines that follow from it: when the next one begins, or on `check`.
    """

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.lines: list[str] = []
        self._headings: dict[str, str] = {}
        self._numbered = False  # whether a heading had a bare number before it, which in other lines could be a seat
        self._vocabulary: Vocabulary | None = None
        self._progress: Progress | None = None
        self._opening: Line | None = None
        self._notes: list[Line] = []
        self._step: Step | None = None
        self._actions: list[int] = []
        self._decks: list[list[str]] = []
        for line in lines:
            self.add(line)

    @property
    def vocabulary(self) -> Vocabulary:
        """The rules, the names and the seat that the headings give."""
        if self._vocabulary is None:
            raise Incomplete(max(len(self.lines), 1), _NEEDS_GAME)
        return self._vocabulary

    def add(self, text: str) -> None:
        """Take the next line. It raises `TranscriptError` for this line, or for an earlier one that it completes."""
        self.lines.append(text)
        try:
            content = content_of(text)
            words = words_of(content)
            if len(words) > 1 and words[0].isdigit() and (self._numbered or words[1].lower() in HEADINGS):
                self._numbered = True
                del words[0]
            if words and words[0].lower() in HEADINGS:
                self._heading(words[0].lower(), content.partition(words[0])[2])
            elif words:
                self._event(words)
        except TranscriptError:
            raise
        except AuthorsError as error:
            if self._opening:
                with suppress(Incomplete):
                    self._played()  # an earlier fault comes first
            raise TranscriptError(len(self.lines), error) from None

    def _heading(self, heading: str, text: str) -> None:
        if heading in self._headings or self._progress:
            raise AuthorsError(f"a transcript has one {heading} line, before the first hand line")
        self._headings[heading] = text
        if heading == "version":
            if whole("version", " ".join(words_of(text)), 1) > VERSION:
                raise AuthorsError(f"this release reads transcripts up to version {VERSION}; upgrade authors-env")
            return
        if "game" not in self._headings:
            raise AuthorsError(_NEEDS_GAME)
        self._vocabulary = Vocabulary(*read_table(self._headings["game"], self._headings.get("names")))
        if "seat" in self._headings:
            self._vocabulary.seat = self._vocabulary.read_seat(words_of(self._headings["seat"]))

    def _event(self, words: list[str]) -> None:
        if self._vocabulary is None or self._vocabulary.seat < 0:
            raise AuthorsError(_NEEDS_SEAT if self._vocabulary else _NEEDS_GAME)
        line, opening = self._vocabulary.read(len(self.lines), words), self._opening
        self._progress = self._progress or Progress.before_the_deal(self._vocabulary)
        is_move = line.verb in ("ask", "claim") or (line.verb == "pass" and self._vocabulary.rules.teams)
        if opening and not (is_move or line.verb == "hand"):
            self._notes.append(line)
            self._step = None
            return
        if opening and opening.verb == "claim" and not opening.named:
            self._played()
            if not (line.named and line.item == opening.item):
                raise AuthorsError(f"the claim of line {opening.number} is open; name a holder, or write it whole")
        elif opening:
            step = self._played()
            self._progress = step.after
            self._actions += step.actions
            if step.after.phase == NEEDS_DEAL:
                self._decks.append(step.after.evidence.named_deck())
        self._opening, self._notes, self._step = line, [], None

    def _played(self) -> Step:
        vocabulary = self.vocabulary
        if self._progress is None or self._opening is None:
            need = (
                _NEEDS_SEAT if vocabulary.seat < 0 else "give next the cards that you were dealt, like 'hand 2C 5D ...'"
            )
            raise Incomplete(len(self.lines), need)
        self._step = self._step or Step(vocabulary, self._progress, self._opening, self._notes)
        return self._step

    def check(self) -> Step:
        """Check the last lines. `Incomplete` says what is needed before there is a position."""
        step = self._played()
        if step.after.phase == NEEDS_DEAL:
            raise Incomplete(
                len(self.lines), "this hand is over; give the cards dealt to you next, like 'hand 2C 5D ...'"
            )
        return step

    def decks_and_actions(self) -> tuple[list[list[str]], list[int]]:
        """A deck for each hand, and the actions, of a game that this seat would have seen as the lines say."""
        step = self.check()
        return [*self._decks, step.after.evidence.named_deck()], [*self._actions, *step.actions]
