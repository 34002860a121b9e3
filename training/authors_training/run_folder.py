"""A run's folder: who may write in it, and the state that it is resumed from."""

import json
import os
import platform
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from authors_env.errors import AuthorsError
from authors_env.networks.factory import STORED_NETWORK
from authors_env.networks.tensor_file import read_tensor_file, write_tensor_file
from authors_env.support.files import PathLike, read_text, user_path, write_atomically
from authors_env.support.shell import shell_command
from authors_env.support.values import real, whole
from authors_env.version import __version__
from authors_training.config import Config, NetworkSection
from authors_training.config_file import config_from
from authors_training.learner import Tensors
from authors_training.metrics import read_metrics

STATE_FORMAT = 2  # format 1 had no `schedule_changes`, `needs_hooks` or `stopped_by_hooks`
ABOUT_FORMAT = 1
MAX_STATE_BYTES = 16 << 30
ABOUT = "run.json"
_STATE_KIND = "saved run"
_LIBRARIES = ("numpy", "numba", "gymnasium", "pettingzoo", "torch", "stable-baselines3", "sb3-contrib")
# These may differ when a run is resumed. The first change nothing that is learnt, and the others are recorded.
_FREE_KEYS = ("device", "threads", "processes", "saving.")
_SCHEDULE_KEYS = ("steps", "ppo.learning_rate", "ppo.final_learning_rate", "hooks")


@dataclass(frozen=True)
class Saved:
    """All that a run goes on from. A new run has only its config."""

    config: Config
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    tensors: Tensors = field(default_factory=dict)
    origin: dict[str, Any] | None = None
    """How the weights of `start_from` were trained."""
    schedule_changes: list[dict[str, Any]] = field(default_factory=list)
    """For each resume that changed what is learnt: its `step`, and the old and new value of each key `changed`."""
    needs_hooks: bool = False
    """Whether hooks changed its rewards or its loss."""
    stopped_by_hooks: bool = False


def versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries that a run depends on."""
    ours = {"authors-env": __version__, "python": platform.python_version()}
    return ours | {name: metadata.version(name) for name in _LIBRARIES}


def _dotted(config: Config) -> dict[str, object]:
    settings: dict[str, object] = {}
    for key, value in (config.to_dict() | {"rules": config.rules.to_dict(resolved=True)}).items():
        if isinstance(value, dict):
            settings |= {f"{key}.{name}": inner for name, inner in value.items()}
        else:
            settings[key] = value
    return settings


def _differences(old: Config, new: Config) -> dict[str, list[object]]:
    before, now = _dotted(old), _dotted(new)
    keys = [key for key in now if not key.startswith(_FREE_KEYS)]
    return {key: [before.get(key), now[key]] for key in keys if before.get(key) != now[key]}


def unrecorded_schedule_change(folder: Path, config: Config) -> bool:
    """For a run with no `schedule_changes` in its record: whether its logged learning rates leave the config's line."""
    previous = config.learning_rate(0)
    for row in read_metrics(folder):
        # An update's rate is that of some step between its start and its end.
        current = config.learning_rate(min(row["steps"] / config.steps, 1))
        low, high = sorted((previous, current))
        if not low * 0.999 - 1e-12 <= row.get("learning_rate", low) <= high * 1.001 + 1e-12:
            return True
        previous = current
    return False


