"""OpenSpiel's algorithms on our games, and its own Go Fish as an outside check of our engine."""

import random
from pathlib import Path

import numpy as np
import pytest

from authors_env import AuthorsError, Game, Rules

pyspiel = pytest.importorskip("pyspiel")
from exploitability import exploitabilities  # noqa: E402
from open_spiel.python.algorithms import ismcts, mcts  # noqa: E402
from open_spiel.python.algorithms.exploitability import exploitability  # noqa: E402

from authors_env.openspiel import as_policy, load_game  # noqa: E402

SIX_CARDS = Rules.preset("go-fish", players=2, ranks=2, suits=3, hand_size=2, refill=1)


def after(game, steps):
    state = game.new_initial_state()
    for step in steps.split(","):
        state.apply_action(state.string_to_action(step.strip()))
    return state


@pytest.mark.parametrize("players", [2, 3, 4, 5, 6])
def test_go_fish_runs_in_lockstep_with_openspiels(players):
    theirs = pyspiel.load_game("go_fish", {"players": players})
    rules, compared = Rules.preset("go-fish", players=players, lucky_draw=True, refill=1), 0
    ranks = rules.deck.books
    for seed in range(8):
        game, state, rng = Game(rules, seed=seed), theirs.new_initial_state(), random.Random(seed)
        if any(game.books):
            continue  # OpenSpiel replaces a book made in the deal
        cards = iter([card for seat in range(players) for card in game.hand(seat)] + game.stock)
        while True:
            while state.is_chance_node():
                state.apply_action(ranks.index(next(cards)[0]))
            for seat, line in enumerate(str(state).splitlines()[2 : 2 + players]):
                counts = [sum(card[0] == rank for card in game.hand(seat)) for rank in ranks]
                hand = "".join(f"{chr(ord('a') + rank)}{count}" for rank, count in enumerate(counts) if count)
                assert line == f"{hand}:{game.books[seat]}"
            assert state.is_terminal() == game.over
            if game.over:
                break
            moves = {f"ask {action // 13} {ranks[action % 13]}": action for action in state.legal_actions()}
            assert (state.current_player(), sorted(moves)) == (game.turn, sorted(game.legal_moves()))
            move = rng.choice(sorted(moves))
            game.play(move)
            state.apply_action(moves[move])
        assert game.winners == tuple(np.flatnonzero(np.array(state.returns()) == max(state.returns())))
        compared += 1
    assert compared >= 6


@pytest.mark.slow
def test_cfr_converges():
    game = load_game(SIX_CARDS)
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(4):
        solver.evaluate_and_update_policy()
    assert pyspiel.exploitability(game, solver.average_policy()) < 0.02


@pytest.mark.slow
def test_the_benchmark_agrees_with_openspiels_best_response_on_the_game_itself():
    game = load_game(SIX_CARDS)
    of_random, of_cfr = exploitabilities(SIX_CARDS, {"random": {"agent": "random"}}).values()
    assert of_random == pytest.approx(exploitability(game, as_policy("random", game)))
    assert of_random == pytest.approx(0.1)
    assert of_cfr < 1e-3


def test_information_set_mcts_plays_a_game_to_its_end():
    game = load_game(SIX_CARDS)
    generator = np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, generator), 2.0, 30, random_state=generator)
    state = after(game, "2C, 3C, 2D, 3D")
    while not state.is_terminal():
        state.apply_action(state.legal_actions()[0] if state.is_chance_node() else bot.step(state))
    assert sum(state.node.table.books) == 2


def test_agents_become_policies():
    game = load_game("authors", players=3, ranks=2, suits=3)
    state = after(game, "2C, 3C, 2D, 3D, 2H, 3H")
    assert as_policy("random", game).action_probabilities(state) == dict.fromkeys(state.legal_actions(), 1 / 8)
    state.apply_action(state.string_to_action("ask 1 2H"))
    chances = as_policy("counter", game, tries=200).action_probabilities(state)
    # Seat 0 has shown a two that is not 2H, and seat 1 holds 2D.
    assert {state.action_to_string(action) for action, chance in chances.items() if chance} == {"ask 0 2C", "ask 2 2H"}
    assert sum(chances.values()) == pytest.approx(1)
    with pytest.raises(AuthorsError, match="load_game"):
        as_policy("random", pyspiel.load_game("kuhn_poker"))


def test_a_checkpoint_becomes_a_policy_with_the_networks_own_probabilities():
    pytest.importorskip("torch")
    game = load_game("authors")
    state = game.new_initial_state()
    rng = random.Random(0)
    while state.is_chance_node():
        state.apply_action(rng.choice(state.legal_actions()))
    path = Path(__file__).parent.parent / "data" / "checkpoint-v1.safetensors"
    drawing, best = (as_policy(path, game, sample=sample) for sample in (True, False))
    chances = drawing.agent.assess(state.view(0))[0]
    assert drawing.action_probabilities(state) == pytest.approx({at: chances[at] for at in state.legal_actions()})
    chosen = {action: chance for action, chance in best.action_probabilities(state).items() if chance}
    assert chances[list(chosen)] == pytest.approx(chances.max(), rel=1e-3)
    assert list(chosen.values()) == pytest.approx([1 / len(chosen)] * len(chosen))


def test_an_agent_with_a_memory_is_led_through_its_earlier_decisions():
    class Counting:
        decisions = 0

        def act(self, view):
            self.decisions += 1
            return view.legal_moves()[self.decisions - 1]

    game = load_game("authors", players=3, ranks=2, suits=3)
    state = after(game, "2C, 3C, 2D, 3D, 2H, 3H, ask 1 2D")
    chances = as_policy(Counting, game, tries=3).action_probabilities(state)
    assert list(chances.values()).index(1) == 1
