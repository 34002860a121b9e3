"""Writes a checkpoint's network as an ONNX file, once ONNX Runtime has been seen to agree with torch."""

import contextlib
import io
import json
import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from authors_env import __version__
from authors_env.errors import AuthorsError, require
from authors_env.networks.checkpoint import Checkpoint
from authors_env.networks.contract import NetworkSpec, masked
from authors_env.networks.player import Player
from authors_env.networks.threads import one_thread
from authors_env.rules import Rules
from authors_env.support.files import PathLike, user_path, write_atomically
from authors_env.tables.tables import Tables

FORMAT = 1
INPUTS, OUTPUTS = ("observation", "mask", "state"), ("logits", "value", "next_state")
_GAMES, _MOVES = 8, 64
_TRACED_BATCH, _CHECKED_BATCHES = 5, (1, 64)
_TOLERANCE = 1e-3


class _Masked(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, observation: Tensor, mask: Tensor, state: Tensor | None = None) -> tuple[Tensor, ...]:
        logits, *others = self.network(observation, mask, *([] if state is None else [state]))
        return masked(logits, mask), *others


def _positions(spec: NetworkSpec) -> tuple[Tensor, Tensor]:
    """Observations and masks from random play, shuffled."""
    tables, generator, seen = Tables(spec.rules, _GAMES, threads=1), np.random.default_rng(0), []
    for _ in range(_MOVES):
        ended = np.flatnonzero(tables.over)
        tables.start(ended, generator.integers(2**62, size=len(ended)), 0)
        seen.append(tables.observe(spec.encoding, tables.all_rows))
        masks = seen[-1][1]
        tables.advance(np.where(tables.over, tables.waiting(), (masks * generator.random(masks.shape)).argmax(1)))
    order = generator.permutation(_GAMES * _MOVES)
    observations, masks = (np.concatenate(arrays)[order] for arrays in zip(*seen, strict=True))
    return torch.from_numpy(observations), torch.from_numpy(masks == 1)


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


def _traced(module: nn.Module, inputs: list[Tensor]) -> Any:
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
    return program.model_proto


def _about(checkpoint: Checkpoint, player: Player) -> dict[str, Any]:
    spec, state = player.spec, player.initial_state(1)
    layout = {name: {"start": part.slice.start, "shape": part.shape} for name, part in spec.layout.items()}
    return {
        "format": FORMAT,
        "version": __version__,
        "checkpoint_sha256": checkpoint.sha256,
        "rules": spec.rules.to_dict(resolved=True),
        "encoding": vars(spec.encoding),
        "layout": layout,
        "initial_state": None if state is None else state[0].tolist(),
    }


def _refuse_unless_it_agrees(data: bytes, module: nn.Module, inputs: list[Tensor]) -> None:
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
    """Write the network, for `rules` or else its own, as an ONNX file that takes any batch size.

    Its inputs are `observation` and `mask`, and its outputs the masked `logits` and `value`.
    A network with a memory also takes `state` and gives `next_state`.
    """
    for library in ("onnx", "onnxscript", "onnxruntime"):
        require(library, "export", "exporting to ONNX")
    name, path = checkpoint.path or "this network", user_path(path)
    if checkpoint.design is None:
        raise AuthorsError(
            f"{name} is a network of release 0.1, which reads compiled features that ONNX cannot hold. "
            "Train one that can be exported, as with `authors train demo`"
        )
    if os.path.lexists(path) and not overwrite:
        raise AuthorsError(f"{path} already exists; choose another name, or pass --overwrite")
    player = checkpoint.player(Rules.of(rules or checkpoint.rules))
    module, inputs = _Masked(player.network).eval(), list(_positions(player.spec))
    try:
        with one_thread(), torch.no_grad(), _quietly():
            if player.remembers:
                # A state that has moved on once, since a first state of zeros would hide a fault.
                *_, state = module(*inputs, player.initial_state(len(inputs[0])))
                inputs.append(state)
            model = _traced(module, [tensor[:_TRACED_BATCH].clone() for tensor in inputs])
            model.metadata_props.add(key="authors_env", value=json.dumps(_about(checkpoint, player)))
            data = model.SerializeToString()
            _refuse_unless_it_agrees(data, module, inputs)
    except Exception as error:
        cause = error.__cause__ or error
        why = (
            cause if isinstance(cause, AuthorsError) else f"{type(cause).__name__}: {str(cause).partition(chr(10))[0]}"
        )
        raise AuthorsError(
            f"cannot export {name}: {why}\nA network's forward must suit torch.export: "
            "no NumPy, no len() of a batch, and no Python branch on a tensor's values"
        ) from error
    return write_atomically(path, data, overwrite=overwrite)
