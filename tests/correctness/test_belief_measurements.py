"""`score_belief`, and the measurements of benchmarks/belief_accuracy.py on fewer games."""

import collections

import numpy as np
import pytest
from belief_accuracy import SMALL_DECKS, claim_calibration, enumeration_gaps

from authors_env import AuthorsError, Rules, View, score_belief
from authors_env.arena.belief_score import Calibration
from authors_env.rules import PRESETS


def test_calibration_leaves_out_certainties_and_counts_the_false_ones():
    found = Calibration()
    found.add(np.array([0.25] * 4 + [0.75] * 4 + [0, 1, 1]), np.array([1, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]))
    assert (found.count, found.error, found.false_certainties) == (8, 0.25, 1)


@pytest.mark.parametrize("preset", PRESETS)
def test_belief_is_calibrated_under_random_play(preset):
    score = score_belief(View.belief, players="random", game=preset, games=40)
    assert score.calibration_error <= 0.02
    assert score.false_certainties == 0
    assert (score.log_loss, score.difference_interval) == (score.baseline, (0, 0))


@pytest.mark.parametrize(("game", "rows"), [("authors", 4), ("go-fish", 5)])
def test_the_same_number_for_every_place_loses_the_logarithm_of_their_count(game, rows):
    score = score_belief(lambda view: np.ones((rows, 52)), players=["closer", "greedy"], game=game, games=8)
    assert score.log_loss == pytest.approx(np.log(rows))
    assert score.interval == pytest.approx((score.log_loss, score.log_loss))
    assert 0 < score.difference_interval[0] < score.log_loss - score.baseline < score.difference_interval[1]


def test_a_belief_without_the_stocks_row_leaves_it_the_rest():
    score = score_belief(lambda view: view.belief()[:-1], game="go-fish", games=4, ranks=8)
    assert score.log_loss == pytest.approx(score.baseline, abs=1e-3)


def test_a_predictor_follows_one_seat_of_each_deal_and_sees_nothing_of_what_comes():
    seats = collections.defaultdict(set)

    def predict(view):
        assert view.turn == view.seat
        assert len(view._log.words) == len(view.history)
        seats[view._log].add(view.seat)
        return view.belief()

    score = score_belief(predict, game=Rules("authors", players=3), games=6, seed=5)
    assert list(seats.values()) == [{0}, {1}, {2}] * 2
    assert score == score_belief(View.belief, game=Rules("authors", players=3), games=6, seed=5)
    assert f"Log loss {score.log_loss:.4f}" in str(score)


@pytest.mark.slow
def test_the_interval_covers_about_95_times_in_100():
    rules = Rules("authors", players=3, ranks=4)
    scores = [score_belief(View.belief, game=rules, games=40, seed=seed) for seed in range(200)]
    mean = np.mean([score.log_loss for score in scores])
    assert 180 <= sum(score.interval[0] <= mean <= score.interval[1] for score in scores) <= 198


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"predict": "closer"}, "predict is a function"),
        ({"predict": lambda view: view.belief().T}, r"shape \(4, 52\)"),
        ({"predict": lambda view: np.log(view.belief() + 0.1)}, "negative"),
        ({"players": 3}, "players is who plays"),
        ({"games": 1}, "games must be"),
    ],
)
def test_mistakes_in_scoring_are_named(arguments, message):
    with pytest.raises(AuthorsError, match=message):
        score_belief(**{"predict": View.belief, "games": 2} | arguments)


@pytest.mark.parametrize("rules", [SMALL_DECKS[0], *SMALL_DECKS[4:]], ids=repr)
def test_belief_is_near_the_posterior_found_by_enumeration(rules):
    gaps = enumeration_gaps(rules, games=3)
    assert gaps.positions > 5
    assert gaps.false_certainties == 0
    assert max(gaps.from_posterior, gaps.from_uniform) < 0.08


def test_the_chance_of_a_claim_is_roughly_calibrated_and_never_falsely_certain():
    found = claim_calibration("random", games=15)
    assert found.count > 300
    assert found.error < 0.1
    assert found.false_certainties == 0
