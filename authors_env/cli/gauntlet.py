"""`authors gauntlet`: the fixed benchmark."""

import argparse
from functools import partial

from authors_env.cli.measuring import AGENT_HELP, add_measuring_flags, measure


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The gauntlet fixes the table, the deals and the number of games. To choose them, use `authors eval`."
    )
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=f"{AGENT_HELP}. Several are seeds of one method")
    parser.add_argument("--game", metavar="NAME", help="a preset (default: the first checkpoint's, or authors)")
    add_measuring_flags(parser, None)


def run(arguments: argparse.Namespace) -> int:
    from authors_env.arena.gauntlet import gauntlet

    return measure(arguments, partial(gauntlet, arguments.agents, arguments.game))
