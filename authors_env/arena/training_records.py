"""What a checkpoint's own record says: whom it met, which tables it played, and whose seed it is."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from authors_env.agents.base import Agent
from authors_env.networks.checkpoint import Checkpoint
from authors_env.rules import PRESETS, Rules

_EARLIER_RUNS = ("started_from", "network", "strategist")


def _entry(record: object, *keys: str) -> Any:
    """A file's record may hold anything, so whatever is missing or misshapen is None."""
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def _entries(record: object, *keys: str) -> list[Any]:
    found = _entry(record, *keys)
    return found if isinstance(found, list) else [found]


def _record(agent: Agent) -> object:
    return getattr(getattr(agent, "checkpoint", None), "training", None)


def met_in(record: object) -> Iterator[tuple[str, str | None]]:
    """The name and SHA-256 of each agent met in the run of this `record`, and in the runs that it went on from."""
    if not isinstance(record, dict):
        return
    met = [(_entry(agent, "name"), _entry(agent, "sha256")) for agent in _entries(record, "met")]
    named = [name for role in ("opponents", "partner") for name in _entries(record, "config", "env", role)]
    met += [(name, None) for name in named if all(name != hashed for hashed, _ in met)]
    yield from ((name, sha256) for name, sha256 in met if isinstance(name, str))
    for key in _EARLIER_RUNS:
        yield from met_in(record.get(key))


def trained_against(agent: Agent, opponent: Agent) -> bool:
    """Whether `agent` is a checkpoint whose record says that it, or its teacher, shared a table with `opponent`."""
    network = getattr(opponent, "checkpoint", None)
    for name, sha256 in met_in(_record(agent)):
        if network is None:
            found = name.partition(",")[0].strip().lower() == opponent.name
        else:
            found = sha256 == network.sha256 if sha256 else PurePath(name).name.startswith(network.path.name)
        if found:
            return True
    return False


def trained_tables(checkpoint: Checkpoint) -> list[Rules]:
    """The rules that a checkpoint trained under: its own, and those at any other table sizes of its run."""
    sizes = _entries(checkpoint.training, "config", "self_play", "tables")
    others = [players for players in PRESETS[checkpoint.rules.game].player_counts if players in sizes]
    return [checkpoint.rules, *(checkpoint.rules.replace(players=players) for players in others)]


def schedule_changes(record: object) -> list[object]:
    """How a run's steps and learning rates were changed when it was resumed. A straight run has no changes."""
    return [_entry(change, "changed") for change in _entries(record, "schedule_changes") if change]


def fingerprint(agent: Agent) -> str | None:
    """The same for two copies of one network that play alike, and None for an agent that is no network."""
    weights = getattr(agent, "sha256", None)
    if checkpoint := getattr(agent, "checkpoint", None):
        tensors = [tensor.detach().cpu().double().numpy() for tensor in checkpoint.network.state_dict().values()]
        weights = hashlib.sha256(b"".join(tensor.tobytes() for tensor in tensors)).hexdigest()
    return weights and repr((weights, getattr(agent, "sample", None), getattr(agent, "encoding", None)))


def _method(agent: Agent) -> str | None:
    """The same for checkpoints that differ only in their training seed, and None without a record of a config."""
    record = _record(agent)
    config, steps = _entry(record, "config"), _entry(record, "steps")
    planned, saves = _entry(config, "steps"), _entry(config, "saving", "checkpoints")
    if not (isinstance(planned, int) and planned > 0):
        return None
    # Seeds save at slightly different steps, so they are matched by how many of their saves they have reached.
    saves = saves if isinstance(saves, int) and saves > 0 else 10
    stage = min(steps * saves // planned, saves)
    return json.dumps([config | {"seed": None}, stage, schedule_changes(record), getattr(agent, "sample", None)])


def grouped_by_method(agents: Sequence[Agent]) -> list[list[int]]:
    """The places of the `agents`, in groups of true training seeds. None may be a copy of another.

    Networks that record no config, such as SB3 saves, count as seeds if they have been given the same name.
    """
    groups: dict[object, list[int]] = {}
    seen = set()
    for place, agent in enumerate(agents):
        key: object = place
        if method := _method(agent):
            run = method, repr(_entry(_record(agent), "config", "seed"))
            key = place if run in seen else method
            seen.add(run)
        elif fingerprint(agent):
            key = "named", agent.name
        groups.setdefault(key, []).append(place)
    return list(groups.values())
