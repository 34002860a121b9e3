"""Measures evaluation's speed and memory: `python tests/arena/measure_evaluation.py [AGENT]`. Needs a quiet machine."""

import resource
import sys
import tempfile
import time

from authors_env import Game, evaluate, get_threads, make_agent


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def search_move_milliseconds(games):
    taken = []
    for seed in range(games):
        game = Game("authors", seed=seed)
        agent = make_agent("search", game.rules, seed=seed)
        while not game.over:
            view = game.view(game.turn)
            start = time.perf_counter()
            move = agent.act(view)
            taken.append(1e3 * (time.perf_counter() - start))
            game.play(move)
    return taken


def main(network="champion", sizes=(10_000, 200_000), timed=10_000):
    print(f"{get_threads()} threads")
    # Memory comes first: the peak never falls, and torch would hide any growth.
    for games in sizes:
        with tempfile.TemporaryDirectory() as folder:
            evaluate("closer", "closer", games=games, report=folder, progress=False)
        print(f"peak memory after {games:,} games with a report: {peak_megabytes():.0f} MB")
    for agent in ("closer", network):
        evaluate(agent, "closer", "authors", games=4)
        start = time.perf_counter()
        result = evaluate(agent, "closer", "authors", games=timed, progress=False)[0]
        print(f"{agent} against closer, {result.games:,} games: {time.perf_counter() - start:.2f} s")
    search_move_milliseconds(1)  # compiles
    taken = search_move_milliseconds(20)
    print(f"search, {len(taken):,} moves: {sum(taken) / len(taken):.1f} ms on average, {max(taken):.1f} ms at most")


if __name__ == "__main__":
    main(*sys.argv[1:2])
