"""One config over several seeds and values, as ordinary runs side by side."""

import hashlib
import itertools
import math
import os
import re
import sys
from collections import deque
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from authors_env.errors import AuthorsError
from authors_env.jit.threads import MAX_THREADS, get_threads
from authors_env.support.files import PathLike, user_path
from authors_env.support.labels import printable
from authors_env.support.values import whole
from authors_env.tables.memory import refuse_unless_it_fits
from authors_training.config import Config
from authors_training.config_file import load_config
from authors_training.hooks import Hooks
from authors_training.job import Job
from authors_training.run_folder import ABOUT, RunFolder
from authors_training.runner import run_job
from authors_training.workers import PROCESS_BYTES, Failure, Worker, affordable_workers, pack

MAX_RUNS = 2000
_MAX_VALUE_LENGTH = 32
_WAKE_SECONDS = 0.5  # on Windows, Ctrl-C does not end a wait that has no time limit


class SweptRun(NamedTuple):
    """One run of a sweep."""

    folder: Path
    """The run's folder."""
    config: Config
    """The run's config."""
    error: str | None
    """Why the run failed, or None if it finished."""


def _in_a_name(value: object) -> str:
    """A value as part of a folder's name. One that had to be altered ends in a hash, so no two are alike."""
    text = str(value)
    safe = re.sub(r"[^A-Za-z0-9.+_-]+", "-", text)[-_MAX_VALUE_LENGTH:]
    if safe == text:
        return text
    return f"{safe.strip('-')}-{hashlib.blake2b(os.fsencode(text), digest_size=3).hexdigest()}"


def _check_grid(vary: Mapping[str, Sequence[Any]], seeds: int, overrides: Mapping[str, Any]) -> None:
    for key, values in vary.items():
        if isinstance(values, str) or not len(values):
            raise AuthorsError(f"{key} needs a list of values to vary over")
        if key in overrides:
            raise AuthorsError(f"{key} is both set and varied")
        if key.lower() == "seed" and seeds > 1:
            raise AuthorsError("give either a number of seeds or seeds to vary over, not both")
    count = seeds * math.prod(map(len, vary.values()))
    if count > MAX_RUNS:
        raise AuthorsError(f"a sweep may have at most {MAX_RUNS:,} runs, and this one has {count:,}")


def plan(
    config: PathLike, vary: Mapping[str, Sequence[Any]], seeds: int, overrides: Mapping[str, Any], **trust: bool
) -> dict[str, Config]:
    """Return each run's config by the name of its folder. Seeds come outermost, so an early look has every setting."""
    seeds = whole("seeds", seeds, 1, MAX_RUNS)
    _check_grid(vary, seeds, overrides)
    typed = {key.lower() for key in (*vary, *overrides)}
    one_core = {key: 1 for key in ("processes", "threads") if key not in typed}
    settings: list[tuple[list[str], Config]] = []
    for values in itertools.product(*vary.values()):
        chosen = dict(zip(vary, values, strict=True))
        loaded = load_config(config, {**one_core, **overrides, **chosen}, quiet=bool(settings), **trust)
        if any(loaded == earlier for _, earlier in settings):
            said = ", ".join(f"{key}={value}" for key, value in chosen.items())
            raise AuthorsError(f"{printable(said)} repeats an earlier setting of this sweep")
        words = sorted(f"{key}={_in_a_name(value)}" for key, value in chosen.items() if key.lower() != "seed")
        settings.append((words, loaded))
    return {
        "_".join([*words, f"seed={loaded.seed + offset}"]): replace(loaded, seed=loaded.seed + offset)
        for offset in range(seeds)
        for words, loaded in settings
    }


def dry_run(
    config: PathLike,
    out: PathLike,
    vary: Mapping[str, Sequence[Any]],
    seeds: int,
    overrides: Mapping[str, Any],
    **trust: bool,
) -> list[str]:
    """Refuse a sweep in which any run would be refused, or else return the names of its runs' folders."""
    planned = plan(config, vary, seeds, overrides, **trust)
    settings = len(planned) // whole("seeds", seeds)
    for name, setting in itertools.islice(planned.items(), settings):
        try:
            Job(setting, user_path(out) / name).check()
        except AuthorsError as error:
            raise AuthorsError(f"{name}: {error}") from None
    return list(planned)


