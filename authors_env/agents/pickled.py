"""Any MaskablePPO policy as an agent: a model in memory, or a save, which is a pickle."""

import copy
import hashlib
import io
import os
import pickle
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.agents.modules import is_module
from authors_env.errors import AuthorsError, brief, require
from authors_env.networks.checkpoint import Checkpoint
from authors_env.networks.spec import NetworkSpec, settings_that_fit
from authors_env.networks.threads import one_thread, seeded
from authors_env.networks.wrappers import are_unchanged, changing_wrapper, has_our_bounds
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules
from authors_env.support.files import read_bytes, user_path
from authors_env.support.importing import described, make_importable
from authors_env.support.values import is_none

if TYPE_CHECKING:
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.running_mean_std import RunningMeanStd
    from stable_baselines3.common.vec_env import VecNormalize

MAX_BYTES = 2**30
_ITS_OWN = object()
_GIVE_STATISTICS = (
    "Give its VecNormalize, or the file that VecNormalize.save wrote, as the option vec_normalize, like "
    "model.zip,vec_normalize=stats.pkl; vec_normalize=none plays without"
)
_APPLY_THE_WRAPPER = "Seat it as a function of (observations, masks) that makes the same change and calls model.predict"


@dataclass(frozen=True, eq=False)
class Normaliser:
    """What a VecNormalize does to observations. That class itself cannot be copied again once it has been loaded."""

    moments: "RunningMeanStd"  # they move on while it trains
    epsilon: float
    limit: float

    @classmethod
    def of(cls, wrapper: "VecNormalize") -> "Normaliser | None":
        """None if the `wrapper` scales only rewards."""
        if not wrapper.norm_obs or isinstance(wrapper.obs_rms, dict):
            return None
        return cls(wrapper.obs_rms, wrapper.epsilon, wrapper.clip_obs)

    def __call__(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        scaled = (observations - self.moments.mean) / np.sqrt(self.moments.var + self.epsilon)
        clipped: NDArray[np.float32] = np.clip(scaled, -self.limit, self.limit).astype(np.float32)
        return clipped


@dataclass(frozen=True, eq=False)
class Model:
    """What playing needs of an SB3 model, and the traces of what it observed in training."""

    policy: "MaskableActorCriticPolicy"
    name: str
    encoding: Encoding | None
    normaliser: Normaliser | None
    was_normalised: bool  # whether a VecNormalize may have scaled its observations
    wrapper: str | None  # another wrapper that changes them
    last_seen: NDArray[np.float32] | None  # its last observations, as the policy got them
    last_unscaled: NDArray[np.float32] | None  # some that a VecNormalize was given

    @classmethod
    def of(cls, source: Any) -> "Model":
        """From a model in memory, or from a bare policy."""
        if isinstance(source, Model):
            return source
        policy, env = getattr(source, "policy", source), getattr(source, "env", None)
        vec_normalize = None if env is None else source.get_vec_normalize_env()
        last_unscaled = getattr(source, "_last_original_obs", None)
        return cls(
            policy,
            type(source).__name__,
            _encoding_of(policy, env),
            normaliser=None if vec_normalize is None else Normaliser.of(vec_normalize),
            was_normalised=last_unscaled is not None and (vec_normalize is None or vec_normalize.norm_obs),
            wrapper=changing_wrapper(env),
            last_seen=getattr(source, "_last_obs", None),
            last_unscaled=last_unscaled,
        )


def _encoding_of(policy: object, env: object) -> Encoding | None:
    """A CardPolicy knows what it observes; for another policy, its environment does."""
    batch = getattr(env, "unwrapped", None)
    base = getattr(batch, "envs", [batch])[0]
    settings = getattr(getattr(base, "unwrapped", None), "settings", None)
    known = (getattr(holder, "encoding", None) for holder in (policy, settings))
    return next((encoding for encoding in known if isinstance(encoding, Encoding)), None)


def is_model(target: object) -> bool:
    """Whether `target` is an SB3 model or policy."""
    return not isinstance(target, type) and hasattr(getattr(target, "policy", target), "get_distribution")


def can_learn(target: object) -> bool:
    """Whether `target` is a model, a module or a checkpoint, so that training can change how it plays."""
    return is_model(target) or is_module(target) or isinstance(target, Checkpoint)


def frozen_copy(agent: Any) -> Any:
    """A copy of an agent as it plays now, which later learning does not change.

    Args:
        agent: An SB3 model, of which the weights and the `VecNormalize` statistics are kept, without the environment
            or the buffers; or a module, a checkpoint or any other object, which is copied whole. A name, a class or
            a function cannot be copied.
    """
    if isinstance(agent, str | os.PathLike | type | FunctionType | MethodType):
        raise AuthorsError(f"frozen_copy takes a model, or an object that holds its weights, not {brief(agent)}")
    if "torch" not in sys.modules:
        return copy.deepcopy(agent)
    from authors_env.networks.modules import copy_module

    source = Model.of(agent) if is_model(agent) and not isinstance(agent, Agent) else agent
    optimiser = getattr(getattr(source, "policy", None), "optimizer", None)
    with one_thread():
        return copy_module(source, leave_out=[optimiser])


def _trusted_bytes(path: Path, kind: str, *, trusted: bool) -> bytes:
    if not trusted and path.is_file():
        raise AuthorsError(
            f"{path} is a pickle, and loading it runs whatever code it holds. "
            "If you trust it, pass --trust-pickle (in Python, trust_pickle=True)"
        )
    return read_bytes(path, kind, MAX_BYTES)


def load_model(path: Path, *, trusted: bool) -> tuple[Model, str]:
    """The model in the MaskablePPO save at `path`, which must be `trusted`; and the file's SHA-256."""
    data = _trusted_bytes(path, "MaskablePPO save", trusted=trusted)
    require("sb3_contrib", "train", "a MaskablePPO save")
    from stable_baselines3.common.save_util import load_from_zip_file

    # A save names its classes by module, and the script that made it found those beside itself.
    make_importable(os.getcwd())
    make_importable(str(path.absolute().parent))
    # MaskablePPO.load would also allocate the training buffers, and reseed the global generators.
    unused = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range", "clip_range_vf"))
    try:
        with one_thread(), seeded(0):
            saved, weights, _ = load_from_zip_file(io.BytesIO(data), custom_objects=unused, device="cpu")
            if saved is None:
                raise AuthorsError("it holds no model")
            spaces = saved["observation_space"], saved["action_space"]
            policy = saved["policy_class"](*spaces, lambda _: 0.0, **saved["policy_kwargs"])
            policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise AuthorsError(f"{path}: cannot load this as a MaskablePPO save: {described(error)}") from error
    last_unscaled = saved.get("_last_original_obs")
    model = replace(
        Model.of(policy),
        was_normalised=last_unscaled is not None,
        last_seen=saved.get("_last_obs"),
        last_unscaled=last_unscaled,
    )
    return model, hashlib.sha256(data).hexdigest()


def _own_normaliser(name: str, model: Model, spec: NetworkSpec) -> Normaliser | None:
    """The model's own statistics. Without them it would play on, and far worse, so their absence is refused."""
    # A VecNormalize that has seen nothing is a new one, put around a loaded model in place of the old.
    if model.normaliser is not None and (model.normaliser.moments.count >= 1 or not model.was_normalised):
        return model.normaliser
    # A save does not say whether its VecNormalize scaled only rewards, but its last observations do.
    rewards_only = model.last_seen is not None and are_unchanged(spec, model.last_seen)
    if model.was_normalised and not rewards_only:
        raise AuthorsError(f"{name} was trained under VecNormalize, whose statistics are missing. {_GIVE_STATISTICS}")
    return None


def _given_normaliser(name: str, given: object, spec: NetworkSpec, *, trusted: bool) -> Normaliser | None:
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
    if isinstance(found, VecEnv):
        found = unwrap_vec_normalize(found)
    if not isinstance(found, VecNormalize):
        raise AuthorsError(f"{name}: vec_normalize must be a VecNormalize, its save or none, not {brief(given)}")
    shape, its_shape = (spec.observation_size,), found.observation_space.shape
    if its_shape != shape:
        raise AuthorsError(f"{name} observes the shape {shape}, and the statistics in vec_normalize have {its_shape}")
    return Normaliser.of(found)


def _check_spaces(name: str, model: Model, spec: NetworkSpec) -> None:
    if (actions := getattr(model.policy.action_space, "n", None)) != spec.actions:
        raise AuthorsError(
            f"{name} has {actions} actions, and {spec.rules} has {spec.actions}; name the rules that it was trained on"
        )
    if (shape := model.policy.observation_space.shape) != (spec.observation_size,):
        hint = f"If a wrapper such as VecFrameStack changed its observations: {_APPLY_THE_WRAPPER}"
        if shape and len(shape) == 1 and (fitting := settings_that_fit(spec, shape)):
            hint = f"Put its settings after its name; these fit: {' or '.join(fitting)}. {hint}"
        raise AuthorsError(f"{name} observes the shape {shape}, and {spec} gives ({spec.observation_size},). {hint}")


def _check_observations(name: str, model: Model, spec: NetworkSpec) -> None:
    """A save holds no wrappers, but its last observations, or else the bounds of its space, show what they did."""
    last = model.last_seen if model.last_unscaled is None else model.last_unscaled
    if not (has_our_bounds(spec, model.policy.observation_space) if last is None else are_unchanged(spec, last)):
        raise AuthorsError(
            f"{name} was not trained on the observations of {spec}. If it had other settings, put them after its "
            f"name. If a wrapper such as RescaleObservation or NormalizeObservation changed them: {_APPLY_THE_WRAPPER}"
        )


def model_agent(
    name: str,
    rules: Rules,
    seed: int,
    source: object,
    sha256: str | None,
    sample: bool | None = None,
    *,
    vec_normalize: object = _ITS_OWN,
    trust_pickle: bool | None = None,
    **settings: Any,
) -> Agent:
    """An agent that plays as an SB3 model does, on the observations that the model was trained on.

    Args:
        name: What results and error messages call the agent.
        rules: The rules to play by.
        seed: Fixes the agent's own draws.
        source: A MaskablePPO model, its policy, or a `Model`.
        sha256: The hash of the file that it came from.
        sample: Whether to draw moves. Otherwise it plays its best move, as in SB3's own evaluation.
        vec_normalize: A `VecNormalize` or its save, in place of the model's own; or None, to play without.
        trust_pickle: Allows reading such a save.
        **settings: Those of the observation, for a model that does not know its own.
    """
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

    from authors_env.agents.network import NetworkAgent
    from authors_env.agents.policies import PolicyAgent
    from authors_env.networks.policy import CardPolicy

    model = Model.of(source)
    policy = model.policy
    if not isinstance(policy, MaskableActorCriticPolicy):
        raise AuthorsError(
            f"{name} has a policy of class {type(policy).__name__}, which takes no masks; train with MaskablePPO, "
            "or wrap it in a function of (observations, masks)"
        )
    spec = NetworkSpec(rules, Encoding(**(vars(model.encoding) if model.encoding else {}) | settings))
    if isinstance(policy, CardPolicy):
        if spec.encoding != policy.encoding:
            raise AuthorsError(f"{name} observes only as it was trained to, in {policy.spec}; leave out its options")
        return NetworkAgent(replace(policy.to_checkpoint({}), sha256=sha256), rules, seed, name, sample)
    if model.wrapper:
        raise AuthorsError(
            f"{name} was trained under {model.wrapper}, which changes observations. {_APPLY_THE_WRAPPER}"
        )
    _check_spaces(name, model, spec)
    if vec_normalize is _ITS_OWN:
        normaliser = _own_normaliser(name, model, spec)
    else:
        normaliser = _given_normaliser(name, vec_normalize, spec, trusted=bool(trust_pickle))
    _check_observations(name, model, spec)
    return PolicyAgent(name, spec, seed, policy, normaliser, sample=bool(sample), sha256=sha256)
