"""`authors crossplay`: partner every agent with every other."""

import argparse
from functools import partial

from authors_env.arena.defaults import CROSSPLAY_GAMES
from authors_env.cli.measuring import AGENT_HELP, add_measuring_flags, measure, rules_for


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=AGENT_HELP)
    # Collected as a list, so that a second one is refused rather than dropped.
    parser.add_argument("--against", action="append", metavar="AGENT", help="the other team (default: closer)")
    add_measuring_flags(parser, CROSSPLAY_GAMES)


def run(arguments: argparse.Namespace) -> int:
    from authors_env.arena.crossplay import crossplay

    against = arguments.against or ["closer"]
    rules = rules_for(arguments, [*arguments.agents, *against], "literature")
    return measure(arguments, partial(crossplay, arguments.agents, against, rules))
