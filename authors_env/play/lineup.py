"""The agents that sit at the table with a person, and the one that advises them."""

import itertools
import sys
from collections.abc import Sequence

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent
from authors_env.errors import AuthorsError, MissingExtra
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key


class Lineup:
    """Makes the agents for one table, and closes them. Where none is named it takes the champion, or else `closer`.

    Args:
        rules: The table's rules.
        seed: Fixes the agents' choices.
        trust_pickle: Allows a `.zip` agent, which can run any code.
        trust_code: Allows a checkpoint to run the code of its own network.
    """

    def __init__(self, rules: Rules, seed: int, *, trust_pickle: bool = False, trust_code: bool = False) -> None:
        self.rules, self.seed = rules, seed
        self._trust = {"trust_pickle": trust_pickle, "trust_code": trust_code}
        self._default = "champion"
        self._made: list[Agent] = []

    def adviser(self, name: str | None) -> Agent:
        """The agent of this `name`, or the default one, to give advice."""
        return self._agent(name, stream_key(self.seed, "adviser"))

    def seated(self, human: int, against: Sequence[str] = (), partners: Sequence[str] = ()) -> dict[int, Agent]:
        """An agent for every seat but that of the `human`.

        The names in `against` and `partners` fill their seats from the person's left, and are repeated as needed.
        """
        rules = self.rules
        others = [(human + step) % rules.players for step in range(1, rules.players)]
        teammates = [seat for seat in others if rules.side(seat) == rules.side(human)]
        opponents = [seat for seat in others if seat not in teammates]
        agents = {}
        for flag, names, seats in (("--against", against, opponents), ("--partner", partners, teammates)):
            if names and not seats:
                raise AuthorsError(f"{flag} needs a game with teams, like literature")
            if len(names) > len(seats):
                raise AuthorsError(f"{flag} names {len(names)} agents, but there are seats for {len(seats)}")
            for seat, name in zip(seats, itertools.cycle(names or [None])):
                agents[seat] = self._agent(name, stream_key(self.seed, "seat", seat))
        return agents

    def close(self) -> None:
        """Release the programs and connections of all agents made so far."""
        for agent in self._made:
            agent.close()

    def _agent(self, name: str | None, seed: int) -> Agent:
        try:
            agent = make_agent(self._default if name is None else name, self.rules, seed, **self._trust)
        except AuthorsError as error:
            if name is not None or self._default != "champion":
                raise
            why = 'it needs torch: pip install ".[train]"' if isinstance(error, MissingExtra) else error
            print(f"authors: closer stands in for the champion ({why})", file=sys.stderr)
            self._default = "closer"
            return self._agent(None, seed)
        self._made.append(agent)
        return agent
