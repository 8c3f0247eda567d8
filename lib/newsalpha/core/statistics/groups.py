"""How well a score predicts returns in each of some groups of rows."""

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


class ScoredRows(NamedTuple):
    """Scores and the returns that followed them, without NaN. Each array has an entry for each row."""

    numbers: np.ndarray  # of the sessions
    folds: np.ndarray
    scores: np.ndarray
    returns: np.ndarray
    is_doubtful: np.ndarray  # such a return is ranked, but left out of the spread, where it could outweigh all others

    def take(self, rows: np.ndarray) -> "ScoredRows":
        return ScoredRows(*(values[rows] for values in self))


def measure_groups(rows: ScoredRows, groups: np.ndarray, count: int, horizon: int = 1) -> GroupFigures:
    """Measure `count` groups, of which `groups` numbers each row's. A return spans `horizon` sessions."""
    block_length = max(BLOCK_SESSIONS, _HORIZONS_A_BLOCK * horizon)
    # At worst, this share of the variance lies in the overlap of returns from neighbouring blocks.
    share_between_blocks = (horizon**2 - 1) / (3 * horizon * block_length)

    def add_up(own: np.ndarray) -> _FoldSums:
        return _sums_of_fold(rows.take(own), groups[own].astype(np.intp), count, block_length)

    by_fold = np.argsort(rows.folds, kind="stable")
    folds = in_threads(add_up, np.split(by_fold, np.flatnonzero(np.diff(rows.folds[by_fold])) + 1))
    sums = _Sums(*np.concatenate([fold.by_block for fold in folds], axis=2))
    sessions, correlated_days, daily_total = np.sum([fold.by_day for fold in folds], axis=0)
    rows_in_fold = np.concatenate([fold.rows_in_fold() for fold in folds], axis=1)

    row_counts = sums.rows.sum(axis=1)
    has_figures = row_counts >= LEAST_ROWS
    has_interval = has_figures & (sessions >= LEAST_DAYS)
    level = 1 - (1 - LEVEL) / max(1, int(has_interval.sum()))

    def margins(errors: np.ndarray) -> np.ndarray:
        errors = before_centring(errors, sums.rows, rows_in_fold)  # the ranks, within their fold
        errors = before_centring(errors, sums.rows, row_counts[:, None])  # and the errors, round the estimate
        errors /= np.sqrt(1 - share_between_blocks)
        return np.where(has_interval, margins_of_error(errors, sums.rows, level), np.nan)

    with np.errstate(divide="ignore", invalid="ignore"):
        ic, ic_errors = _correlations(sums)
        # On Fisher's scale, since a correlation that luck has made large would seem the surer for it.
        reach = margins(ic_errors) / (1 - ic**2)
        top, top_errors = _means(sums.top_returns, sums.top_rows)
        bottom, bottom_errors = _means(sums.bottom_returns, sums.bottom_rows)
        return GroupFigures(
            rows=row_counts.astype(int),
            sessions=sessions.astype(int),
            ic=np.where(has_figures, ic, np.nan),
            ic_low=np.tanh(np.arctanh(ic) - reach),
            ic_high=np.tanh(np.arctanh(ic) + reach),
            daily_ic=np.where(correlated_days >= LEAST_ROWS, daily_total / correlated_days, np.nan),
            spread=np.where(has_figures, top - bottom, np.nan),
            spread_margin=margins(top_errors - bottom_errors),
            level=level,
        )


class _FoldSums(NamedTuple):
    by_block: np.ndarray  # by the field of `_Sums`, the group and the block
    by_day: np.ndarray  # rows of each group's sessions, of those that have a correlation, and of the sum of these

    def rows_in_fold(self) -> np.ndarray:
        """Give each group and block the count of the group's rows in the whole fold."""
        rows = self.by_block[0]
        return np.broadcast_to(rows.sum(axis=1, keepdims=True), rows.shape)


def _sums_of_fold(rows: ScoredRows, groups: np.ndarray, count: int, block_length: int) -> _FoldSums:
    days = rows.numbers - (rows.numbers.min() if len(groups) else 0)
    day_count = int(days.max(initial=0)) + 1
    scores = SortedValues(rows.scores)
    returns = SortedValues(rows.returns)

    x = scores.centred_ranks(groups)
    y = returns.centred_ranks(groups)
    blocks = (days // block_length).astype(np.intp)
    by_block = np.zeros((blocks.max(initial=0) + 1, count, len(_Sums._fields)))
    _add_rows(by_block, groups, blocks, x, y, sides_of(x, groups), np.where(rows.is_doubtful, np.nan, rows.returns))

    cells = days * count + groups
    has_rows = np.bincount(cells, minlength=day_count * count).reshape(day_count, count) > 0
    daily = correlations_within(scores, returns, cells, day_count * count).reshape(day_count, count)
    by_day = [has_rows.sum(axis=0), np.isfinite(daily).sum(axis=0), np.nansum(daily, axis=0)]
    return _FoldSums(by_block.T, np.array(by_day))


@kernel
def sides_of(ranks: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Give 1 to each cell's top fifth by these centred ranks, -1 to its bottom fifth, and 0 to the rest.

    Equal scores stay together. If the highest are so many that their mean rank lies outside the fifth, they are the
    top all the same, and likewise the lowest.
    """
    count = 0
    for cell in cells:  # `max` of an array takes long to compile
        count = max(count, cell + 1)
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
            sums[blocks[row], groups[row], field] += term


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
