"""Reinforcement-learning environments for the card games Authors, Go Fish and Literature."""

import importlib
from typing import TYPE_CHECKING, Any

from authors_env.envs.registration import register_all
from authors_env.errors import AuthorsError, IllegalMove, MalformedMove, MissingExtra
from authors_env.jit.threads import get_threads, set_threads
from authors_env.observation.layout import observation_layout, state_layout
from authors_env.rules import Rules

if TYPE_CHECKING:
    from authors_env.agents.names import make_agent
    from authors_env.agents.pickled import frozen_copy
    from authors_env.arena.crossplay import crossplay
    from authors_env.arena.evaluation import evaluate
    from authors_env.arena.gauntlet import gauntlet
    from authors_env.arena.tournament import tournament
    from authors_env.envs.aec import env, raw_env
    from authors_env.envs.batch import BatchEnv
    from authors_env.envs.dataset import record
    from authors_env.envs.parallel import parallel_env
    from authors_env.game import Game
    from authors_env.networks.checkpoint import load_checkpoint
    from authors_env.replay import load_replay, save_replay
    from authors_env.sb3 import save_checkpoint
    from authors_env.view import View

__version__ = "0.2.0"
__all__ = [
    "AuthorsError", "BatchEnv", "Game", "IllegalMove", "MalformedMove", "MissingExtra", "Rules", "View", "crossplay",
    "env", "evaluate", "frozen_copy", "gauntlet", "get_threads", "load_checkpoint", "load_replay", "make_agent",
    "observation_layout", "parallel_env", "raw_env", "record", "save_checkpoint", "save_replay", "set_threads",
    "state_layout", "tournament",
]  # fmt: skip

# Imported on first use, so that `authors --help` waits for neither Numba nor torch.
_HOMES = {
    "BatchEnv": "envs.batch",
    "Game": "game",
    "View": "view",
    "crossplay": "arena.crossplay",
    "env": "envs.aec",
    "evaluate": "arena.evaluation",
    "frozen_copy": "agents.pickled",
    "gauntlet": "arena.gauntlet",
    "load_checkpoint": "networks.checkpoint",
    "load_replay": "replay",
    "make_agent": "agents.names",
    "mixture": "agents.mixture",
    "network_spec": "networks.spec",
    "parallel_env": "envs.parallel",
    "raw_env": "envs.aec",
    "record": "envs.dataset",
    "save_checkpoint": "networks.checkpoint",
    "save_replay": "replay",
    "score_belief": "arena.belief_score",
    "text_env": "envs.text",
    "tournament": "arena.tournament",
}
_MODULES = ("authors_v0", "openspiel", "sb3", "textarena")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


register_all()
