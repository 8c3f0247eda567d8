"""Weighing a few predictors of the forward return, each by the evidence for it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from newsalpha.core.statistics.slopes import error_of_sum
from newsalpha.core.threads import in_threads

# A day's mean return counts as the day's own as if this many more documents had had a return of zero.
DAY_PRIOR = 5
HALF_LIFE_SESSIONS = 252  # what news does to prices changes over the years
_TIE_BREAK = 0.05  # the first column's least say, as a share of the deviation of the other columns together
_LEAST_DIVISOR = 1e-18
_CONSTANT_BELOW = 1e-12  # a column with a smaller sum of squares says nothing


@dataclass(frozen=True)
class Days:
    """The session of each training row, numbered from zero, and how many sessions a forward return spans."""

    numbers: np.ndarray
    horizon: int = 1

    @cached_property
    def _rows_per_day(self) -> np.ndarray:
        return np.bincount(self.numbers)

    def shared(self, values: np.ndarray) -> np.ndarray:
        """Return the part of each value that all of its day's rows have in common."""
        of_each_day = np.bincount(self.numbers, values) / (self._rows_per_day + DAY_PRIOR)
        return of_each_day[self.numbers]

    def whitened(self, values: np.ndarray) -> np.ndarray:
        """Transform values so that least squares count a day's common move once, and an older day for less."""
        sizes = self._rows_per_day
        day_means = np.bincount(self.numbers, values) / np.maximum(sizes, 1)
        kept_share = np.sqrt(DAY_PRIOR / (sizes + DAY_PRIOR))  # of a day's mean
        age = np.arange(len(sizes))[::-1]
        recency = 0.5 ** (age / (2 * HALF_LIFE_SESSIONS))  # twice the half-life, since least squares will square it
        centre = np.average(day_means, weights=sizes * (kept_share * recency) ** 2)
        removed = day_means - kept_share * (day_means - centre)
        return (values - removed[self.numbers]) * recency[self.numbers]


def blend(predictors: np.ndarray, returns: np.ndarray, days: Days, least_t: np.ndarray, learnt: int = 0) -> np.ndarray:
    """Return a weight for each column: its slope, shrunk by its own error, or zero unless its t reaches its `least_t`.

    The first `learnt` columns were fitted to these returns, so their weights cannot be negative. Column 0 always
    keeps a little weight, so that the score ranks the documents even where nothing was found.
    """
    columns = np.array(in_threads(lambda column: days.whitened(column.copy()), predictors.T))
    outcomes = days.whitened(returns)
    squares = np.maximum(np.einsum("ij,ij->i", columns, columns), _LEAST_DIVISOR)
    slopes = columns @ outcomes / squares
    sum_errors = in_threads(lambda column: error_of_sum(column * outcomes, days.numbers, days.horizon).error, columns)
    slope_errors = np.maximum(sum_errors / squares, _LEAST_DIVISOR)

    t_values = np.abs(slopes) / slope_errors
    is_learnt = np.arange(len(columns)) < learnt
    t_values[is_learnt & (slopes <= 0)] = 0
    t_values[squares < _CONSTANT_BELOW] = 0

    weights = np.zeros(len(columns))
    is_chosen = t_values > least_t
    if is_chosen.any():
        # With this penalty, a column that is chosen alone keeps 1 - 1/t² of its slope.
        penalties = squares[is_chosen] / (t_values[is_chosen] ** 2 - 1)
        chosen = columns[is_chosen]
        weights[is_chosen] = np.linalg.solve(chosen @ chosen.T + np.diag(penalties), chosen @ outcomes)
        weights[is_learnt] = np.maximum(weights[is_learnt], 0)
    if weights[0] == 0:
        sign = 1 if is_learnt[0] or slopes[0] >= 0 else -1
        weights[0] = _tie_breaking_weight(predictors, weights, sign)
    return weights


def _tie_breaking_weight(predictors: np.ndarray, weights: np.ndarray, sign: int) -> float:
    """Return a weight for column 0 that is small beside the others', or that lets it decide if they have none."""
    own_deviation = predictors[:, 0].std()
    if own_deviation == 0:
        return 0.0
    others_deviation = (predictors @ weights).std()
    wanted_deviation = _TIE_BREAK * others_deviation if others_deviation else 1
    return sign * wanted_deviation / own_deviation
