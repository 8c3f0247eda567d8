"""What the recorded targets earned."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.scores import days_of
from newsalpha.trading.scoring.held import HEDGE


def places_in(market: Market, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Find the market's row and column for each `session` and `company`."""
    companies = pc.index_in(pa.array(rows.company, pa.string()), market.names)
    return np.searchsorted(market.days, days_of(rows)), np.array(companies, np.int64)


class Realised:
    """The record's positions on those of its `days` that have prices. An order that finds no price is not filled."""

    def __init__(self, rows: pd.DataFrame, days: np.ndarray, market: Market) -> None:
        self._market = market
        self._sessions = np.searchsorted(market.days, days)
        rows = rows[np.isin(days_of(rows), days)]
        is_hedge = rows.company == HEDGE
        self._hedges = np.zeros(len(market.days))
        self._hedges[np.searchsorted(market.days, days_of(rows[is_hedge]))] = rows.weight[is_hedge]

        self.held = np.zeros(market.returns.shape)  # by session and company
        self.held[places_in(market, rows[~is_hedge])] = rows.weight[~is_hedge]
        for session in self._sessions:
            is_stuck = ~market.has_price[session]
            held_before = self.held[session - 1] * market.is_listed[session] if session else 0.0
            self.held[session] = np.where(is_stuck, held_before, self.held[session])

    def next_excess_returns(self, sessions: np.ndarray, companies: np.ndarray) -> np.ndarray:
        """Find what each stock earned over cash by the next session, or zero if that has no prices yet."""
        market = self._market
        following = np.minimum(sessions + 1, len(market.days) - 1)
        return np.asarray((market.returns[following, companies] - market.risk_free[following]) * (following > sessions))

    def returns(self) -> pd.Series:
        """Work out the gross return of each recorded session's positions, under the session in which it is earned."""
        market = self._market
        sessions = self._sessions[self._sessions + 1 < len(market.days)]
        cash = market.risk_free[sessions + 1]
        of_stocks = (self.held[sessions] * (market.returns[sessions + 1] - cash[:, None])).sum(axis=1)
        of_hedge = self._hedges[sessions] * (market.index_returns[sessions + 1] - cash)
        return pd.Series(cash + of_stocks + of_hedge, index=market.days[sessions + 1])
