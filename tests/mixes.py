"""Seeded random mixes of every option, and games played under them, for the property tests."""

import random

import numpy as np

from authors_env import AuthorsError, Game, Rules
from authors_env.rules import PRESETS


def random_rules(rng):
    """Valid rules, mostly small, with every option in play."""
    while True:
        preset = rng.choice(list(PRESETS))
        values = {
            "players": PRESETS[preset].player_counts,
            "after_miss": ("left", "asked"),
            "bluff": (False, False, True),
            "target_books": (None, None, None, 1, 3, 6),
            "tiebreak": (False, True),
            "max_asks": (1, 7, 30, 150, 150, 150, 150, 150),
        }
        if PRESETS[preset].teams:
            values |= {"suits": (2, 3, 4, 4, 4), "eights": (False, True), "misplaced": ("void", "lost")}
        else:
            values |= {
                "ranks": (2, 3, 4, 5, 6, 8, 13),
                "suits": (2, 3, 4, 4),
                "hand_size": (1, 2, 3, 4, 5, 7) if PRESETS[preset].has_pool else (None, None, 1, 2, 3, 5),
                "refill": (1, 2, 3, 5, 60),
                "lucky_draw": (False, True),
                "end_on_empty_hand": (False,) * 5 + (True,),
                "end_on_empty_stock": (False,) * 5 + (True,),
            }
            if rng.random() < 0.2:
                values["ask"] = ("card", "rank")
        try:
            return Rules.preset(preset, **{option: rng.choice(choices) for option, choices in values.items()})
        except AuthorsError:
            continue


def mixes(count, salt):
    """`count` pairs of fresh game and random generator. `salt` gives each test its own."""
    for seed in range(count):
        rng = random.Random(f"{salt}/{seed}")
        yield Game(random_rules(rng), seed=rng.getrandbits(32)), rng


def holder(game, card):
    return next(seat for seat in range(game.rules.players) if card in game.hand(seat))


def lively_action(game, rng):
    """A legal action. It peeks half the time, so that hits, right claims and endgames are all common."""
    rules, view = game.rules, game.view(game.turn)
    legal = np.flatnonzero(view.action_mask()).tolist()
    asks = [action for action in legal if action < rules.num_asks]
    if asks and rng.random() < 0.95:
        for action in rng.choices(asks, k=rng.choice((1, 8))):
            _, target, wanted = view.describe(action).split()
            if any(card.startswith(wanted) for card in game.hand(int(target))):
                break
        return action
    if (claim := view.open_claim) and rng.random() < 0.8:
        truth = f"name {holder(game, claim.card)}"
        legal = [action for action in legal if view.describe(action) == truth] or legal
    return rng.choice([action for action in legal if action not in asks] or legal)


def positions(game, rng, limit=250):
    """Play `game` on. At each position, the last included, yield the actions so far."""
    actions = []
    yield actions
    while not game.over and len(actions) < limit:
        actions.append(lively_action(game, rng))
        game.play_action(actions[-1])
        yield actions


def truth(game):
    """Where the cards are, as [place, card] with a last row for the stock."""
    places = [*map(game.hand, range(game.rules.players)), game.stock]
    return np.array([[card in place for card in game.rules.deck.cards] for place in map(set, places)])


def dealt(preset, hands, stock="", **options):
    """A game from text: `hands` is like "2C 3C | 2D 3D | 2H 3H". A hand written "..." takes the cards left over."""
    hands = [hand.split() for hand in hands.split("|")]
    if stock:
        options["hand_size"] = len(hands[0])
    rules = Rules.preset(preset, players=len(hands), **options)
    given = {card for hand in hands for card in hand} | set(stock.split())
    spare = (card for card in rules.deck.cards if card not in given)
    piles = [iter([card for card in hand if card != "..."]) for hand in hands]
    count = len(rules.deck.cards) - rules.stock_size
    deck = [next(piles[place % rules.players], None) or next(spare) for place in range(count)]
    return Game(rules, seed=0, deck=[*deck, *(card for card in stock.split() if card != "..."), *spare])


def played(game, moves):
    """`game`, after moves like "ask 1 2D, ask 2 2H"."""
    for move in moves.split(","):
        game.play(move)
    return game
