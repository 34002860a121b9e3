"""Turns globs and folders into the agents of a tournament."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from authors_env.agents.specs import AGENTS, CHECKPOINT, FINAL, PICKLE, Spec, read_spec
from authors_env.errors import AuthorsError
from authors_env.support.files import user_path
from authors_env.support.labels import printable
from authors_env.support.values import whole

SNAPSHOTS = "checkpoints"


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted so that step-9 comes before step-10."""
    return sorted(paths, key=lambda path: re.sub(r"[0-9]+", lambda digits: digits[0].zfill(30), str(path)))


def _is_agent_file(path: Path) -> bool:
    return path.suffix.lower() in (CHECKPOINT, PICKLE) and not path.name.startswith(".") and path.is_file()


def _files_in(folder: Path) -> list[Path]:
    try:
        return _in_order(filter(_is_agent_file, folder.iterdir())) if folder.is_dir() else []
    except OSError as error:
        raise AuthorsError(f"cannot read {folder}: {error.strerror}") from None


def run_of(checkpoint: Path) -> str:
    """The folder of the run that a checkpoint belongs to."""
    return printable(str(checkpoint.parent.parent if checkpoint.parent.name == SNAPSHOTS else checkpoint.parent))


class Entrants:
    """`specs` are the agents, and `notes` say what was left out. A run gives at most `per_run` checkpoints."""

    def __init__(self, agents: Iterable[Any], per_run: int) -> None:
        self.specs: list[Spec] = []
        self.notes: list[str] = []
        self._per_run = whole("per_run", per_run, 1)
        seen = set()
        for spec in map(read_spec, agents):
            paths = self._paths(spec.target)
            if paths is None:
                self.specs.append(spec)
            options = "".join(f",{key}={value}" for key, value in spec.options.items())
            for path in paths or ():
                if (key := (path.resolve(), options)) not in seen:
                    seen.add(key)
                    self.specs.append(Spec(path, printable(f"{path}{options}"), spec.options))

    def _paths(self, target: Any) -> list[Path] | None:
        """The files that a glob or a folder stands for; None for a single agent."""
        if not isinstance(target, str | Path) or (isinstance(target, str) and target.lower() in AGENTS):
            return None
        path = user_path(target)
        if os.path.isdir(path):
            matches = [path]
        elif glob.has_magic(str(path)) and not os.path.exists(path) and ".py:" not in str(path):
            matches = _in_order(map(Path, glob.glob(str(path), recursive=True)))
        else:
            return None
        found = [file for match in matches for file in ([match] if _is_agent_file(match) else self._folder(match))]
        if not found:
            raise AuthorsError(f"{target}: found no {CHECKPOINT} or {PICKLE} file")
        return found

    def _folder(self, folder: Path) -> list[Path]:
        snapshots = _files_in(folder / SNAPSHOTS)
        if not snapshots and not os.path.isfile(folder / FINAL):
            return _files_in(folder)
        files = snapshots + [folder / FINAL] * os.path.isfile(folder / FINAL)
        if len(files) <= self._per_run:
            return files
        self.notes.append(
            f"{printable(str(folder))} has {len(files)} checkpoints, of which {self._per_run} played, "
            "evenly spaced; --per-run sets how many."
        )
        return [files[place] for place in np.linspace(len(files) - 1, 0, self._per_run).round().astype(int)[::-1]]
