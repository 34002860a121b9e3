"""Reinforcement-learning environments for the card games Authors, Go Fish and Literature."""

import importlib
from typing import TYPE_CHECKING, Any

from authors_env.envs.registration import register_all
from authors_env.version import __version__ as __version__

if TYPE_CHECKING:
    from authors_env.agents.base import Agent as Agent
    from authors_env.agents.context import Context as Context
    from authors_env.agents.mixture import Mixture as Mixture
    from authors_env.agents.mixture import mixture as mixture
    from authors_env.agents.names import make_agent as make_agent
    from authors_env.agents.pickled import frozen_copy as frozen_copy
    from authors_env.arena.belief_score import BeliefScore as BeliefScore
    from authors_env.arena.belief_score import score_belief as score_belief
    from authors_env.arena.crossplay import Crossplay as Crossplay
    from authors_env.arena.crossplay import crossplay as crossplay
    from authors_env.arena.evaluation import Evaluation as Evaluation
    from authors_env.arena.evaluation import evaluate as evaluate
    from authors_env.arena.gauntlet import Gauntlet as Gauntlet
    from authors_env.arena.gauntlet import gauntlet as gauntlet
    from authors_env.arena.report import Report as Report
    from authors_env.arena.results import Comparison as Comparison
    from authors_env.arena.results import Gap as Gap
    from authors_env.arena.results import Habits as Habits
    from authors_env.arena.results import MethodResults as MethodResults
    from authors_env.arena.results import PanelResult as PanelResult
    from authors_env.arena.results import Rating as Rating
    from authors_env.arena.results import Result as Result
    from authors_env.arena.results import SeedResults as SeedResults
    from authors_env.arena.results import Share as Share
    from authors_env.arena.tournament import Tournament as Tournament
    from authors_env.arena.tournament import tournament as tournament
    from authors_env.envs.aec import env as env
    from authors_env.envs.aec import raw_env as raw_env
    from authors_env.envs.batch import BatchEnv as BatchEnv
    from authors_env.envs.batch import BatchStep as BatchStep
    from authors_env.envs.dataset import record as record
    from authors_env.envs.one_seat import OneSeatEnv as OneSeatEnv
    from authors_env.envs.parallel import parallel_env as parallel_env
    from authors_env.envs.text import TextEnv as TextEnv
    from authors_env.envs.text import text_env as text_env
    from authors_env.envs.vector import OneSeatVectorEnv as OneSeatVectorEnv
    from authors_env.errors import AuthorsError as AuthorsError
    from authors_env.errors import IllegalMove as IllegalMove
    from authors_env.errors import MalformedMove as MalformedMove
    from authors_env.errors import MissingExtra as MissingExtra
    from authors_env.events import Ask as Ask
    from authors_env.events import BookLaid as BookLaid
    from authors_env.events import Claim as Claim
    from authors_env.events import Deal as Deal
    from authors_env.events import Event as Event
    from authors_env.events import Pass as Pass
    from authors_env.events import Refill as Refill
    from authors_env.game import Game as Game
    from authors_env.jit.threads import get_threads as get_threads
    from authors_env.jit.threads import set_threads as set_threads
    from authors_env.networks.cards import Cards as Cards
    from authors_env.networks.checkpoint import Checkpoint as Checkpoint
    from authors_env.networks.checkpoint import load_checkpoint as load_checkpoint
    from authors_env.networks.checkpoint import save_checkpoint as save_checkpoint
    from authors_env.networks.checkpoint import untrained as untrained
    from authors_env.networks.export import export_onnx as export_onnx
    from authors_env.networks.plain import Gru as Gru
    from authors_env.networks.plain import Mlp as Mlp
    from authors_env.networks.spec import NetworkSpec as NetworkSpec
    from authors_env.networks.spec import network_spec as network_spec
    from authors_env.observation.layout import Part as Part
    from authors_env.observation.layout import observation_layout as observation_layout
    from authors_env.observation.layout import state_layout as state_layout
    from authors_env.replay import load_replay as load_replay
    from authors_env.replay import save_replay as save_replay
    from authors_env.rules import Rules as Rules
    from authors_env.view import Knowledge as Knowledge
    from authors_env.view import OpenClaim as OpenClaim
    from authors_env.view import View as View

# Each name is imported on first use, so that `authors --help` waits for neither Numba nor torch.
_NAMES_BY_MODULE = {
    "agents.base": ("Agent",),
    "agents.context": ("Context",),
    "agents.mixture": ("Mixture", "mixture"),
    "agents.names": ("make_agent",),
    "agents.pickled": ("frozen_copy",),
    "arena.belief_score": ("BeliefScore", "score_belief"),
    "arena.crossplay": ("Crossplay", "crossplay"),
    "arena.evaluation": ("Evaluation", "evaluate"),
    "arena.gauntlet": ("Gauntlet", "gauntlet"),
    "arena.report": ("Report",),
    "arena.results": (
        "MethodResults",
        "SeedResults",
        "Comparison",
        "Gap",
        "Habits",
        "PanelResult",
        "Rating",
        "Result",
        "Share",
    ),
    "arena.tournament": ("Tournament", "tournament"),
    "envs.aec": ("env", "raw_env"),
    "envs.batch": ("BatchEnv", "BatchStep"),
    "envs.dataset": ("record",),
    "envs.one_seat": ("OneSeatEnv",),
    "envs.parallel": ("parallel_env",),
    "envs.text": ("TextEnv", "text_env"),
    "envs.vector": ("OneSeatVectorEnv",),
    "errors": ("AuthorsError", "IllegalMove", "MalformedMove", "MissingExtra"),
    "events": ("Ask", "BookLaid", "Claim", "Deal", "Event", "Pass", "Refill"),
    "game": ("Game",),
    "jit.threads": ("get_threads", "set_threads"),
    "networks.cards": ("Cards",),
    "networks.checkpoint": ("Checkpoint", "load_checkpoint", "save_checkpoint", "untrained"),
    "networks.export": ("export_onnx",),
    "networks.plain": ("Gru", "Mlp"),
    "networks.spec": ("NetworkSpec", "network_spec"),
    "observation.layout": ("Part", "observation_layout", "state_layout"),
    "replay": ("load_replay", "save_replay"),
    "rules": ("Rules",),
    "view": ("Knowledge", "OpenClaim", "View"),
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
_MODULES = ("authors_v0", "events", "openspiel", "sb3", "textarena")
# `from authors_env import *` must work without the `train` extra.
_NEED_TORCH = ("Cards", "Gru", "Mlp", "export_onnx")
__all__ = sorted(_HOMES.keys() - _NEED_TORCH)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]


register_all()
