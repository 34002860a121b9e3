"""What the commands that measure share: their flags, and how they print a report."""

import argparse
import contextlib
import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from authors_env.cli.main import INTERRUPTED
from authors_env.cli.options import assignments
from authors_env.jit.threads import set_threads
from authors_env.rules import OPTIONS
from authors_env.support.values import choice

if TYPE_CHECKING:
    from authors_env.arena.report import Report

AGENT_HELP = (
    "a name (see `authors list`), a run's folder, FILE.safetensors, FILE.zip, MODULE:NAME, FILE.py:NAME, llm:MODEL or "
    "program:COMMAND; options follow commas, and a glob stands for its files"
)
AGAINST_HELP = "fills the other seats; may be repeated (default: closer)"
_PASSED_ON = "game games seed sample trust_pickle trust_code explain report overwrite batch_size"


def add_shared_flags(parser: argparse.ArgumentParser, games: int | None, seed: int = 0) -> None:
    """Add the flags of every measurement, with these defaults. Without `games`, the command fixes their number."""
    add = parser.add_argument
    if games is not None:
        add("--games", default=games, metavar="N", help="games a match (default: %(default)s)")
    add("--seed", default=seed, metavar="S", help="fixes the deals and the agents' choices (default: %(default)s)")
    play = parser.add_mutually_exclusive_group()
    play.add_argument("--sample", action="store_const", const=True, help="networks draw their moves")
    play.add_argument("--best-move", dest="sample", action="store_const", const=False, help="networks play their best")
    add("--trust-pickle", action="store_true", help="load .zip saves, which can run any code")
    add("--trust-code", action="store_true", help="load checkpoints that name their network's code, and run that code")
    add("--report", metavar="DIR", help="write a page, report.html, with the files of its figures")
    add("--overwrite", action="store_true", help="replace the files of an earlier measurement")
    add("--json", action="store_true", help="print JSON, and nothing else, on standard output")
    add("--threads", metavar="N", help="threads for the games (default: every core)")


def add_match_flags(parser: argparse.ArgumentParser, games: int | None, seed: int = 0) -> None:
    """As `add_shared_flags`, with those of the commands that take agents."""
    add_shared_flags(parser, games, seed)
    add = parser.add_argument
    add("--explain", action="store_true", help="also show how each agent plays: hit rate, known misses and more")
    add("--batch-size", metavar="N", help="games played side by side")


def show(report: "Report", *, as_json: bool) -> None:
    """Print a report as text or as JSON. With JSON, its notes also go to standard error."""
    print(json.dumps(report.to_dict(), allow_nan=False) if as_json else report, flush=True)
    for note in report.notes if as_json else []:
        print(note, file=sys.stderr)
    if report.report:
        print(f"Report: {report.report}", file=sys.stderr)


def measure(arguments: argparse.Namespace, function: Callable[..., "Report"], *given: object, **keywords: Any) -> int:
    """Call `function` with what is `given` and the shared flags, and print its report or what an error left of it."""
    keywords |= {name: getattr(arguments, name) for name in _PASSED_ON.split() if name in arguments}
    rules = assignments(getattr(arguments, "set", []))
    for option in rules:
        choice("option", option, OPTIONS)
    if arguments.threads is not None:
        set_threads(arguments.threads)
    try:
        # What an agent prints must not end up in the figures.
        with contextlib.redirect_stdout(sys.stderr):
            report = function(*given, **keywords, **rules)
    except Exception as error:
        if hasattr(error, "outcome"):
            show(error.outcome, as_json=arguments.json)
        raise
    show(report, as_json=arguments.json)
    return INTERRUPTED if getattr(report, "interrupted", False) else 0
