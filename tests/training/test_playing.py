"""How a network's logits become moves: ties, probabilities, forced moves and the guard against stalling."""

from pathlib import Path

import numpy as np
import pytest
import torch
from small_networks import Counting, Flat, Patient

from authors_env import Game, Rules, evaluate, load_checkpoint, make_agent, mixture
from authors_env.arena.scoreboard import Scoreboard
from authors_env.networks.checkpoint import untrained
from authors_env.networks.contract import sample
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.stalling import MAX_MISSES, without_stalling
from authors_env.observation.layout import Encoding
from authors_env.tables.tables import Tables

DATA = Path(__file__).parents[1] / "data"
STUDY = Rules("authors", players=3, ranks=6, max_asks=200)


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("network", ["cards", "deep-cards", "v1", "v2", "v5", "champion-v0"])
def test_a_first_ask_says_nothing_of_which_other_suits_are_held(network, sampled):
    if network.startswith("v"):
        network = load_checkpoint(DATA / f"checkpoint-{network}.safetensors")
    elif "cards" in network:
        network = untrained(Rules(), network)
    agent, with_a_choice = make_agent(network, Rules(), sample=sampled), 0
    for seed in range(12):
        view = Game("authors", seed=seed).view(0)
        by_suit, legal = agent.probabilities(view).reshape(-1, 4), view.action_mask().reshape(-1, 4) == 1
        assert by_suit == pytest.approx(legal * by_suit.max(1, keepdims=True), abs=1e-5)
        with_a_choice += ((by_suit > 0.01).sum(1) > 1).any()
    assert with_a_choice


@pytest.mark.parametrize("sampled", [False, True])
def test_every_way_to_ask_for_a_move_draws_it_by_its_probability(sampled):
    checkpoint, tables = untrained(Rules()), Tables(Rules(), 4000, record=True)
    rows = tables.all_rows
    tables.start(rows, np.full(len(rows), 5), rows)
    view, agent = tables.game(0).view(0), make_agent(checkpoint, seed=0, sample=sampled)
    chances = agent.probabilities(view)
    assert 1 < (chances > 0).sum() <= view.action_mask().sum() - (not sampled)
    assert agent.batch_probabilities(tables, rows[:3]) == pytest.approx(np.tile(chances, (3, 1)), abs=1e-6)
    seen = tables.observe(checkpoint.encoding, rows)
    ways = [agent.choose(tables, rows), agent.predict(*seen)] + [checkpoint.predict(*seen)] * (not sampled)
    for moves in ways:
        assert np.bincount(moves, minlength=len(chances)) / len(moves) == pytest.approx(chances, abs=0.025)
    assert np.array_equal(agent.choose(tables, rows[100:200]), ways[0][100:200])


def test_ties_are_broken_by_the_agents_seed():
    checkpoint, view = untrained(Rules()), Game("authors", seed=5).view(0)

    def moves(seed):
        agent = make_agent(checkpoint, seed=seed)
        return [agent.action(view) for _ in range(12)]

    assert moves(1) == moves(1) != moves(2)


def test_an_action_with_no_probability_is_never_drawn():
    draws = torch.tensor([0.0, 0.3, 0.9, 1 - 2**-24])
    assert sample(torch.tensor([[0, 0.25, 0, 0.75, 0]]).expand(4, -1), draws).tolist() == [3, 3, 1, 1]


@pytest.mark.parametrize(("network", "rows_seen"), [(Flat, [1]), (Counting, [3, 1])])
def test_a_forced_move_reaches_only_a_network_with_a_memory(network, rows_seen):
    agent, view, seen = make_agent(untrained(Rules(), network)), Game("authors", seed=0).view(0), []
    agent.checkpoint.network.register_forward_hook(lambda _, inputs, __: seen.append(len(inputs[0])))
    observations, masks = np.tile(view.observation(), (3, 1)), np.eye(3, 156, dtype=np.int8)
    masks[1] = view.action_mask()
    assert agent.predict(observations, masks)[[0, 2]].tolist() == [0, 2]
    assert agent.predict(observations[2], masks[2]) == 2
    assert seen == rows_seen


def test_the_guard_masks_known_misses_only_once_play_has_stalled():
    rules = Rules("authors")
    game, spec, removed = Game(rules, deck=rules.deck.cards), NetworkSpec(rules), []
    for _ in range(MAX_MISSES + 1):
        view = game.view(game.turn)
        mask = torch.from_numpy(view.action_mask())[None].bool()
        kept = without_stalling(spec, torch.from_numpy(view.observation())[None], mask)
        removed.append([view.describe(action) for action in (mask & ~kept)[0].nonzero()[:, 0].tolist()])
        game.play(move := f"ask {(game.turn + 1) % 4} 2{'CDHS'[(game.turn + 2) % 4]}")
    assert not any(removed[:-1])
    assert move in removed[-1]


@pytest.mark.parametrize("encoding", [Encoding("history", 0), Encoding("knowledge", 0), Encoding("belief", 8)], ids=str)
@pytest.mark.parametrize(
    "rules",
    [
        STUDY,
        Rules("literature", players=4, max_asks=160),
        *(pytest.param(Rules(game), marks=pytest.mark.slow) for game in ("authors", "authors-asked", "authors-pool")),
        *(pytest.param(Rules(game), marks=pytest.mark.slow) for game in ("go-fish", "literature")),
    ],
    ids=str,
)
def test_patient_networks_finish_their_games(rules, encoding):
    patient = untrained(rules, Patient, encoding=encoding)
    result = evaluate(patient, patient, rules, games=24)[0]
    assert result.truncated == 0


@pytest.mark.parametrize("mixed", [False, True])
def test_a_short_evaluation_of_a_network_is_one_round(mixed, monkeypatch):
    rounds, plus, network = [], Scoreboard.plus, untrained(STUDY)
    monkeypatch.setattr(Scoreboard, "plus", lambda board, played: rounds.append(played.games) or plus(board, played))
    evaluate(network, mixture([network, "closer"]) if mixed else "closer", STUDY, games=99)
    assert rounds == [range(99)]
