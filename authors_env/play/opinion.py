"""What an agent makes of a recorded position, set beside the move that was played there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.agents.scripted import Baseline
from authors_env.game import Game
from authors_env.play.advice import whole_move
from authors_env.play.follower import Follower
from authors_env.view import View

LIKELIEST = 5
# A move that a baseline picks as often as its others goes unseen about once in e**12 times.
_TRIES_A_MOVE = 12
_LEAST_TRIES = 40
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Candidate:
    """`favoured` says that the agent may play it. A claim's probability is that of its book and all its holders."""

    move: str
    probability: float | None
    favoured: bool
    played: bool


@dataclass(frozen=True)
class Opinion:
    """`ties` counts the moves among which a baseline picks at random; it is None where that cannot be known."""

    agent: str
    seat: int
    moves: list[Candidate]
    ties: int | None = None
    value: float | None = None
    unit: str | None = None


def _value_unit(agent: Agent) -> str:
    """What a network's value is measured in, from the config that its checkpoint records."""
    try:
        config = agent.checkpoint.training["config"]  # type: ignore[attr-defined]
        reward, bonus = config["env"]["reward"], float(config["env"].get("win_bonus", 0))
        discounted = ", discounted" if config["ppo"]["gamma"] < 1 else ""
    except (AttributeError, KeyError, TypeError, ValueError):
        return "in the reward that the network was trained on"
    if reward == "win":
        return f"where a win is +1 and a loss is −{1 / (agent.rules.sides - 1):.2g}{discounted}"
    rival = "the other side" if agent.rules.sides == 2 else "the average rival"
    return f"books still to gain on {rival}" + (f", with a win worth {bonus:g} more" if bonus else "") + discounted


def _best_actions(probabilities: NDArray[np.float64]) -> list[int]:
    """The likeliest action, and any that only rounding tells from it."""
    return list(np.flatnonzero(probabilities >= probabilities.max() * (1 - _ROUNDING)).tolist())


def _tied_actions(agent: Baseline, view: View) -> list[int]:
    """Every action that a baseline may pick here, found by asking it until nothing new comes up."""
    found: set[int] = set()
    fruitless = 0
    while fruitless < max(_LEAST_TRIES, _TRIES_A_MOVE * len(found)):
        action = agent.action(view)
        fruitless = fruitless + 1 if action in found else 0
        found.add(action)
    return sorted(found)


class Critic:
    """Gives an agent's opinions of one game, which `start` holds before its first move."""

    def __init__(self, agent: Agent, start: Game) -> None:
        self._agent: Any = agent
        self._follower = Follower(agent, start)

    def opinion(self, game: Game, played: str | None) -> Opinion:
        """The agent's best moves for the seat on turn. `played` is always among the moves listed."""
        view = game.view(game.turn)
        # A replay that stops within a claim holds it in steps, and then steps are what is compared.
        in_steps = bool(view.open_claim) or played in [f"claim {book}" for book in view.books_in_play]
        judge = self._by_probability if hasattr(self._agent, "assess") else self._by_choice
        return judge(game, played, in_steps=in_steps)

    def _by_choice(self, game: Game, played: str | None, *, in_steps: bool) -> Opinion:
        agent, view = self._agent, game.view(game.turn)
        tied = _tied_actions(agent, view) if isinstance(agent, Baseline) else []
        if len(tied) > 1:
            moves = sorted(map(view.describe, tied), key=lambda move: move != played)[:LIKELIEST]
        elif in_steps:
            moves = [view.describe(agent.action(self._follower.trial(game).view(view.seat)))]
        else:
            moves = [whole_move(game, agent, self._follower)]
        listed = [Candidate(move, None, True, move == played) for move in moves]
        if played is not None and played not in moves:
            listed.append(Candidate(played, None, False, True))
        return Opinion(agent.name, view.seat, listed, len(tied) or None)

    def _by_probability(self, game: Game, played: str | None, *, in_steps: bool) -> Opinion:
        view = self._follower.trial(game).view(game.turn)
        probabilities, value = self._agent.assess(view)
        legal = np.flatnonzero(view.action_mask()).tolist()
        best, listed = _best_actions(probabilities), []
        for action in sorted(legal, key=lambda action: -probabilities[action])[:LIKELIEST]:
            move, chance = view.describe(action), float(probabilities[action])
            if move.startswith("claim") and not in_steps:
                move, chance = self._claim(game, [action])
            listed.append(Candidate(move, chance, action in best, move == played))
        if played is not None and not any(candidate.played for candidate in listed):
            first, *namings = actions = view.to_actions(played)
            chance = self._claim(game, actions)[1] if namings else float(probabilities[first])
            listed.append(Candidate(played, chance, first in best and not namings, True))
        return Opinion(self._agent.name, view.seat, listed, None, float(value), _value_unit(self._agent))

    def _claim(self, game: Game, first_actions: Sequence[int]) -> tuple[str, float]:
        """The whole claim that begins so and goes on as the network likes best, and its probability."""
        trial, seat, chance, given = self._follower.trial(game), game.turn, 1.0, iter(first_actions)
        while True:
            probabilities, _ = self._agent.assess(trial.view(seat))
            action = next(given, _best_actions(probabilities)[0])
            chance *= float(probabilities[action])
            trial.play_action(action)
            if not trial.view(seat).open_claim:
                return trial.moves[-1], chance
