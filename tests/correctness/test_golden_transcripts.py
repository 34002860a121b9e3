"""One whole game of each preset, word for word. It pins the shuffle, the order of legal moves and the sentences."""

import hashlib
from pathlib import Path

import pytest

from authors_env import Game
from authors_env.rules import PRESETS

FOLDER = Path(__file__).parent.parent / "data" / "transcripts"


def transcript(preset):
    """The moves are picked by a hash, so that they depend on no agent and no random generator."""
    game = Game(preset, seed=1)
    lines, told = [f"seat {seat}: {' '.join(game.hand(seat))}" for seat in range(game.rules.players)], 0
    lines.append(" ".join(["stock:", *game.stock]))
    while not game.over:
        noise = int.from_bytes(hashlib.sha256("\n".join(lines).encode()).digest(), "big")
        legal = game.legal_moves()
        asks = [move.split() for move in legal if move.startswith("ask")]
        hits = [" ".join(ask) for ask in asks if any(card.startswith(ask[2]) for card in game.hand(int(ask[1])))]
        moves = hits if hits and noise % 3 else legal
        move = moves[noise // 3 % len(moves)]
        game.play(move)
        lines += [f"> {move} (1 of {len(legal)})", *map(str, game.history[told:])]
        told = len(game.history)
    return "\n".join([*lines, f"books {game.books}, winners {game.winners}", ""])


@pytest.mark.parametrize("preset", PRESETS)
def test_the_transcript_is_unchanged(preset):
    assert transcript(preset) == (FOLDER / f"{preset}.txt").read_text(encoding="utf-8")
