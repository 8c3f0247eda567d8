"""What a portfolio earned, and what would have earned it anyway.

`returns` is a frame with the columns of the returns table, and a row for each session.
"""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd

from newsalpha.analysis.report.interval import Interval
from newsalpha.analysis.report.plain import Inline, Record
from newsalpha.core.statistics import ratios
from newsalpha.core.statistics.estimates import LEAST_ROWS, Estimate, finite, mean_estimate
from newsalpha.core.statistics.performance import Ratios, ratios_of
from newsalpha.core.statistics.ratios import BASIS_POINTS, SESSIONS_A_YEAR, DeflatedSharpe
from newsalpha.core.statistics.regression import newey_west
from newsalpha.corpus.labels.measures import FACTOR_MODELS
from newsalpha.trading.backtest.facts import BacktestFacts
from newsalpha.trading.backtest.ruin import session_of_ruin, sessions_lived


class ReturnFigures(Record, frozen=True):
    """How a series of daily returns performed."""

    total_return: float | None
    annual_return: float | None
    volatility: float | None
    sharpe: float | None
    max_drawdown: float | None


class PortfolioFigures(ReturnFigures, frozen=True):
    """The same, with the alpha: what a portfolio earned a day beyond its exposure to the market."""

    alpha_bps: float | None
    alpha_t: float | None
    alpha_interval_bps: Interval


class Performance(Record, frozen=True):
    trades: int
    long_trades: int
    closed_without_price: int
    sessions: int
    gross: PortfolioFigures
    net: PortfolioFigures


class Regression(Record, frozen=True):
    """Net returns over cash, regressed on the factors of one model."""

    model: str
    alpha_bps: float | None
    annual_alpha: float | None
    alpha_t: float | None
    loadings: dict[str, float | None]  # by factor
    r_squared: float | None
    sessions: int
    lags: int  # of the Newey-West errors


class Deflation(Record, frozen=True):
    sharpe: Inline[DeflatedSharpe]
    backtests: int  # all that this output folder has shown, whether they count as trials or not


_WITHOUT_TRADES = PortfolioFigures(
    total_return=None,
    annual_return=None,
    volatility=None,
    sharpe=None,
    max_drawdown=None,
    alpha_bps=None,
    alpha_t=None,
    alpha_interval_bps=Interval(),
)


def benchmark(returns: pd.DataFrame) -> np.ndarray:
    """Return what the portfolio's exposure to the market would have earned each day by itself."""
    return ratios.benchmark(returns.beta.to_numpy(), returns.market.to_numpy(), returns.risk_free.to_numpy())


def day_of_ruin(returns: pd.DataFrame) -> date | None:
    """Find the session in which the portfolio lost all of its capital, if it did."""
    ruin = session_of_ruin(returns.net)
    return None if ruin is None else returns.session.iloc[ruin].date()


def measure_performance(returns: pd.DataFrame, trades: pd.DataFrame, seed: int) -> Performance:
    """Count the trades, and measure the portfolio before and after costs."""
    return Performance(
        trades=len(trades),
        long_trades=int((trades.side == "long").sum()),
        closed_without_price=int((trades.exit == "no_price").sum()),
        sessions=len(returns),
        gross=_WITHOUT_TRADES if trades.empty else portfolio_figures(returns.gross, returns, seed),
        net=_WITHOUT_TRADES if trades.empty else portfolio_figures(returns.net, returns, seed),
    )


def portfolio_figures(earned: pd.Series, returns: pd.DataFrame, seed: int) -> PortfolioFigures:
    """Measure daily earnings against the beta, the market and the risk-free rate in `returns`, until any ruin."""
    lived = sessions_lived(earned)
    earned = earned.iloc[lived]
    returns = returns.iloc[lived]
    expected = benchmark(returns)
    measured = ratios_of(earned.to_numpy(), returns.risk_free.to_numpy(), expected)
    interval = Interval()
    days_invested = np.count_nonzero(earned != returns.risk_free)
    if days_invested >= LEAST_ROWS:
        alpha_bps = (earned.to_numpy() - expected) * BASIS_POINTS
        interval = Interval.of(mean_estimate(returns.session.to_numpy(), alpha_bps, seed))
    return PortfolioFigures(
        **_return_figures(measured),
        alpha_bps=finite(float(measured.alpha_bps)),
        alpha_t=finite(float(measured.alpha_t)),
        alpha_interval_bps=interval,
    )


def sharpe_estimate(returns: pd.DataFrame, seed: int) -> Estimate:
    """Estimate the net Sharpe ratio of a year.

    To first order, its error is that of the mean of each day's influence on it, which holds the volatility's error too.
    """
    excess = (returns.net - returns.risk_free).to_numpy()
    spread = float(ratios.deviation(excess))
    if not spread > 0:
        return Estimate()
    daily = excess.mean() / spread
    standardised = (excess - excess.mean()) / spread
    influence = standardised - daily / 2 * standardised**2
    about_sharpe = daily + influence - influence.mean()
    return mean_estimate(returns.session.to_numpy(), about_sharpe * np.sqrt(SESSIONS_A_YEAR), seed)


def market_figures(earned: pd.Series, returns: pd.DataFrame) -> ReturnFigures:
    """Measure the daily returns of a whole market, of which an alpha would say nothing."""
    measured = ratios_of(earned.to_numpy(), returns.risk_free.to_numpy(), returns.market.to_numpy())
    return ReturnFigures(**_return_figures(measured))


def _return_figures(measured: Ratios) -> dict[str, float | None]:
    return {name: finite(float(getattr(measured, name))) for name in ReturnFigures.__struct_fields__}


def regressions(returns: pd.DataFrame, factors: Mapping[str, np.ndarray], hold: int) -> list[Regression]:
    """Regress net returns on the index, and on each model's factors, which have a row for each session."""
    excess = (returns.net - returns.risk_free).to_numpy()
    market_excess = (returns.market - returns.risk_free).to_numpy()
    found = []
    for model, columns in {"capm": market_excess[:, None], **factors}.items():
        fit = newey_west(excess, columns, least_lags=hold - 1)
        if fit is None:
            continue
        alpha, *loadings = fit.coefficients
        factor_names = FACTOR_MODELS.get(model, ["market_excess"])
        found.append(
            Regression(
                model=model,
                alpha_bps=finite(alpha * BASIS_POINTS),
                annual_alpha=finite(alpha * SESSIONS_A_YEAR),
                alpha_t=finite(fit.t[0]),
                loadings=dict(zip(factor_names, map(finite, loadings), strict=True)),
                r_squared=finite(fit.r_squared),
                sessions=fit.rows,
                lags=fit.lags,
            )
        )
    return found


def deflation(returns: pd.DataFrame, facts: BacktestFacts) -> Deflation:
    """Deflate the net Sharpe ratio for the trials in the backtest's ledger."""
    trials = facts.trial_sharpes()
    backtested = np.array([sharpe for sharpe in trials if sharpe is not None])
    excess = (returns.net - returns.risk_free).to_numpy()
    return Deflation(sharpe=ratios.deflate_sharpe(excess, backtested, len(trials)), backtests=len(facts.sharpe_by_key))
