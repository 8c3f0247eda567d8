import numpy as np

from newsalpha.trading.backtest.ranking import ranking_of


def test_the_ranking_is_one_plain_sort_by_day_size_and_company():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 90, 600)  # more days than are sorted at once
    companies = np.concatenate([rng.permutation(100)[:count] for count in counts]).astype(np.int32)
    strengths = rng.integers(-20, 21, len(companies)) / 20  # many are tied, and some are zero
    days = np.repeat(np.arange(len(counts)), counts)
    ranking = ranking_of(strengths, companies, np.append(0, counts.cumsum()))
    np.testing.assert_array_equal(ranking.order, np.lexsort((companies, -np.abs(strengths), days)))
