"""A book as the tables and counts that users read."""

import numpy as np
import pyarrow as pa

from newsalpha.trading.backtest.betas import ASSUMED_BETA
from newsalpha.trading.backtest.book import Book
from newsalpha.trading.backtest.daily import Trader
from newsalpha.trading.backtest.facts import BacktestFacts
from newsalpha.trading.costs.charges import Costs

# A position counts as illiquid under this price, or under this median value traded in a day.
PENNY_PRICE = 5
THIN_VALUE = 1e6


def positions(book: Book) -> pa.Table:
    columns = {
        "session": book.market.days[book.sessions],
        "company": book.market.names.take(book.companies),
        "weight": book.weights,
        "beta": np.nan_to_num(book.betas, nan=ASSUMED_BETA),
    }
    return _sorted(pa.table(columns), "session")


def returns(book: Book, costs: Costs) -> pa.Table:
    net = book.net_returns(costs)
    trading_costs = costs.trading_by_session(book.activity)
    if book.is_ruined:
        trading_costs[-1] = book.gross_returns[-1] - net[-1]
    columns = {
        "session": book.days,
        "gross": book.gross_returns,
        "net": net,
        "market": book.index_returns,
        "risk_free": book.risk_free,
        "beta": book.portfolio_betas,
        "traded": book.traded,
        "trading_cost": trading_costs,
        "borrow_cost": costs.borrowing_by_session(book.activity),
        "positions": np.diff(book.activity.position_bounds),
    }
    return pa.table(columns)


class TradeHistory:
    """A book's positions, grouped into trades. A trade is an unbroken run of sessions on one side of one company."""

    def __init__(self, book: Book) -> None:
        self._book = book
        market = book.market

        # By position. The market's last session has no next one, so what is held from it earns nothing.
        self._has_next = book.sessions + 1 < len(market.days)
        self._next_sessions = np.minimum(book.sessions + 1, len(market.days) - 1)
        self._stock_returns = market.returns[self._next_sessions, book.companies] * self._has_next

        by_company = np.lexsort((book.sessions, book.companies))
        is_other_company = np.diff(book.companies[by_company], prepend=-1) != 0
        follows_a_gap = np.diff(book.sessions[by_company], prepend=-1) != 1
        is_other_side = np.diff(np.sign(book.weights[by_company]), prepend=0) != 0
        starts_trade = is_other_company | follows_a_gap | is_other_side
        ends_trade = np.roll(starts_trade, -1)
        self._trade_of_position = np.empty(len(by_company), np.int64)
        self._trade_of_position[by_company] = np.cumsum(starts_trade) - 1

        # By trade.
        self._first_positions = by_company[starts_trade]
        self._last_positions = by_company[ends_trade]
        self._entered_on = market.days[book.sessions[self._first_positions]]

    def trades(self) -> pa.Table:
        """Make a row for each trade."""
        market = self._book.market
        companies = self._book.companies[self._first_positions]
        sides = np.sign(self._book.weights[self._first_positions])
        exit_sessions = self._next_sessions[self._last_positions]
        is_open = ~self._has_next[self._last_positions]
        has_exit_price = market.has_price[exit_sessions, companies]
        log_returns = np.bincount(self._trade_of_position, np.log1p(self._stock_returns))
        columns = {
            "company": market.names.take(companies),
            "side": np.where(sides > 0, "long", "short"),
            "entered_on": self._entered_on,
            "left_on": pa.array(market.days[exit_sessions], mask=is_open),
            "gross_return": sides * np.expm1(log_returns),
            "exit": np.select([is_open, has_exit_price], ["open", "sold"], "no_price"),
        }
        return _sorted(pa.table(columns), "entered_on")

    def profits(self, costs: Costs) -> pa.Table:
        """Make a row for each position, with what it earned by the next session over cash and after costs."""
        book = self._book
        market = book.market
        interest_forgone = book.weights * market.risk_free[self._next_sessions]
        carry = (interest_forgone + costs.borrowing_by_position(book.activity)) * self._has_next
        columns = {
            "session": market.days[book.sessions],
            "company": market.names.take(book.companies),
            "entered_on": self._entered_on[self._trade_of_position],
            "signalled_on": book.signalled_on,
            "strength": book.strengths,
            "profit": book.weights * self._stock_returns - carry - costs.trading_by_position(book.activity),
        }
        return _sorted(pa.table(columns), "session")


def facts(trader: Trader, book: Book, costs: Costs) -> BacktestFacts:
    """Count the signals that could not be traded, and the positions that rest on an assumption."""
    market = book.market
    signal_rows = trader.scores.signals(book.rule).index
    entries = trader.prepared.entries(book.rule)
    is_signal = entries.has_price & np.isin(np.arange(len(entries.has_price)), signal_rows)

    is_short = trader.scores.strengths(book.rule.is_by_confidence) < 0
    would_sell_short = is_signal & is_short & entries.is_tradeable & (book.rule.side != "long")

    without_value = 0
    if book.rule.weights == "value":
        without_value = int(np.isnan(market.market_values(book.sessions, book.companies)).sum())

    recent = market.liquidity.before(market.names.take(book.companies), market.numbers[book.sessions])
    is_illiquid = (recent.last_prices < PENNY_PRICE) | (recent.median_traded_values < THIN_VALUE)
    return BacktestFacts(
        signals=len(signal_rows),
        signals_without_price=len(signal_rows) - int(is_signal.sum()),
        signals_not_tradeable=int((is_signal & ~entries.is_tradeable).sum()),
        positions_carried_without_price=int((~market.has_price[book.sessions, book.companies]).sum()),
        positions_with_assumed_beta=int(np.isnan(book.betas).sum()),
        positions_with_assumed_value=without_value,
        illiquid_share=_mean_or_zero(is_illiquid),
        mean_hedge=_mean_or_zero(book.hedges),
        cost_bps=costs.mean_trading_bps(book.activity),
        borrow_bps=costs.mean_borrowing_bps(book.activity),
        least_cost_bps=costs.cost_bps,
        impact_bps=costs.mean_impact_bps(book.activity),
        share_without_spread=costs.share_without_spread(book.activity),
        has_spreads=costs.has_spreads(book.activity),
        price_levels_are_assumed=bool(book.rule.min_price) and market.liquidity.price_levels == "assumed",
        signals_not_borrowable=int((would_sell_short & ~entries.can_borrow).sum()),
        borrow_rows_without_company=trader.conditions.lending.rows_without_company,
        rebalance=_chosen_rates(trader),
    )


def _chosen_rates(trader: Trader) -> dict[str, float]:
    rates = trader.chosen_rates
    if rates is None:
        return {}
    changes = np.flatnonzero(np.diff(rates, prepend=0))
    return {str(trader.market.days[session]): float(rates[session]) for session in changes}


def _mean_or_zero(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0


def _sorted(table: pa.Table, day_column: str) -> pa.Table:
    return table.sort_by([(day_column, "ascending"), ("company", "ascending")])
