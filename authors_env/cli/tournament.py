"""`authors tournament`: play agents against each other and rate them."""

import argparse
from functools import partial

from authors_env.arena.defaults import PER_RUN, TOURNAMENT_GAMES
from authors_env.cli.measuring import AGENT_HELP, add_measuring_flags, measure
from authors_env.cli.options import chosen_rules


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=f"a glob, a folder of checkpoints, or {AGENT_HELP}")
    parser.add_argument(
        "--per-run", default=PER_RUN, metavar="N", help="checkpoints taken from a run's folder (default: %(default)s)"
    )
    add_measuring_flags(parser, TOURNAMENT_GAMES)


def run(arguments: argparse.Namespace) -> int:
    from authors_env.agents.names import own_rules
    from authors_env.arena.entrants import Entrants
    from authors_env.arena.tournament import tournament

    default = None if arguments.game else own_rules(Entrants(arguments.agents, arguments.per_run).specs)
    rules = chosen_rules(arguments, default)
    return measure(arguments, partial(tournament, arguments.agents, rules, per_run=arguments.per_run))
