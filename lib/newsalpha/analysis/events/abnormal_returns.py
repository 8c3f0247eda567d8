"""An event study on the market model, for several groups of events at once and a chunk of events at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from newsalpha.analysis.events.market_model import LEAST_RESIDUAL_SQUARES, MarketModel
from newsalpha.core.statistics.ratios import t_statistic

TESTS = ("t", "patell", "bmp", "kolari_pynnonen", "rank", "sign")
_LEAST_VARIANCE_INFLATION = 1e-3  # keeps Kolari and Pynnönen's factor finite


class Span(NamedTuple):
    """The days around an event over which abnormal returns are added up. Both ends are included."""

    first_day: int
    last_day: int


class _Terms(NamedTuple):
    """What the tests add up over events. There is a row for each event, or once they are added, for each group."""

    # A column for each span.
    has_returns: np.ndarray
    cumulative: np.ndarray  # the abnormal return
    cumulative_squared: np.ndarray
    scaled: np.ndarray  # by its standard error as a forecast
    scaled_squared: np.ndarray
    scaled_variance: np.ndarray
    is_positive: np.ndarray
    usually_positive: np.ndarray  # the share of positive residuals in the estimation period

    # A column for each session.
    rank: np.ndarray  # between -1/2 and 1/2
    is_ranked: np.ndarray

    events: np.ndarray  # one column of ones


class EventStudy:
    """Tests whether groups of events have abnormal returns.

    Returns come as a row for each event: `estimation_sessions` sessions, and straight after them those of `days`.
    An event needs `least_returns` in the former.
    """

    def __init__(
        self, *, groups: Sequence[str], estimation_sessions: int, least_returns: int, days: range, spans: Sequence[Span]
    ) -> None:
        self._groups = groups
        self._estimation_sessions = estimation_sessions
        self._least_returns = least_returns
        self._spans = spans
        self._in_span = np.array([[first <= day <= last for first, last in spans] for day in days], float)
        self._span_lengths = self._in_span.sum(axis=0)
        self._sums = _Terms(*np.zeros(len(_Terms._fields)))
        # For each group and date: the sum of its events' residuals, each scaled to unit variance.
        self._residuals: list[dict[int, np.ndarray]] = [{} for _ in groups]
        self.without_history = 0

    def add(self, stock: np.ndarray, market: np.ndarray, dates: np.ndarray, is_member: np.ndarray) -> None:
        """Add a chunk of events.

        `dates` are ascending session numbers. `is_member` has a row for each group and a column for each event.
        """
        model = MarketModel.fit(stock, market, self._estimation_sessions)
        has_enough_returns = model.return_count[:, 0] >= self._least_returns
        has_residuals = model.residual_squares[:, 0] > LEAST_RESIDUAL_SQUARES
        is_usable = has_enough_returns & has_residuals
        self.without_history += int((~is_usable).sum())

        is_counted = is_member & is_usable
        weights = sparse.csr_array(is_counted, dtype=float)
        terms = self._terms(model)
        self._sums = _Terms(*(sums + weights @ values for sums, values in zip(self._sums, terms, strict=True)))
        self._add_residuals(model, dates, is_counted)

    def results(self) -> pd.DataFrame:
        """Make a row for each group and span. Each test is about standard normal where the events have no effect."""
        sums = self._sums
        count = sums.has_returns
        with np.errstate(divide="ignore", invalid="ignore"):
            bmp = _cross_sectional_t(sums.scaled, sums.scaled_squared, count)
            usually_positive = sums.usually_positive / count
            expected_positive = count * usually_positive
            figures = {
                "events": count,
                "mean": sums.cumulative / count,
                "t": _cross_sectional_t(sums.cumulative, sums.cumulative_squared, count),
                "patell": sums.scaled / np.sqrt(sums.scaled_variance),
                "bmp": bmp,
                "kolari_pynnonen": bmp * self._deflation_for_correlation(),
                "rank": self._rank_test(),
                "sign": (sums.is_positive - expected_positive) / np.sqrt(expected_positive * (1 - usually_positive)),
            }
        keys = [(group, *span) for group in self._groups for span in self._spans]
        rows = pd.DataFrame(keys, columns=["group", *Span._fields])
        for name, values in figures.items():
            rows[name] = np.where(np.isfinite(values), values, np.nan).ravel()
        return rows[rows.events > 0]

    def _by_span(self, by_session: np.ndarray) -> np.ndarray:
        """Add up the columns of each span's days."""
        return np.asarray(by_session[:, self._estimation_sessions :] @ self._in_span)

    def _terms(self, model: MarketModel) -> _Terms:
        count = model.return_count
        day_count = self._by_span(model.is_present)
        has_returns = day_count > 0
        cumulative = self._by_span(model.abnormal)
        market_move = self._by_span(model.market)
        # The days' own noise, and the errors in the estimated intercept and slope.
        residual_variance = model.residual_squares / (count - 2)
        variance = residual_variance * (day_count + day_count**2 / count + market_move**2 / model.market_squares)
        scaled = cumulative / np.sqrt(np.where(has_returns, variance, 1))
        return _Terms(
            has_returns=has_returns,
            cumulative=cumulative,
            cumulative_squared=cumulative**2,
            scaled=scaled,
            scaled_squared=scaled**2,
            scaled_variance=has_returns * (count - 2) / (count - 4),  # that of Student's t
            is_positive=cumulative > 0,
            usually_positive=has_returns * model.positive_residuals / count,
            rank=model.ranks(),
            is_ranked=model.is_present,
            events=np.ones((len(count), 1)),
        )

    def _add_residuals(self, model: MarketModel, dates: np.ndarray, is_counted: np.ndarray) -> None:
        groups, events = np.nonzero(is_counted)
        scales = np.sqrt(self._estimation_sessions / model.residual_squares[events, 0])
        starts = np.flatnonzero(np.diff(groups, prepend=-1) | np.diff(dates[events], prepend=-1))
        weights = sparse.csr_array((scales, events, np.append(starts, len(events))), shape=(len(starts), len(dates)))
        sums = (weights @ model.abnormal)[:, : self._estimation_sessions].astype(np.float32)
        for group, date, summed in zip(groups[starts].tolist(), dates[events[starts]].tolist(), sums, strict=True):
            by_date = self._residuals[group]
            by_date[date] = by_date.get(date, 0) + summed

    def _deflation_for_correlation(self) -> np.ndarray:
        """Find Kolari and Pynnönen's factor, which allows for events that share days and so move together."""
        events = self._sums.events
        with_own_pairs = np.array([self._summed_correlations(by_date) for by_date in self._residuals])
        mean_correlation = (with_own_pairs - events) / (events * (events - 1))
        inflation = np.maximum(1 + (self._sums.has_returns - 1) * mean_correlation, _LEAST_VARIANCE_INFLATION)
        return np.asarray(np.sqrt((1 - mean_correlation) / inflation))

    def _summed_correlations(self, residuals_by_date: dict[int, np.ndarray]) -> np.ndarray:
        """For each span, add up over all pairs of events their correlation times the share of the span in common."""
        dates = np.array(sorted(residuals_by_date), int)
        residuals = np.array([residuals_by_date[date] for date in dates.tolist()])
        residuals = residuals.reshape(len(dates), self._estimation_sessions)
        total = np.zeros(len(self._spans))
        for lag in range(int(self._span_lengths.max())):
            _, earlier, later = np.intersect1d(dates + lag, dates, return_indices=True)
            common_sessions = self._estimation_sessions - lag
            products = residuals[earlier, lag:] * residuals[later, :common_sessions]
            covariance = products.sum(dtype=float) / common_sessions
            overlap = np.maximum(1 - lag / self._span_lengths, 0)
            orderings = 2 if lag else 1  # a pair on one date is in the products both ways round already
            total += orderings * covariance * overlap
        return total

    def _rank_test(self) -> np.ndarray:
        """Compare the ranks of each span's abnormal returns with the spread of ranks over all sessions."""
        sums = self._sums
        # Scaled by the root of their number, since the events that are present differ from day to day.
        ranks = np.nan_to_num(sums.rank / np.sqrt(sums.is_ranked))
        session_count = (sums.is_ranked > 0).sum(axis=1, keepdims=True)
        variance = (ranks**2).sum(axis=1, keepdims=True) / session_count
        return np.asarray(self._by_span(ranks) / np.sqrt(self._span_lengths * variance))


def _cross_sectional_t(total: np.ndarray, total_of_squares: np.ndarray, count: np.ndarray) -> np.ndarray:
    mean = total / count
    deviation = np.sqrt((total_of_squares - count * mean**2) / (count - 1))
    return np.where(count > 1, t_statistic(mean, deviation, count), np.nan)
