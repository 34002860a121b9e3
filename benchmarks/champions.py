"""Prints the tables of docs/champions.md."""

import argparse
import time
from collections.abc import Sequence
from typing import Any

from torch.nn import Module

from authors_env import Rules, evaluate, make_agent
from authors_env.arena.exhibits import habits_table
from authors_env.arena.panel import trained_against
from authors_env.arena.results import Result
from authors_env.networks.checkpoint import Checkpoint, champion_path
from authors_env.rules import PRESETS

SEED = 2026  # no champion trained on it
GAMES, GAMES_WITH_SEARCH, TIMED_GAMES = 10_000, 2_000, 2_400
RECIPES = {None: "champion", "deep-cards": "league"}  # by network
PLAYERS = sorted({players for preset in PRESETS.values() for players in preset.player_counts})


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


def succeeded(preset: str) -> bool:
    return champion_path(Rules(preset)) != champion_path(Rules(preset), version=0)


def stages(checkpoint: Checkpoint) -> list[tuple[str, dict[str, Any], int]]:
    """Each run that made a champion: its config's name, its record, and how many weights it trained."""
    name = f"{RECIPES[checkpoint.design and checkpoint.design.name]}-{checkpoint.rules.game}"
    if not (strategist := getattr(checkpoint, "strategist", None)):
        records = [checkpoint.training]
        while earlier := records[0].get("started_from"):
            records.insert(0, earlier)
        return [(name, record, weights(checkpoint.network)) for record in records]
    training, reader = checkpoint.training, weights(strategist.reader) if strategist.reader else 0
    return [
        (name, training["network"], weights(checkpoint.network)),
        (f"{name}-strategist", training["strategist"], weights(strategist) - reader),
        (f"{name}-reader", training, weights(strategist)),
    ]


def mark(agent: str, preset: str, opponent: str) -> str:
    return " †" * trained_against(make_agent(agent, preset), make_agent(opponent, preset))


def cost(presets: Sequence[str]) -> None:
    header("config", "steps", "minutes", "CPU minutes", "weights", "file", "opponents in training")
    for preset in presets:
        checkpoint = make_agent("champion", preset).checkpoint
        for index, (name, training, trained) in enumerate(stages(checkpoint)):
            met = ", ".join(f"`{name}`" for name in dict.fromkeys(training["config"]["env"]["opponents"]))
            size = "the same" if index else f"{checkpoint.path.stat().st_size / 1e3:,.0f} KB"
            seconds = training["seconds"], training["cpu_seconds"] * training["processes"]
            minutes = (f"{each / 60:.0f}" for each in seconds)
            line(f"`{name}`", f"{training['steps'] / 1e6:.0f} M", *minutes, f"{trained:,}", size, met)


def games_a_cpu_minute(agent: str, preset: str) -> float:
    evaluate(agent, agent, preset, 12, SEED)  # loads the kernels
    start = time.process_time()
    games = evaluate(agent, agent, preset, TIMED_GAMES, SEED)[0].games
    return 60 * games / (time.process_time() - start)


def speed(presets: Sequence[str]) -> None:
    header("preset", "games a CPU minute", "times as slow as `closer`")
    for preset in presets:
        champion, closer = (games_a_cpu_minute(agent, preset) for agent in ("champion", "closer"))
        line(f"`{preset}`", f"{round(champion, -2):,.0f}", f"{round(closer / champion, -1):,.0f}")


def tables(presets: Sequence[str]) -> None:
    header("preset", *(f"{players} players" for players in PLAYERS), "cut off among champions")
    for preset in presets:
        cells, among_champions = dict.fromkeys(PLAYERS, ""), []
        for players in PRESETS[preset].player_counts:
            among_champions += evaluate("champion", "champion", preset, GAMES, SEED, players=players)
            if players == Rules(preset).players:
                cells[players] = f"[leaderboard](leaderboard.md#{preset})"
            else:
                cells[players] = share(evaluate("champion", "closer", preset, GAMES, SEED, players=players)[0])
        cut_off, games = sum(each.truncated for each in among_champions), sum(each.games for each in among_champions)
        line(f"`{preset}`{mark('champion', preset, 'closer')}", *cells.values(), f"{cut_off} of {games:,}")


def succession(presets: Sequence[str]) -> None:
    header("preset", "parity", "`champion` at a table of `champion-v0`", "`champion-v0` at a table of `champion`")
    for preset in filter(succeeded, presets):
        pair = ("champion", "champion-v0")
        results = [evaluate(agent, against, preset, GAMES, SEED)[0] for agent, against in (pair, pair[::-1])]
        line(f"`{preset}`", f"{results[0].parity:.0%}", *map(share, results))


def rivals(presets: Sequence[str]) -> None:
    header("game", "agent", "against", "games", "win share")
    for preset, agent, against, games, partner in (
        ("authors", "champion", "search", GAMES_WITH_SEARCH, None),
        ("authors", "search", "closer", GAMES_WITH_SEARCH, None),
        ("literature", "champion", "closer", GAMES, "closer"),
    ):
        if preset in presets:
            result = evaluate(agent, against, preset, games, SEED, partner=partner)[0]
            who = f"`{agent}`" + (f" with `{partner}` partners" if partner else "")
            line(f"`{preset}`", who, f"`{against}`{mark(agent, preset, against)}", f"{result.games:,}", share(result))


def habits(presets: Sequence[str]) -> None:
    for preset in ("authors", "literature"):
        if preset in presets:
            played = evaluate("champion", "closer", preset, GAMES, SEED, compare="closer", explain=True)
            rows = [([f"`{result.agent}`"], result.habits["agent"]) for result in played]
            print(habits_table([f"`{preset}`, against `closer`"], rows, claims=played.rules.teams).markdown(), "\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cost, speed, tables, succession, rivals, habits)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", action="append", choices=list(parts), help="may be repeated (default: all)")
    parser.add_argument("--game", action="append", choices=list(PRESETS), help="may be repeated (default: all)")
    arguments = parser.parse_args()
    for name in arguments.table or parts:
        parts[name](arguments.game or list(PRESETS))
        print()
