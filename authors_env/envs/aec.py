"""The PettingZoo AEC form. It checks the order of calls itself, since PettingZoo's wrappers cost more than a move."""

from collections.abc import Iterator
from typing import Any

from pettingzoo import AECEnv

from authors_env.envs.all_seats import AllSeats, Observation
from authors_env.envs.resets import Options, not_reset
from authors_env.errors import AuthorsError, IllegalMove, brief


class AuthorsEnv(AllSeats, AECEnv[str, Observation, Any]):
    """The PettingZoo AEC environment, also called `env` and `raw_env`. Its agents are `player_0`, `player_1`, ….

    A seat may move many times in a row, and is paid off turn too.

    Args:
        game: A preset's name, or `Rules`.
        mask: With "observation", an observation is `{"observation": vector, "action_mask": mask}`.
            With "info" it is the vector, and the mask is `info["action_mask"]`.
        max_cycles: Lowers `max_asks` to this many for each player.
        **keywords: The options of `Rules`, and `observation`, `history_length`, `recall`, `version`, `reward`,
            `win_bonus`, `terminate_on_cut_off`, `on_illegal` and `render_mode`.
    """

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        """Start a game.

        Args:
            seed: Fixes this game and all that follow. Without one, the deals go on from where they are.
            options: `"deck"` gives the first hand's cards in dealing order, or `"game"` a `Game` to go on from.
        """
        self._deal(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: self._info() for agent in self.agents}
        if self._mask_in_info:
            self.infos = self._with_masks(self.infos)
        self.agent_selection = self.possible_agents[self.game.turn]
        if self.settings.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Play the action of `agent_selection`, which is None once the game is over."""
        game = self._game
        if game is None or not self.agents or self.settings.closed:
            raise self._why_no_step()
        mover = self.agent_selection
        # A wrapper may end the episode before the game is over.
        if self.terminations[mover] or self.truncations[mover]:
            self._leave(mover, action)
            return
        replaced = self._play(game, action)
        self.rewards = rewards = self._pay(game)
        self._cumulative_rewards[mover] = 0.0
        if any(rewards.values()):
            self._accumulate_rewards()
        if self.settings.replace_illegal:
            self.infos = {**self.infos, mover: self._info(replaced)}
        if self._mask_in_info:
            self.infos = self._with_masks(self.infos)
        if game.over:
            self.terminations = dict.fromkeys(self.agents, self._terminated(game))
            self.truncations = dict.fromkeys(self.agents, game.truncated)
        self.agent_selection = self.possible_agents[game.turn]
        if self.settings.render_mode == "human":
            self.render()

    def _leave(self, agent: str, action: Any) -> None:
        """PettingZoo's closing step. The dicts are built anew, as the caller may have kept the last ones."""
        if action is not None:
            raise IllegalMove(f"the game is over, so {agent} must step with None, not {brief(action)}")
        self.agents = staying = [other for other in self.agents if other != agent]
        self.rewards = dict.fromkeys(staying, 0.0)
        for name in ("_cumulative_rewards", "terminations", "truncations", "infos"):
            setattr(self, name, {other: getattr(self, name)[other] for other in staying})
        if staying:
            self.agent_selection = staying[0]

    def last(self, observe: bool = True) -> tuple[Observation | None, float, bool, bool, dict[str, Any]]:
        """The observation, reward since its last move, termination, truncation and info of `agent_selection`."""
        if not self.agents:
            raise self._why_no_step()
        agent = self.agent_selection
        seen = self.observe(agent) if observe else None
        reward = self._cumulative_rewards[agent]
        return seen, reward, self.terminations[agent], self.truncations[agent], self.infos[agent]

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """Yield `agent_selection` until every agent has left the game, or `max_iter` times."""
        if self._game is None:
            raise not_reset()
        return self._movers(max_iter)

    def _movers(self, max_iter: int) -> Iterator[str]:
        last_rewards = None
        for _ in range(max_iter):
            if not self.agents:
                return
            # Every step and every reset makes a new dict of rewards.
            if self.rewards is last_rewards:
                raise AuthorsError("call step() or reset() in each pass of a loop over agent_iter()")
            last_rewards = self.rewards
            yield self.agent_selection


env = raw_env = AuthorsEnv
