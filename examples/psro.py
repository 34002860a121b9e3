"""Policy-space response oracles (PSRO) on a tiny Go Fish, with the exact exploitability of each iteration.

Each iteration trains a best response to a mixture of the population and adds it. The next mixture is the equilibrium
of the population's matches against each other. It needs the `train` and `openspiel` extras.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from open_spiel.python.algorithms.exploitability import exploitability
from scipy.optimize import linprog

from authors_env import Rules, evaluate, mixture
from authors_env.openspiel import as_policy, load_game
from authors_training import exploit

# Small rollouts suit so small a game, and the oracle needs no learning curve.
ORACLE = {"env.games": 64, "env.reward": "win", "ppo.rollout_steps": 16, "saving.check_games": 0}


def equilibrium(payoffs: np.ndarray) -> np.ndarray:
    """Return a mixture that no member beats. The meta-game is symmetric and zero-sum, so its value is 0."""
    size = len(payoffs)
    solved = linprog(np.zeros(size), A_ub=payoffs, b_ub=np.zeros(size), A_eq=np.ones((1, size)), b_eq=[1])
    return solved.x.clip(min=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=4)
    parser.add_argument("--steps", type=int, default=50_000, help="of training, for each best response")
    parser.add_argument("--suits", type=int, default=3, choices=[3, 4], help="with 4, an iteration takes minutes")
    parser.add_argument("--out", type=Path, help="a folder for their runs (default: a temporary one)")
    arguments = parser.parse_args()
    out = arguments.out or Path(tempfile.mkdtemp(prefix="psro-"))

    rules = Rules.preset("go-fish", players=2, ranks=2, suits=arguments.suits, hand_size=arguments.suits - 1, refill=1)
    game = load_game(rules)
    population: list[str | Path] = ["random"]
    payoffs = np.zeros((1, 1))  # what the row's agent wins against the column's, above parity
    for iteration in range(arguments.iterations + 1):
        weights = equilibrium(payoffs)
        meta_strategy = mixture(population, weights)
        exact = exploitability(game, as_policy(meta_strategy, game))
        print(f"iteration {iteration}: exploitability {exact:.4f}, weights {weights.round(2)}", flush=True)
        if iteration == arguments.iterations:
            break

        folder = out / f"response-{iteration}"
        found = exploit(
            meta_strategy, folder, rules, steps=arguments.steps, games=100, seed=iteration, overrides=ORACLE
        )
        matches = evaluate(found.checkpoint, against=population, game=rules, games=4000, seed=iteration)
        margins = np.array([match.win_share - match.parity for match in matches.results])
        population.append(found.checkpoint)
        payoffs = np.pad(payoffs, (0, 1))
        payoffs[-1, :-1] = margins
        payoffs[:-1, -1] = -margins


if __name__ == "__main__":
    main()
