"""The cumulative effect: the return of the top fifth by score less that of the bottom fifth, day by day around it.

Windows of 60 sessions overlap, so the errors are gathered by the session on which a return was earned and not by that
of the news. Returns that windows share then fall into one block, and different sessions' returns are nearly unrelated.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from newsalpha.analysis.events.controls import Surroundings
from newsalpha.analysis.events.windows import layout_of, windows_of
from newsalpha.core.statistics.blocks import BLOCK_SESSIONS, before_centring, margins_of_error
from newsalpha.core.statistics.estimates import LEAST_DAYS, LEAST_ROWS, LEVEL
from newsalpha.core.statistics.ratios import BASIS_POINTS
from newsalpha.inputs.market.doubtful import INDEX, doubtful_moves
from newsalpha.inputs.market.panel import Panel

DAYS = np.arange(-5, 61)
_CHUNK_ROWS = 4000


class _Sums(NamedTuple):
    """One side's returns and their counts, with a row for each of `DAYS` and a column for each session of news."""

    returns: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class _Start:
    """Where a curve starts for each row."""

    days: np.ndarray  # the first that counts
    first_returns: np.ndarray | None = None  # of that day, if only a part of it counts; NaN leaves the row out


def cumulative_effect(around: Surroundings, sides: np.ndarray, is_before_open: np.ndarray) -> pd.DataFrame:
    """Make the table's rows. `sides` are 1 for the top fifth, -1 for the bottom fifth, and otherwise 0."""
    has_price = ~np.isnan(around.history.prices.at(around.owners, around.numbers))
    sides = sides * has_price
    windows = _Windows(around, sides)
    from_entry = _Start(np.ones(len(sides), int))
    from_open = from_entry
    if around.entry == "close":
        days = np.where(is_before_open, 0, 1)
        from_open = _Start(days, windows.trusted(around.open_to_close(around.numbers + days), days))
    starts = {"cumulative": _Start(np.full(len(sides), DAYS[0])), "from_entry": from_entry, "from_open": from_open}

    columns = {"day": DAYS}
    for name, start in starts.items():
        top, bottom = windows.sums(start, side=1), windows.sums(start, side=-1)
        effect, margins = _curve(top, bottom)
        columns.setdefault("documents", (top.counts + bottom.counts).sum(axis=1).astype(int))
        columns[f"{name}_bps"] = effect * BASIS_POINTS
        columns[f"{name}_low"] = (effect - margins) * BASIS_POINTS
        columns[f"{name}_high"] = (effect + margins) * BASIS_POINTS
    return pd.DataFrame(columns)


