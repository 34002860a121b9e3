"""`authors advise`: a move for a seat at a real table, from its transcript."""

import argparse
import io
import json
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, redirect_stdout, suppress
from functools import cache
from typing import TYPE_CHECKING

from authors_env.cli.browser import add_trust_flags, trust_given
from authors_env.cli.output import reserved_stdout
from authors_env.errors import AuthorsError
from authors_env.rules import Rules
from authors_env.support.files import read_text, user_path
from authors_env.support.seeds import checked_seed

if TYPE_CHECKING:
    from authors_env.agents.base import Agent
    from authors_env.play.real_table import Advice
    from authors_env.transcripts.reading import Reader


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags to `parser`."""
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="a transcript, or - for standard input; with none, type it as you play")
    add("--agent", metavar="AGENT", help="who advises (default: champion, or closer where that cannot play)")
    add("--seed", default=0, metavar="S", help="fixes the agent's choices (default: 0)")
    add_trust_flags(parser)
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--json", action="store_true", help="print the advice as JSON, and nothing else")
    mode("--save", metavar="NEW_FILE", help="while you type, keep the transcript there")
    mode("--resume", action="store_true", help="go on typing where FILE ends, and keep the new lines in it")
    mode("--serve", action="store_true", help="answer JSON requests a line at a time, as a program: agent does")


def _text(file: str) -> str:
    from authors_env.transcripts.reading import MAX_LENGTH

    return sys.stdin.read(MAX_LENGTH + 1) if file == "-" else read_text(file, "transcript", MAX_LENGTH)


def _serve(agent_for: "Callable[[Rules], Agent]") -> None:
    from authors_env.agents.serving import Server

    with reserved_stdout(also_at_exit=False):
        answers = sys.stdout
        with redirect_stdout(sys.stderr):
            for answer in Server(agent_for).answers(sys.stdin.buffer):
                print(json.dumps(answer), file=answers, flush=True)


def _dictate(arguments: argparse.Namespace, advise: "Callable[[Reader], Advice]") -> None:
    from authors_env.play.dictation import Dictation
    from authors_env.transcripts.reading import lines_of

    named = arguments.file or arguments.save
    path = None if named is None else user_path(named)
    if path and not arguments.resume and os.path.lexists(path):
        raise AuthorsError(f"--save: {path} already exists; choose another name, or go on with it by: {path} --resume")
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401 - gives input() its editing keys
    lines = list(lines_of(_text(arguments.file))) if arguments.resume else []
    Dictation(lines, advise, path, overwrite=arguments.resume).run()


def _refuse_mixed_modes(arguments: argparse.Namespace) -> None:
    if arguments.file is not None and (arguments.serve or arguments.save is not None):
        raise AuthorsError(f"{'--serve' if arguments.serve else '--save'} takes no FILE to read")
    if arguments.json and arguments.file is None:
        raise AuthorsError("--json needs a FILE, or - for standard input")
    if arguments.resume and arguments.file in (None, "-"):
        raise AuthorsError("--resume needs the FILE to go on with")
    if sys.stdin is None and arguments.file in (None, "-"):
        raise AuthorsError("standard input is closed")


def _advise(arguments: argparse.Namespace, agent_for: "Callable[[Rules], Agent]") -> None:
    from authors_env.play.real_table import Advice
    from authors_env.transcripts.lines import TranscriptError
    from authors_env.transcripts.reading import Reader, lines_of

    def advise(reader: Reader) -> Advice:
        rules = reader.vocabulary.rules
        with redirect_stdout(sys.stderr):
            # A named agent is checked at once. The default one may need torch, which is worth no wait off turn.
            if arguments.agent is not None:
                agent_for(rules)
            return Advice(reader, lambda: agent_for(rules))

    try:
        if arguments.file is None or arguments.resume:
            _dictate(arguments, advise)
        else:
            advice = advise(Reader(lines_of(_text(arguments.file))))
            print(json.dumps(advice.to_dict(), indent=2) if arguments.json else advice)
    except TranscriptError as error:
        raise AuthorsError(f"{'standard input' if arguments.file == '-' else arguments.file}: {error}") from None


def run(arguments: argparse.Namespace) -> None:
    """Advise in the way that the parsed `arguments` ask for."""
    from authors_env.play.lineup import Lineup

    _refuse_mixed_modes(arguments)
    seed = checked_seed(arguments.seed)
    if isinstance(sys.stdin, io.TextIOWrapper):
        with suppress(io.UnsupportedOperation):
            sys.stdin.reconfigure(encoding="utf-8", errors="replace")

    with ExitStack() as lineups:

        def agent_for(rules: Rules) -> "Agent":
            lineup = lineups.enter_context(closing(Lineup(rules, seed, **trust_given(arguments))))
            return lineup.adviser(arguments.agent)

        if arguments.serve:
            _serve(agent_for)
        else:
            _advise(arguments, cache(agent_for))
