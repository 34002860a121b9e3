"""The agents that an environment was given, and the draw that seats them in each new game."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from authors_env.agents.base import Agent
from authors_env.agents.mixture import Mixture
from authors_env.agents.names import make_agent
from authors_env.agents.pickled import can_learn, frozen_copy
from authors_env.agents.program import ProgramAgent
from authors_env.agents.seating import CALLER, Seating
from authors_env.bots.baselines import OUTSIDE
from authors_env.errors import AuthorsError
from authors_env.support.seeds import checked_seed, stream_key
from authors_env.support.values import flag, is_none
from authors_env.tables.tables import Rows

SELF = "self"
DrawnFor = Literal["seat", "side", "table"]


def _frozen(agent: object) -> object:
    """A copy of a model or a module, which does not change as the original learns."""
    if isinstance(agent, Mixture):
        return Mixture(tuple(map(_frozen, agent.agents)), agent.weights)
    follows_original = agent.shares_weights if isinstance(agent, Agent) else can_learn(agent)
    return frozen_copy(agent) if follows_original else agent


class _Pool:
    """The agents given for one role, from which its seats are drawn. None stands for the caller."""

    def __init__(self, role: str, given: object, make: Callable[..., Agent | None], seed: int, number: int) -> None:
        entries = list(given) if isinstance(given, list | tuple) else [given]
        if not entries:
            raise AuthorsError(f"{'opponents' if role == 'opponent' else role} must name at least one agent")
        self.role, self.given, self._make = role, given, make
        self.number = number  # of the pools that this role has had since it was seeded
        self._entries = [_frozen(entry) for entry in entries]
        self.agents = [self._made(index, seed) for index in range(len(entries))]

    def _made(self, index: int, seed: int) -> Agent | None:
        return self._make(self._entries[index], stream_key(seed, self.role, self.number, index))

    def reseed(self, seed: int) -> None:
        self.number = 0
        for index, agent in enumerate(self.agents):
            # Baselines draw from their game's stream, and a program takes no seed and is started only once.
            if agent is not None and agent.driver == OUTSIDE and not isinstance(agent, ProgramAgent):
                self.agents[index] = self._made(index, seed)


class Opponents:
    """Draws the lineup of each new game from the opponents and partners that an environment was given.

    Args:
        seating: The games, and who sits at them.
        opponents: An agent as `make_agent` takes it, or a list of them.
        partner: The same, for the learner's teammates; or None.
        drawn_for: What each draw from `opponents` fills. With "seat", the caller plays one seat, and teammates are
            drawn from the opponents unless there is a `partner`. With "side", or "table" for all other sides at
            once, the caller plays its whole side unless there is a `partner`, and "self" names the caller.
        trust_pickle: Allows a `.zip` as an agent.
        trust_code: Allows a checkpoint that names the code of its network.
    """

    def __init__(
        self,
        seating: Seating,
        opponents: object,
        partner: object,
        *,
        drawn_for: DrawnFor,
        trust_pickle: bool,
        trust_code: bool,
    ) -> None:
        self._seating, self._drawn_for = seating, drawn_for
        self._rules = rules = seating.tables.rules
        self._make_agent = partial(
            make_agent, trust_pickle=flag("trust_pickle", trust_pickle), trust_code=flag("trust_code", trust_code)
        )
        seats = np.arange(rules.players)
        self._side_of = seats % rules.sides
        # Which seat's random number draws the opponent in each seat. Two teams have only one other side.
        columns = {"seat": seats, "side": self._side_of, "table": self._side_of if rules.teams else 0 * seats}
        self._drawn_by = columns[drawn_for]
        self._seed = checked_seed(None)
        self._pools: dict[str, _Pool] = {}
        self.set_opponents(opponents)
        self.set_partner(partner)

    def _make(self, entry: object, seed: int) -> Agent | None:
        if self._drawn_for != "seat" and isinstance(entry, str) and entry.strip().lower() == SELF:
            return None
        return self._make_agent(entry, self._rules, seed)

    def given(self, role: Literal["opponent", "partner"]) -> object:
        """What the caller last gave for this role."""
        return self._pools[role].given if role in self._pools else None

    def set_opponents(self, opponents: object) -> None:
        """Draw from these from now on. Games in progress keep their players."""
        self._fill("opponent", opponents)

    def set_partner(self, partner: object) -> None:
        """As `set_opponents`, for the learner's teammates."""
        if is_none(partner):
            self._pools.pop("partner", None)
            self._list_agents()
        elif self._rules.teams:
            self._fill("partner", partner)
        else:
            raise AuthorsError(f"partner needs a game with teams, and in {self._rules.game} each plays alone")

    def _fill(self, role: str, given: object) -> None:
        number = self._pools[role].number + 1 if role in self._pools else 0
        self._pools[role] = _Pool(role, given, self._make, self._seed, number)
        self._list_agents()

    def _list_agents(self) -> None:
        """Hand the pools' agents to the seating, each once, and note each pool's entries as a lineup names them."""
        pooled = [agent for pool in self._pools.values() for agent in pool.agents if agent is not None]
        agents = list(dict.fromkeys(pooled))
        self._seating.set_agents(agents)
        self._entries = {
            role: np.array([CALLER if agent is None else agents.index(agent) for agent in pool.agents])
            for role, pool in self._pools.items()
        }
        if self._drawn_for != "seat" and self._rules.teams:
            self._entries.setdefault("partner", np.array([CALLER]))

    def reseed(self, seed: int) -> None:
        """Make the agents anew, so that they play the same after the same seed. Every game must then be dealt again."""
        self._seed = seed
        for pool in self._pools.values():
            pool.reseed(seed)
        self._seating.lineups[:] = CALLER
        self._list_agents()

    def draw(self, learners: Rows, noise: Rows) -> Rows:
        """Lineups for new games, from the learner's seat in each and a random number for each [game, seat]."""
        opponents = self._entries["opponent"]
        lineups = opponents[noise[:, self._drawn_by] % len(opponents)]
        if (partners := self._entries.get("partner")) is not None:
            own_team = self._side_of == self._side_of[learners, None]
            lineups = np.where(own_team, partners[noise % len(partners)], lineups)
        lineups[np.arange(len(learners)), learners] = CALLER
        return lineups
