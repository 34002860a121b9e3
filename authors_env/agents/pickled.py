"""Any MaskablePPO policy as an agent: a model in memory, or a save, which is a pickle."""

import hashlib
import io
import itertools
from pathlib import Path
from typing import Any

import numpy as np

from authors_env.agents.user import BatchAgent
from authors_env.errors import AuthorsError, require
from authors_env.observation.layout import LEVELS, MAX_HISTORY_LENGTH, Encoding, observation_layout, vector_size
from authors_env.rules import Rules
from authors_env.support.files import read_bytes
from authors_env.support.importing import described
from authors_env.support.seeds import stream_key

MAX_BYTES = 2**30


def unpickled(path: Path, *, trusted: bool) -> tuple[Any, str]:
    """The policy in a MaskablePPO save, and the file's SHA-256."""
    if not trusted and path.is_file():
        raise AuthorsError(
            f"{path} is a pickle, and loading it runs whatever code it holds. "
            "If you trust it, pass --trust-pickle (in Python, trust_pickle=True)"
        )
    data = read_bytes(path, "MaskablePPO save", MAX_BYTES)
    require("sb3_contrib", "train", "a MaskablePPO save")
    import torch
    from stable_baselines3.common.save_util import load_from_zip_file

    # MaskablePPO.load would also allocate the training buffers, and reseed the global generators.
    unused = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range", "clip_range_vf"))
    try:
        with torch.random.fork_rng(devices=[]):
            saved, weights, _ = load_from_zip_file(io.BytesIO(data), custom_objects=unused, device="cpu")
            if saved is None:
                raise AuthorsError("it holds no model")
            spaces = saved["observation_space"], saved["action_space"]
            policy = saved["policy_class"](*spaces, lambda _: 0.0, **saved["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise AuthorsError(f"{path}: cannot load this as a MaskablePPO save: {described(error)}") from error
    return policy, hashlib.sha256(data).hexdigest()


class _Policy:
    def __init__(self, policy: Any, seed: int, sample: bool) -> None:
        self.policy, self.sample = policy, sample
        self.generator = np.random.default_rng(stream_key(seed, "policy"))

    def __call__(self, observations: Any, masks: Any) -> Any:
        import torch

        training, legal = self.policy.training, np.asarray(masks, np.bool_)
        self.policy.set_training_mode(False)
        try:
            with torch.no_grad():
                found = self.policy.get_distribution(self.policy.obs_to_tensor(observations)[0], action_masks=legal)
        finally:
            self.policy.set_training_mode(training)
        logits = found.distribution.logits.cpu().numpy()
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


def model_agent(
    name: str, rules: Rules, seed: int, policy: Any, sha256: str | None, sample: bool | None = None, **keywords: Any
) -> ModelAgent:
    """It plays its best move unless `sample`, as SB3's own evaluation does."""
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

    if not isinstance(policy, MaskableActorCriticPolicy):
        raise AuthorsError(
            f"{name} has a policy of class {type(policy).__name__}, which takes no masks; train with MaskablePPO, "
            "or wrap it in a function of (observations, masks)"
        )
    own = getattr(policy, "encoding", None)  # a CardPolicy knows what it observes
    encoding = Encoding(**(vars(own) if isinstance(own, Encoding) else {}) | keywords)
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
    agent = ModelAgent(name, rules, _Policy(policy, seed, bool(sample)), encoding)
    agent.sample, agent.sha256 = bool(sample), sha256
    return agent
