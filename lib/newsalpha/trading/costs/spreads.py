"""The bid-ask spread of a stock, as a share of its price: from its daily bars, or from how much of it is traded."""

from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel_part

# These three are measured by tests/benchmarks/spreads.py.
SPREAD_FACTOR = 23.0
VALUE_POWER = 0.4
NOISE_FACTOR = 4.0
LEAST_BARS = 20


class Bars(NamedTuple):
    """The logarithms of a stock's prices, by session, with NaN where it has none."""

    opens: np.ndarray
    highs: np.ndarray
    lows: np.ndarray
    closes: np.ndarray


class BarSpread(NamedTuple):
    """Both are NaN where the bars are too few."""

    estimate: float  # negative where its square is
    noise: float  # what the estimate seldom exceeds for a stock without any spread


@kernel_part
def spread_from_trading(volatility: float, dollars_a_day: float) -> float:
    """Apply the law of Kyle and Obizhaeva (2016), which needs no price level, so that no later split bears on it.

    Their power of the traded value is a third. With that, no one factor fits both thin and heavily traded stocks.
    """
    return float(SPREAD_FACTOR * volatility ** (2 / 3) / dollars_a_day**VALUE_POWER)


@kernel_part
def likely_spread(from_trading: float, from_bars: BarSpread) -> float:
    """Believe the bars where they show more than noise. Otherwise they can say only that the spread is no wider."""
    if np.isnan(from_bars.estimate):
        return from_trading
    if from_bars.estimate > from_bars.noise:
        return from_bars.estimate
    return min(from_trading, from_bars.noise)


@kernel_part
def spread_from_bars(bars: Bars, start: int, end: int) -> BarSpread:
    """Apply the estimator EDGE of Ardia, Guidotti and Kroencke (2024) to the sessions from `start` until `end`.

    A trade at the bid or the ask moves an open or a close away from the middle of the day's range, and the next price
    back. The estimate is made from that negative covariance, over the pairs of whole bars that follow each other.
    """
    opens, highs, lows, closes = bars
    pairs = moves = opens_inside = closes_inside = 0
    after_open = after_close = overnight = squared_returns = 0.0
    for t in range(start + 1, end):
        if not _is_pair(bars, t):
            continue
        pairs += 1
        middle = (highs[t] + lows[t]) / 2
        after_open += middle - opens[t]
        after_close += middle - closes[t - 1]
        overnight += opens[t] - closes[t - 1]
        squared_returns += (closes[t] - closes[t - 1]) ** 2
        if _has_moved(bars, t):
            moves += 1
            opens_inside += int(opens[t] != highs[t]) + int(opens[t] != lows[t])
            closes_inside += int(closes[t - 1] != highs[t - 1]) + int(closes[t - 1] != lows[t - 1])
    if moves < LEAST_BARS or not opens_inside or not closes_inside:
        return BarSpread(np.nan, np.nan)

    # Two estimates of the squared spread, and the sums of their squares.
    open_weight = -4 * pairs / opens_inside
    close_weight = -4 * pairs / closes_inside
    by_range = by_night = range_squares = night_squares = 0.0
    for t in range(start + 1, end):
        if not _is_pair(bars, t):
            continue
        share_of_drift = _has_moved(bars, t) / moves
        middle = (highs[t] + lows[t]) / 2
        last_middle = (highs[t - 1] + lows[t - 1]) / 2
        from_open = open_weight * (middle - opens[t] - after_open * share_of_drift)
        to_close = close_weight * (closes[t - 1] - last_middle)
        night = opens[t] - closes[t - 1]
        from_close = middle - closes[t - 1] - after_close * share_of_drift
        range_term = from_open * (opens[t] - last_middle) + to_close * from_close
        night_term = from_open * night + to_close * (night - overnight * share_of_drift)
        by_range += range_term
        by_night += night_term
        range_squares += range_term**2
        night_squares += night_term**2

    range_variance = range_squares - by_range**2 / pairs
    night_variance = night_squares - by_night**2 / pairs
    total_variance = range_variance + night_variance
    range_weight = night_variance / total_variance if total_variance > 0 else 0.5
    squared = (range_weight * by_range + (1 - range_weight) * by_night) / pairs
    squared_noise = NOISE_FACTOR * squared_returns / pairs / np.sqrt(moves)
    return BarSpread(np.sign(squared) * np.sqrt(abs(squared)), np.sqrt(squared_noise))


@kernel_part
def _is_pair(bars: Bars, t: int) -> bool:
    opens, highs, lows, closes = bars
    return not np.isnan(opens[t] + highs[t] + lows[t] + closes[t] + highs[t - 1] + lows[t - 1] + closes[t - 1])


@kernel_part
def _has_moved(bars: Bars, t: int) -> bool:
    return bool(bars.highs[t] != bars.lows[t] or bars.lows[t] != bars.closes[t - 1])
