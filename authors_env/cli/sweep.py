"""`authors sweep`: train a config over several seeds and values."""

import argparse
import shlex
import sys
from collections.abc import Iterable

from authors_env.cli.options import assignments
from authors_env.errors import AuthorsError, brief


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", metavar="CONFIG", help="a TOML file, or a shipped config's name (see `authors list`)")
    add("--vary", action="append", default=[], metavar="KEY=A,B", help="values to try; repeat it for their product")
    add("--seeds", default=1, metavar="N", help="runs of each setting, from the config's seed up (default: 1)")
    add("--out", required=True, metavar="DIR", help="gets a folder for each run")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="override a key in every run, like steps=2e6")
    add("--resume", action="store_true", help="finish the runs in DIR, and start those that are missing")
    add("--jobs", metavar="N", help="runs at a time, on one core each (default: every core)")
    add("--trust-code", action="store_true", help="allow networks and agents in the config that import Python code")
    add("--trust-pickle", action="store_true", help="allow .zip agents, which can run any code")
    add("--dry-run", action="store_true", help="check every run's config, list their folders and stop")
    add("--quiet", action="store_true", help="show no progress")


def _values(text: str) -> list[str]:
    """Split at the commas outside brackets and quotes, so that `[self,past],"search,samples=8"` is two values."""
    values, depth, quote = [""], 0, ""
    for letter in text:
        if quote:
            quote = "" if letter == quote else quote
        elif letter in "\"'" and (depth or not values[-1].strip()):
            quote = letter
        elif letter in "[]":
            depth += 1 if letter == "[" else -1
        elif letter == "," and not depth:
            values.append("")
            continue
        values[-1] += letter
    if depth or quote:
        raise AuthorsError(f"--vary: a bracket or a quote is not closed in {brief(text)}")
    return values


def varied(pairs: Iterable[str]) -> dict[str, list[str]]:
    """`KEY=A,B` words as a dict. Each value is read as `--set` would read it."""
    found: dict[str, list[str]] = {}
    for pair in pairs:
        key, _, text = (part.strip() for part in pair.partition("="))
        if not key or not all(map(str.strip, values := _values(text))):
            raise AuthorsError(f"--vary takes KEY=A,B with no value left empty, not {brief(pair)}")
        if key in found:
            raise AuthorsError(f"--vary gives {key} twice")
        found[key] = [assignments([f"{key}={value}"])[key] for value in values]
    return found


def run(arguments: argparse.Namespace) -> int:
    vary, overrides = varied(arguments.vary), assignments(arguments.set)
    from authors_training.sweeps import plan, sweep

    if not arguments.out:
        raise AuthorsError("--out needs the name of a folder")
    if arguments.dry_run:
        print(*plan(arguments.config, vary, arguments.seeds, overrides, trust_code=arguments.trust_code), sep="\n")
        return 0
    flags = {name: getattr(arguments, name) for name in ("resume", "jobs", "trust_code", "trust_pickle")}
    try:
        runs = sweep(
            arguments.config, arguments.out, vary, arguments.seeds, overrides, progress=not arguments.quiet, **flags
        )
    except KeyboardInterrupt:
        print("To go on, repeat the command with --resume.", file=sys.stderr)
        raise
    if failures := [f"\n  {each.folder.name}: {each.error}" for each in runs if each.error is not None]:
        raise AuthorsError(f"{len(failures)} of {len(runs)} runs failed; --resume tries them again:{''.join(failures)}")
    print(f"Trained {len(runs)} run{'s' * (len(runs) > 1)}. Next: authors compare {shlex.quote(arguments.out)}")
    return 0
