"""Our agents as OpenSpiel policies."""

import numpy as np
from numpy.typing import NDArray
from open_spiel.python.policy import Policy

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent
from authors_env.errors import AuthorsError, brief
from authors_env.openspiel.games import SpielGame, SpielState
from authors_env.support.values import whole
from authors_env.view import View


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
        if self.agent.has_probabilities:
            return self.agent.probabilities(view)
        actions = [self.agent.action(view) for _ in range(self._tries)]
        return np.bincount(actions, minlength=view.rules.num_actions) / self._tries


def as_policy(agent: object, game: SpielGame, *, seed: int = 0, tries: int = 100, **options: object) -> AgentPolicy:
    """An agent as an OpenSpiel `Policy` for all seats. It must decide from the view alone.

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
