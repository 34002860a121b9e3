"""Training one seat against fixed opponents, with sb3-contrib's MaskablePPO."""

from typing import Any

import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from authors_env.networks.checkpoint import first_weights_seed
from authors_env.networks.contract import NetworkSpec
from authors_env.networks.design import Design
from authors_env.networks.memory_ppo import MemoryMaskablePPO
from authors_env.networks.policy import CardPolicy, policy_kwargs
from authors_env.sb3 import make_vec_env
from authors_env.support.seeds import stream_key
from authors_training.config import Config
from authors_training.learner import Learner, Stopwatch, optimiser_for, refuse_unless_it_trains

_METRICS = {
    "policy_loss": "policy_gradient_loss",
    "value_loss": "value_loss",
    "approx_kl": "approx_kl",
    "clip_fraction": "clip_fraction",
}


class _TimedEnv(VecEnvWrapper):
    def __init__(self, env: VecEnv, stopwatch: Stopwatch) -> None:
        super().__init__(env)
        self.stopwatch = stopwatch

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        with self.stopwatch("environment"):
            return self.venv.step_wait()


class _TimedPPO(MemoryMaskablePPO):
    stopwatch: Stopwatch

    def collect_rollouts(self, *arguments: Any, **keywords: Any) -> bool:
        before = self.stopwatch.seconds["environment"]
        with self.stopwatch("inference"):
            going = super().collect_rollouts(*arguments, **keywords)
        self.stopwatch.seconds["inference"] -= self.stopwatch.seconds["environment"] - before
        return going

    def train(self) -> None:
        with self.stopwatch("update"):
            super().train()


class MaskablePpoLearner(Learner):
    def __init__(self, config: Config, steps: int, device: torch.device, design: Design) -> None:
        super().__init__(config, steps)
        self.design, ppo, spec = design, config.ppo, NetworkSpec(config.rules, config.encoding)
        batch_size = min(config.maskable_ppo.batch_size, ppo.rollout_steps * config.env.games)
        first = design.build(spec, first_weights_seed(config.seed))
        network = {"network": design.kind, "options": design.options}
        refuse_unless_it_trains(config, design, first, batch_size)
        players: dict[str, Any] = {"opponents": list(config.env.opponents), "partner": list(config.env.partner) or None}
        env = make_vec_env(config.rules, config.env.games, **players, **config.trust, **config.env_keywords)
        kind, keywords = optimiser_for(config, device)
        self._rate = ppo.learning_rate
        self.model = _TimedPPO(
            CardPolicy,
            _TimedEnv(env, self.stopwatch),
            learning_rate=lambda _remaining: self._rate,
            n_steps=ppo.rollout_steps,
            batch_size=batch_size,
            n_epochs=ppo.epochs,
            gamma=ppo.gamma,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip,
            vf_coef=ppo.value_weight,
            max_grad_norm=ppo.max_grad_norm,
            policy_kwargs=policy_kwargs(env) | network | {"optimizer_class": kind, "optimizer_kwargs": keywords},
            seed=stream_key(config.seed, "maskable-ppo", steps) % 2**32,
            device=device,
        )
        self.model.stopwatch = self.stopwatch
        self.model.set_logger(Logger(None, []))
        assert isinstance(self.model.policy, CardPolicy)
        self.network, self.optimiser = self.model.policy.network, self.model.policy.optimizer
        self.network.load_state_dict(first.state_dict())

    def iterate(self) -> dict[str, float]:
        self._rate, self.model.ent_coef = self.config.learning_rate(self.progress), self.config.entropy(self.progress)
        rollout = self.config.ppo.rollout_steps * self.config.env.games
        self.model.learn(rollout, reset_num_timesteps=False, log_interval=2)
        self.steps += rollout
        logged = self.model.logger.name_to_value
        metrics = {ours: float(logged[f"train/{theirs}"]) for ours, theirs in _METRICS.items()}
        return metrics | {"entropy": -float(logged["train/entropy_loss"]), "learning_rate": self._rate}
