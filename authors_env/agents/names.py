"""From a name, a path or an object to an agent."""

import copy
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from authors_env.agents.base import Agent
from authors_env.agents.llm import LanguageModel
from authors_env.agents.mixture import Mixture, MixtureAgent
from authors_env.agents.modules import is_module, module_agent
from authors_env.agents.pickled import can_learn, frozen_copy, is_model, load_model, model_agent
from authors_env.agents.program import ProgramAgent
from authors_env.agents.scripted import Baseline
from authors_env.agents.specs import AGENTS, CHECKPOINT, FINAL, PICKLE, Command, ModelName, Spec, read_spec
from authors_env.agents.user import BatchAgent, ViewAgent, built
from authors_env.bots.baselines import BASELINES
from authors_env.errors import AuthorsError, brief
from authors_env.networks.checkpoint import FORMAT, Checkpoint, champion_path, load_checkpoint
from authors_env.networks.spec import ENCODING_KEYWORDS
from authors_env.networks.tensor_file import read_tensor_file
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules
from authors_env.support.files import user_path
from authors_env.support.importing import import_object
from authors_env.support.labels import printable
from authors_env.support.seeds import checked_seed, stream_key
from authors_env.support.values import choice, flag

_MODEL_OPTIONS = (*ENCODING_KEYWORDS, "sample", "trust_pickle", "vec_normalize")
_CHECKPOINT_OPTIONS = ("sample", "strategist", "trust_code")
# Commands pass these to every agent at the table, so an agent that has no use for them ignores them.
_SHARED_OPTIONS = ("sample", "trust_pickle", "trust_code")
_IMPORT = re.compile(r"(.+\.py|[\w.]+):([\w.]+)", re.IGNORECASE | re.DOTALL)


def _is_built_in(target: object) -> bool:
    return isinstance(target, str) and target.lower() in AGENTS


def _file(target: object) -> Path | None:
    """The file that `target` names, if any; for a run's folder, its final checkpoint."""
    if isinstance(target, str) and not _is_built_in(target) and not _IMPORT.fullmatch(target):
        looks_like_a_path = re.search(r"[/\\.]", target)
        if looks_like_a_path or os.path.exists(user_path(target)):
            target = user_path(target)
    if not isinstance(target, Path):
        return None
    if os.path.isdir(target):
        if not (target / FINAL).exists():
            raise AuthorsError(f"{target} is a folder without a {FINAL}; name one checkpoint")
        return target / FINAL
    if target.suffix.lower() == ".py":
        raise AuthorsError(f"{target}: say which class or function plays, like {target}:MyAgent")
    if target.suffix.lower() not in (CHECKPOINT, PICKLE):
        found = "" if os.path.exists(target) else "no such file or folder; "
        raise AuthorsError(f"{target}: {found}an agent's file ends in {CHECKPOINT} or {PICKLE}, or is FILE.py:NAME")
    return target


def imports_code(agent: str) -> bool:
    """Whether the name `agent` needs trust: it imports code, runs a program, calls a server, or trusts a file."""
    spec = read_spec(agent)
    trusts = any(re.sub(r"[\s_-]", "", key).lower() in ("trustpickle", "trustcode") for key in spec.options)
    return trusts or isinstance(spec.target, Command | ModelName) or bool(_IMPORT.fullmatch(str(spec.target)))


def _stored_rules(path: Path) -> Rules:
    """From the description alone, since building the network may need code that nobody has trusted."""
    described = read_tensor_file(path, "checkpoint", FORMAT).description.get("rules")
    try:
        if not isinstance(described, dict):
            raise AuthorsError("its description has no rules")
        return Rules.from_dict(described)
    except AuthorsError as error:
        raise AuthorsError(f"{path}: cannot load this checkpoint: {error}") from None


