"""Reads the move in a language model's reply."""

import re
import unicodedata

from authors_env.errors import IllegalMove, MalformedMove, brief
from authors_env.language.mentions import Mention, find_mentions
from authors_env.language.prompt import answer_form
from authors_env.language.stance import Stance, any_case
from authors_env.moves import move_text, parse_move
from authors_env.seat_view import SeatView

MAX_REPLY_LENGTH = 200_000

_THINKING_TAG = any_case(r"[<\[](/?)(?:think|thinking|thought|reasoning|analysis|scratchpad)[>\]]")
_PUNCTUATION = str.maketrans("’‘‐‑–—−•", "''------")
# Markdown, LaTeX, JSON, tags and quotes. An apostrophe stays only inside a word.
_MARKUP = re.compile(r"""\\(?:boxed|text\w*|math\w+)|[^\w\n.,:;!?/'♣♧♦♢♥♡♠♤-]|_|\B'|'\B""")
_FIELD_ON_NEW_LINE = any_case(r"\n ?(?=(?:target|seat|player|card|rank|book|holders):)")
_RETRACTION = any_case(r"\b(?:no,? wait|wait,? no|(?:scratch|make) that|i meant?|on second thoughts?)\b|\n ?move:")
# After a move that is meant in one of these ways, mentions of these kinds only comment on it.
_COMMENTARY = {Stance.ANSWER: (Stance.UNCLEAR, Stance.FOLLOW_UP), Stance.CHOSEN: (Stance.FOLLOW_UP,)}


def read_reply(view: SeatView, text: str) -> str:
    """The move of `View.read_reply`."""
    if view.over or view.turn != view.seat:
        raise IllegalMove(f"Seat {view.seat} has no move: {'the game is over' if view.over else 'it is not its turn'}.")
    try:
        move = parse_move(view.rules, _stated_move(view, text))
        canonical = move_text(view.rules, move)
        view.to_actions(canonical)
    except MalformedMove as error:
        raise MalformedMove(f"{_sentence(error)} {answer_form(view)}") from None
    except IllegalMove as error:
        raise IllegalMove(_sentence(error)) from None
    return canonical


def _sentence(error: IllegalMove) -> str:
    reason = str(error)
    return f"{reason[0].upper()}{reason[1:]}."


def _stated_move(view: SeatView, text: str) -> str:
    if not isinstance(text, str):
        raise MalformedMove(f"a reply is text, not {brief(text)}")
    if len(text) > MAX_REPLY_LENGTH:
        raise MalformedMove(f"a reply has at most {MAX_REPLY_LENGTH:,} characters, and this has {len(text):,}")
    answer = _without_markup(_without_thinking(text))
    readings = _readings(list(find_mentions(answer, view.rules, view.seat)))
    if not readings:
        raise MalformedMove("the reply states no move")
    last = readings[-1]
    if last.ambiguous or any(reading.words != last.words for reading in readings):
        raise MalformedMove("the reply leaves more than one move open; end it with just one")
    if _RETRACTION.search(answer, last.start):
        raise MalformedMove("the reply takes its last move back, and states no other; end it with a whole move")
    if not all(last.words):
        raise MalformedMove("the last move in the reply is not complete")
    return " ".join(last.words)


def _without_thinking(text: str) -> str:
    """The text outside thinking tags. Some servers put the opening tag in the prompt, so a closing one may be alone."""
    first, *rest = _THINKING_TAG.split(text)
    outside, thinking = [first], False
    for slash, part in zip(rest[::2], rest[1::2], strict=True):
        if slash and not thinking:
            outside.clear()
        thinking = not slash
        if not thinking:
            outside.append(part)
    return "\n".join(outside)


def _without_markup(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
    text = re.sub(" +", " ", _MARKUP.sub(" ", text))
    text = re.sub(" ?([,:]) ?", r"\1 ", text)
    return _FIELD_ON_NEW_LINE.sub(" ", text)


def _readings(mentions: list[Mention]) -> list[Mention]:
    """The moves that the reply could mean: the last one chosen, and any that it weighs after that."""
    readings: list[Mention] = []
    for mention in mentions:
        if mention.stance is Stance.ECHO:
            continue
        if mention.stance is Stance.REJECTED:
            if readings and readings[-1].words == mention.words:
                readings = []
        elif readings and _refers_to(mention, readings[-1]):
            continue
        elif mention.stance in (Stance.ANSWER, Stance.CHOSEN):
            readings = [mention]
        elif not readings or mention.stance not in _COMMENTARY.get(readings[0].stance, ()):
            readings.append(mention)
    return readings


def _refers_to(mention: Mention, earlier: Mention) -> bool:
    """Whether a mention is only a part of an earlier one, as "I ask seat 2 because" is of "ask 2 JC"."""
    if mention.words == earlier.words or len(mention.words) > len(earlier.words):
        return False
    return all(whole.startswith(part) for part, whole in zip(mention.words, earlier.words, strict=False))
