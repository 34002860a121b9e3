"""What a Stable-Baselines3 script needs: the native VecEnv, our policy, and saving it as a checkpoint."""

import importlib
from typing import TYPE_CHECKING, Any

from authors_env.errors import require
from authors_env.rules import Rules

require("sb3_contrib", "train", "authors_env.sb3")

from authors_env.envs.sb3_vec import OneSeatVecEnv  # noqa: E402

if TYPE_CHECKING:
    from authors_env.networks.memory_ppo import MemoryMaskablePPO
    from authors_env.networks.policy import CardPolicy, policy_kwargs, save_checkpoint

__all__ = ["CardPolicy", "MemoryMaskablePPO", "OneSeatVecEnv", "make_vec_env", "policy_kwargs", "save_checkpoint"]


def make_vec_env(
    game: str | Rules = "authors", n_envs: int = 1, seed: int | None = None, **keywords: Any
) -> OneSeatVecEnv:
    """A batch of one-seat games for MaskablePPO. It takes the keywords of the Gymnasium form, and `threads`."""
    return OneSeatVecEnv(game, n_envs, seed, **keywords)


def __getattr__(name: str) -> Any:
    if name in __all__:
        home = "memory_ppo" if name == "MemoryMaskablePPO" else "policy"
        return getattr(importlib.import_module(f"authors_env.networks.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
