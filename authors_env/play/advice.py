"""What an agent would do, and how likely a move is to succeed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.game import Game
from authors_env.moves import parse_move
from authors_env.play.follower import Follower
from authors_env.view import View


@dataclass(frozen=True)
class Hint:
    agent: str
    move: str
    chance: int | None  # in percent; None for a pass


def play_whole_move(game: Game, agent: Agent) -> None:
    """Let the agent move for the seat on turn, through every step of a claim."""
    seat = game.turn
    game.play_action(agent.action(game.view(seat)))
    while (view := game.view(seat)).open_claim:
        game.play_action(agent.action(view))


def whole_move(game: Game, agent: Agent, follower: Follower | None = None) -> str:
    """The move that the agent would make. It is tried on a copy, since a claim takes several steps.

    Keep a `follower` for the game, and an agent with a memory is shown each earlier decision only once.
    """
    trial = (follower or Follower.of(agent, game)).trial(game)
    view = trial.view(game.turn)
    action = agent.action(view)
    if view.open_claim or view.describe(action).startswith("claim"):
        trial.play_action(action)
        if trial.view(view.seat).open_claim:
            play_whole_move(trial, agent)
        return trial.moves[-1]
    return view.describe(action)


def percent(chances: NDArray[np.floating], sure: NDArray[np.bool_], ruled_out: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Whole percents, with 0 and 100 kept for what is certain."""
    return np.where(sure, 100, np.where(ruled_out, 0, np.clip(np.rint(100 * chances), 1, 99))).astype(np.int64)


def card_percents(view: View) -> NDArray[np.int64]:
    """The belief, as [place, card]."""
    known = view.knowledge()
    return percent(view.belief(), known.holds, known.lacks)


def hit_percents(view: View) -> NDArray[np.int64]:
    """The chance that an ask hits, as [place, card or rank]. A rank's is an estimate, from its cards one by one."""
    if view.rules.ask == "card":
        return card_percents(view)
    known, by_book = view.knowledge(), (view.rules.players + 1, len(view.rules.deck.books), -1)
    none = (1 - view.belief()).reshape(by_book).prod(axis=2)
    return percent(1 - none, known.holds_some, np.asarray(known.lacks.reshape(by_book).all(axis=2)))


def success_percent(view: View, move: str) -> int | None:
    parsed = parse_move(view.rules, move)
    if parsed.verb == "ask":
        return int(hit_percents(view)[parsed.seats[0], parsed.item])
    if parsed.verb != "claim":
        return None
    first = parsed.item * view.rules.deck.book_size
    each = card_percents(view)[list(parsed.seats), range(first, first + len(parsed.seats))]
    return int(percent(np.array(view.claim_chance(move)), np.array(each.min() == 100), np.array(each.min() == 0)))


def hint(game: Game, agent: Agent, follower: Follower | None = None) -> Hint:
    move = whole_move(game, agent, follower)
    return Hint(agent.name, move, success_percent(game.view(game.turn), move))
