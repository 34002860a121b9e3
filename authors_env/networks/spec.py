"""The table that a network is built for."""

import itertools
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from authors_env.observation.layout import LEVELS, MAX_HISTORY_LENGTH, Encoding, Part, observation_layout, vector_size
from authors_env.rules import OPTIONS, Rules
from authors_env.support.values import choice

ENCODING_KEYWORDS = tuple(each.name for each in fields(Encoding))
# An environment takes these too, and they change nothing that a network sees.
_OTHER_KEYWORDS = (
    "reward", "win_bonus", "terminate_on_cut_off", "on_illegal", "mask", "render_mode", "opponents", "partner", "seat",
    "num_envs", "n_envs", "seed", "threads", "reuse_buffers", "max_episode_steps", "trust_code", "trust_pickle",
    "mixed_tables", "autoreset_mode", "max_cycles",
)  # fmt: skip


@dataclass(frozen=True)
class NetworkSpec:
    """The first argument of a network's constructor. `network_spec` makes one from an environment's keywords.

    Args:
        rules: The rules that the network will play.
        encoding: The settings of the observation that it will read.
    """

    rules: Rules
    encoding: Encoding = field(default_factory=Encoding)

    @cached_property
    def layout(self) -> dict[str, Part]:
        """The parts of the observation by name, each with its `slice`, `shape`, `low` and `high`."""
        return observation_layout(self.rules, **asdict(self.encoding))

    @cached_property
    def observation_size(self) -> int:
        """The length of an observation."""
        return vector_size(self.layout)

    @property
    def actions(self) -> int:
        """The number of actions, and so of logits."""
        return self.rules.num_actions

    def __str__(self) -> str:
        return f"{self.rules} with {_as_options(self.encoding)}"


def network_spec(game: str | Rules = "authors", **keywords: Any) -> NetworkSpec:
    """What a network's constructor needs in order to play in the environment that has these arguments.

    Args:
        game: A preset's name, or `Rules`.
        **keywords: The options of `Rules`, and `observation`, `history_length`, `recall` and `version`.
            An environment's other keywords, such as `reward`, are allowed and change nothing.
    """
    known = (*OPTIONS, *ENCODING_KEYWORDS, *_OTHER_KEYWORDS)
    given = {choice("option", key, known): value for key, value in keywords.items()}
    rules = Rules.of(game, **{key: value for key, value in given.items() if key in OPTIONS})
    return NetworkSpec(rules, Encoding(**{key: value for key, value in given.items() if key in ENCODING_KEYWORDS}))


def _as_options(encoding: Encoding) -> str:
    options = f"observation={encoding.observation},history_length={encoding.history_length}"
    return f"{options},recall=true" if encoding.recall else options


def settings_that_fit(spec: NetworkSpec, sizes: Collection[int]) -> list[str]:
    """The observation settings, as an agent's options, under which these rules give a vector of one of the `sizes`."""
    encodings = (
        replace(spec.encoding, observation=level, history_length=length, recall=recall)
        for recall, level, length in itertools.product((False, True), LEVELS, range(MAX_HISTORY_LENGTH + 1))
    )
    return [_as_options(each) for each in encodings if NetworkSpec(spec.rules, each).observation_size in sizes]
