"""Our side of the benchmark. A workload is a generator: each `next` does a little work and yields its decisions."""

import itertools
import random
from collections.abc import Callable, Iterator

import numpy as np
from pettingzoo import AECEnv

from authors_env.arena.evaluation import evaluate
from authors_env.bench.kernels import choose_randomly, play_random_games, step_randomly
from authors_env.envs.aec import env
from authors_env.envs.batch import BatchEnv
from authors_env.envs.vector import OneSeatVectorEnv
from authors_env.rules import Rules
from authors_env.tables.tables import Rows, Tables

Workload = Iterator[int]
GAMES = 1024
_SETTLING_STEPS = 200  # so that a batch's games are no longer all at the same stage


def compiled_games(rules: Rules) -> Workload:
    """Whole random games on the bare engine, with no observations."""
    tables = Tables(rules, 1)
    for key in itertools.count():
        yield play_random_games(tables.spec, tables.games, key, 200)


def _stepped(tables: Tables, step: Callable[[Rows], object]) -> Workload:
    actions = np.empty(tables.count, np.int64)
    for key in itertools.count():
        choose_randomly(tables.spec, tables.games, key, actions)
        step(actions)
        if key >= _SETTLING_STEPS:
            yield tables.count


def batch(rules: Rules, observation: str, *, reuse_buffers: bool = True, threads: int = 1) -> Workload:
    """`BatchEnv` with random actions in every seat. The arguments are its own."""
    games = BatchEnv(rules, GAMES, 0, observation=observation, reuse_buffers=reuse_buffers, threads=threads)
    games.reset()
    yield from _stepped(games.tables, games.step)


def one_seat_vector(rules: Rules) -> Workload:
    """The Gymnasium vector env against closers, with a learner who plays at random. It counts the learner's steps."""
    games = OneSeatVectorEnv(rules, GAMES, autoreset_mode="SameStep", reuse_buffers=True, threads=1)
    games.reset(seed=0)
    yield from _stepped(games._episodes.tables, games.step)


def aec_loop(table: AECEnv) -> Workload:
    """The loop of PettingZoo's documentation, for ours and for theirs."""
    chooser = random.Random(0)
    table.reset(seed=0)
    while True:
        decisions = 0
        for _ in table.agent_iter():
            seen, _, terminated, truncated, _ = table.last()
            if terminated or truncated:
                table.step(None)
            else:
                table.step(chooser.choice(seen["action_mask"].nonzero()[0]))
                decisions += 1
        table.reset()
        yield decisions


def aec(rules: Rules) -> Workload:
    """Our AEC env, in the loop of `aec_loop`."""
    yield from aec_loop(env(game=rules))


def evaluation(rules: Rules, threads: int) -> Workload:
    """`evaluate` among closers, on this many `threads`. It counts games, not decisions."""
    for seed in itertools.count():
        played = evaluate("closer", "closer", rules, 4096, seed, threads=threads, progress=False)
        if played.interrupted:
            raise KeyboardInterrupt
        yield played[0].games


def engine_steps(rules: Rules, games: int) -> Workload:
    """One random move in each of this many `games` at a time, to show what a batch beyond the caches costs."""
    tables = Tables(rules, games)
    for key in itertools.count():
        step_randomly(tables.spec, tables.games, key)
        if key >= _SETTLING_STEPS:
            yield games


def endless_misses(asks_before: int) -> Workload:
    """Bluffing players who ask for their own cards, timed over 50 asks that follow `asks_before` others."""
    tables = Tables(Rules("authors", bluff=True, max_asks=10_000), GAMES, threads=1)
    tables.start(tables.all_rows, tables.all_rows, tables.all_rows)
    hands = tables.games["secret"]["hands"][:, :4]
    own_cards = np.ascontiguousarray(np.log2(hands & -hands).astype(np.int64).T)
    for ask in range(asks_before):
        tables.advance(own_cards[ask % 4])
    start = tables.games.copy()
    while True:
        for ask in range(asks_before, asks_before + 50):
            tables.advance(own_cards[ask % 4])
        np.copyto(tables.games.view(np.uint8), start.view(np.uint8))
        yield 50 * GAMES
