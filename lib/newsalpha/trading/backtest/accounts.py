"""What a portfolio earns and trades in each session, before costs. All amounts are shares of that day's capital."""

from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel
from newsalpha.trading.backtest.betas import ASSUMED_BETA
from newsalpha.trading.backtest.selection import Selection, Signals

_LEAST_CAPITAL = 1e-12  # what is left after a total loss, so that it can be divided by
# Trades are shares of the capital that a session leaves, and their cost is taken from its return. That is near enough,
# but has no bound as capital vanishes. So where less than this is left, they are shares of the capital it began with.
_LITTLE_CAPITAL = 0.5


class Accounts(NamedTuple):
    # By session, with one entry more for what is held after the last.
    gross: np.ndarray
    traded: np.ndarray
    hedge_traded: np.ndarray
    shorts: np.ndarray  # these three are what is held into the session
    beta: np.ndarray
    hedge: np.ndarray

    # By position.
    traded_to_hold: np.ndarray  # in its own session, to open it or to bring it back to its weight
    traded_to_close: np.ndarray  # in the next session, unless the company is held on

    trade_count: int  # a trade is an unbroken run of sessions on one side of one company


class Stocks(NamedTuple):
    """By position: its company, that company's return in the next session, and its beta as known before that."""

    companies: np.ndarray
    returns: np.ndarray
    betas: np.ndarray


@kernel
def stocks_of(selection: Selection, signals: Signals, returns: np.ndarray, betas: np.ndarray) -> Stocks:
    """Look the positions up. A signal carries its first session's values, which are quicker to read than the market."""
    bounds, signal_rows = selection
    stocks = Stocks(np.empty(len(signal_rows), np.int64), np.zeros(len(signal_rows)), np.empty(len(signal_rows)))
    for t in range(len(bounds) - 1):
        first_new = signals.bounds[t]
        for position in range(bounds[t], bounds[t + 1]):
            row = signal_rows[position]
            company = signals.companies[row]
            stocks.companies[position] = company
            is_new = row >= first_new
            stocks.betas[position] = signals.betas[row] if is_new else betas[t + 1, company]
            if t + 1 < len(returns):
                stocks.returns[position] = signals.returns[row] if is_new else returns[t + 1, company]
    return stocks


@kernel
def keep_accounts(
    bounds: np.ndarray,
    stocks: Stocks,
    weights: np.ndarray,
    betas: np.ndarray,
    index_returns: np.ndarray,
    risk_free: np.ndarray,
    is_hedged: bool,
) -> Accounts:
    """Go through the sessions: earn on the positions of the one before, and then trade to those of this one.

    `bounds[t]` is the first position of session t. The market's arrays are as in `Market`.
    """
    companies, returns, next_betas = stocks
    session_count, company_count = len(index_returns), betas.shape[1]
    gross, traded, hedge_traded, shorts, beta, hedge = np.zeros((6, session_count + 1))
    traded_to_hold = np.zeros(len(weights))
    traded_to_close = np.zeros(len(weights))
    trade_count = 0
    drifted = np.zeros(company_count)  # each company's weight after the session's move and before its trades
    for t in range(session_count):
        old_positions = range(bounds[max(t - 1, 0)], bounds[t])
        old = slice(old_positions.start, old_positions.stop)
        gross[t] = session_return(weights[old], returns[old], hedge[t], index_returns[t], risk_free[t])
        capital = max(1 + gross[t], _LEAST_CAPITAL)
        scale = capital if capital < _LITTLE_CAPITAL else 1.0
        for row in old_positions:
            drifted[companies[row]] = weights[row] * (1 + returns[row]) / capital

        session_traded = session_shorts = session_beta = 0.0
        for row in range(bounds[t], bounds[t + 1]):
            company = companies[row]
            weight = weights[row]
            is_new_or_reversed = weight * drifted[company] <= 0
            trade_count += is_new_or_reversed
            traded_to_hold[row] = abs(weight - drifted[company]) * scale
            session_traded += traded_to_hold[row]
            drifted[company] = 0
            session_shorts += max(-weight, 0.0)
            session_beta += weight * _or_assumed(next_betas[row])
            if is_hedged:  # the hedge is ordered before this session's price is known
                hedge[t + 1] += hedge_for(weight, betas[t, company])

        # What still has a drifted weight has no new position, and is closed.
        for row in old_positions:
            traded_to_close[row] = abs(drifted[companies[row]]) * scale
            session_traded += traded_to_close[row]
            drifted[companies[row]] = 0

        traded[t] = session_traded
        shorts[t + 1] = session_shorts
        beta[t + 1] = session_beta + hedge[t + 1]
        drifted_hedge = hedge[t] * (1 + index_returns[t]) / capital
        hedge_traded[t] = abs(hedge[t + 1] - drifted_hedge) * scale
    return Accounts(
        gross=gross,
        traded=traded,
        hedge_traded=hedge_traded,
        shorts=shorts,
        beta=beta,
        hedge=hedge,
        traded_to_hold=traded_to_hold,
        traded_to_close=traded_to_close,
        trade_count=trade_count,
    )


@kernel
def session_return(
    weights: np.ndarray, returns: np.ndarray, hedge: float, index_return: float, risk_free: float
) -> float:
    """Find what these positions, the hedge and the cash beside them earn."""
    earned = risk_free + hedge * (index_return - risk_free)
    for row in range(len(weights)):
        earned += weights[row] * (returns[row] - risk_free)
    return earned


@kernel
def hedge_for(weight: float, beta: float) -> float:
    return -weight * _or_assumed(beta)


@kernel
def _or_assumed(beta: float) -> float:
    return ASSUMED_BETA if np.isnan(beta) else beta
