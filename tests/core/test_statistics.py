import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from newsalpha import Study
from newsalpha.core.statistics.performance import ratios_of
from newsalpha.core.statistics.ratios import best_of_noise, deflate_sharpe, probability_above
from newsalpha.core.statistics.regression import newey_west
from newsalpha.core.statistics.slopes import slope_of
from tests.helpers import DATA, ROOT, assert_rejects_at_its_level, needs_data


def test_newey_west_agrees_with_statsmodels():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(700, 3))
    y = x @ [1, 0, -1] + np.convolve(rng.standard_t(4, 702), [1, 1, 1], "valid")
    for least, lags in ((0, 6), (9, 9)):
        theirs = sm.OLS(y, sm.add_constant(x)).fit(cov_type="HAC", cov_kwds={"maxlags": lags, "use_correction": False})
        ours = newey_west(y, x, least)
        np.testing.assert_allclose(
            [*ours.coefficients, *ours.t, ours.r_squared],
            [*theirs.params, *theirs.tvalues, theirs.rsquared],
            rtol=1e-10,
        )


def panel(rng, days=250, names=8, own=0.0, horizon=1):
    """Make a lasting score that only repeats the day's return, unless it has some worth of its `own`.

    The rows of a day share a shock, and the forward returns of days within a horizon overlap.
    """
    shape = days + horizon, names
    same_day = rng.normal(size=shape)
    news_of_company = rng.normal(size=shape)
    lasting_news = np.convolve(rng.normal(size=shape[0]), np.ones(horizon), "same")
    news = news_of_company + lasting_news[:, None]
    daily = rng.normal(size=shape) + rng.normal(size=(shape[0], 1))
    later = sum(daily[step : step + days] for step in range(horizon)) / np.sqrt(horizon)
    columns = {
        "score": (news - same_day)[:days],
        "same_day": same_day[:days],
        "forward": later + (own * news - 0.3 * same_day)[:days],
        "day": np.repeat(np.arange(days), names),
    }
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def slope(rows, horizon=1):
    controls = rows[["same_day"]].to_numpy()
    return slope_of(rows.score.to_numpy(), rows.forward.to_numpy(), rows.day.to_numpy(), horizon, controls)


def test_what_a_score_adds_agrees_with_statsmodels():
    rows = panel(np.random.default_rng(0), days=2000, own=0.05)
    options = {"time": rows.day.to_numpy(), "maxlags": 7, "use_correction": False}
    theirs = sm.OLS(rows.forward, sm.add_constant(rows[["score", "same_day"]])).fit(
        cov_type="hac-groupsum", cov_kwds=options
    )
    assert slope(rows).value == pytest.approx(theirs.params.score)
    assert slope(rows).t == pytest.approx(theirs.tvalues.score, rel=0.02)  # ours takes its error under no effect


@pytest.mark.parametrize(("days", "horizon"), [(250, 1), (45, 1), (250, 10)])
def test_a_score_that_only_repeats_the_days_return_adds_nothing(days, horizon):
    rng = np.random.default_rng(1)
    found = [slope(panel(rng, days, horizon=horizon), horizon) for _ in range(400)]
    assert_rejects_at_its_level([abs(one.t) > one.t_needed(0.025) for one in found])


def test_the_smallest_effect_that_a_study_could_find_is_found_four_times_in_five():
    rng = np.random.default_rng(2)
    smallest = np.mean([slope(panel(rng)).smallest_found(0.01) for _ in range(50)])
    found = [slope(panel(rng, own=smallest)) for _ in range(400)]
    assert_rejects_at_its_level([one.t > one.t_needed(0.01) for one in found], 0.8)


def test_three_lucky_rows_make_no_large_t():
    days = np.arange(500)
    score = np.isin(days, [50, 200, 400]).astype(float)
    assert slope_of(score, 4 * score + np.random.default_rng(0).normal(0, 0.1, 500), days).t < 2


def test_alpha_is_found_in_noise_about_as_often_as_the_level_says():
    rng = np.random.default_rng(2)
    noise = (np.convolve(rng.standard_t(5, 1001), [1, 0.3], "valid") for _ in range(600))
    assert_rejects_at_its_level([abs(newey_west(y, rng.normal(size=(1000, 3))).t[0]) > 1.96 for y in noise])


def test_the_published_deflated_sharpe_ratio():
    hurdle = best_of_noise(100, 0.5 / 250)
    probability = probability_above(2.5 / 250**0.5, hurdle, periods=1250, skew=-3, kurtosis=10)
    assert hurdle == pytest.approx(0.1132, abs=1e-4)
    assert probability == pytest.approx(0.9004, abs=1e-4)


def test_the_best_of_many_noises_passes_undeflated_but_hardly_ever_deflated():
    rng = np.random.default_rng(3)
    single, naive, deflated = [], [], []
    for trials in rng.standard_t(6, (400, 40, 250)):
        sharpes = trials.mean(axis=1) / trials.std(axis=1) * 252**0.5
        best = deflate_sharpe(trials[sharpes.argmax()], sharpes, 40)
        single.append(deflate_sharpe(trials[0], sharpes[:1], 1).probability > 0.95)
        naive.append(best.undeflated > 0.95)
        deflated.append(best.probability > 0.95)
    assert_rejects_at_its_level(single)
    assert np.mean(naive) > 0.7
    assert np.mean(deflated) <= 0.05


def test_the_reports_decay_agrees_with_scipy(planted):
    closes = planted.table("prices").pivot(index="session", columns="company", values="close")
    index = planted.table("index").set_index("session").close
    abnormal = closes.pct_change().sub(index.pct_change(), axis=0)
    scores = planted.table("predictions").query("headline and part == 'test'").set_index(["session", "company"]).score
    for row in planted.summary()["events"]["decay"][::3]:
        later = abnormal.shift(-row["day"]).stack().reindex(scores.index)
        assert row["value"] == pytest.approx(stats.spearmanr(scores, later, nan_policy="omit").statistic)


@needs_data
def test_a_real_studys_alphas_agree_with_statsmodels(tmp_path):
    [five] = (DATA / "factors-and-rates").glob("*5_Factors*daily*")
    study = Study.load(ROOT / "conf" / "biotech-press-releases.yaml", tmp_path, {"factors": str(five)}).run()
    rows = (
        study.table("returns")
        .merge(study.table("factors").drop(columns="risk_free"))
        .assign(index_excess=lambda r: r.market - r.risk_free)
    )
    models = {
        "capm": ["index_excess"],
        "ff3": ["market_excess", "smb5", "hml"],
        "ff5": ["market_excess", "smb5", "hml", "rmw", "cma"],
    }
    found = {row["model"]: row for row in study.summary()["backtest"]["regressions"]}
    for name, columns in models.items():
        fit = sm.OLS(rows.net - rows.risk_free, sm.add_constant(rows[columns])).fit(
            cov_type="HAC", cov_kwds={"maxlags": int(4 * (len(rows) / 100) ** (2 / 9)), "use_correction": False}
        )
        assert (found[name]["alpha_bps"], found[name]["alpha_t"]) == pytest.approx(
            (fit.params.const * 1e4, fit.tvalues.const)
        )


@pytest.mark.parametrize(("days", "daily", "expected"), [(39, 0.01, np.nan), (40, 0.01, 1.01**252 - 1), (5, -1, -1)])
def test_a_few_days_are_not_compounded_to_a_year(days, daily, expected):
    found = ratios_of(np.full(days, float(daily)), np.zeros(days), np.zeros(days))
    np.testing.assert_allclose(found.annual_return, expected)
