"""Training one seat against fixed opponents, with sb3-contrib's MaskablePPO."""

import time
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from authors_env.errors import AuthorsError, brief
from authors_env.networks.checkpoint import first_weights_seed
from authors_env.networks.contract import NetworkSpec
from authors_env.networks.factory import NetworkFactory
from authors_env.networks.memory_ppo import MemoryMaskablePPO
from authors_env.networks.policy import CardPolicy, policy_kwargs
from authors_env.sb3 import make_vec_env
from authors_env.support.seeds import stream_key
from authors_training.config import Config
from authors_training.learner import Learner, Stopwatch, optimiser_for, refuse_unless_it_trains

_SB3_NAMES = {
    "policy_loss": "train/policy_gradient_loss",
    "value_loss": "train/value_loss",
    "approx_kl": "train/approx_kl",
    "clip_fraction": "train/clip_fraction",
}


class _TimedEnv(VecEnvWrapper):
    def __init__(self, env: VecEnv, stopwatch: Stopwatch) -> None:
        super().__init__(env)
        self.stopwatch = stopwatch

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        with self.stopwatch("environment"):
            return self.venv.step_wait()


def _check_callback(callback: MaybeCallback) -> None:
    is_list = isinstance(callback, list) and all(isinstance(each, BaseCallback) for each in callback)
    is_function = callable(callback) and not isinstance(callback, type)
    if not (callback is None or is_list or is_function or isinstance(callback, BaseCallback)):
        raise AuthorsError(f"callback must be an SB3 callback, a list of them or a function, not {brief(callback)}")


class MaskablePpoLearner(Learner):
    """The steps of `MaskablePPO.learn`, one rollout at a time, so that the run can be saved between them.

    Args:
        config: The run's config.
        factory: The network to train.
        steps: The step that the run goes on from.
        device: Where the network is.
        callback: SB3's callbacks, which see the whole run as one call of `learn`.
    """

    def __init__(
        self, config: Config, factory: NetworkFactory, steps: int, device: torch.device, callback: MaybeCallback = None
    ) -> None:
        super().__init__(config, steps)
        _check_callback(callback)
        ppo = config.ppo
        batch_size = min(config.maskable_ppo.batch_size, ppo.rollout_steps * config.env.games)
        first = factory.build(NetworkSpec(config.rules, config.encoding), first_weights_seed(config.seed))
        refuse_unless_it_trains(config, factory, first, batch_size)
        env = make_vec_env(
            config.rules,
            config.env.games,
            opponents=list(config.env.opponents),
            partner=list(config.env.partner) or None,
            **config.trust,
            **config.env_keywords,
        )
        optimiser_class, optimiser_keywords = optimiser_for(config, device)
        policy: dict[str, Any] = {
            "network": factory.network_class,
            "options": factory.options,
            "optimizer_class": optimiser_class,
            "optimizer_kwargs": optimiser_keywords,
        }
        self.model = MemoryMaskablePPO(
            CardPolicy,
            _TimedEnv(env, self.stopwatch),
            learning_rate=ppo.learning_rate,
            n_steps=ppo.rollout_steps,
            batch_size=batch_size,
            n_epochs=ppo.epochs,
            gamma=ppo.gamma,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip,
            vf_coef=ppo.value_weight,
            max_grad_norm=ppo.max_grad_norm,
            policy_kwargs=policy_kwargs(env) | policy,
            seed=stream_key(config.seed, "maskable-ppo", steps) % 2**32,
            device=device,
        )
        self.model.set_logger(Logger(None, []))
        self.model.num_timesteps = steps
        assert isinstance(self.model.policy, CardPolicy)
        self.network = self.model.policy.network
        self.network.load_state_dict(first.state_dict())
        self.optimiser = self.model.policy.optimizer
        self._given_callback = callback
        self._callback: BaseCallback | None = None

    def _begin(self) -> BaseCallback:
        remaining = self.config.steps - self.steps
        total, callback = self.model._setup_learn(remaining, self._given_callback, reset_num_timesteps=False)
        callback.on_training_start({"self": self.model, "total_timesteps": total, "callback": callback}, globals())
        return callback

    def close(self) -> None:
        """Close the environment, and the opponents in it."""
        assert self.model.env is not None
        self.model.env.close()

    def iterate(self) -> dict[str, float]:
        """Play one rollout and learn from it. Returns no metrics if a callback has ended the run."""
        model = self.model
        if self._callback is None:
            self._callback = self._begin()
        rate = self.config.learning_rate(self.progress)
        model.lr_schedule = ConstantSchedule(rate)
        model.ent_coef = self.config.entropy(self.progress)

        started = time.perf_counter()
        assert model.env is not None
        if not model.collect_rollouts(model.env, self._callback, model.rollout_buffer, model.n_steps):
            self._callback.on_training_end()
            return {}
        self.stopwatch.seconds["inference"] = time.perf_counter() - started - self.stopwatch.seconds["environment"]
        with self.stopwatch("update"):
            model.train()
        self.steps = model.num_timesteps

        logged = model.logger.name_to_value
        metrics = {name: float(logged[sb3_name]) for name, sb3_name in _SB3_NAMES.items()}
        metrics |= {"entropy": -float(logged["train/entropy_loss"]), "learning_rate": rate}
        if self.steps >= self.config.steps:
            self._callback.on_training_end()
        return metrics
