"""A trained network with the rules, observation and training that it came from.

Torch is imported only when it is needed, so that naming an agent does not wait for it.
"""

import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass, replace
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from authors_env.errors import AuthorsError, require
from authors_env.networks.factory import STORED_NETWORK, NetworkClass, NetworkFactory
from authors_env.networks.spec import ENCODING_KEYWORDS, NetworkSpec
from authors_env.networks.tensor_file import TensorFile, read_tensor_file, tensor_file_bytes
from authors_env.networks.threads import one_thread
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules
from authors_env.support.files import PathLike, user_path, write_atomically
from authors_env.support.seeds import stream_key
from authors_env.support.values import flag, whole

if TYPE_CHECKING:
    from torch import nn

    from authors_env.networks.player import Player

FORMAT = 7


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A network, and all that is needed to play it. `load_checkpoint` reads one from a file.

    Args:
        network: The torch module.
        rules: The rules that it was trained on.
        encoding: The settings of the observation that it reads.
        training: The record of its training, such as `steps`, `seed` and `config`.
        path: The file that it was read from.
        sha256: That file's hash.
        factory: What builds the network. Without one it plays only its own rules, and cannot be saved.
        sample: Whether it is meant to draw its moves by their probabilities, and not to play its best move.
    """

    network: "nn.Module"
    rules: Rules
    encoding: Encoding
    training: dict[str, Any]
    path: Path | None = None
    sha256: str | None = None
    _: KW_ONLY
    factory: NetworkFactory | None = None
    sample: bool = False

    @property
    def steps(self) -> int:
        """The number of decisions that it was trained on."""
        return int(self.training.get("steps", 0))

    @property
    def spec(self) -> NetworkSpec:
        """The table that its network was built for."""
        return NetworkSpec(self.rules, self.encoding)

    def _refusal(self, rules: Rules, why: str) -> AuthorsError:
        name = self.path or "this network"
        return AuthorsError(f"{name} was trained for {self.rules.game} and cannot play this {rules.game}: {why}")

    def refuse_unless_it_plays(self, rules: Rules) -> None:
        """Raise unless `rules` have the kind of ask that the network learnt, and teams only if it learnt with them."""
        traits = ("ask", self.rules.ask, rules.ask), ("team play", self.rules.teams, rules.teams)
        if changed := [f"{name} is {before} there and {now} here" for name, before, now in traits if before != now]:
            raise self._refusal(rules, "; ".join(changed))

    def _required_factory(self) -> NetworkFactory:
        if self.factory is None:
            raise AuthorsError("this network's class and options are unknown; save it with save_checkpoint")
        return self.factory

    def player(self, rules: Rules) -> "Player":
        """The network as it plays by `rules`. For other rules than its own it is built again, with the same weights."""
        from authors_env.networks.modules import load_weights
        from authors_env.networks.player import Player

        self.refuse_unless_it_plays(rules)
        spec, network = NetworkSpec(rules, self.encoding), self.network
        if rules != self.rules:
            network = self._required_factory().build(spec)
            if misfit := load_weights(network, self.network.state_dict()):
                raise self._refusal(rules, f"its weights are for {self.rules}, and {misfit}")
        return Player(network, spec)

    def with_options(self, **options: Any) -> "Checkpoint":
        """The same weights in a network that is built with these `options` changed, such as `strategist=False`."""
        from authors_env.networks.modules import load_weights

        factory = self._required_factory()
        factory = replace(factory, options={**factory.options, **options})
        network = factory.build(self.spec)
        if misfit := load_weights(network, self.network.state_dict()):
            raise AuthorsError(f"the weights of {self.path or 'this network'} do not fit {options}: {misfit}")
        return replace(self, network=network, factory=factory)

    @cached_property
    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(stream_key(0, "network"))

    def predict(self, observations: ArrayLike, masks: ArrayLike) -> NDArray[np.int64]:
        """An action for each row, under the checkpoint's own rules. A single observation gives a single action.

        Equal best moves are equally likely. Rows do not say whose turn they are, so a network with a memory takes
        each for a seat's first decision; `make_agent` seats it with its memory.

        Args:
            observations: Vectors made with the settings in `encoding`, as [row, entry].
            masks: Nonzero for the legal actions, as [row, action].
        """
        from authors_env.networks.player import drawn_actions

        vectors = np.asarray(observations)
        if vectors.ndim == 1:
            return self.predict(vectors[None], np.asarray(masks)[None]).reshape(())
        player = self.player(self.rules)
        if player.remembers:
            warnings.warn("predict gives this network no memory; make_agent(checkpoint) keeps it", stacklevel=2)
        probabilities, _ = player.probabilities(vectors, masks, player.initial_state(len(vectors)), sample=self.sample)
        return drawn_actions(probabilities, self._generator.random(len(vectors)))

    def to_bytes(self) -> bytes:
        """The contents of its file. It raises if that file could not be read back."""
        from authors_env.networks.modules import non_finite

        description = {
            "rules": self.rules.to_dict(),
            "encoding": asdict(self.encoding),
            "layout": described_layout(self.spec),
            "network": self._required_factory().to_dict(),
            "sample": self.sample,
            "training": self.training,
        }
        with one_thread():
            if name := non_finite(self.network):
                raise AuthorsError(f"cannot save a network with weights that are NaN or infinite, as in {name}")
            return tensor_file_bytes("checkpoint", FORMAT, self.network.state_dict(), description)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write it to `path` as a safetensors file. An existing file is replaced only with `overwrite`."""
        write_atomically(path, self.to_bytes(), overwrite=overwrite)


