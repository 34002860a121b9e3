"""The checkpoint that `start_from` names."""

from pathlib import Path
from typing import Any

from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import FORMAT, champion_path, load_checkpoint, load_weights
from authors_env.networks.tensor_file import TensorFile, read_tensor_file
from authors_env.rules import Rules
from authors_env.support.files import user_path
from authors_training.config import Config

_CHAMPIONS = {"champion": None, "champion-v0": 0}


def start_path(name: str, rules: Rules) -> Path:
    if name.lower() in _CHAMPIONS:
        return champion_path(rules, _CHAMPIONS[name.lower()])
    path = user_path(name)
    if path.suffix.lower() == ".zip":
        raise AuthorsError(
            f"start_from takes a checkpoint, and {path} is an SB3 save. If its policy is a CardPolicy, load it "
            "and write a checkpoint with authors_env.save_checkpoint(model, 'start.safetensors')"
        )
    return path / "final.safetensors" if path.is_dir() else path


def start_file(name: str, rules: Rules) -> TensorFile:
    return read_tensor_file(start_path(name, rules), "checkpoint", FORMAT)


def take_first_weights(config: Config, network: Any, kind: Any) -> dict[str, Any]:
    """Load `start_from` into the network, whose class is `kind`. Returns the record of its training."""
    file = start_file(config.start_from, config.rules)
    if misfit := load_weights(network, file.tensors):
        raise AuthorsError(f"start_from needs the network {file.description.get('network')}: {misfit}")
    start = load_checkpoint(start_path(config.start_from, config.rules), network=kind)
    start.refuse_unless_it_plays(config.rules)
    # The records of earlier runs are merged and not nested, since a file's description has a greatest depth.
    record = dict(start.training)
    earlier = record.pop("started_from", {})
    return record | {"met": [*record.get("met", ()), *earlier.get("met", ())]}
