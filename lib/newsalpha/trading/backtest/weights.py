"""The share of capital that each position gets. A short position's is negative."""

import numpy as np

from newsalpha.core.kernels import kernel, unsigned
from newsalpha.settings import Backtest
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.selection import Selection
from newsalpha.trading.backtest.signals import Signals
from newsalpha.trading.costs.activity import sessions_of

_LEAST_INVESTED = 1e-12  # what a session that holds nothing is divided by


def weights_of(selection: Selection, signals: Signals, market: Market, rule: Backtest) -> np.ndarray:
    """Weigh the selected positions as the rule says. In a neutral book some weights may be zero."""
    is_a_slot_each = rule.weights == "equal" and not rule.fully_invested
    if is_a_slot_each and not rule.neutral:
        return _signed(1 / rule.max_positions, signals.strengths, selection.signal_rows)
    strengths = signals.strengths[selection.signal_rows]
    if rule.weights == "value":
        sizes = market.market_values(sessions_of(selection.bounds), signals.companies[selection.signal_rows])
    elif rule.weights == "confidence":
        sizes = np.abs(strengths)
    else:
        sizes = np.ones(len(strengths))
    shares = weigh(selection.bounds, sizes, slots=rule.max_positions, is_fully_invested=rule.fully_invested)
    weights: np.ndarray = np.copysign(shares, strengths)
    if not rule.neutral:
        return weights

    sessions = sessions_of(selection.bounds)
    groups = sessions
    if rule.neutral == "sector":
        names = market.names.take(signals.companies[selection.signal_rows])
        sectors = market.liquidity.sectors(names, market.days[sessions])
        sector_count = sectors.max(initial=0) + 1
        groups = sessions * sector_count + sectors
    weights = _balanced(weights, groups)
    if rule.fully_invested:
        invested = np.bincount(sessions, np.abs(weights))
        weights /= np.maximum(invested, _LEAST_INVESTED)[sessions]
    return weights


@kernel
def _signed(share: float, strengths: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Give each of these signals the same share, on its own side."""
    weights = np.empty(len(rows))
    for position in range(len(rows)):
        weights[position] = np.copysign(share, strengths[unsigned(rows[position])])
    return weights


@kernel
def weigh(bounds: np.ndarray, sizes: np.ndarray, slots: int, is_fully_invested: bool) -> np.ndarray:
    """Share out, in proportion to `sizes`, the capital of the slots that a session fills, or else all capital.

    A size that is unknown counts as the mean of the others.
    """
    weights = np.empty(len(sizes))
    for t in range(len(bounds) - 1):
        start, end = bounds[t], bounds[t + 1]
        known_total = 0.0
        known_count = 0
        for size in sizes[start:end]:
            if size > 0:
                known_total += size
                known_count += 1
        parts_of_capital = end - start if is_fully_invested else slots
        for row in range(start, end):
            relative_to_mean = sizes[row] * known_count / known_total if sizes[row] > 0 else 1.0
            weights[row] = relative_to_mean / parts_of_capital
    return weights


def _balanced(weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Cut the larger side of each group to the size of the smaller, so that no position grows."""
    longs = np.bincount(groups, np.maximum(weights, 0))[groups]
    shorts = np.bincount(groups, np.maximum(-weights, 0))[groups]
    own_side = np.where(weights > 0, longs, shorts)
    return np.asarray(weights * np.minimum(longs, shorts) / own_side)
