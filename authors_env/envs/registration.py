"""Puts every preset into Gymnasium's and PettingZoo's registries."""

import gymnasium
import pettingzoo

from authors_env.rules import PRESETS


def register_all() -> None:
    """Register each preset's id, unless that has been done."""
    for game, preset in PRESETS.items():
        name = f"{preset.env_name}-v0"
        keywords = {"game": game, "version": 0}
        if name in gymnasium.registry:
            continue
        gymnasium.register(
            name,
            entry_point="authors_env.envs.one_seat:OneSeatEnv",
            vector_entry_point="authors_env.envs.vector:OneSeatVectorEnv",
            kwargs=keywords,
        )
        pettingzoo.register("aec", f"authors/{name}", "authors_env.envs.aec:env", kwargs=keywords)
        pettingzoo.register("parallel", f"authors/{name}", "authors_env.envs.parallel:parallel_env", kwargs=keywords)
