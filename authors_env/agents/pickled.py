"""Any MaskablePPO policy as an agent: a model in memory, or a save, which is a pickle."""

import copy
import hashlib
import io
import itertools
import os
import pickle
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from authors_env.agents.base import Agent
from authors_env.agents.user import BatchAgent
from authors_env.errors import AuthorsError, brief, require
from authors_env.networks.threads import one_thread
from authors_env.observation.layout import LEVELS, MAX_HISTORY_LENGTH, Encoding, observation_layout, vector_size
from authors_env.rules import Rules
from authors_env.support.files import read_bytes, user_path
from authors_env.support.importing import described, make_importable
from authors_env.support.seeds import stream_key
from authors_env.support.values import is_none

MAX_BYTES = 2**30
_ITS_OWN = object()


@dataclass(frozen=True, eq=False)
class _Normaliser:
    """What a VecNormalize does to observations. That class itself cannot be copied again once it has been loaded."""

    moments: Any  # its running mean and variance, which move on while it trains
    epsilon: float
    limit: float

    @classmethod
    def of(cls, wrapper: Any) -> "_Normaliser | None":
        return cls(wrapper.obs_rms, wrapper.epsilon, wrapper.clip_obs) if wrapper.norm_obs else None

    def __call__(self, observations: Any) -> Any:
        scaled = (observations - self.moments.mean) / np.sqrt(self.moments.var + self.epsilon)
        return np.clip(scaled, -self.limit, self.limit).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Model:
    """What playing needs of an SB3 model."""

    policy: Any
    name: str
    normaliser: _Normaliser | None
    encoding: Encoding | None
    last_seen: Any  # its last observations in training, as the policy got them
    was_wrapped: bool  # whether it trained under a VecNormalize, which may have scaled rewards alone

    @classmethod
    def of(cls, source: Any) -> "Model":
        """From a model in memory, or from a bare policy."""
        if isinstance(source, Model):
            return source
        policy = getattr(source, "policy", source)
        batch = getattr(getattr(source, "env", None), "unwrapped", None)
        env = batch.envs[0].unwrapped if hasattr(batch, "envs") else batch  # type: ignore[union-attr]
        # A CardPolicy knows what it observes; for another policy, its environment does.
        known = (getattr(holder, "encoding", None) for holder in (policy, getattr(env, "settings", None)))
        encoding = next((one for one in known if isinstance(one, Encoding)), None)
        wrapper = source.get_vec_normalize_env() if hasattr(source, "get_vec_normalize_env") else None
        normaliser = None if wrapper is None else _Normaliser.of(wrapper)
        last_seen, was_wrapped = _traces(getattr(source, "__dict__", {}))
        rewards_only = wrapper is not None and normaliser is None
        return cls(policy, type(source).__name__, normaliser, encoding, last_seen, was_wrapped and not rewards_only)


def _traces(attributes: dict[str, Any]) -> tuple[Any, bool]:
    """A save holds no statistics, but these two show that there were some."""
    return attributes.get("_last_obs"), attributes.get("_last_original_obs") is not None


def is_model(target: Any) -> bool:
    return not isinstance(target, type) and hasattr(getattr(target, "policy", target), "get_distribution")


def frozen_copy(agent: Any) -> Any:
    """A copy of an agent as it plays now, which later learning does not change: `set_opponents(frozen_copy(model))`.

    Of an SB3 model it keeps the weights and the `VecNormalize` statistics, without the environment or the buffers.
    Any other object is copied whole. A name, a class or a function cannot be.
    """
    if isinstance(agent, str | os.PathLike | type | FunctionType):
        raise AuthorsError(f"frozen_copy takes a model, or an object that holds its weights, not {brief(agent)}")
    source = Model.of(agent) if is_model(agent) else agent
    policy = getattr(source.target if isinstance(source, ModelAgent) else source, "policy", None)
    # What is left of the last update is of no use in play, and torch will not copy tensors that have a history.
    training = [getattr(policy, "optimizer", None), getattr(getattr(policy, "action_dist", None), "distribution", None)]
    training += [part for part in getattr(policy, "__dict__", {}).values() if getattr(part, "grad_fn", None)]
    with one_thread():
        return copy.deepcopy(source, {id(part): None for part in training})


