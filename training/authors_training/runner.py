"""The loop that every trainer runs in: learning, logging, checking, saving and stopping."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from authors_env.agents.names import make_agent
from authors_env.agents.network import NetworkAgent
from authors_env.arena.evaluation import evaluate
from authors_env.errors import AuthorsError
from authors_env.jit.threads import get_threads, set_threads
from authors_env.legacy.checkpoint import Checkpoint, champion_path, load_checkpoint
from authors_env.rules import Rules
from authors_env.support.files import PathLike
from authors_env.support.seeds import stream_key
from authors_training.cluster import Cluster
from authors_training.config import LOOKAHEAD, SELF_PLAY, Config
from authors_training.learner import PHASES, Diverged, Learner
from authors_training.metrics import Metrics, Row
from authors_training.run_folder import RunFolder, Saved, versions


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into a request to stop. A second Ctrl-C stops at once."""
    requested = threading.Event()

    def request(number: int, _frame: object) -> None:
        if requested.is_set() and number == signal.SIGINT and not torch.distributed.is_initialized():
            raise KeyboardInterrupt
        requested.set()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, request) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def _threads(threads: int, device: torch.device) -> Iterator[None]:
    """Torch's idle threads spin, so it and the games never both get several. Beside a GPU the games get them."""
    before, on_cpu = (torch.get_num_threads(), get_threads()), device.type == "cpu"
    torch.set_num_threads((threads or before[0]) if on_cpu else 1)
    set_threads(1 if on_cpu else threads or before[1])
    try:
        yield
    finally:
        torch.set_num_threads(before[0])
        set_threads(before[1])


@contextmanager
def _fast_products(device: torch.device) -> Iterator[None]:
    """TF32 on a GPU: its rounding is far below the noise of a policy gradient."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high" if device.type == "cuda" else before)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def starting_point(name: str, rules: Rules) -> Checkpoint:
    start = load_checkpoint(champion_path(rules) if name.lower() == "champion" else name)
    start.refuse_unless_it_plays(rules)
    return start


def _refuse_unless_it_suits(config: Config, start: Checkpoint) -> None:
    architecture, events = start.network.architecture, start.encoding.history_length
    sizes = architecture.sizes.items()
    needs = [f"network.{key} = {size}" for key, size in sizes if getattr(config.network, key) != size]
    # With a shorter timeline a deep network would play on, and quietly play worse.
    if architecture.deep and config.env.history_length < events:
        needs.append(f"env.history_length = {events} or more")
    if config.lookahead.keep_strategist:
        if not (kept := start.strategist):
            raise AuthorsError(f"lookahead.keep_strategist: {config.start_from} has no strategist")
        needs += [f"lookahead.blocks = {len(kept.blocks)}"] * (len(kept.blocks) != config.lookahead.blocks)
        needs += [f"lookahead.revision = {kept.revision} or more"] * (kept.revision > config.lookahead.revision)
    if needs:
        raise AuthorsError(f"start_from needs {', '.join(needs)}")


def _with_origin(saved: Saved, config: Config) -> Saved:
    """A strategist's run leaves the network as it is, so its checkpoints keep the record of the run that made that."""
    if config.trainer != LOOKAHEAD or saved.tensors:
        return saved
    training = starting_point(config.start_from, config.rules).training
    earlier = {key: value for key, value in training.items() if key != "network"}
    origin = training.get("network", training)
    return replace(saved, origin=origin, earlier=earlier if config.lookahead.keep_strategist else None)


def _learner(config: Config, saved: Saved, cluster: Cluster) -> Learner:
    learner: Learner
    if config.trainer == SELF_PLAY:
        from authors_training.legacy.self_play import SelfPlayLearner

        learner = SelfPlayLearner(config, saved.steps, cluster)
    elif config.trainer == LOOKAHEAD:
        from authors_training.legacy.lookahead import LookaheadLearner

        learner = LookaheadLearner(config, saved.steps, cluster)
    elif cluster.size > 1:
        raise AuthorsError(f"only trainer = {SELF_PLAY!r} and {LOOKAHEAD!r} run under torchrun")
    else:
        from authors_training.maskable_ppo import MaskablePpoLearner

        learner = MaskablePpoLearner(config, saved.steps, cluster.device)
    if saved.tensors:
        learner.restore(saved.tensors)
    elif config.start_from:
        start = starting_point(config.start_from, config.rules)
        _refuse_unless_it_suits(config, start)
        learner.start_from(start.network)
        if start.strategist and config.lookahead.keep_strategist:
            learner.keep(start.strategist)
    return learner


