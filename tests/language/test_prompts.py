"""The prompt's wording is pinned, covers every rule, and holds only what the seat knows."""

import re
from pathlib import Path

import pytest
from mixes import lively_action, mixes

from authors_env import Game, Rules, View
from authors_env.language.prompt import PROMPT_VERSION
from authors_env.language.rulebook import rulebook
from authors_env.rules import OPTIONS, PRESETS

GOLDEN = Path(__file__).parents[1] / "data" / f"prompts-v{PROMPT_VERSION}"
PINNED = {
    **{preset: Rules.preset(preset) for preset in PRESETS},
    "go-fish-house-rules": Rules.preset(
        "go-fish", players=3, ranks=5, hand_size=2, after_miss="asked", lucky_draw=True, refill=1, target_books=6
    ),
    "authors-house-rules": Rules.preset(
        "authors-pool", ranks=7, bluff=True, end_on_empty_hand=True, end_on_empty_stock=True, tiebreak=True
    ),
    "literature-house-rules": Rules.preset("literature", players=4, eights=True, misplaced="lost", after_miss="left"),
}


def next_move(game):
    """A move that depends on no agent and no random generator. Two in three are hits, where there is one."""
    legal = game.legal_moves()
    asks = [move.split() for move in legal if move.startswith("ask")]
    hits = [" ".join(ask) for ask in asks if any(card.startswith(ask[2]) for card in game.hand(int(ask[1])))]
    number = len(game.history)
    moves = hits if hits and number % 3 else legal
    return moves[number * 7 % len(moves)]


def pinned_prompts(rules):
    """A game's plain prompt after 12 moves, and the ends of its prompts for each kind of position."""
    game, parts, seen = Game(rules, seed=1), [], set()
    for number in range(rules.max_asks):
        view = game.view(game.turn)
        if number == 12:
            parts += [view.prompt(), game.view((game.turn + 1) % rules.players).prompt().rpartition("\n\n")[2]]
        kind = (tuple(sorted({move.split()[0] for move in view.legal_moves()})), bool(view.contenders))
        if number >= 12 and kind not in seen:
            seen.add(kind)
            prompt = view.prompt(legal_moves=True, deductions=True)
            parts.append(prompt[prompt.index("The position now") :])
        if game.over:
            break
        game.play(next_move(game))
    return "\n\n=====\n\n".join(parts) + "\n"


@pytest.mark.parametrize("name", PINNED)
def test_the_wording_is_that_of_its_version(name):
    assert pinned_prompts(PINNED[name]) == (GOLDEN / f"{name}.txt").read_text(encoding="utf-8")


def test_every_option_changes_the_rules_that_are_told():
    pool, literature = Rules.preset("authors-pool"), Rules.preset("literature")
    changes = {"players": 3, "ask": "rank", "hand_size": 4, "after_miss": "asked", "refill": 2, "target_books": 9}
    changes |= {"ranks": 12, "suits": 3, "max_asks": 50, "misplaced": "lost"}
    for option in OPTIONS:
        rules = pool if option in PRESETS[pool.game].applicable else literature
        assert rulebook(rules.replace(**{option: changes.get(option, True)})) != rulebook(rules), option


def test_a_prompt_is_made_from_the_view_alone():
    for game, rng in mixes(25, "prompts"):
        for _ in range(rng.randrange(40)):
            if not game.over:
                game.play_action(lively_action(game, rng))
        view = game.view(rng.randrange(game.rules.players))
        prompt = view.prompt(legal_moves=True, deductions=True)
        assert prompt == View.from_transcript(view.transcript()).prompt(legal_moves=True, deductions=True)
        assert prompt.isascii()


def test_deductions_and_legal_moves_come_only_when_asked_for():
    deck = ["2C", "2D", "2H", "3C", "3D", "2S", "4C", "4D", "3H", "4H", "4S", "3S"]
    game = Game(Rules.preset("authors", players=3, ranks=3), deck=deck)
    game.play("ask 1 2H")
    view = game.view(1)
    assert not re.search("certain|legal|Seat . holds", view.prompt())
    assert "Seat 0 holds at least one card in each of these books: 2" in view.prompt(deductions=True)
    assert "Seat 2 holds 2H" in view.prompt(deductions=True)
    assert f"Your legal moves: {', '.join(view.legal_moves())}." in view.prompt(legal_moves=True)


def test_a_drawn_card_is_told_only_to_its_drawer():
    game = Game("go-fish", seed=3)
    top = game.stock[0]
    game.play(next(move for move in game.legal_moves() if not any(c[0] == move[-1] for c in game.hand(int(move[4])))))
    assert f"You drew {top}." in game.view(0).prompt()
    assert top not in game.view(1).prompt(deductions=True)
