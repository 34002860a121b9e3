"""Flags that several commands share."""

import argparse
from collections.abc import Iterable

from authors_env.errors import AuthorsError, brief
from authors_env.rules import OPTIONS, Rules
from authors_env.support.values import choice


def assignments(pairs: Iterable[str]) -> dict[str, str]:
    """`pairs` like `KEY=VALUE`, as a dict. The values stay text, for whoever knows their types to check."""
    found: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or not key:
            raise AuthorsError(f"--set takes KEY=VALUE, not {brief(pair)}")
        if key in found:
            raise AuthorsError(f"--set gives {key} twice")
        found[key] = value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value
    return found


def add_rules_flags(parser: argparse.ArgumentParser) -> None:
    """Add `--game` and `--set` to `parser`. `chosen_rules` reads them."""
    parser.add_argument("--game", metavar="NAME", help="a preset (see `authors list`)")
    parser.add_argument(
        "--set", action="append", default=[], metavar="OPTION=VALUE", help="an option of the rules, like players=5"
    )


def chosen_rules(arguments: argparse.Namespace, default: Rules | None = None) -> Rules:
    """`--set` on top of `--game`, or else on top of `default`, such as a checkpoint's own rules."""
    options = assignments(arguments.set)
    for key in options:
        choice("option", key, OPTIONS)
    return Rules.of(arguments.game or default or "authors", **options)
