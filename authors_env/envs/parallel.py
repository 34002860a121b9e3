"""The PettingZoo parallel form: every agent observes at each step, and the one on turn acts."""

from collections.abc import Mapping
from typing import Any

from pettingzoo import ParallelEnv

from authors_env.envs.all_seats import AllSeats, Observation
from authors_env.envs.resets import Options
from authors_env.errors import MalformedMove, brief

Infos = dict[str, dict[str, Any]]


class AuthorsParallelEnv(AllSeats, ParallelEnv[str, Observation, Any]):
    """The PettingZoo parallel environment, also called `parallel_env`. It takes the arguments of `env`.

    Actions off turn are optional and ignored. Each info's `active_agent` names the mover; None after the end.
    """

    def reset(self, seed: int | None = None, options: Options = None) -> tuple[dict[str, Observation], Infos]:
        """Start a game, as the AEC form does, and return every agent's observation and info."""
        self._deal(seed, options)
        return self._report()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play the entry of `actions` for the agent on turn, and return what every agent observes and is paid."""
        if not self.agents or self.settings.closed:
            raise self._why_no_step()
        game, everyone = self.game, self.possible_agents
        mover = everyone[game.turn]
        if not isinstance(actions, Mapping) or mover not in actions:
            raise MalformedMove(f"actions must be a dict with an entry for {mover}, who is on turn: {brief(actions)}")
        replaced = self._play(game, actions[mover])
        observations, infos = self._report(mover if replaced else None)
        if game.over:
            self.agents = []
        terminations = dict.fromkeys(everyone, self._terminated(game))
        truncations = dict.fromkeys(everyone, game.over and game.truncated)
        return observations, self._pay(game), terminations, truncations, infos

    def _report(self, replaced_for: str | None = None) -> tuple[dict[str, Observation], Infos]:
        everyone = self.possible_agents
        active = None if self.game.over else everyone[self.game.turn]
        if self.settings.render_mode == "human":
            self.render()
        infos = {agent: {"active_agent": active, **self._info(agent == replaced_for)} for agent in everyone}
        if self._mask_in_info:
            infos = self._with_masks(infos)
        return {agent: self.observe(agent) for agent in everyone}, infos


parallel_env = AuthorsParallelEnv
