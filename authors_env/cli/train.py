"""`authors train`."""

import argparse
import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from authors_env.cli.options import assignments
from authors_env.support.shell import shell_command

if TYPE_CHECKING:
    from authors_training import Config


def add_run_flags(parser: argparse.ArgumentParser, default_folder: str) -> None:
    """Add the flags that every command which trains one run takes."""
    parser.add_argument("--out", metavar="DIR", help=f"the run's folder (default: {default_folder})")
    parser.add_argument("--resume", action="store_true", help="go on from the last save in that folder")
    parser.add_argument("--trust-pickle", action="store_true", help="allow .zip agents, which can run any code")
    parser.add_argument("--trust-code", action="store_true", help="run code that a config or a checkpoint names")
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("config", metavar="CONFIG", help="a TOML file, or a shipped config's name (see `authors list`)")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="override a key, like steps=2e6 or ppo.epochs=2"
    )
    parser.add_argument("--dry-run", action="store_true", help="check the config, print it with every key, and stop")
    add_run_flags(parser, "runs/CONFIG")


def _resume_command(arguments: argparse.Namespace, config: "Config", stored_config: Path) -> str:
    from authors_training.config_file import code_named

    words = ["authors", "train", stored_config, "--resume"]
    if arguments.trust_pickle:
        words.append("--trust-pickle")
    # Code that was named on the command line is named by a file from now on.
    if arguments.trust_code or code_named(config):
        words.append("--trust-code")
    return shell_command(*words)


def run(arguments: argparse.Namespace) -> int:
    """Train, or with `--dry-run` check the config and print it."""
    from authors_training import load_config, train
    from authors_training.config_file import find_config
    from authors_training.job import Job
    from authors_training.run_folder import ABOUT, RunFolder

    trust = {"trust_code": arguments.trust_code, "trust_pickle": arguments.trust_pickle}
    config = load_config(arguments.config, assignments(arguments.set), **trust)
    path = find_config(arguments.config)
    is_a_runs_own = arguments.resume and (path.parent / ABOUT).exists()
    folder = RunFolder(arguments.out or (path.parent if is_a_runs_own else Path("runs") / path.stem))
    if arguments.dry_run:
        if arguments.resume or arguments.out:
            config = folder.peek(config, resume=arguments.resume).config
        Job(config, folder.path, arguments.resume).check()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # as TOML must be, whatever the pipe's encoding
        print(config.to_toml(), end="")
        return 0
    leads = os.environ.get("RANK", "0") == "0"
    try:
        final = train(config, folder.path, resume=arguments.resume, progress=not arguments.quiet)
    except KeyboardInterrupt:
        if leads and folder.config.exists():
            print(f"Go on with: {_resume_command(arguments, config, folder.config)}", file=sys.stderr)
        raise
    if leads:
        print(f"Saved {final}")
    return 0
