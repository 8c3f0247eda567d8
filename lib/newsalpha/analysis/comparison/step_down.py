"""Tests of many daily series at once, such that luck passes any of them no more often than it would pass one.

This is the step-down of Romano and Wolf (2005). Luck is drawn by flipping the signs of whole blocks of days, alike in
all series. That keeps their correlation, their heavy tails and their changes of volatility, and it holds its level
with few blocks, where a resampled t does not.
"""

from functools import lru_cache

import numpy as np

from newsalpha.core.statistics.estimates import LEAST_DAYS

DRAWS = 9999
_SHORTEST_BLOCK = 5  # in days
_SPANS_IN_A_BLOCK = 5
_WANTED_BLOCKS = 20  # a long span does not make blocks fewer than this
_LEAST_OVERLAPS = 4  # that a series must be long
_ROUNDING = 1e-9


def step_down(daily: np.ndarray, span: int = 1, overlaps: np.ndarray | None = None) -> np.ndarray:
    """Return for each column the two-sided p, corrected for all columns, that its mean is zero.

    `daily` has a row for each day, and NaN where a series lacks it. A series with too few days gets NaN. `span` is the
    longest that a position is held. `overlaps` says of each series for how many days one price move counts in it,
    which is once for daily returns and five times for a correlation with a week's return.
    """
    overlaps = np.ones(daily.shape[1], int) if overlaps is None else overlaps
    day_counts = np.count_nonzero(~np.isnan(daily), axis=0)
    is_tested = day_counts >= np.maximum(LEAST_DAYS, _LEAST_OVERLAPS * overlaps)
    adjusted = np.full(daily.shape[1], np.nan)
    if not is_tested.any():
        return adjusted

    block_length = _block_length(len(daily), max(span, overlaps.max()))
    blocks = _unit_blocks(daily[:, is_tested], block_length)
    observed = _allowing_for_overlap(blocks, overlaps[is_tested], block_length)

    weakest_first = np.argsort(observed, kind="stable")
    # Each series is held against the luckiest among itself and those that are weaker.
    luckiest = np.maximum.accumulate(np.abs(_signs(len(blocks)) @ blocks[:, weakest_first]), axis=1)
    times_reached = np.count_nonzero(luckiest >= observed[weakest_first] - _ROUNDING, axis=0)
    chances = (times_reached + 1) / (DRAWS + 1)
    strongest_first = weakest_first[::-1]
    adjusted[np.flatnonzero(is_tested)[strongest_first]] = np.maximum.accumulate(chances[::-1])
    return adjusted


@lru_cache(maxsize=1)
def _signs(block_count: int) -> np.ndarray:
    """Draw the same signs every time, so that a comparison can be repeated."""
    return np.random.default_rng(0).choice([-1.0, 1.0], size=(DRAWS, block_count))


def _block_length(day_count: int, span: int) -> int:
    for_the_span = min(_SPANS_IN_A_BLOCK * span, day_count // _WANTED_BLOCKS)
    return max(_SHORTEST_BLOCK, round(day_count ** (1 / 3)), for_the_span)


def _unit_blocks(daily: np.ndarray, block_length: int) -> np.ndarray:
    """Sum each series over blocks of days, and scale it so that the squares of its blocks add up to one.

    The sum of a column is then a t statistic in another unit, and stays one whichever signs are flipped.
    """
    starts = np.linspace(0, len(daily), len(daily) // block_length, endpoint=False).astype(int)
    sums = np.add.reduceat(np.nan_to_num(daily), starts)
    sizes = np.sqrt((sums**2).sum(axis=0))
    return np.asarray(sums / np.where(sizes > 0, sizes, 1))


def _allowing_for_overlap(blocks: np.ndarray, overlaps: np.ndarray, block_length: int) -> np.ndarray:
    """Return the size of each column's sum, shrunk as if its t had the variance that lies across the blocks' edges.

    How much that is depends on how long scores persist. The worst case is taken, in which they never change.
    """
    lags = np.abs(np.arange(1 - block_length, block_length))
    autocorrelations = np.maximum(1 - lags / overlaps[:, np.newaxis], 0)
    share_within_blocks = autocorrelations @ (1 - lags / block_length) / overlaps
    squared = blocks.sum(axis=0) ** 2
    shrunk = share_within_blocks * squared
    return np.asarray(np.sqrt(shrunk * len(blocks) / (len(blocks) - squared + shrunk)))
