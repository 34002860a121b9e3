"""How good the belief is: against enumeration on small decks, and by calibration on each preset.

Prints the tables of docs/knowledge.md. Every figure is seeded.
"""

import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from authors_env import Game, IllegalMove, Rules, View, make_agent, score_belief
from authors_env.arena.belief_score import Calibration

PRESETS = ("authors", "authors-asked", "authors-pool", "go-fish", "literature")
SMALL_DECKS = (
    Rules.preset("authors", players=3, ranks=4),
    Rules.preset("authors", players=4, ranks=3),
    Rules.preset("authors", players=3, ranks=4, bluff=True),
    Rules.preset("authors-pool", players=3, ranks=3, suits=3, hand_size=2),
    Rules.preset("go-fish", players=3, ranks=3, suits=3, hand_size=2),
    Rules.preset("go-fish", players=2, ranks=3, suits=3, hand_size=3, lucky_draw=True),
)


def claim_calibration(agent: str, games: int, least: float = 0.05) -> Calibration:
    """At every position of Literature, the mover's best claim of each book, if its chance is `least` or more."""
    rules, forecasts, outcomes = Rules.preset("literature"), [], []
    for seed in range(games):
        game, player = Game(rules, seed=seed), make_agent(agent, rules, seed=seed)
        while not game.over:
            view, team = game.view(game.turn), game.turn % 2
            ours = view.belief()[team : rules.players : 2].reshape(rules.players // 2, len(rules.deck.books), -1)
            for book in np.flatnonzero(ours.max(axis=0).prod(axis=1) >= least / 10):
                named = team + 2 * ours[:, book].argmax(axis=0)
                chance = view.claim_chance(f"claim {rules.deck.books[book]} {' '.join(map(str, named))}")
                if chance >= least and not view.open_claim:
                    forecasts.append(chance)
                    placed = zip(rules.deck.book_cards(book), named, strict=True)
                    outcomes.append(all(card in game.hand(seat) for card, seat in placed))
            game.play_action(player.action(view))
    found = Calibration()
    found.add(np.array(forecasts), np.array(outcomes))
    return found


def _decks_that_fit(rules: Rules, deck: list[str], seat: int) -> Iterator[list[str]]:
    """Every deck that deals `seat` the same hand: each other hand once, in any one order, and every order of stock."""
    dealt = len(deck) - rules.stock_size
    hands = [range(other, dealt, rules.players) for other in range(rules.players) if other != seat]

    def fill(groups: list[range], cards: list[str]) -> Iterator[dict[int, str]]:
        if not groups:
            yield {}
            return
        for chosen in itertools.combinations(cards, len(groups[0])):
            for rest in fill(groups[1:], [card for card in cards if card not in chosen]):
                yield dict(zip(groups[0], chosen, strict=True)) | rest

    groups = hands + [range(place, place + 1) for place in range(dealt, len(deck))]
    for placed in fill(groups, [deck[place] for group in groups for place in group]):
        yield [placed.get(place, card) for place, card in enumerate(deck)]


class Gaps(NamedTuple):
    """Mean absolute errors over the entries that the belief leaves uncertain."""

    from_posterior: float
    from_uniform: float
    missed_certainties: float  # the share of those entries that enumeration settles
    false_certainties: int
    positions: int


def enumeration_gaps(rules: Rules, games: int) -> Gaps:
    """Play at random beside every deal that one seat cannot rule out, each weighted by the chance of the moves."""
    sums, entries, false_certainties, positions = np.zeros(3), 0, 0, 0
    for seed in range(games):
        game, rng, seat = Game(rules, seed=seed), random.Random(seed), seed % rules.players
        worlds = [(Game(rules, deck=deck, seed=0), 1.0) for deck in _decks_that_fit(rules, game.decks[0], seat)]
        while not game.over:
            seen = game.history, game.hand(seat)
            worlds = [(world, weight) for world, weight in worlds if (world.history, world.hand(seat)) == seen]
            belief = game.view(seat).belief()
            truths = np.array([world.state()[: belief.size] > 0 for world, _ in worlds]).reshape(-1, *belief.shape)
            uniform, posterior = truths.mean(axis=0), np.average(truths, axis=0, weights=[one[1] for one in worlds])
            doubt = (belief > 0) & (belief < 1)
            sums += [gap[doubt].sum() for gap in (abs(belief - posterior), abs(belief - uniform), uniform % 1 == 0)]
            entries, positions = entries + doubt.sum(), positions + doubt.any()
            false_certainties += int((belief != uniform)[~doubt].sum())
            action = rng.choice(np.flatnonzero(game.view(game.turn).action_mask()).tolist())
            game.play_action(action)
            worlds = list(_after(worlds, action))
    return Gaps(*(sums / entries), false_certainties, positions)


def _after(worlds: list[tuple[Game, float]], action: int) -> Iterator[tuple[Game, float]]:
    for world, weight in worlds:
        choices = world.view(world.turn).action_mask().sum()
        try:
            world.play_action(action)
        except IllegalMove:
            continue
        yield world, weight / choices


def main() -> None:
    print("| preset | players | log loss | calibration error | false certainties |\n|---|---|---|---|---|")
    for preset, agent in itertools.product(PRESETS, ("random", "closer")):
        score = score_belief(View.belief, players=agent, game=preset, games=200)
        loss = f"{score.log_loss:.3f} ± {score.interval[1] - score.log_loss:.3f}"
        print(f"| `{preset}` | `{agent}` | {loss} | {score.calibration_error:.3f} | {score.false_certainties} |")
    print("\n| players | claims | calibration error | false certainties |\n|---|---|---|---|")
    for agent in ("random", "closer"):
        claims = claim_calibration(agent, 200)
        print(f"| `{agent}` | {claims.count:,} | {claims.error:.3f} | {claims.false_certainties} |", flush=True)
    print("\n| rules | positions | from the posterior | from uniform | certainties missed | false certainties |")
    print("|---|---|---|---|---|---|")
    for rules in SMALL_DECKS:
        gaps, options = enumeration_gaps(rules, 24), (f"{name}={value}" for name, value in rules.overrides.items())
        print(
            f"| `{rules.game}` {' '.join(options)} | {gaps.positions} | {gaps.from_posterior:.3f} "
            f"| {gaps.from_uniform:.3f} | {gaps.missed_certainties:.1%} | {gaps.false_certainties} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
