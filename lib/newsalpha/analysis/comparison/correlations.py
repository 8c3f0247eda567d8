"""The daily information coefficients of several runs: each on its own rows, and on those that it shares with the first.

A row is a company's session. All runs are held against the return over the first one's horizon. Each takes it from its
own entry, since a score that is known at the close must not be credited with the move from the open.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from newsalpha.analysis.comparison.runs import Run
from newsalpha.core.statistics.ranks import daily_ic
from newsalpha.inputs.market.entry import entry_prices
from newsalpha.inputs.market.history import History
from newsalpha.inputs.market.panel import by_session

_COMPANY_BITS = 32


class DailyCorrelations(NamedTuple):
    """Each series is indexed by session, and its mean is a rank correlation over all of its rows."""

    own: pd.Series
    shared: pd.Series  # the run's, on the rows that the first run has too
    first_shared: pd.Series  # the first run's, on the same rows
    shared_rows: int


class _Rows(NamedTuple):
    """The scores of a test period that have a forward return, in order of their keys."""

    keys: np.ndarray  # the session and the company in one number, which means the same in every run
    scores: np.ndarray
    returns: np.ndarray
    folds: np.ndarray

    def correlations(self, chosen: np.ndarray | slice) -> pd.Series:
        days = self.keys[chosen] >> _COMPANY_BITS
        found = daily_ic(days, self.scores[chosen], self.returns[chosen], self.folds[chosen])
        # A score that never varies has ranked nothing, rightly or wrongly.
        return pd.Series(np.nan_to_num(found.pooled), index=found.days.astype("datetime64[D]"))


def daily_correlations(runs: Sequence[Run]) -> list[DailyCorrelations]:
    """Correlate each run's scores with the returns that followed. Runs with the same scores share the work."""
    reader = _Reader(horizon=runs[0].horizon)
    first = reader.rows_of(runs[0])
    of_first = first.correlations(slice(None))
    found = {_inputs_of(runs[0]): DailyCorrelations(of_first, of_first, of_first, len(first.keys))}
    for run in runs:
        if _inputs_of(run) in found:
            continue
        rows = reader.rows_of(run)
        own = rows.correlations(slice(None))
        if np.array_equal(rows.keys, first.keys):
            found[_inputs_of(run)] = DailyCorrelations(own, own, of_first, len(rows.keys))
        else:
            _, in_run, in_first = np.intersect1d(rows.keys, first.keys, assume_unique=True, return_indices=True)
            shared = rows.correlations(in_run)
            found[_inputs_of(run)] = DailyCorrelations(own, shared, first.correlations(in_first), len(in_run))
    return [found[_inputs_of(run)] for run in runs]


def _scores_table(run: Run) -> str:
    return "predictions" if run.has("predictions") else "signals"


def _market_of(run: Run) -> tuple[str, ...]:
    digests = (run.source(table).manifest.written[table].digest for table in ("sessions", "prices", "index"))
    return (run.entry, *digests)


def _inputs_of(run: Run) -> tuple[str, ...]:
    table = _scores_table(run)
    return (run.source(table).manifest.written[table].digest, *_market_of(run))


class _Reader:
    """Reads one run after another. It keeps the last prices, which the next run is likely to share."""

    def __init__(self, horizon: int) -> None:
        self._horizon = horizon
        self._company_numbers: dict[str, int] = {}
        self._histories: dict[tuple[str, ...], History] = {}

    def rows_of(self, run: Run) -> _Rows:
        """Average the scores of each company's session, and look up the return over the index that followed."""
        if _scores_table(run) == "predictions":
            items = run.read("predictions", ["company", "session", "score", "fold", "part", "headline"])
            items = items.filter(pc.field("headline") & (pc.field("part") == "test"))
            folds = items["fold"].to_numpy()
        else:
            items = run.read("signals", ["company", "session", "score"])
            folds = np.zeros(len(items), int)
        companies = items["company"].combine_chunks().dictionary_encode()
        codes = companies.indices.to_numpy()
        days = items["session"].to_numpy().astype("datetime64[D]")

        item_keys = days.astype(np.int64) << _COMPANY_BITS | self._numbers_of(companies.dictionary.to_pylist())[codes]
        keys, firsts, row_of_item = np.unique(item_keys, return_index=True, return_inverse=True)
        scores = np.bincount(row_of_item, items["score"].to_numpy()) / np.bincount(row_of_item)

        history = self._history_of(run)
        owners = history.prices.owners(companies.dictionary)[codes[firsts]]
        numbers = run.sessions().number_of(days[firsts])
        returns = history.move(owners, numbers, numbers + self._horizon)
        is_known = ~np.isnan(scores + returns + history.prices.at(owners, numbers))
        return _Rows(keys[is_known], scores[is_known], returns[is_known], folds[firsts][is_known])

    def _numbers_of(self, companies: list[str]) -> np.ndarray:
        known = self._company_numbers
        return np.array([known.setdefault(company, len(known)) for company in companies], np.int64)

    def _history_of(self, run: Run) -> History:
        market = _market_of(run)
        if market not in self._histories:
            index = by_session(run.read("index"), run.entry, len(run.sessions()))
            self._histories = {market: History(prices=entry_prices(run, run.entry), index=index)}
        return self._histories[market]
