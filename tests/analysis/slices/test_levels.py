"""A few seeds of the worlds of known truth. `tests.benchmarks.slice_errors` runs many."""

import numpy as np
import pytest
from scipy.stats import binom

from tests.analysis.slices.worlds import WORLDS, effect_on_noise

SEEDS = 40
MOST_BY_LUCK = binom.ppf(0.999, SEEDS, 0.05)


@pytest.mark.parametrize("name", WORLDS)
def test_a_signal_is_found_in_its_own_group_and_seldom_in_another(name):
    by_ic, false_by_ic, by_spread, false_by_spread = np.sum([WORLDS[name].outcome(seed) for seed in range(SEEDS)], 0)
    assert min(by_ic, by_spread) > SEEDS * 0.6
    assert max(false_by_ic, false_by_spread) <= MOST_BY_LUCK


def test_overlapping_windows_of_a_lasting_but_useless_score_seldom_show_an_effect():
    effects = [effect_on_noise(seed, days=200).loc[[5, 60]] for seed in range(SEEDS)]
    assert np.sum([effect.from_entry_low * effect.from_entry_high > 0 for effect in effects], 0).max() <= MOST_BY_LUCK
    # Nor is that for intervals that are far too wide.
    margins = np.array([effect.from_entry_high - effect.from_entry_bps for effect in effects])
    scatter = np.std([effect.from_entry_bps for effect in effects], axis=0)
    assert (margins.mean(axis=0) < 3 * scatter).all()
