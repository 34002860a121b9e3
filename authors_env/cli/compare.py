"""`authors compare`: compare runs, with intervals over their seeds."""

import argparse

from authors_env.arena.defaults import EVALUATION_GAMES
from authors_env.cli.measuring import AGAINST_HELP, add_shared_flags, measure


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("runs", nargs="+", metavar="DIR", help="a run's folder, a folder of runs such as a sweep's, or a glob")
    add("--against", action="append", metavar="AGENT", help=AGAINST_HELP)
    add("--curve-games", metavar="N", help="games for each checkpoint of a curve; 0 for none (default: up to 500)")
    add("--control", action="store_true", help="also score each run's network untrained, with random weights")
    add("--table", metavar="FILE", help="write the table for a paper, as FILE.md, FILE.tex or FILE.csv")
    add_shared_flags(parser, EVALUATION_GAMES)


def run(arguments: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    from authors_training.comparison import compare

    own = {"control": arguments.control, "curve_games": arguments.curve_games, "table": arguments.table}
    return measure(arguments, compare, arguments.runs, arguments.against or "closer", **own)
