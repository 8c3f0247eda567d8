"""The study's rule at several sizes of capital, each with its own impact and its own caps."""

import numpy as np
import pyarrow as pa

from newsalpha.core.statistics.performance import ratios_of
from newsalpha.core.statistics.ratios import BASIS_POINTS, SESSIONS_A_YEAR
from newsalpha.settings import Backtest
from newsalpha.storage.schemas import SCHEMAS
from newsalpha.trading.backtest.daily import Trader
from newsalpha.trading.costs.charges import Costs

_DOLLARS = (1e4, 1e5, 3e5, 1e6, 3e6, 1e7, 3e7, 1e8, 3e8, 1e9, 1e10)


def capacity_table(trader: Trader, rule: Backtest) -> pa.Table:
    """Make a row for each capital, and first one for 0, which has no impact and no cap."""
    conditions = trader.conditions
    unit = 10 ** round(np.log10(conditions.per_dollar))
    capitals = sorted({0.0, rule.capital or 0.0, *(dollars * unit for dollars in _DOLLARS)})
    rows = [_row(trader, rule.model_copy(update={"capital": capital or None})) for capital in capitals]
    schema = SCHEMAS["capacity"]
    columns = {name: np.array([row[name] for row in rows]) for name in schema.names}
    return pa.table({name: pa.array(values, mask=~np.isfinite(values)) for name, values in columns.items()})


def _row(trader: Trader, rule: Backtest) -> dict[str, float]:
    costs = Costs.of_rule(rule, trader.conditions)
    book = trader.trade(rule, costs)
    net = ratios_of(book.net_returns(costs), book.risk_free, book.expected())
    capital = rule.capital or 0.0
    return {
        "capital": capital,
        "invested": np.abs(book.weights).sum() / book.session_count,
        "turnover": book.traded.mean() / 2,
        "cost_bps": costs.mean_trading_bps(book.activity),
        "alpha_bps": float(net.alpha_bps),
        "alpha_t": float(net.alpha_t),
        "sharpe": float(net.sharpe),
        "annual_profit": float(net.alpha_bps) / BASIS_POINTS * SESSIONS_A_YEAR * capital,
    }
