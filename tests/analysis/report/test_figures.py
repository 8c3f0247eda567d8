import empyrical
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from newsalpha.analysis.report.class_scores import score_confusion
from newsalpha.core.statistics.estimates import Estimate, correlation_estimate, mean_estimate


@pytest.mark.parametrize(
    ("matrix", "accuracy", "tolerance"),
    [
        ([[927, 242, 819], [474, 418, 484], [715, 291, 999]], 0.43658, 1e-5),
        ([[12795, 1851, 2255], [613, 851, 158], [649, 206, 807]], 0.716, 1e-3),
    ],
)
def test_published_confusion_matrices(matrix, accuracy, tolerance):
    assert score_confusion(np.array(matrix)).accuracy == pytest.approx(accuracy, abs=tolerance)


def test_the_evaluation_agrees_with_scikit_learn_and_scipy(planted):
    rows = planted.table("predictions").query("part == 'test' and headline").dropna(subset="label")
    earlier = planted.table("labels").query(
        "session <= @pd.Timestamp(@planted.summary()['folds'][0]['train']['to']).date()"
    )
    expected = {
        "accuracy": metrics.accuracy_score(rows.label, rows.predicted),
        "macro_f1": metrics.f1_score(rows.label, rows.predicted, average="macro"),
        "weighted_f1": metrics.f1_score(rows.label, rows.predicted, average="weighted"),
        "zero_r": (rows.label == earlier.label.mode()[0]).mean(),
        "forward_ic": stats.spearmanr(rows.score, rows.forward_return).statistic,
    }
    assert {key: planted.summary()["evaluation"][key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("side", ["gross", "net"])
def test_the_ratios_agree_with_empyrical_and_scipy(planted, side):
    returns = planted.table("returns")
    earned = returns[side].set_axis(pd.DatetimeIndex(returns.session))
    alpha = returns[side] - returns.beta * returns.market
    expected = {
        "sharpe": empyrical.sharpe_ratio(earned),
        "max_drawdown": empyrical.max_drawdown(earned),
        "annual_return": empyrical.annual_return(earned),
        "volatility": empyrical.annual_volatility(earned),
        "alpha_bps": alpha.mean() * 1e4,
        "alpha_t": stats.ttest_1samp(alpha, 0).statistic,
    }
    assert {key: planted.summary()["backtest"][side][key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("days", [40, 250])
def test_intervals_miss_the_truth_about_one_time_in_twenty(days):
    """Documents of a day share a shock. An interval that took them for independent would miss half the time."""
    rng, day_of = np.random.default_rng(days), np.repeat(np.arange(days), 20)
    misses = np.zeros(2)
    for seed in range(400):
        x, y = rng.normal(size=(2, days))[:, day_of] + rng.normal(size=(2, len(day_of)))
        misses += [
            not e.low < 0 < e.high for e in (mean_estimate(day_of, x, seed), correlation_estimate(day_of, x, y, seed))
        ]
    low, high = stats.binom.interval(0.998, 400, 0.05)
    assert low <= misses.min() <= misses.max() <= high


def test_a_short_sample_has_no_interval():
    assert mean_estimate(np.arange(39), np.ones(39), 0) == Estimate(value=1)
