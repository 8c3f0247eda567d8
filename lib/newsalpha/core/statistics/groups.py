"""How well a score predicts returns in each of some groups of rows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel
from newsalpha.core.statistics.blocks import BLOCK_SESSIONS, before_centring, margins_of_error
from newsalpha.core.statistics.estimates import LEAST_DAYS, LEAST_ROWS, LEVEL
from newsalpha.core.statistics.ranks import SortedValues, correlations_within
from newsalpha.core.threads import in_threads

_TOP_FIFTH = 0.3  # the centred rank at which it starts
_HORIZONS_A_BLOCK = 4


class GroupFigures(NamedTuple):
    """Each array has an entry for each group, which is NaN where the group is too small for it."""

    rows: np.ndarray
    sessions: np.ndarray
    ic: np.ndarray  # Spearman's correlation, with ranks taken within the group and the fold
    ic_low: np.ndarray
    ic_high: np.ndarray
    daily_ic: np.ndarray  # the mean of the correlations within each session
    spread: np.ndarray  # the mean return of the top fifth by score, less that of the bottom fifth
    spread_margin: np.ndarray  # half the width of its interval
    level: float  # of each interval, raised so that all groups' hold together at LEVEL


class _Sums(NamedTuple):
    """Sums with a row for each group and a column for each block. x and y are the ranks of scores and returns."""

    rows: np.ndarray
    xy: np.ndarray
    xx: np.ndarray
    yy: np.ndarray
    top_rows: np.ndarray
    top_returns: np.ndarray
    bottom_rows: np.ndarray
    bottom_returns: np.ndarray


class ScoresAndReturns:
    """Scores and the returns that followed them, without NaN, to be grouped in several ways.

    `numbers` are those of the rows' sessions, and each return spans `horizon` sessions. The rows that `is_doubtful`
    marks are ranked, but left out of the spread, where one false price could outweigh all the others.
    """

    def __init__(
        self,
        *,
        numbers: np.ndarray,
        folds: np.ndarray,
        scores: np.ndarray,
        returns: np.ndarray,
        is_doubtful: np.ndarray,
        horizon: int = 1,
    ) -> None:
        self._days = numbers - (numbers.min() if len(numbers) else 0)
        self._day_count = int(self._days.max(initial=0)) + 1
        self._folds = folds
        self._fold_count = int(folds.max(initial=0)) + 1
        self._sorted = in_threads(SortedValues, [scores, returns])
        self._trusted_returns = np.where(is_doubtful, np.nan, returns)

        length = max(BLOCK_SESSIONS, _HORIZONS_A_BLOCK * horizon)
        # At worst, this share of the variance lies in the overlap of returns from neighbouring blocks.
        self._share_between_blocks = (horizon**2 - 1) / (3 * horizon * length)
        blocks = self._days // length * self._fold_count + folds  # a block ends where its fold does
        is_used = np.bincount(blocks) > 0
        self._blocks = (np.cumsum(is_used) - 1)[blocks]
        self._fold_of_block = np.flatnonzero(is_used) % self._fold_count

    def by(self, groups: np.ndarray, count: int) -> GroupFigures:
        """Measure `count` groups. `groups` holds each row's, as a number from 0."""
        groups = groups.astype(np.intp, copy=False)
        jobs = [partial(self._sums, groups, count), partial(self._by_day, groups, count)]
        by_block, (sessions, daily_ic) = in_threads(lambda job: job(), jobs)
        sums = _Sums(*by_block)
        rows = sums.rows.sum(axis=1)
        has_figures = rows >= LEAST_ROWS
        has_interval = has_figures & (sessions >= LEAST_DAYS)
        level = 1 - (1 - LEVEL) / max(1, int(has_interval.sum()))
        rows_in_fold = (sums.rows @ np.eye(self._fold_count)[self._fold_of_block])[:, self._fold_of_block]

        def margins(errors: np.ndarray) -> np.ndarray:
            errors = before_centring(errors, sums.rows, rows_in_fold)  # the ranks, within their fold
            errors = before_centring(errors, sums.rows, rows[:, None])  # and the errors, round the estimate
            errors /= np.sqrt(1 - self._share_between_blocks)
            return np.where(has_interval, margins_of_error(errors, sums.rows, level), np.nan)

        with np.errstate(divide="ignore", invalid="ignore"):
            ic, ic_errors = _correlations(sums)
            # On Fisher's scale, since a correlation that luck has made large would seem the surer for it.
            reach = margins(ic_errors) / (1 - ic**2)
            ic_low, ic_high = np.tanh(np.arctanh(ic) + np.array([-reach, reach]))
            top, top_errors = _means(sums.top_returns, sums.top_rows)
            bottom, bottom_errors = _means(sums.bottom_returns, sums.bottom_rows)
        return GroupFigures(
            rows=rows.astype(int),
            sessions=sessions,
            ic=np.where(has_figures, ic, np.nan),
            ic_low=ic_low,
            ic_high=ic_high,
            daily_ic=daily_ic,
            spread=np.where(has_figures, top - bottom, np.nan),
            spread_margin=margins(top_errors - bottom_errors),
            level=level,
        )

    def _sums(self, groups: np.ndarray, count: int) -> np.ndarray:
        """Add up the fields of `_Sums`, which are the first axis of the result."""
        cells = groups * self._fold_count + self._folds
        x, y = (values.centred_ranks(cells) for values in self._sorted)
        sums = np.zeros((count, len(self._fold_of_block), len(_Sums._fields)))
        _add_rows(sums, groups, self._blocks, x, y, sides_of(x, cells), self._trusted_returns)
        return sums.transpose(2, 0, 1)

    def _by_day(self, groups: np.ndarray, count: int) -> np.ndarray:
        """Count each group's sessions, and average the correlations within them."""
        cells = groups * self._day_count + self._days
        shape = (count, self._day_count)
        has_rows = np.bincount(cells, minlength=count * self._day_count).reshape(shape) > 0
        scores, returns = self._sorted
        daily = correlations_within(scores, returns, cells, count * self._day_count).reshape(shape)
        known_days = np.isfinite(daily).sum(axis=1)
        means = np.nansum(daily, axis=1) / np.where(known_days >= LEAST_ROWS, known_days, np.nan)
        return np.array([has_rows.sum(axis=1), means])


