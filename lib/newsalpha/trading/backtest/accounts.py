"""What a portfolio earns and trades in each session, before costs. All amounts are shares of that day's capital."""

from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel, kernel_part, unsigned
from newsalpha.trading.backtest.betas import ASSUMED_BETA
from newsalpha.trading.backtest.selection import Selection
from newsalpha.trading.backtest.signals import Signals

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

    # By position, and empty unless the accounts are itemised.
    companies: np.ndarray
    traded_to_hold: np.ndarray  # in its own session, to open it or to bring it back to its weight
    traded_to_close: np.ndarray  # in the next session, unless the company is held on

    trade_count: int  # a trade is an unbroken run of sessions on one side of one company
    total_size: float  # of all positions


@kernel
def keep_accounts(
    selection: Selection,
    signals: Signals,
    weights: np.ndarray,
    returns: np.ndarray,
    betas: np.ndarray,
    index_returns: np.ndarray,
    risk_free: np.ndarray,
    is_hedged: bool,
    is_itemised: bool,
) -> Accounts:
    """Go through the sessions: earn on the positions of the one before, and then trade to those of this one.

    The market's arrays are as in `Market`.
    """
    bounds, signal_rows = selection
    signal_bounds, _, _, signal_companies, _, _, signal_returns, signal_betas = signals
    session_count, company_count = returns.shape
    gross, traded, hedge_traded, shorts, beta, hedge = np.zeros((6, session_count + 1))
    item_count = len(weights) if is_itemised else 0
    companies = np.empty(item_count, np.int64)
    traded_to_hold = np.empty(item_count)
    traded_to_close = np.zeros(item_count)
    trade_count = 0
    total_size = 0.0
    most_held = 0
    for t in range(session_count):
        most_held = max(most_held, bounds[t + 1] - bounds[t])
    held = np.empty((2, most_held), unsigned)  # companies by place in a session, whose rows take turns
    next_returns = np.empty(most_held)
    drifted = np.zeros(company_count)  # each company's weight after the session's move and before its trades
    for t in range(session_count):
        first_old, first = bounds[max(t - 1, 0)], bounds[t]
        turn, turn_before = t & 1, ~t & 1
        gross[t] = session_return(weights[first_old:first], next_returns, hedge[t], index_returns[t], risk_free[t])
        capital = max(1 + gross[t], _LEAST_CAPITAL)
        per_capital = 1 / capital
        scale = capital if capital < _LITTLE_CAPITAL else 1.0
        for place in range(first - first_old):
            grown = weights[unsigned(first_old + place)] * (1 + next_returns[place])
            drifted[held[turn_before, place]] = grown * per_capital

        session_traded = session_shorts = session_beta = 0.0
        first_new = signal_bounds[t]
        next_session = min(t + 1, session_count - 1)  # what is held after the last earns nothing
        for place in range(bounds[t + 1] - first):
            position = unsigned(first + place)
            weight, row = weights[position], unsigned(signal_rows[position])
            company = held[turn, place] = unsigned(signal_companies[row])
            if row >= unsigned(first_new):  # a signal carries these, and is quicker to read than the market
                next_returns[place], next_beta = signal_returns[row], signal_betas[row]
            else:
                next_returns[place], next_beta = returns[next_session, company], betas[t + 1, company]
            weight_before, drifted[company] = drifted[company], 0.0
            is_new_or_reversed = weight * weight_before <= 0
            trade_count += is_new_or_reversed
            total_size += abs(weight)
            to_hold = abs(weight - weight_before) * scale
            session_traded += to_hold
            session_shorts += (abs(weight) - weight) / 2
            session_beta += weight * _or_assumed(next_beta)
            if is_hedged:  # the hedge is ordered before this session's price is known
                hedge[t + 1] += hedge_for(weight, betas[t, company])
            if is_itemised:
                companies[position], traded_to_hold[position] = company, to_hold

        # What still has a drifted weight has no new position, and is closed.
        for place in range(first - first_old):
            company = held[turn_before, place]
            to_close = abs(drifted[company]) * scale
            session_traded += to_close
            drifted[company] = 0
            if is_itemised:
                traded_to_close[first_old + place] = to_close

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
        companies=companies,
        traded_to_hold=traded_to_hold,
        traded_to_close=traded_to_close,
        trade_count=trade_count,
        total_size=total_size,
    )


@kernel_part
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


@kernel_part
def _or_assumed(beta: float) -> float:
    return ASSUMED_BETA if np.isnan(beta) else beta
