"""Where the profit came from. A profit is net, over cash, and a share of that day's capital."""

from collections.abc import Callable
from datetime import date

import msgspec
import numpy as np
import pandas as pd

from newsalpha.analysis.report.drivers import TradeNews
from newsalpha.analysis.report.performance import PortfolioFigures, portfolio_figures
from newsalpha.analysis.report.plain import Inline, Record, records

_TRADES_SHOWN = 5  # of the best, and of the worst
_TRADE_KEY = ["company", "entered_on"]
_SIDES = ["long", "short"]

NewsLookup = Callable[[str, date], TradeNews]  # given a company and the session of a signal


class Trade(Record, frozen=True):
    company: str
    side: str
    entered_on: date
    left_on: date | None  # None while it is open
    gross_return: float | None
    exit: str | None
    symbol: str  # on the day of entry
    profit: float
    signals: int  # that kept the position open, one after another
    signalled_on: date  # of the one that earned the most, or in a losing trade lost the most
    signal_profit: float  # of that one
    news: Inline[TradeNews | None] = None  # a study of signals has none


class CompanyProfit(Record, frozen=True):
    company: str
    profit: float
    trades: int
    symbol: str  # at its last trade


class Attribution(Record, frozen=True):
    hit_rate: float  # the share of trades that made a profit
    total_profit: float
    by_side: dict[str, float]
    by_company: list[CompanyProfit]  # the most profitable first
    by_month: dict[str, float]  # the net return, compounded
    without_best_five: PortfolioFigures
    best_trades: list[Trade]
    worst_trades: list[Trade]


class SectorAllocation(Record, frozen=True):
    """A sector's mean share of capital. That of the shorts is negative."""

    sector: str
    long: float
    short: float


class Allocation(Record, frozen=True):
    long: list[float]  # the share of capital at each session
    short: list[float]
    mean_size: float  # of a position
    sectors: list[SectorAllocation]


def attribution(
    *, trades: pd.DataFrame, profits: pd.DataFrame, returns: pd.DataFrame, news_of: NewsLookup | None, seed: int
) -> Attribution:
    """Divide the profit among trades, sides, companies and months. `trades` are in order of entry, with a `symbol`."""
    last_symbols = trades.groupby("company").symbol.last()
    ranked = trades.join(_by_trade(profits), on=_TRADE_KEY).sort_values("profit", ascending=False, kind="stable")
    best = ranked.head(_TRADES_SHOWN)
    worst = ranked.iloc[_TRADES_SHOWN:].tail(_TRADES_SHOWN).iloc[::-1]
    by_company = ranked.groupby("company").agg(profit=("profit", "sum"), trades=("profit", "size"))
    by_company = by_company.sort_values("profit", ascending=False).join(last_symbols)
    by_month = (1 + returns.net).clip(lower=0).groupby(returns.session.dt.strftime("%Y-%m")).prod() - 1
    return Attribution(
        hit_rate=float((ranked.profit > 0).mean()),
        total_profit=float(ranked.profit.sum()),
        by_side=_by_name(ranked.groupby("side").profit.sum()),
        by_company=records(by_company.reset_index(), CompanyProfit),
        by_month=_by_name(by_month),
        without_best_five=portfolio_figures(_net_without(best, profits, returns), returns, seed),
        best_trades=_shown_trades(best, news_of),
        worst_trades=_shown_trades(worst, news_of),
    )


def _by_trade(profits: pd.DataFrame) -> pd.DataFrame:
    """Sum each trade's profit, and find the signal that did the most toward it."""
    signals = profits.groupby([*_TRADE_KEY, "signalled_on"]).profit.sum().reset_index(name="signal_profit")
    of_trade = signals.groupby(_TRADE_KEY).signal_profit
    signals = signals.assign(profit=of_trade.transform("sum"), signals=of_trade.transform("size"))
    toward_profit = signals.signal_profit.where(signals.profit >= 0, -signals.signal_profit)
    leading = toward_profit.groupby([signals[column] for column in _TRADE_KEY]).idxmax()
    return signals.loc[leading].set_index(_TRADE_KEY)


def _by_name(values: pd.Series) -> dict[str, float]:
    return {str(name): float(value) for name, value in values.items()}


def _net_without(trades: pd.DataFrame, profits: pd.DataFrame, returns: pd.DataFrame) -> pd.Series:
    """Return the daily net returns less the profits of these trades."""
    removed = profits.merge(trades[_TRADE_KEY])
    held_on = np.searchsorted(returns.session, removed.session)
    # What a position earns shows in the next session's return.
    earned_on = np.minimum(held_on + 1, len(returns) - 1)
    return returns.net - np.bincount(earned_on, weights=removed.profit, minlength=len(returns))


def _shown_trades(rows: pd.DataFrame, news_of: NewsLookup | None) -> list[Trade]:
    trades = records(rows, Trade)
    if news_of is None:
        return trades
    return [msgspec.structs.replace(trade, news=news_of(trade.company, trade.signalled_on)) for trade in trades]


def allocation(positions: pd.DataFrame, returns: pd.DataFrame) -> Allocation:
    """Sum the long and the short weights by session and by sector. `positions` have a `sector` too."""
    sides = positions.assign(long=positions.weight.clip(lower=0), short=positions.weight.clip(upper=0))
    by_session = sides.groupby("session")[_SIDES].sum()
    by_session = by_session.reindex(returns.session, fill_value=0).round(4)
    by_sector = sides.groupby("sector")[_SIDES].sum() / len(returns)
    return Allocation(
        long=by_session.long.tolist(),
        short=by_session.short.tolist(),
        mean_size=float(positions.weight.abs().mean()),
        sectors=records(by_sector.reset_index(), SectorAllocation),
    )
