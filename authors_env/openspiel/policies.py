"""Our agents as OpenSpiel policies."""

from collections import Counter
from typing import Any

from open_spiel.python.policy import Policy

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent
from authors_env.bots.baselines import RANDOM
from authors_env.errors import AuthorsError, brief
from authors_env.openspiel.games import SpielGame
from authors_env.support.values import whole
from authors_env.view import View


class AgentPolicy(Policy):
    """Each information state is weighed once and remembered, so the policy is the same whenever it is asked."""

    def __init__(self, game: SpielGame, agent: Agent, tries: int) -> None:
        super().__init__(game, list(range(game.num_players())))
        self.agent, self._tries = agent, tries
        self._known: dict[str, dict[int, float]] = {}

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        seat = state.current_player() if player_id is None else player_id
        key = state.information_state_string(seat)
        if key not in self._known:
            legal = state.legal_actions(seat)
            weights = self._weights(state.view(seat), legal) if len(legal) > 1 else dict.fromkeys(legal, 1.0)
            total = sum(weights.get(action, 0.0) for action in legal)
            self._known[key] = {action: weights.get(action, 0.0) / total for action in legal}
        return dict(self._known[key])

    def _weights(self, view: View, legal: list[int]) -> dict[int, float]:
        agent: Any = self.agent
        if hasattr(agent, "assess") and agent.sample:
            return dict(enumerate(agent.assess(view)[0].tolist()))
        if hasattr(agent, "assess"):
            return {agent.action(view): 1.0}
        if agent.driver == RANDOM:
            # Whether it asks at all is not left to chance.
            action, asks = agent.action(view), [action for action in legal if action < view.rules.num_asks]
            return dict.fromkeys(asks if action in asks else [action], 1.0)
        counts = Counter(agent.action(view) for _ in range(self._tries))
        return {action: float(count) for action, count in counts.items()}


def as_policy(agent: Any, game: SpielGame, *, seed: int = 0, tries: int = 100, **options: Any) -> AgentPolicy:
    """Anything that `make_agent` takes, as a policy for all seats of a game from `load_game`.

    The probabilities of `random` and of checkpoints are exact. Others' are frequencies over `tries` moves.
    """
    if not isinstance(game, SpielGame):
        raise AuthorsError(f"as_policy takes a game from authors_env.openspiel.load_game, not {brief(game)}")
    return AgentPolicy(game, make_agent(agent, game.rules, seed, **options), whole("tries", tries, 1))
