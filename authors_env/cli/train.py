"""`authors train`."""

import argparse
import dataclasses
import os
import shlex
import sys
from pathlib import Path

from authors_env.cli.options import assignments


def add_run_flags(parser: argparse.ArgumentParser, default_folder: str) -> None:
    parser.add_argument("--out", metavar="DIR", help=f"the run's folder (default: {default_folder})")
    parser.add_argument("--resume", action="store_true", help="go on from the last save in that folder")
    parser.add_argument("--trust-pickle", action="store_true", help="allow .zip agents, which can run any code")
    parser.add_argument("--trust-code", action="store_true", help="run code that a config or a checkpoint names")
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a TOML file, or a shipped config's name (see `authors list`)")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="override a key, like steps=2e6 or ppo.epochs=2"
    )
    parser.add_argument("--dry-run", action="store_true", help="print the resolved config and stop")
    add_run_flags(parser, "runs/CONFIG")


def run(arguments: argparse.Namespace) -> int:
    import authors_training
    from authors_env.agents.names import imports_code
    from authors_env.networks.design import SHIPPED
    from authors_training.config_file import find_config

    overrides = assignments(arguments.set)
    config = authors_training.load_config(arguments.config, overrides, trust_code=arguments.trust_code)
    if arguments.dry_run:
        print(config.to_toml(), end="")
        return 0
    path = find_config(arguments.config)
    is_a_runs_own = arguments.resume and (path.parent / "run.json").exists()
    out = arguments.out or (path.parent if is_a_runs_own else Path("runs") / path.stem)
    config = dataclasses.replace(config, trust_pickle=arguments.trust_pickle)
    leads = os.environ.get("RANK", "0") == "0"
    try:
        final = authors_training.train(config, out, resume=arguments.resume, progress=not arguments.quiet)
    except KeyboardInterrupt:
        if leads and (stored := Path(out).expanduser() / "config.toml").exists():
            agents = *config.env.opponents, *config.env.partner, config.saving.check_against
            runs_code = arguments.trust_code or config.network.name not in SHIPPED or any(map(imports_code, agents))
            trust = " --trust-pickle" * arguments.trust_pickle + " --trust-code" * runs_code
            print(f"Go on with: authors train {shlex.quote(str(stored))} --resume{trust}", file=sys.stderr)
        raise
    if leads:
        print(f"Saved {final}")
    return 0
