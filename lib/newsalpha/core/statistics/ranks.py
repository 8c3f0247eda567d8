"""Ranks within groups of rows, and the information coefficient of each day."""

from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel


class SortedValues:
    """Values without NaN, sorted once so that they can be ranked within several groupings."""

    def __init__(self, values: np.ndarray) -> None:
        self._order = np.argsort(values)
        self._ascending = values[self._order].astype(float, copy=False)

    def centred_ranks(self, groups: np.ndarray) -> np.ndarray:
        """Rank the values within each group, on a scale from -1/2 to 1/2. Ties share their mean rank.

        `groups` holds a number from 0 for each value.
        """
        groups = groups.astype(np.intp, copy=False)
        return _centred_ranks(self._order, self._ascending, groups[self._order], np.bincount(groups))


@kernel
def _centred_ranks(order: np.ndarray, ascending: np.ndarray, groups: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Go up through the values, a run of equal ones at a time, and count each group's. `groups` are in that order."""
    ranks = np.empty(len(order))
    below = np.zeros(len(sizes), np.int32)
    tied = np.zeros(len(sizes), np.int32)
    start = 0
    while start < len(order):
        end = start + 1
        while end < len(order) and ascending[end] == ascending[start]:
            end += 1
        for place in range(start, end):
            tied[groups[place]] += 1
        for place in range(start, end):
            group = groups[place]
            ranks[order[place]] = (below[group] + (tied[group] - sizes[group]) / 2) / sizes[group]
        for place in range(start, end):
            below[groups[place]] += 1
            tied[groups[place]] = 0
        start = end
    return ranks


class DailyIC(NamedTuple):
    """Two measures of each day's information coefficient. Each field has an entry for each day, in order."""

    days: np.ndarray
    rows: np.ndarray
    # Spearman's correlation among the day's rows, as alphalens has it. It is NaN where either side has one value only.
    within: np.ndarray
    # The day's part of the correlation over all rows, scaled so that the mean over the days is that correlation.
    # A day counts by its rows, and one row is enough, so this suits sparse news.
    pooled: np.ndarray


def daily_ic(days: np.ndarray, scores: np.ndarray, returns: np.ndarray, folds: np.ndarray | None = None) -> DailyIC:
    """Correlate scores with returns, day by day. Rows with a NaN are left out.

    With `folds`, the ranks behind `pooled` are taken within each fold, as those of the report's forward IC are.
    """
    is_known = ~np.isnan(scores + returns)
    distinct_days, day_of_row = np.unique(days[is_known], return_inverse=True)
    fold_of_row = np.zeros_like(day_of_row) if folds is None else folds[is_known]
    sorted_scores = SortedValues(scores[is_known])
    sorted_returns = SortedValues(returns[is_known])

    x = sorted_scores.centred_ranks(fold_of_row)
    y = sorted_returns.centred_ranks(fold_of_row)
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled = np.bincount(day_of_row, x * y) * len(distinct_days) / np.sqrt((x @ x) * (y @ y))
    return DailyIC(
        days=distinct_days,
        rows=np.bincount(day_of_row),
        within=correlations_within(sorted_scores, sorted_returns, day_of_row),
        pooled=pooled,
    )


def correlations_within(one: SortedValues, other: SortedValues, groups: np.ndarray, count: int = 0) -> np.ndarray:
    """Find Spearman's correlation in each group, of at least `count`. It is NaN where either side is constant."""
    x = one.centred_ranks(groups)
    y = other.centred_ranks(groups)
    products, x_squares, y_squares = (np.bincount(groups, terms, count) for terms in (x * y, x * x, y * y))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(products / np.sqrt(x_squares * y_squares))
