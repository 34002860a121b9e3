"""All that the first process writes as a run goes on: metrics, checks, checkpoints and saves."""

import time
from dataclasses import replace
from typing import Any, NamedTuple

from authors_env.arena.evaluation import evaluate
from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import FORMAT, Checkpoint
from authors_env.networks.factory import NetworkFactory
from authors_env.networks.modules import copy_module
from authors_env.networks.tensor_file import read_tensor_file
from authors_env.support.labels import printable
from authors_env.support.progress import progress_bar
from authors_env.support.seeds import stream_key
from authors_env.support.stopping import StopRequest
from authors_training.config_types import agent_label
from authors_training.hook_runner import call_on_update
from authors_training.hooks import Hooks, Update
from authors_training.learner import PHASES, Learner
from authors_training.learning_curve import learning_curve
from authors_training.lineage import agents_met
from authors_training.metrics import CHECK_COLUMNS, TIMING_COLUMNS, Metrics, Row, write_viewed_file
from authors_training.run_folder import RunFolder, Saved, versions

_SECONDS_BETWEEN_PICTURES = 5


class Trainee(NamedTuple):
    """What is being trained, as it stands when a run begins or is resumed."""

    learner: Learner
    factory: NetworkFactory
    hooks: Hooks | None
    saved: Saved
    first_weights: Checkpoint | None  # only where the checks are played against them


class HookResult(NamedTuple):
    """What the other processes must hear of `on_update`."""

    stopped: bool
    attributes: dict[str, Any]


