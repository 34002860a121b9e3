"""`authors play`: a game against agents, in the browser or the terminal."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from authors_env.cli.browser import add_browser_flags, checked_port
from authors_env.cli.options import add_rules_flags, chosen_rules
from authors_env.errors import AuthorsError
from authors_env.support.files import user_path
from authors_env.support.seeds import checked_seed
from authors_env.support.values import whole

if TYPE_CHECKING:
    from authors_env.play.sitting import Sitting

TERMINAL_PAUSE = 0.8


def configure(parser: argparse.ArgumentParser) -> None:
    for flag, whom in (("--against", "an opponent"), ("--partner", "a teammate in literature")):
        explained = f"{whom}; repeat it to mix agents (default: champion, or closer where that cannot play)"
        parser.add_argument(flag, action="append", default=[], metavar="AGENT", help=explained)
    parser.add_argument("--adviser", metavar="AGENT", help="the agent that gives hints (default: as for --against)")
    add_rules_flags(parser)
    parser.add_argument("--seat", default=0, metavar="N", help="your seat; seat 0 moves first (default: 0)")
    parser.add_argument("--seed", metavar="S", help="fixes the deals and the agents' choices")
    parser.add_argument("--save", metavar="FILE", help="save the replay there when the game ends or you leave")
    parser.add_argument("--terminal", action="store_true", help="type the moves here, with no browser")
    add_browser_flags(parser)


def _sitting(arguments: argparse.Namespace) -> "Sitting":
    from authors_env.agents.names import own_rules
    from authors_env.play.lineup import Lineup
    from authors_env.play.sitting import Sitting

    save_to = None if arguments.save is None else user_path(arguments.save)
    if save_to is not None and os.path.lexists(save_to):
        raise AuthorsError(f"--save: {save_to} already exists; choose another name")
    rules = chosen_rules(arguments, None if arguments.game else own_rules([*arguments.against, *arguments.partner]))
    seed, seat = checked_seed(arguments.seed), whole("--seat", arguments.seat, 0, rules.players - 1)
    lineup = Lineup(rules, seed, trust_pickle=arguments.trust_pickle)
    agents = lineup.seated(seat, arguments.against, arguments.partner)
    # A named adviser is checked now. The default one may need torch, which is not worth a wait before any hint.
    adviser = None if arguments.adviser is None else lineup.agent(arguments.adviser, "adviser")
    return Sitting(rules, seed, seat, agents, lambda: adviser or lineup.agent(None, "adviser"), save_to)


def run(arguments: argparse.Namespace) -> None:
    port = None if arguments.terminal else checked_port(arguments, "--terminal")
    sitting = _sitting(arguments)
    try:
        if arguments.terminal:
            from authors_env.play.terminal import Terminal

            Terminal(sitting, TERMINAL_PAUSE if sys.stdout.isatty() else 0).run()
        else:
            from authors_env.play.routes import table_app
            from authors_env.play.server import serve

            serve(table_app(sitting), port, open_browser=not arguments.no_browser)
    finally:
        sitting.save()
