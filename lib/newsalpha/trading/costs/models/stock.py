"""Rates that follow the stock: its spread, the impact of a trade's size, and its own fee for borrowing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from newsalpha.core.statistics.ratios import BASIS_POINTS
from newsalpha.settings import Backtest
from newsalpha.trading.costs.activity import Trades
from newsalpha.trading.costs.conditions import Conditions
from newsalpha.trading.costs.price_columns import spans_of, values_before
from newsalpha.trading.costs.protocol import Rates


@dataclass(frozen=True)
class StockCosts:
    rule: Backtest
    conditions: Conditions
    charges_spreads: bool

    @classmethod
    def for_study(cls, rule: Backtest, conditions: Conditions) -> Self | None:
        charges_spreads = rule.costs == "by_stock" and conditions.has_volume
        return cls(rule, conditions, charges_spreads) if charges_spreads or rule.capital or rule.borrow else None

    def half_spread_bps(self, trades: Trades) -> Rates:
        if not self.charges_spreads:
            return 0.0
        return self.conditions.before(self.conditions.estimates.half_spreads_bps, trades)

    def impact_bps(self, trades: Trades) -> Rates:
        """Apply the square-root law: trading a day's volume moves the price by about a day's volatility."""
        if not self.rule.capital:
            return 0.0
        estimates = self.conditions.estimates
        participation = trades.amounts * self.rule.capital / self.conditions.before(estimates.daily_values, trades)
        moves = self.rule.impact * self.conditions.before(estimates.volatilities, trades) * np.sqrt(participation)
        return np.asarray(np.nan_to_num(moves * BASIS_POINTS, copy=False))

    def borrowing_bps(self, shorts: Trades) -> Rates:
        if not self.rule.borrow:
            return self.rule.borrow_bps
        fees = self.conditions.lending.fees_bps
        named = values_before(fees.values, spans_of(fees, shorts.names), shorts.companies, shorts.session_numbers)
        return np.asarray(np.nan_to_num(named, nan=self.rule.borrow_bps))

    def hedging_bps(self) -> float:
        return self.rule.hedge_cost_bps


COST_MODEL = StockCosts