def _trusted_bytes(path: Path, kind: str, *, trusted: bool) -> bytes:
    if not trusted and path.is_file():
        raise AuthorsError(
            f"{path} is a pickle, and loading it runs whatever code it holds. "
            "If you trust it, pass --trust-pickle (in Python, trust_pickle=True)"
        )
    return read_bytes(path, kind, MAX_BYTES)


def load_model(path: Path, *, trusted: bool) -> tuple[Model, str]:
    """The model in a MaskablePPO save, and the file's SHA-256."""
    data = _trusted_bytes(path, "MaskablePPO save", trusted=trusted)
    require("sb3_contrib", "train", "a MaskablePPO save")
    import torch
    from stable_baselines3.common.save_util import load_from_zip_file

    # A save names its classes by module, and the script that made it found those beside itself.
    make_importable(os.getcwd())
    make_importable(str(path.absolute().parent))
    # MaskablePPO.load would also allocate the training buffers, and reseed the global generators.
    unused = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range", "clip_range_vf"))
    try:
        with one_thread(), torch.random.fork_rng(devices=[]):
            saved, weights, _ = load_from_zip_file(io.BytesIO(data), custom_objects=unused, device="cpu")
            if saved is None:
                raise AuthorsError("it holds no model")
            spaces = saved["observation_space"], saved["action_space"]
            policy = saved["policy_class"](*spaces, lambda _: 0.0, **saved["policy_kwargs"])
            policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise AuthorsError(f"{path}: cannot load this as a MaskablePPO save: {described(error)}") from error
    return Model(policy, path.name, None, Model.of(policy).encoding, *_traces(saved)), hashlib.sha256(data).hexdigest()


def unpickled(path: Path, *, trusted: bool) -> tuple[Any, str]:
    """As `load_model`, for the policy alone."""
    model, sha256 = load_model(path, trusted=trusted)
    return model.policy, sha256


class _Policy:
    def __init__(self, policy: Any, seed: int, sample: bool, normaliser: _Normaliser | None = None) -> None:
        self.policy, self.sample, self.normaliser = policy, sample, normaliser
        self.generator = np.random.default_rng(stream_key(seed, "policy"))

    def __call__(self, observations: Any, masks: Any) -> Any:
        import torch

        training, legal = self.policy.training, np.asarray(masks, np.bool_)
        if self.normaliser is not None:
            observations = self.normaliser(observations)
        self.policy.set_training_mode(False)
        try:
            with one_thread(), torch.no_grad():
                found = self.policy.get_distribution(self.policy.obs_to_tensor(observations)[0], action_masks=legal)
                logits = found.distribution.logits.cpu().numpy()
        finally:
            self.policy.set_training_mode(training)
        if np.isnan(logits).any():
            raise ValueError("the policy's output is NaN")
        if self.sample:
            # The largest logit after adding Gumbel noise is a draw from the softmax, here from our own stream.
            logits = logits + self.generator.gumbel(size=logits.shape)
        return np.where(legal, logits, -np.inf).argmax(axis=1)


class ModelAgent(BatchAgent):
    sample = False
    sha256: str | None = None


def _size(rules: Rules, encoding: Encoding) -> int:
    return vector_size(observation_layout(rules, **vars(encoding)))


def _own_normaliser(name: str, model: Model, hand: slice) -> _Normaliser | None:
    """The model's own statistics. Without them it would play on, and far worse, so their absence is looked for."""
    # A VecNormalize that has seen nothing is a new one, put around a loaded model in place of the old.
    if model.normaliser is not None and (model.normaliser.moments.count >= 1 or not model.was_wrapped):
        return model.normaliser
    remedy = (
        "Give its VecNormalize, or the file that VecNormalize.save wrote, as the option vec_normalize, like "
        "model.zip,vec_normalize=stats.pkl; vec_normalize=none plays without"
    )
    if model.last_seen is not None and not np.isin(model.last_seen[..., hand], (0, 1)).all():
        raise AuthorsError(f"{name} was trained on normalised observations, and their statistics are missing. {remedy}")
    if model.last_seen is None and model.was_wrapped:
        warnings.warn(f"{name} was trained under VecNormalize, whose statistics are missing. {remedy}", stacklevel=5)
    return None


