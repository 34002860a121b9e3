"""Other card environments, each driven at random in the quickest ordinary way. A missing one raises ImportError."""

import importlib
import itertools
import random
from typing import Any

from authors_env.bench.workloads import Workload, aec_loop

_GAMES_A_CALL = 50


def _go_fish() -> tuple[Any, Any]:
    pyspiel = importlib.import_module("pyspiel")
    return pyspiel, pyspiel.load_game("go_fish", {"players": 4})


def openspiel_bots() -> Workload:
    """OpenSpiel's Go Fish among its random bots, which stay in C++."""
    pyspiel, game = _go_fish()
    bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in range(4)]

    def played(seed: int) -> Any:
        state = game.new_initial_state()
        pyspiel.evaluate_bots(state, bots, seed)
        return state

    # Reading a history costs as much as playing it, so the mean length is measured once, off the clock.
    decisions = sum(move.player >= 0 for seed in range(2000) for move in played(seed).full_history()) / 2000
    for first in itertools.count(0, _GAMES_A_CALL):
        for seed in range(first, first + _GAMES_A_CALL):
            played(seed)
        yield round(decisions * _GAMES_A_CALL)


def openspiel_python() -> Workload:
    """OpenSpiel's Go Fish stepped from Python, with an observation and a mask at each decision."""
    (pyspiel, game), chooser = _go_fish(), random.Random(0)
    while True:
        state, decisions = game.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(pyspiel.sample_action(state.chance_outcomes(), chooser.random())[0])
            else:
                state.observation_tensor()
                state.legal_actions_mask()
                state.apply_action(chooser.choice(state.legal_actions()))
                decisions += 1
        yield decisions


def openspiel_rl_environment() -> Workload:
    """OpenSpiel's Go Fish through its `rl_environment`."""
    table = importlib.import_module("open_spiel.python.rl_environment").Environment(_go_fish()[1])
    table.seed(0)
    chooser = random.Random(0)
    while True:
        step, decisions = table.reset(), 0
        while not step.last():
            seen = step.observations
            step = table.step([chooser.choice(seen["legal_actions"][seen["current_player"]])])
            decisions += 1
        yield decisions


def pettingzoo_holdem() -> Workload:
    """PettingZoo's Texas hold'em for four, in the same loop as our AEC env."""
    holdem = importlib.import_module("pettingzoo.classic.rlcard_envs.texas_holdem")
    yield from aec_loop(holdem.env(num_players=4))


def rlcard_uno() -> Workload:
    """RLCard's Uno."""
    table, chooser = importlib.import_module("rlcard").make("uno", config={"seed": 0}), random.Random(0)
    while True:
        (state, _), decisions = table.reset(), 0
        while not table.is_over():
            state, _ = table.step(chooser.choice(list(state["legal_actions"])))
            decisions += 1
        yield decisions
