"""`authors bench`: measure this package's speed beside that of other card environments."""

import argparse
import json
from typing import Any

from authors_env.rules import PRESETS
from authors_env.support.values import choice, real, whole

GAMES = ("go-fish", "authors", "literature")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags to `parser`."""
    parser.add_argument("--game", action="append", metavar="NAME", help=f"a preset (default: {', '.join(GAMES)})")
    parser.add_argument("--rounds", default=5, metavar="N", help="how often each case is measured (default: 5)")
    parser.add_argument("--seconds", default=0.2, metavar="S", help="the length of one measurement (default: 0.2)")
    parser.add_argument("--long", action="store_true", help="also measure start-up, memory, evaluation and training")
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else")


def _print_table(report: dict[str, Any]) -> None:
    width = max(len(result["name"]) for result in report["results"])
    print(f"{'':{width}}  {'a second':>11}  spread  ratios (lowest to highest round)")
    for result in report["results"]:
        rate, label = result["per_second"], result["name"]
        spread = (rate["high"] - rate["low"]) / rate["median"] / 2
        ratios = [
            f"{ratio['median']:.2f}× ({ratio['low']:.2f} to {ratio['high']:.2f}) {other}"
            for other, ratio in result["ratios"].items()
        ]
        first_ratio = ratios[0] if ratios else ""
        print(f"{label:{width}}  {rate['median']:11,.0f}  {f'±{spread:.0%}':>6}  {first_ratio}".rstrip())
        for ratio in ratios[1:]:
            print(f"{'':{width + 23}}{ratio}")
    print(f"\nMedians of {report['rounds']} rounds, in decisions (evaluation: games), on one thread unless named.")
    print(f"A game's state has {report['state_bytes']:,} bytes.")
    for name, value in report.get("costs", {}).items():
        print(f"{value:,.{2 if value < 1000 else 0}f} {name}")
    if report["not_installed"]:
        print(f'Not installed: {"; ".join(report["not_installed"])}. Add them with: pip install ".[bench]"')


def run(arguments: argparse.Namespace) -> int:
    """Measure, and print a table or JSON."""
    games = list(dict.fromkeys(choice("game", game, PRESETS) for game in arguments.game or GAMES))
    rounds, seconds = whole("--rounds", arguments.rounds, 1, 1000), real("--seconds", arguments.seconds, 0, 600)
    from authors_env.bench.costs import measure_costs
    from authors_env.bench.suite import measure_speeds

    report = measure_speeds(games, rounds, seconds, progress=True)
    if arguments.long:
        report["costs"] = measure_costs(progress=True)
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        _print_table(report)
    return 0
