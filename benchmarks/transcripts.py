"""What reading a transcript costs: time by its length, and the longest search for a deck that fits.

python benchmarks/transcripts.py [GAMES]
"""

import itertools
import random
import sys
import time
from unittest import mock

from authors_env import Game, Rules, View, make_agent
from authors_env.knowledge import deck_search
from authors_env.rules import PRESETS


def only_misses(asks: int) -> str:
    game, chance = Game(Rules(max_asks=asks + 1), seed=0), random.Random(0)
    hands = [game.hand(seat) for seat in range(game.rules.players)]
    for _ in range(asks):
        game.play(chance.choice([ask for ask in game.legal_moves() if ask[-2:] not in hands[int(ask.split()[1])]]))
    return game.view(game.turn).transcript()


def cpu_seconds(text: str) -> float:
    start = time.process_time()
    View.from_transcript(text)
    return time.process_time() - start


def longest_search(games: int) -> int:
    """Over games of up to 200 asks, at every preset's table sizes in turn, with and without bluffs."""
    tables = [
        Rules(name, players=players, bluff=bluff and name != "go-fish", max_asks=200)
        for name, preset in PRESETS.items()
        for players in preset.player_counts
        for bluff in (False, True)
    ]
    steps: dict[object, int] = {}
    mend, longest = deck_search._Search._mend, 0

    def counted(search: deck_search._Search, matching: deck_search._Matching, moved: int) -> object:
        steps[search] = steps.get(search, 0) + 1
        return mend(search, matching, moved)

    for seed, rules in zip(range(games), itertools.cycle(tables)):
        game, agent = Game(rules, seed), make_agent(("random", "greedy", "closer")[seed % 3], rules, seed)
        while not game.over:
            game.play_action(agent.action(game.view(game.turn)))
        with mock.patch.object(deck_search._Search, "_mend", counted):
            View.from_transcript(game.view(seed % rules.players).transcript())
        longest = max(longest, *steps.values(), 0)
        steps.clear()
    return longest


if __name__ == "__main__":
    for length in (500, 2000, 8000):
        transcript = only_misses(length)
        print(f"{length:,} asks: {min(cpu_seconds(transcript) for _ in range(3)):.2f} CPU-seconds")
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    print(f"the longest search in {count:,} games took {longest_search(count):,} steps")
