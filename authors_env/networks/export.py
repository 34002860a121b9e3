"""Writes a checkpoint's network as an ONNX file, once ONNX Runtime has been seen to agree with torch."""

import contextlib
import io
import json
import logging
import os
import warnings
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from authors_env.errors import AuthorsError, require
from authors_env.networks.checkpoint import Checkpoint, described_layout
from authors_env.networks.contract import initial_state, masked
from authors_env.networks.modules import copy_module
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.stalling import without_stalling
from authors_env.networks.threads import one_thread
from authors_env.networks.validation import sample_positions
from authors_env.rules import Rules
from authors_env.support.files import PathLike, user_path, write_atomically
from authors_env.version import __version__

if TYPE_CHECKING:
    from onnx import ModelProto

FORMAT = 2  # format 1 had no guard against stalling, and no `sample`
INPUTS, OUTPUTS = ("observation", "mask", "state"), ("logits", "value", "next_state")
_TRACED_BATCH, _CHECKED_BATCHES = 5, (1, 64)
_MOVES = 64  # how far into their games the positions go
_TOLERANCE = 1e-3


class _Exported(nn.Module):
    """All that the file holds: the guard against stalling, the network, and the masking of its logits."""

    def __init__(self, network: nn.Module, spec: NetworkSpec) -> None:
        super().__init__()
        self.network, self.spec = network, spec

    def forward(self, observation: Tensor, mask: Tensor, state: Tensor | None = None) -> tuple[Tensor, ...]:
        mask = without_stalling(self.spec, observation, mask)
        logits, *others = self.network(observation, mask, *([] if state is None else [state]))
        return masked(logits, mask), *others


def _example_inputs(module: _Exported) -> list[Tensor]:
    """Positions from random play. Every other one has a late count of asks, so that the guard is tried too."""
    observation, mask = sample_positions(module.spec, max(_CHECKED_BATCHES), _MOVES)
    late = observation[::2, module.spec.layout["asks"].slice]
    late[:, 0] = torch.linspace(0, 1, len(late))
    state = initial_state(module.network, len(mask))
    if state is None:
        return [observation, mask]
    # A state that has moved on once, since a first state of zeros would hide a fault.
    return [observation, mask, module(observation, mask, state)[-1]]


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own internals, and prints whole graphs when it fails."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)


def _traced(module: nn.Module, inputs: list[Tensor]) -> "ModelProto":
    # Without a bound, that of a size which depends on the data can overflow the 64 bits that ONNX has for it.
    batch = torch.export.Dim("batch", max=2**31)
    program = torch.onnx.export(
        module,
        tuple(inputs),
        input_names=INPUTS[: len(inputs)],
        output_names=OUTPUTS[: len(inputs)],
        dynamic_shapes=[{0: batch} for _ in inputs],
        verbose=False,
    )
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this machine
    model: ModelProto = program.model_proto
    return model


def _metadata(checkpoint: Checkpoint, module: _Exported) -> dict[str, Any]:
    spec, state = module.spec, initial_state(module.network, 1)
    return {
        "format": FORMAT,
        "version": __version__,
        "checkpoint_sha256": checkpoint.sha256,
        "rules": spec.rules.to_dict(resolved=True),
        "encoding": asdict(spec.encoding),
        "layout": described_layout(spec),
        "sample": checkpoint.sample,
        "initial_state": None if state is None else state[0].tolist(),
    }


def _check_against_torch(data: bytes, module: nn.Module, inputs: list[Tensor]) -> None:
    """A trace can quietly fix the batch size or the branch that it saw."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    for batch in _CHECKED_BATCHES:
        given = [tensor[-batch:] for tensor in inputs]
        found = session.run(None, {name: tensor.numpy() for name, tensor in zip(INPUTS, given, strict=False)})
        for name, theirs, ours in zip(OUTPUTS, found, module(*given), strict=False):
            if theirs.shape != ours.shape or not np.allclose(theirs, ours.numpy(), _TOLERANCE, _TOLERANCE):
                raise AuthorsError(f"ONNX Runtime and torch disagree on `{name}` at a batch size of {batch}")


def export_onnx(
    checkpoint: Checkpoint, path: PathLike, rules: Rules | str | None = None, *, overwrite: bool = False
) -> Path:
    """Write the network as an ONNX file that takes any batch size.

    Its inputs are `observation` and `mask`, and its outputs the masked `logits` and `value`.
    A network with a memory also takes `state` and gives `next_state`.

    Args:
        checkpoint: The network, as `load_checkpoint` gives it.
        path: The file to write.
        rules: The rules that the file will serve, by default the checkpoint's own.
        overwrite: Allows replacing an existing file.
    """
    for library in ("onnx", "onnxscript", "onnxruntime"):
        require(library, "export", "exporting to ONNX")
    name, path = checkpoint.path or "this network", user_path(path)
    if not getattr(checkpoint.network, "exportable", True):
        raise AuthorsError(
            f"the network of {name} reads compiled features, which ONNX cannot hold. Have another network learn "
            'its moves, with trainer = "imitation", and export that one'
        )
    if os.path.lexists(path) and not overwrite:
        raise AuthorsError(f"{path} already exists; choose another name, or pass --overwrite")
    player = checkpoint.player(Rules.of(rules or checkpoint.rules))
    module = _Exported(copy_module(player.network), player.spec).cpu().eval()
    try:
        with one_thread(), torch.no_grad(), _quietly():
            inputs = _example_inputs(module)
            model = _traced(module, [tensor[:_TRACED_BATCH].clone() for tensor in inputs])
            model.metadata_props.add(key="authors_env", value=json.dumps(_metadata(checkpoint, module)))
            data = model.SerializeToString()
            _check_against_torch(data, module, inputs)
    except Exception as error:
        cause = error.__cause__ or error
        first_line = str(cause).partition("\n")[0]
        why = first_line if isinstance(cause, AuthorsError) else f"{type(cause).__name__}: {first_line}"
        raise AuthorsError(
            f"cannot export {name}: {why}\nA network's forward must suit torch.export: "
            "no NumPy, no len() of a batch, and no Python branch on a tensor's values"
        ) from error
    return write_atomically(path, data, overwrite=overwrite)
