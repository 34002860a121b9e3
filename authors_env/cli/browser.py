"""The flags of the two commands that open a page."""

import argparse

from authors_env.errors import require
from authors_env.support.values import whole


def add_browser_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags for the server, and those that trust an agent's file, to `parser`."""
    parser.add_argument("--port", metavar="P", help="the port on 127.0.0.1; 0 finds a free one (default: 8452)")
    parser.add_argument("--no-browser", action="store_true", help="print the address without opening it")
    add_trust_flags(parser)


def add_trust_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that allow an agent's file to run code to `parser`."""
    parser.add_argument("--trust-pickle", action="store_true", help="allow .zip agents, which can run any code")
    parser.add_argument("--trust-code", action="store_true", help="allow a checkpoint to run its network's code")


def trust_given(arguments: argparse.Namespace) -> dict[str, bool]:
    """What the parsed `arguments` trust, as keywords of `make_agent`."""
    return {"trust_pickle": arguments.trust_pickle, "trust_code": arguments.trust_code}


def checked_port(arguments: argparse.Namespace, without_browser: str) -> int | None:
    """The port asked for, once it is sure that a page can be served. `without_browser` is the flag that needs none."""
    require("flask", "play", f"the browser table (unlike {without_browser})")
    return None if arguments.port is None else whole("--port", arguments.port, 0, 65535)
