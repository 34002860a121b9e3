"""Keeps users' code from meeting a deal twice in one command. If it remembered one, it would know the other hands."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from authors_env.agents.base import Agent
from authors_env.agents.specs import Command, Spec
from authors_env.arena.matches import Match
from authors_env.support.importing import origin

_NEVER_RUN_AGAIN = ("__main__", "authors_env", "authors_training")


class Dealer:
    """Gives out sets of deals, so that no set is shown twice to users' code, which may remember across games.

    Our own agents forget each game, so they can all be measured on the `common` sets, which are numbered from 0.
    """

    def __init__(self, common: int) -> None:
        self._unused = itertools.count(common)
        self._shown: set[int] = set()

    def match(self, agent: Agent, opponents: Sequence[Agent], partners: Sequence[Agent], deal_set: int) -> Match:
        """A match on the common `deal_set`, or on a set of its own if users' code has seen that one."""
        if any(player.runs_user_code for player in (agent, *opponents, *partners)):
            if deal_set in self._shown:
                deal_set = next(self._unused)
            self._shown.add(deal_set)
        return Match(agent, tuple(opponents), tuple(partners), deal_set)


@contextmanager
def files_run_again(folders: set[Path]) -> Iterator[None]:
    """Within this, an agent's file in these `folders` runs again, and so do the neighbours that it imports."""
    hidden = {}
    for name, module in list(sys.modules.items()) if folders else []:
        package, file = name.partition(".")[0], Path(getattr(module, "__dict__", {}).get("__file__") or "")
        inside = any(file.parent == folder or file.is_relative_to(folder / package) for folder in folders)
        if inside and package not in _NEVER_RUN_AGAIN:
            hidden[name] = sys.modules.pop(name)
    try:
        yield
    finally:
        sys.modules.update(hidden)


def _lasting_memory(spec: Spec, agent: Agent) -> object:
    """What the agent would share with another that is made from the same `spec`, or None if it would start anew."""
    if not agent.runs_user_code or isinstance(spec.target, Command):
        return None
    target = getattr(agent, "target", agent)
    if isinstance(spec.target, str):
        return None if origin(target) else spec.target.partition(":")[0]
    return id(target)


def pairing(
    specs: Sequence[Spec], agents: Sequence[Agent], other_specs: Sequence[Spec], others: Sequence[Agent]
) -> tuple[bool, list[str]]:
    """Whether some `agents` can be compared on the same deals, and the notes that a reader then needs.

    `others` are their opponents and partners, who would be built anew for each. Both come with their specs.
    """
    memories = list(map(_lasting_memory, specs, agents))
    twice = [agent for agent, memory in zip(agents, memories, strict=True) if memory and memories.count(memory) > 1]
    twice += [other for spec, other in zip(other_specs, others, strict=True) if _lasting_memory(spec, other)]
    if twice:
        note = (
            f"The agents that are compared play different deals, since {twice[0].name} might remember them. "
            "Named as FILE.py:NAME, it would be started anew for each, and the deals would be the same."
        )
        return False, [note]
    if any(other.runs_user_code for other in others) or sum(agent.runs_user_code for agent in agents) > 1:
        note = (
            "The agents that are compared play the same deals. Each FILE.py and program was started anew for each. "
            "A memory that they share on disk, or through objects passed from Python, has seen every deal twice."
        )
        return True, [note]
    return True, []
