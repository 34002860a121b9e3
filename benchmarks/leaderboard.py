"""Writes the leaderboard's page from the gauntlet.

Each row's figures are kept in a JSON file beside the page as soon as they are measured. A row is played again only
if its agent's file or the gauntlet has changed, so the command can be stopped and run again, also twice at once.
"""

import argparse
import hashlib
import json
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from authors_env import Rules, gauntlet
from authors_env.arena import panel
from authors_env.arena.display import Table, percent
from authors_env.arena.gauntlet import MARK
from authors_env.arena.report import plain
from authors_env.bots.baselines import BASELINES
from authors_env.networks.checkpoint import champion_path, untrained
from authors_env.rules import PRESETS
from authors_env.support.files import write_atomically

UNTRAINED, DEMO = "untrained", "demo"
LABELS = {UNTRAINED: "`cards`, untrained", DEMO: "the demo's policy"}
INTRODUCTION = f"""\
# Leaderboard

This page shows how the agents that come with the project do in version {panel.VERSION} of the
[gauntlet](evaluation.md#run-the-benchmark), so that you can place your own beside them. To measure a row, run
`authors gauntlet AGENT --game GAME`.

Each figure is the win share of the row's agent, alone or in Literature as one team, at a table of the column's agent.
In the `mixed` column each other seat is drawn from the five before it. Brackets hold 95% intervals, and {MARK} marks an
opponent that the agent or its teacher met in training. The untrained `cards` network, from seed 0, shows what its
built-in features achieve alone. `make leaderboard` measures the rows that have changed and writes this page.
"""


class Row(NamedTuple):
    """`files` are those whose change makes the row's figures stale."""

    game: str
    name: str
    files: Sequence[Path] = ()

    @property
    def inputs(self) -> dict[str, object]:
        """All that the figures depend on."""
        hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in self.files]
        return {"gauntlet": panel.VERSION, "games": panel.GAMES, "sha256": hashes}


def rows_of(game: str, demo: Sequence[Path]) -> list[Row]:
    """The rows of one preset. The weak baselines, which cost as much to measure as a champion, play only at Authors."""
    champion, first_champion = champion_path(Rules(game)), champion_path(Rules(game), version=0)
    rows = [Row(game, "champion", [champion]), Row(game, UNTRAINED), Row(game, "champion-v0", [first_champion])]
    if game == "authors":
        rows.append(Row(game, DEMO, [run / "final.safetensors" if run.is_dir() else run for run in demo]))
    return rows + [Row(game, name) for name in (BASELINES if game == "authors" else ("counter", "closer"))]


def measured(row: Row) -> dict[str, Any]:
    """Play the gauntlet for one row."""
    agents: object = row.files if row.name == DEMO else row.name
    if row.name == UNTRAINED:
        agents = untrained(Rules(row.game), "cards", seed=0)
    outcome = gauntlet(agents, row.game)
    if outcome.interrupted:
        raise KeyboardInterrupt
    if len(outcome.methods) > 1:
        raise SystemExit("the demo's runs must be training seeds of one config")
    shown = ("against", "win_share", "interval", "trained_against", "truncated")
    worst, *results = ({key: getattr(result, key) for key in shown} for result in (outcome.worst, *outcome.results))
    figures = {"seeds": len(outcome.seeds), "mean": outcome.mean, "worst": worst, "results": results}
    return dict(plain({"inputs": row.inputs, **figures}))


def _cell(figure: dict[str, Any]) -> str:
    low, high = figure["interval"]
    mark = f" {MARK}" if figure.get("trained_against") else ""
    return f"{percent(figure['win_share'])} ({100 * low:.1f}–{100 * high:.1f}){mark}"


def _section(rules: Rules, rows: dict[str, Any]) -> str:
    lines = []
    for name, row in sorted(rows.items(), key=lambda named: -named[1]["mean"]["win_share"]):
        label = LABELS.get(name, f"`{name}`") + (f", {row['seeds']} seeds" if row["seeds"] > 1 else "")
        cut_off = sum(result["truncated"] for result in row["results"])
        lines.append([label, *map(_cell, (row["mean"], row["worst"], *row["results"])), f"{cut_off:,}"])
    header = ["agent", "mean", "worst", *(f"`{result['against']}`" for result in row["results"]), "cut off"]
    about = (
        f"There are {rules.players} players, parity is {1 / rules.sides:.0%}, and a match has {panel.GAMES:,} games."
    )
    if "champion" in rows:
        about += f" The champion's SHA-256 begins `{rows['champion']['inputs']['sha256'][0][:12]}`."
    return f"## `{rules.game}`\n\n{about}\n\n{Table('', header, lines).markdown()}\n"


def _stored(page: Path) -> dict[str, dict[str, Any]]:
    file = page.with_suffix(".json")
    return dict(json.loads(file.read_text("utf-8"))) if file.exists() else {}


def _is_current(row: Row, stored: dict[str, dict[str, Any]]) -> bool:
    inputs = stored.get(row.game, {}).get(row.name, {}).get("inputs", {})
    if row.name == DEMO and not row.files:  # the runs are not shipped, so their figures stand until new ones are given
        inputs = inputs | {"sha256": []}
    return bool(inputs == row.inputs)


def _publish(page: Path, rows: Sequence[Row], new: tuple[Row, dict[str, Any]] | None = None) -> None:
    """Store a `new` row's figures, and write the page from those of the `rows` that are current."""
    with FileLock(Path(tempfile.gettempdir()) / "authors-leaderboard.lock"):
        stored = _stored(page)
        if new:
            stored.setdefault(new[0].game, {})[new[0].name] = new[1]
            write_atomically(page.with_suffix(".json"), json.dumps(stored, sort_keys=True) + "\n", overwrite=True)
        current: dict[str, dict[str, Any]] = {}
        for row in rows:
            if _is_current(row, stored):
                current.setdefault(row.game, {})[row.name] = stored[row.game][row.name]
        sections = [_section(Rules(game), figures) for game, figures in current.items()]
        write_atomically(page, "\n".join([INTRODUCTION, *sections]), overwrite=True)


def main(words: Sequence[str] | None = None) -> None:
    """Measure the rows that the command line `words` choose."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("page", type=Path, metavar="PAGE")
    add("--game", action="append", choices=list(PRESETS), help="may be repeated (default: every preset)")
    add(
        "--row",
        action="append",
        metavar="NAME",
        help=f"an agent, {UNTRAINED} or {DEMO}; may be repeated (default: all)",
    )
    add("--demo", nargs="*", type=Path, default=[], metavar="RUN", help="the demo's runs, one for each training seed")
    add("--again", action="store_true", help="measure these rows even if they are current")
    arguments = parser.parse_args(words)
    rows = [row for game in PRESETS for row in rows_of(game, arguments.demo)]
    if unknown := set(arguments.row or ()) - {row.name for row in rows}:
        parser.error(f"there is no row {unknown.pop()}")
    for row in rows:
        chosen = row.game in (arguments.game or PRESETS) and row.name in (arguments.row or [row.name])
        playable = row.name != DEMO or row.files
        if chosen and playable and (arguments.again or not _is_current(row, _stored(arguments.page))):
            started = time.process_time()
            _publish(arguments.page, rows, (row, measured(row)))
            print(f"{row.game}, {row.name}: {time.process_time() - started:.0f} CPU seconds", flush=True)
    _publish(arguments.page, rows)


if __name__ == "__main__":
    main()
