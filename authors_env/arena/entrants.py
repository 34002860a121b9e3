"""Turns globs, folders and lists into the agents that play, and finds the rules that they play by."""

import copy
import glob
import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from authors_env.agents.base import Agent
from authors_env.agents.names import own_rules
from authors_env.agents.specs import AGENTS, CHECKPOINT, FINAL, PICKLE, Spec, read_spec
from authors_env.arena.display import rules_text
from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import FORMAT
from authors_env.networks.tensor_file import read_tensor_file
from authors_env.rules import Rules
from authors_env.support.files import user_path
from authors_env.support.labels import printable
from authors_env.support.values import choice

SNAPSHOTS = "checkpoints"
MAX_AGENTS = 100
AGENT_OPTIONS = ("name", "observation", "history_length", "recall", "version", "samples", "vec_normalize")


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """The `paths`, sorted so that step-9 comes before step-10."""
    return sorted(paths, key=lambda path: re.sub(r"(?<![.\d])\d+", lambda digits: digits[0].zfill(30), str(path)))


def evenly_spaced(count: int, most: int) -> list[int]:
    """At `most` so many places among `count`, evenly spaced and ending with the last."""
    return sorted(np.linspace(count - 1, 0, min(count, most)).round().astype(int).tolist())


def _is_agent_file(path: Path) -> bool:
    return path.suffix.lower() in (CHECKPOINT, PICKLE) and not path.name.startswith(".") and path.is_file()


def _files_in(folder: Path) -> list[Path]:
    try:
        return in_natural_order(filter(_is_agent_file, folder.iterdir())) if folder.is_dir() else []
    except OSError as error:
        raise AuthorsError(f"cannot read {folder}: {error.strerror}") from None


def _player_in(checkpoint: Path) -> object:
    """The steps and the weights. Two saves of one network differ in their bytes, since each records its time."""
    file = read_tensor_file(checkpoint, "checkpoint", FORMAT)
    training = file.description.get("training")
    weights = {name: tensor.numpy().tobytes() for name, tensor in file.tensors.items()}
    return isinstance(training, dict) and training.get("steps"), weights


def _twin_of(final: Path) -> Path | None:
    """The last of a run's checkpoints, if it is the final one under another name."""
    snapshots = _files_in(final.parent / SNAPSHOTS) if final.name == FINAL else []
    try:
        return snapshots[-1] if snapshots and _player_in(snapshots[-1]) == _player_in(final) else None
    except AuthorsError:
        return None  # a damaged file is refused if it comes to play


def run_of(checkpoint: Path) -> str:
    """The folder of the run that a checkpoint belongs to."""
    return printable(str(checkpoint.parent.parent if checkpoint.parent.name == SNAPSHOTS else checkpoint.parent))


def _listed(agents: object) -> list[object]:
    """No agent, one, or any collection of them, as a list."""
    is_one = isinstance(agents, str | type) or callable(agents) or hasattr(agents, "act")
    if isinstance(agents, Iterable) and not is_one:
        return list(agents)
    return [] if agents is None else [agents]


def same_game(first: Rules, second: Rules) -> bool:
    """Whether two sets of rules differ in nothing but when an endless game is cut off."""
    return first.replace(max_asks=second.max_asks) == second


def table_rules(
    specs: Sequence[Spec], game: str | Rules | None, options: Mapping[str, object], default: str = "authors"
) -> Rules:
    """The `options` on top of `game`; without one, on top of the agents' own rules, or else of the `default` preset.

    Networks that trained under different rules are refused, since any choice would silently favour some of them.
    """
    if game:
        return Rules.of(game, **options)
    own = [(spec.label, Rules.of(rules, **options)) for spec in specs if (rules := own_rules([spec]))]
    if not own:
        return Rules.of(default, **options)
    first, chosen = own[0]
    for label, rules in own:
        if not same_game(rules, chosen):
            raise AuthorsError(
                f"{first} was made for one game ({rules_text(chosen)}) and {label} for another ({rules_text(rules)}); "
                "say which to play with --game and --set"
            )
    return chosen


