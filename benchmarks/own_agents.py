"""What an opponent written in Python costs: `counter`'s logic as a class, as a batch function, and compiled.

python benchmarks/own_agents.py [SECONDS]
"""

import sys
import time
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from authors_env import Rules, View, observation_layout

RULES = Rules.preset("authors")
NUM_ENVS = 256
ROUNDS = 3
BELIEF = observation_layout(RULES)["belief"]


class Counter:
    def act(self, view: View) -> str:
        # An ask's number counts seats from the mover's left, then cards.
        others = [(view.seat + step) % RULES.players for step in range(1, RULES.players)]
        chances = view.belief()[others].ravel()
        return view.describe(int(((chances + 1) * view.action_mask()).argmax()))


class CounterByText:
    def act(self, view: View) -> str:
        belief, cards = view.belief(), view.rules.deck.cards

        def chance(move: str) -> float:
            _, seat, card = move.split()
            return float(belief[int(seat), cards.index(card)])

        return max(view.legal_moves(), key=chance)


def counter_function(observations: NDArray[np.float32], masks: NDArray[np.int8]) -> Any:
    belief = observations[:, BELIEF.slice].reshape(-1, *BELIEF.shape)
    return ((belief[:, 1 : RULES.players].reshape(masks.shape) + 1) * masks).argmax(axis=1)


def steps_per_cpu_second(opponents: Any, seconds: float) -> float:
    envs = gymnasium.make_vec("authors_env:Authors-v0", num_envs=NUM_ENVS, opponents=opponents, threads=1)
    _, info = envs.reset(seed=0)
    rng, steps, spent = np.random.default_rng(0), 0, 0.0
    while spent < seconds:
        actions = (info["action_mask"] * rng.random(info["action_mask"].shape)).argmax(axis=1)
        start = time.process_time()
        *_, info = envs.step(actions)
        steps, spent = steps + NUM_ENVS, spent + time.process_time() - start
    return steps / spent


if __name__ == "__main__":
    each = float(sys.argv[1]) if len(sys.argv) > 1 else 3
    kinds = {"class, over text": CounterByText, "class": Counter, "function": counter_function, "compiled": "counter"}
    for name, opponent in kinds.items():
        rates = [steps_per_cpu_second(opponent, each) for _ in range(ROUNDS)]
        print(f"{name:17}{np.median(rates):10,.0f} learner steps a CPU-second")
