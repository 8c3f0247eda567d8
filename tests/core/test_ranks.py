"""Ranks within groups and daily ICs, against pandas and alphalens."""

import numpy as np
import pandas as pd
import pytest

from newsalpha.core.statistics.estimates import rank_correlation
from newsalpha.core.statistics.ranks import SortedValues, daily_ic


@pytest.fixture
def rows():
    """Scores with many ties, on days of very unequal size, with some returns missing."""
    random = np.random.default_rng(0)
    days = pd.bdate_range("2020-01-01", periods=60).repeat(random.integers(1, 30, 60))
    scores = random.normal(size=len(days)).round(1)
    returns = np.where(random.random(len(days)) < 0.05, np.nan, scores / 5 + random.normal(size=len(days)))
    return pd.DataFrame({"date": days, "factor": scores, "1D": returns, "fold": days.month - 1})


def test_ranks_are_those_of_pandas(rows):
    by_day = rows.factor.groupby(rows.date)
    expected = (by_day.rank() - 0.5) / by_day.transform("size") - 0.5
    groups = by_day.ngroup().to_numpy() * 2  # some numbers have no rows
    np.testing.assert_allclose(SortedValues(rows.factor.to_numpy()).centred_ranks(groups), expected, atol=1e-12)


@pytest.mark.filterwarnings("ignore")
def test_each_days_ic_is_that_of_alphalens(rows):
    performance = pytest.importorskip("alphalens.performance")
    factor = rows.assign(asset=rows.index).dropna().set_index(["date", "asset"])[["factor", "1D"]]
    expected = performance.factor_information_coefficient(factor)["1D"]
    found = daily_ic(rows.date.to_numpy(), rows.factor.to_numpy(), rows["1D"].to_numpy())
    np.testing.assert_allclose(found.within, expected[found.days], atol=1e-12)


def test_the_pooled_parts_average_to_the_forward_ic(rows):
    known = rows.dropna()
    expected = rank_correlation(known.date, known.factor, known["1D"], seed=0, folds=known.fold).value
    found = daily_ic(*(rows[name].to_numpy() for name in ("date", "factor", "1D", "fold")))
    assert found.pooled.mean() == pytest.approx(expected)


def test_no_rows_give_no_days():
    assert len(daily_ic(np.array([], int), np.array([]), np.array([])).days) == 0
