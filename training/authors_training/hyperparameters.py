"""The sections of a config that the learning algorithms read."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from authors_training.config_types import AgentSpec, Count, Flag, ListOf, Real, Share, one_of

MASKABLE_PPO, SELF_PLAY, IMITATION = "maskable-ppo", "self-play", "imitation"
# A config may give no key of a section that its trainer does not read.
UNUSED_SECTIONS = {
    MASKABLE_PPO: ("self_play", "imitation"),
    SELF_PLAY: ("maskable_ppo", "imitation"),
    IMITATION: ("maskable_ppo",),
}


@dataclass(frozen=True)
class PpoSection:
    """`[ppo]`: the rollouts, the optimiser and the terms of the loss."""

    rollout_steps: Annotated[Count, Field(ge=2, le=4096)] = 32
    epochs: Annotated[Count, Field(ge=1, le=100)] = 1
    optimiser: Annotated[str, one_of("soap", "adam")] = "soap"
    learning_rate: Real = 3e-3
    final_learning_rate: Real = 0.0
    entropy: Real = 0.02
    final_entropy: Real = 0.0
    gamma: Share = 1.0
    gae_lambda: Share = 0.8
    clip: Real = 0.2
    value_weight: Real = 0.5
    max_grad_norm: Real = 1.0
    minibatch_steps: Annotated[Count, Field(le=4096)] = 0


@dataclass(frozen=True)
class SelfPlaySection:
    """`[self_play]`: the tables, the copies of the network that are kept, and the policy that it is drawn towards."""

    tables: ListOf[Annotated[Count, Field(ge=2, le=8)]] = ()
    mixed_tables: Flag = False
    snapshots: Annotated[Count, Field(ge=1, le=200)] = 20
    average: Annotated[Real, Field(le=0.9999)] = 0.0
    sample: Flag = False
    anchor: AgentSpec = ""
    anchor_weight: Real = 0.1


@dataclass(frozen=True)
class ImitationSection:
    """`[imitation]`: whose moves are learnt."""

    teacher: AgentSpec = ""
    student_share: Share = 0.5