class _Recorder:
    """All that the leading process writes."""

    def __init__(self, folder: RunFolder, learner: Learner, saved: Saved, processes: int, progress: bool) -> None:
        self.folder, self.learner, self.config, self.processes = folder, learner, learner.config, processes
        self.metrics, self._records = Metrics(folder.path, saved.steps), (saved.origin, saved.earlier)
        self._started, self._cpu_started = time.perf_counter() - saved.seconds, time.process_time() - saved.cpu_seconds
        self._saved_at, self._steps, self._stage = time.perf_counter(), saved.steps, self._current_stage()
        self.bar = tqdm(
            total=self.config.steps, initial=saved.steps, unit=" steps", unit_scale=True, desc="training",
            smoothing=0.05, mininterval=0.5, disable=not progress,
        )  # fmt: skip

    def _current_stage(self) -> int:
        return int(self.learner.progress * self.config.saving.checkpoints)

    def _times(self) -> tuple[float, float]:
        return round(time.perf_counter() - self._started, 2), round(time.process_time() - self._cpu_started, 2)

    def _checkpoint(self) -> Checkpoint:
        config, (seconds, cpu_seconds) = self.config, self._times()
        training = {"trainer": config.trainer, "steps": self.learner.steps, "seed": config.seed, "seconds": seconds}
        training |= {"cpu_seconds": cpu_seconds, "processes": self.processes}
        training |= {"config": config.to_dict(), "versions": versions()}
        training |= {key: each for key, each in zip(("network", "strategist"), self._records, strict=True) if each}
        return Checkpoint(
            self.learner.player, config.rules, config.encoding, training, strategist=self.learner.strategist
        )

    def _check(self, checkpoint: Checkpoint) -> Row:
        config, saving = self.config, self.config.saving
        if not saving.check_games:
            return {}
        agent, seed = NetworkAgent(checkpoint, config.rules, 0), stream_key(config.seed, "check")
        options: dict[str, Any] = {"trust_pickle": config.trust_pickle, "progress": False}
        checked = evaluate(agent, saving.check_against, games=saving.check_games, seed=seed, **options)
        if checked.interrupted:
            signal.raise_signal(signal.SIGINT)
            return {}
        result = checked[0]
        self.bar.set_postfix_str(f"{result.win_share:.0%} against {saving.check_against}", refresh=False)
        low, high = result.interval
        return {"win_share": result.win_share, "win_share_low": low, "win_share_high": high, "books": result.books}

    def record(self, row: Row, stopping: bool) -> None:
        steps, phases = self.learner.steps, self.learner.stopwatch.seconds
        busy = sum(phases.values())
        row |= {"steps": steps, "seconds": self._times()[0], "steps_per_second": (steps - self._steps) / busy}
        row |= {f"{phase}_share": phases[phase] / busy for phase in PHASES}
        self.metrics.rows.append(row)
        self.bar.update(min(steps, self.config.steps) - self.bar.n)
        self._steps, due = steps, self._current_stage() > self._stage
        if due:
            self._stage, checkpoint = self._current_stage(), self._checkpoint()
            row |= self._check(checkpoint)
            # A kill between this and the save below leaves a file that the resumed run writes again.
            checkpoint.save(self.folder.checkpoint(steps), overwrite=True)
            self.metrics.draw(self.config.saving.check_against, 1 / self.config.rules.sides)
        if due or stopping or time.perf_counter() - self._saved_at >= self.config.saving.every_seconds:
            self.metrics.write()
            self.folder.save(self.config, Saved(steps, *self._times(), self.learner.state(), *self._records))
            self._saved_at = time.perf_counter()

    def finish(self) -> None:
        if not self.folder.final.exists() or load_checkpoint(self.folder.final).steps != self.learner.steps:
            self._checkpoint().save(self.folder.final, overwrite=True)


def _iterate(learner: Learner, cluster: Cluster) -> Row:
    learner.stopwatch.seconds.clear()
    row = learner.iterate()
    trained = (learner.strategist or learner.network).state_dict().values()
    sound = all(map(math.isfinite, row.values())) and all(each.isfinite().all() for each in trained)
    if cluster.total(not sound):
        raise Diverged(
            f"training stopped at step {learner.steps:,}: a loss or a weight is NaN or infinite. "
            "The last good save is intact; try a lower ppo.learning_rate"
        )
    return row


def _nothing() -> None:
    """The part of a process that does not lead."""


def train(config: Config, out: PathLike, *, resume: bool = False, progress: bool = True) -> Path:
    """Train into the folder `out`, and return the final checkpoint's path.

    Ctrl-C saves, then raises KeyboardInterrupt; `resume` goes on from the last save.
    """
    with ExitStack() as stack:
        folder, cluster = RunFolder(out), Cluster(config.device)
        stack.callback(cluster.close)
        stack.enter_context(_threads(config.threads, cluster.device))
        stack.enter_context(_fast_products(cluster.device))
        saved = cluster.by_leader(lambda: _with_origin(folder.peek(config, resume=resume), config))
        learner = _learner(config, saved, cluster)
        if config.saving.check_games:
            make_agent(config.saving.check_against, config.rules, 0, trust_pickle=config.trust_pickle)
        stop = stack.enter_context(_stop_requests())
        stack.callback(folder.release)
        cluster.by_leader(lambda: folder.claim(config, cluster.size, resume=resume))
        recorder = _Recorder(folder, learner, saved, cluster.size, progress) if cluster.leads else None
        if recorder:
            stack.callback(recorder.bar.close)
        while learner.steps < config.steps:
            row = _iterate(learner, cluster)
            stopping = bool(cluster.total(stop.is_set()))
            cluster.by_leader(partial(recorder.record, row, stopping) if recorder else _nothing)
            if stopping and learner.steps < config.steps:
                raise KeyboardInterrupt
        cluster.by_leader(recorder.finish if recorder else _nothing)
    return folder.final