def described_layout(spec: NetworkSpec) -> dict[str, Any]:
    """Where each part of the observation lies, as files store it."""
    return {name: {"start": part.slice.start, "shape": list(part.shape)} for name, part in spec.layout.items()}


def _table(description: Mapping[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(table := description.get(name), dict):
        raise AuthorsError(f"its description has no {name}")
    return table


def _described_network(description: Mapping[str, Any], rules: Rules) -> dict[str, Any]:
    """The network's name and options. Formats 1 to 5 knew one network, and describe only its sizes."""
    if description["format"] > 5:
        return _table(description, "network")
    sizes = _table(description, "architecture")
    options = {key: sizes.get(key) for key in ("width", "action_width", "depth")}
    if description["format"] == 1:
        options["depth"] = 0
    if description.get("strategist") is not None:
        options["strategist"] = {"revision": 1, **_table(description, "strategist"), "players": rules.players}
    return {"name": STORED_NETWORK, "options": options}


def _rebuilt(file: TensorFile, path: Path, trust_code: bool, network_class: str | NetworkClass | None) -> Checkpoint:
    from authors_env.networks.modules import load_weights, non_finite

    description = file.description
    rules = Rules.from_dict(_table(description, "rules"))
    settings = {"recall": False, **_table(description, "encoding")}  # formats before 7 have no `recall`
    spec = NetworkSpec(rules, Encoding(**{key: settings.get(key, "missing") for key in ENCODING_KEYWORDS}))
    if _table(description, "layout") != described_layout(spec):
        raise AuthorsError("its observation layout is not that of its own rules")
    training = _table(description, "training")
    training["steps"] = whole("steps", training.get("steps", 0))
    sample = flag("sample", description.get("sample", False))

    stored = _described_network(description, rules)
    factory = NetworkFactory.from_dict(stored, path.parent, trust_code=trust_code, network=network_class)
    network = factory.build(spec)
    misfit = load_weights(network, file.tensors)
    if misfit or len(network.state_dict()) != len(file.tensors):
        raise AuthorsError(f"its weights do not fit the network {factory.name}: {misfit or 'some are left over'}")
    if name := non_finite(network):
        raise AuthorsError(f"it has weights that are NaN or infinite, as in {name}")
    return Checkpoint(network, rules, spec.encoding, training, path, file.sha256, factory=factory, sample=sample)


def load_checkpoint(
    path: PathLike, *, trust_code: bool = False, network: str | NetworkClass | None = None
) -> Checkpoint:
    """Read a checkpoint of any format.

    Args:
        path: A `.safetensors` file.
        trust_code: Allows running the code that the file names, if its network is a user's own.
        network: The class to build in place of the one that the file names. It needs no `trust_code`.
    """
    require("torch", "train", "a checkpoint")
    with one_thread():
        file = read_tensor_file(path, "checkpoint", FORMAT)
        try:
            return _rebuilt(file, user_path(path), trust_code, network)
        except AuthorsError as error:
            raise AuthorsError(f"{user_path(path)}: cannot load this checkpoint: {error}") from None


def _checkpoint_of_module(module: "nn.Module", spec: NetworkSpec | None, options: Mapping[str, Any]) -> Checkpoint:
    from authors_env.networks.modules import unwrapped
    from authors_env.networks.validation import check_outputs, check_storable

    network = unwrapped(module)
    spec = spec or getattr(network, "spec", None)
    if not isinstance(spec, NetworkSpec):
        raise AuthorsError("to save a module, give the spec that it was built with, as spec=network_spec(...)")
    factory = NetworkFactory.of(type(network), options)
    check_outputs(factory.name, network, spec)
    check_storable(factory, network, spec)
    return Checkpoint(network, spec.rules, spec.encoding, {"trainer": "user"}, factory=factory)


def save_checkpoint(
    model: object,
    path: PathLike,
    *,
    spec: NetworkSpec | None = None,
    options: Mapping[str, Any] | None = None,
    sample: bool = False,
    overwrite: bool = False,
) -> None:
    """Save a network from your own training as a checkpoint, which every command takes as an agent.

    Args:
        model: A torch module that keeps the network contract, or a MaskablePPO model whose policy is `CardPolicy`.
        path: The `.safetensors` file to write.
        spec: For a module, the `NetworkSpec` that it was built with. It may be left out if that is its `spec`.
        options: For a module, the other arguments of its constructor. The file is written only if the class,
            built with these and given the weights, answers as the module does.
        sample: Whether the checkpoint draws its moves by their probabilities, and does not play its best move.
        overwrite: Allows replacing an existing file.
    """
    torch = require("torch", "train", "a checkpoint")
    if user_path(path).suffix.lower() != ".safetensors":
        raise AuthorsError(f"a checkpoint's name must end in .safetensors, and {path} does not")
    policy = getattr(model, "policy", model)
    if hasattr(policy, "to_checkpoint"):
        steps, seed = int(getattr(model, "num_timesteps", 0)), getattr(model, "seed", None)
        checkpoint = policy.to_checkpoint({"trainer": "user", "steps": steps, "seed": seed})
    elif isinstance(model, torch.nn.Module) and not hasattr(model, "get_distribution"):
        checkpoint = _checkpoint_of_module(model, spec, options or {})
    else:
        raise AuthorsError(
            f"only a network or a CardPolicy can be saved as a checkpoint, not a {type(policy).__name__}; "
            "save other models with model.save(), and load them with trust_pickle"
        )
    replace(checkpoint, sample=flag("sample", sample)).save(path, overwrite=overwrite)


def first_weights_seed(seed: int) -> int:
    """The seed of a network's first weights, in a run that has this `seed`."""
    return stream_key(seed, "weights")


def untrained(
    rules: Rules,
    network: str | NetworkClass = "cards",
    options: Mapping[str, Any] | None = None,
    encoding: Encoding | None = None,
    seed: int = 0,
) -> Checkpoint:
    """A network as a run starts it. It is the control for what training adds.

    Args:
        rules: The rules that it is to play.
        network: A network's name, as in a config, or its class.
        options: The keywords of its constructor.
        encoding: The settings of its observation, by default those of the environments.
        seed: The run's seed.
    """
    require("torch", "train", "a network")
    factory, spec = NetworkFactory.of(network, options), NetworkSpec(rules, encoding or Encoding())
    module = factory.build(spec, first_weights_seed(seed))
    return Checkpoint(module, rules, spec.encoding, {"steps": 0, "seed": seed, "met": []}, factory=factory)


def champion_path(rules: Rules, version: int | None = None) -> Path:
    """The file of `champion` for the preset of `rules`, or with `version=0` that of `champion-v0`."""
    whole("a champion's version", version or 0, 0, 0)
    folder = Path(str(resources.files("authors_env.checkpoints")))
    path = (folder / "v1" if version is None else folder) / f"{rules.game}.safetensors"
    if not path.exists():
        raise AuthorsError(f"no champion is installed for {rules.game}: {path} is missing")
    return path
