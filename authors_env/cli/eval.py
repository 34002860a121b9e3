"""`authors eval`: measure an agent against others."""

import argparse
from functools import partial

from authors_env.arena.defaults import EVALUATION_GAMES
from authors_env.cli.measuring import AGENT_HELP, add_measuring_flags, measure
from authors_env.cli.options import chosen_rules


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agent", metavar="AGENT", help=AGENT_HELP)
    add("--against", action="append", metavar="AGENT", help="fills the other seats; may be repeated (default: closer)")
    add("--compare", action="append", default=[], metavar="AGENT", help="plays the same deals, for a paired difference")
    add("--partner", metavar="AGENT", help="in Literature, takes the other seats of the agent's team")
    add_measuring_flags(parser, EVALUATION_GAMES)


def run(arguments: argparse.Namespace) -> int:
    from authors_env.agents.names import own_rules
    from authors_env.arena.evaluation import evaluate

    agent, compare, partner = arguments.agent, arguments.compare, arguments.partner
    against = arguments.against or ["closer"]
    default = None if arguments.game else own_rules([agent, *compare, *against, *filter(None, [partner])])
    rules = chosen_rules(arguments, default)
    return measure(arguments, partial(evaluate, agent, against, rules, compare=compare, partner=partner))
