"""The choice of how fast to trade toward the targets, made for each fold from what came before it."""

from dataclasses import replace

import numpy as np

from newsalpha.core.statistics.estimates import LEAST_DAYS
from newsalpha.core.statistics.ratios import deviation, t_statistic
from newsalpha.settings import Backtest
from newsalpha.trading.backtest.daily import Trader
from newsalpha.trading.backtest.scores import REFERENCE_MONTHS, days_of
from newsalpha.trading.costs.charges import Costs

RATES = (1.0, 0.7, 0.5, 0.3, 0.2, 0.1)


def rates_from_validation(tested: Trader, validating: Trader, rule: Backtest, costs: Costs) -> np.ndarray:
    """Give each session of `tested` the rate that did best on its fold's validation scores, which `validating` has."""
    scores = validating.scores
    rates = np.ones(len(tested.market.days))
    for fold, start in _fold_starts(tested).items():
        rows = scores.rows[scores.rows.fold == fold]
        if rows.empty:
            continue
        alphas = _net_alphas(validating.with_scores(replace(scores, rows=rows)), rule, costs)
        days = validating.market.days
        is_known = (days >= days_of(rows)[0]) & (days < tested.market.days[start])
        rates[start:] = _best(alphas[:, is_known])
    return rates


def rates_from_earlier_months(trader: Trader, rule: Backtest, costs: Costs) -> np.ndarray:
    """Give each month of a user's signals the rate that did best in the twelve months before it."""
    alphas = _net_alphas(trader, rule, costs)
    months = trader.market.days.astype("datetime64[M]")
    rates = np.ones(len(months))
    for month in np.unique(months):
        is_known = (months >= month - REFERENCE_MONTHS) & (months < month)
        rates[months == month] = _best(alphas[:, is_known])
    return rates


def _fold_starts(trader: Trader) -> dict[int, int]:
    """Find the market's row of each fold's first score."""
    first_days = trader.scores.rows.drop_duplicates("fold")
    starts = np.searchsorted(trader.market.days, days_of(first_days))
    return {fold: start for fold, start in zip(first_days.fold, starts, strict=True) if start < len(trader.market.days)}


def _net_alphas(trader: Trader, rule: Backtest, costs: Costs) -> np.ndarray:
    """Make a row of daily net alphas for each rate. They are NaN once the scores have ended and nothing is held."""
    alphas = np.full((len(RATES), len(trader.market.days)), np.nan)
    for row, rate in enumerate(RATES):
        book = trader.trade(rule.model_copy(update={"rebalance": rate}), costs)
        alphas[row, : book.session_count] = book.net_returns(costs) - book.expected()
    return alphas


def _best(alphas: np.ndarray) -> float:
    """Take the rate with the most alpha for its risk. By alpha alone, a rule that loses would choose to trade least."""
    alphas = np.nan_to_num(alphas[:, ~np.isnan(alphas).all(axis=0)])
    if alphas.shape[1] < LEAST_DAYS:
        return RATES[0]
    ratios = t_statistic(alphas.mean(axis=1), deviation(alphas), 1)
    return RATES[int(np.nan_to_num(ratios, nan=-np.inf).argmax())]
