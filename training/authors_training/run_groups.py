"""Finds finished runs, and groups those whose configs differ only in the seed."""

import glob
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from authors_env.arena.entrants import in_natural_order
from authors_env.arena.training_records import schedule_changes
from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import Checkpoint, load_checkpoint
from authors_env.support.files import PathLike, user_path
from authors_env.support.labels import printable
from authors_training.config import Config
from authors_training.config_file import config_from
from authors_training.run_folder import RunFolder, unrecorded_schedule_change

RESUMED = "resumed with"
_MAX_DEPTH = 3  # how far below a given folder runs are looked for


class Run(NamedTuple):
    """A finished run.

    Attributes:
        checkpoint: The final one.
        earlier: The files of the others, by their steps.
        settings: All that makes it another method than some other run, as `settings_of` gives it and under `RESUMED`.
    """

    folder: Path
    config: Config
    checkpoint: Checkpoint
    earlier: dict[int, Path]
    settings: dict[str, Any]


def _runs_in(folder: Path, depth: int = _MAX_DEPTH) -> Iterator[Path]:
    if (folder / "run.json").is_file():
        yield folder
    elif depth and folder.is_dir():
        for inner in in_natural_order(folder.iterdir()):
            if not inner.name.startswith("."):
                yield from _runs_in(inner, depth - 1)


def run_folders(places: Iterable[PathLike]) -> list[Path]:
    """Each run once, from `places` that are runs' folders, folders of runs, or globs of either."""
    found: dict[Path, Path] = {}
    for place in map(user_path, places):
        matches = [place] if os.path.exists(place) else in_natural_order(map(Path, glob.glob(str(place))))
        try:
            runs = [run for match in matches for run in _runs_in(match)]
        except OSError as error:
            raise AuthorsError(f"cannot read {error.filename}: {error.strerror}") from None
        if not runs:
            why = "found no run here; give a folder that train or sweep wrote" if matches else "no such folder"
            raise AuthorsError(f"{printable(str(place))}: {why}")
        for run in runs:
            found.setdefault(run.resolve(), run)
    return list(found.values())


def _resumed_with(folder: Path, config: Config, checkpoint: Checkpoint) -> str:
    """How the run was extended or given another learning rate on its way, or "" for a straight run."""
    changes = [
        f"{key} from {before} to {after}"
        for change in schedule_changes(checkpoint.training)
        if isinstance(change, dict)
        for key, (before, after) in change.items()
    ]
    if "schedule_changes" in checkpoint.training:
        unknown = any(change.startswith("unrecorded") for change in changes)
    else:
        unknown = unrecorded_schedule_change(folder, config)
    if unknown:
        return f"an unknown change in {folder}"
    return ", ".join(changes)


def finished_run(folder: Path, *, trust_code: bool) -> Run | None:
    """The run in `folder`, or None if it has no final checkpoint. `trust_code` allows a network of the user's own."""
    if not (final := RunFolder(folder).final).exists():
        return None
    checkpoint = load_checkpoint(final, trust_code=trust_code)
    # The checkpoint's own copy: config.toml may have been edited, or be that of a longer run still under way.
    if not isinstance(stored := checkpoint.training.get("config"), dict):
        raise AuthorsError(f"{final} does not say which config trained it")
    named = {path: re.fullmatch(r"step-([0-9]+)", path.stem) for path in folder.glob("checkpoints/*.safetensors")}
    earlier = {int(name[1]): path for path, name in named.items() if name and int(name[1]) < checkpoint.steps}
    config = config_from(stored, origin=str(final))
    settings = settings_of(config) | {RESUMED: _resumed_with(folder, config, checkpoint)}
    return Run(folder, config, checkpoint, dict(sorted(earlier.items())), settings)


def _flattened(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def settings_of(config: Config) -> dict[str, Any]:
    """Every key but the seed, dotted. The rules are resolved, so that spelling out a default changes nothing."""
    settings = dict(_flattened(config.to_dict() | {"rules": config.rules.to_dict(resolved=True)}))
    del settings["seed"]
    return settings | {"processes": config.processes} | config.retired


def _spelt(value: object) -> str:
    return json.dumps(value, sort_keys=True)


def grouped(runs: Iterable[Run]) -> list[list[Run]]:
    """Runs that differ only in their seeds, in the order of the seeds."""
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(_spelt(run.settings), []).append(run)
    return [sorted(group, key=lambda run: run.config.seed) for group in groups.values()]


def differing_keys(configs: list[Config], settings: list[dict[str, Any]]) -> list[str]:
    """The keys that tell apart these `settings`, one for each of the `configs`, less those that follow from another."""
    retired = {key for config in configs for key in config.retired}
    chosen_rules = {f"rules.{option}" for config in configs for option in config.rules.to_dict()}
    keys = []
    for key in dict.fromkeys(key for each in settings for key in each):
        # These are absent where they have their defaults. Other keys are absent only where the trainer has none.
        optional = key.startswith("network.options.") or key in retired
        having = [each for each in settings if key in each or optional]
        follows_the_preset = key.startswith("rules.") and key not in chosen_rules
        if len({_spelt(each.get(key)) for each in having}) > 1 and not follows_the_preset:
            keys.append(key)
    return keys
