"""A search agent on `view.sample_games`. It tries a few asks in games that it cannot tell from the real one, lets a
simple policy play each game on for a round, and makes the ask that did best.

python examples/search_agent.py [GAMES]
"""

import sys

import numpy as np

import authors_env
from authors_env import Game, Rules, View, make_agent

POLICY = "counter"


class RolloutSearch:
    """One is built for each seat and game.

    Args:
        rules: The rules of the game.
        seed: Fixes the sampled games and the policy's choices.
        samples: In how many games each ask is tried.
        width: How many asks are tried.
    """

    def __init__(self, rules: Rules, seed: int, samples: int = 16, width: int = 5) -> None:
        self.rules, self.samples, self.width = rules, samples, width
        self.policy = make_agent(POLICY, rules, seed=seed)
        self.random = np.random.default_rng(seed)

    def act(self, view: View) -> str:
        usual = self.policy.act(view)
        if not usual.startswith("ask"):
            return usual  # the policy makes the claims and passes of Literature
        asks = self.likeliest_asks(view)
        # Every ask meets the same games, so that the deals add less noise to their differences.
        games = view.sample_games(self.samples, seed=int(self.random.integers(2**63)))
        return max(asks, key=lambda ask: sum(self.roll_out(game.copy(), ask) for game in games))

    def likeliest_asks(self, view: View) -> list[str]:
        """The ask likeliest to hit in each book, for the books of which this seat holds most."""
        deck, belief = self.rules.deck, view.belief()
        best: dict[int, tuple[float, str]] = {}
        for move in view.legal_moves():
            if move.startswith("ask"):
                _, target, wanted = move.split()
                cards = [card for card, name in enumerate(deck.cards) if name.startswith(wanted)]
                book = cards[0] // deck.book_size
                best[book] = max(best.get(book, (0.0, move)), (belief[int(target), cards].sum(), move))
        held = np.bincount([deck.cards.index(card) // deck.book_size for card in view.hand])
        books = [book for book, (chance, _) in best.items() if chance > 0] or list(best)
        books.sort(key=lambda book: held[book] * best[book][0], reverse=True)
        return [best[book][1] for book in books[: self.width]]

    def roll_out(self, game: Game, ask: str) -> float:
        """The mover's lead in books, after this ask and then the policy's play until a round has gone by."""
        side, turns = self.rules.side(game.turn), 0
        mover = game.turn
        game.play(ask)
        while not game.over:
            turns += game.turn != mover
            if turns > self.rules.players:
                break
            # Each seat plays from its own view, so nobody gains from what the sample happens to hold.
            mover = game.turn
            game.play_action(self.policy.action(game.view(mover)))
        return game.books[side] - sum(game.books) / self.rules.sides


def main(games: int = 200, game: str | Rules = "authors") -> None:
    print(authors_env.evaluate(RolloutSearch, against=POLICY, game=game, games=games, seed=0))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