def _claim(out: Path, *, resume: bool) -> None:
    try:
        if (out / ABOUT).exists():
            raise AuthorsError(f"{out} holds a single run; a sweep needs a folder of its own")
        if resume and not out.is_dir():
            raise AuthorsError(f"there is no sweep in {out} to resume")
        out.mkdir(parents=True, exist_ok=True)
        if not resume and any(not name.startswith(".") for name in os.listdir(out)):
            raise AuthorsError(f"{out} is not empty; go on with --resume, or choose another --out")
    except OSError as error:
        raise AuthorsError(f"cannot use {out} for a sweep: {error.strerror}") from None


def _finish(job: Job) -> None:
    """Start or resume a run. One that its hooks have stopped is finished already."""
    folder = RunFolder(job.out)
    has_begun = os.path.exists(job.out / ABOUT)
    if not (has_begun and folder.final.exists() and folder.peek(job.config, resume=True).stopped_by_hooks):
        run_job(replace(job, resume=has_begun))


def _side_by_side(jobs: Iterable[Job], at_once: int) -> Generator[tuple[Job, Failure | None], None, None]:
    """Each job as it ends. A worker trains one run after another, so torch and the kernels load once in each."""
    waiting = deque(jobs)
    workers: list[Worker] = []
    idle: list[Worker] = []
    running: dict[Future[Failure | None], tuple[Worker, Job]] = {}
    with ExitStack() as stack:
        try:
            while waiting or running:
                while waiting and len(running) < at_once:
                    if not idle:
                        workers.append(stack.enter_context(Worker()))
                        idle.append(workers[-1])
                    worker, job = idle.pop(), waiting.popleft()
                    running[worker.submit(pack(partial(_finish, job)), saves=True)] = worker, job
                for call in wait(running, _WAKE_SECONDS, FIRST_COMPLETED).done:
                    worker, job = running.pop(call)
                    if worker.alive:
                        idle.append(worker)
                    yield job, call.result()
        finally:
            # Each run saves. A second Ctrl-C ends the wait and kills them, and their last saves stay intact.
            for worker in workers:
                worker.stop()
            while wait(running, _WAKE_SECONDS).not_done:
                pass


def sweep(
    config: PathLike,
    out: PathLike,
    vary: Mapping[str, Sequence[Any]] | None = None,
    seeds: int = 1,
    overrides: Mapping[str, Any] | None = None,
    *,
    resume: bool = False,
    jobs: int | None = None,
    hooks: Hooks | type[Hooks] | str | None = None,
    trust_code: bool = False,
    trust_pickle: bool = False,
    progress: bool = True,
) -> list[SweptRun]:
    """Train a config for every combination of values and seeds. Ctrl-C saves every run, and then raises.

    Args:
        config: A TOML file, or the name of a shipped config.
        out: Gets a folder for each run.
        vary: The values to try for each key, like `{"ppo.entropy": [0.01, 0.1]}`.
        seeds: The number of runs of each combination. Their seeds count up from the config's.
        overrides: Values that replace the config's in every run.
        resume: Finishes the runs in `out`, and starts those that are missing.
        jobs: The number of runs at a time, on one core each. By default it is as many as the cores and memory allow.
        hooks: As in `train`. Each run gets a copy of its own.
        trust_code: Allows a network, an agent or hooks that the config's file names by their code.
        trust_pickle: Allows `.zip` agents.
        progress: False hides the line that is printed for each run.

    Returns:
        The runs. One that failed has an `error`, and did not stop the others.
    """
    out = user_path(out)
    planned = plan(config, vary or {}, seeds, overrides or {}, trust_code=trust_code, trust_pickle=trust_pickle)
    runs = [Job(each, out / name).with_hooks(hooks) for name, each in planned.items()]
    if jobs is None:
        jobs = max(min(get_threads(), affordable_workers()), 1)
    jobs = min(whole("jobs", jobs, 1, MAX_THREADS), len(runs))
    refuse_unless_it_fits("jobs", jobs, PROCESS_BYTES)
    pack(partial(id, runs[0]))
    _claim(out, resume=resume)
    if progress:
        print(f"Training in {printable(str(out))}, {jobs} of {len(runs)} at a time", file=sys.stderr)
    errors: dict[Path, str | None] = {}
    with closing(_side_by_side(runs, jobs)) as ended:
        for job, failure in ended:
            errors[job.out] = failure.message if failure else None
            if failure and failure.traceback:
                print(f"{job.out.name}: {failure.traceback}", end="", file=sys.stderr)
            if progress:
                outcome = f"failed: {failure.message}" if failure else "is trained"
                print(f"[{len(errors)}/{len(runs)}] {job.out.name} {outcome}", file=sys.stderr)
    return [SweptRun(job.out, job.config, errors[job.out]) for job in runs]
