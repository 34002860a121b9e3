"""Picks the subcommand, and turns a user's mistake into a message and status 2."""

import argparse
import errno
import importlib
import io
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress

from authors_env.cli.output import reserved_stdout
from authors_env.errors import AuthorsError, unknown
from authors_env.support.stopping import signals_as_interrupts
from authors_env.version import __version__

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
_SIGNALLED = 128  # a shell's status for a signal is this plus its number
_NOWHERE_TO_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def _run(words: list[str], *, owns_process: bool) -> int:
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
    arguments = parser.parse_args(words)
    with reserved_stdout(also_at_exit=owns_process) if getattr(arguments, "json", False) else nullcontext():
        status = int(module.run(arguments) or 0)
        print(end="", flush=True)
    return status


def _complain(message: object) -> None:
    with suppress(OSError):  # the terminal may be gone
        print(f"authors: {message}", file=sys.stderr)


def _escape_what_cannot_be_encoded() -> None:
    """A pipe on Windows takes only its code page, and a player or a folder may have any name."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _give_up_on_stdout() -> None:
    """Python flushes standard output once more at exit, which would fail again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _status(argv: Sequence[str] | None) -> int:
    try:
        return _run(list(sys.argv[1:] if argv is None else argv), owns_process=argv is None)
    except AuthorsError as error:
        _complain(error)
        return MISTAKE
    except KeyboardInterrupt:
        _complain("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        _give_up_on_stdout()
        return BROKEN_PIPE
    except OSError as error:
        if error.errno not in _NOWHERE_TO_WRITE:
            raise
        _give_up_on_stdout()
        _complain(f"{error.filename or 'cannot write the output'}: {error.strerror}")
        return MISTAKE


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. To every command, SIGTERM and SIGHUP look like Ctrl-C.

    Args:
        argv: The words after `authors`; by default those of this process.
    """
    _escape_what_cannot_be_encoded()
    with signals_as_interrupts() as received:
        status = _status(argv)
    return _SIGNALLED + received[0] if received and status else status
