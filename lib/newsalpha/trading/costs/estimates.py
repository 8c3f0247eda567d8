"""Each stock's spread, volatility and traded value, as they could be estimated after each session."""

from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel, kernel_part
from newsalpha.core.statistics.ratios import BASIS_POINTS
from newsalpha.trading.costs.price_columns import PriceColumns, Spans
from newsalpha.trading.costs.spreads import Bars, BarSpread, likely_spread, spread_from_bars, spread_from_trading

LIQUIDITY_SESSIONS = 20
BAR_SESSIONS = 126
LOOK_BACK = 252  # sessions of prices that are read ahead of the first one traded
_RETURNS = 60
_LEAST_RETURNS = 5
_RENEWAL_SESSIONS = 21  # the estimate from bars is made anew this often
_ASSUMED_VOLATILITY = 0.03
_LEAST_VOLATILITY = 0.01  # a price that hardly moves is stale, and not cheap to trade
_LARGEST_RETURN = 0.25  # so that one crash or one fault does not set the cost for months
_DEVIATION_PER_MEAN_SIZE = np.sqrt(np.pi / 2)  # of a normal variable


class Estimates(NamedTuple):
    """Values of a panel. They stay as they are through sessions without a price, and are NaN before the first."""

    half_spreads_bps: np.ndarray
    volatilities: np.ndarray  # of a day's return
    daily_values: np.ndarray  # traded, in the currency of the prices


def estimate(prices: PriceColumns, per_dollar: float) -> Estimates:
    """Make the estimates of every company in `prices`. `per_dollar` is what a US dollar costs in their currency."""
    traded_values = prices.traded_closes(np.float32)
    traded_values *= prices.values("volume", np.float32)
    spans = Spans(prices.layout.firsts, prices.layout.lasts, prices.layout.offsets)
    closes = _logarithms(prices, "close")
    volatilities = _volatilities(closes, spans)
    daily_values = _daily_values(traded_values, spans)
    del traded_values

    highs = _logarithms(prices, "high")
    if np.isnan(highs).all():
        bars = Bars(opens=highs, highs=highs, lows=highs, closes=closes)
    else:
        bars = Bars(opens=_logarithms(prices, "open"), highs=highs, lows=_logarithms(prices, "low"), closes=closes)
    return Estimates(
        half_spreads_bps=_half_spreads_bps(bars, spans, volatilities, daily_values, per_dollar),
        volatilities=volatilities,
        daily_values=daily_values,
    )


def _logarithms(prices: PriceColumns, column: str) -> np.ndarray:
    values = prices.values(column, np.float32)
    return np.asarray(np.log(values, out=values))


@kernel_part
def _places(spans: Spans, company: int) -> range:
    return range(spans.offsets[company] + spans.firsts[company], spans.offsets[company] + spans.lasts[company] + 1)


@kernel
def _volatilities(log_closes: np.ndarray, spans: Spans) -> np.ndarray:
    """Estimate a return's deviation from the mean size of the last returns."""
    volatilities = np.full(len(log_closes), np.nan, np.float32)
    for company in range(len(spans.firsts)):
        sizes = np.zeros(_RETURNS)  # a ring
        count = 0
        total = 0.0
        last_close = np.nan
        for place in _places(spans, company):
            size = abs(log_closes[place] - last_close)
            if not np.isnan(size):
                total -= sizes[count % _RETURNS]
                sizes[count % _RETURNS] = min(size, _LARGEST_RETURN)
                total += sizes[count % _RETURNS]
                count += 1
            if not np.isnan(log_closes[place]):
                last_close = log_closes[place]
            if count < _LEAST_RETURNS:
                volatilities[place] = _ASSUMED_VOLATILITY
            else:
                volatilities[place] = max(_DEVIATION_PER_MEAN_SIZE * total / min(count, _RETURNS), _LEAST_VOLATILITY)
    return volatilities


@kernel
def _daily_values(traded_values: np.ndarray, spans: Spans) -> np.ndarray:
    """Take the median of the last sessions with trades, times their share of the sessions that they span."""
    daily_values = np.full(len(traded_values), np.nan, np.float32)
    ascending = np.empty(LIQUIDITY_SESSIONS, np.float32)
    places = np.empty(LIQUIDITY_SESSIONS, np.int64)  # a ring
    for company in range(len(spans.firsts)):
        seen = 0
        for place in _places(spans, company):
            value = traded_values[place]
            if not 0 < value < np.inf:
                daily_values[place] = daily_values[place - 1]
                continue
            slot = seen % LIQUIDITY_SESSIONS
            count = min(seen + 1, LIQUIDITY_SESSIONS)
            free = seen
            if seen >= LIQUIDITY_SESSIONS:
                free = 0
                while ascending[free] != traded_values[places[slot]]:
                    free += 1
            _insert(ascending, count, free, value)
            places[slot] = place
            seen += 1
            oldest = places[(seen - count) % LIQUIDITY_SESSIONS]
            median = (ascending[(count - 1) // 2] + ascending[count // 2]) / 2
            daily_values[place] = median * count / (place - oldest + 1)
    return daily_values


@kernel_part
def _insert(ascending: np.ndarray, count: int, free: int, value: float) -> None:
    """Put a value among the first `count`, which are in order, in place of the one at `free`."""
    while free > 0 and ascending[free - 1] > value:
        ascending[free] = ascending[free - 1]
        free -= 1
    while free + 1 < count and ascending[free + 1] < value:
        ascending[free] = ascending[free + 1]
        free += 1
    ascending[free] = value


@kernel
def _half_spreads_bps(
    bars: Bars, spans: Spans, volatilities: np.ndarray, daily_values: np.ndarray, per_dollar: float
) -> np.ndarray:
    halves = np.full(len(volatilities), np.nan, np.float32)
    for company in range(len(spans.firsts)):
        offset = spans.offsets[company]
        from_bars = BarSpread(np.nan, np.nan)
        renewed_in = -1
        for place in _places(spans, company):
            if np.isnan(bars.closes[place]):
                halves[place] = halves[place - 1]
                continue
            period = (place - offset) // _RENEWAL_SESSIONS
            if period != renewed_in:
                start = max(place + 1 - BAR_SESSIONS, offset + spans.firsts[company])
                from_bars = spread_from_bars(bars, start, place + 1)
                renewed_in = period
            if not np.isnan(daily_values[place]):
                from_trading = spread_from_trading(volatilities[place], daily_values[place] / per_dollar)
                halves[place] = likely_spread(from_trading, from_bars) / 2 * BASIS_POINTS
    return halves
