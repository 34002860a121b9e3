import numpy as np
import pytest
from scipy import stats

from authors_env import evaluate, tournament
from authors_env.arena.statistics import difference_interval, seeds_interval, share_interval


def covered(interval, truth):
    return interval[0] <= truth <= interval[1]


@pytest.mark.slow
def test_greedy_against_itself_covers_parity():
    hits = sum(covered(evaluate("greedy", "greedy", games=400, seed=seed).interval, 0.25) for seed in range(1000))
    print(f"covered in {hits} of 1000")
    assert 930 <= hits <= 970


@pytest.mark.slow
def test_ratings_cover_those_of_a_far_longer_tournament():
    def greedy(games, seed):
        ratings = tournament(["random", "greedy", "counter"], games=games, seed=seed, ranks=4).ratings
        return next(rating for rating in ratings if rating.agent == "greedy")

    truth = greedy(200_000, 1000).rating
    hits = sum(covered(greedy(400, seed).interval, truth) for seed in range(1000))
    print(f"covered in {hits} of 1000")
    assert 930 <= hits <= 970


def test_seatings_are_seeded_apart():
    assert len({evaluate("greedy", "greedy", games=40, seed=seed).win_share for seed in range(5)}) > 1


@pytest.mark.parametrize("truth", [0.001, 0.01, 0.05, 0.5, 0.99])
@pytest.mark.parametrize("independent_games", [1, 4])
@pytest.mark.parametrize("deals", [25, 500])
def test_coverage_holds_near_the_ends(truth, independent_games, deals):
    shares = np.random.default_rng(0).binomial(independent_games, truth, (2000, deals)) / independent_games
    moments = zip(shares.mean(axis=1), shares.var(axis=1) * deals, strict=True)
    assert np.mean([covered(share_interval(*pair, deals), truth) for pair in moments]) > 0.935


@pytest.mark.parametrize("wins", [0, 100])
def test_all_or_nothing_gives_the_exact_binomial_interval(wins):
    assert share_interval(wins / 100, 0, 100) == pytest.approx(stats.binomtest(wins, 100).proportion_ci())


def test_deals_that_all_agree_leave_room_for_doubt():
    low, high = share_interval(0.25, 0, 100)
    assert 0.2 < low < 0.24 < 0.26 < high < 0.3
    assert difference_interval(0, 0, 100) == pytest.approx((-0.0345, 0.0345), abs=1e-4)
    assert difference_interval(0.5, 0, 1) == (-1, 1)


def test_a_difference_has_scipys_paired_interval():
    first, second = np.random.default_rng(0).random((2, 80))
    ours = difference_interval((first - second).mean(), (first - second).var() * 80, 80)
    assert ours == pytest.approx(stats.ttest_rel(first, second).confidence_interval())


def test_the_interval_over_seeds_is_students_and_one_seed_gets_none():
    values = [0.31, 0.36, 0.29]
    assert seeds_interval(values) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert seeds_interval([0.01, 0.9], (0, 1)) == (0, 1)
    assert seeds_interval([0.31]) is None
