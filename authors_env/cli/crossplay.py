"""`authors crossplay`: partner every agent with every other."""

import argparse

from authors_env.arena.defaults import CROSSPLAY_GAMES
from authors_env.cli.measuring import AGENT_HELP, add_match_flags, measure
from authors_env.cli.options import add_rules_flags


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=AGENT_HELP)
    # Collected as a list, so that a second one is refused rather than dropped.
    parser.add_argument("--against", action="append", metavar="AGENT", help="the other team (default: closer)")
    add_rules_flags(parser)
    add_match_flags(parser, CROSSPLAY_GAMES)


def run(arguments: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    from authors_env.arena.crossplay import crossplay

    return measure(arguments, crossplay, arguments.agents, arguments.against or "closer")
