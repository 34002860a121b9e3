"""`authors replay`: a saved game, in the browser or as text."""

import argparse
import sys

from authors_env.cli.browser import add_browser_flags, checked_port, trust_given


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a replay, from `authors play` or save_replay()")
    parser.add_argument("--text", action="store_true", help="print the game, with no browser")
    parser.add_argument(
        "--agent",
        metavar="AGENT",
        help="whose moves to show at each position; a checkpoint adds probabilities and its value "
        "(default: champion, or closer where that cannot play)",
    )
    add_browser_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from authors_env.play.lineup import Lineup
    from authors_env.play.review import Review
    from authors_env.play.text import replay_lines, tolerate_any_character
    from authors_env.replay import read_replay

    replay = read_replay(arguments.file)
    if arguments.text:
        tolerate_any_character(sys.stdout)
        for line in replay_lines(replay):
            print(line)
        return
    port = checked_port(arguments, "--text")
    from authors_env.play.routes import viewer_app
    from authors_env.play.server import serve

    # The names in the file are only ever shown: one of them could be a path to code.
    agent = Lineup(replay.rules, 0, **trust_given(arguments)).agent(arguments.agent, "adviser")
    serve(viewer_app(Review(replay, agent)), port, open_browser=not arguments.no_browser)