def _given_normaliser(name: str, given: Any, shape: tuple[int, ...], *, trusted: bool) -> _Normaliser | None:
    from stable_baselines3.common.vec_env import VecEnv, VecNormalize, unwrap_vec_normalize

    if is_none(given):
        return None
    found = given
    if isinstance(given, str | os.PathLike):
        path = user_path(given)
        data = _trusted_bytes(path, "VecNormalize save", trusted=trusted)
        try:
            found = pickle.loads(data)
        except Exception as error:
            raise AuthorsError(f"{path}: cannot load this as a VecNormalize save: {described(error)}") from error
    found = unwrap_vec_normalize(found) if isinstance(found, VecEnv) else found
    if not isinstance(found, VecNormalize):
        raise AuthorsError(f"{name}: vec_normalize must be a VecNormalize, its save or none, not {brief(given)}")
    if (its_shape := found.observation_space.shape) != shape:
        raise AuthorsError(f"{name} observes the shape {shape}, and the statistics in vec_normalize have {its_shape}")
    return _Normaliser.of(found)


def model_agent(
    name: str,
    rules: Rules,
    seed: int,
    policy: Any,
    sha256: str | None,
    sample: bool | None = None,
    *,
    vec_normalize: Any = _ITS_OWN,
    trust_pickle: bool | None = None,
    **keywords: Any,
) -> Agent:
    """`policy` may be a whole model. It plays its best move unless `sample`, as SB3's own evaluation does."""
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

    from authors_env.agents.network import NetworkAgent
    from authors_env.networks.contract import remembers
    from authors_env.networks.policy import CardPolicy

    model = Model.of(policy)
    policy = model.policy
    if not isinstance(policy, MaskableActorCriticPolicy):
        raise AuthorsError(
            f"{name} has a policy of class {type(policy).__name__}, which takes no masks; train with MaskablePPO, "
            "or wrap it in a function of (observations, masks)"
        )
    encoding = Encoding(**(vars(model.encoding) if model.encoding else {}) | keywords)
    if isinstance(policy, CardPolicy) and remembers(policy.network):
        if encoding != policy.encoding or not (vec_normalize is _ITS_OWN or is_none(vec_normalize)):
            raise AuthorsError(f"{name} has a memory, and observes only as it was trained to; leave out its options")
        return NetworkAgent(replace(policy.checkpoint({}), sha256=sha256), rules, seed, name=name, sample=sample)
    if (actions := getattr(policy.action_space, "n", None)) != rules.num_actions:
        raise AuthorsError(
            f"{name} has {actions} actions, and {rules} has {rules.num_actions}; name the rules that it was trained on"
        )
    if (shape := policy.observation_space.shape) != (_size(rules, encoding),):
        fitting = [
            f"observation={level},history_length={length}"
            for level, length in itertools.product(LEVELS, range(MAX_HISTORY_LENGTH + 1))
            if shape == (_size(rules, Encoding(level, length)),)
        ]
        hint = f"Put its settings after its name; these fit: {' or '.join(fitting)}" if fitting else "No setting fits"
        raise AuthorsError(
            f"{name} observes the shape {shape}, and {rules} with observation={encoding.observation}, "
            f"history_length={encoding.history_length} gives ({_size(rules, encoding)},). {hint}"
        )
    if vec_normalize is _ITS_OWN:
        normaliser = _own_normaliser(name, model, observation_layout(rules, **vars(encoding))["hand"].slice)
    else:
        normaliser = _given_normaliser(name, vec_normalize, shape, trusted=bool(trust_pickle))
    agent = ModelAgent(name, rules, _Policy(policy, seed, bool(sample), normaliser), encoding)
    agent.sample, agent.sha256 = bool(sample), sha256
    return agent
