"""What `eval`, `tournament`, `gauntlet` and `crossplay` share: their flags, and how they print."""

import argparse
import contextlib
import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

from authors_env.cli.main import INTERRUPTED
from authors_env.cli.options import add_rules_flags, chosen_rules
from authors_env.errors import AuthorsError
from authors_env.jit.threads import set_threads
from authors_env.rules import Rules

AGENT_HELP = (
    "a name (see `authors list`), a run's folder, FILE.safetensors, FILE.zip, MODULE:NAME, FILE.py:NAME or "
    "program:COMMAND; options follow commas, and a glob stands for its files"
)
_PASSED_ON = ("games", "seed", "sample", "trust_pickle", "trust_code", "explain", "report", "overwrite", "batch_size")


def add_measuring_flags(parser: argparse.ArgumentParser, games: int | None) -> None:
    """Without `games`, the command fixes its own rules, games and seed."""
    add = parser.add_argument
    if games is not None:
        add_rules_flags(parser)
        add(
            "--games",
            default=games,
            metavar="N",
            help="games a match, rounded up to whole deals (default: %(default)s)",
        )
        add("--seed", default=0, metavar="S", help="fixes the deals and the agents' luck (default: %(default)s)")
    play = parser.add_mutually_exclusive_group()
    play.add_argument("--sample", action="store_const", const=True, help="networks draw their moves")
    play.add_argument("--best-move", dest="sample", action="store_const", const=False, help="networks play their best")
    add("--trust-pickle", action="store_true", help="load .zip saves, which can run any code")
    add("--trust-code", action="store_true", help="load checkpoints that name their network's code, and run that code")
    add("--explain", action="store_true", help="also show how each agent plays: hit rate, known misses and more")
    add("--report", metavar="DIR", help="write report.html, results.json and games.csv")
    add("--overwrite", action="store_true", help="replace an earlier report in DIR")
    add("--json", action="store_true", help="print JSON, and nothing else, on standard output")
    add("--threads", metavar="N", help="threads for the games (default: every core)")
    add("--batch-size", metavar="N", help="games played side by side")


def rules_for(
    arguments: argparse.Namespace, agents: Iterable[str], default: str = "authors", per_run: int | None = None
) -> Rules:
    """`--set` on top of `--game`, or else of the first checkpoint's own rules."""
    from authors_env.agents.names import own_rules
    from authors_env.arena.entrants import Entrants

    own = None if arguments.game else own_rules(Entrants(agents, per_run).specs)
    return chosen_rules(arguments, own or Rules(default))


def show(outcome: Any, *, as_json: bool) -> None:
    """Print the figures; with JSON, their notes go to standard error."""
    if as_json:
        print(json.dumps(outcome.to_dict(), allow_nan=False), flush=True)
    else:
        encoding = sys.stdout.encoding or "utf-8"
        print(str(outcome).encode(encoding, "backslashreplace").decode(encoding), flush=True)
    for line in [*outcome.notes * as_json, *[f"Report: {outcome.report}"] * bool(outcome.report)]:
        print(line, file=sys.stderr)


def measure(arguments: argparse.Namespace, play: Callable[..., Any]) -> int:
    """Call `play` with the shared flags as keywords, and print its outcome, or what an error left of it."""
    if arguments.report == "":
        raise AuthorsError("--report needs the name of a folder")
    if arguments.threads is not None:
        set_threads(arguments.threads)
    try:
        # What an agent prints must not end up in the figures.
        with contextlib.redirect_stdout(sys.stderr):
            outcome = play(**{name: getattr(arguments, name) for name in _PASSED_ON if name in arguments})
    except Exception as error:
        if hasattr(error, "outcome"):
            show(error.outcome, as_json=arguments.json)
        raise
    show(outcome, as_json=arguments.json)
    return INTERRUPTED if outcome.interrupted else 0
