"""Whom a network has met in training, so that a benchmark can tell which opponents are new to it."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent
from authors_env.arena.training_records import met_in
from authors_env.networks.checkpoint import Checkpoint
from authors_training.config import Config
from authors_training.config_types import PAST, SELF

Met = tuple[str, str | None]  # an agent's name, and the SHA-256 of its file if it has one
_TEACHERS = ("imitation.teacher", "self_play.anchor")


def _as_records(met: list[Met]) -> list[dict[str, str | None]]:
    return [{"name": name, "sha256": sha256} for name, sha256 in dict.fromkeys(met) if name not in (SELF, PAST)]


def _met_through(agent: Agent, name: str, *, teaches: bool) -> Iterator[Met]:
    checkpoint = getattr(agent, "checkpoint", None)
    yield name, getattr(checkpoint or agent, "sha256", None)
    if teaches and checkpoint:
        yield from met_in(checkpoint.training)
    for member in getattr(agent, "members", ()):
        yield from _met_through(member, member.name, teaches=teaches)


def agents_met(config: Config) -> list[dict[str, str | None]]:
    """Return the record of a run's opponents, partners, and teacher or anchor, with whoever that one met."""
    met: list[Met] = []
    agents = config.agents()
    for key in ("env.opponents", "env.partner", *_TEACHERS):
        for given in agents[key]:
            with closing(make_agent(given, config.rules, 0, **config.trust)) as agent:
                name = given if isinstance(given, str) else agent.name
                met += _met_through(agent, name, teaches=key in _TEACHERS)
    return _as_records(met)


def origin_record(start: Checkpoint) -> dict[str, Any]:
    """Return how a run's first weights were trained. Earlier runs are merged into `met`, so records never nest."""
    record = {key: value for key, value in start.training.items() if key != "started_from"}
    return record | {"met": _as_records(list(met_in(start.training)))}