class _Windows:
    """The daily returns over the index around each row. A stock without a price earns nothing over it."""

    def __init__(self, around: Surroundings, sides: np.ndarray) -> None:
        self._around = around
        self._sides = sides
        self._daily = _daily_returns(around)
        first = around.numbers.min() if len(sides) else 0
        self._sessions = around.numbers - first
        self._session_count = int(self._sessions.max(initial=0)) + 1
        # Days beyond the end of all prices have not happened yet.
        self._has_happened = first + np.arange(self._session_count) + DAYS[:, None] <= self._daily.lasts.max()

    def trusted(self, returns: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Blank the returns of a part of these days where the whole day's is unknown or doubtful."""
        whole_days = self._daily.at(self._around.owners, self._around.numbers + days)
        return np.where(np.isnan(whole_days), np.nan, returns)

    def sums(self, start: _Start, side: int) -> _Sums:
        is_counted = self._sides == side
        if start.first_returns is not None:
            is_counted &= ~np.isnan(start.first_returns)
        rows = np.flatnonzero(is_counted)
        rows = rows[np.argsort(self._sessions[rows], kind="stable")]
        totals = np.zeros((self._session_count, len(DAYS)))
        for first in range(0, len(rows), _CHUNK_ROWS):
            chunk = rows[first : first + _CHUNK_ROWS]
            sessions, starts = np.unique(self._sessions[chunk], return_index=True)
            totals[sessions] += np.add.reduceat(self._returns(chunk, start), starts)
        has_started = start.days[rows].min(initial=DAYS[-1] + 1) <= DAYS
        counts = np.bincount(self._sessions[rows], minlength=self._session_count)
        return _Sums(totals.T, counts * self._has_happened * has_started[:, None])

    def _returns(self, rows: np.ndarray, start: _Start) -> np.ndarray:
        returns = windows_of(self._daily, self._around.owners[rows], self._around.numbers[rows] + DAYS[0], len(DAYS))
        returns[np.isnan(returns) | (start.days[rows, None] > DAYS)] = 0
        if start.first_returns is not None:
            returns[np.arange(len(rows)), start.days[rows] - DAYS[0]] = start.first_returns[rows]
        return returns


def _daily_returns(around: Surroundings) -> Panel:
    """Lay out each price's return over the index since the last one, across any halt. A doubtful move is NaN."""
    prices = around.history.prices
    owners, numbers = layout_of(prices)
    priced = np.flatnonzero(~np.isnan(prices.values))
    levels = prices.values[priced]
    index = around.history.index[numbers[priced]]
    has_earlier = np.diff(owners[priced]) == 0
    daily = np.full(len(prices.values), np.nan)
    daily[priced[1:]] = np.where(has_earlier, levels[1:] / levels[:-1] - index[1:] / index[:-1], np.nan)

    moves = doubtful_moves(around.tables, around.entry)
    move_numbers = moves["number"].to_numpy()
    is_of_index = moves["company"].to_numpy() == INDEX
    move_owners = prices.owners(moves["company"])
    is_priced = ~np.isnan(prices.at(move_owners, move_numbers))
    daily[(prices.offsets[move_owners] + move_numbers)[is_priced]] = np.nan
    daily[np.flatnonzero(np.isin(numbers, move_numbers[is_of_index]))] = np.nan
    return replace(prices, values=daily)


def _curve(top: _Sums, bottom: _Sums) -> tuple[np.ndarray, np.ndarray]:
    """Add up the daily spreads, and find half the width of each day's interval. Both are NaN with too few rows."""
    top_means, top_errors = _means(top)
    bottom_means, bottom_errors = _means(bottom)
    counts = top.counts + bottom.counts
    sizes = _by_block_earned(counts)
    errors = before_centring(_by_block_earned(top_errors - bottom_errors), sizes, sizes.sum(axis=1, keepdims=True))
    margins = margins_of_error(errors.cumsum(axis=0), sizes.cumsum(axis=0), LEVEL)
    has_both = (top.counts.sum(axis=1) > 0) & (bottom.counts.sum(axis=1) > 0)
    has_effect = has_both & (counts.sum(axis=1) >= LEAST_ROWS)
    has_interval = np.count_nonzero(counts, axis=1) >= LEAST_DAYS
    effect = np.cumsum(top_means - bottom_means)
    return np.where(has_effect, effect, np.nan), np.where(has_interval, margins, np.nan)


def _means(side: _Sums) -> tuple[np.ndarray, np.ndarray]:
    """Return each day's mean return, and what the news of each session adds to its error."""
    counts = np.maximum(side.counts.sum(axis=1, keepdims=True), 1)
    means = side.returns.sum(axis=1, keepdims=True) / counts
    return means[:, 0], (side.returns - side.counts * means) / counts


def _by_block_earned(by_session_of_news: np.ndarray) -> np.ndarray:
    """Move each day's row to the sessions on which that day fell, and add it up in blocks."""
    days, sessions = np.indices(by_session_of_news.shape)
    blocks = (sessions + days) // BLOCK_SESSIONS
    sums = np.zeros((len(DAYS), blocks.max() + 1))
    np.add.at(sums, (days, blocks), by_session_of_news)
    return sums
