"""Prints the tables of docs/champions.md. Name some of `cost`, `tables` and `rivals`, or none for all three."""

import sys

from authors_env import evaluate, make_agent
from authors_env.arena.results import Result
from authors_env.rules import PRESETS

SEED = 2026  # never used to train or to choose
GAMES, GAMES_WITH_SEARCH = 10_000, 2_000


def share(result: Result) -> str:
    low, high = result.interval
    return f"{result.win_share:.1%} ({100 * low:.1f}–{100 * high:.1f})"


def cost() -> None:
    print("| preset | steps | minutes | CPU minutes | weights | size | opponents in training |\n" + "|---" * 7 + "|")
    for preset in PRESETS:
        checkpoint = make_agent("champion", preset).checkpoint
        training, weights = checkpoint.training, sum(each.numel() for each in checkpoint.network.parameters())
        met = ", ".join(f"`{name}`" for name in dict.fromkeys(training["config"]["env"]["opponents"]))
        print(
            f"| `{preset}` | {checkpoint.steps / 1e6:.0f} M | {training['seconds'] / 60:.0f} "
            f"| {training['cpu_seconds'] / 60:.0f} | {weights:,} "
            f"| {checkpoint.path.stat().st_size / 1e3:,.0f} KB | {met} |"
        )


def tables() -> None:
    print("| preset | players | parity | against `closer` † | cut off among champions |\n|---|---|---|---|---|")
    for name, preset in PRESETS.items():
        for players in preset.player_counts:
            result = evaluate("champion", "closer", name, GAMES, SEED, players=players)[0]
            alone = evaluate("champion", "champion", name, GAMES, SEED, players=players)[0]
            cut_off = f"{alone.truncated} of {alone.games:,}"
            print(f"| `{name}` | {players} | {result.parity:.1%} | {share(result)} | {cut_off} |", flush=True)


def rivals() -> None:
    print("| game | agent | against | games | win share |\n|---|---|---|---|---|")
    for preset, agent, against, games, partner in (
        ("authors", "champion", "planner", GAMES, None),
        ("authors", "champion", "counter", GAMES, None),
        ("authors", "champion", "search", GAMES_WITH_SEARCH, None),
        ("authors", "search", "closer", GAMES_WITH_SEARCH, None),
        ("literature", "champion", "closer", GAMES, "closer"),
    ):
        result = evaluate(agent, against, preset, games, SEED, partner=partner)[0]
        who = f"`{agent}`" + (f" with `{partner}` partners" if partner else "")
        print(f"| `{preset}` | {who} | `{against}` | {result.games:,} | {share(result)} |", flush=True)


if __name__ == "__main__":
    for part in (cost, tables, rivals):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
            print()
