"""The performance figures of daily returns. Days are the last axis, so many series take one call."""

import msgspec
import numpy as np

from newsalpha.core.kernels import kernel
from newsalpha.core.statistics.estimates import LEAST_DAYS
from newsalpha.core.statistics.ratios import BASIS_POINTS, SESSIONS_A_YEAR, t_statistic

_MEASURES = 7  # that the kernel finds for each series


class Ratios(msgspec.Struct, frozen=True):
    """How some series of daily returns performed. Each field has a value for each series, NaN where it has none."""

    total_return: np.ndarray
    annual_return: np.ndarray  # compounded; none from too few days
    volatility: np.ndarray  # annualised
    sharpe: np.ndarray  # annualised
    max_drawdown: np.ndarray  # zero or negative
    alpha_bps: np.ndarray  # the mean daily return above the expected one
    alpha_t: np.ndarray


def ratios_of(earned: np.ndarray, risk_free: np.ndarray, expected: np.ndarray) -> Ratios:
    """Measure daily returns. The Sharpe ratio is of what exceeds `risk_free`, and alpha of what exceeds `expected`."""
    *shape, day_count = earned.shape
    measures = np.empty((_MEASURES, *shape))
    given = earned, np.broadcast_to(risk_free, day_count), np.broadcast_to(expected, day_count)
    series, risk_free, expected = (np.require(days, float, ["C", "W"]) for days in given)
    _measure(series.reshape(-1, day_count), risk_free, expected, measures.reshape(_MEASURES, -1))
    final_equity, max_drawdown, mean_excess, mean_alpha = measures[:4]
    can_be_annualised = (day_count >= LEAST_DAYS) | (final_equity == 0)  # all that is lost stays lost
    # A few very good days compound to infinity in a year, and one day has no deviation.
    with np.errstate(over="ignore", invalid="ignore"):
        deviation, excess_deviation, alpha_deviation = np.sqrt(measures[4:] / (day_count - 1))
        return Ratios(
            total_return=final_equity - 1,
            annual_return=np.where(can_be_annualised, final_equity ** (SESSIONS_A_YEAR / day_count) - 1, np.nan),
            volatility=deviation * np.sqrt(SESSIONS_A_YEAR),
            sharpe=t_statistic(mean_excess, excess_deviation, SESSIONS_A_YEAR),
            max_drawdown=max_drawdown,
            alpha_bps=mean_alpha * BASIS_POINTS,
            alpha_t=t_statistic(mean_alpha, alpha_deviation, day_count),
        )


@kernel
def _measure(earned: np.ndarray, risk_free: np.ndarray, expected: np.ndarray, measures: np.ndarray) -> None:
    """Fill a column of `measures` for each row of `earned`.

    It holds the final equity, the worst drawdown, the means of the excess and of alpha, and then the summed squares of
    the returns, the excess and alpha around their means.
    """
    series_count, day_count = earned.shape
    for series in range(series_count):
        equity = peak = lowest_share = 1.0
        mean = mean_excess = mean_alpha = 0.0
        for day in range(day_count):
            value = earned[series, day]
            mean += value
            mean_excess += value - risk_free[day]
            mean_alpha += value - expected[day]
            equity *= 0.0 if value < -1 else 1 + value
            peak = max(peak, equity)
            lowest_share = min(lowest_share, np.divide(equity, peak))
        mean, mean_excess, mean_alpha = mean / day_count, mean_excess / day_count, mean_alpha / day_count
        squares = excess_squares = alpha_squares = 0.0
        for day in range(day_count):
            value = earned[series, day]
            squares += (value - mean) ** 2
            excess_squares += (value - risk_free[day] - mean_excess) ** 2
            alpha_squares += (value - expected[day] - mean_alpha) ** 2
        max_drawdown = np.nan if np.isnan(equity) else lowest_share - 1
        found = (equity, max_drawdown, mean_excess, mean_alpha, squares, excess_squares, alpha_squares)
        for place in range(_MEASURES):
            measures[place, series] = found[place]
