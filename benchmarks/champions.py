"""Prints the tables of docs/champions.md: all, or those named of cost, tables, succession, rivals and habits."""

import sys
from typing import Any

from torch.nn import Module

from authors_env import evaluate, make_agent
from authors_env.arena.exhibits import habits_table
from authors_env.arena.panel import trained_against
from authors_env.arena.results import Result
from authors_env.networks.checkpoint import Checkpoint
from authors_env.rules import PRESETS

SEED = 2026  # never used to train or to choose
GAMES, GAMES_WITH_SEARCH = 10_000, 2_000


def share(result: Result) -> str:
    low, high = result.interval
    return f"{result.win_share:.1%} ({100 * low:.1f}–{100 * high:.1f})"


def line(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells: str) -> None:
    line(*cells)
    line(*["---"] * len(cells))


def weights(module: Module) -> int:
    return sum(each.numel() for each in module.parameters())


def stages(checkpoint: Checkpoint) -> list[tuple[str, dict[str, Any], int]]:
    """Each run that made a champion: the end of its config's name, its record, and how many weights it trained."""
    if not (strategist := getattr(checkpoint, "strategist", None)):
        records = [checkpoint.training]
        while earlier := records[0].get("started_from"):
            records.insert(0, earlier)
        return [("", record, weights(checkpoint.network)) for record in records]
    training, reader = checkpoint.training, weights(strategist.reader) if strategist.reader else 0
    return [
        ("", training["network"], weights(checkpoint.network)),
        ("-strategist", training["strategist"], weights(strategist) - reader),
        ("-reader", training, weights(strategist)),
    ]


def mark(agent: str, preset: str, opponent: str) -> str:
    return " †" * trained_against(make_agent(agent, preset), make_agent(opponent, preset))


def cost() -> None:
    header("config", "steps", "minutes", "CPU minutes", "weights", "file", "opponents in training")
    for preset in PRESETS:
        checkpoint = make_agent("champion", preset).checkpoint
        for ending, training, trained in stages(checkpoint):
            met = ", ".join(f"`{name}`" for name in dict.fromkeys(training["config"]["env"]["opponents"]))
            size = "the same" if ending else f"{checkpoint.path.stat().st_size / 1e3:,.0f} KB"
            seconds = training["seconds"], training["cpu_seconds"] * training["processes"]
            minutes = (f"{each / 60:.0f}" for each in seconds)
            line(
                f"`champion-{preset}{ending}`", f"{training['steps'] / 1e6:.0f} M", *minutes, f"{trained:,}", size, met
            )


def tables() -> None:
    header("preset", "players", "parity", "against `closer`", "cut off among champions")
    for name, preset in PRESETS.items():
        for players in preset.player_counts:
            result, alone = evaluate("champion", ["closer", "champion"], name, GAMES, SEED, players=players)
            won = share(result) + mark("champion", name, "closer")
            line(f"`{name}`", players, f"{result.parity:.1%}", won, f"{alone.truncated} of {alone.games:,}")


def succession() -> None:
    header("preset", "parity", "`champion` at a table of `champion-v0`", "`champion-v0` at a table of `champion`")
    for preset in PRESETS:
        pair = ("champion", "champion-v0")
        results = [evaluate(agent, against, preset, GAMES, SEED)[0] for agent, against in (pair, pair[::-1])]
        line(f"`{preset}`", f"{results[0].parity:.0%}", *map(share, results))


def rivals() -> None:
    header("game", "agent", "against", "games", "win share")
    for preset, agent, against, games, partner in (
        ("authors", "champion", "counter", GAMES, None),
        ("authors", "champion", "search", GAMES_WITH_SEARCH, None),
        ("authors", "search", "closer", GAMES_WITH_SEARCH, None),
        ("literature", "champion", "closer", GAMES, "closer"),
    ):
        result = evaluate(agent, against, preset, games, SEED, partner=partner)[0]
        who = f"`{agent}`" + (f" with `{partner}` partners" if partner else "")
        line(f"`{preset}`", who, f"`{against}`{mark(agent, preset, against)}", f"{result.games:,}", share(result))


def habits() -> None:
    for preset in ("authors", "literature"):
        played = evaluate("champion", "closer", preset, GAMES, SEED, compare="closer", explain=True)
        rows = [([f"`{result.agent}`"], result.habits["agent"]) for result in played]
        print(habits_table([f"`{preset}`, against `closer`"], rows, claims=played.rules.teams).markdown(), end="\n\n")


if __name__ == "__main__":
    for part in (cost, tables, succession, rivals, habits):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
            print()
