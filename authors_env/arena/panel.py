"""Version 1 of the gauntlet: its deals and its opponents. Nothing here may change; a change is a version 2."""

from collections.abc import Iterator
from importlib import resources
from pathlib import Path, PurePath
from typing import Any

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent
from authors_env.agents.specs import CHECKPOINT
from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import load_checkpoint
from authors_env.rules import Rules

VERSION = 1
SEED = 100_001
GAMES = 2000
BOTS = ("counter", "closer", "planner")
NETWORKS = ("self-play", "sparring")
FOLDER = Path(str(resources.files("authors_env.checkpoints"))) / f"panel-v{VERSION}"
# As `sha256sum *` prints them in that folder.
_SUMS = """
3caf40daa39ad28cca4df6b89d603c18e9d432ff86a969c796ee683b1c6af79a  authors-asked-self-play.safetensors
fee564b8077643a30e50f008a84a9abf6823a22ab5b924e9be03851505233926  authors-asked-sparring.safetensors
fe771017852548bfb26bda0c26af05ab2e19b067dc352edfe9c5b78daa4fb4b0  authors-pool-self-play.safetensors
9b917352a0467b19fa12d4712889c99c31ae06bbe18a8089a15516635ff54f2d  authors-pool-sparring.safetensors
9201e4e09a6bee983a6e13163f0526354e612fa3ee7de6197fb2706a51f9a89b  authors-self-play.safetensors
e6c10241516c160727e0615719df94d10fd8ded1fc8b7204009dbfc31d19f90a  authors-sparring.safetensors
847049fc193ad92b0766c460c168e17328652cfdf1733f5c251358f93b5f2f65  go-fish-self-play.safetensors
cc49f835f50ba3828a23f1a68c7d372d7fb5353f296f2ae9ef703f8dc4d92e78  go-fish-sparring.safetensors
3efe604e340ffcea83eb0e81e2d3e7cadead5d39127fb7e256afdff7f3d01070  literature-self-play.safetensors
49fbae0bb4b9788a35d9f97edb7d3b4cfa6dadb1befec96e6d01040bf19a1da4  literature-sparring.safetensors
"""
PINS = {name: digest for digest, name in map(str.split, _SUMS.strip().splitlines())}
_EARLIER_RUNS = ("started_from", "network", "strategist")


def _network(rules: Rules, style: str) -> Agent:
    path = FOLDER / f"{rules.game}-{style}{CHECKPOINT}"
    if path.name not in PINS or not path.exists():
        raise AuthorsError(f"the panel of gauntlet {VERSION} is not installed: it lacks {path}")
    checkpoint = load_checkpoint(path)
    if checkpoint.sha256 != PINS[path.name]:
        raise AuthorsError(
            f"{path} is not the network of gauntlet {VERSION}: its SHA-256 differs; reinstall authors-env"
        )
    return make_agent(checkpoint, rules, SEED, name=f"panel-{style}", sample=False)


def panel(rules: Rules) -> tuple[Agent, ...]:
    """The opponents at a preset's default table."""
    return (*(make_agent(name, rules, SEED) for name in BOTS), *(_network(rules, style) for style in NETWORKS))


def _table(record: Any, *keys: str) -> Any:
    """A file's record may hold anything, so whatever is missing or misshapen is None."""
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _met(training: Any) -> Iterator[tuple[str, Any]]:
    """The name and SHA-256 of each agent at the tables of this run, and of the runs that it went on from."""
    if not isinstance(training, dict):
        return
    met = [(_table(one, "name"), _table(one, "sha256")) for one in _as_list(training.get("met"))]
    named = [name for role in ("opponents", "partner") for name in _as_list(_table(training, "config", "env", role))]
    met += [(name, None) for name in named if all(name != hashed for hashed, _ in met)]
    yield from ((name, sha256) for name, sha256 in met if isinstance(name, str))
    for key in _EARLIER_RUNS:
        yield from _met(training.get(key))


def trained_against(agent: Agent, opponent: Agent) -> bool:
    """Whether `agent` is a checkpoint whose own record names this member of the panel, as opponent or partner."""
    network = getattr(opponent, "checkpoint", None)
    for name, sha256 in _met(getattr(getattr(agent, "checkpoint", None), "training", None)):
        if network is None:
            found = name.partition(",")[0].strip().lower() == opponent.name
        else:
            found = sha256 == network.sha256 if sha256 else PurePath(name).name.startswith(network.path.name)
        if found:
            return True
    return False
