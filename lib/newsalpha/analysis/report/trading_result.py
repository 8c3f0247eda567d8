"""Measuring what the verdict needs of the backtest, over all of it or from some session on."""

from dataclasses import replace
from datetime import date

import pandas as pd

from newsalpha.analysis.report.lookup import read_frame
from newsalpha.analysis.report.performance import day_of_ruin, deflation, portfolio_figures, sharpe_estimate
from newsalpha.analysis.report.portfolios import daily_returns
from newsalpha.analysis.report.trading_outcome import TradingResult
from newsalpha.engine.context import Context
from newsalpha.inputs.market.facts import MarketFacts
from newsalpha.trading.backtest.facts import BacktestFacts


def trading_result(context: Context, after: date | None = None) -> TradingResult | None:
    """Measure the trades, or return None if there are none.

    With `after`, only the sessions count in which nothing is held on a signal of that day or before.
    """
    returns = read_frame(context, "returns")
    trades = read_frame(context, "trades")
    portfolios = daily_returns(read_frame(context, "portfolios"), returns)
    ruined_on = day_of_ruin(returns)
    if after:
        start = _first_fair_entry(context, returns, after)
        trades = trades[trades.entered_on >= start]
        returns = returns[returns.session > start]
        portfolios = {name: rows[rows.session > start] for name, rows in portfolios.items()}
    if trades.empty or returns.empty:
        return None

    seed = context.settings.seed
    facts = context.facts_of("returns", BacktestFacts)

    def measured(whole: pd.DataFrame, longs: pd.DataFrame) -> TradingResult:
        net = portfolio_figures(whole.net, whole, seed)
        deflated = deflation(whole, facts).sharpe
        return TradingResult(
            trades=len(trades),
            has_shorts=bool((trades.side != "long").any()),
            prices_hold_dividends=bool(context.facts_of("companies", MarketFacts).dividends.prices),
            net_alpha_bps=net.alpha_bps,
            net_alpha_interval=net.alpha_interval_bps,
            longs_alpha_interval=portfolio_figures(longs.net, longs, seed).alpha_interval_bps,
            deflated_sharpe=deflated.probability or 0,
            trials=deflated.trials,
            net_sharpe=sharpe_estimate(whole, seed),
            ruined_on=ruined_on if day_of_ruin(whole) else None,
        )

    result = measured(returns, portfolios["longs"])
    if "undoubted" not in portfolios:
        return result
    return replace(
        result,
        doubtful_positions=facts.doubtful_positions or 0,
        doubtful_loss_may_be_real=bool(facts.doubtful_loss_may_be_real),
        undoubted=measured(portfolios["undoubted"], portfolios["undoubted_longs"]),
    )


def _first_fair_entry(context: Context, returns: pd.DataFrame, last_exposed: date) -> pd.Timestamp:
    """Find the first session from whose close on no holding rests on a signal up to `last_exposed`."""
    exposed_until = pd.Timestamp(last_exposed)
    profits = read_frame(context, "profits", ["session", "signalled_on"])
    held_until = max([exposed_until, *profits.session[profits.signalled_on <= exposed_until].nlargest(1)])
    return pd.Timestamp(returns.session[returns.session > held_until].min())
