"""Whether trading on the score is shown to pay."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from newsalpha.analysis.report.interval import Interval
from newsalpha.core.statistics.estimates import LEVEL, Estimate

TradingOutcome = Literal[
    "pays", "loses", "unclear", "rests_on_shorts", "rests_on_doubtful", "may_be_luck", "ruined", "no_trades"
]


@dataclass(frozen=True)
class TradingResult:
    """What the verdict needs to know of a backtest that made trades."""

    trades: int
    has_shorts: bool
    prices_hold_dividends: bool
    net_alpha_bps: float | None
    net_alpha_interval: Interval
    longs_alpha_interval: Interval  # net, of the long positions alone
    deflated_sharpe: float  # the probability that the Sharpe ratio is more than luck
    trials: int
    net_sharpe: Estimate = Estimate()
    ruined_on: date | None = None  # the session that lost all capital
    doubtful_positions: int = 0
    doubtful_loss_may_be_real: bool = False
    undoubted: "TradingResult | None" = None  # the same without the doubtful moves, where any bears on it


def trading_outcome(result: TradingResult | None) -> TradingOutcome:
    if result is None:
        return "no_trades"
    as_priced = outcome_as_priced(result)
    if result.undoubted is None or as_priced == "ruined":
        return as_priced
    pays_as_priced = as_priced == "pays"
    pays_without = outcome_as_priced(result.undoubted) == "pays"
    if pays_as_priced == pays_without:
        return as_priced
    # One false move can hide an alpha that stands without it. But a real squeeze must not be waved away.
    return "pays" if pays_without and not result.doubtful_loss_may_be_real else "rests_on_doubtful"


def outcome_as_priced(result: TradingResult) -> TradingOutcome:
    """Judge a backtest as if all of its prices were right."""
    if result.ruined_on:
        return "ruined"
    if result.net_alpha_interval.is_below_zero:
        return "loses"
    if not result.net_alpha_interval.is_above_zero:
        return "unclear"
    # Without dividends in the prices, a fall on an ex-date passes for a short's profit.
    shorts_are_doubtful = result.has_shorts and not result.prices_hold_dividends
    if shorts_are_doubtful and not result.longs_alpha_interval.is_above_zero:
        return "rests_on_shorts"
    return "pays" if result.deflated_sharpe >= LEVEL else "may_be_luck"