@kernel
def sides_of(ranks: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Give 1 to each cell's top fifth by these centred ranks, -1 to its bottom fifth, and 0 to the rest.

    Equal scores stay together. If the highest are so many that their mean rank lies outside the fifth, they are the
    top all the same, and likewise the lowest.
    """
    count = cells.max() + 1 if len(cells) else 0
    highest = np.zeros(count)
    lowest = np.zeros(count)
    for row, cell in enumerate(cells):
        highest[cell] = max(highest[cell], min(ranks[row], _TOP_FIFTH))
        lowest[cell] = min(lowest[cell], max(ranks[row], -_TOP_FIFTH))
    sides = np.empty(len(cells), np.int8)
    for row, cell in enumerate(cells):
        is_top = (ranks[row] >= highest[cell]) & (ranks[row] > 0)
        is_bottom = (ranks[row] <= lowest[cell]) & (ranks[row] < 0)
        sides[row] = 1 * is_top - 1 * is_bottom
    return sides


@kernel
def _add_rows(
    sums: np.ndarray,
    groups: np.ndarray,
    blocks: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    sides: np.ndarray,
    returns: np.ndarray,
) -> None:
    """Add each row's terms to those of its group and block, in the order of the fields of `_Sums`."""
    for row in range(len(groups)):
        earned = returns[row]
        side = sides[row]
        if np.isnan(earned):
            earned = 0.0
            side = 0
        is_top = 1.0 * (side > 0)
        is_bottom = 1.0 * (side < 0)
        of_ranks = (1.0, x[row] * y[row], x[row] ** 2, y[row] ** 2)
        of_returns = (is_top, is_top * earned, is_bottom, is_bottom * earned)
        for field, term in enumerate(of_ranks + of_returns):
            sums[groups[row], blocks[row], field] += term


def _correlations(sums: _Sums) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's correlation, and what each block adds to its error."""
    xx = sums.xx.sum(axis=1, keepdims=True)
    yy = sums.yy.sum(axis=1, keepdims=True)
    parts = sums.xy / np.sqrt(xx * yy)
    correlations = parts.sum(axis=1, keepdims=True)
    return correlations[:, 0], parts - correlations * (sums.xx / xx + sums.yy / yy) / 2


def _means(totals: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's mean, and what each block adds to its error."""
    count = counts.sum(axis=1, keepdims=True)
    means = totals.sum(axis=1, keepdims=True) / count
    return means[:, 0], (totals - counts * means) / count
