"""Writes the leaderboard from the gauntlet: `python -m authors_env.arena.leaderboard FILE`."""

import argparse
import multiprocessing
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

from authors_env.arena import panel
from authors_env.arena.exhibits import Table, percent
from authors_env.arena.gauntlet import MARK, Gauntlet, marked, played
from authors_env.arena.results import Result, Share
from authors_env.bots.baselines import BASELINES
from authors_env.errors import AuthorsError
from authors_env.jit.threads import get_threads
from authors_env.networks.checkpoint import champion_path, untrained
from authors_env.rules import PRESETS, Rules
from authors_env.support.files import read_text, user_path, write_atomically
from authors_env.support.progress import progress_bar

UNTRAINED, DEMO = "`cards`, untrained", "the demo's policy"
_MAX_PAGE_BYTES = 2**20
_INTRODUCTION = f"""\
# Leaderboard

Win shares in version {panel.VERSION} of the [gauntlet](evaluation.md#run-the-benchmark): the row's agent, alone (in
Literature, as one team) at a table of each column's, with 95% intervals. {MARK} marks an opponent that the agent
trained with. The untrained `cards` network, from seed 0, shows what its built-in features achieve alone.

One row is `authors gauntlet AGENT --game GAME`, and `make leaderboard` writes this page.
"""


class Row(NamedTuple):
    game: str
    label: str
    agents: Sequence[str] = ()


def rows_of(game: str, demo: Sequence[str]) -> list[Row]:
    """The weak baselines, which cost as much to measure as a champion, play only at Authors."""
    champions = ["champion"] + ["champion-v0"] * (champion_path(Rules(game)) != champion_path(Rules(game), version=0))
    names = (*champions, *(BASELINES if game == "authors" else ("counter", "closer")))
    rows = [Row(game, UNTRAINED), *(Row(game, f"`{name}`", [name]) for name in names)]
    return [Row(game, DEMO, demo), *rows] if demo and game == "authors" else rows


def _measured(row: Row, games: int) -> tuple[Row, Gauntlet]:
    rules, agents = Rules(row.game), list[Any](row.agents)
    if row.label == UNTRAINED:
        agents = [untrained(rules, "cards", seed=0)]
    outcome = played(agents, rules, games, threads=1, progress=False)
    if outcome.interrupted:
        raise KeyboardInterrupt
    return row, outcome


def _cell(figure: Result | Share) -> str:
    low, high = figure.interval
    return f"{percent(figure.win_share)} ({100 * low:.1f}–{100 * high:.1f})"


def _section(rules: Rules, rows: list[tuple[Row, Gauntlet]]) -> str:
    lines, first = [], rows[0][1]
    about = f"{rules.players} players; parity is {1 / rules.sides:.0%}; {first.games:,} games a match. "
    if first.games < panel.GAMES:
        about += "This is a trial with too few games, and not the gauntlet. "
    for row, outcome in sorted(rows, key=lambda pair: -pair[1].mean.win_share):
        label = row.label + f", {len(outcome.seeds)} seeds" * (len(outcome.seeds) > 1)
        worst = marked(percent(outcome.worst.win_share), outcome.worst)
        cut_off = sum(result.truncated for result in outcome.results)
        cells = [marked(_cell(result), result) for result in outcome.results]
        lines.append([label, _cell(outcome.mean), worst, *cells, f"{cut_off:,}"])
        if row.agents == ["champion"]:
            about += f"The champion's SHA-256 begins `{outcome.agents[0]['sha256'][:12]}`."
    header = ["agent", "mean", "worst", *(f"`{result.against}`" for result in first.results), "cut off"]
    return f"## `{rules.game}`\n\n{about.strip()}\n\n{Table('', header, lines).markdown()}\n"


def sections(
    presets: Sequence[str], demo: Sequence[str] = (), scale: float = 1.0, processes: int = 1
) -> Iterator[tuple[str, str]]:
    """Each preset with its part of the page, as soon as that is measured."""
    waiting = {game: rows_of(game, demo) for game in presets}
    rows = [row for game_rows in waiting.values() for row in game_rows]
    measure, done = partial(_measured, games=max(round(panel.GAMES * scale), 1)), []
    with ExitStack() as stack:
        bar = stack.enter_context(progress_bar(len(rows), "leaderboard", "rows"))
        pool = stack.enter_context(multiprocessing.get_context("spawn").Pool(processes)) if processes > 1 else None
        for row, outcome in pool.imap(measure, rows) if pool else map(measure, rows):
            bar.update()
            done.append((row, outcome))
            if len(done) == len(waiting[row.game]):
                yield row.game, _section(Rules(row.game), done)
                done = []
        if pool:  # workers that are killed leave their locks behind
            pool.close()
            pool.join()


def with_sections(page: str, new: dict[str, str]) -> str:
    """`page` with these presets' parts replaced, and the others kept."""
    parts = {
        found[1]: found[0].rstrip() + "\n" for found in re.finditer(r"(?ms)^## `(.+?)`$.*?(?=^## |\Z)", page)
    } | new
    return "\n".join([_INTRODUCTION, *(parts[game] for game in PRESETS if game in parts)])


def leaderboard(scale: float = 1.0) -> str:
    """The page as Markdown, from `scale` times the gauntlet's games."""
    return with_sections("", dict(sections(list(PRESETS), scale=scale)))


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Measure presets, and replace their parts of the leaderboard in FILE.")
    add = parser.add_argument
    add("file", metavar="FILE")
    add("--game", action="append", choices=list(PRESETS), help="may be repeated (default: every preset)")
    add("--demo", nargs="+", default=[], metavar="RUN", help="the demo's runs, one for each training seed")
    add("--scale", type=float, default=1.0, help="multiplies the number of games, for a trial")
    add("--processes", type=int, default=get_threads(), help="rows measured at once (default: one for each core)")
    arguments = parser.parse_args(words)
    path = user_path(arguments.file)
    for game, section in sections(
        arguments.game or list(PRESETS), arguments.demo, arguments.scale, arguments.processes
    ):
        page = read_text(path, "leaderboard", _MAX_PAGE_BYTES) if path.exists() else ""
        write_atomically(path, with_sections(page, {game: section}), overwrite=True)


if __name__ == "__main__":
    try:
        main()
    except AuthorsError as error:
        print(f"leaderboard: {error}", file=sys.stderr)
        sys.exit(2)
