"""From a network's name and options to a module that is known to keep the contract."""

import dataclasses
import hashlib
import inspect
import json
import re
import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from authors_env.errors import AuthorsError, brief
from authors_env.support.files import user_path
from authors_env.support.importing import described, import_object
from authors_env.support.values import choice

if TYPE_CHECKING:
    from torch import nn

    from authors_env.networks.contract import NetworkSpec

SHIPPED = {
    "cards": "authors_env.networks.cards:Cards",
    "deep-cards": "authors_env.networks.deep_cards:DeepCards",
    "mlp": "authors_env.networks.plain:Mlp",
    "gru": "authors_env.networks.plain:Gru",
}
_CODE = re.compile(r"(.+\.py|[\w.]+):([\w.<>]+)", re.IGNORECASE)


def network_name(what: str, name: object) -> str:
    """A shipped network's name as we spell it, or `file.py:Net` or `module:Net` as it was given."""
    if isinstance(name, str) and _CODE.fullmatch(name.strip()):
        return name.strip()
    if isinstance(name, str) and name.lower().endswith(".py"):
        raise AuthorsError(f"{what}: say which class is the network, like {name}:Net")
    return choice(what, name, (*SHIPPED, "FILE.py:CLASS", "MODULE:CLASS"))


def _name_of(kind: Any) -> str:
    if not callable(kind) or not hasattr(kind, "__qualname__"):
        raise AuthorsError(f"a network is a name or a class, which is built for each table, not {brief(kind)}")
    module = sys.modules.get(kind.__module__)
    is_script = kind.__module__ == "__main__" or hasattr(module, "__sha256__")
    name = f"{(is_script and getattr(module, '__file__', None)) or kind.__module__}:{kind.__qualname__}"
    return next((shipped for shipped, home in SHIPPED.items() if home == name), name)


@dataclass(frozen=True)
class Design:
    """How to build a network: its class, the name by which a file finds that again, and its options."""

    name: str
    options: Mapping[str, Any]
    kind: Any = field(compare=False, repr=False)
    source_sha256: str | None = None

    @classmethod
    def of(cls, network: Any, options: Mapping[str, Any] | None = None) -> "Design":
        """From a class or a name. A name that is not a shipped network's runs the code that it names."""
        name = network_name("network", network) if isinstance(network, str) else _name_of(network)
        source, _, attribute = SHIPPED.get(name, name).rpartition(":")
        kind = import_object(source, attribute) if isinstance(network, str) else network
        try:
            plain = json.loads(json.dumps(dict(options or {}), allow_nan=False))
        except (TypeError, ValueError) as error:
            raise AuthorsError(f"the options of {name} must be plain data, since files store them: {error}") from None
        if not source.lower().endswith(".py") or not (path := user_path(source).absolute()).is_file():
            return cls(name, plain, kind)
        return cls(f"{path}:{attribute}", plain, kind, hashlib.sha256(path.read_bytes()).hexdigest())

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], folder: Path, *, trust_code: bool, network: Any = None) -> "Design":
        """The design that a file in `folder` records; `network` stands in for the code that it names."""
        name, options = network_name("network", stored.get("name")), stored.get("options")
        if not isinstance(options, dict):
            raise AuthorsError("its network has no table of options")
        if network is not None or name in SHIPPED:
            return cls.of(network or name, options)
        if not trust_code:
            raise AuthorsError(
                f"its network is {brief(name, 200)}, and building that runs Python code. "
                "If you trust it, pass --trust-code (in Python, trust_code=True)"
            )
        source, _, attribute = name.rpartition(":")
        if "<" in attribute or source == "__main__":
            raise AuthorsError(f"its network {name} is in no file; give the class to load_checkpoint, as network=")
        if source.lower().endswith(".py"):
            places = (source, Path(source).name, folder / Path(source).name)
            source = str(next((place for place in places if Path(place).is_file()), source))
        design = cls.of(f"{source}:{attribute}", options)
        if design.source_sha256 != stored.get("source_sha256"):
            warnings.warn(
                f"{source} has changed since this network was trained, so it may play otherwise", stacklevel=2
            )
        return dataclasses.replace(design, source_sha256=stored.get("source_sha256"))

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "options": dict(self.options), "source_sha256": self.source_sha256}

    def build(self, spec: "NetworkSpec", seed: int = 0) -> "nn.Module":
        """A new module, whose first weights depend on `seed` alone."""
        import torch

        from authors_env.networks.contract import BrokenNetwork
        from authors_env.networks.threads import one_thread

        try:
            inspect.signature(self.kind).bind(spec, **self.options)
        except (TypeError, ValueError) as error:
            options = "".join(f", {key}=..." for key in self.options)
            raise BrokenNetwork(f"the network {self.name} cannot be built as Net(spec{options}): {error}") from None
        try:
            with one_thread(), torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                network = self.kind(spec, **self.options)
        except Exception as error:
            why = error if isinstance(error, AuthorsError) else described(error)
            raise BrokenNetwork(f"the network {self.name} cannot be built: {why}") from error
        if not isinstance(network, torch.nn.Module):
            raise BrokenNetwork(f"the network {self.name} must be a torch.nn.Module, not a {type(network).__name__}")
        return network.eval()
