"""All that the leading process writes as a run goes on: metrics, checks, checkpoints and saves."""

import copy
import time
from dataclasses import replace
from typing import Any

from authors_env.agents.names import make_agent
from authors_env.agents.network import NetworkAgent
from authors_env.arena.evaluation import evaluate
from authors_env.networks.checkpoint import FORMAT, Checkpoint
from authors_env.networks.tensor_file import read_tensor_file
from authors_env.support.progress import progress_bar
from authors_env.support.seeds import stream_key
from authors_training.config import PAST, SELF, START, Config
from authors_training.learner import PHASES, Learner
from authors_training.metrics import Metrics, Row
from authors_training.run_folder import RunFolder, Saved, versions
from authors_training.stop_requests import StopRequests


def _met(config: Config) -> list[dict[str, Any]]:
    """The agents that share a table with the learner, so that a benchmark can tell whom it has never met."""
    names = [name for name in (*config.env.opponents, *config.env.partner) if name.lower() not in (SELF, PAST)]
    agents = {name: make_agent(name, config.rules, 0, **config.trust) for name in names}
    return [
        {"name": name, "sha256": getattr(getattr(agent, "checkpoint", agent), "sha256", None)}
        for name, agent in agents.items()
    ]


class Recorder:
    def __init__(
        self,
        folder: RunFolder,
        learner: Learner,
        saved: Saved,
        start: Checkpoint | None,
        processes: int,
        progress: bool,
    ) -> None:
        self.folder, self.learner, self.config, self.processes = folder, learner, learner.config, processes
        self.metrics, self._saved = Metrics(folder.path, saved.steps), replace(saved, tensors={})
        self._started, self._cpu_started = time.perf_counter() - saved.seconds, time.process_time()
        self._saved_at, self._steps, self._stage = time.perf_counter(), saved.steps, self._current_stage()
        against = self.config.saving.check_against
        self._against = start if start and against.lower() == START else against
        self._against_label = "its first weights" if against.lower() == START else against
        self._met = _met(self.config)
        self.bar = progress_bar(self.config.steps, "training", "steps", min(saved.steps, self.config.steps), progress)

    def _current_stage(self) -> int:
        return int(self.learner.progress * self.config.saving.checkpoints)

    def _times(self) -> dict[str, Any]:
        cpu_seconds = self._saved.cpu_seconds + time.process_time() - self._cpu_started
        return {"seconds": round(time.perf_counter() - self._started, 2), "cpu_seconds": round(cpu_seconds, 2)}

    def _checkpoint(self) -> Checkpoint:
        config, learner, saved = self.config, self.learner, self._saved
        training = {"trainer": config.trainer, "steps": learner.steps, "seed": config.seed, **self._times()}
        training |= {"processes": self.processes, "config": config.to_dict(), "versions": versions()}
        training |= {"met": self._met} | ({"started_from": saved.origin} if saved.origin else {})
        player = copy.deepcopy(learner.player).eval()
        return Checkpoint(player, config.rules, config.encoding, training, design=learner.design)

    def _check(self, checkpoint: Checkpoint, stop: StopRequests) -> Row:
        config, games = self.config, self.config.saving.check_games
        agent, seed = NetworkAgent(checkpoint, config.rules, 0), stream_key(config.seed, "check")
        with stop.at_once():
            if games and not stop.requested:
                checked = evaluate(agent, self._against, games=games, seed=seed, progress=False, **config.trust)
                if not checked.interrupted:
                    result, (low, high) = checked[0], checked[0].interval
                    self.bar.set_postfix_str(f"{result.win_share:.0%} against {self._against_label}", refresh=False)
                    shares = {"win_share": result.win_share, "win_share_low": low, "win_share_high": high}
                    return shares | {"books": result.books}
        return {}

    def save(self) -> None:
        self.metrics.write()
        state = replace(self._saved, steps=self.learner.steps, tensors=self.learner.state(), **self._times())
        self.folder.save(self.config, state)
        self._saved_at = time.perf_counter()

    def record(self, row: Row, stop: StopRequests) -> None:
        steps, phases = self.learner.steps, self.learner.stopwatch.seconds
        busy = sum(phases.values())
        row |= {"steps": steps, "seconds": self._times()["seconds"], "steps_per_second": (steps - self._steps) / busy}
        row |= {f"{phase}_share": phases[phase] / busy for phase in PHASES}
        self.metrics.rows.append(row)
        self._steps = steps
        if self._current_stage() > self._stage:
            self._stage, checkpoint = self._current_stage(), self._checkpoint()
            # A kill between this and the save leaves a file that the resumed run writes again.
            checkpoint.save(self.folder.checkpoint(steps), overwrite=True)
            self.save()
            row |= self._check(checkpoint, stop)
            self.metrics.write()
            self.metrics.draw(self._against_label, 1 / self.config.rules.sides)
        elif time.perf_counter() - self._saved_at >= self.config.saving.every_seconds:
            self.save()
        if not stop.requested:  # the terminal may have closed
            self.bar.update(min(steps, self.config.steps) - self.bar.n)

    def finish(self) -> None:
        final = self.folder.final
        stored = read_tensor_file(final, "checkpoint", FORMAT).description["training"] if final.exists() else {}
        if stored.get("steps") != self.learner.steps:
            self._checkpoint().save(final, overwrite=True)
