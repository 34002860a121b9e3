"""A trained network with the rules, observation and training that it came from."""

import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from authors_env.errors import AuthorsError, require
from authors_env.networks.design import Design
from authors_env.networks.tensor_file import TensorFile, read_tensor_file, write_tensor_file
from authors_env.observation.layout import Encoding, observation_layout
from authors_env.rules import Rules
from authors_env.support.files import PathLike, user_path
from authors_env.support.seeds import stream_key
from authors_env.support.values import whole

if TYPE_CHECKING:
    from authors_env.networks.player import Player

FORMAT, LAST_LEGACY_FORMAT = 6, 5


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A network, with the `rules` and observation settings (`encoding`) and the record of its `training`."""

    network: Any
    rules: Rules
    encoding: Encoding
    training: dict[str, Any]
    path: Path | None = None
    sha256: str | None = None
    _: KW_ONLY
    design: Design | None = None  # None in a checkpoint of release 0.1, whose network does not keep the contract

    @property
    def steps(self) -> int:
        """The decisions that it was trained on."""
        return int(self.training.get("steps", 0))

    def _traits(self, rules: Rules) -> dict[str, object]:
        return {"ask": rules.ask, "team play": rules.teams}

    def _refusal(self, rules: Rules, why: str) -> AuthorsError:
        name = self.path or "this network"
        return AuthorsError(f"{name} was trained for {self.rules.game} and cannot play this {rules.game}: {why}")

    def refuse_unless_it_plays(self, rules: Rules) -> None:
        """A network plays one kind of ask, with teams or without, at any table that its weights fit."""
        before, now = self._traits(self.rules), self._traits(rules)
        if changed := [f"{key} is {before[key]} there and {now[key]} here" for key in now if before[key] != now[key]]:
            raise self._refusal(rules, "; ".join(changed))

    def player(self, rules: Rules) -> "Player":
        """The network as it plays at this table."""
        from authors_env.networks.contract import NetworkSpec
        from authors_env.networks.player import Player

        self.refuse_unless_it_plays(rules)
        spec, network = NetworkSpec(rules, self.encoding), self.network
        if rules != self.rules:
            assert self.design
            network = self.design.build(spec)
            if misfit := load_weights(network, self.network.state_dict()):
                raise self._refusal(rules, f"its weights are for {self.rules}, and {misfit}")
        return Player(network, spec)

    def predict(self, observations: Any, masks: Any) -> Any:
        """The best action for each observation under this checkpoint's own rules; for a single one, a single action."""
        if np.ndim(observations) == 1:
            return np.asarray(self.predict([observations], [masks])[0])
        player = self.player(self.rules)
        if player.remembers:
            warnings.warn("predict gives this network no memory; make_agent(checkpoint) keeps it", stacklevel=2)
        return player.choose(observations, masks, player.initial_state(len(observations)))[0]

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write it as a safetensors file."""
        assert self.design
        self._write(path, FORMAT, self.network.state_dict(), {"network": self.design.to_dict()}, overwrite)

    def _write(
        self, path: PathLike, version: int, weights: dict[str, Any], how: dict[str, Any], overwrite: bool
    ) -> None:
        from authors_env.networks.threads import one_thread

        seen = {"encoding": asdict(self.encoding), "layout": _layout(self.rules, self.encoding)}
        description = {"rules": self.rules.to_dict(), **seen, **how, "training": self.training}
        with one_thread():
            if not all(tensor.isfinite().all() for tensor in weights.values()):
                raise AuthorsError(f"not saving {path}: the network has weights that are NaN or infinite")
            write_tensor_file(path, "checkpoint", version, weights, description, overwrite=overwrite)


def load_weights(network: Any, weights: Mapping[str, Any]) -> str | None:
    """Copy the weights into the network, or else say which one does not fit."""
    held, given = ({name: list(each.shape) for name, each in side.items()} for side in (network.state_dict(), weights))
    for name in sorted(held.keys() | given.keys()):
        if held.get(name) != given.get(name):
            return f"{name} has the shape {given.get(name)} there and {held.get(name)} here"
    network.load_state_dict(weights)
    return None


def _layout(rules: Rules, encoding: Encoding) -> dict[str, Any]:
    parts = observation_layout(rules, **asdict(encoding))
    return {name: {"start": part.slice.start, "shape": list(part.shape)} for name, part in parts.items()}


def table_in(description: Mapping[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(table := description.get(name), dict):
        raise AuthorsError(f"its description has no {name}")
    return table


def _rebuilt(file: TensorFile, path: Path, trust_code: bool, kind: Any) -> Checkpoint:
    from authors_env.networks.contract import NetworkSpec

    described, training = table_in(file.description, "encoding"), table_in(file.description, "training")
    rules = Rules.from_dict(table_in(file.description, "rules"))
    encoding = Encoding(*(described.get(key, "missing") for key in ("observation", "history_length", "version")))
    if table_in(file.description, "layout") != _layout(rules, encoding):
        raise AuthorsError("its observation layout is not that of its own rules")
    training["steps"] = whole("steps", training.get("steps", 0))
    if not all(tensor.isfinite().all() for tensor in file.tensors.values()):
        raise AuthorsError("it has weights that are NaN or infinite")
    if file.description["format"] <= LAST_LEGACY_FORMAT:
        from authors_env.legacy.checkpoint import rebuilt

        return rebuilt(file, rules, encoding, training, path)
    design = Design.from_dict(table_in(file.description, "network"), path.parent, trust_code=trust_code, network=kind)
    network = design.build(NetworkSpec(rules, encoding))
    if misfit := load_weights(network, file.tensors):
        raise AuthorsError(f"its weights do not fit the network {design.name}: {misfit}")
    return Checkpoint(network, rules, encoding, training, path, file.sha256, design=design)


def load_checkpoint(path: PathLike, *, trust_code: bool = False, network: Any = None) -> Checkpoint:
    """Read a `.safetensors` checkpoint.

    If its network is a user's own, the code that it names is run only with `trust_code`. Or pass it as `network`.
    """
    require("torch", "train", "a checkpoint")
    from authors_env.networks.threads import one_thread

    with one_thread():
        file = read_tensor_file(path, "checkpoint", FORMAT)
        try:
            return _rebuilt(file, user_path(path), trust_code, network)
        except AuthorsError as error:
            raise AuthorsError(f"{user_path(path)}: cannot load this checkpoint: {error}") from None


def first_weights_seed(seed: int) -> int:
    return stream_key(seed, "weights")


def untrained(
    rules: Rules,
    network: Any = "cards",
    options: Mapping[str, Any] | None = None,
    encoding: Encoding | None = None,
    seed: int = 0,
) -> Checkpoint:
    """A network as a run with this `seed` starts it: the control for what training adds."""
    require("torch", "train", "a network")
    from authors_env.networks.contract import NetworkSpec

    design, spec = Design.of(network, options), NetworkSpec(rules, encoding or Encoding())
    module = design.build(spec, first_weights_seed(seed))
    return Checkpoint(module, rules, spec.encoding, {"steps": 0, "seed": seed, "met": []}, design=design)


def champion_path(rules: Rules, version: int | None = None) -> Path:
    """The shipped checkpoint of these rules' preset: the best one, or with `version=0` that of release 0.1."""
    whole("a champion's version", version or 0, 0, 0)
    folder, name = Path(str(resources.files("authors_env.checkpoints"))), f"{rules.game}.safetensors"
    path = folder / "v1" / name if version is None and (folder / "v1" / name).exists() else folder / name
    if not path.exists():
        raise AuthorsError(f"no champion is installed for {rules.game}: {path} is missing")
    return path
