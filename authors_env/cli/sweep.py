"""`authors sweep`: train a config over several seeds and values."""

import argparse
import sys
from collections.abc import Iterable

from authors_env.cli.options import assignments
from authors_env.errors import AuthorsError, brief
from authors_env.support.shell import shell_command, split_at_commas


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("config", metavar="CONFIG", help="a TOML file, or a shipped config's name (see `authors list`)")
    add("--vary", action="append", default=[], metavar="KEY=A,B", help="values to try; repeat it for their product")
    add("--seeds", default=1, metavar="N", help="runs of each setting, from the config's seed up (default: 1)")
    add("--out", required=True, metavar="DIR", help="gets a folder for each run")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="override a key in every run, like steps=2e6")
    add("--resume", action="store_true", help="finish the runs in DIR, and start those that are missing")
    add("--jobs", metavar="N", help="runs at a time, on one core each (default: every core)")
    add("--trust-code", action="store_true", help="run code that the config or a checkpoint names")
    add("--trust-pickle", action="store_true", help="allow .zip agents, which can run any code")
    add("--dry-run", action="store_true", help="check every run's config, list their folders and stop")
    add("--quiet", action="store_true", help="show no progress")


def varied(pairs: Iterable[str]) -> dict[str, list[str]]:
    """Return the values of each `KEY=A,B` word by its key. Each value is text, as `--set` would give it."""
    found: dict[str, list[str]] = {}
    for pair in pairs:
        key, _, text = (part.strip() for part in pair.partition("="))
        values = split_at_commas(text)
        if not key or not all(part.strip() for part in values):
            raise AuthorsError(f"--vary takes KEY=A,B with no value left empty, not {brief(pair)}")
        if key in found:
            raise AuthorsError(f"--vary gives {key} twice")
        found[key] = values
    return found


def run(arguments: argparse.Namespace) -> int:
    """Train the runs, or with `--dry-run` check and list them."""
    vary = varied(arguments.vary)
    overrides = assignments(arguments.set)
    if not arguments.out:
        raise AuthorsError("--out needs the name of a folder")
    from authors_training.sweeps import dry_run, sweep

    grid = arguments.config, arguments.out, vary, arguments.seeds, overrides
    trust = {"trust_code": arguments.trust_code, "trust_pickle": arguments.trust_pickle}
    if arguments.dry_run:
        print(*dry_run(*grid, **trust), sep="\n")
        return 0
    try:
        runs = sweep(*grid, resume=arguments.resume, jobs=arguments.jobs, progress=not arguments.quiet, **trust)
    except KeyboardInterrupt:
        print("To go on, repeat the command with --resume.", file=sys.stderr)
        raise
    failures = [f"\n  {each.folder.name}: {each.error}" for each in runs if each.error is not None]
    if failures:
        raise AuthorsError(f"{len(failures)} of {len(runs)} runs failed; --resume tries them again:{''.join(failures)}")
    trained = "1 run" if len(runs) == 1 else f"{len(runs)} runs"
    print(f"Trained {trained}. Next: {shell_command('authors', 'compare', arguments.out)}")
    return 0
