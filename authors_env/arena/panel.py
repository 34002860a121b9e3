"""The opponents of version 2 of the gauntlet. Nothing here may change; a change is a version 3."""

from importlib import resources
from pathlib import Path

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent
from authors_env.agents.specs import CHECKPOINT
from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import load_checkpoint
from authors_env.rules import Rules

VERSION = 2
GAMES = 2000
BOTS = ("counter", "closer", "planner")
NETWORKS = ("self-play", "sparring")
FOLDER = Path(str(resources.files("authors_env.checkpoints"))) / "panel-v1"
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


def _network(rules: Rules, style: str, seed: int) -> Agent:
    path = FOLDER / f"{rules.game}-{style}{CHECKPOINT}"
    if path.name not in PINS or not path.exists():
        raise AuthorsError(f"the panel of gauntlet {VERSION} is not installed: it lacks {path}")
    checkpoint = load_checkpoint(path)
    if checkpoint.sha256 != PINS[path.name]:
        raise AuthorsError(
            f"{path} is not the network of gauntlet {VERSION}: its SHA-256 differs; reinstall authors-env"
        )
    return make_agent(checkpoint, rules, seed, name=f"panel-{style}", sample=False)


def tables(rules: Rules, seed: int) -> list[tuple[Agent, ...]]:
    """The opponents of each match at a preset's default table: each member of the panel, and then all of them mixed."""
    bots = [make_agent(name, rules, seed) for name in BOTS]
    members = (*bots, *(_network(rules, style, seed) for style in NETWORKS))
    return [*((member,) for member in members), members]
