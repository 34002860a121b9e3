"""The loop that every trainer runs in: learning, recording and stopping, in one process or several."""

import math
import os
import tempfile
import threading
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import distributed, nn

from authors_env.errors import AuthorsError
from authors_env.networks.factory import NetworkClass
from authors_env.support.files import PathLike, user_path
from authors_env.support.seeds import stream_key
from authors_env.support.stopping import StopRequest
from authors_env.tables.memory import refuse_unless_it_fits
from authors_training.cluster import Cluster, Disconnected, device_named, under_torchrun
from authors_training.config import Config
from authors_training.config_file import load_config
from authors_training.hooks import Hooks
from authors_training.hyperparameters import MASKABLE_PPO
from authors_training.isolation import isolated, usable_cores
from authors_training.job import Job
from authors_training.learner import Diverged
from authors_training.metrics import Row
from authors_training.recorder import Recorder, Trainee
from authors_training.run_folder import RunFolder
from authors_training.workers import PROCESS_BYTES, Failure, Worker, affordable_workers, pack

if TYPE_CHECKING:
    from stable_baselines3.common.type_aliases import MaybeCallback

_LEAST_GAMES = 64  # for each process; with fewer, it would spend its time on calls and on waiting for the others
# Sound training stays far below both: weights grow by small factors, and a return is at most a match's books.
_MAX_WEIGHT_GROWTH = 1e3
_MAX_VALUE_ERROR = 100
_GRACE_SECONDS = 5  # for a worker to say why it ended
_PROCESS_GROUP = threading.RLock()  # torch has one for each process, so runs on threads take turns with it


def _largest_weight(network: nn.Module) -> float:
    return float(torch.cat([weights.detach().flatten() for weights in network.parameters()]).abs().max())


def _iterate(trainee: Trainee, cluster: Cluster, weight_limit: float) -> Row:
    """One rollout and update. Weights that have diverged end the run here, before they can replace a good save."""
    learner, config = trainee.learner, trainee.saved.config
    largest_return = len(config.rules.deck.books) + (config.rules.target_books or 0) + config.env.win_bonus
    if trainee.hooks and trainee.hooks.overrides("reward"):
        largest_return = math.inf
    learner.stopwatch.seconds.clear()
    try:
        row = learner.iterate()
        is_sound = (
            all(map(math.isfinite, row.values()))
            and _largest_weight(learner.network) < weight_limit
            and row.get("value_loss", 0) < (_MAX_VALUE_ERROR * largest_return) ** 2
        )
        if cluster.total(not is_sound):
            raise Diverged("a loss or a weight is huge, NaN or infinite")
    except Diverged as error:
        raise Diverged(
            f"training diverged by step {learner.steps:,}: {error}. "
            "The last good save is intact; try a lower ppo.learning_rate"
        ) from None
    return row


def _train_in(cluster: Cluster, job: Job) -> None:
    """One process's part of a run."""
    folder = RunFolder(job.out)
    saved = cluster.by_leader(lambda: folder.peek(job.config, resume=job.resume))
    config = saved.config

    def turn(*part: str | int) -> AbstractContextManager[None]:
        return isolated(stream_key(config.seed, "torch", cluster.rank, *part), cluster.device, config.threads)

    with turn("build", saved.steps):
        trainee = job.trainee(saved, cluster)
    del saved  # its tensors have been copied
    learner = trainee.learner
    weight_limit = _MAX_WEIGHT_GROWTH * max(1.0, _largest_weight(learner.network))
    stop = StopRequest()
    with stop.listening(), ExitStack() as stack:
        stack.callback(learner.close)
        stack.callback(folder.release)
        cluster.by_leader(lambda: folder.claim(config, cluster.size, resume=job.resume))
        with turn("begin"):
            if cluster.leads:
                recorder = stack.enter_context(closing(Recorder(folder, trainee, cluster.size, stop, job.progress)))
                recorder.begin()

        finished = learner.steps >= config.steps
        interrupted = False
        while not (finished or interrupted):
            with turn(learner.steps):
                row = _iterate(trainee, cluster, weight_limit)
                if not row:  # an SB3 callback has ended the run in mid-rollout
                    finished = True
                    break
                hook = cluster.by_leader(lambda: recorder.record(row))  # noqa: B023
            if trainee.hooks:
                vars(trainee.hooks).update(hook.attributes)
            # Each process has its own running statistics, and unlike machines round the same update differently.
            cluster.align(each for each in learner.network.state_dict().values() if isinstance(each, torch.Tensor))
            finished = learner.steps >= config.steps or hook.stopped
            interrupted = bool(cluster.total(stop.requested))
        with turn("end"):
            cluster.by_leader(lambda: recorder.end(finished=finished))
    if not finished:
        raise KeyboardInterrupt


