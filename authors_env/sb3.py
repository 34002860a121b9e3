"""What a Stable-Baselines3 script needs: the native VecEnv, our policy, and saving it as a checkpoint."""

from typing import Any

from authors_env.errors import require
from authors_env.rules import Rules

require("sb3_contrib", "train", "authors_env.sb3")

from authors_env.envs.sb3_vec import OneSeatVecEnv  # noqa: E402
from authors_env.networks.checkpoint import save_checkpoint  # noqa: E402
from authors_env.networks.memory_ppo import MemoryMaskablePPO  # noqa: E402
from authors_env.networks.policy import CardPolicy, policy_kwargs  # noqa: E402

__all__ = ["CardPolicy", "MemoryMaskablePPO", "OneSeatVecEnv", "make_vec_env", "policy_kwargs", "save_checkpoint"]


def make_vec_env(
    game: str | Rules = "authors", n_envs: int = 1, seed: int | None = None, **keywords: Any
) -> OneSeatVecEnv:
    """A batch of one-seat games for MaskablePPO.

    Args:
        game: A preset's name, or `Rules`.
        n_envs: The number of games.
        seed: Seeds the first `reset`.
        **keywords: Those of the Gymnasium form, such as `opponents`, and `threads`.
    """
    return OneSeatVecEnv(game, n_envs, seed, **keywords)
