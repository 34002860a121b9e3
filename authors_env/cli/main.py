"""Picks the subcommand, and turns a user's mistake into a message and status 2."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from authors_env import __version__
from authors_env.errors import AuthorsError, unknown

COMMANDS = {
    "train": "train a policy from a config",
    "eval": "measure an agent against others",
    "tournament": "play agents against each other and rate them",
    "gauntlet": "run the fixed benchmark against a panel of opponents",
    "crossplay": "partner every agent with every other, in Literature",
    "exploit": "train a best response to an agent",
    "sweep": "train a config over several seeds and values",
    "compare": "compare runs, with intervals over their seeds",
    "record": "write an agent's decisions as a Minari dataset",
    "export": "write a network as an ONNX file",
    "advise": "suggest a move from the transcript of a real table",
    "play": "play in the browser or the terminal",
    "replay": "step through a saved game",
    "bench": "measure speed beside other card environments",
    "warm": "compile the kernels now, so that no later run waits",
    "list": "show the games, agents and configs",
}
MISTAKE, INTERRUPTED, BROKEN_PIPE = 2, 130, 141


def _run(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="authors", description="Authors, Go Fish and Literature for RL.")
    parser.add_argument("--version", action="version", version=f"authors-env {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {name: commands.add_parser(name, help=summary, description=summary) for name, summary in COMMANDS.items()}
    if not words or words[0].startswith("-"):
        parser.parse_args(words or ["--help"])
    if words[0] not in COMMANDS:
        raise unknown("command", words[0], COMMANDS)
    module = importlib.import_module(f"authors_env.cli.{words[0]}")
    module.configure(parsers[words[0]])
    return int(module.run(parser.parse_args(words)) or 0)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except AuthorsError as error:
        print(f"authors: {error}", file=sys.stderr)
        return MISTAKE
    except KeyboardInterrupt:
        print("authors: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more at exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
