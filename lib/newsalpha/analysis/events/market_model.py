"""Each event's regression on the market over its estimation period, and the ranks of what that leaves."""

from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel

# Floors that keep each formula finite.
LEAST_RESIDUAL_SQUARES = 1e-18
_LEAST_COUNT = 5
_LEAST_MARKET_SQUARES = 1e-30
_LAST_IN_ORDER = 1e300


class MarketModel(NamedTuple):
    """Every array has a row for each event."""

    # A column for each session. Where a return is missing, the other two are zero.
    is_present: np.ndarray
    market: np.ndarray  # less its mean in the estimation period
    abnormal: np.ndarray

    # One column, of the estimation period.
    return_count: np.ndarray
    market_squares: np.ndarray
    residual_squares: np.ndarray
    positive_residuals: np.ndarray

    @classmethod
    def fit(cls, stock: np.ndarray, market: np.ndarray, estimation_sessions: int) -> "MarketModel":
        """Fit each row of returns on its first sessions."""
        is_present = ~np.isnan(stock + market)
        market = np.where(is_present, market, 0.0)
        abnormal = np.where(is_present, stock, 0.0)
        figures = np.empty((len(stock), 4))
        _fit_in_place(abnormal, market, is_present, estimation_sessions, figures)
        return cls(is_present, market, abnormal, *np.hsplit(figures, 4))

    def ranks(self) -> np.ndarray:
        """Rank each event's abnormal returns between -1/2 and 1/2. A missing one gets zero."""
        event_count, session_count = self.abnormal.shape
        # Each value carries its column in its last bits, since sorting is several times faster than finding an order.
        last_bits = 2 ** session_count.bit_length() - 1
        values = np.where(self.is_present, self.abnormal, _LAST_IN_ORDER)
        bits = values.view(np.int64)
        bits &= ~last_bits
        bits |= np.arange(session_count)
        values.sort()
        bits &= last_bits
        bits += session_count * np.arange(event_count)[:, None]

        ranks = np.empty(values.shape)
        present_count = self.is_present.sum(axis=1, keepdims=True)
        ranks.ravel()[bits] = np.arange(1, session_count + 1) / (1 + present_count) - 0.5
        ranks *= self.is_present
        return ranks


@kernel
def _fit_in_place(
    stock: np.ndarray, market: np.ndarray, is_present: np.ndarray, estimation_sessions: int, figures: np.ndarray
) -> None:
    """Turn `stock` into abnormal returns, centre `market`, and put the model's last four fields into `figures`."""
    for event in range(len(stock)):
        y, x, has_return = stock[event], market[event], is_present[event]
        count = 0
        x_total = y_total = 0.0
        for session in range(estimation_sessions):
            count += has_return[session]
            x_total += x[session]
            y_total += y[session]
        count = max(count, _LEAST_COUNT)
        x_mean = x_total / count
        y_mean = y_total / count
        for session in range(len(y)):
            x[session] = (x[session] - x_mean) * has_return[session]
            y[session] = (y[session] - y_mean) * has_return[session]

        x_squares = products = 0.0
        for session in range(estimation_sessions):
            x_squares += x[session] ** 2
            products += x[session] * y[session]
        x_squares = max(x_squares, _LEAST_MARKET_SQUARES)
        beta = products / x_squares
        for session in range(len(y)):
            y[session] -= beta * x[session]

        y_squares = 0.0
        positive = 0
        for session in range(estimation_sessions):
            y_squares += y[session] ** 2
            positive += y[session] > 0
        figures[event, 0] = count
        figures[event, 1] = x_squares
        figures[event, 2] = max(y_squares, LEAST_RESIDUAL_SQUARES)
        figures[event, 3] = positive
