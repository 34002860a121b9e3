"""`authors play`: a game against agents, in the browser or the terminal."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from authors_env.cli.browser import add_browser_flags, checked_port, trust_given
from authors_env.cli.options import add_rules_flags, chosen_rules
from authors_env.errors import AuthorsError
from authors_env.support.files import user_path
from authors_env.support.seeds import checked_seed
from authors_env.support.values import whole

if TYPE_CHECKING:
    from authors_env.play.lobby import Lobby

TERMINAL_PAUSE = 0.8
# With none of these, the browser opens on the start page.
_TABLE_FLAGS = ("game", "set", "against", "partner", "adviser", "seat", "seed", "save")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags to `parser`."""
    for flag, whom in (("--against", "an opponent"), ("--partner", "a teammate in literature")):
        explained = f"{whom}; repeat it to mix agents (default: champion, or closer where that cannot play)"
        parser.add_argument(flag, action="append", default=[], metavar="AGENT", help=explained)
    parser.add_argument("--adviser", metavar="AGENT", help="the agent that gives hints (default: as for --against)")
    add_rules_flags(parser)
    parser.add_argument("--seat", metavar="N", help="your seat; seat 0 moves first (default: 0)")
    parser.add_argument("--seed", metavar="S", help="fixes the deals and the agents' choices")
    parser.add_argument("--save", metavar="FILE", help="keep the replay there, up to the latest move")
    parser.add_argument("--terminal", action="store_true", help="type the moves here, with no browser")
    add_browser_flags(parser)


def _lobby(arguments: argparse.Namespace) -> "Lobby":
    from authors_env.agents.names import own_rules
    from authors_env.play.lobby import Lobby, TableSetup

    save_to = None if arguments.save is None else user_path(arguments.save)
    if save_to is not None and os.path.lexists(save_to):
        raise AuthorsError(f"--save: {save_to} already exists; choose another name")
    checkpoint_rules = None if arguments.game else own_rules([*arguments.against, *arguments.partner])
    rules = chosen_rules(arguments, checkpoint_rules)
    seat = whole("--seat", 0 if arguments.seat is None else arguments.seat, 0, rules.players - 1)
    setup = TableSetup(rules, seat, arguments.against, arguments.partner, arguments.adviser)
    return Lobby(setup, checked_seed(arguments.seed), save_to, **trust_given(arguments))


def run(arguments: argparse.Namespace) -> None:
    """Play at the table that the parsed `arguments` describe."""
    port = None if arguments.terminal else checked_port(arguments, "--terminal")
    lobby = _lobby(arguments)
    try:
        if arguments.terminal:
            from authors_env.play.terminal import Terminal

            Terminal(lobby.open(lobby.command_setup), TERMINAL_PAUSE if sys.stdout.isatty() else 0).run()
        else:
            from authors_env.play.routes import table_app
            from authors_env.play.server import serve

            if any(getattr(arguments, flag) not in (None, []) for flag in _TABLE_FLAGS):
                lobby.open(lobby.command_setup)
            serve(table_app(lobby), port, open_browser=not arguments.no_browser)
    finally:
        lobby.close()