def split_options(options: dict[str, Any], others: Iterable[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Splits `options` into an agent's own and those that are among `others`. Any further one is refused."""
    known = (*others, *AGENT_OPTIONS)
    given = {choice("option", key, known): value for key, value in options.items()}
    if len(given) < len(options):
        raise AuthorsError("an option is given twice")
    return {key: given.pop(key) for key in AGENT_OPTIONS if key in given}, given


def told_apart(agents: Iterable[Agent]) -> tuple[Agent, ...]:
    """The agents, with a number after each name that is already taken."""
    named: dict[str, Agent] = {}
    for agent in agents:
        if agent.name in named:
            agent = copy.copy(agent)
            agent.name = next(name for n in itertools.count(2) if (name := f"{agent.name} #{n}") not in named)
        named[agent.name] = agent
    return tuple(named.values())


class Entrants:
    """The agents that a user's words stand for.

    Args:
        agents: One agent or a collection. A glob or a plain folder stands for its files.
        per_run: The most checkpoints that a run's folder gives. With None it gives its final one.

    Attributes:
        specs: The agents.
        notes: What was left out.
    """

    def __init__(self, agents: object, per_run: int | None = None) -> None:
        self.notes: list[str] = []
        self._per_run = per_run
        specs, seen = [], set()
        for spec in map(read_spec, _listed(agents)):
            paths = self._paths(spec.target)
            if paths is None:
                specs.append(spec)
            options = "".join(f",{key}={value}" for key, value in spec.options.items())
            for path in paths or ():
                if (key := (path.resolve(), options)) not in seen:
                    seen.add(key)
                    specs.append(Spec(path, printable(f"{path}{options}"), spec.options))
        self.specs: list[Spec] = specs
        if len(specs) > 1:
            self._drop_twins()

    def _drop_twins(self) -> None:
        """A glob, the shell's too, finds a run's final network twice."""
        files = [(spec.target, spec) for spec in self.specs if isinstance(spec.target, Path)]
        for final_path, final in files:
            if twin := _twin_of(final_path):
                for path, spec in files:
                    if path.resolve() == twin.resolve() and spec.options == final.options and spec in self.specs:
                        self.specs.remove(spec)
                        self.notes.append(f"{spec.label} is left out, since it is the same network as {final.label}.")

    def _paths(self, target: object) -> list[Path] | None:
        """The files that a glob or a folder stands for; None for a single agent."""
        if not isinstance(target, str | Path) or (isinstance(target, str) and target.lower() in AGENTS):
            return None
        path = user_path(target)
        if os.path.isdir(path):
            if self._per_run is None and (os.path.exists(path / FINAL) or os.path.isdir(path / SNAPSHOTS)):
                return None
            matches = [path]
        elif glob.has_magic(str(path)) and not os.path.exists(path) and ".py:" not in str(path):
            matches = in_natural_order(map(Path, glob.glob(str(path), recursive=True)))
        else:
            return None
        found = [file for match in matches for file in ([match] if _is_agent_file(match) else self._folder(match))]
        if not found:
            raise AuthorsError(" ".join([f"{target}: found no {CHECKPOINT} or {PICKLE} file.", *self.notes]))
        return found

    def _folder(self, folder: Path) -> list[Path]:
        snapshots = _files_in(folder / SNAPSHOTS)
        final = [folder / FINAL] if os.path.isfile(folder / FINAL) else []
        if not snapshots and not final:
            return _files_in(folder)
        if self._per_run is None:
            if not final:
                self.notes.append(f"{printable(str(folder))} is left out, since it has no {FINAL}.")
            return final
        files = (snapshots[:-1] if final and _twin_of(*final) else snapshots) + final
        if len(files) <= self._per_run:
            return files
        self.notes.append(
            f"{printable(str(folder))} has {len(files)} checkpoints, of which {self._per_run} played, "
            "evenly spaced; --per-run sets how many."
        )
        return [files[place] for place in evenly_spaced(len(files), self._per_run)]
