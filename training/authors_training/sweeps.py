"""One config over several seeds and values, as ordinary runs side by side."""

import dataclasses
import hashlib
import itertools
import math
import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from authors_env.errors import AuthorsError
from authors_env.jit.threads import MAX_THREADS, get_threads
from authors_env.support.files import PathLike, user_path
from authors_env.support.labels import printable
from authors_env.support.values import whole
from authors_training.config import Config
from authors_training.config_file import load_config
from authors_training.sweep_workers import Job, side_by_side

MAX_RUNS = 2000
_MAX_VALUE_LENGTH = 32


class SweptRun(NamedTuple):
    """One run of a sweep. `error` says why it failed, and is None if it finished."""

    folder: Path
    config: Config
    error: str | None


def _in_a_name(value: object) -> str:
    """A value as part of a folder's name. One that had to be altered ends in a hash, so no two are alike."""
    text = str(value)
    safe = re.sub(r"[^A-Za-z0-9.+_-]+", "-", text)[-_MAX_VALUE_LENGTH:]
    return (
        text if safe == text else f"{safe.strip('-')}-{hashlib.blake2b(os.fsencode(text), digest_size=3).hexdigest()}"
    )


def plan(
    config: PathLike,
    vary: Mapping[str, Sequence[Any]],
    seeds: int,
    overrides: Mapping[str, Any],
    *,
    trust_code: bool = False,
) -> dict[str, Config]:
    """Each run's folder name and checked config. Seeds come outermost, so that an early look has every setting."""
    seeds = whole("seeds", seeds, 1, MAX_RUNS)
    for key, values in vary.items():
        if isinstance(values, str) or not len(values):
            raise AuthorsError(f"{key} needs a list of values to vary over")
        if key in overrides:
            raise AuthorsError(f"{key} is both set and varied")
        if key.lower() == "seed" and seeds > 1:
            raise AuthorsError("give either a number of seeds or seeds to vary over, not both")
    if (count := seeds * math.prod(map(len, vary.values()))) > MAX_RUNS:
        raise AuthorsError(f"a sweep may have at most {MAX_RUNS:,} runs, and this one has {count:,}")

    typed = {key.lower() for key in (*vary, *overrides)}
    one_core: dict[str, Any] = {key: 1 for key in ("processes", "threads") if key not in typed}
    settings: list[tuple[list[str], Config]] = []
    for values in itertools.product(*vary.values()):
        chosen = dict(zip(vary, values, strict=True))
        words = sorted(f"{key}={_in_a_name(value)}" for key, value in chosen.items() if key.lower() != "seed")
        loaded = load_config(config, {**overrides, **chosen}, trust_code=trust_code)
        loaded = dataclasses.replace(loaded, **one_core)
        if any(loaded == earlier for _, earlier in settings):
            said = ", ".join(f"{key}={value}" for key, value in chosen.items())
            raise AuthorsError(f"{printable(said)} repeats an earlier setting of this sweep")
        settings.append((words, loaded))
    return {
        "_".join([*words, f"seed={loaded.seed + offset}"]): dataclasses.replace(loaded, seed=loaded.seed + offset)
        for offset in range(seeds)
        for words, loaded in settings
    }


def _claim(out: Path, *, resume: bool) -> None:
    try:
        if (out / "run.json").exists():
            raise AuthorsError(f"{out} holds a single run; a sweep needs a folder of its own")
        if resume and not out.is_dir():
            raise AuthorsError(f"there is no sweep in {out} to resume")
        out.mkdir(parents=True, exist_ok=True)
        if not resume and any(not name.startswith(".") for name in os.listdir(out)):
            raise AuthorsError(f"{out} is not empty; go on with --resume, or choose another --out")
    except OSError as error:
        raise AuthorsError(f"cannot use {out} for a sweep: {error.strerror}") from None


def sweep(
    config: PathLike,
    out: PathLike,
    vary: Mapping[str, Sequence[Any]] | None = None,
    seeds: int = 1,
    overrides: Mapping[str, Any] | None = None,
    *,
    resume: bool = False,
    jobs: int | None = None,
    trust_code: bool = False,
    trust_pickle: bool = False,
    progress: bool = True,
) -> list[SweptRun]:
    """Train a config for every combination of `vary`'s values, with `seeds` seeds that count up from its own.

    Each run has a folder in `out` and one core, `jobs` of them at a time (by default, one for each core).
    A run that fails is returned with its `error`, and the others go on. Ctrl-C saves every run, then raises.
    The workers import your script, so call this under `if __name__ == "__main__":`.
    """
    out, jobs = user_path(out), get_threads() if jobs is None else whole("jobs", jobs, 1, MAX_THREADS)
    planned = plan(config, vary or {}, seeds, overrides or {}, trust_code=trust_code)
    waiting = [Job(out / name, dataclasses.replace(each, trust_pickle=trust_pickle)) for name, each in planned.items()]
    _claim(out, resume=resume)
    errors: dict[Path, str | None] = {}
    if progress:
        print(
            f"Training in {printable(str(out))}, {min(jobs, len(waiting))} of {len(waiting)} at a time", file=sys.stderr
        )
    with closing(side_by_side(waiting, jobs)) as ended:
        for job, error in ended:
            errors[job.folder] = error
            if progress:
                outcome = "is trained" if error is None else f"failed: {error}"
                print(f"[{len(errors)}/{len(waiting)}] {job.folder.name} {outcome}", file=sys.stderr)
    return [SweptRun(job.folder, job.config, errors[job.folder]) for job in waiting]
