"""A trained network with the rules, observation and training that it came from."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from authors_env.errors import AuthorsError
from authors_env.networks.tensor_file import TensorFile, read_tensor_file, write_tensor_file
from authors_env.observation.layout import Encoding, observation_layout
from authors_env.rules import Rules
from authors_env.support.files import PathLike, user_path
from authors_env.support.values import whole

if TYPE_CHECKING:
    from authors_env.legacy.network import CardNetwork
    from authors_env.legacy.strategist import Strategist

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


@dataclass(frozen=True, eq=False)
class Checkpoint:
    network: "CardNetwork"
    rules: Rules
    encoding: Encoding
    training: dict[str, Any]
    path: Path | None = None
    sha256: str | None = None
    strategist: "Strategist | None" = None

    @property
    def steps(self) -> int:
        return int(self.training.get("steps", 0))

    def strategist_for(self, rules: Rules) -> "Strategist | None":
        """A strategist plays only the game and table size that it learnt; elsewhere the network plays alone."""
        return self.strategist if rules.players == self.rules.players and suits_a_strategist(rules) else None

    def refuse_unless_it_plays(self, rules: Rules) -> None:
        """A network plays any table size and most options, but one kind of ask and of book."""
        differences = [
            f"{what} is {before} there and {now} here"
            for what, before, now in (
                ("ask", self.rules.ask, rules.ask),
                ("the size of a book", self.rules.deck.book_size, rules.deck.book_size),
                ("team play", self.rules.teams, rules.teams),
            )
            if before != now
        ]
        if differences:
            raise AuthorsError(
                f"{self.path or 'this network'} was trained for {self.rules.game} and cannot play this {rules.game}: "
                + "; ".join(differences)
            )

    def predict(self, observations: Any, masks: Any) -> Any:
        """The best action for each observation, under this checkpoint's own rules."""
        from authors_env.agents.network import NetworkAgent

        return NetworkAgent(self, self.rules, 0, sample=False).predict(observations, masks)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        weights = _weights(self.network, self.strategist)
        if self.strategist:
            weights = {name: tensor.half() for name, tensor in weights.items()}
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise AuthorsError(f"not saving {path}: the network has weights that are NaN or infinite")
        description = {
            "rules": self.rules.to_dict(),
            "encoding": asdict(self.encoding),
            "layout": _layout(self.rules, self.encoding),
            "architecture": asdict(self.network.architecture),
            "strategist": self.strategist.design if self.strategist else None,
            "training": self.training,
        }
        write_tensor_file(path, "checkpoint", FORMAT, weights, description, overwrite=overwrite)


def _weights(network: "CardNetwork", strategist: "Strategist | None") -> dict[str, Any]:
    return network.state_dict() | (strategist.state_dict(prefix=_STRATEGIST) if strategist else {})


def _layout(rules: Rules, encoding: Encoding) -> dict[str, Any]:
    parts = observation_layout(rules, **asdict(encoding))
    return {name: {"start": part.slice.start, "shape": list(part.shape)} for name, part in parts.items()}


def _table(description: Mapping[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(table := description.get(name), dict):
        raise AuthorsError(f"its description has no {name}")
    return table


def _described_strategist(description: Mapping[str, Any], rules: Rules, network: "CardNetwork") -> "Strategist | None":
    from authors_env.legacy.strategist import Strategist

    if description.get("strategist") is None:
        return None
    if not (network.architecture.deep and suits_a_strategist(rules)):
        raise AuthorsError("it has a strategist without a deep network for authors with 3 or 4 players")
    described = _table(description, "strategist")
    blocks = whole("blocks", described.get("blocks"), 1, MAX_DEPTH)
    return Strategist(network.architecture, blocks, 0, whole("revision", described.get("revision", 1), 1, MAX_REVISION))


def _rebuilt(file: TensorFile, path: Path) -> Checkpoint:
    from authors_env.legacy.network import Architecture, CardNetwork

    described, training = _table(file.description, "encoding"), _table(file.description, "training")
    rules = Rules.from_dict(_table(file.description, "rules"))
    encoding = Encoding(*(described.get(key, "missing") for key in ("observation", "history_length", "version")))
    if _table(file.description, "layout") != _layout(rules, encoding):
        raise AuthorsError("its observation layout is not that of its own rules")
    training["steps"] = whole("steps", training.get("steps", 0))
    sizes = _table(file.description, "architecture")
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
    if not all(tensor.isfinite().all() for tensor in file.tensors.values()):
        raise AuthorsError("it has weights that are NaN or infinite")
    for name, held in weights.items():
        held.copy_(file.tensors[name])
    return Checkpoint(network, rules, encoding, training, path, file.sha256, strategist)


def load_checkpoint(path: PathLike, *, trust_code: bool = False) -> Checkpoint:
    """Read a `.safetensors` checkpoint. Nothing in the file is run."""
    file = read_tensor_file(path, "checkpoint", FORMAT)
    try:
        return _rebuilt(file, user_path(path))
    except AuthorsError as error:
        raise AuthorsError(f"{user_path(path)}: cannot load this checkpoint: {error}") from None


def champion_path(rules: Rules) -> Path:
    """The shipped checkpoint of these rules' preset."""
    path = Path(str(resources.files("authors_env.checkpoints") / f"{rules.game}.safetensors"))
    if not path.exists():
        raise AuthorsError(f"no champion is installed for {rules.game}: {path} is missing")
    return path
