"""The correction for a family of tests, against arch, a slow obvious version and contests whose truth is known."""

from itertools import product

import numpy as np
import pytest
from arch.bootstrap import SPA, StepM
from scipy.stats import binom

from newsalpha.analysis.comparison.contest import may_be_best, standings
from newsalpha.analysis.comparison.step_down import step_down
from tests.analysis.comparison.contests import Contest


def leads(seed, likeness, means):
    """Draw 1,000 days of 20 leads, whose means are given in standard errors. Noise is centred, so they are exact."""
    rng = np.random.default_rng(seed)
    noise = np.sqrt(likeness) * rng.normal(size=(1000, 1)) + np.sqrt(1 - likeness) * rng.normal(size=(1000, 20))
    return (noise - noise.mean(axis=0)) / noise.std(axis=0) + np.resize(means, 20) / np.sqrt(1000)


def as_losses(daily):
    """arch tests one side, so it is given each series and its opposite."""
    return np.zeros(len(daily)), np.hstack([-daily, daily])


@pytest.mark.parametrize("likeness", [0, 0.9])
def test_the_series_that_pass_are_those_of_archs_stepm(likeness):
    daily = leads(0, likeness, [0, 1, 1.8, -1.8, 4, -4, 7, 0.5, 0, 0])
    oracle = StepM(*as_losses(daily), size=0.05, block_size=10, reps=500, seed=0)
    oracle.compute()
    expected = {column % 20 for column in oracle.superior_models}
    assert set(np.flatnonzero(step_down(daily) <= 0.05)) == expected == {4, 5, 6, 14, 15, 16}


@pytest.mark.parametrize(("likeness", "largest"), [(0, 3), (0.9, 2.5)])
def test_the_least_p_is_that_of_archs_spa(likeness, largest):
    """The two estimate each variance in another way, so they agree only on average."""
    ours, theirs = [], []
    for seed in range(4):
        daily = leads(seed, likeness, [largest] + [0] * 19)
        oracle = SPA(*as_losses(daily), block_size=10, reps=500, seed=seed)
        oracle.compute()
        theirs.append(oracle.pvalues["upper"])
        ours.append(step_down(daily).min())
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=0.02)


def test_each_p_is_that_of_trying_every_sign_and_dropping_one_series_at_a_time():
    daily = np.random.default_rng(3).normal([0.1, 0.5, -0.35, 0.25], size=(50, 4))
    blocks = daily.reshape(10, 5, 4).sum(axis=1)

    def size_of_t(rows):
        return np.abs(rows.mean(axis=0) / rows.std(axis=0))

    observed = size_of_t(blocks)
    flipped = np.array([size_of_t(blocks * np.array(signs)[:, None]) for signs in product([-1, 1], repeat=10)])
    left, expected, so_far = list(np.argsort(-observed)), np.zeros(4), 0
    while left:
        so_far = max(so_far, (flipped[:, left].max(axis=1) >= observed[left[0]] - 1e-9).mean())
        expected[left.pop(0)] = so_far
    np.testing.assert_allclose(step_down(daily), expected, atol=0.012)


def test_a_series_of_zeros_has_no_lead_and_a_short_one_no_test():
    daily = np.column_stack([np.zeros(100), np.r_[np.ones(39), np.full(61, np.nan)], np.ones(100)])
    np.testing.assert_allclose(step_down(daily), [1, np.nan, 0], atol=1e-3)


def test_overlapping_returns_pass_no_more_often_than_the_level_says():
    passed = 0
    for seed in range(150):
        shocks = np.random.default_rng(seed).normal(size=(270, 20)).cumsum(axis=0)
        passed += step_down(shocks[20:] - shocks[:-20], overlaps=np.full(20, 20)).min() <= 0.05
    assert passed <= binom.ppf(0.99, 150, 0.05)


@pytest.mark.parametrize(
    "contest",
    [Contest(stocks=8), Contest(stocks=8, likeness=0.9, holds=(5,), horizon=5, persistence=0.98)],
    ids=["independent", "alike, with overlapping holds"],
)
def test_of_twenty_variants_on_noise_few_lead_and_fewer_win(contest):
    results = [contest.standings(seed) for seed in range(15)]
    assert sum(any(p <= 0.05 for one in found for p in one.lead_chances.values()) for found in results) <= 3
    assert sum(any(one.wins_on for one in found) for found in results) <= 1


def test_a_variant_that_only_trades_less_leads_but_does_not_win():
    _, slower = Contest(likeness=1, holds=(1, 20), cost_bps=20, variants=1).standings(0)
    assert slower.lead_chances["net_alpha_bps"] < 0.01
    assert slower.wins_on == []


def test_the_one_variant_with_skill_wins_and_no_other_may_be_best():
    contest = Contest(skill=0.2)
    assert [one.wins_on for one in contest.standings(0)] == [[]] * 20 + [["net_alpha_bps", "ic"]]
    assert may_be_best(contest.entrants(0)) == [False] * 20 + [True]


def test_a_run_that_takes_shortcuts_neither_wins_nor_beats_the_others():
    honest, cheating = Contest(skill=0.2, variants=1).entrants(0)
    entrants = [honest, cheating._replace(has_shortcuts=True)]
    assert standings(entrants, horizon=1)[1].wins_on == []
    assert may_be_best(entrants) == [True, False]
