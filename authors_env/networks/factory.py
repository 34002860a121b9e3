"""From a network's name and options to a module."""

import ast
import dataclasses
import hashlib
import inspect
import json
import re
import sys
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from authors_env.errors import AuthorsError, brief
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.threads import one_thread, seeded
from authors_env.support.files import user_path
from authors_env.support.importing import described, import_object
from authors_env.support.values import choice

if TYPE_CHECKING:
    from torch import nn

NetworkClass = Callable[..., "nn.Module"]
STORED_NETWORK = "cards-v0"  # the network of checkpoint formats 1 to 5
SHIPPED = {
    "cards": "authors_env.networks.cards:Cards",
    "reader": "authors_env.networks.reader:Reader",
    "deep-cards": "authors_env.networks.deep_cards:DeepCards",
    "mlp": "authors_env.networks.plain:Mlp",
    "gru": "authors_env.networks.plain:Gru",
    STORED_NETWORK: "authors_env.legacy.cards_v0:CardsV0",
}
_CODE = re.compile(r"(.+\.py|[\w.]+):([\w.<>]+)", re.IGNORECASE)


def network_name(what: str, name: object) -> str:
    """A shipped network's name as we spell it, or `file.py:Net` or `module:Net` as given. Errors call it `what`."""
    if isinstance(name, str) and _CODE.fullmatch(name.strip()):
        return name.strip()
    if isinstance(name, str) and name.lower().endswith(".py"):
        raise AuthorsError(f"{what}: say which class is the network, like {name}:Net")
    return choice(what, name, (*SHIPPED, "FILE.py:CLASS", "MODULE:CLASS"))


def _name_of(network_class: NetworkClass) -> str:
    if not callable(network_class) or not hasattr(network_class, "__qualname__"):
        raise AuthorsError(f"a network is a name or a class, which is built for each table, not {brief(network_class)}")
    source = network_class.__module__
    module = sys.modules.get(source)
    if source == "__main__" or hasattr(module, "__sha256__"):
        # No other process could import a script by its module's name.
        source = getattr(module, "__file__", None) or source
    name = f"{source}:{network_class.__qualname__}"
    return next((shipped for shipped, home in SHIPPED.items() if home == name), name)


def _refuse_a_script_that_trains(path: Path) -> None:
    """To import the script that saved a checkpoint would train again, and might overwrite that very file."""
    try:
        statements = ast.parse(path.read_bytes()).body
    except (OSError, SyntaxError, ValueError):
        return  # importing it says what is wrong
    for statement in statements:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef) or "__name__" in ast.unparse(statement):
            continue
        calls = (ast.unparse(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call))
        if any(call.endswith("save_checkpoint") for call in calls):
            raise AuthorsError(
                f"its network is defined in {path}, and importing that would run its training again. Put the training "
                'under `if __name__ == "__main__":`, or give the class to load_checkpoint, as network='
            )


@dataclass(frozen=True)
class NetworkFactory:
    """Builds one kind of network for any table. A checkpoint stores all of it but the class.

    Args:
        name: A shipped network's name, or `file.py:Net` or `module:Net`.
        options: The keywords of the constructor, as plain data.
        network_class: What `name` names.
        source_sha256: The hash of the file that defines the class, if it is named by a file.
    """

    name: str
    options: Mapping[str, Any]
    network_class: NetworkClass = field(compare=False, repr=False)
    source_sha256: str | None = None

    @classmethod
    def of(cls, network: str | NetworkClass, options: Mapping[str, Any] | None = None) -> "NetworkFactory":
        """From a class or a name, and its `options`. A name that is not a shipped network's runs the code it names."""
        name = network_name("network", network) if isinstance(network, str) else _name_of(network)
        source, _, attribute = SHIPPED.get(name, name).rpartition(":")
        network_class = import_object(source, attribute) if isinstance(network, str) else network
        try:
            plain = json.loads(json.dumps(dict(options or {}), allow_nan=False))
        except (TypeError, ValueError) as error:
            raise AuthorsError(f"the options of {name} must be plain data, since files store them: {error}") from None
        path = user_path(source).absolute()
        if source.lower().endswith(".py") and path.is_file():
            return cls(f"{path}:{attribute}", plain, network_class, hashlib.sha256(path.read_bytes()).hexdigest())
        return cls(name, plain, network_class)

    @classmethod
    def from_dict(
        cls, stored: Mapping[str, Any], folder: Path, *, trust_code: bool, network: str | NetworkClass | None = None
    ) -> "NetworkFactory":
        """From what a file in `folder` has `stored`. Its code runs only with `trust_code`; `network` replaces it."""
        options = stored.get("options")
        if not isinstance(options, dict):
            raise AuthorsError("its network has no table of options")
        if network is not None:
            return cls.of(network, options)
        name = network_name("network", stored.get("name"))
        if name in SHIPPED:
            return cls.of(name, options)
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
            _refuse_a_script_that_trains(Path(source))
        factory = cls.of(f"{source}:{attribute}", options)
        if factory.source_sha256 != stored.get("source_sha256"):
            warnings.warn(
                f"{source} has changed since this network was trained, so it may play otherwise", stacklevel=2
            )
        return dataclasses.replace(factory, source_sha256=stored.get("source_sha256"))

    def to_dict(self) -> dict[str, Any]:
        """What a file stores."""
        return {"name": self.name, "options": dict(self.options), "source_sha256": self.source_sha256}

    def build(self, spec: NetworkSpec, seed: int = 0) -> "nn.Module":
        """A new module for the table `spec`, in `eval` mode. Its first weights depend on `seed` alone."""
        from torch import nn

        from authors_env.networks.contract import BrokenNetwork

        try:
            inspect.signature(self.network_class).bind(spec, **self.options)
        except (TypeError, ValueError) as error:
            options = "".join(f", {key}=..." for key in self.options)
            raise BrokenNetwork(f"the network {self.name} cannot be built as Net(spec{options}): {error}") from None
        try:
            with one_thread(), seeded(seed):
                network = self.network_class(spec, **self.options)
                if not isinstance(network, nn.Module):
                    raise AuthorsError(f"it must be a torch.nn.Module, not a {type(network).__name__}")
                _size_lazy_layers(network.eval(), spec)
        except Exception as error:
            why = error if isinstance(error, AuthorsError) else described(error)
            raise BrokenNetwork(f"the network {self.name} cannot be built: {why}") from error
        return network


def _size_lazy_layers(network: "nn.Module", spec: NetworkSpec) -> None:
    """A layer such as `LazyLinear` has no weights until its first call."""
    import torch
    from torch.nn.parameter import is_lazy

    from authors_env.networks.contract import initial_state, prepare, run

    if any(map(is_lazy, (*network.parameters(), *network.buffers()))):
        observation, mask = torch.zeros(2, spec.observation_size), torch.ones(2, spec.actions, dtype=torch.bool)
        with torch.no_grad():
            run(network, prepare(network, observation, mask), mask, initial_state(network, 2))
