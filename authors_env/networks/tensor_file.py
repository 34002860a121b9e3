"""Safetensors files with a versioned JSON description: checkpoints, and a run's saved state. No pickle."""

import hashlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from authors_env.errors import AuthorsError, brief, require
from authors_env.support.files import PathLike, read_bytes, user_path, write_atomically

if TYPE_CHECKING:
    import torch

MAX_FILE_BYTES = 256 << 20
MAX_HEADER_BYTES = 1 << 20
MAX_NESTING = 16
_KEY = "authors-env"


class TensorFile(NamedTuple):
    tensors: dict[str, "torch.Tensor"]
    description: dict[str, Any]
    sha256: str


def _digest(tensors: Mapping[str, "torch.Tensor"], description: Mapping[str, Any]) -> str:
    """Safetensors has no checksum, and a flipped bit among the weights would otherwise go unnoticed."""
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()


def write_tensor_file(
    path: PathLike, kind: str, version: int, tensors: Mapping[str, "torch.Tensor"], description: Mapping[str, Any],
    *, overwrite: bool = False,
) -> None:  # fmt: skip
    """Float16 is stored as it is, and all else as float32."""
    half = require("torch", "train", f"a {kind}").float16
    kept = {name: tensor if tensor.dtype == half else tensor.float() for name, tensor in tensors.items()}
    stored = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in kept.items()}
    described = json.loads(json.dumps({"kind": kind, "format": version, **description}, allow_nan=False))
    metadata = {_KEY: json.dumps({**described, "checksum": _digest(stored, described)})}
    write_atomically(
        path, require("safetensors.torch", "train", f"a {kind}").save(stored, metadata), overwrite=overwrite
    )


def _is_too_deep(value: object, room: int = MAX_NESTING) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return room < 0 or any(_is_too_deep(child, room - 1) for child in children)


def _description(data: bytes, kind: str, version: int) -> dict[str, Any]:
    length = int.from_bytes(data[:8], "little")
    if len(data) < 8 + length or data[8:9] != b"{":
        raise AuthorsError("it is cut short, or is no safetensors file")
    if length > MAX_HEADER_BYTES:
        raise AuthorsError(f"its header has {length:,} bytes, and at most {MAX_HEADER_BYTES:,} are allowed")
    try:
        description = json.loads(json.loads(data[8 : 8 + length])["__metadata__"][_KEY])
    except (KeyError, TypeError):
        raise AuthorsError("it was not saved by authors-env") from None
    except (ValueError, RecursionError):
        raise AuthorsError("its header is damaged, or nested too deeply") from None
    if _is_too_deep(description):
        raise AuthorsError(f"its description is nested more than {MAX_NESTING} deep")
    if not isinstance(description, dict) or description.get("kind") != kind:
        raise AuthorsError("it is another kind of file")
    if (found := description.get("format")) not in range(1, version + 1):
        raise AuthorsError(f"it has format {brief(found)}, and this release reads up to {version}; upgrade authors-env")
    return description


def read_tensor_file(path: PathLike, kind: str, version: int, limit: int = MAX_FILE_BYTES) -> TensorFile:
    """Read a file whose format is `version` or an earlier one."""
    data = read_bytes(path, kind, limit)
    try:
        description = _description(data, kind, version)
        torch, safetensors = require("torch", "train", f"a {kind}"), require("safetensors.torch", "train", f"a {kind}")
        try:
            tensors = safetensors.load(data)
        except Exception as error:
            raise AuthorsError(f"it is damaged: {brief(str(error), 120)}") from None
        checksum = description.pop("checksum", None)
        floats = all(tensor.dtype in (torch.float32, torch.float16) for tensor in tensors.values())
        if not floats or checksum != _digest(tensors, description):
            raise AuthorsError("it is damaged: its contents do not match their checksum")
    except AuthorsError as error:
        raise type(error)(f"{user_path(path)}: cannot load this {kind}: {error}") from None
    return TensorFile(tensors, description, hashlib.sha256(data).hexdigest())
