"""The PettingZoo forms, as code from before its registry spells them: `authors_v0.env()`."""

from authors_env.envs.aec import env, raw_env
from authors_env.envs.parallel import parallel_env

__all__ = ["env", "parallel_env", "raw_env"]
