"""Estimates with confidence intervals, from a bootstrap of blocks of days.

Documents of one day share that day's market, so they are not independent draws. Whole days are resampled instead.
"""

from collections.abc import Callable

import msgspec
import numpy as np
import pandas as pd
from scipy import special

from newsalpha.core.statistics.ranks import SortedValues

LEVEL = 0.95  # of an interval, unless another is asked for
DRAWS = 2000
LEAST_DAYS = 40  # no interval or test is given from fewer
LEAST_ROWS = 20  # no figure is given from fewer
_SHORTEST_BLOCK = 5  # in days

Statistic = Callable[..., np.ndarray]  # a function of several means, one argument for each


class Estimate(msgspec.Struct, frozen=True):
    """A figure and the ends of its interval. Each is None where the data are too few to give it."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def interval(self) -> tuple[float | None, float | None]:
        return self.low, self.high


def finite(value: float) -> float | None:
    """Return a plain float, or None for NaN and infinity, which JSON cannot hold."""
    return float(value) if np.isfinite(value) else None


def mean_estimate(days: np.ndarray, values: np.ndarray, seed: int, level: float = LEVEL) -> Estimate:
    """Estimate the mean of values, each of which was observed on its entry of `days`."""
    terms = values[np.newaxis].astype(float)
    return _estimate(days, terms, statistic=lambda mean: mean, seed=seed, level=level)


def correlation_estimate(days: np.ndarray, x: np.ndarray, y: np.ndarray, seed: int, level: float = LEVEL) -> Estimate:
    """Estimate Pearson's correlation of pairs, each of which was observed on its entry of `days`."""
    terms = np.array([x, y, x * x, y * y, x * y])
    return _estimate(days, terms, statistic=_correlation_of_means, seed=seed, level=level)


def rank_correlation(
    days: pd.Series, x: pd.Series, y: pd.Series, seed: int, level: float = LEVEL, folds: pd.Series | None = None
) -> Estimate:
    """Estimate Spearman's correlation.

    With `folds`, rows are ranked within each fold, since a refit may move all of a fold's scores.
    """
    if len(x) < LEAST_ROWS:
        return Estimate()
    return correlation_estimate(days.to_numpy(), centred_ranks(x, folds), centred_ranks(y, folds), seed, level)


def centred_ranks(values: pd.Series, folds: pd.Series | None) -> np.ndarray:
    """Rank values without NaN within each fold, and scale the ranks to lie between -1/2 and 1/2."""
    fold_of_row = np.zeros(len(values), int) if folds is None else folds.to_numpy()
    return SortedValues(values.to_numpy()).centred_ranks(fold_of_row)


def _correlation_of_means(x: np.ndarray, y: np.ndarray, xx: np.ndarray, yy: np.ndarray, xy: np.ndarray) -> np.ndarray:
    covariance = xy - x * y
    variance_x = xx - x * x
    variance_y = yy - y * y
    return np.asarray(covariance / np.sqrt(variance_x * variance_y))


def _estimate(days: np.ndarray, terms: np.ndarray, statistic: Statistic, seed: int, level: float) -> Estimate:
    """Estimate a statistic of the means of the rows of `terms`, which has a column for each observation."""
    distinct_days, day_of_observation = np.unique(days, return_inverse=True)
    day_count = len(distinct_days)
    if not day_count:
        return Estimate()
    counted_terms = (np.ones(len(days)), *terms)
    daily_sums = np.array([np.bincount(day_of_observation, weights=row, minlength=day_count) for row in counted_terms])
    value = float(_statistic_of_sums(statistic, daily_sums.sum(axis=1)))
    if day_count < LEAST_DAYS or not np.isfinite(value):
        return Estimate(value=finite(value))
    margin = _margin_of_error(daily_sums, statistic, seed, level)
    return Estimate(value=value, low=finite(value - margin), high=finite(value + margin))


def _statistic_of_sums(statistic: Statistic, sums: np.ndarray) -> np.ndarray:
    """Evaluate a statistic from sums. The first is the count of observations, and the rest are those of the terms."""
    with np.errstate(divide="ignore", invalid="ignore"):
        means = sums[1:] / sums[0]
        return statistic(*means)


def _margin_of_error(daily_sums: np.ndarray, statistic: Statistic, seed: int, level: float) -> float:
    """Return half the width of the interval, from how the statistic varies among resampled histories."""
    day_count = daily_sums.shape[1]
    block_length = max(_SHORTEST_BLOCK, round(day_count ** (1 / 3)))
    block_count = day_count // block_length
    first_days = np.random.default_rng(seed).integers(day_count, size=(DRAWS, block_count))
    drawn_sums = np.array([row[first_days].sum(axis=1) for row in _block_sums(daily_sums, block_length)])
    drawn = _statistic_of_sums(statistic, drawn_sums)
    # A draw may be shorter than the history, and its blocks vary round the history's mean and not the true one.
    correction = np.sqrt(block_count * block_length / (day_count - block_length))
    standard_error = drawn[np.isfinite(drawn)].std() * correction
    # Percentiles of the draws would be too narrow with few blocks. Student's t allows for how few they are.
    return float(standard_error * special.stdtrit(block_count - 1, (1 + level) / 2))


def _block_sums(daily_sums: np.ndarray, block_length: int) -> np.ndarray:
    """Sum the block that starts on each day. Blocks wrap round, so that the ends are drawn as often as the middle."""
    zeros = np.zeros((len(daily_sums), 1))
    wrapped = np.concatenate([zeros, daily_sums, daily_sums[:, : block_length - 1]], axis=1)
    running = np.cumsum(wrapped, axis=1)
    return np.asarray(running[:, block_length:] - running[:, :-block_length])
