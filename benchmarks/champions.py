"""Prints the tables of docs/champions.md. Name some of `cost`, `tables` and `rivals`, or none for all three."""

import sys
from typing import Any

from torch.nn import Module

from authors_env import evaluate, make_agent
from authors_env.arena.results import Result
from authors_env.networks.checkpoint import Checkpoint
from authors_env.rules import PRESETS

SEED = 2026  # never used to train or to choose
GAMES, GAMES_WITH_SEARCH, HEADLINE_GAMES = 10_000, 2_000, 100_000


def share(result: Result) -> str:
    low, high = result.interval
    return f"{result.win_share:.1%} ({100 * low:.1f}–{100 * high:.1f})"


def weights(module: Module) -> int:
    return sum(each.numel() for each in module.parameters())


def stages(checkpoint: Checkpoint) -> list[tuple[str, dict[str, Any], int]]:
    """Each run that made a champion: the end of its config's name, its record, and how many weights it trained."""
    if not checkpoint.strategist:
        return [("", checkpoint.training, weights(checkpoint.network))]
    strategist, training = checkpoint.strategist, checkpoint.training
    reader = weights(strategist.reader) if strategist.reader else 0
    return [
        ("", training["network"], weights(checkpoint.network)),
        ("-strategist", training["strategist"], weights(strategist) - reader),
        ("-reader", training, weights(strategist)),
    ]


def marked(agent: str, preset: str, opponent: str) -> str:
    runs = stages(make_agent(agent, preset).checkpoint) if agent == "champion" else []
    met = any(opponent in training["config"]["env"]["opponents"] for _, training, _ in runs)
    return f"`{opponent}`" + " †" * met


def cost() -> None:
    print("| config | steps | minutes | CPU minutes | weights | file | opponents in training |\n" + "|---" * 7 + "|")
    for preset in PRESETS:
        checkpoint = make_agent("champion", preset).checkpoint
        for ending, training, trained in stages(checkpoint):
            met = ", ".join(f"`{name}`" for name in dict.fromkeys(training["config"]["env"]["opponents"]))
            size = "the same" if ending else f"{checkpoint.path.stat().st_size / 1e3:,.0f} KB"
            print(
                f"| `champion-{preset}{ending}` | {training['steps'] / 1e6:.0f} M | {training['seconds'] / 60:.0f} "
                f"| {training['cpu_seconds'] * training['processes'] / 60:.0f} "
                f"| {trained:,} | {size} | {met} |"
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
        ("authors", "champion", "closer", HEADLINE_GAMES, None),
        ("authors", "champion", "planner", GAMES, None),
        ("authors", "champion", "counter", GAMES, None),
        ("authors", "champion", "search", GAMES_WITH_SEARCH, None),
        ("authors", "search", "closer", GAMES_WITH_SEARCH, None),
        ("literature", "champion", "closer", GAMES, "closer"),
    ):
        result = evaluate(agent, against, preset, games, SEED, partner=partner)[0]
        who = f"`{agent}`" + (f" with `{partner}` partners" if partner else "")
        print(
            f"| `{preset}` | {who} | {marked(agent, preset, against)} | {result.games:,} | {share(result)} |",
            flush=True,
        )


if __name__ == "__main__":
    for part in (cost, tables, rivals):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
            print()
