"""Our agents as OpenSpiel policies."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from open_spiel.python.policy import Policy

from authors_env.agents.base import Agent
from authors_env.agents.mixture import MixtureAgent
from authors_env.agents.names import make_agent
from authors_env.errors import AuthorsError, brief
from authors_env.game import View, own_decisions
from authors_env.openspiel.games import SpielGame, SpielState
from authors_env.support.values import whole


def _shown(view: View, with_earlier: bool) -> Iterable[View]:
    """Solvers ask about positions in any order, so an agent with a memory must first be led through the game."""
    return (decision for decision, _ in own_decisions(view)) if with_earlier else [view]


class AgentPolicy(Policy):
    """An agent as a policy. It is asked once about each information state, so its answer never changes."""

    def __init__(self, game: SpielGame, agent: Agent, tries: int) -> None:
        super().__init__(game, list(range(game.num_players())))
        self.agent, self._tries = agent, tries
        self._known: dict[str, dict[int, float]] = {}

    def action_probabilities(self, state: SpielState, player_id: int | None = None) -> dict[int, float]:
        """The chance of each legal action in `state`, for the seat `player_id` or else the one on turn."""
        seat = state.current_player() if player_id is None else player_id
        key = state.information_state_string(seat)
        if key not in self._known:
            legal = state.legal_actions(seat)
            chances = self._chances(state.view(seat))[legal].tolist() if len(legal) > 1 else [1.0] * len(legal)
            self._known[key] = dict(zip(legal, chances, strict=True))
        return dict(self._known[key])

    def _chances(self, view: View) -> NDArray[np.float64]:
        agent = self.agent
        if agent.has_probabilities:
            # A mixture goes through the earlier decisions itself.
            recalls = agent.remembers and not isinstance(agent, MixtureAgent)
            return [agent.probabilities(decision) for decision in _shown(view, recalls)][-1]
        counts = np.zeros(view.rules.num_actions)
        for _ in range(self._tries):
            actions = [agent.action(decision) for decision in _shown(view, agent.remembers)]
            counts[actions[-1]] += 1
        return counts / self._tries


def as_policy(agent: object, game: SpielGame, *, seed: int = 0, tries: int = 100, **options: object) -> AgentPolicy:
    """An agent as an OpenSpiel `Policy` for all seats. One with a memory is first shown its earlier decisions.

    Args:
        agent: Anything that `make_agent` takes.
        game: A game from `load_game`.
        seed: The agent's seed.
        tries: How often to ask for a move, where the agent cannot give its probabilities itself.
        **options: The agent's options, as `make_agent` takes them.
    """
    if not isinstance(game, SpielGame):
        raise AuthorsError(f"as_policy takes a game from authors_env.openspiel.load_game, not {brief(game)}")
    return AgentPolicy(game, make_agent(agent, game.rules, seed, **options), whole("tries", tries, 1))
