"""Checkpoints of formats 1 to 5: a network on compiled features, and perhaps a strategist."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from authors_env.errors import AuthorsError
from authors_env.legacy.choosing import pick
from authors_env.legacy.network import Architecture, CardNetwork, Output, dense_logits
from authors_env.legacy.strategist import Strategist
from authors_env.legacy.tokens import Tokens, tokenise, whole_batch
from authors_env.networks import checkpoint
from authors_env.networks.checkpoint import load_checkpoint as load_checkpoint
from authors_env.networks.checkpoint import table_in
from authors_env.networks.contract import NetworkSpec
from authors_env.networks.player import Player
from authors_env.networks.tensor_file import TensorFile
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules
from authors_env.support.files import PathLike
from authors_env.support.values import whole

FORMAT = 5  # format 4 had no revision 3, format 3 no `revision`, format 2 no strategist, and format 1 no `depth`
MAX_WIDTH, MAX_DEPTH, MAX_REVISION = 1024, 12, 3
_STRATEGIST = "strategist."


def checked_sizes(width: object, action_width: object, depth: object) -> tuple[int, int, int]:
    widths = whole("width", width, 1, MAX_WIDTH), whole("action_width", action_width, 1, MAX_WIDTH)
    return *widths, whole("depth", depth, 0, MAX_DEPTH)


def suits_a_strategist(rules: Rules) -> bool:
    """Whether this is plain Authors, at a table small enough for a book's row to list every seat."""
    if rules.game != "authors" or rules.players > 4:
        return False
    plain = Rules.preset("authors", players=rules.players, max_asks=rules.max_asks)
    return rules.to_dict(resolved=True) == plain.to_dict(resolved=True)


class _Player(Player):
    rows_a_call = 512

    def __init__(self, network: CardNetwork, strategist: Strategist | None, spec: NetworkSpec) -> None:
        super().__init__(network, spec)
        self.strategist = strategist

    def _run(self, observations: Any, masks: Any) -> tuple[Tokens, Output]:
        source = whole_batch(self.spec.rules, self.spec.encoding, observations, masks)
        tokens = tokenise([source], self.network.gain.device, deep=self.network.architecture.deep)
        output = self.network(tokens)
        if self.strategist:
            output = output._replace(logits=self.strategist(tokens, output, self.strategist.standing(source, tokens)))
        return tokens, output

    def _outputs(self, observations: Any, masks: Any, state: Tensor | None) -> tuple[Tensor, Tensor, None]:
        tokens, output = self._run(observations, masks)
        return dense_logits(tokens, output.logits, self.spec.actions).cpu(), output.values.cpu(), None

    def _choose(
        self, observations: Any, masks: Any, state: Tensor | None, generator: np.random.Generator | None
    ) -> tuple[NDArray[np.int64], None]:
        tokens, output = self._run(observations, masks)
        return tokens.action_numbers.cpu().numpy()[pick(tokens, output.logits, generator)], None


@dataclass(frozen=True, eq=False)
class Checkpoint(checkpoint.Checkpoint):
    strategist: Strategist | None = None

    def strategist_for(self, rules: Rules) -> Strategist | None:
        """A strategist plays only the game and table size that it learnt; elsewhere the network plays alone."""
        return self.strategist if rules.players == self.rules.players and suits_a_strategist(rules) else None

    def _traits(self, rules: Rules) -> dict[str, object]:
        return {"ask": rules.ask, "the size of a book": rules.deck.book_size, "team play": rules.teams}

    def player(self, rules: Rules) -> Player:
        self.refuse_unless_it_plays(rules)
        return _Player(self.network, self.strategist_for(rules), NetworkSpec(rules, self.encoding))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        weights = _weights(self.network, self.strategist)
        if self.strategist:
            weights = {name: tensor.half() for name, tensor in weights.items()}
        design = self.strategist.design if self.strategist else None
        how = {"architecture": asdict(self.network.architecture), "strategist": design}
        self._write(path, FORMAT, weights, how, overwrite)


def _weights(network: CardNetwork, strategist: Strategist | None) -> dict[str, Any]:
    return network.state_dict() | (strategist.state_dict(prefix=_STRATEGIST) if strategist else {})


def _described_strategist(description: Mapping[str, Any], rules: Rules, network: CardNetwork) -> Strategist | None:
    if description.get("strategist") is None:
        return None
    if not (network.architecture.deep and suits_a_strategist(rules)):
        raise AuthorsError("it has a strategist without a deep network for authors with 3 or 4 players")
    described = table_in(description, "strategist")
    blocks = whole("blocks", described.get("blocks"), 1, MAX_DEPTH)
    return Strategist(network.architecture, blocks, 0, whole("revision", described.get("revision", 1), 1, MAX_REVISION))


def rebuilt(file: TensorFile, rules: Rules, encoding: Encoding, training: dict[str, Any], path: Path) -> Checkpoint:
    sizes = table_in(file.description, "architecture")
    depth = 0 if file.description["format"] == 1 else sizes.get("depth")
    network = CardNetwork(
        Architecture.fitting(rules, *checked_sizes(sizes.get("width"), sizes.get("action_width"), depth))
    )
    strategist = _described_strategist(file.description, rules, network)
    weights = _weights(network, strategist)
    if {name: held.shape for name, held in weights.items()} != {
        name: stored.shape for name, stored in file.tensors.items()
    }:
        raise AuthorsError("its weights do not fit its architecture")
    for name, held in weights.items():
        held.copy_(file.tensors[name])
    return Checkpoint(network, rules, encoding, training, path, file.sha256, strategist)


def champion_path(rules: Rules) -> Path:
    return checkpoint.champion_path(rules, version=0)
