"""`authors tournament`: play agents against each other and rate them."""

import argparse

from authors_env.arena.defaults import PER_RUN, TOURNAMENT_GAMES
from authors_env.cli.measuring import AGENT_HELP, add_match_flags, measure
from authors_env.cli.options import add_rules_flags


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("agents", nargs="+", metavar="AGENT", help=AGENT_HELP)
    add("--per-run", default=PER_RUN, metavar="N", help="checkpoints taken from a run's folder (default: %(default)s)")
    add_rules_flags(parser)
    add_match_flags(parser, TOURNAMENT_GAMES)


def run(arguments: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    from authors_env.arena.tournament import tournament

    return measure(arguments, tournament, arguments.agents, per_run=arguments.per_run)
