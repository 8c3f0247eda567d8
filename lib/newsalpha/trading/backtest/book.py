"""The result of trading by one rule."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from newsalpha.core.statistics.ratios import benchmark
from newsalpha.settings import Backtest
from newsalpha.trading.backtest.accounts import Accounts
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.selection import Selection
from newsalpha.trading.backtest.signals import Signals
from newsalpha.trading.costs.activity import Activity
from newsalpha.trading.costs.charges import Costs


@dataclass(frozen=True, kw_only=True)
class Book:
    """The positions that a rule took, and their accounts. A position is one company, held for one session.

    Costs change no position unless they ruin it, so a book holds none, and can be charged with any.
    """

    market: Market
    rule: Backtest
    signals: Signals
    selection: Selection
    weights: np.ndarray  # each position's share of capital
    accounts: Accounts
    session_count: int  # the market's first sessions, until the scores have ended and nothing is held
    is_ruined: bool = False  # its last session loses all capital

    # By position.

    @property
    def companies(self) -> np.ndarray:
        """Each position's column in the market."""
        return self.accounts.companies

    @property
    def sessions(self) -> np.ndarray:
        """Each position's row in the market."""
        return self.activity.sessions

    @property
    def strengths(self) -> np.ndarray:
        return np.asarray(self.signals.strengths[self.selection.signal_rows])

    @property
    def signalled_on(self) -> np.ndarray:
        """The day of the signal behind each position."""
        entry_sessions = self.signals.sessions[self.selection.signal_rows]
        return np.asarray(self.market.days[entry_sessions - self.rule.delay])

    @property
    def betas(self) -> np.ndarray:
        """Each position's beta as it was known after its session, or NaN."""
        return np.asarray(self.market.betas[self.sessions + 1, self.companies])

    # By session.

    @property
    def days(self) -> np.ndarray:
        return self.market.days[: self.session_count]

    @property
    def index_returns(self) -> np.ndarray:
        return self.market.index_returns[: self.session_count]

    @property
    def risk_free(self) -> np.ndarray:
        return self.market.risk_free[: self.session_count]

    @property
    def gross_returns(self) -> np.ndarray:
        return self.accounts.gross[: self.session_count]

    @property
    def traded(self) -> np.ndarray:
        return self.activity.traded

    @property
    def portfolio_betas(self) -> np.ndarray:
        return self.accounts.beta[: self.session_count]

    @property
    def hedges(self) -> np.ndarray:
        return self.accounts.hedge[: self.session_count]

    def expected(self) -> np.ndarray:
        """Find what the book's exposure to the market would have earned by itself."""
        return benchmark(self.portfolio_betas, self.index_returns, self.risk_free)

    def net_returns(self, costs: Costs) -> np.ndarray:
        """Take the costs from each session's return. In a session of ruin they take what is left, and no more."""
        net = costs.net_returns(self.gross_returns, self.activity)
        if self.is_ruined:
            net[-1] = min(net[-1], -1)
        return net

    @cached_property
    def activity(self) -> Activity:
        """What costs are charged on."""
        count = self.session_count
        activity = Activity(
            company_names=self.market.names,
            session_numbers=self.market.numbers[:count],
            nights=self.market.nights[:count],
            traded=self.accounts.traded[:count],
            hedge_traded=self.accounts.hedge_traded[:count],
            shorts=self.accounts.shorts[:count],
            position_bounds=self.selection.bounds[: count + 1],
            companies=self.companies,
            weights=self.weights,
            traded_to_hold=self.accounts.traded_to_hold,
            traded_to_close=self.accounts.traded_to_close,
        )
        return activity.without_last_session_charged() if self.is_ruined else activity
