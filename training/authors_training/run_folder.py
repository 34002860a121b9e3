"""A run's folder: what it holds, and the rules for starting in it and going on from it."""

import json
import os
import platform
import shlex
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from authors_env import __version__
from authors_env.errors import AuthorsError
from authors_env.networks.tensor_file import TensorFile, read_tensor_file, write_tensor_file
from authors_env.support.files import PathLike, read_text, user_path, write_atomically
from authors_env.support.values import real, whole
from authors_training.config import Config
from authors_training.config_file import config_from
from authors_training.learner import Tensors

STATE_FORMAT = 1
MAX_STATE_BYTES = 16 << 30
_STATE, _LOCK, _ABOUT, _MARK = "saved run", ".lock", "run.json", '"authors-env"'
_LIBRARIES = ("numpy", "numba", "gymnasium", "pettingzoo", "torch", "stable-baselines3", "sb3-contrib")
# What may differ when a run is resumed. A larger `steps` makes it longer.
_FREE_KEYS = ("steps", "device", "threads", "processes", "saving", "ppo.learning_rate", "ppo.final_learning_rate")


@dataclass
class Saved:
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    tensors: Tensors = field(default_factory=dict)
    origin: dict[str, Any] | None = None  # how the weights of `start_from` were trained
    earlier: dict[str, Any] | None = None  # how the strategist was, in a run that goes on from one


def versions() -> dict[str, str]:
    ours = {"authors-env": __version__, "python": platform.python_version()}
    return ours | {name: metadata.version(name) for name in _LIBRARIES}


def _fixed_settings(config: Config) -> dict[str, object]:
    settings: dict[str, object] = {}
    for key, value in (config.to_dict() | {"rules": config.rules.to_dict(resolved=True)}).items():
        if key not in _FREE_KEYS:
            settings |= (
                {f"{key}.{name}": each for name, each in value.items()} if isinstance(value, dict) else {key: value}
            )
    return {key: value for key, value in settings.items() if key not in _FREE_KEYS}


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = user_path(path)
        self.final, self._state = self.path / "final.safetensors", self.path / "resume.state"
        self._config, self._lock = self.path / "config.toml", FileLock(self.path / _LOCK)

    def checkpoint(self, steps: int) -> Path:
        return self.path / "checkpoints" / f"step-{steps:09d}.safetensors"

    def _names(self) -> set[str]:
        try:
            return {name for name in os.listdir(self.path) if not name.startswith(".")}
        except FileNotFoundError:
            return set()
        except OSError as error:
            raise AuthorsError(f"cannot use {self.path} for a run: {error.strerror}") from None

    def peek(self, config: Config, *, resume: bool) -> Saved:
        """Where to start from. Nothing is written, so a config that turns out wrong leaves no folder behind."""
        names = self._names()
        if names and _ABOUT not in names:
            raise AuthorsError(f"{self.path} is not empty and holds no run; choose another --out")
        if names and not resume:
            raise AuthorsError(f"{self.path} already holds a run; go on with --resume, or choose another --out")
        if self._state.name in names:
            return self._saved(config)
        if resume and not names:
            raise AuthorsError(f"there is no run in {self.path} to resume")
        # Only a run that was stopped before its first save has nothing to lose by starting again.
        has_results = names - {_ABOUT, self._config.name}
        if resume and (has_results or _MARK not in read_text(self.path / _ABOUT, "run record", 1 << 20)):
            raise AuthorsError(f"{self.path} holds no {self._state.name} to resume from. {self._way_forward()}")
        return Saved()

    def _way_forward(self) -> str:
        kept = [*sorted(self.path.glob("checkpoints/step-*.safetensors")), *self.path.glob(self.final.name)]
        if not kept:
            return "It has no checkpoint either; start again with another --out"
        last = kept[-2] if len(kept) > 1 and kept[-2].stat().st_mtime > kept[-1].stat().st_mtime else kept[-1]
        words = ["authors", "train", self._config, "--set", f"start_from={last}", "--out", f"{self.path}-again"]
        return f"Go on from its last checkpoint, in a new folder: {shlex.join(map(str, words))}"

    def _read_state(self) -> TensorFile:
        try:
            return read_tensor_file(self._state, _STATE, STATE_FORMAT, MAX_STATE_BYTES)
        except AuthorsError as error:
            raise AuthorsError(f"{error}. {self._way_forward()}") from None

    def _saved(self, config: Config) -> Saved:
        file = self._read_state()
        stored = file.description
        planned = config_from(stored["config"], origin=str(self._state))
        if config.steps < planned.steps:
            raise AuthorsError(
                f"{self.path} was set to {planned.steps:,} steps, and resuming cannot cut that to {config.steps:,}. "
                f"Its own config is {self._config}"
            )
        before, now = _fixed_settings(planned), _fixed_settings(config)
        if changed := [
            f"{key} was {before.get(key)!r} and is {now[key]!r}" for key in now if before.get(key) != now[key]
        ]:
            raise AuthorsError(
                f"cannot resume {self.path} with another config: {'; '.join(changed)}. Its own is {self._config}"
            )
        seconds, cpu_seconds = (real(name, stored[name]) for name in ("seconds", "cpu_seconds"))
        records = stored.get("origin"), stored.get("earlier")
        return Saved(whole("steps", stored["steps"]), seconds, cpu_seconds, file.tensors, *records)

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
        about = {"format": STATE_FORMAT, "seed": config.seed, "processes": processes, "versions": versions()}
        write_atomically(self.path / _ABOUT, json.dumps(about, indent=2) + "\n", overwrite=resume)
        if not self._state.exists():
            write_atomically(self._config, config.to_toml(), overwrite=resume)

    def release(self) -> None:
        self._lock.release()

    def save(self, config: Config, saved: Saved) -> None:
        """One file holds it all, so a kill at any moment leaves either this save or the one before."""
        described = {
            "config": config.to_dict(),
            **{key: value for key, value in vars(saved).items() if key != "tensors"},
        }
        write_tensor_file(self._state, _STATE, STATE_FORMAT, saved.tensors, described, overwrite=True)
        # A resumed run's changes are kept only now that they have proved sound.
        write_atomically(self._config, config.to_toml(), overwrite=True)
