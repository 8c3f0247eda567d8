"""The curves and ratios of daily returns, and whether a Sharpe ratio is more than luck. Days are the last axis."""

import math

import msgspec
import numpy as np
from scipy import special

SESSIONS_A_YEAR = 252
BASIS_POINTS = 1e4  # in a return of 1
_LEAST_DAYS_FOR_KURTOSIS = 4
_LEAST_VARIANCE = 1e-12


def growth(earned: np.ndarray) -> np.ndarray:
    """Return what one unit of capital has become by the end of each day. Once it is lost, it stays at zero."""
    return np.asarray(np.maximum(1 + earned, 0).cumprod(axis=-1))


def drawdown(equity: np.ndarray) -> np.ndarray:
    """Return how far equity that began at 1 lies below its highest value so far, as a negative share."""
    peak = np.maximum(np.maximum.accumulate(equity, axis=-1), 1)
    return np.asarray(equity / peak - 1)


def deviation(values: np.ndarray) -> np.ndarray:
    """Return the sample standard deviation, which is NaN for fewer than two days."""
    if values.shape[-1] < 2:
        return np.full(values.shape[:-1], np.nan)
    return np.asarray(values.std(axis=-1, ddof=1))


def t_statistic(mean: np.ndarray, spread: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """Return the t of a mean of `count` independent values, whose standard deviation is `spread`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.divide(mean, spread) * np.sqrt(count))


def benchmark(beta: np.ndarray, market: np.ndarray, risk_free: np.ndarray) -> np.ndarray:
    """Return what a portfolio's exposure to the market would have earned by itself."""
    return np.asarray(risk_free + beta * (market - risk_free))


class DeflatedSharpe(msgspec.Struct, frozen=True):
    """Whether a Sharpe ratio is more than luck. The probabilities are None if returns are too few or never vary."""

    trials: int
    hurdle: float  # the annual Sharpe ratio that the best of the trials would be expected to reach without skill
    probability: float | None  # that the true Sharpe ratio exceeds the hurdle
    undeflated: float | None  # the probability that it exceeds zero


def deflate_sharpe(excess: np.ndarray, tried: np.ndarray, trials: int) -> DeflatedSharpe:
    """Judge daily returns above the risk-free rate, which were chosen from among so many trials.

    This is the deflated Sharpe ratio of Bailey and López de Prado (2014). `tried` holds the annual Sharpe ratios
    of those trials that were backtested.
    """
    day_count = len(excess)
    hurdle = best_of_noise(trials, _variance_from_luck(tried, day_count))
    spread = excess.std()
    can_be_judged = day_count >= _LEAST_DAYS_FOR_KURTOSIS and spread > 0
    if not can_be_judged:
        return DeflatedSharpe(trials=trials, hurdle=hurdle, probability=None, undeflated=None)

    daily_sharpe = excess.mean() / spread
    daily_hurdle = hurdle / math.sqrt(SESSIONS_A_YEAR)
    standardised = (excess - excess.mean()) / spread
    skew = (standardised**3).mean()
    kurtosis = (standardised**4).mean()
    return DeflatedSharpe(
        trials=trials,
        hurdle=hurdle,
        probability=probability_above(daily_sharpe, daily_hurdle, periods=day_count, skew=skew, kurtosis=kurtosis),
        undeflated=probability_above(daily_sharpe, 0, periods=day_count, skew=skew, kurtosis=kurtosis),
    )


def best_of_noise(trials: int, variance: float) -> float:
    """Return the Sharpe ratio expected of the best of so many trials without skill, whose ratios have this variance."""
    if trials < 2:
        return 0.0
    quantiles = special.ndtri([1 - 1 / trials, 1 - 1 / (trials * math.e)])
    weights = [1 - np.euler_gamma, np.euler_gamma]
    return float(math.sqrt(variance) * quantiles @ weights)


def probability_above(sharpe: float, hurdle: float, periods: int, skew: float, kurtosis: float) -> float:
    """Return the probability that the true Sharpe ratio exceeds the hurdle.

    Both are per period and not annualised. The kurtosis of a normal distribution is 3.
    """
    variance = max(1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2, _LEAST_VARIANCE)
    return float(special.ndtr((sharpe - hurdle) * math.sqrt((periods - 1) / variance)))


def _variance_from_luck(tried: np.ndarray, day_count: int) -> float:
    """Estimate how much luck makes the trials' annual Sharpe ratios vary.

    Trials that resemble each other vary less than independent ones. Any variance beyond that of independent trials
    is a real difference between them.
    """
    if_independent = SESSIONS_A_YEAR / day_count
    if len(tried) < 2:
        return if_independent
    return min(float(tried.var()), if_independent)
