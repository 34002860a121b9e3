"""An agent's likeliest moves in a recorded position, beside the move that was played there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.game import Game
from authors_env.play.adviser import Adviser
from authors_env.play.chances import success_percent
from authors_env.play.reasons import reason_for
from authors_env.view import View

MOVES_LISTED = 5
_ROUNDING = 1e-5


@runtime_checkable
class Network(Protocol):
    """An agent with a policy and a value. Naming its class here would import torch for every other agent too."""

    def assess(self, view: View) -> tuple[NDArray[np.float64], float]:
        """The policy's probability of each action in `view`, and the return that the network expects."""


@dataclass(frozen=True)
class Candidate:
    """One move of a ranking.

    Attributes:
        move: The move as text, with a claim whole.
        chance: The chance, in percent, that it hits or is right. It is None for a move that cannot fail.
        reason: What speaks for it.
        probability: How likely the agent is to choose it, or None if the agent cannot say. For a network this is
            its policy's probability, even where it always plays its best move.
        best: Whether the agent likes no other move better.
        played: Whether this is the move of the recorded game.
    """

    move: str
    chance: int | None
    reason: str
    probability: float | None
    best: bool
    played: bool


@dataclass(frozen=True)
class Ranking:
    """What one agent makes of a position.

    Attributes:
        agent: The agent's name.
        moves: Its likeliest moves, and the move played if that is not among them.
        ties: How many moves it likes best, or None if it cannot say.
        value: The return that a network expects for the side on turn.
        unit: What that return is measured in.
    """

    agent: str
    moves: list[Candidate]
    ties: int | None = None
    value: float | None = None
    unit: str | None = None


def rank_moves(adviser: Adviser, game: Game, played: str | None) -> Ranking:
    """Rank the moves of the seat on turn in `game` by what `adviser` thinks. The move `played` is always listed."""
    agent, view = adviser.agent, game.view(game.turn)
    # A replay that stops within a claim holds it in steps, and then steps are what is compared.
    in_steps = bool(view.open_claim) or played in [f"claim {book}" for book in view.books_in_play]

    def candidate(move: str, probability: float | None, best: bool) -> Candidate:
        reason = reason_for(view, move, to_mover=False)
        return Candidate(move, success_percent(view, move), reason, probability, best, move == played)

    if not (isinstance(agent, Network) or agent.has_probabilities):
        hint = adviser.hint(game, to_mover=False, in_steps=in_steps)
        moves = [replace(candidate(hint.move, None, True), reason=hint.reason)]
        if played and played != hint.move:
            moves.append(candidate(played, None, False))
        return Ranking(agent.name, moves)

    probabilities, value = _policy(agent, adviser.copy_of(game).view(view.seat))
    is_best = _is_best(probabilities)

    def weighed(actions: Sequence[int]) -> Candidate:
        move = view.describe(actions[0])
        if move.startswith("claim") and not in_steps:
            return candidate(*_whole_claim(adviser, game, actions))
        return candidate(move, float(probabilities[actions[0]]), bool(is_best[actions[0]]))

    played_actions = view.to_actions(played) if played else []
    # Among equals the move played comes first, or a long tie could push it off the list.
    order = sorted(
        np.flatnonzero(probabilities).tolist(),
        key=lambda action: (not (is_best[action] and action in played_actions[:1]), -probabilities[action]),
    )
    listed = [weighed([action]) for action in order[:MOVES_LISTED]]
    if played and not any(one.played for one in listed):
        listed.append(weighed(played_actions))
    unit = None if value is None else _value_unit(agent)
    return Ranking(agent.name, listed, int(is_best.sum()), value, unit)


def _policy(agent: Agent, view: View) -> tuple[NDArray[np.float64], float | None]:
    return agent.assess(view) if isinstance(agent, Network) else (agent.probabilities(view), None)


def _is_best(probabilities: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Marks the likeliest action, and any that only rounding tells from it."""
    return np.asarray(probabilities >= probabilities.max() * (1 - _ROUNDING))


def _whole_claim(adviser: Adviser, game: Game, first_actions: Sequence[int]) -> tuple[str, float, bool]:
    """The claim that begins so and goes on as the agent likes best, its probability, and whether each step is best."""
    copy, seat, given = adviser.copy_of(game), game.turn, iter(first_actions)
    probability, best = 1.0, True
    while True:
        probabilities, _ = _policy(adviser.agent, copy.view(seat))
        action = next(given, int(probabilities.argmax()))
        probability *= float(probabilities[action])
        best &= bool(_is_best(probabilities)[action])
        copy.play_action(action)
        if not copy.view(seat).open_claim:
            return copy.moves[-1], probability, best


def _value_unit(agent: Agent) -> str:
    """What a network's value is measured in, from the config that its checkpoint records."""
    try:
        config = agent.checkpoint.training["config"]  # type: ignore[attr-defined]
        reward, bonus = config["env"]["reward"], float(config["env"].get("win_bonus", 0))
        discounted = config["ppo"]["gamma"] < 1
    except (AttributeError, KeyError, TypeError, ValueError):
        return "This is in the reward that the network was trained on."
    if reward == "win":
        unit = f"A certain win is +1, and a certain loss is −{1 / (agent.rules.sides - 1):.2g}"
    else:
        rival = "the other side" if agent.rules.sides == 2 else "the average rival"
        unit = f"This counts the books still to gain on {rival}"
        unit += f", with a win worth {bonus:g} more" if bonus else ""
    return f"{unit}{'; later rewards count for less' if discounted else ''}."