class RunFolder:
    """The files of one run, in the folder `path`."""

    def __init__(self, path: PathLike) -> None:
        self.path = user_path(path)
        self.final = self.path / "final.safetensors"
        self.config = self.path / "config.toml"
        self._state = self.path / "resume.state"
        self._lock = FileLock(self.path / ".lock")
        self._config_written: Config | None = None

    def checkpoint(self, steps: int) -> Path:
        """Return the file for the checkpoint at this step."""
        return self.path / "checkpoints" / f"step-{steps:09d}.safetensors"

    def _names(self) -> set[str]:
        try:
            return {name for name in os.listdir(self.path) if not name.startswith(".")}
        except FileNotFoundError:
            return set()
        except OSError as error:
            raise AuthorsError(f"cannot use {self.path} for a run: {error.strerror}") from None

    def peek(self, config: Config, *, resume: bool) -> Saved:
        """Return where to start from. Nothing is written, so a config that turns out wrong leaves no folder behind."""
        names = self._names()
        if names and ABOUT not in names:
            raise AuthorsError(f"{self.path} is not empty and holds no run; choose another --out")
        if names and not resume:
            raise AuthorsError(f"{self.path} already holds a run; go on with --resume, or choose another --out")
        if self._state.name in names:
            return self._resumed(config)
        if resume and not names:
            raise AuthorsError(f"there is no run in {self.path} to resume")
        # Only a run that was stopped before its first save has nothing to lose by starting again.
        has_results = names - {ABOUT, self.config.name}
        if resume and (has_results or '"authors-env"' not in read_text(self.path / ABOUT, "run record", 1 << 20)):
            raise AuthorsError(f"{self.path} holds no {self._state.name} to resume from. {self._way_forward()}")
        return Saved(config)

    def _way_forward(self) -> str:
        kept = [*self.path.glob(self.final.name), *sorted(self.path.glob("checkpoints/step-*.safetensors"))[-1:]]
        if not kept:
            return "It has no checkpoint either; start again with another --out"
        last = max(kept, key=lambda path: path.stat().st_mtime)
        words = ["authors", "train", self.config, "--set", f"start_from={last}", "--out", f"{self.path}-again"]
        return f"Go on from its last checkpoint, in a new folder: {shell_command(*words)}"

    def _read(self) -> Saved:
        try:
            file = read_tensor_file(self._state, _STATE_KIND, STATE_FORMAT, MAX_STATE_BYTES)
        except AuthorsError as error:
            raise AuthorsError(f"{error}. {self._way_forward()}") from None
        stored, tensors = file.description, file.tensors
        config = config_from(stored["config"], origin=str(self._state))
        if stored["config"]["format"] == 1:
            # Its optimiser and snapshots belonged to a trainer that is gone.
            tensors = {name: tensor for name, tensor in tensors.items() if name.startswith("network/")}
        if "schedule_changes" not in stored and unrecorded_schedule_change(self.path, config):
            stored["schedule_changes"] = [{"step": stored["steps"], "changed": {"unrecorded": [None, None]}}]
        return Saved(
            config,
            steps=whole("steps", stored["steps"]),
            seconds=real("seconds", stored["seconds"]),
            cpu_seconds=real("cpu_seconds", stored["cpu_seconds"]),
            tensors=tensors,
            origin=stored.get("origin"),
            schedule_changes=stored.get("schedule_changes", []),
            needs_hooks=stored.get("needs_hooks", False),
            stopped_by_hooks=stored.get("stopped_by_hooks", False),
        )

    def _resumed(self, config: Config) -> Saved:
        saved = self._read()
        planned = saved.config
        if planned.network.name == STORED_NETWORK and config.network == NetworkSection():
            # The config names no network, and the default was another when the run began.
            config = replace(config, network=planned.network)
        if config.steps < planned.steps:
            raise AuthorsError(
                f"{self.path} was set to {planned.steps:,} steps, and resuming cannot cut that to {config.steps:,}. "
                f"Its own config is {self.config}"
            )
        if saved.needs_hooks and not config.hooks:
            raise AuthorsError(
                f"{self.path} learnt with the hooks {planned.hooks}; give them again. "
                "To go on without them, give the hooks authors_training:Hooks"
            )
        changed = _differences(planned, config)
        fixed = [
            f"{key} was {old!r} and is {new!r}" for key, (old, new) in changed.items() if key not in _SCHEDULE_KEYS
        ]
        if fixed:
            raise AuthorsError(
                f"cannot resume {self.path} with another config: {'; '.join(fixed)}. Its own is {self.config}"
            )
        if not changed:
            return replace(saved, config=config)
        changes = [*saved.schedule_changes, {"step": saved.steps, "changed": changed}]
        return replace(saved, config=config, schedule_changes=changes, stopped_by_hooks=False)

    def claim(self, config: Config, processes: int, *, resume: bool) -> None:
        """Lock the folder, and record the config and versions."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(timeout=0)
        except Timeout:
            raise AuthorsError(f"another process is training in {self.path}") from None
        except OSError as error:
            raise AuthorsError(f"cannot use {self.path} for a run: {error.strerror}") from None
        for draft in self.path.glob("**/.*.partial"):
            draft.unlink()
        about = {"format": ABOUT_FORMAT, "seed": config.seed, "processes": processes, "versions": versions()}
        write_atomically(self.path / ABOUT, json.dumps(about, indent=2) + "\n", overwrite=resume)
        # The changes of a resumed run are kept only with its first save, once they have proved sound.
        if not self._state.exists():
            self._write_config(config, overwrite=resume)

    def _write_config(self, config: Config, *, overwrite: bool) -> None:
        if config is not self._config_written:
            write_atomically(self.config, config.to_toml(), overwrite=overwrite)
            self._config_written = config

    def release(self) -> None:
        """Unlock the folder."""
        self._lock.release()

    def save(self, saved: Saved) -> None:
        """Write the state. One file holds it all, so a kill at any moment leaves this save or the one before."""
        description = vars(saved) | {"config": saved.config.to_dict()}
        tensors = description.pop("tensors")
        write_tensor_file(
            self._state, _STATE_KIND, STATE_FORMAT, tensors, description, limit=MAX_STATE_BYTES, overwrite=True
        )
        self._write_config(saved.config, overwrite=True)
