"""Whether the way that an agent breaks ties tells its hand: `python benchmarks/tie_breaks.py [AGENT]...`.

In the first ask for a book, all the cards that the asker lacks are equally good. An agent that then takes the lowest
shows that it holds those below. So this counts how often the asker holds a card below the one that it asks for, and how
often one above. An even choice makes the two shares equal.
"""

import sys

import numpy as np

from authors_env import Rules, make_agent
from authors_env.bots.baselines import BASELINES
from authors_env.tables.tables import Tables

MOVES = 8  # of each game, since later most books have been asked for
GAMES, GAMES_FOR_SLOW_AGENTS = 20_000, 500


def held_below_and_above(player: object, rules: Rules, games: int) -> tuple[int, float, float]:
    """The number of first asks, and the shares of the cards below and above the asked one that the asker held."""
    agent, tables, size = make_agent(player, rules, seed=0), Tables(rules, games, record=True), rules.deck.book_size
    tables.start(tables.all_rows, tables.all_rows, tables.all_rows + games)
    untouched, places, holdings = np.ones((games, len(rules.deck.books)), np.bool_), [], []
    for _ in range(MOVES):
        rows, actions = np.flatnonzero(~tables.over), tables.waiting()
        actions[rows] = agent.choose(tables, rows)
        books, members = np.divmod(actions % len(rules.deck.cards), size)
        rows = rows[(actions[rows] < rules.num_asks) & untouched[rows, books[rows]]]
        untouched[rows, books[rows]] = False
        hands = tables.games["secret"]["hands"][rows, tables.turn[rows]]
        holdings.append(hands[:, None] >> (size * books[rows, None] + np.arange(size)) & 1)
        places.append(np.arange(size) - members[rows, None])
        tables.advance(actions)
    held, place = np.concatenate(holdings), np.concatenate(places)
    return len(held), held[place < 0].mean(), held[place > 0].mean()


if __name__ == "__main__":
    print("| agent | game | first asks | holds a lower card | holds a higher card |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or (*BASELINES, "search", "planner"):
        for game in ("authors", "literature"):
            games = GAMES if name in BASELINES else GAMES_FOR_SLOW_AGENTS
            asks, below, above = held_below_and_above(name, Rules(game), games)
            print(f"| `{name}` | {game} | {asks:,} | {below:.1%} | {above:.1%} |", flush=True)
