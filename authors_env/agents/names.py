"""From a name, a path or an object to an agent."""

from typing import Any

from authors_env.agents.base import Agent
from authors_env.agents.baselines import BASELINES
from authors_env.agents.scripted import Baseline
from authors_env.errors import unknown
from authors_env.rules import Rules
from authors_env.seeds import checked_seed


def make_agent(agent: Any, rules: Rules | str = "authors", seed: int | None = None, **options: Any) -> Agent:
    if isinstance(agent, Agent):
        return agent
    if agent not in BASELINES:
        raise unknown("agent", agent, BASELINES)
    return Baseline(agent, Rules.of(rules), checked_seed(seed))
