"""From a name, a path or an object to an agent."""

import copy
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from authors_env.agents.base import Agent
from authors_env.agents.pickled import is_model, load_model, model_agent
from authors_env.agents.program import ProgramAgent
from authors_env.agents.scripted import Baseline
from authors_env.agents.specs import AGENTS, CHECKPOINT, FINAL, PICKLE, Command, Spec, read_spec
from authors_env.agents.user import BatchAgent, ViewAgent, built
from authors_env.bots.baselines import BASELINES
from authors_env.errors import AuthorsError, brief
from authors_env.networks.checkpoint import FORMAT, Checkpoint, champion_path, load_checkpoint
from authors_env.networks.tensor_file import read_tensor_file
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules
from authors_env.support.files import user_path
from authors_env.support.importing import import_object
from authors_env.support.labels import printable
from authors_env.support.seeds import checked_seed
from authors_env.support.values import choice, flag

_ENCODING = ("observation", "history_length", "version")
_MODEL_OPTIONS = (*_ENCODING, "sample", "trust_pickle", "vec_normalize")
_IMPORT = re.compile(r"(.+\.py|[\w.]+):([\w.]+)", re.IGNORECASE | re.DOTALL)


def _is_named(target: object) -> bool:
    return isinstance(target, str) and target.lower() in AGENTS


def _file(target: Any) -> Path | None:
    """The file that `target` names; for a run's folder, its final checkpoint."""
    may_be_path = isinstance(target, str) and not _is_named(target) and not _IMPORT.fullmatch(target)
    if may_be_path and (os.path.exists(user_path(target)) or re.search(r"[/\\.]", target)):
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
    """Whether this name alone would run code: it imports some, is a program, or has an option that trusts a file."""
    spec = read_spec(agent)
    trusts = any(re.sub(r"[\s_-]", "", key).lower() in ("trustpickle", "trustcode") for key in spec.options)
    return trusts or isinstance(spec.target, Command) or bool(_IMPORT.fullmatch(str(spec.target)))


def _stored_rules(path: Path) -> Rules:
    """From the description alone, since building the network may need code that nobody has trusted."""
    described = read_tensor_file(path, "checkpoint", FORMAT).description.get("rules")
    try:
        if not isinstance(described, dict):
            raise AuthorsError("its description has no rules")
        return Rules.from_dict(described)
    except AuthorsError as error:
        raise AuthorsError(f"{path}: cannot load this checkpoint: {error}") from None


def own_rules(agents: Iterable[Any]) -> Rules | None:
    """The rules of the first checkpoint, ready agent or `CardPolicy` model among `agents`, to serve as defaults."""
    for agent in agents:
        target = read_spec(agent).target
        if isinstance(rules := getattr(getattr(target, "policy", target), "rules", None), Rules):
            return rules
        if (path := _file(target)) and path.suffix.lower() == CHECKPOINT:
            return _stored_rules(path)
    return None


