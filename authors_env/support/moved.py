"""Keeps every module importable under the path that it had in a release: programs and SB3 saves name those."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# (the old package, the new package): the modules that went from one to the other.
_MOVES = {
    ("authors_env", "authors_env.support"): "files labels seeds values",
    ("authors_env", "authors_env.engine"): "faults position",
    ("authors_env", "authors_env.knowledge"): "state",
    ("authors_env", "authors_env.envs"): "registration",
    ("authors_env.agents", "authors_env.support"): "importing",
    ("authors_env.agents", "authors_env.bots"): "baselines claiming",
    ("authors_env.knowledge", "authors_env.legacy"): "appeal choices posterior whole_hands",
    ("authors_env.neural", "authors_env.networks"): "tensor_file",
    ("authors_env.legacy", "authors_env.networks"): "tensor_file",  # for `from authors_env.neural import tensor_file`
    ("authors_env.neural", "authors_env.legacy"): (
        "action_features checkpoint choosing correlation features inference layers network policy reader reading "
        "rows shortlist stakes strategist timeline timeline_features tokens"
    ),
    ("authors_training", "authors_training.legacy"): (
        "advantages afterstates forecasting league lessons lookahead precision self_play truth_heads"
    ),
}
MOVED = {"authors_env.neural": "authors_env.legacy"} | {
    f"{old}.{name}": f"{new}.{name}" for (old, new), names in _MOVES.items() for name in names.split()
}


class MovedModules(MetaPathFinder, Loader):
    """Both paths give the same module object, so its classes stay the same classes."""

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])
