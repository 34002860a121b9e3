"""`authors eval`: measure an agent against others."""

import argparse
from functools import partial

from authors_env.arena.defaults import EVALUATION_GAMES
from authors_env.cli.measuring import AGENT_HELP, add_measuring_flags, measure, rules_for


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agent", nargs="+", metavar="AGENT", help=AGENT_HELP)
    add("--against", action="append", metavar="AGENT", help="fills the other seats; may be repeated (default: closer)")
    add("--compare", action="append", default=[], metavar="AGENT", help="plays the same deals, for a paired difference")
    partner_help = (
        "in Literature, takes the other seats of the agent's team; repeated, one is drawn for each seat and game"
    )
    add("--partner", action="append", default=[], metavar="AGENT", help=partner_help)
    add_measuring_flags(parser, EVALUATION_GAMES)


def run(arguments: argparse.Namespace) -> int:
    from authors_env.arena.evaluation import evaluate

    agent, compare, partner = arguments.agent, arguments.compare, arguments.partner
    against = arguments.against or ["closer"]
    rules = rules_for(arguments, [*agent, *compare, *against, *partner])
    return measure(arguments, partial(evaluate, agent, against, rules, compare=compare, partner=partner))