class _Request:
    """One call of `make_agent`, whose options are checked once the kind of agent is known."""

    def __init__(self, spec: Spec, rules: Rules, seed: int, keywords: dict[str, Any]) -> None:
        self.rules, self.seed = rules, seed
        # Commands pass these to every agent at the table, so those that have no use for them ignore them.
        self.shared = {key: keywords.pop(key, None) for key in ("sample", "trust_pickle", "trust_code")}
        if twice := spec.options.keys() & keywords.keys():
            raise AuthorsError(f"{spec.label}: the option {twice.pop()} is given twice")
        self.options = {**spec.options, **keywords}
        label = spec.label
        if _is_named(spec.target):
            label = spec.target.lower() + label[len(spec.target) :]
        self.name = printable(str(self.options.pop("name", None) or label))

    def checked(self, *known: str) -> dict[str, Any]:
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

    def named(self, name: str) -> Agent:
        agent: Agent
        if name in BASELINES:
            self.checked()
            agent = Baseline(name, self.rules, self.seed)
        elif name == "search":
            from authors_env.agents.search import Search

            agent = Search(self.rules, self.seed, **self.checked("samples"))
        elif name == "planner":
            from authors_env.agents.planner import Planner

            agent = Planner(self.rules, self.seed, **self.checked())
        else:
            agent = self.file(champion_path(self.rules, version=0 if name == "champion-v0" else None))
        agent.name = self.name
        return agent

    def file(self, path: Path) -> Agent:
        if path.suffix.lower() == CHECKPOINT:
            trusted = bool(self.checked("sample", "trust_code")["trust_code"])
            return self.network(load_checkpoint(path, trust_code=trusted))
        options = self.checked(*_MODEL_OPTIONS)
        model, sha256 = load_model(path, trusted=bool(options["trust_pickle"]))
        return model_agent(self.name, self.rules, self.seed, model, sha256, **options)

    def network(self, checkpoint: Checkpoint) -> Agent:
        from authors_env.agents.network import NetworkAgent

        sample = self.checked("sample", "trust_code")["sample"]
        return NetworkAgent(checkpoint, self.rules, self.seed, name=self.name, sample=sample)

    def ready(self, agent: Agent) -> Agent:
        if agent.rules != self.rules:
            raise AuthorsError(f"{agent.name} was made for {agent.rules}, and this game has {self.rules}")
        self.checked()
        if self.name != agent.name:
            agent = copy.copy(agent)
            agent.name = self.name
        return agent

    def own(self, target: Any) -> Agent:
        if isinstance(target, Agent):
            return self.ready(target)
        if isinstance(target, Command):
            options = self.checked("timeout")
            return ProgramAgent(self.name, self.rules, target.line, **options)
        if isinstance(target, Checkpoint):
            return self.network(target)
        if isinstance(target, type) and hasattr(target, "act"):
            return ViewAgent(self.name, self.rules, self.seed, target, self.options)
        if hasattr(target, "act"):
            self.checked()
            return ViewAgent(self.name, self.rules, self.seed, target, {})
        if is_model(target):
            options = self.checked(*_MODEL_OPTIONS)
            return model_agent(self.name, self.rules, self.seed, target, None, **options)
        if isinstance(target, type) and "__call__" in dir(target):
            own = {key: self.options.pop(key) for key in list(self.options) if key not in _ENCODING}
            target = built(self.name, target, own, self.rules, self.seed)
        if isinstance(target, type) or not callable(target):
            raise AuthorsError(
                f"{brief(target)} is no agent: give a name, a path, a class or object with act(view), "
                "or a function of (observations, masks)"
            )
        encoding = Encoding(**self.checked(*_ENCODING))
        return BatchAgent(self.name, self.rules, target, encoding)


def make_agent(agent: Any, rules: Rules | str | None = None, seed: int | None = None, **options: Any) -> Agent:
    """An agent from a name, a file or your own code.

    Args:
        agent: A name like "closer" or "champion"; a checkpoint, a run's folder or a MaskablePPO model or save;
            a class or object with `act(view)`, or a function of `(observations, masks)`, also as "module:name" or
            "file.py:name"; or "program:COMMAND".
        rules: A preset's name, or `Rules`. Without them, a checkpoint plays its own.
        seed: Fixes the agent's own random choices.
        **options: They may also follow a name, as in "search,samples=64". Any agent takes `name`, and a network
            `sample`. `trust_pickle` allows a `.zip`, and `trust_code` a checkpoint that names its network's code.
            A function or model takes the `observation` and `history_length` that it expects, and a model
            `vec_normalize`: its VecNormalize, that wrapper's save, or None to play without.
    """
    spec = read_spec(agent)
    request = _Request(spec, Rules.of(rules or own_rules([spec]) or "authors"), checked_seed(seed), options)
    if path := _file(spec.target):
        return request.file(path)
    if not isinstance(spec.target, str):
        return request.own(spec.target)
    if found := _IMPORT.fullmatch(spec.target):
        return request.own(import_object(found[1], found[2]))
    return request.named(choice("agent", spec.target, AGENTS))
