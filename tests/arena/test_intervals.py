import numpy as np
import pytest
from scipy import stats

from authors_env import crossplay, evaluate, tournament
from authors_env.arena.statistics import difference_interval, seeds_margin, share_interval, widened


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


@pytest.mark.slow
@pytest.mark.parametrize("measure", [evaluate, tournament, crossplay])
def test_three_identical_agents_seldom_get_a_best(measure):
    agents = [f"closer,name={name}" for name in "ABC"]
    small = {"game": "literature", "players": 4, "suits": 2, "games": 200}
    named = sum(measure(agents, seed=seed, **small).best is not None for seed in range(200))
    print(f"{measure.__name__} named a best in {named} of 200")
    assert named <= 10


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
    assert difference_interval(0.5, 0, 2) == (-1, 1)


def test_a_difference_has_scipys_paired_interval():
    first, second = np.random.default_rng(0).random((2, 80))
    ours = difference_interval((first - second).mean(), (first - second).var() * 80, 80)
    assert ours == pytest.approx(stats.ttest_rel(first, second).confidence_interval())


def test_the_margin_over_seeds_is_students_and_for_a_difference_welchs():
    first, second = [0.31, 0.36, 0.29], [0.2, 0.35, 0.1, 0.22]
    for groups, test in (
        ([first], stats.ttest_1samp(first, 0)),
        ([first, second], stats.ttest_ind(first, second, equal_var=False)),
    ):
        for compared in (1, 5):
            low, high = test.confidence_interval(1 - 0.05 / compared)
            assert seeds_margin(*groups, compared=compared) == pytest.approx((high - low) / 2)
    assert seeds_margin([0.31]) == 0
    assert widened(0.3, (0.2, 0.45), 0) == (0.2, 0.45)
    assert widened(0.3, (0.27, 0.33), 0.04) == pytest.approx((0.25, 0.35))
    assert widened(0.45, (0.4, 0.5), seeds_margin([0.01, 0.9])) == (0, 1)


def test_intervals_cover_both_the_seeds_and_the_deals():
    chance, hits = np.random.default_rng(0), []
    for _ in range(500):
        # Two groups of three seeds, which share their deals; the groups find different deals easy.
        odds = 0.4 + chance.normal(0, 0.01, (2, 3, 1)) + chance.choice([-0.37, 0.37], (2, 1, 200))
        shares = chance.binomial(1, odds.clip(0, 1))
        by_seed, (first, second) = shares.mean(axis=2).tolist(), shares.mean(axis=1)
        mean, gap, margin = first.mean(), (first - second).mean(), seeds_margin(by_seed[0])
        share = widened(mean, share_interval(mean, first.var() * 200, 200), margin)
        over_deals = difference_interval(gap, (first - second).var() * 200, 200, squared_weights=2 / 3)
        difference = widened(gap, over_deals, seeds_margin(*by_seed), lowest=-1)
        hits.append([abs(mean - 0.4) <= margin, covered(share, 0.4), covered(difference, 0)])
    seeds_alone, of_share, of_difference = np.mean(hits, axis=0)
    assert seeds_alone < 0.9 < 0.94 < min(of_share, of_difference)
