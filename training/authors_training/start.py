"""The checkpoint that `start_from` names."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import nn

from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import Checkpoint, champion_path, load_checkpoint
from authors_env.networks.factory import SHIPPED, NetworkClass
from authors_env.networks.modules import load_weights
from authors_env.rules import Rules
from authors_env.support.files import user_path
from authors_training.config import Config

_CHAMPIONS = {"champion": None, "champion-v0": 0}


def _start_path(name: str, rules: Rules) -> Path:
    if name.lower() in _CHAMPIONS:
        return champion_path(rules, _CHAMPIONS[name.lower()])
    path = user_path(name)
    if path.suffix.lower() == ".zip":
        raise AuthorsError(
            f"start_from takes a checkpoint, and {path} is an SB3 save. If its policy is a CardPolicy, load it "
            "and write a checkpoint with authors_env.save_checkpoint(model, 'start.safetensors')"
        )
    return path / "final.safetensors" if path.is_dir() else path


def load_start(config: Config, network_class: NetworkClass | None = None) -> Checkpoint:
    """Return the checkpoint of `start_from`. The config's own class, if it has one, stands in for the file's code."""
    stand_in = None if config.network.name in SHIPPED else network_class
    path = _start_path(config.start_from, config.rules)
    start = load_checkpoint(path, trust_code=config.trust_code, network=stand_in)
    start.refuse_unless_it_plays(config.rules)
    return start


def keys_of_start(start: Checkpoint) -> dict[str, Any]:
    """Return the keys of a config that give a checkpoint's network and observation."""
    assert start.factory
    network = {"network.name": start.factory.name, "network.options": dict(start.factory.options)}
    return network | {f"env.{key}": value for key, value in asdict(start.encoding).items()}


def copy_weights(start: Checkpoint, network: nn.Module) -> None:
    """Load a checkpoint's weights into a run's network, or say which network they need."""
    if misfit := load_weights(network, start.network.state_dict()):
        assert start.factory
        raise AuthorsError(
            f"start_from needs the network {start.factory.name} with the options {dict(start.factory.options)}: "
            f"{misfit}. A config with no [network] section takes that of start_from"
        )
