"""Writes the leaderboard of every baseline and champion: `python -m authors_env.arena.leaderboard FILE`."""

import argparse
import sys

from authors_env.arena.evaluation import Evaluation, evaluate
from authors_env.arena.exhibits import Table, percent
from authors_env.bots.baselines import BASELINES
from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import champion_path
from authors_env.rules import PRESETS, Rules
from authors_env.support.files import write_atomically

SEED = 0
OPPONENTS = ("random", "counter", "closer")
# Games against each opponent. The slow agents meet only the last, the yardstick.
GAMES = {**dict.fromkeys(BASELINES, 4_000), "champion": 4_000, "planner": 1_000, "search": 120}
SLOW = ("planner", "search")
_INTRODUCTION = f"""\
# Leaderboard

Each figure is the win share of the row's agent, alone (in Literature, as one team) at a table of the column's agent,
with its 95% interval over deals. Every match uses seed {SEED}, and plays each deal with the agent in every seat.
The slow agents play fewer games, and only against `closer`. "Cut off" counts the games of the whole row that reached
`max_asks`. [Evaluation](evaluation.md) has the method.

`make leaderboard` writes this page. One cell is `authors eval AGENT --against OPPONENT --game GAME --games N`.
"""


def _played(agent: str, rules: Rules, scale: float) -> Evaluation:
    print(f"{rules.game}: {agent}", file=sys.stderr)
    opponents = OPPONENTS[-1:] if agent in SLOW else OPPONENTS
    evaluation = evaluate(agent, opponents, rules, max(round(GAMES[agent] * scale), 1), SEED)
    if evaluation.interrupted:
        raise KeyboardInterrupt
    return evaluation


def _row(evaluation: Evaluation) -> list[str]:
    cells = dict.fromkeys(OPPONENTS, "")
    for result in evaluation:
        low, high = (f"{100 * bound:.1f}" for bound in result.interval)
        cells[result.against] = f"{percent(result.win_share)} ({low}–{high})"
    last, cut_off = evaluation[-1], sum(result.truncated for result in evaluation)
    return [f"`{last.agent}`", *cells.values(), f"{last.books:.2f}", f"{last.games:,}", f"{cut_off:,}"]


def _has_champion(rules: Rules) -> bool:
    try:
        champion_path(rules)
    except AuthorsError:
        return False
    return True


def _section(rules: Rules, scale: float) -> str:
    played = {name: _played(name, rules, scale) for name in GAMES if name != "champion" or _has_champion(rules)}
    ranked = sorted(played.values(), key=lambda one: [-result.win_share for result in one.results[::-1]])
    header = ["agent", *(f"v `{name}`" for name in OPPONENTS), "books v `closer`", "games a match", "cut off"]
    about = f"{rules.players} players; parity is {1 / rules.sides:.0%}. "
    if "champion" in played:
        about += f"The champion's SHA-256 begins `{played['champion'].agents[0]['sha256'][:12]}`."
    else:
        about += "No champion ships for this game."
    return f"## `{rules.game}`\n\n{about}\n\n{Table('', header, list(map(_row, ranked))).markdown()}\n"


def leaderboard(scale: float = 1.0) -> str:
    """The page as Markdown, from `scale` times the usual number of games."""
    return "\n".join([_INTRODUCTION, *(_section(Rules(game), scale) for game in PRESETS)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the leaderboard, replacing FILE.")
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of games")
    arguments = parser.parse_args()
    write_atomically(arguments.file, leaderboard(arguments.scale), overwrite=True)
