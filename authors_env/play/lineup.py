"""Who sits at the table with a person, and who advises them."""

import itertools
import sys
from collections.abc import Sequence

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent
from authors_env.errors import AuthorsError, MissingExtra
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key


class Lineup:
    """Makes agents by name. Where none is named it takes the champion, or else `closer`."""

    def __init__(self, rules: Rules, seed: int, *, trust_pickle: bool = False, trust_code: bool = False) -> None:
        self._rules, self._seed = rules, seed
        self._trust = {"trust_pickle": trust_pickle, "trust_code": trust_code}
        self._default = "champion"

    def agent(self, name: str | None, *role: str | int) -> Agent:
        seed = stream_key(self._seed, *role)
        if name is None and self._default == "champion":
            try:
                return make_agent("champion", self._rules, seed)
            except AuthorsError as error:
                why = 'it needs torch: pip install ".[train]"' if isinstance(error, MissingExtra) else error
                print(f"authors: closer stands in for the champion ({why})", file=sys.stderr)
                self._default = "closer"
        return make_agent(self._default if name is None else name, self._rules, seed, **self._trust)

    def seated(self, human: int, against: Sequence[str] = (), partners: Sequence[str] = ()) -> dict[int, Agent]:
        """An agent for every other seat. Names are dealt out from the person's left, and repeated as needed."""
        rules = self._rules
        others = [(human + step) % rules.players for step in range(1, rules.players)]
        agents = {}
        for flag, names, friendly in (("--against", against, False), ("--partner", partners, True)):
            seats = [seat for seat in others if (rules.side(seat) == rules.side(human)) == friendly]
            if names and not seats:
                raise AuthorsError(f"{flag} needs a game with teams, like literature")
            if len(names) > len(seats):
                raise AuthorsError(f"{flag} names {len(names)} agents, but there are seats for {len(seats)}")
            for seat, name in zip(seats, itertools.cycle(names or [None])):
                agents[seat] = self.agent(name, "seat", seat)
        return agents