def own_rules(agents: Iterable[object]) -> Rules | None:
    """The rules of the first of `agents` that was made for some: a checkpoint, a ready agent, a model or a module."""
    for agent in agents:
        target = read_spec(agent).target
        if isinstance(target, Mixture) and (members_rules := own_rules(target.agents)):
            return members_rules
        for holder in (target, getattr(target, "policy", None), getattr(target, "spec", None)):
            if isinstance(rules := getattr(holder, "rules", None), Rules):
                return rules
        if (path := _file(target)) and path.suffix.lower() == CHECKPOINT:
            return _stored_rules(path)
    return None


class _Builder:
    """One call of `make_agent`. Its options are checked once the kind of agent is known."""

    def __init__(self, spec: Spec, rules: Rules, seed: int, keywords: dict[str, object]) -> None:
        self.rules = rules
        self.seed = seed
        self.shared = {key: keywords.pop(key, None) for key in _SHARED_OPTIONS}
        if twice := spec.options.keys() & keywords.keys():
            raise AuthorsError(f"{spec.label}: the option {twice.pop()} is given twice")
        self.options = {**spec.options, **keywords}
        label = spec.label
        if _is_built_in(spec.target):
            typed = str(spec.target)
            label = typed.lower() + label[len(typed) :]
        self.given_name = self.options.pop("name", None)
        self.name = printable(str(self.given_name or label))

    def checked_options(self, *known: str) -> dict[str, Any]:
        """The options, each spelled as in `known`, and the shared ones that `known` lists. Any other is refused."""
        try:
            given = {choice("option", key, (*known, "name")): value for key, value in self.options.items()}
            if len(given) < len(self.options):
                raise AuthorsError("an option is given twice")
            self.name = printable(str(given.pop("name", self.name)))
            for key in self.shared.keys() & known:
                value = given.get(key, self.shared[key])
                given[key] = None if value is None else flag(key, value)
        except AuthorsError as error:
            raise AuthorsError(f"{self.name}: {error}") from None
        return given

    def from_name(self, name: str) -> Agent:
        agent: Agent
        if name in BASELINES:
            self.checked_options()
            agent = Baseline(name, self.rules, self.seed)
        elif name == "search":
            from authors_env.agents.search import Search

            agent = Search(self.rules, self.seed, **self.checked_options("samples"))
        elif name == "planner":
            from authors_env.agents.planner import Planner

            self.checked_options()
            agent = Planner(self.rules, self.seed)
        else:
            agent = self.from_file(champion_path(self.rules, version=0 if name == "champion-v0" else None))
        agent.name = self.name
        return agent

    def from_file(self, path: Path) -> Agent:
        if path.suffix.lower() == CHECKPOINT:
            trusted = bool(self.checked_options(*_CHECKPOINT_OPTIONS)["trust_code"])
            return self.from_checkpoint(load_checkpoint(path, trust_code=trusted))
        options = self.checked_options(*_MODEL_OPTIONS)
        model, sha256 = load_model(path, trusted=bool(options["trust_pickle"]))
        return model_agent(self.name, self.rules, self.seed, model, sha256, **options)

    def from_checkpoint(self, checkpoint: Checkpoint) -> Agent:
        from authors_env.agents.network import NetworkAgent

        options = self.checked_options(*_CHECKPOINT_OPTIONS)
        if not flag("strategist", options.get("strategist", True)):
            checkpoint = checkpoint.with_options(strategist=False)
        return NetworkAgent(checkpoint, self.rules, self.seed, name=self.name, sample=options["sample"])

    def from_agent(self, agent: Agent) -> Agent:
        if agent.rules != self.rules:
            raise AuthorsError(f"{agent.name} was made for {agent.rules}, and this game has {self.rules}")
        self.checked_options()
        if self.name != agent.name:
            agent = copy.copy(agent)
            agent.name = self.name
        return agent

    def from_mixture(self, mixture: Mixture) -> Agent:
        self.checked_options()
        members = []
        for index, member in enumerate(mixture.agents):
            frozen = frozen_copy(member) if can_learn(member) else member
            members.append(make_agent(frozen, self.rules, stream_key(self.seed, "member", index), **self.shared))
        return MixtureAgent(self.name, self.rules, self.seed, members, mixture.weights)

    def from_model_name(self, model: str) -> Agent:
        name = {"name": self.given_name} if self.given_name else {}
        return LanguageModel(model, self.rules, self.seed, self.options | name)

    def from_object(self, target: Any) -> Agent:
        if isinstance(target, Agent):
            return self.from_agent(target)
        if isinstance(target, Mixture):
            return self.from_mixture(target)
        if isinstance(target, ModelName):
            return self.from_model_name(target.name)
        if isinstance(target, Checkpoint):
            return self.from_checkpoint(target)
        if isinstance(target, Command):
            options = self.checked_options("timeout")
            return ProgramAgent(self.name, self.rules, target.line, **options)
        if hasattr(target, "act"):
            # A class's options are for its constructor, and an object has none.
            options = self.options if isinstance(target, type) else self.checked_options()
            return ViewAgent(self.name, self.rules, self.seed, target, options)
        if is_model(target):
            options = self.checked_options(*_MODEL_OPTIONS)
            return model_agent(self.name, self.rules, self.seed, target, None, **options)
        if isinstance(target, type) and "__call__" in dir(target):
            own = {key: self.options.pop(key) for key in list(self.options) if key not in ENCODING_KEYWORDS}
            target = built(self.name, target, own, self.rules, self.seed)
        if is_module(target):
            options = self.checked_options(*ENCODING_KEYWORDS, "sample")
            return module_agent(self.name, self.rules, self.seed, target, **options)
        if isinstance(target, type) or not callable(target):
            raise AuthorsError(
                f"{brief(target)} is no agent: give a name, a path, a network, a class or object with act(view), "
                "or a function of (observations, masks)"
            )
        encoding = Encoding(**self.checked_options(*ENCODING_KEYWORDS))
        return BatchAgent(self.name, self.rules, target, encoding)


