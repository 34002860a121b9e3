"""The loop that every trainer runs in: learning, recording and stopping, in one process or several."""

import copy
import math
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from authors_env.agents.names import make_agent
from authors_env.errors import AuthorsError
from authors_env.jit.threads import get_threads, set_threads
from authors_env.networks.checkpoint import Checkpoint, load_checkpoint
from authors_env.networks.design import Design
from authors_env.rules import Rules
from authors_env.support.files import PathLike
from authors_env.support.seeds import stream_key
from authors_training import workers
from authors_training.cluster import Cluster, device_named, under_torchrun
from authors_training.config import START, Config
from authors_training.config_file import load_config
from authors_training.hyperparameters import IMITATION, MASKABLE_PPO
from authors_training.learner import Diverged, Learner
from authors_training.metrics import Row
from authors_training.recorder import Recorder
from authors_training.run_folder import RunFolder, Saved
from authors_training.start import start_path, take_first_weights
from authors_training.stop_requests import StopRequests

_LEAST_GAMES = 64  # for each process; with fewer, it would spend its time on calls and on waiting for the others
# Sound training stays far below both: weights are of the order of 1, and a return is at most a match's books.
_MAX_WEIGHT, _MAX_VALUE_ERROR = 1e3, 100


@contextmanager
def _settings(config: Config, cluster: Cluster) -> Iterator[None]:
    """Torch's settings for the run; the caller's come back afterwards.

    Torch's idle threads spin, so it and the games never both get several. Beside a GPU the games get them, and
    products are in TF32, whose rounding is far below the noise of a policy gradient.
    """
    torch_threads, game_threads, on_cpu = torch.get_num_threads(), get_threads(), cluster.device.type == "cpu"
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch_threads)
        stack.callback(set_threads, game_threads)
        torch.set_num_threads((config.threads or 1) if on_cpu else 1)
        set_threads(1 if on_cpu else config.threads or game_threads)
        if cluster.device.type == "cuda":
            products = torch.backends.cuda.matmul
            stack.callback(setattr, products, "fp32_precision", products.fp32_precision)
            products.fp32_precision = "tf32"
        stack.enter_context(torch.random.fork_rng(devices=[]))
        yield


