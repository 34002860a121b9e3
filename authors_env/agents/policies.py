"""An SB3 policy that is not ours as an agent."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor
from torch.distributions import Categorical

from authors_env.agents.context import Context
from authors_env.agents.network import Masks, Observations, TorchAgent
from authors_env.agents.user import AgentFailure
from authors_env.networks.modules import in_eval_mode
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.threads import one_thread
from authors_env.support.importing import described


class PolicyAgent(TorchAgent):
    """Plays as the policy's own `predict` does, but for breaking ties at random.

    Args:
        name: What results and error messages call the agent.
        spec: The rules, and the observation that the policy reads.
        seed: Fixes the draws for single views.
        policy: It is not copied, so it plays as it is now.
        normaliser: What is done to observations before the policy gets them.
        sample: Whether to draw moves, and not play the best one.
        sha256: The hash of the file that it came from.
    """

    def __init__(
        self,
        name: str,
        spec: NetworkSpec,
        seed: int,
        policy: MaskableActorCriticPolicy,
        normaliser: Callable[[NDArray[np.float32]], NDArray[np.float32]] | None,
        *,
        sample: bool,
        sha256: str | None,
    ) -> None:
        super().__init__(name, spec.rules, spec.encoding, seed, sample=sample)
        self.policy, self.normaliser, self.sha256 = policy, normaliser, sha256

    def _decide(self, observations: Observations, masks: Masks, context: Context | None) -> Tensor:
        if not len(masks):
            return torch.empty(masks.shape)
        if self.normaliser is not None:
            observations = self.normaliser(observations)
        with one_thread(), torch.no_grad(), in_eval_mode(self.policy.modules()):
            try:
                found = self.policy.get_distribution(self.policy.obs_to_tensor(observations)[0], masks != 0)
            except Exception as error:
                raise AgentFailure(f"{self.name} raised {described(error)}") from error
            assert isinstance(found.distribution, Categorical)
            logits = found.distribution.logits.cpu().masked_fill(torch.from_numpy(masks == 0), -torch.inf)
            if logits.isnan().any():
                raise AgentFailure(f"{self.name}: the policy's output is NaN")
            weights: Tensor = logits.softmax(1) if self.sample else (logits == logits.amax(1, keepdim=True)).float()
            return weights / weights.sum(1, keepdim=True)
