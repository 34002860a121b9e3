"""`authors gauntlet`: the fixed benchmark."""

import argparse

from authors_env.arena.defaults import GAUNTLET_SEED
from authors_env.cli.measuring import AGENT_HELP, add_match_flags, measure


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.epilog = "The gauntlet fixes the table and the number of games. To choose them, use `authors eval`."
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=f"{AGENT_HELP}. Seeds of one method are pooled")
    parser.add_argument("--game", metavar="NAME", help="a preset (default: the checkpoints' own, or authors)")
    add_match_flags(parser, None, GAUNTLET_SEED)


def run(arguments: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    from authors_env.arena.gauntlet import gauntlet

    return measure(arguments, gauntlet, arguments.agents)
