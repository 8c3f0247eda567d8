"""The summary's part on the daily backtest."""

from datetime import date

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.analysis.report.attribution import Allocation, Attribution, allocation, attribution
from newsalpha.analysis.report.capacity import Capacity, capacity
from newsalpha.analysis.report.choices import RuleChoices
from newsalpha.analysis.report.drivers import Drivers
from newsalpha.analysis.report.lookup import read_frame
from newsalpha.analysis.report.performance import (
    Deflation,
    Performance,
    PortfolioFigures,
    Regression,
    ReturnFigures,
    day_of_ruin,
    deflation,
    market_figures,
    measure_performance,
    portfolio_figures,
    regressions,
)
from newsalpha.analysis.report.plain import Inline, Record
from newsalpha.analysis.report.portfolios import (
    Curves,
    DailyReturns,
    OtherPortfolios,
    curves,
    daily_returns,
    other_portfolios,
)
from newsalpha.analysis.report.sweep import Rule, SweepRow, sweep_rows
from newsalpha.core.statistics.estimates import finite
from newsalpha.corpus.labels.measures import factor_models
from newsalpha.engine.context import Context
from newsalpha.inputs.market.identifiers import as_listed, with_sectors
from newsalpha.trading.backtest.facts import BacktestFacts, BacktestFigures
from newsalpha.trading.backtest.scores import days_of
from newsalpha.trading.costs.charges import break_even_bps


class Undoubted(Record, frozen=True):
    """The net figures of the study's positions, without the moves that may be faults in the prices."""

    net: PortfolioFigures
    longs: PortfolioFigures
    deflation: Deflation = msgspec.field(name="deflated_sharpe")


class BacktestDetail(Record, frozen=True):
    """What can be said only of a backtest that made trades."""

    first_session: date = msgspec.field(name="from")
    last_session: date = msgspec.field(name="to")
    index: ReturnFigures
    beta: float | None  # the mean
    turnover: float  # a day, one way
    mean_positions: float
    portfolios: Inline[OtherPortfolios]
    curves: Inline[Curves]
    break_even_bps: float | None  # the flat cost a side at which alpha is zero
    regressions: list[Regression]
    deflation: Deflation = msgspec.field(name="deflated_sharpe")
    allocation: Allocation
    attribution: Inline[Attribution]
    ruined_on: date | None = None  # the session that lost all capital, which is then the last
    undoubted: Undoubted | None = None  # only where a doubtful move bears on the positions
    capacity: Capacity | None = None  # only where the prices have volumes


class BacktestSummary(Record, frozen=True):
    performance: Inline[Performance]
    facts: Inline[BacktestFigures]
    sweep: list[SweepRow]
    sweep_rules: int  # all that were tried, of which `sweep` may hold only some
    detail: Inline[BacktestDetail | None]


def summarise_backtest(context: Context, rule: RuleChoices) -> BacktestSummary:
    facts = context.facts_of("returns", BacktestFigures)
    sweep = read_frame(context, "sweep")
    returns = read_frame(context, "returns")
    trades = read_frame(context, "trades")
    performance = measure_performance(returns, trades, context.settings.seed)
    return BacktestSummary(
        performance=performance,
        facts=facts,
        sweep=sweep_rows(sweep, Rule.own(rule, facts.least_cost_bps)),
        sweep_rules=len(sweep),
        detail=None if trades.empty else _detail(context, returns, trades, performance, rule.hold),
    )


def _detail(
    context: Context, returns: pd.DataFrame, trades: pd.DataFrame, performance: Performance, hold: int
) -> BacktestDetail:
    seed = context.settings.seed
    facts = context.facts_of("returns", BacktestFacts)
    companies = context.read("companies")
    portfolios = daily_returns(read_frame(context, "portfolios"), returns)
    positions = with_sectors(context.read("positions"), companies).to_pandas(date_as_object=False)
    return BacktestDetail(
        first_session=returns.session.iloc[0].date(),
        last_session=returns.session.iloc[-1].date(),
        index=market_figures(returns.market, returns),
        beta=finite(returns.beta.mean()),
        turnover=float(returns.traded.mean() / 2),
        mean_positions=float(returns.positions.mean()),
        portfolios=other_portfolios(portfolios, seed),
        curves=curves(returns, portfolios),
        break_even_bps=_break_even(facts.cost_bps, performance.net.alpha_bps, returns),
        regressions=regressions(returns, _factors(context, returns), hold),
        deflation=deflation(returns, facts),
        allocation=allocation(positions, returns),
        attribution=attribution(
            trades=_with_symbols(trades, companies),
            profits=read_frame(context, "profits"),
            returns=returns,
            news_of=Drivers(context).news if context.has("documents") else None,
            seed=seed,
        ),
        ruined_on=day_of_ruin(returns),
        undoubted=_undoubted(portfolios, facts, seed),
        capacity=capacity(read_frame(context, "capacity")),
    )


def _undoubted(portfolios: DailyReturns, facts: BacktestFacts, seed: int) -> Undoubted | None:
    if "undoubted" not in portfolios:
        return None
    whole = portfolios["undoubted"]
    longs = portfolios["undoubted_longs"]
    return Undoubted(
        net=portfolio_figures(whole.net, whole, seed),
        longs=portfolio_figures(longs.net, longs, seed),
        deflation=deflation(whole, facts),
    )


def _break_even(paid_bps: float, net_alpha_bps: float | None, returns: pd.DataFrame) -> float | None:
    if net_alpha_bps is None or day_of_ruin(returns):
        return None
    return finite(break_even_bps(paid_bps, net_alpha_bps, mean_traded=returns.traded.mean()))


def _factors(context: Context, returns: pd.DataFrame) -> dict[str, np.ndarray]:
    """Read each factor model's factors, with a row for each of the returns."""
    sessions = context.sessions()
    numbers = sessions.number_of(days_of(returns))
    models = factor_models(context.read("factors"), len(sessions), context.settings.entry)
    return {name: factors[numbers] for name, factors in models.items()}


def _with_symbols(trades: pd.DataFrame, companies: pa.Table) -> pd.DataFrame:
    """Add each trade's symbol on the day of entry, or the company's identifier if it had none."""
    listed = as_listed(pa.array(trades.company, pa.string()), days_of(trades, "entered_on"), companies)
    return trades.assign(symbol=listed["symbol"].to_pandas().fillna(trades.company))
