"""Tests for drift. Each sets a measure of the last sessions against that measure's own past.

The past holds the study's seasons and bursts, so the limits allow for them without a model of either.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse, special

from newsalpha.analysis.monitor import measures
from newsalpha.analysis.monitor.alarms import CHANCE_AT_ONE_LOOK, Watch
from newsalpha.analysis.monitor.measures import WINDOW
from newsalpha.analysis.monitor.results import Check, Series
from newsalpha.analysis.report.plain import days as listed_days
from newsalpha.analysis.report.plain import numbers
from newsalpha.trading.backtest.scores import days_of

PAST = 500  # sessions
_FEWEST_PAST = 60
_FREEDOM_A_WINDOW = 0.6  # overlapping windows give 1.5 degrees of freedom each, and one side has 0.4 of those
_SHOWN_PAST = 120
_MOST_TEXTS = 5000  # of a month; more would not make the vocabulary surer


@dataclass(frozen=True, kw_only=True)
class Test:
    title: str
    # A change must be at least this large, however steady the measure has been. None means that it is never an alarm.
    least_fall: float | None
    least_rise: float | None
    shown: Callable[[np.ndarray], np.ndarray] = np.asarray  # in the units of the title


_BY_HALF = float(np.log(1.5))
TESTS = {
    "volume": Test(title="Items a session", least_fall=_BY_HALF, least_rise=float(np.log(2)), shown=np.expm1),
    "coverage": Test(title="Usual companies in the news, over those expected", least_fall=0.2, least_rise=None),
    "vocabulary": Test(title="Distance from the usual words", least_fall=None, least_rise=0.15),
    "score_level": Test(title="Mean score, in usual sizes", least_fall=0.5, least_rise=0.5),
    "score_spread": Test(title="Mean size of a score", least_fall=_BY_HALF, least_rise=_BY_HALF, shown=np.exp),
}


class Limits(NamedTuple):
    """By session. A limit is NaN where the past is too short, and on a side that raises no alarm."""

    usual: np.ndarray
    lows: np.ndarray
    highs: np.ndarray

    def are_passed_by(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((values < self.lows) | (values > self.highs))


def limits_of(values: np.ndarray, test: Test) -> Limits:
    """Work out each session's limits, from the windows that ended before its own began."""
    padded = np.concatenate([np.full(PAST + WINDOW, np.nan), values])
    past = sliding_window_view(padded, PAST)[1 : len(values) + 1]
    counts = (~np.isnan(past)).sum(axis=1)
    counts = np.where(counts >= _FEWEST_PAST, counts, np.nan)
    usual = np.nansum(past, axis=1) / counts
    departures = np.nan_to_num(past - usual[:, None])

    windows = counts / WINDOW  # that do not overlap
    sides = (test.least_fall is not None) + (test.least_rise is not None)
    deviations = -special.stdtrit(_FREEDOM_A_WINDOW * windows, CHANCE_AT_ONE_LOOK / sides) * np.sqrt(1 + 1 / windows)

    def reach(of_side: np.ndarray, least: float | None) -> np.ndarray:
        """Each side has its own deviation, since bursts go up and silences go down."""
        deviation = np.sqrt(2 * (of_side**2).sum(axis=1) / counts)
        return np.asarray(np.maximum(deviations * deviation, least or np.nan))

    return Limits(
        usual=usual,
        lows=usual - reach(np.minimum(departures, 0), test.least_fall),
        highs=usual + reach(np.maximum(departures, 0), test.least_rise),
    )


def measure_news(days: np.ndarray, items: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Measure volume and coverage on these days, from a row for each item and company."""
    items = items[np.isin(days_of(items), days)]
    sessions = np.searchsorted(days, days_of(items))
    companies, names = pd.factorize(items.company)
    has_news = np.zeros((len(days), len(names)), bool)
    has_news[sessions, companies] = True
    yield "volume", measures.volume(np.bincount(sessions, minlength=len(days)))
    yield "coverage", measures.coverage(has_news)


def measure_vocabulary(days: np.ndarray, months: Iterable[pa.Table]) -> np.ndarray:
    """Measure the vocabulary on these days, from each month's `session` and cleaned `text`."""
    sums = np.zeros((len(days), measures.WORD_BUCKETS))
    counts = np.zeros(len(days))
    for month in months:
        wanted = np.flatnonzero(np.isin(month["session"].to_numpy(), days))
        sample = month.take(np.random.default_rng(0).permutation(wanted)[:_MOST_TEXTS])
        sessions = np.searchsorted(days, sample["session"].to_numpy())
        places = (sessions, np.arange(len(sample)))
        by_session = sparse.csr_array((np.ones(len(sample)), places), shape=(len(days), len(sample)))
        sums += (by_session @ measures.word_vectors(sample["text"])).toarray()
        counts += np.bincount(sessions, minlength=len(days))
    return measures.vocabulary(sums, counts)


def measure_scores(days: np.ndarray, scores: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Measure the level and the spread on these days, from rows of `session` and `strength`."""
    scores = scores[np.isin(days_of(scores), days)]
    sessions = np.searchsorted(days, days_of(scores))
    counts = np.bincount(sessions, minlength=len(days))
    is_before_scores = np.cumsum(counts) == 0
    counts = np.where(is_before_scores, np.nan, counts)
    sums = np.bincount(sessions, scores.strength, minlength=len(days))
    sizes = np.bincount(sessions, scores.strength.abs(), minlength=len(days))
    yield "score_level", measures.score_level(sums, sizes, counts)
    yield "score_spread", measures.score_spread(sizes, counts)


def judge(name: str, days: np.ndarray, values: np.ndarray, watch: Watch) -> tuple[Check, Series]:
    """Judge one measure at every look."""
    test = TESTS[name]
    limits = limits_of(values, test)
    shown = slice(max(int(np.searchsorted(days, watch.first)) - _SHOWN_PAST, 0), None)
    series = Series(
        title=test.title,
        sessions=listed_days(days[shown]),
        values=numbers(test.shown(values[shown])),
        lows=numbers(test.shown(limits.lows[shown])),
        highs=numbers(test.shown(limits.highs[shown])),
    )
    tested = np.flatnonzero(watch.stands(days) & ~np.isnan(values + limits.usual))
    if not len(tested):
        return Check(
            name=name, outcome="untested", detail="The past is too short, or the news too sparse, to tell."
        ), series

    def reading(session: int) -> str:
        value, usual = test.shown(np.array([values[session], limits.usual[session]]))
        return f"{test.title}: {value:,.3g} in the {WINDOW} sessions to {days[session]}, where {usual:,.3g} is usual."

    is_beyond = limits.are_passed_by(values)
    # A stretch beyond the limits that began before the watch is one alarm, which has been dealt with.
    stretches = np.cumsum(~is_beyond)
    is_dealt_with = np.isin(stretches, stretches[is_beyond & (days < watch.dealt_with_before)])
    raised = np.intersect1d(np.flatnonzero(is_beyond & ~is_dealt_with), tested)
    latest = reading(tested[-1])
    return watch.check(name, days[raised], alarm=reading(raised[-1]) if len(raised) else "", otherwise=latest), series
