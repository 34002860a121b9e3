"""Who plays whom, in which seats and on which deals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from authors_env.agents.base import Agent
from authors_env.rules import Rules
from authors_env.support.seeds import stream_keys
from authors_env.tables.tables import Rows

ROLES = ("agent", "against", "partner")
AGENT, AGAINST, PARTNER = range(len(ROLES))
MIXED = "mixed"


@dataclass(frozen=True)
class Match:
    """One agent at a table of others.

    Attributes:
        opponents: Fill the other sides. Of several, one is drawn for each seat and game.
        partners: Fill the agent's team in the same way. Without any, the agent has all the seats of its side.
        deal_set: Numbers its deals. Matches share their deals only if they share this number.
    """

    agent: Agent
    opponents: tuple[Agent, ...]
    partners: tuple[Agent, ...]
    deal_set: int

    @property
    def by_role(self) -> tuple[tuple[Agent, ...], ...]:
        """The agents from which each of the `ROLES` is filled."""
        return (self.agent,), self.opponents, self.partners

    @property
    def agents(self) -> tuple[Agent, ...]:
        """All who may sit at its table."""
        return self.agent, *self.opponents, *self.partners

    @property
    def against(self) -> str:
        """The name of the opponent."""
        return self.opponents[0].name if len(self.opponents) == 1 else MIXED

    @property
    def partner(self) -> str | None:
        """The names of the partners."""
        return " + ".join(partner.name for partner in self.partners) or None


@dataclass(frozen=True)
class Schedule:
    """Some matches under one set of rules. Each game of a match has a new deal, and moves the agent on by a seat.

    Attributes:
        least_games: For each match. `games` rounds it up.
        explain: Whether to count how each seat plays.
    """

    rules: Rules
    seed: int
    matches: Sequence[Match]
    least_games: int
    explain: bool = False

    @cached_property
    def agents(self) -> list[Agent]:
        """Everybody who plays, each once."""
        return list({id(agent): agent for match in self.matches for agent in match.agents}.values())

    @property
    def seatings(self) -> int:
        """In seating `s` the agent has seat `s`; without a partner, it has that seat's whole side."""
        return self.rules.players if self.matches[0].partners else self.rules.sides

    @property
    def games(self) -> int:
        """In each match: a whole number of times that the agent has gone round the table."""
        return -(-self.least_games // self.seatings) * self.seatings

    @cached_property
    def roles(self) -> Rows:
        """The role of each seat, as [seating, seat]."""
        seating, seat = np.ogrid[: self.seatings, : self.rules.players]
        teammate = PARTNER if self.matches[0].partners else AGENT
        own_side = (seat - seating) % self.rules.sides == 0
        return np.select([seat == seating, own_side], [AGENT, teammate], AGAINST)

    @cached_property
    def deal_sets(self) -> Rows:
        """Each match's set of deals."""
        return np.array([match.deal_set for match in self.matches])

    def lineups(self, games: range) -> Rows:
        """Who sits where in these `games`, as [match, game, seat] of places in `agents`."""
        players = self.rules.players
        place_of = {id(agent): place for place, agent in enumerate(self.agents)}
        roles = self.roles[np.array(games) % self.seatings]
        lineups = np.empty((len(self.matches), *roles.shape), np.int64)
        for lineup, match in zip(lineups, self.matches, strict=True):
            draws = np.zeros_like(roles)
            if len(match.opponents) > 1 or len(match.partners) > 1:
                seats = range(games.start * players, games.stop * players)
                draws = stream_keys(self.seed, f"arena seat/{match.deal_set}", seats).reshape(roles.shape)
            for role, pool in enumerate(match.by_role):
                if pool:
                    places = np.array([place_of[id(agent)] for agent in pool])
                    lineup[roles == role] = places[draws[roles == role] % len(pool)]
        return lineups

    def keys(self, purpose: str, games: range) -> Rows:
        """The keys of a random stream, as [match, game]. The `purpose` is "deal", or "play" for the agents' choices."""
        # No environment or trainer draws from streams of these names, so nothing has trained on these deals.
        sets, of_match = np.unique(self.deal_sets, return_inverse=True)
        return np.array([stream_keys(self.seed, f"arena {purpose}/{number}", games) for number in sets])[of_match]

    def deal_numbers(self, games: range) -> Rows:
        """A number for each deal, as [match, game]. Games have the same number only if they have the same deal."""
        return np.asarray(np.add.outer(self.deal_sets, np.array(games) * (self.deal_sets.max() + 1)))
