"""An observation, decoded as docs/observations.md says, matches the game."""

import itertools
import random
import re
from pathlib import Path

import numpy as np
import pytest
from env_helpers import every_preset
from mixes import lively_action, truth

import authors_env
from authors_env import Rules, observation_layout, state_layout
from authors_env.engine.log import EVENT_KINDS
from authors_env.events import Ask, BookLaid, Claim, Deal, Pass, Refill
from authors_env.observation.layout import EVENT_COLUMNS, LEVELS, PART_NAMES

PAGE = (Path(__file__).parents[2] / "docs" / "observations.md").read_text(encoding="utf-8")


def table(first_heading):
    """The cells of the page's table whose first column has this heading."""
    lines = re.search(rf"^\| {first_heading} \|.*\n\|[-|]+\n((?:\|.*\n)+)", PAGE, re.MULTILINE)[1].splitlines()
    return [[cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines]


def published_shapes(rules, level, history_length, recall):
    letters = {
        "P": rules.players, "P − 1": rules.players - 1, "P + 1": rules.players + 1, "S": rules.sides,
        "C": len(rules.deck.cards), "B": len(rules.deck.books), "H": history_length, "1": 1, "6": 6, "8": 8,
    }  # fmt: skip
    present = {"always": True, "matches, tie-breaks": rules.target_books or rules.tiebreak, "Literature": rules.teams}
    present |= {name: LEVELS.index(level) >= LEVELS.index(name) for name in LEVELS}
    present["with a stock"] = rules.stock_size
    return [
        (name, tuple(letters[letter] for letter in shape.split(" × ")))
        for name, shape, when, _ in table("part") + table("appended part") * recall
        if present[when]
    ]


@every_preset
@pytest.mark.parametrize("options", [{}, {"target_books": 9}, {"tiebreak": True, "players": 6}])
def test_the_published_table_is_the_layout(game, options):
    rules = Rules.preset(game, **options)
    for level, recall in itertools.product(LEVELS, (False, True)):
        layout = observation_layout(rules, observation=level, history_length=5, recall=recall)
        assert published_shapes(rules, level, 5, recall) == [(name, part.shape) for name, part in layout.items()]


def test_the_published_names_numbers_and_sizes_are_the_codes():
    assert [row[0] for row in table("part") + table("appended part")] == list(PART_NAMES)
    assert [(int(row[0]), row[1]) for row in table("`kind`")] == list(enumerate(EVENT_KINDS))
    assert ", ".join(f"`{column}`" for column in EVENT_COLUMNS) in PAGE
    for game, _, players, actions, *sizes in table("`game`"):
        rules = Rules.preset(game)
        lengths = [authors_env.BatchEnv(game, observation=level).single_observation_space.shape[0] for level in LEVELS]
        assert [int(cell.replace(",", "")) for cell in (players, actions, *sizes)] == [
            rules.players,
            rules.num_actions,
            *lengths,
        ]


def decoded(vector, layout):
    assert len(vector) == sum(np.prod(part.shape) for part in layout.values())
    return {name: vector[part.slice].reshape(part.shape) for name, part in layout.items()}


def event_row(rules, event, seat):
    deck, other, book, cards, number = rules.deck, getattr(event, "target", event.seat), 0, 0, 0
    if isinstance(event, Ask):
        kind = "hit" if event.hit else "lucky" if event.lucky else "miss"
        book = (
            deck.books.index(event.wanted) if rules.ask == "rank" else deck.cards.index(event.wanted) // deck.book_size
        )
        wanted = deck.book_cards(book) if rules.ask == "rank" else [event.wanted]
        shown = event.given or ([event.lucky] if event.lucky else wanted)
        cards, number = sum(1 << deck.book_cards(book).index(card) for card in shown), len(event.given) or event.drew
    elif isinstance(event, BookLaid | Claim):
        kind, book = f"claim {event.outcome}" if isinstance(event, Claim) else "book", deck.books.index(event.book)
    elif isinstance(event, Pass):
        kind = "forced pass" if event.forced else "pass"
    else:
        kind, number = ("refill", event.count) if isinstance(event, Refill) else ("deal", event.tiebreak)
    return [
        EVENT_KINDS.index(kind),
        (event.seat - seat) % rules.players,
        (other - seat) % rules.players,
        book,
        cards,
        number,
    ]


def expected_table(game, seat):
    """The public parts, with seats counted from `seat`."""
    rules, mover = game.rules, game.view(game.turn)
    seats = [(seat + steps) % rules.players for steps in range(rules.players)]
    sides = [other % rules.sides for other in seats[: rules.sides]]
    claim = mover.open_claim
    holders = (
        [[holder == other for other in seats] for holder in claim.holders] if claim else np.zeros((6, rules.players))
    )
    return {
        "hand_sizes": [game.hand_sizes[other] for other in seats],
        "stock": [game.stock_size],
        "in_play": [book in game.books_in_play for book in rules.deck.books],
        "books": [game.hand_books[side] for side in sides],
        "turn": [other == game.turn and not game.over for other in seats],
        "asks": [len(asks_of_this_hand(game)) / rules.max_asks],
        "totals": [game.books[side] for side in sides],
        "contenders": [side in game.contenders for side in sides],
        "final_claimer": [game.final_claimer is not None],
        "claim_book": [bool(claim) and book == claim.book for book in rules.deck.books],
        "claim_card": [bool(claim) and place == claim.holders.index(None) for place in range(6)],
        "claim_holders": holders,
    }


def asks_of_this_hand(game):
    history = game.history
    start = max(index for index, event in enumerate(history) if isinstance(event, Deal))
    return [event for event in history[start:] if isinstance(event, Ask)]


def expected_observation(game, seat):
    rules, view = game.rules, game.view(seat)
    seats = [(seat + steps) % rules.players for steps in range(rules.players)]
    own, public = view.knowledge(), view.knowledge(public=True)
    events = [event_row(rules, event, seat) for event in game.history[::-1][:16]]
    asked = np.zeros((rules.players, len(rules.deck.books)))
    for ask in asks_of_this_hand(game):
        asked[ask.seat, event_row(rules, ask, 0)[3]] += 1
    parts = expected_table(game, seat)
    if seat != game.turn:
        parts |= {name: np.zeros_like(value) for name, value in parts.items() if name.startswith("claim_")}
    return parts | {
        "hand": truth(game)[seat],
        "events": events + [[0] * 6] * (16 - len(events)),
        "known": (own.holds.astype(int) - own.lacks)[seats[1:]],
        "holds_some": own.holds_some[seats[1:]],
        "exposed": public.holds[seat].astype(int) - public.lacks[seat],
        "exposed_some": public.holds_some[seat],
        "asked": np.minimum(asked[seats], 15),
        "belief": view.belief()[[*seats, rules.players]],
        "table_belief": view.belief(public=True)[seats],
    }


def assert_parts(found, expected):
    for name, values in found.items():
        if name == "table_belief":
            # The observation holds a cheaper estimate than the view's, which rules out the same cards.
            assert np.array_equal(values == 0, expected[name] == 0)
            assert np.abs(values - expected[name]).mean() < 0.02
        else:
            assert np.allclose(values, expected[name], atol=1e-6), name


@every_preset
@pytest.mark.parametrize("match", [False, True])
def test_a_decoded_observation_and_state_match_the_game(game, match):
    lucky = {"lucky_draw": True} if match and Rules.preset(game).stock_size else {}
    env, rng = authors_env.env(game, target_books=9 if match else None, **lucky), random.Random(0)
    env.reset(seed=1)
    rules, played = env.rules, env.game
    for _ in range(150):
        for seat in {played.turn, rng.randrange(rules.players)}:
            found = decoded(env.observe(f"player_{seat}")["observation"], observation_layout(rules))
            assert_parts(found, expected_observation(played, seat))
        depths = [played.stock.index(card) + 1 if card in played.stock else 0 for card in rules.deck.cards]
        whole = expected_table(played, 0) | {"hands": truth(played)[:-1], "stock_order": depths}
        assert_parts(decoded(env.state(), state_layout(rules)), whole)
        if played.over:
            break
        env.step(lively_action(played, rng))


@every_preset
def test_actions_are_numbered_as_published(game):
    env = authors_env.env(game)
    env.reset(seed=0)
    while env.game.turn == 0:
        env.step(env.last()[0]["action_mask"].argmax())
    rules, view = env.rules, env.game.view(env.game.turn)
    items = rules.deck.books if game == "go-fish" else rules.deck.cards
    seats = [(view.seat + steps) % rules.players for steps in range(rules.players)]
    moves = [f"ask {seat} {item}" for seat in seats[1:] for item in items]
    if rules.teams:
        moves += [f"claim {book}" for book in rules.deck.books] + [f"pass {seat}" for seat in seats]
    assert [view.describe(action) for action in range(env.action_space("player_0").n)] == moves
