"""`authors eval`: measure an agent against others."""

import argparse

from authors_env.arena.defaults import EVALUATION_GAMES
from authors_env.cli.measuring import AGAINST_HELP, AGENT_HELP, add_match_flags, measure
from authors_env.cli.options import add_rules_flags

_PARTNER_HELP = "in Literature, takes the other seats of the agent's team; if repeated, one is drawn for each seat"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("agent", nargs="+", metavar="AGENT", help=AGENT_HELP)
    add("--against", action="append", metavar="AGENT", help=AGAINST_HELP)
    add("--compare", action="append", metavar="AGENT", help="plays the same deals, for a paired difference")
    add("--partner", action="append", metavar="AGENT", help=_PARTNER_HELP)
    add_rules_flags(parser)
    add_match_flags(parser, EVALUATION_GAMES)


def run(arguments: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    from authors_env.arena.evaluation import evaluate

    against = arguments.against or "closer"
    return measure(arguments, evaluate, arguments.agent, against, compare=arguments.compare, partner=arguments.partner)