def _processes(config: Config) -> int:
    if config.trainer == MASKABLE_PPO or config.processes:
        return config.processes or 1
    if device_named(config.device).type != "cpu":
        return 1
    return max(min(get_threads() // (config.threads or 1), config.env.games // _LEAST_GAMES), 1)


def starting_point(name: str, rules: Rules, *, trust_code: bool = False) -> Checkpoint:
    start = load_checkpoint(start_path(name, rules), trust_code=trust_code)
    start.refuse_unless_it_plays(rules)
    return start


def _learner(config: Config, network: Any, saved: Saved, cluster: Cluster) -> tuple[Learner, Saved, Checkpoint | None]:
    """The learner where `saved` left it; `saved`, with the record of `start_from`; and the run's first weights."""
    if config.trainer == MASKABLE_PPO and cluster.size > 1:
        raise AuthorsError(f"trainer = {MASKABLE_PPO!r} runs in one process; 'self-play' runs in several")
    learner: Learner
    design = Design.of(network or config.network.name, config.network.options)
    if config.trainer == MASKABLE_PPO:
        from authors_training.maskable_ppo import MaskablePpoLearner

        learner = MaskablePpoLearner(config, saved.steps, cluster.device, design)
    elif config.trainer == IMITATION:
        from authors_training.imitation import ImitationLearner

        learner = ImitationLearner(config, design, saved.steps, cluster)
    else:
        from authors_training.ppo import PpoLearner

        learner = PpoLearner(config, design, saved.steps, cluster)
    if config.start_from and (not saved.tensors or config.saving.check_against.lower() == START):
        saved = replace(saved, origin=take_first_weights(config, learner.network, design.kind))
    first = Checkpoint(copy.deepcopy(learner.network).eval(), config.rules, config.encoding, {}, design=design)
    # For a network that draws, as dropout does.
    torch.default_generator.manual_seed(stream_key(config.seed, "torch", cluster.rank, saved.steps))
    if saved.tensors:
        try:
            learner.restore(saved.tensors)
        except (RuntimeError, ValueError) as error:
            raise AuthorsError(f"the saved run does not fit its network; has the code changed? {error}") from None
    return learner, saved, first


def _iterate(learner: Learner, cluster: Cluster) -> Row:
    """One rollout and update. Weights that have diverged end the run here, before they can replace a good save."""
    config, trained = learner.config, learner.network
    limit = _MAX_WEIGHT * max(1.0, *(float(each.detach().abs().max()) for each in trained.parameters() if each.numel()))
    learner.stopwatch.seconds.clear()
    try:
        row = learner.iterate()
        weights = torch.cat([each.detach().flatten() for each in trained.parameters()]).abs().max()
        most = len(config.rules.deck.books) + (config.rules.target_books or 0) + config.env.win_bonus
        bounded = weights < limit and row.get("value_loss", 0) < (_MAX_VALUE_ERROR * most) ** 2
        if cluster.total(not (bounded and all(map(math.isfinite, row.values())))):
            raise Diverged("a loss or a weight is huge, NaN or infinite")
    except Diverged as error:
        raise Diverged(
            f"training diverged by step {learner.steps:,}: {error}. "
            "The last good save is intact; try a lower ppo.learning_rate"
        ) from None
    return row


def _run(config: Config, network: Any, out: PathLike, resume: bool, progress: bool, *place: Any) -> None:
    """One process's part. `place` is its rank, the number of processes and where they meet, unless torchrun says."""
    with closing(Cluster(config.device, *place)) as cluster, _settings(config, cluster), ExitStack() as stack:
        folder = RunFolder(out)
        saved = cluster.by_leader(lambda: folder.peek(config, resume=resume))
        learner, saved, first = _learner(config, network, saved, cluster)
        if config.saving.check_games and not (first and config.saving.check_against.lower() == START):
            make_agent(config.saving.check_against, config.rules, 0, **config.trust)
        stop = stack.enter_context(StopRequests())
        stack.callback(folder.release)
        cluster.by_leader(lambda: folder.claim(config, cluster.size, resume=resume))
        recorder: Any = Recorder(folder, learner, saved, first, cluster.size, progress) if cluster.leads else None
        if recorder:
            stack.callback(recorder.bar.close)
        while learner.steps < config.steps:
            row = _iterate(learner, cluster)
            cluster.by_leader(lambda: recorder.record(row, stop))  # noqa: B023
            if cluster.total(stop.requested):
                cluster.by_leader(lambda: recorder.save())
                if learner.steps < config.steps:
                    raise KeyboardInterrupt
        cluster.by_leader(lambda: recorder.finish())


def train(
    config: Config | PathLike, out: PathLike, *, resume: bool = False, progress: bool = True, network: Any = None
) -> Path:
    """Train into the folder `out`, and return the final checkpoint's path.

    `config` is a `Config`, or a name or path for `load_config`. `network` is a class or a name, in place of the
    config's `network.name`. Ctrl-C saves, then raises KeyboardInterrupt; `resume` goes on from the last save.
    """
    config, folder = config if isinstance(config, Config) else load_config(config), RunFolder(out)
    if network is not None:
        design = Design.of(network, config.network.options)
        name = network if isinstance(network, str) else design.name
        config = replace(config, network=replace(config.network, name=name))
        # A file that was run by its name cannot be imported, so other processes must run it too.
        network = None if isinstance(network, str) or design.kind.__module__.startswith("authors_user_") else network
    job = partial(_run, config, network, folder.path, resume, progress)
    if under_torchrun() or (processes := _processes(config)) == 1:
        job()
    else:
        folder.peek(config, resume=resume)
        with workers.started(job, processes) as meeting:
            job(0, processes, meeting)
    return folder.final
