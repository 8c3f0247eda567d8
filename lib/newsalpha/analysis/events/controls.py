"""For each score: the return that followed, and what was known anyway. Returns are in units of past volatility."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.analysis.events.windows import layout_of
from newsalpha.engine.tables import Tables
from newsalpha.inputs.market.history import SPANS, History
from newsalpha.inputs.market.panel import Panel, by_session, session_returns

# In standard deviations.
CLIP = 4
FAULT = 20  # a larger move is more likely a fault in the prices
_SAME_DAY_CLIPS = (0.5, 1, 2, CLIP, FAULT)

_ASSUMED_VOLATILITY = 0.02  # where no stock's is known
_PRIOR_SESSIONS = 20  # of zero return, which pull a short track record toward zero
_LARGEST_DAILY_RETURN = 0.5  # in a track record
_ROUNDING = 1e-9  # scores that vary by a smaller share of their mean are constant


def clipped(values: np.ndarray, limit: float = CLIP) -> np.ndarray:
    return np.asarray(np.clip(values, -limit, limit))


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """The prices around some events, each a company and a session. Every result has a row for each event."""

    tables: Tables
    entry: str
    companies: pa.StringArray
    numbers: np.ndarray  # of the sessions

    @cached_property
    def _histories(self) -> dict[str, History]:
        prices = self.tables.read("prices", ["company", "number", "close", "open"])
        index = self.tables.read("index")
        session_count = len(self.tables.sessions())
        return {
            column: History(prices=Panel.of(prices, column), index=by_session(index, column, session_count))
            for column in ("close", "open")
        }

    @property
    def history(self) -> History:
        """That of the price at which the study enters."""
        return self._histories[self.entry]

    @cached_property
    def owners(self) -> np.ndarray:
        """Each event's company, as the panels number them."""
        return self.history.prices.owners(self.companies)

    @cached_property
    def volatility(self) -> np.ndarray:
        """The daily volatility before each event. A stock with too short a history gets the median of the others."""
        volatility = self.history.volatility(self.owners, self.numbers)
        is_unknown = np.isnan(volatility)
        typical = _ASSUMED_VOLATILITY if is_unknown.all() else np.nanmedian(volatility)
        return np.where(is_unknown, typical, volatility)

    def forward(self, horizon: int) -> np.ndarray:
        """Measure the return over the index in the next sessions, unscaled. It is NaN without a price to enter at."""
        has_price = ~np.isnan(self.history.prices.at(self.owners, self.numbers))
        moves = self.history.move(self.owners, self.numbers, self.numbers + horizon)
        return np.where(has_price, moves, np.nan)

    @cached_property
    def same_day(self) -> np.ndarray:
        """The return over the index that ends at the entry."""
        return np.asarray(self.history.move(self.owners, self.numbers - 1, self.numbers) / self.volatility)

    def open_to_close(self, numbers: np.ndarray) -> np.ndarray:
        """Measure the return from the open in one session of each event, unscaled and over the index's if known."""
        opens = self._histories["open"]
        closes = self._histories["close"]
        stock_growth = closes.prices.at(self.owners, numbers) / opens.prices.at(self.owners, numbers)
        index_growth = np.nan_to_num(closes.index / opens.index, nan=1).take(numbers, mode="clip")
        return np.asarray(stock_growth - index_growth)

    def price_controls(self) -> np.ndarray:
        """Make columns of the same day's move, of earlier moves and of volatility.

        The same day's move comes at several clips, so that its effect need not be a straight line.
        """
        columns = [clipped(self.same_day, limit) for limit in _SAME_DAY_CLIPS]
        columns += [clipped(move / self.volatility) for move in self._other_known_moves()]
        columns.append(np.log(self.volatility))
        return np.nan_to_num(np.column_stack(columns))

    def _other_known_moves(self) -> list[np.ndarray]:
        history = self.history
        day_before = self.numbers - 1
        moves = [history.move(self.owners, day_before - span, day_before) / np.sqrt(span) for span in SPANS.values()]
        moves.append(session_returns(history.index)[self.numbers])
        if self.entry == "open":  # the last close is known too, and news retells the move to it
            closes = self._histories["close"]
            to_last_close = closes.move(self.owners, day_before - 1, day_before)
            overnight = history.prices.at(self.owners, self.numbers) / closes.prices.at(self.owners, day_before) - 1
            moves += [to_last_close, overnight]
        return moves

    def track_record(self) -> np.ndarray:
        """Measure the company's mean return over the index in all of its earlier sessions."""
        prices = self.history.prices
        _, number_of_value = layout_of(prices)
        stock_returns = session_returns(prices.values)[: len(number_of_value)]
        index_returns = session_returns(self.history.index).take(number_of_value, mode="clip")
        daily = clipped(stock_returns - index_returns, _LARGEST_DAILY_RETURN)
        running_totals = np.cumsum(np.nan_to_num(daily))
        running_counts = np.cumsum(~np.isnan(daily))

        offsets = prices.offsets[self.owners]
        before_first = prices.firsts[self.owners] - 1
        starts = offsets + before_first
        ends = offsets + np.clip(self.numbers - 1, before_first, prices.lasts[self.owners])
        totals = running_totals[ends] - running_totals[starts]
        counts = running_counts[ends] - running_counts[starts]
        means = totals / (counts + _PRIOR_SESSIONS)
        return clipped(means / self.volatility, limit=1)


def standardised(scores: pd.Series, folds: pd.Series) -> np.ndarray:
    """Scale scores to mean 0 and deviation 1 in each fold, since a refit may move them all. A constant becomes zero."""
    by_fold = scores.groupby(folds)
    means = by_fold.transform("mean")
    deviations = by_fold.transform("std")
    varies = deviations > _ROUNDING * means.abs()
    return np.asarray(((scores - means) / deviations).where(varies, 0))


def usual_scores(events: pd.DataFrame, validation: pd.DataFrame) -> np.ndarray:
    """Find the company's mean standardised score in the fold's sessions before each event, or 0 if it has had none.

    Its later scores would not do: they retell the very returns that are to be predicted.
    """
    columns = ["fold", "company", "score"]
    rows = pd.concat([validation[columns], events[columns]], ignore_index=True)
    scores = pd.Series(standardised(rows.score, rows.fold))
    by_company = scores.groupby([rows.fold, rows.company])
    earlier_totals = by_company.cumsum() - scores
    means = earlier_totals / by_company.cumcount().clip(lower=1)
    return means.to_numpy()[len(validation) :]
