import copy

import pytest
import torch

from authors_env import Game, Rules, evaluate, make_agent
from authors_env.networks.checkpoint import untrained
from authors_env.networks.features import describe
from authors_env.networks.planes import split_observation
from authors_env.networks.spec import NetworkSpec


def features(game):
    view = game.view(game.turn)
    observation, mask = torch.as_tensor(view.observation()), torch.as_tensor(view.action_mask()).bool()
    spec = NetworkSpec(game.rules)
    return describe(spec, split_observation(spec, observation[None]), mask[None])


@pytest.mark.parametrize("players", [4, 6, pytest.param(8, marks=pytest.mark.slow)])
def test_no_step_of_a_right_claim_is_ruled_out(players):
    rules, right, ruled_out = Rules("literature", players=players), 0, 0
    closer, size = make_agent("closer", rules, seed=0), rules.deck.book_size
    for game in (Game(rules, seed=seed) for seed in range(3)):
        while not game.over:
            holder = {card: seat for seat in range(players) for card in game.hand(seat)}
            given, moves = features(game), game.view(game.turn).legal_moves()
            for book, hopeless in zip(given.book_number.tolist(), given.claims.hopeless.tolist(), strict=True):
                ruled_out += hopeless
                ours = all(holder[card] % 2 == game.turn % 2 for card in rules.deck.cards[book * size :][:size])
                if ours and (claim := f"claim {rules.deck.books[book]}") in moves:
                    assert not hopeless
                    trial, right = copy.deepcopy(game), right + 1
                    trial.play(claim)
                    while not trial.over and (naming := trial.view(trial.turn).open_claim):
                        seat = (holder[naming.card] - trial.turn) % players
                        assert not features(trial).claims.hopeless_seats[0, seat]
                        trial.play_action(rules.num_asks + len(rules.deck.books) + seat)
            game.play(closer.act(game.view(game.turn)))
    assert min(right, ruled_out) > 20


def test_a_network_that_loves_to_claim_makes_far_fewer_hopeless_claims():
    counts = []
    for sound in (False, True):
        eager = untrained(Rules("literature"), "cards", {"sound_claims": sound})
        eager.network.claim_out.bias.data += 6
        result = evaluate(eager, "closer", "literature", games=100, seed=3, explain=True)[0]
        counts.append(result.habits["agent"].no_chance_claims)
    assert counts[1] < counts[0] / 10


@pytest.mark.slow
def test_the_champion_hardly_ever_makes_a_claim_that_has_no_chance():
    """The observation does not show every limit on the room in a hand, and one of these games has such a case."""
    habits = evaluate("champion", "closer", "literature", games=400, seed=3, explain=True)[0].habits["agent"]
    assert habits.no_chance_claims <= 1
