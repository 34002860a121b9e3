"""Safetensors files with a versioned JSON description: checkpoints, and a run's saved state. They hold no pickle."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from authors_env.errors import AuthorsError, brief, require
from authors_env.support.files import PathLike, read_bytes, user_path, write_atomically

if TYPE_CHECKING:
    from torch import Tensor

MAX_FILE_BYTES = 256 << 20
MAX_DESCRIPTION_BYTES = 1 << 20
MAX_NESTING = 16
_KEY = "authors-env"


class TensorFile(NamedTuple):
    """What a file holds, and the hash of its bytes."""

    tensors: dict[str, "Tensor"]
    description: dict[str, Any]
    sha256: str


def _checksum(tensors: Mapping[str, "Tensor"], description: Mapping[str, Any]) -> str:
    """Safetensors has no checksum, and a flipped bit among the weights would otherwise go unnoticed."""
    import torch

    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def _is_too_deep(value: object, levels_left: int = MAX_NESTING) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels_left < 0 or any(_is_too_deep(child, levels_left - 1) for child in children)


def _parsed(text: str) -> Any:
    """The description, if it is within the limits. Writing goes through here too, so all that is written reads."""
    if len(text) > MAX_DESCRIPTION_BYTES:
        raise AuthorsError(f"its description has {len(text):,} bytes; at most {MAX_DESCRIPTION_BYTES:,} are allowed")
    try:
        description = json.loads(text)
    except (ValueError, RecursionError):
        raise AuthorsError("its description is damaged, or nested too deeply") from None
    if _is_too_deep(description):
        raise AuthorsError(f"its description is nested more than {MAX_NESTING} deep")
    return description


def tensor_file_bytes(
    kind: str,
    version: int,
    tensors: Mapping[str, "Tensor"],
    description: Mapping[str, Any],
    limit: int = MAX_FILE_BYTES,
) -> bytes:
    """The contents of a file of this `kind` and format `version`. Each of the `tensors` keeps its dtype.

    It raises if `read_tensor_file`, given the same `limit` in bytes, would refuse the file.
    """
    safetensors = require("safetensors.torch", "train", f"a {kind}")
    # Tied weights share their memory, which safetensors refuses.
    stored = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    try:
        described = _parsed(json.dumps({"kind": kind, "format": version, **description}, allow_nan=False))
        text = json.dumps({**described, "checksum": _checksum(stored, described)})
        _parsed(text)
        data: bytes = safetensors.save(stored, {_KEY: text})
    except (TypeError, ValueError, KeyError) as error:
        raise AuthorsError(f"cannot store this {kind}: {error}") from None
    if len(data) > limit:
        raise AuthorsError(f"a {kind} may have at most {limit:,} bytes, and this would have {len(data):,}")
    return data


def write_tensor_file(
    path: PathLike,
    kind: str,
    version: int,
    tensors: Mapping[str, "Tensor"],
    description: Mapping[str, Any],
    *,
    limit: int = MAX_FILE_BYTES,
    overwrite: bool = False,
) -> None:
    """Write `tensor_file_bytes` to `path`. An existing file is replaced only with `overwrite`."""
    write_atomically(path, tensor_file_bytes(kind, version, tensors, description, limit), overwrite=overwrite)


def _contents(path: Path, kind: str, version: int) -> tuple[dict[str, "Tensor"], dict[str, Any]]:
    require("torch", "train", f"a {kind}")
    safetensors = require("safetensors", "train", f"a {kind}")
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            # Copies, since the originals are views of the file, which may be replaced.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (it is no dict)
    except (safetensors.SafetensorError, OSError, RuntimeError) as error:
        raise AuthorsError(f"it is damaged or cut short, or is no safetensors file: {brief(str(error), 120)}") from None
    if _KEY not in metadata:
        raise AuthorsError("it was not saved by authors-env")
    description = _parsed(metadata[_KEY])
    if not isinstance(description, dict) or description.get("kind") != kind:
        raise AuthorsError("it is another kind of file")
    if (found := description.get("format")) not in range(1, version + 1):
        raise AuthorsError(f"it has format {brief(found)}, and this release reads up to {version}; upgrade authors-env")
    stored_checksum = description.pop("checksum", None)
    if stored_checksum != _checksum(tensors, description):
        raise AuthorsError("it is damaged: its contents do not match their checksum")
    return tensors, description


def read_tensor_file(path: PathLike, kind: str, version: int, limit: int = MAX_FILE_BYTES) -> TensorFile:
    """Read a file of this `kind`, whose format is `version` or an earlier one, and which has at most `limit` bytes."""
    path = user_path(path)
    sha256 = hashlib.sha256(read_bytes(path, kind, limit)).hexdigest()
    try:
        return TensorFile(*_contents(path, kind, version), sha256)
    except AuthorsError as error:
        raise type(error)(f"{path}: cannot load this {kind}: {error}") from None