def _train_as(job: Job, rank: int = 0, size: int = 1, meeting: str | None = None) -> None:
    with Cluster(job.config.device, rank, size, meeting) as cluster:
        _train_in(cluster, job)


def _follow(job: Job, rank: int, size: int, meeting: str) -> None:
    """A worker's part. When another process ends the run, the first one says why."""
    with suppress(Disconnected):
        _train_as(job, rank, size, meeting)


def _raise_failure(calls: list[Future[Failure | None]]) -> None:
    for call in calls:
        if call.done() and (failure := call.result()):
            if failure.traceback:
                raise RuntimeError(f"{failure.message}\nIn another training process:\n{failure.traceback}") from None
            raise Disconnected(failure.message) from None


def _train_with_workers(job: Job, processes: int) -> None:
    RunFolder(job.out).peek(job.config, resume=job.resume)
    refuse_unless_it_fits("processes", processes, PROCESS_BYTES)
    with tempfile.TemporaryDirectory(prefix="authors-") as folder, ExitStack() as stack:
        meeting = os.path.join(folder, "meeting")
        trial = pack(partial(id, job))
        workers = [stack.enter_context(Worker()) for _ in range(1, processes)]
        # A worker that cannot load the job would never come to the meeting, so each first shows that it can.
        trials = [worker.submit(trial) for worker in workers]
        wait(trials)
        _raise_failure(trials)
        calls = [
            worker.submit(pack(partial(_follow, job, rank, processes, meeting)))
            for rank, worker in enumerate(workers, 1)
        ]
        # Only the end of its process surely closes a failed worker's sockets, which the others are waiting on.
        for worker in workers:
            worker.stop_when_idle()
        try:
            _train_as(job, 0, processes, meeting)
        except Disconnected:
            wait(calls, _GRACE_SECONDS)
            _raise_failure(calls)
            raise


def _can_be_sent(job: Job) -> bool:
    try:
        pack(partial(id, job))
    except AuthorsError:
        return False
    return True


def process_count(job: Job) -> int:
    """Return the config's `processes`, or for 0 as many as the cores, the memory and the games make worth while."""
    config = job.config
    if config.processes:
        return config.processes
    if config.trainer == MASKABLE_PPO or device_named(config.device).type != "cpu" or not _can_be_sent(job):
        return 1
    count = min(usable_cores() // (config.threads or 1), config.env.games // _LEAST_GAMES, 1 + affordable_workers())
    return max(count, 1)


def run_job(job: Job) -> None:
    """Train in as many processes as the job asks for, or in those that `torchrun` started."""
    if under_torchrun() and not distributed.is_initialized():
        _train_as(job, int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
    elif (processes := process_count(job)) == 1:
        _train_as(job)
    else:
        with _PROCESS_GROUP:
            if distributed.is_initialized():
                raise AuthorsError("this process already trains with others, so a run inside it needs processes = 1")
            _train_with_workers(job, processes)


def train(
    config: Config | PathLike,
    out: PathLike,
    *,
    resume: bool = False,
    progress: bool = True,
    network: NetworkClass | str | None = None,
    hooks: Hooks | type[Hooks] | str | None = None,
    callback: "MaybeCallback" = None,
) -> Path:
    """Train a network. Ctrl-C saves the run, and then raises KeyboardInterrupt.

    Args:
        config: A `Config`, or a name or path for `load_config`.
        out: The run's folder. It must be empty or missing, unless you resume.
        resume: Goes on from the last save in `out`.
        progress: False hides the progress line on standard error.
        network: A network's class or name, in place of the config's `network.name`.
        hooks: For the self-play trainer, a `Hooks` object, or a class or name for one, in place of the config's.
        callback: For `maskable-ppo`, an SB3 callback or a list of them, as `MaskablePPO.learn` takes.

    Returns:
        The path of the final checkpoint.
    """
    if not isinstance(config, Config):
        config = load_config(config)
    job = Job(config, user_path(out), resume, progress, callback=callback).with_network(network).with_hooks(hooks)
    run_job(job)
    return RunFolder(out).final
