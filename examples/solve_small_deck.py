"""Solve two-player Go Fish on a six-card deck with OpenSpiel's CFR+, and see how far `closer` is from the solution."""

import pyspiel
from open_spiel.python.algorithms.exploitability import exploitability

from authors_env.openspiel import as_policy, load_game

game = load_game("go-fish", players=2, ranks=2, suits=3, hand_size=2, refill=1)
solver = pyspiel.CFRPlusSolver(game)
for _ in range(10):
    solver.evaluate_and_update_policy()
solution = solver.average_policy()
print(f"exploitability of CFR+:   {pyspiel.exploitability(game, solution):.3f}")
print(f"exploitability of closer: {exploitability(game, as_policy('closer', game)):.3f}")

state = game.new_initial_state()
for step in ("2C", "3C", "2D", "3D", "ask 1 2"):
    state.apply_action(state.string_to_action(step))
    if state.is_player_node():
        print(f"\n{state.information_state_string()}")
        for action, chance in solution.action_probabilities(state).items():
            print(f"  {state.action_to_string(action)}: {chance:.0%}")
