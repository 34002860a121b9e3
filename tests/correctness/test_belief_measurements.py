"""The measurements of benchmarks/belief_accuracy.py, on fewer games."""

import numpy as np
import pytest
from belief_accuracy import SMALL_DECKS, Calibration, belief_calibration, claim_calibration, enumeration_gaps

from authors_env import Rules
from authors_env.rules import PRESETS


def test_calibration_leaves_out_certainties_and_counts_the_false_ones():
    found = Calibration()
    found.add(np.array([0.25] * 4 + [0.75] * 4 + [0, 1, 1]), np.array([1, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]))
    assert (found.count, found.error, found.false_certainties) == (8, 0.25, 1)


@pytest.mark.parametrize("preset", PRESETS)
def test_belief_is_calibrated_under_random_play(preset):
    found = belief_calibration(Rules.preset(preset), "random", games=100)
    assert found.error <= 0.02
    assert found.false_certainties == 0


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
