"""Stock MaskablePPO, through Stable-Baselines3's own `make_vec_env`. It finds the masks by itself."""

import argparse

from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

import authors_env

# A small deck, so that a flat network learns within a minute. For the full game see `authors_env.sb3.CardPolicy`.
RULES = authors_env.Rules.preset("authors", players=3, ranks=4)


def main(steps: int, games: int) -> None:
    keywords = {"game": RULES, "opponents": "random", "reward": "books", "on_illegal": "raise", "history_length": 0}
    env = make_vec_env("authors_env:Authors-v0", n_envs=8, seed=0, env_kwargs=keywords)
    model = MaskablePPO("MlpPolicy", env, n_steps=128, batch_size=256, n_epochs=4, learning_rate=3e-3, seed=0)
    model.learn(steps)
    print(authors_env.evaluate(model, against=["random", "closer"], game=RULES, games=games, seed=0, history_length=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--games", type=int, default=900)
    main(**vars(parser.parse_args()))
