"""`authors tournament`: play agents against each other and rate them."""

import argparse
from functools import partial

from authors_env.arena.defaults import PER_RUN, TOURNAMENT_GAMES
from authors_env.cli.measuring import AGENT_HELP, add_measuring_flags, measure, rules_for


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=AGENT_HELP)
    parser.add_argument(
        "--per-run", default=PER_RUN, metavar="N", help="checkpoints taken from a run's folder (default: %(default)s)"
    )
    add_measuring_flags(parser, TOURNAMENT_GAMES)


def run(arguments: argparse.Namespace) -> int:
    from authors_env.arena.tournament import tournament

    rules = rules_for(arguments, arguments.agents, per_run=arguments.per_run)
    return measure(arguments, partial(tournament, arguments.agents, rules, per_run=arguments.per_run))
