"""`authors replay`: a saved game, in the browser or as text."""

import argparse
from contextlib import closing

from authors_env.cli.browser import add_browser_flags, checked_port, trust_given


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags to `parser`."""
    parser.add_argument("file", metavar="FILE", help="a replay, from `authors play` or save_replay()")
    parser.add_argument("--text", action="store_true", help="print the game, with no browser")
    parser.add_argument(
        "--agent",
        metavar="AGENT",
        help="whose moves to show at each position (default: the built-in agent that played, or else the champion)",
    )
    add_browser_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    """Show the replay that the parsed `arguments` name."""
    from authors_env.play.lineup import Lineup
    from authors_env.play.review import GIVEN, PLAYED, Review
    from authors_env.play.text import replay_lines
    from authors_env.replay import read_replay

    replay = read_replay(arguments.file)
    if arguments.text:
        for line in replay_lines(replay):
            print(line)
        return
    port = checked_port(arguments, "--text")
    from authors_env.play.routes import viewer_app
    from authors_env.play.server import serve

    with closing(Lineup(replay.rules, 0, **trust_given(arguments))) as lineup:
        given = None if arguments.agent is None else lineup.adviser(arguments.agent)
        review = Review(replay, lineup, given, opens_on=GIVEN if given else PLAYED)
        serve(viewer_app(review), port, open_browser=not arguments.no_browser)
