"""The daily backtest: signals in; positions, trades and returns out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.backtest import kernels
from newsalpha.backtest.market import Market, held_returns
from newsalpha.settings import Backtest

BPS = 1e-4


@dataclass
class Portfolio:
    positions: pa.Table
    trades: pa.Table
    returns: pa.Table
    counts: dict[str, int]


def run_daily(
    signals: pd.DataFrame, market: Market, start: np.datetime64, end: np.datetime64, settings: Backtest
) -> Portfolio:
    """Trade from the close of `start` until `end`, and then until nothing is held.

    A session's costs are those of the trades at its close.
    """
    first = int(np.searchsorted(market.days, start))
    days, closes, risk_free = market.days[first:], market.closes[first:], market.risk_free[first:]
    has_price, stock_returns = ~np.isnan(closes), held_returns(closes)

    signals = signals.sort_values("session", kind="stable")
    signal_days = signals.session.to_numpy().astype("datetime64[D]")
    is_inside = np.isin(signal_days, days)
    signal_sessions = np.searchsorted(days, signal_days[is_inside])
    signal_companies = market.identifiers.numbers(pa.array(signals.company, pa.string()))[is_inside].astype(np.int64)
    bounds, companies, sides = kernels.select_positions(
        np.searchsorted(signal_sessions, np.arange(len(days) + 1)),
        signal_companies,
        signals.strength.to_numpy(float)[is_inside],
        has_price,
        market.is_listed[first:],
        settings.max_positions,
        settings.hold,
    )
    sessions, weights = np.repeat(np.arange(len(days)), np.diff(bounds)), sides / settings.max_positions
    betas = kernels.past_betas(sessions + first, companies, np.ascontiguousarray(market.closes.T), market.index)
    counts = {
        "signals": len(signals),
        "signals_without_price": len(signals) - int(has_price[signal_sessions, signal_companies].sum()),
        "positions_carried_without_price": int((~has_price[sessions, companies]).sum()),
        "positions_with_assumed_beta": int(np.isnan(betas).sum()),
    }
    betas = np.nan_to_num(betas, nan=1.0)

    def held_overnight(values: np.ndarray) -> np.ndarray:
        return np.bincount(sessions + 1, values, len(days) + 1)[:-1].astype(float)

    # Capital is first put up at the first close, so that session earns no interest.
    risk_free = np.where(np.arange(len(days)) > 0, risk_free, 0.0)
    gross, traded = kernels.account(bounds, companies, weights, stock_returns, risk_free)
    nights = np.diff(days, prepend=days[:1]).astype(int)
    trading_cost = traded * settings.cost_bps * BPS
    borrow_cost = held_overnight(np.maximum(-weights, 0)) * settings.borrow_bps * BPS * nights / 360
    returns = {
        "session": days,
        "gross": gross,
        "net": gross - trading_cost - borrow_cost,
        "market": np.where(nights > 0, held_returns(market.index)[first:], 0.0),
        "risk_free": risk_free,
        "beta": held_overnight(weights * betas),
        "traded": traded,
        "trading_cost": trading_cost,
        "borrow_cost": borrow_cost,
        "positions": np.diff(bounds),
    }
    # Prices may run on long after the news, and those idle days would water down every figure.
    active = max(np.searchsorted(days, end), sessions.max(initial=0)) + 2
    names = market.identifiers.names(companies)
    positions = pa.table({"session": days[sessions], "company": names, "weight": weights, "beta": betas})
    trades = _trades(sessions, companies, sides, names, days, has_price, stock_returns)
    return Portfolio(
        positions.sort_by([("session", "ascending"), ("company", "ascending")]),
        trades,
        pa.table(returns).slice(0, active),
        counts,
    )


def _trades(
    sessions: np.ndarray,
    companies: np.ndarray,
    sides: np.ndarray,
    names: pa.Array,
    days: np.ndarray,
    has_price: np.ndarray,
    returns: np.ndarray,
) -> pa.Table:
    """A trade is an unbroken run of sessions on one side of one company."""
    order = np.lexsort((sessions, companies))
    sessions, companies, sides = sessions[order], companies[order], sides[order]
    opens = (
        (np.diff(companies, prepend=-1) != 0) | (np.diff(sessions, prepend=-2) != 1) | (np.diff(sides, prepend=0) != 0)
    )
    entries, lasts = np.flatnonzero(opens), np.flatnonzero(np.roll(opens, -1))
    next_sessions, has_next = np.minimum(sessions + 1, len(days) - 1), sessions + 1 < len(days)
    growth = np.exp(np.bincount(np.cumsum(opens) - 1, np.log1p(returns[next_sessions, companies] * has_next)))
    exits = np.where(has_price[next_sessions, companies], "sold", "no_price")
    trades = {
        "company": names.take(order[entries]),
        "side": np.where(sides[entries] > 0, "long", "short"),
        "entered_on": days[sessions[entries]],
        "left_on": pa.array(days[next_sessions[lasts]], mask=~has_next[lasts]),
        "gross_return": sides[entries] * (growth - 1),
        "exit": np.where(has_next, exits, "open")[lasts],
    }
    return pa.table(trades).sort_by([("entered_on", "ascending"), ("company", "ascending")])