def make_agent(agent: object, rules: Rules | str | None = None, seed: int | None = None, **options: object) -> Agent:
    """Make an agent from a name, a file, a network or your own code.

    Args:
        agent: One of these:

            - the name of a built-in agent, like "closer" or "champion";
            - the path of a checkpoint, of a run's folder, or of a MaskablePPO save;
            - a torch module that keeps the network contract, or a MaskablePPO model;
            - a class or object with `act(view)`, or a function of `(observations, masks)`, which may also be named
              as "module:name" or "file.py:name";
            - "program:COMMAND", a program in any language;
            - "llm:MODEL", a language model behind an OpenAI-compatible server;
            - a `mixture` of any of these.
        rules: A preset's name, or `Rules`. Without them, an agent that was made for some rules plays those, and any
            other plays Authors.
        seed: Fixes the agent's own random choices. None takes a fresh one.
        **options: They may also follow a name, as in "search,samples=64". Any agent takes `name`. A network takes
            `sample`, to draw its moves or else play its best. `trust_pickle` allows a `.zip`, and `trust_code` a
            checkpoint that names its network's code. A function, module or model takes the `observation`,
            `history_length` and `recall` that it expects. A model takes `vec_normalize`: its VecNormalize, that
            wrapper's save, or None to play without. With `strategist=False`, `champion-v0` plays its network alone.
    """
    spec = read_spec(agent)
    builder = _Builder(spec, Rules.of(rules or own_rules([spec]) or "authors"), checked_seed(seed), options)
    if path := _file(spec.target):
        return builder.from_file(path)
    if not isinstance(spec.target, str):
        made = builder.from_object(spec.target)
        if can_learn(spec.target) and not isinstance(spec.target, Agent):
            made.shares_weights = True
        return made
    if found := _IMPORT.fullmatch(spec.target):
        return builder.from_object(import_object(found[1], found[2]))
    return builder.from_name(choice("agent", spec.target, AGENTS))
