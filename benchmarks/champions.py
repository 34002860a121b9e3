"""Prints the tables of docs/champions.md."""

import argparse
import time
from collections.abc import Sequence

from authors_env import Result, Rules, evaluate
from authors_env.rules import PRESETS

SEED = 2026  # no champion trained on it
GAMES, TIMED_GAMES = 1200, 2000
PLAYERS = sorted({players for preset in PRESETS.values() for players in preset.player_counts})


def share(result: Result) -> str:
    low, high = result.interval
    return f"{result.win_share:.1%} ({100 * low:.1f}–{100 * high:.1f})"


def line(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells: str) -> None:
    line(*cells)
    line(*["---"] * len(cells))


def speed(presets: Sequence[str]) -> None:
    """With the champion in every seat of the default table."""
    header("preset", "games a CPU minute", "cut off")
    for preset in presets:
        evaluate("champion", "champion", preset, 12, SEED)  # loads the kernels
        start = time.process_time()
        result = evaluate("champion", "champion", preset, TIMED_GAMES, SEED)[0]
        rate = 60 * result.games / (time.process_time() - start)
        line(f"`{preset}`", f"{round(rate, -2):,.0f}", f"{result.truncated} of {result.games:,}")


def tables(presets: Sequence[str]) -> None:
    """Against closers, at each table size but the default, which the leaderboard has."""
    header("preset", *(f"{players} players" for players in PLAYERS))
    for preset in presets:
        cells = dict.fromkeys(PLAYERS, "")
        for players in PRESETS[preset].player_counts:
            if players == Rules(preset).players:
                cells[players] = f"[leaderboard](leaderboard.md#{preset})"
            else:
                cells[players] = share(evaluate("champion", "closer", preset, GAMES, SEED, players=players)[0])
        line(f"`{preset}`", *cells.values())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tables, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", action="append", choices=list(parts), help="may be repeated (default: all)")
    parser.add_argument("--game", action="append", choices=list(PRESETS), help="may be repeated (default: all)")
    arguments = parser.parse_args()
    for name in arguments.table or parts:
        parts[name](arguments.game or list(PRESETS))
        print()
