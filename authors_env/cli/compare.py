"""`authors compare`: compare runs, with intervals over their seeds."""

import argparse
import contextlib
import json
import sys

from authors_env.arena.defaults import EVALUATION_GAMES
from authors_env.errors import AuthorsError

_PASSED_ON = ("games", "curve_games", "seed", "control", "sample", "trust_code", "trust_pickle", "report", "overwrite")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="DIR", help="a run's folder, a folder of runs such as a sweep's, or a glob")
    add("--against", action="append", metavar="AGENT", help="fills the other seats; may be repeated (default: closer)")
    add("--games", default=EVALUATION_GAMES, metavar="N", help="games for each run and opponent (default: %(default)s)")
    add("--curve-games", metavar="N", help="games for each checkpoint of a curve; 0 for none (default: up to 500)")
    add("--seed", default=0, metavar="S", help="fixes the deals and the agents' luck (default: %(default)s)")
    add("--control", action="store_true", help="also score each run's network untrained, with random weights")
    add("--sample", action="store_const", const=True, help="networks draw their moves")
    add("--trust-code", action="store_true", help="run the network code that the runs name")
    add("--trust-pickle", action="store_true", help="load .zip saves, which can run any code")
    add("--report", metavar="DIR", help="write report.html, with the learning curves, and results.json")
    add("--overwrite", action="store_true", help="replace an earlier report in DIR")
    add("--json", action="store_true", help="print JSON, and nothing else, on standard output")


def run(arguments: argparse.Namespace) -> int:
    from authors_training.comparison import compare

    if arguments.report == "":
        raise AuthorsError("--report needs the name of a folder")
    # What a network or an agent prints must not end up in the figures.
    with contextlib.redirect_stdout(sys.stderr):
        options = {name: getattr(arguments, name) for name in _PASSED_ON}
        comparison = compare(arguments.runs, arguments.against or ["closer"], **options)
    if arguments.json:
        print(json.dumps(comparison.to_dict(), allow_nan=False))
        print(*(f"{note}\n" for note in comparison.notes), sep="", end="", file=sys.stderr)
    else:
        print(comparison)
    if comparison.report:
        print(f"Report: {comparison.report}", file=sys.stderr)
    return 0
