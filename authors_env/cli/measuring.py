"""What `eval` and `tournament` share: their flags, and how they print."""

import argparse
import contextlib
import json
import sys
from collections.abc import Callable
from typing import Any

from authors_env.cli.main import INTERRUPTED
from authors_env.cli.options import add_rules_flags
from authors_env.errors import AuthorsError
from authors_env.jit.threads import set_threads

AGENT_HELP = (
    "a name (see `authors list`), FILE.safetensors, FILE.zip, MODULE:NAME or FILE.py:NAME; options follow commas"
)
_PASSED_ON = ("seed", "sample", "trust_pickle", "explain", "report", "overwrite", "batch_size")


def add_measuring_flags(parser: argparse.ArgumentParser, games: int) -> None:
    add_rules_flags(parser)
    add = parser.add_argument
    add("--games", default=games, metavar="N", help="games a match, rounded up to whole deals (default: %(default)s)")
    add("--seed", default=0, metavar="S", help="fixes the deals and the agents' luck (default: %(default)s)")
    play = parser.add_mutually_exclusive_group()
    play.add_argument("--sample", action="store_const", const=True, help="networks draw their moves")
    play.add_argument("--best-move", dest="sample", action="store_const", const=False, help="networks play their best")
    add("--trust-pickle", action="store_true", help="load .zip saves, which can run any code")
    add("--explain", action="store_true", help="also show how each agent plays: hit rate, known misses and more")
    add("--report", metavar="DIR", help="write report.html, results.json and games.csv")
    add("--overwrite", action="store_true", help="replace an earlier report in DIR")
    add("--json", action="store_true", help="print JSON, and nothing else, on standard output")
    add("--threads", metavar="N", help="threads for the games (default: every core)")
    add("--batch-size", metavar="N", help="games played side by side")


def measure(arguments: argparse.Namespace, play: Callable[..., Any]) -> int:
    """Call `play` with the shared flags as keywords, and print its outcome."""
    if arguments.report == "":
        raise AuthorsError("--report needs the name of a folder")
    if arguments.threads is not None:
        set_threads(arguments.threads)
    # What an agent prints must not end up in the figures.
    with contextlib.redirect_stdout(sys.stderr):
        outcome = play(games=arguments.games, **{name: getattr(arguments, name) for name in _PASSED_ON})
    if arguments.json:
        print(json.dumps(outcome.to_dict(), allow_nan=False))
        print(*(f"{note}\n" for note in outcome.notes), sep="", end="", file=sys.stderr)
    else:
        encoding = sys.stdout.encoding or "utf-8"
        print(str(outcome).encode(encoding, "backslashreplace").decode(encoding))
    if outcome.report:
        print(f"Report: {outcome.report}", file=sys.stderr)
    return INTERRUPTED if outcome.interrupted else 0