class Recorder:
    """Keeps the folder of a run up to date.

    Args:
        folder: The run's folder, already claimed.
        trainee: The learner, and where it stands.
        processes: How many train together, for the record.
        stop: A request to stop ends a check at once.
        progress: Whether to show a progress line.
    """

    def __init__(self, folder: RunFolder, trainee: Trainee, processes: int, stop: StopRequest, progress: bool) -> None:
        saved = trainee.saved
        self._folder = folder
        self._trainee = trainee
        self._learner = trainee.learner
        self._config = config = saved.config
        self._processes = processes
        self._stop = stop
        self._metrics = Metrics(folder.path, saved.steps)
        self._met = agents_met(config)
        self._opponent = trainee.first_weights or config.saving.check_against
        self._opponent_name = "its first weights" if trainee.first_weights else printable(agent_label(self._opponent))
        self._started = time.perf_counter() - saved.seconds
        self._cpu_started = time.process_time() - saved.cpu_seconds
        self._saved_at = self._drawn_at = time.perf_counter()
        self._recorded_steps = self._checkpointed_steps = saved.steps
        self._stopped_by_hooks = False
        self._bar = progress_bar(config.steps, "training", "steps", min(saved.steps, config.steps), progress)

    def begin(self) -> None:
        """Check a new run's first weights, so that its learning curve starts at step 0."""
        if not self._learner.steps and (check := self._check(self._checkpoint())):
            self._metrics.rows.append({"steps": 0, "seconds": 0} | check)
        self._show_checks()

    def record(self, losses: Row) -> HookResult:
        """Record an update, call `on_update`, and write whatever is due."""
        if taken := losses.keys() & {*TIMING_COLUMNS, *CHECK_COLUMNS}:
            raise AuthorsError(f"a hook's loss is named {min(taken)!r}, which is another column of the metrics")
        row = losses | self._timing()
        self._metrics.rows.append(row)
        self._recorded_steps = self._learner.steps
        is_due = self._stage(self._learner.steps) > self._stage(self._checkpointed_steps)
        if is_due:
            self._write_checkpoint(row)
        result = self._call_hook(row)
        self._stopped_by_hooks = result.stopped
        if result.stopped and not is_due:
            self._write_checkpoint(row)
        if time.perf_counter() - self._saved_at >= self._config.saving.every_seconds:
            self._save()
        if is_due:
            self._metrics.write()
            if time.perf_counter() - self._drawn_at >= _SECONDS_BETWEEN_PICTURES:
                self._draw()
        if not self._stop.requested:  # the terminal may have closed
            self._bar.update(min(self._learner.steps, self._config.steps) - self._bar.n)
        return result

    def end(self, *, finished: bool) -> None:
        """Save what was learnt, and write the final checkpoint of a run that is `finished`."""
        if self._recorded_steps > self._trainee.saved.steps:
            self._save()
            self._draw()
        if finished and self._steps_of_final() != self._learner.steps:
            self._checkpoint().save(self._folder.final, overwrite=True)

    def close(self) -> None:
        """Remove the progress line."""
        self._bar.close()

    def _steps_of_final(self) -> int | None:
        if not self._folder.final.exists():
            return None
        return int(read_tensor_file(self._folder.final, "checkpoint", FORMAT).description["training"]["steps"])

    def _stage(self, steps: int) -> int:
        """How many checkpoints are due by this step."""
        return min(steps, self._config.steps) * self._config.saving.checkpoints // self._config.steps

    def _times(self) -> dict[str, Any]:
        return {
            "seconds": round(time.perf_counter() - self._started, 2),
            "cpu_seconds": round(time.process_time() - self._cpu_started, 2),
        }

    def _timing(self) -> Row:
        phases = self._learner.stopwatch.seconds
        busy = sum(phases.values())
        return {
            "steps": self._learner.steps,
            "seconds": self._times()["seconds"],
            "steps_per_second": (self._learner.steps - self._recorded_steps) / busy,
            **{f"{phase}_share": phases[phase] / busy for phase in PHASES},
        }

    def _call_hook(self, row: Row) -> HookResult:
        if self._trainee.hooks is None:
            return HookResult(False, {})
        update = Update(self._learner.steps, self._learner.network, dict(row))
        attributes = call_on_update(self._trainee.hooks, update)
        row |= update.metrics | {"steps": row["steps"]}
        return HookResult(update.stopped, attributes)

    def _checkpoint(self) -> Checkpoint:
        config, saved = self._config, self._trainee.saved
        training = {
            "trainer": config.trainer,
            "steps": self._learner.steps,
            "seed": config.seed,
            **self._times(),
            "processes": self._processes,
            "config": config.to_dict(),
            "versions": versions(),
            "met": self._met,
            "schedule_changes": saved.schedule_changes,
        }
        if saved.origin:
            training["started_from"] = saved.origin
        network = copy_module(self._learner.player).eval()
        factory, sample = self._trainee.factory, config.self_play.sample
        return Checkpoint(network, config.rules, config.encoding, training, factory=factory, sample=sample)

    def _write_checkpoint(self, row: Row) -> None:
        self._checkpointed_steps = self._learner.steps
        checkpoint = self._checkpoint()
        # A kill between this and the save leaves a file that the resumed run writes again.
        checkpoint.save(self._folder.checkpoint(self._learner.steps), overwrite=True)
        self._save()
        row |= self._check(checkpoint)
        self._show_checks()

    def _check(self, checkpoint: Checkpoint) -> Row:
        """The columns of a match against the opponent of the learning curve, unless it is skipped or interrupted."""
        config = self._config
        # Each check has deals of its own, or an opponent that remembers would know the hands.
        seed = stream_key(config.seed, "check", self._learner.steps)
        with self._stop.abandoning():
            if config.saving.check_games and not self._stop.requested:
                games = config.saving.check_games
                checked = evaluate(checkpoint, self._opponent, games=games, seed=seed, progress=False, **config.trust)
                if not checked.interrupted:
                    result = checked[0]
                    low, high = result.interval
                    return {
                        "win_share": result.win_share,
                        "win_share_low": low,
                        "win_share_high": high,
                        "books": result.books,
                    }
        return {}

    def _show_checks(self) -> None:
        checks = [row for row in self._metrics.rows if "win_share" in row]
        if not checks:
            return
        text = f"wins {checks[-1]['win_share']:.0%} against {self._opponent_name}"
        if checks[-1]["steps"] == 0:
            text += " at the start"
        elif checks[0]["steps"] == 0:
            text += f", from {checks[0]['win_share']:.0%}"
        self._bar.set_postfix_str(text, refresh=False)

    def _draw(self) -> None:
        picture = learning_curve(self._metrics.rows, self._opponent_name, 1 / self._config.rules.sides)
        write_viewed_file(self._folder.path / "learning-curve.png", picture)
        self._drawn_at = time.perf_counter()

    def _save(self) -> None:
        self._metrics.write()
        now = {"steps": self._learner.steps, "tensors": self._learner.state(), **self._times()}
        self._folder.save(replace(self._trainee.saved, stopped_by_hooks=self._stopped_by_hooks, **now))
        self._saved_at = time.perf_counter()
